"""The figures of the pages on candidates, crosses and matings."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import canvas

BLUE, ORANGE, RED = canvas.PALETTE[0], canvas.PALETTE[1], canvas.PALETTE[5]
Points = tuple[np.ndarray, np.ndarray]


def _legend(figure: Figure, panel: Axes, names: Sequence[str]) -> None:
    """Add a legend beside the heading, which names the first lines of `panel`."""
    lines = list(panel.lines)[: len(names)]
    figure.legend(lines, names, loc="upper right", ncols=len(names), frameon=False, borderpad=0)


@canvas.styled
def intervals(rows: pd.DataFrame, panels: Mapping[str, tuple[str, str, str]]) -> Figure:
    """Draw a point and an interval for each row, labelled by its `id`.

    `panels` maps a panel's title to the columns that hold the low end, the point and the high end.
    """
    figure, axes = canvas.row_panels("The best candidates", list(panels), rows["id"].tolist())
    for panel, columns in zip(axes, panels.values(), strict=True):
        shown = rows[[*columns, "is_check"]].itertuples(index=False)
        for at, (low, point, high, is_check) in enumerate(shown):
            canvas.ranged(panel, at, low, point, high, ORANGE if is_check else BLUE)
    return figure


@canvas.styled
def clouds(heading: str, panels: Mapping[tuple[str, str], Mapping[str, Points]]) -> Figure:
    """Scatter plots of up to three groups of points, in grey, blue and red.

    `panels` maps the names of a panel's two axes to its groups, which are also named.
    """
    figure, axes = canvas.panels(heading, [""] * len(panels), 2.9, gap=0.95, left=0.9)
    for panel, (names, groups) in zip(axes, panels.items(), strict=True):
        styles = [(canvas.PALE, 4), (BLUE, 4), (RED, 7)]
        for points, (colour, size) in zip(groups.values(), styles, strict=False):
            canvas.dots(panel, *points, colour, size)
        canvas.name_axis(panel, *map(canvas.plain, names, (50, 36)))
    _legend(figure, axes[0], list(next(iter(panels.values()))))
    return figure


@canvas.styled
def frontier(trait: str, curve: Points, plan: tuple[float, float], limit: float) -> Figure:
    """Gain against coancestry, with the plan on it."""
    figure, [panel] = canvas.panels("Gain against coancestry", [""], 2.9, left=0.9)
    panel.plot(*curve, ".-", color=BLUE, linewidth=1.5, markersize=4)
    panel.plot(*plan, "o", color=RED, markersize=8)
    if binds := limit < curve[0].max():
        canvas.guide(panel, x=limit)
    canvas.name_axis(panel, "coancestry of the next generation", f"gain in {canvas.plain(trait)}")
    _legend(figure, panel, ["other limits", "this plan", "the limit"][: 2 + binds])
    return figure
