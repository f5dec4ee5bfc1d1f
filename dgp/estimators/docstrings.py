"""An estimator's docstring, from those of its method, the method's bases and `Estimator`."""

import inspect
import re
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

from dgp.models.method import Method

from .regressors import Estimator

INTRODUCTION = ""  # the heading of the text before the first section


class Entry(NamedTuple):
    """A parameter or an attribute, written as `name : kind` above its indented description."""

    kind: str
    description: str


def attributes_of(method: type[Method]) -> dict[str, Entry]:
    """The fitted attributes of the method's estimator. A class may redescribe its bases'."""
    found: dict[str, Entry] = {}
    for documented in (*reversed(method.__mro__), Estimator):
        if issubclass(documented, Method | Estimator):
            text = _sections(documented).get("Attributes", "")
            for name, kind, lines in re.findall(r"^(\w+) : (.*)((?:\n    .*)+)", text, re.M):
                found[name] = Entry(kind, textwrap.dedent(lines).strip())
    return found


def estimator_docstring(method: type[Method], parameters: Mapping[str, Entry]) -> str:
    """The method's example goes on from the data in the first paragraph of `Estimator`'s."""
    specific, shared = _sections(method), _sections(Estimator)
    usage = shared[INTRODUCTION].partition("\n\n")[2]
    data = shared["Examples"].partition("\n\n")[0]
    notes = (_sections(base).get("Notes") for base in method.__mro__ if issubclass(base, Method))
    sections = {
        "Parameters": _listed(parameters),
        "Attributes": _listed(attributes_of(method)),
        "Notes": "\n\n".join(filter(None, notes)),
        "References": specific.get("References"),
        "Examples": f"{data}\n{specific['Examples']}" if "Examples" in specific else None,
    }
    headed = [f"{title}\n{'-' * len(title)}\n{text}" for title, text in sections.items() if text]
    return "\n\n".join([specific[INTRODUCTION], usage, *headed])


def _sections(documented: type) -> dict[str, str]:
    """The text under each underlined heading of the class's docstring."""
    pieces = re.split(r"\n\n(\w+)\n-+\n", inspect.cleandoc(documented.__doc__ or ""))
    return dict(zip([INTRODUCTION, *pieces[1::2]], pieces[::2], strict=True))


def _listed(entries: Mapping[str, Entry]) -> str:
    return "\n".join(
        f"{name} : {kind}\n{textwrap.indent(description, '    ')}"
        for name, (kind, description) in entries.items()
    )
