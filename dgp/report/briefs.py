"""A short page for a breeder: sections of one answer, some figures and some tables each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from dgp.io.files import write_text

from .figures import canvas
from .page import template
from .tables import PageTable
from .words import written

# Traits beyond these get no figures, and then no section.
ILLUSTRATED_TRAITS, LISTED_TRAITS = 6, 50
Form = Callable[[Any], str]


@dataclass(frozen=True)
class Section:
    heading: str
    answer: str = ""
    figures: Sequence[tuple[Figure, str]] = ()  # with their captions
    tables: Sequence[PageTable] = ()

    def shown(self) -> list[dict[str, Any]]:
        # matplotlib has escaped the text.
        return [{"svg": Markup(canvas.inline(a)), "caption": text} for a, text in self.figures]


def write_brief(path: Path, title: str, facts: Sequence[str], sections: Sequence[Section]) -> None:
    write_text(path, template("brief.html").render(title=title, facts=facts, sections=sections))


def tabulated(
    title: str, frame: pd.DataFrame, forms: Mapping[str, Any], labels: int, note: str = ""
) -> PageTable:
    """The columns that have a `Form`, less those that the frame lacks or has nothing in."""
    names = [name for name in forms if name in frame and frame[name].replace("", None).count()]
    rows = [[forms[name](row[name]) for name in names] for row in frame.to_dict("records")]
    return PageTable(title, names, rows, labels, note)


def in_units(values: Any, sign: str = "") -> Form:
    """One number of decimals for a trait: enough to tell these values apart."""
    values = np.asarray(values, float)
    spread = np.ptp(known) if len(known := values[np.isfinite(values)]) else 0
    spread = spread or (abs(known).max() if len(known) else 0) or 1
    decimals = int(np.clip(3 - np.floor(np.log10(2 * spread)), 0, 12))
    return lambda value: written(value, f"{sign}z,.{decimals}f")


def traits_shown(count: int) -> list[str]:
    """A fact for the head of the page, where it leaves traits out."""
    return [f"the first {LISTED_TRAITS} of {count:,} traits"] * (count > LISTED_TRAITS)
