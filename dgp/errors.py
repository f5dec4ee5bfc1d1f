"""The errors that users are meant to read, and the phrases that they share."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Something the user supplied cannot be used. The message says what, and the way out.

    It is a `ValueError`. dgp raises it for files, options and parameters alike, and the command
    line shows its message without a traceback.

    Examples
    --------
    >>> import dgp
    >>> try:
    ...     dgp.open_genotypes("absent.vcf")
    ... except dgp.InputError as error:
    ...     print(error)
    absent.vcf does not exist.
    """


class Corrupted(OSError):
    """A file that dgp wrote is damaged. The only argument is its path."""

    def __str__(self) -> str:
        return f"{self.args[0]} is damaged. In a run's folder, `dgp run` rebuilds it."


def first_few(names: Iterable[object], limit: int = 3) -> str:
    """Quote the first offenders and count the rest."""
    listed = [repr(str(name)) for name in names]
    rest = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_folded = {option.casefold(): option for option in known}
    parts = [part.strip() for part in str(name).casefold().split(",")]
    if len(parts) > 1 and by_folded.keys() >= set(parts):
        return InputError(
            f"Unknown {kind} {name!r}. For several, repeat the option, or write a [list] in YAML."
        )
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_folded[nearest[0]]!r}?")
    return InputError(f"Unknown {kind} {name!r}. Choose from {first_few(by_folded.values(), 30)}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs {module}. Install it from the dgp folder: pip install ".[{extra}]"'
        ) from error
