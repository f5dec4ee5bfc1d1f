"""What the figures share: colours, labels, and panels laid out by arithmetic.

matplotlib's own layout engines draw a figure several times to measure it, which would cost more
than all the rest of the report.
"""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from dgp.report.run import Run

# From Okabe and Ito's and Paul Tol's schemes for colour-blind readers. No twelve colours are
# distinct to everyone, so a method is always named beside its marks. Greys mean no method.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99", "#aa4499", "#117733"),
)
INK, GREY, PALE, FAINT = "#22272e", "#6b7480", "#aab2bc", "#e3e6ea"
WIDTH, ROW, LETTER = 9.6, 0.23, 0.073  # inches
MOST_POINTS = 500
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.family": "DejaVu Sans",
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "svg.fonttype": "none",
    "svg.hashsalt": "dgp",
}
Drawing = TypeVar("Drawing", bound=Callable[..., Figure])


def styled(function: Drawing) -> Drawing:
    """Make a drawing function use dgp's style, whatever the user's matplotlib settings are."""
    return mpl.rc_context(STYLE)(function)


def colours(run: Run) -> dict[str, str]:
    """Each method's colour, by its place in the sweep, so that it is the same everywhere."""
    return {label: PALETTE[k % len(PALETTE)] for k, label in enumerate(run.methods)}


