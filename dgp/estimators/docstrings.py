"""An estimator's docstring, from those of its method, the method's bases and its own bases."""

import inspect
import re
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

from dgp.models.method import Method

from .base import Estimator

INTRODUCTION = ""  # the heading of the text before the first section


class Entry(NamedTuple):
    """A parameter or an attribute, written as `name : kind` above its indented description."""

    kind: str
    description: str


def attributes_of(method: type[Method], base: type[Estimator]) -> dict[str, Entry]:
    """The fitted attributes of the method's estimator. A class may redescribe its bases'."""
    found: dict[str, Entry] = {}
    for documented in (*reversed(method.__mro__), base, Estimator):
        if issubclass(documented, Method | Estimator):
            text = _sections(documented).get("Attributes", "")
            for name, kind, lines in re.findall(r"^(\w+) : (.*)((?:\n    .*)+)", text, re.M):
                found[name] = Entry(kind, textwrap.dedent(lines).strip())
    return found


def estimator_docstring(
    method: type[Method], base: type[Estimator], parameters: Mapping[str, Entry]
) -> str:
    """Assemble the docstring. The method's example continues from `Estimator`'s example data."""
    specific, of_base, shared = map(_sections, (method, base, Estimator))
    usage = [sections[INTRODUCTION].partition("\n\n")[2] for sections in (of_base, shared)]
    if (example := specific.get("Examples")) and "Examples" in of_base:
        example = _as_classifier(example, of_base["Examples"])
    data = shared["Examples"].partition("\n\n")[0]
    notes = (_sections(each).get("Notes") for each in method.__mro__ if issubclass(each, Method))
    sections = {
        "Parameters": _listed(parameters),
        "Attributes": _listed(attributes_of(method, base)),
        "Notes": "\n\n".join(filter(None, notes)),
        "References": specific.get("References"),
        "Examples": example and f"{data}\n{example}",
    }
    headed = [f"{title}\n{'-' * len(title)}\n{text}" for title, text in sections.items() if text]
    return "\n\n".join([specific[INTRODUCTION], *usage, *headed])


def _as_classifier(of_method: str, of_classifier: str) -> str:
    """The classifiers' example, with the lines in which the method's makes its model."""
    before, making = re.split(r"(>>> model = .*)", of_method)[:2]
    making = making.replace("(", "Classifier(", 1)
    return before + re.sub(r">>> model = .*", lambda _: making, of_classifier)


def _sections(documented: type) -> dict[str, str]:
    """The text under each underlined heading of the class's docstring."""
    pieces = re.split(r"\n\n(\w+)\n-+\n", inspect.cleandoc(documented.__doc__ or ""))
    return dict(zip([INTRODUCTION, *pieces[1::2]], pieces[::2], strict=True))


def _listed(entries: Mapping[str, Entry]) -> str:
    return "\n".join(
        f"{name} : {kind}\n{textwrap.indent(description, '    ')}"
        for name, (kind, description) in entries.items()
    )
