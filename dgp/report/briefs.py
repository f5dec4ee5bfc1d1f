"""The layout of the short pages for breeders. Each section has an answer, figures and tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dgp.io.files import write_text

from .figures import canvas
from .page import template
from .tables import PageTable
from .words import written

# Only the first few traits get figures, and only the first 50 get a section.
ILLUSTRATED_TRAITS, LISTED_TRAITS = 6, 50
Form = Callable[[Any], str]


@dataclass(frozen=True)
class Section:
    heading: str
    answer: str = ""
    figures: Sequence[tuple[Figure, str]] = ()  # with their captions
    tables: Sequence[PageTable] = ()

    def shown(self) -> list[dict[str, Any]]:
        return [{"svg": canvas.inline(figure), "caption": text} for figure, text in self.figures]


def write_brief(path: Path, title: str, facts: Sequence[str], sections: Sequence[Section]) -> None:
    write_text(path, template("brief.html").render(title=title, facts=facts, sections=sections))


def tabulated(
    title: str, frame: pd.DataFrame, forms: Mapping[str, Any], labels: int, note: str = ""
) -> PageTable:
    """A table of the columns named in `forms`, each written by its function there.

    Columns that `frame` lacks, or that are empty, are left out. The first `labels` hold text.
    """
    names = [name for name in forms if name in frame and frame[name].replace("", None).count()]
    rows = [[forms[name](row[name]) for name in names] for row in frame.to_dict("records")]
    return PageTable(title, names, rows, labels, note)


def in_units(values: Any, sign: str = "") -> Form:
    """A function that writes a trait's values, with enough decimals to tell these ones apart."""
    values = np.asarray(values, float)
    width = np.ptp(known) if len(known := values[np.isfinite(values)]) else 0
    width = width or (abs(known).max() if len(known) else 0) or 1
    decimals = int(np.clip(3 - np.floor(np.log10(2 * width)), 0, 12))
    return lambda value: written(value, f"{sign}z,.{decimals}f")


def traits_shown(count: int) -> list[str]:
    """A phrase for the page's heading if some traits are left out, and otherwise none."""
    return [f"the first {LISTED_TRAITS} of {count:,} traits"] * (count > LISTED_TRAITS)
