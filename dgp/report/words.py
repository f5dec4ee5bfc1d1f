"""Numbers and lists as the page writes them."""

from collections.abc import Sequence

ABSENT = "–"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)}"


def some_of(names: Sequence[str], limit: int = 4) -> str:
    """Write names as "a, b and c". Past `limit`, the rest are counted."""
    if len(names) > limit:
        return f"{', '.join(names[: limit - 1])} and {len(names) - limit + 1:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def written(value: float, form: str = ".3f") -> str:
    """Format a number with a real minus sign. NaN becomes a dash."""
    return ABSENT if value != value else format(value, form).replace("-", "−")


def measure(value: float) -> str:
    """Three significant digits, for a quantity in a trait's own units."""
    return written(value, ",.0f" if 99.95 <= abs(value) < 1e9 else "#.3g")


def duration(seconds: float) -> str:
    for unit, length in ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.{0 if seconds >= 10 else 1 if seconds >= 1 else 2}f} s"


def probability(p: float) -> str:
    return "< 0.001" if p < 0.001 else written(p)
