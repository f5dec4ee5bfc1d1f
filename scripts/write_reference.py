"""Write the manual's pages on the Python API, from the docstrings that `help()` shows.

python scripts/write_reference.py

Run it after changing a public docstring, or the parameters of a method.
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent
from typing import Any

import dgp
import dgp.report
from dgp.estimators.base import Estimator
from dgp.estimators.classifiers import Classifier
from dgp.estimators.regressors import Regressor

FOLDER = Path(__file__).parents[1] / "docs/reference"
NOTICE = "<!-- Written by scripts/write_reference.py from the docstrings. Do not edit. -->"
TABLES = ("Parameters", "Other Parameters", "Attributes", "Columns")
CODE = re.compile(r"(`[^`]*`)")


class Page:
    """Markdown in which a run of parameters that several docstrings share is described once."""

    def __init__(self, *opening: str) -> None:
        self.parts = [NOTICE, *opening]
        self._first_in: dict[tuple[str, ...], str] = {}

    def text(self) -> str:
        return "\n\n".join(self.parts) + "\n"

    def add(self, name: str, public: Any, level: int, without: frozenset = frozenset()) -> None:
        """`without` are sections and paragraphs to leave out."""
        self.parts.append(f"{'#' * level} {name}")
        if inspect.isfunction(public):
            self.parts.append(f"`{name}{signature(public)}`")
        for heading, body in sections(public).items():
            if heading in TABLES:
                self.parts.append(self._table(name, heading, body))
            elif heading not in without:
                self.parts += prose(heading, body, without)

    def add_members(self, cls: type, shown_as: str = "") -> None:
        """The public methods that a class of dgp's defines. Its docstring has its attributes."""
        for name, member in vars(cls).items() if cls.__module__.startswith("dgp.") else ():
            if inspect.isfunction(member) and member.__doc__ and not name.startswith("_"):
                self.add(f"{shown_as or cls.__name__}.{name}", member, 3)

    def _table(self, owner: str, heading: str, body: str) -> str:
        by_owner = defaultdict(list)
        for entry in entries(body):
            by_owner[self._first_in.setdefault(entry, owner)].append(entry)
        shared = {at: same for at, same in by_owner.items() if at != owner and len(same) > 2}
        rows = [
            [as_code(entry[0]), *map(escaped, entry[1:])]
            for entry in entries(body)
            if self._first_in[entry] not in shared
        ]
        for at, same in shared.items():
            rows.append([", ".join(as_code(name) for name, *_ in same), "", f"As for {link(at)}"])
        lines = [[heading.capitalize(), "Type or default", "Meaning"], ["---"] * 3, *rows]
        cells = ([cell.replace("|", r"\|") for cell in row] for row in lines)
        return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def sections(public: Any) -> dict[str, str]:
    """A docstring's sections by their headings. The opening one has none."""
    parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(public) or "")
    return {
        head: body.strip("\n") for head, body in zip(["", *parts[1::2]], parts[::2], strict=True)
    }


def entries(body: str) -> Iterator[tuple[str, str, str]]:
    """The name, the type and the meaning of each, from `name : type` and its indented lines."""
    for entry in re.split(r"\n+(?=\S)", body):
        first, _, rest = entry.partition("\n")
        name, _, kind = first.partition(" : ")
        yield name, kind, " ".join(rest.split())


def prose(heading: str, body: str, without: frozenset) -> list[str]:
    if heading == "Examples":
        return [f"```pycon\n{body}\n```"]
    if heading in ("Returns", "Raises"):
        listed = (" : ".join(filter(None, entry[:2])) for entry in entries(body))
        meanings = (escaped(entry[2]) for entry in entries(body))
        return [f"**{heading}** `{a}`. {b}".strip() for a, b in zip(listed, meanings, strict=True)]
    return [
        f"```text\n{dedent(text)}\n```" if re.search(r"(?m)^ {4}", text) else escaped(text)
        for text in body.split("\n\n")
        if text and text not in without
    ]


def as_code(names: str) -> str:
    return ", ".join(f"`{name}`" for name in names.split(", "))


def escaped(text: str) -> str:
    """Outside code, so that a formula's stars and brackets are not taken for Markdown."""
    pieces = CODE.split(text)
    pieces[::2] = [re.sub(r"([*<]|(?<=\])\()", r"\\\1", piece) for piece in pieces[::2]]
    return "".join(pieces)


def signature(function: Any) -> str:
    """Without the types, which the table of parameters has."""
    whole = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in whole.parameters.values() if p.name != "self"]
    return str(inspect.Signature(bare))


def link(name: str) -> str:
    return f"[`{name}`](#{name.lower().replace('.', '')})"


def api_page(names: dict[str, Any]) -> str:
    page = Page("# Python functions and classes", ", ".join(map(link, names)))
    page.parts.append("The [estimators](estimators.md) have a page of their own.")
    for name, public in names.items():
        page.add(name, public, 2)
        for base in public.__mro__[::-1] if inspect.isclass(public) else ():
            page.add_members(base, public.__name__)
    return page.text()


def estimators_page(classes: dict[str, type]) -> str:
    """What the estimators share comes first. A method's classifier needs no entry of its own."""
    regressors = {name: cls for name, cls in classes.items() if issubclass(cls, Regressor)}
    page = Page("# Estimators", ", ".join(map(link, regressors)))
    page.parts.append("Each also has a [classifier](#classifier), such as `dgp.GBLUPClassifier`.")
    shared = {"Examples"}
    for base in Estimator, Regressor, Classifier:
        page.add(base.__name__, base, 2, frozenset({"Examples"}))
        page.add_members(base)
        shared.update(sections(base)[""].split("\n\n"))
    for name, cls in regressors.items():
        page.add(name, cls, 2, frozenset(shared))
    return page.text()


def pages() -> dict[Path, str]:
    names = {f"dgp.{name}": getattr(dgp, name) for name in dgp.__all__ if name != "__version__"}
    classes = {n: c for n, c in names.items() if inspect.isclass(c) and hasattr(c, "get_params")}
    others = {name: public for name, public in names.items() if name not in classes}
    figures = {f"dgp.report.{name}": getattr(dgp.report, name) for name in dgp.report.__all__}
    others |= {name: public for name, public in figures.items() if public not in others.values()}
    return {FOLDER / "api.md": api_page(others), FOLDER / "estimators.md": estimators_page(classes)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
