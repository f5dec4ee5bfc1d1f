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
    """For the panel's first lines, beside the heading."""
    lines = list(panel.lines)[: len(names)]
    figure.legend(lines, names, loc="upper right", ncols=len(names), frameon=False, borderpad=0)


@canvas.styled
def intervals(rows: pd.DataFrame, panels: Mapping[str, tuple[str, str, str]]) -> Figure:
    """A line for each row, by its `id`. A panel is the columns of its low, middle and high."""
    figure, axes = canvas.row_panels("The best candidates", list(panels), rows["id"].tolist())
    for panel, columns in zip(axes, panels.values(), strict=True):
        for at, (*values, is_check) in enumerate(rows[[*columns, "is_check"]].itertuples(False)):
            canvas.ranged(panel, at, *values, ORANGE if is_check else BLUE)  # type: ignore[call-arg]
    return figure


@canvas.styled
def clouds(heading: str, panels: Mapping[tuple[str, str], Mapping[str, Points]]) -> Figure:
    """Panels, by the names of their axes, of named groups: a grey one, a blue and a red."""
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
