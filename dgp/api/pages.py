"""Where the page beside a list goes."""

from pathlib import Path

from dgp.errors import InputError
from dgp.io.files import local_output

MARK = b'<meta name="generator" content="dgp">'


def checked_page(report: bool | str | Path, output: str | Path | None) -> Path | None:
    """The page's file, if one is asked for. It replaces only an earlier such page."""
    if not report:
        return None
    if report is True:
        if output is None:
            raise InputError("Without an output, name the page's file, as in report='page.html'.")
        report = local_output(output).with_suffix(".html")
    path = local_output(report)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The page is an HTML file, so its name should end in .html: {path}.")
    if path.exists():
        with path.open("rb") as file:
            if (start := file.read(200)) and MARK not in start:
                raise InputError(f"The page would replace {path}. Move it, or name another output.")
    return path