def plain(name: object, letters: int = 30) -> str:
    """Shorten a user's name to fit, and escape it so that matplotlib sees no formula in it."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > letters:
        tail = letters // 3
        text = f"{text[: letters - tail - 1]}…{text[-tail:]}"
    return text.replace("$", r"\$")


def margin_for(names: Iterable[object]) -> float:
    """The width in inches that these names need to the left of a panel."""
    widths = (sum(1.25 if c.isupper() else 1 for c in plain(name)) for name in names)
    return 0.3 + LETTER * max(widths)


class Chart(Figure):
    def _repr_svg_(self) -> str:
        """Notebooks show it without pyplot."""
        return rendered(self, "svg").decode()


def panels(
    heading: str,
    titles: Sequence[str],
    height: float,
    *,
    x: str = "",
    y: str = "",
    columns: int = 4,
    left: float = 0.75,
    gap: float = 0.55,
    between: float = 0.62,
    widest: float = 6.5,
) -> tuple[Figure, list[Axes]]:
    """A figure with a panel per title. Lengths are in inches, and `x` and `y` label them all."""
    rows = -(-len(titles) // columns)
    columns = -(-len(titles) // rows)
    top, bottom = 0.62 if any(titles) else 0.42, 0.55
    total = top + rows * height + (rows - 1) * between + bottom
    width = min((WIDTH - left - 0.25 - gap * (columns - 1)) / columns, widest)
    figure, axes = Chart((WIDTH, total), facecolor="white"), []
    for k, title in enumerate(titles):
        across, up = left + k % columns * (width + gap), rows - 1 - k // columns
        low = bottom + up * (height + between)
        panel = figure.add_axes((across / WIDTH, low / total, width / WIDTH, height / total))
        _quiet(panel, width)
        if title:
            panel.set_title(plain(title, int((width + 0.1) / LETTER)), size=9, y=1, loc="left")
        axes.append(panel)
    figure.text(0.005, 1 - 0.1 / total, plain(heading, 100), size=10, weight="bold", va="top")
    middle = (left + (columns * (width + gap) - gap) / 2) / WIDTH
    figure.text(middle, 0.1 / total, plain(x, 110), ha="center", color=GREY)
    level = (total - top + bottom) / 2 / total
    figure.text(0.005, level, plain(y, 60), va="center", rotation=90, color=GREY)
    return figure, axes


def _quiet(panel: Axes, width: float) -> None:
    """Give a panel few ticks, in a muted colour."""
    panel.tick_params(length=2.5, width=0.6, color=GREY, labelcolor=INK, labelsize=8)
    for axis, steps in (
        (panel.xaxis, 7 if width > 3.5 else 4 if width > 1.5 else 3),
        (panel.yaxis, 4),
    ):
        axis.set_major_locator(MaxNLocator(steps, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
        axis.set_label_coords(0, 0)  # else every tick is measured, to place an empty label


def number(value: float) -> str:
    text = f"{0 if abs(value) < 1e-14 else value:g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-").replace("-", "−")


def name_axis(panel: Axes, x: str = "", y: str = "") -> None:
    """Label the axes of one panel, for figures whose panels have different axes."""
    shift = {"textcoords": "offset points", "xycoords": "axes fraction", "color": GREY}
    panel.annotate(x, (0.5, 0), (0, -29), ha="center", **shift)  # type: ignore[arg-type]
    panel.annotate(y, (0, 0.5), (-42, 0), va="center", rotation=90, **shift)  # type: ignore[arg-type]


def powers_of_ten(axis: Axis) -> None:
    """Label an axis that holds base-10 logarithms. It is cheaper than a logarithmic scale."""

    def label(power: float, _: Any) -> str:
        if abs(power) <= 3:
            return f"{10**power:g}"
        return "10" + str(round(power)).translate(SUPERSCRIPTS)

    low, high = axis.get_view_interval()
    if high - low < 2.5:
        low, high = np.floor(low), np.ceil(high)
        axis.set_view_interval(low, high, ignore=True)
    axis.set_major_locator(MaxNLocator(4, integer=True))
    axis.set_major_formatter(FuncFormatter(label))


def row_panels(
    heading: str, titles: Sequence[str], rows: Sequence[str], x: str = "", gap: float = 0.3
) -> tuple[Figure, list[Axes]]:
    """Panels whose rows, at heights 0, 1, … from the top, are named once at the left."""
    height, left = ROW * len(rows) + 0.15, margin_for(rows)
    figure, axes = panels(heading, titles, height, x=x, left=left, gap=gap)
    for panel in axes:
        panel.set_ylim(len(rows) - 0.4, -0.6)
        panel.set_yticks([])
        panel.spines["left"].set_visible(False)
        panel.set_axisbelow(True)
        panel.grid(axis="x", color=FAINT, linewidth=0.6)
        place = panel.get_yaxis_transform()
        bands = strokes(0, range(len(rows)), 1, range(len(rows)))
        panel.plot(*bands, color=FAINT, linewidth=0.6, transform=place, zorder=0, scalex=False)
        if panel.get_position().x0 == axes[0].get_position().x0:
            offset = -0.08 / WIDTH / panel.get_position().width
            for k, name in enumerate(rows):
                panel.text(offset, k, plain(name), transform=place, ha="right", va="center")
    return figure, axes


def strokes(x0: Any, y0: Any, x1: Any, y1: Any) -> tuple[np.ndarray, np.ndarray]:
    """Join separate segments into one line with gaps, which is quicker to draw and to store."""
    x0, y0, x1, y1, gap = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
    return np.stack([x0, x1, gap], -1).ravel(), np.stack([y0, y1, gap], -1).ravel()


def box(panel: Axes, row: int, values: Any, colour: str) -> None:
    """Draw a box plot in one row: the quartiles and the median, with whiskers to the extremes."""
    values = np.asarray(values, float)
    if not len(values := values[np.isfinite(values)]):
        return
    least, lower, median, upper, most = np.percentile(values, [0, 25, 50, 75, 100])
    panel.plot([least, most], [row, row], color=colour, linewidth=1)
    panel.plot([lower, upper], [row, row], color=colour, linewidth=9, solid_capstyle="butt")
    panel.plot([median] * 2, [row - 0.36, row + 0.36], color=INK, linewidth=1.2)


def ranged(panel: Axes, row: int, low: float, middle: float, high: float, colour: str) -> None:
    """Draw a point and its interval in one row."""
    panel.plot([low, middle, high], [row] * 3, "o-", markevery=[1], color=colour, ms=6, lw=1.5)


def dots(panel: Axes, x: Any, y: Any, colour: str, size: float = 3) -> None:
    """Draw a scatter plot. Of many points, it draws a random sample that is always the same."""
    some = np.random.default_rng(0).permutation(len(x))[:MOST_POINTS]
    x, y = np.asarray(x)[some], np.asarray(y)[some]
    panel.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, alpha=0.55)


def guide(panel: Axes, *, x: float | None = None, y: float | None = None) -> None:
    """Draw a dashed line across the panel, at `x` or at `y`."""
    draw, at = (panel.axvline, x) if y is None else (panel.axhline, y)
    draw(at or 0, color=GREY, linewidth=0.8, linestyle="--")


def same_x(axes: Sequence[Axes]) -> None:
    """Give all panels the same horizontal range."""
    if drawn := [panel.get_xlim() for panel in axes if np.isfinite(panel.dataLim.intervalx).all()]:
        for panel in axes:
            panel.set_xlim(np.min(drawn), np.max(drawn))


def rendered(figure: Figure, kind: str) -> bytes:
    """The figure as the bytes of a file. `kind` is "svg", whose text stays text, or "png"."""
    buffer = io.BytesIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        if kind == "svg":  # the reader's own fonts will draw it
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        blank = dict.fromkeys(["Date", "Creator", "Format", "Type"]) if kind == "svg" else None
        figure.savefig(buffer, format=kind, dpi=150, metadata=blank)
    return buffer.getvalue()


def inline(figure: Figure) -> Markup:
    """The figure as an `svg` element for a page, without repeated IDs or needless digits."""
    svg = rendered(figure, "svg").decode()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    svg = re.sub(r"<(path|use) [^>]*>", lambda tag: re.sub(r"(\.\d\d)\d+", r"\1", tag[0]), svg)
    return Markup(svg)  # matplotlib has escaped the text
