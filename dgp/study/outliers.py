"""Values that stand far apart from the rest of a trait: slips of the hand, and codes for missing.

A long tail is no fault, so a gap is judged against the tail that leads up to it.
"""

from collections.abc import Iterable

import numpy as np

NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
CODES = (0, -1, 99, *NINES)
FEWEST_VALUES = 8  # fewer show no spread to stand apart from
FEWEST_DISTINCT = 8  # fewer are scores, which may skip steps
MOST_STRAYS = 0.05  # a larger share of different values is a group of its own, such as dwarfs
ABSURD = 20  # this many times beyond the rest, even a quarter of the values are strays
TAIL = 20  # values that show how heavy a tail is
FALSE_ALARMS = 1e-3  # where the tail follows a power law


def stray_values(
    values: np.ndarray, weight: np.ndarray, covariates: Iterable[np.ndarray]
) -> np.ndarray:
    """Which values stand apart, beyond what their low weight or a covariate's level explains."""
    stray = np.zeros(len(values), bool)
    levels = [np.unique(column, return_inverse=True)[1] for column in covariates]
    levels = [codes for codes in levels if codes.any()]
    while len(kept := np.flatnonzero(~stray)) >= FEWEST_VALUES:  # a large one may hide others
        remaining, factors = values[kept], [codes[kept] for codes in levels]
        left = remaining - _medians(remaining, factors, np.ones(len(remaining), bool))
        left *= np.sqrt(np.minimum(weight[kept] / np.median(weight), 1))
        found = _beyond_a_gap(left) | _beyond_a_gap(-left)
        for code in np.intersect1d(CODES, remaining):
            found |= _coded(code, remaining, factors)
        if not found.any():
            break
        stray[kept] = found
    return stray


def _coded(code: float, values: np.ndarray, factors: list[np.ndarray]) -> np.ndarray:
    """Mark the values equal to `code`, if it seems to mean missing: it stands apart or recurs."""
    holds, others = values == code, ~np.isin(values, CODES)
    others = others if len(np.unique(values[others])) > 1 else ~holds
    for levels in factors if code == 0 else ():  # a disease may be absent from a whole trial
        holds &= np.isin(levels, levels[values != code])
    distinct, ties = np.unique(values[others], return_counts=True)
    if not (count := holds.sum()) or len(distinct) < 2:
        return np.zeros(len(values), bool)
    if len(distinct) < FEWEST_DISTINCT:
        return holds & (_gap(code, distinct) > 5 * np.ptp(distinct))
    if code in NINES and count > (1 if code > distinct[-1] else 2 * ties.max()):
        return holds
    # A repeated -1 below positive values is a code, unless they are whole numbers that include 0.
    if code == -1 and count > 1 and distinct[0] > 0 and ((distinct % 1).any() or 0 not in values):
        return holds
    # The more zeros there are, the likelier it is that they were measured.
    sds = 2.5 + 6 * (code == 0) * holds.mean()
    for judged in values, values - _medians(values, factors, others):
        gap = _gap(float(np.median(judged[holds])), judged[others])
        if gap > (sds * judged[others].std() if count > 1 else np.ptp(judged[others])):
            return holds
    return np.zeros(len(values), bool)


def _gap(value: float, others: np.ndarray) -> float:
    return max(others.min() - value, value - others.max())


def _medians(values: np.ndarray, factors: list[np.ndarray], used: np.ndarray) -> np.ndarray:
    """Fit each value by medians of the `used` ones: overall, then in levels of five or more."""
    fitted = np.full(len(values), np.median(values[used]))
    for levels in factors:
        left = (values - fitted)[used]
        counts = np.bincount(levels[used], minlength=levels.max() + 1)
        ordered, starts = left[np.lexsort((left, levels[used]))], counts.cumsum() - counts
        middle = [ordered.take(starts + at, mode="clip") for at in (counts // 2, (counts - 1) // 2)]
        fitted += np.where(counts >= 5, np.mean(middle, axis=0), 0)[levels]
    return fitted


def _beyond_a_gap(deviations: np.ndarray) -> np.ndarray:
    """The largest deviations from the median, if a gap parts them from the others."""
    ordered = np.sort(deviations)[::-1]
    most = len(ordered) // 4
    # Only where a value lies three times as far out as the next.
    for count in np.flatnonzero(ordered[:most] > 3 * ordered[1 : most + 1])[::-1] + 1:
        if _is_gap(ordered[count - 1], int(count), ordered[count:]):
            return deviations >= ordered[count - 1]
    return np.zeros(len(deviations), bool)


def _is_gap(least: float, count: int, rest: np.ndarray) -> bool:
    """Whether the `count` largest deviations, from `least` up, are too far beyond the `rest`.

    The rest are in descending order.
    """
    reach = max(rest[0], np.quantile(np.abs(rest), 0.9))
    if least <= 3 * reach or not np.ptp(rest):
        return False
    if count > max(MOST_STRAYS * (count + len(rest)), 3):
        return bool(least > ABSURD * reach and np.ptp(np.quantile(rest, [0.25, 0.75])))
    if len(np.unique(rest)) < FEWEST_DISTINCT:
        return bool(least > 10 * np.ptp(rest))
    # The lighter the tail, the smaller the gap that is allowed. A small sample's tail may only look
    # light, so it is given more room.
    normal = np.subtract(*np.quantile(rest, [0.75, 0.25])) / 1.35 * np.sqrt(2 * np.log(len(rest)))
    if normal and least > reach * max(reach / normal, 1) ** 4 * np.clip(800 / len(rest), 4, 13):
        return True
    # Under a power law, rank × the step between logarithms is exponential, with one mean.
    tail = rest[rest > 0][: min(TAIL, len(rest) // 4) + 1]
    if (steps := len(tail) - 1) < 2:
        return False
    usual = max(
        np.log(tail[:-1] / tail[-1]).mean() + count * np.log(tail[0] / tail[-1]) / steps, 0.1
    )
    return bool((1 + count * np.log(least / reach) / usual / steps) ** -steps < FALSE_ALARMS)
