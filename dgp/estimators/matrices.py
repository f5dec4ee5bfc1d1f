"""An estimator's X as markers: its coding, and its codes for a missing call."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np

from dgp.errors import InputError
from dgp.genotypes.dosages import implied_ploidy
from dgp.genotypes.markers import Calls, Markers, MarkerStatistics

MISSING_CODES = (-9, -99, -999, -9999)
STRAY_CODES = (5, 9, 99, 255, 999)  # some programs' missing calls, but possible measurements too
AS_TRAINED = "Code X as it was in `fit`, with NaN for a missing call."


class Tally(NamedTuple):
    """Counts that show how some candidates' calls are coded, at the markers in use."""

    low: float
    high: float
    called: np.ndarray  # by marker
    size: int
    ones: int
    minus_ones: int
    outside: int  # well beyond the training set's range


@dataclass(frozen=True)
class Coding:
    """How the training X was written, so that candidates are read alike."""

    markers: Markers
    shift: int  # added to X: 1 for -1/0/1, and otherwise 0
    of_dosages: bool  # whether X spanned the ploidy, as dosages do
    stated: bool  # whether the user gave the ploidy

    @classmethod
    def of(cls, X: Any, ploidy: int | None) -> "Coding":
        """Infer the coding of a NumPy or Dask array. The latter is read two or three times."""
        is_whole = X.dtype.kind != "f" or ((np.rint(X) == X) | np.isnan(X)).all()
        low, high, whole = dask.compute(_extreme(np.fmin, X), _extreme(np.fmax, X), is_whole)
        (X, low), stated = _without_codes(X, low, high, ploidy), ploidy is not None
        shift = int(whole and low == -1 and high <= 1)
        low, high = low + shift, high + shift
        if ploidy is not None and (low < 0 or high > ploidy):
            raise InputError(f"X runs from {low:g} to {high:g}, so it is not of ploidy {ploidy}.")
        if ploidy is None and low >= 0 and high <= 2:
            ploidy = 1 if whole and high <= 1 and not shift else 2
        if whole and low >= 0 and high < 128:
            calls = X if X.dtype.kind != "f" else np.where(np.isnan(X), np.int8(-1 - shift), X)
            calls = calls.astype(np.int8) + np.int8(shift)
        else:
            calls = X.astype(float, copy=False)
        markers = Markers.varying(*_held(calls.T), ploidy)
        if not markers.n_markers:
            raise InputError("Every column of X is constant.")
        return cls(markers, shift, bool(ploidy and high > ploidy - 0.1), stated)

    def candidates(self, X: np.ndarray, scale: float = 1) -> Markers:
        """New samples as markers. `scale` is the `scale_of` the whole X that they come from."""
        calls = np.add(X.T, self.shift, dtype=float, order="C")
        if self.markers.ploidy and np.nanmin(calls, initial=0) < 0:
            codes = [*MISSING_CODES, *[-1] * (self.of_dosages and not self.shift)]
            calls[np.isin(calls, np.add(codes, self.shift))] = np.nan
        if scale != 1:
            calls *= scale
        return replace(self.markers, calls=calls, samples=np.arange(len(X)))

    def scale_of(self, X: np.ndarray) -> float:
        """The factor that brings X to this coding. Refuses where that is not certain."""
        return self.scale_from([self.tally(X)]) if self.of_dosages else 1

    def possible_scales(self, X: np.ndarray) -> list[float]:
        """What `scale_of` may give for any array that has X among its rows. 1 comes first."""
        if not self.of_dosages:
            return [1]
        tally, ploidy = self.tally(X), self.markers.ploidy
        if ploidy == 1 and not tally.ones:
            return [1, 0.5]
        return [1, 2] if ploidy == 2 and tally.high <= 1 else [1]

    def tally(self, X: np.ndarray) -> Tally:
        ploidy, shift, kept = self.markers.ploidy or 0, self.shift, self.markers.kept
        X = X if len(kept) == X.shape[1] else X[:, kept]
        called = ~np.isnan(X)
        if np.nanmin(X, initial=0) < -shift:
            called &= ~np.isin(X, [*MISSING_CODES, *[-1] * (not shift)])
        values = X if called.all() else X[called]
        ends = (float(values.min()), float(values.max())) if values.size else (np.inf, -np.inf)
        outside = (values < -shift - 0.5) | (values > ploidy - shift + 0.5)
        counts = (int(np.count_nonzero(mask)) for mask in (X == 1, X == -1, outside))
        return Tally(ends[0] + shift, ends[1] + shift, called.sum(axis=0), X.size, *counts)

    def scale_from(self, tallies: Sequence[Tally]) -> float:
        """`scale_of` the X whose blocks of rows have these tallies."""
        ploidy, shift = self.markers.ploidy, self.shift
        lows, highs, *counts = zip(*tallies, strict=True)
        low, high = min(lows), max(highs)
        called, size, ones, minus_ones, outside = map(partial(np.sum, axis=0), counts)
        if not (ploidy and called.any()):
            return 1
        if (ploidy, low, high) == (1, 0, 2) and not ones:
            return _converting(0.5)
        if ploidy == 2 and not shift and high <= 1 and minus_ones > 0.05 * size:
            raise InputError(
                f"X seems to be coded -1/0/1, and the training set was not. {AS_TRAINED}"
            )
        # A scaler before the model may put an allele that it has not seen out of range.
        beyond = max(-low, high - ploidy, 0)
        if beyond > 2 or outside > 0.01 * called.sum():
            raise InputError(
                f"X runs from {low - shift:g} to {high - shift:g}, and the model was fitted to "
                f"calls from {-shift} to {ploidy - shift}. {AS_TRAINED}"
            )
        if self.stated or beyond:
            return 1
        way_out = f"{AS_TRAINED} If it is, fit with ploidy={ploidy}."
        found = implied_ploidy(low, high, called, self.markers, way_out)
        return 1 if found == ploidy else _converting(ploidy / found)


def _converting(factor: float) -> float:
    message = f"X is taken for inbred lines in another coding, and multiplied by {factor:g}."
    warnings.warn(message, stacklevel=6)
    return factor


def _held(calls: Any) -> tuple[Calls, MarkerStatistics]:
    """Keep the calls, with their statistics: a NumPy array in memory, a Dask array on disk."""
    if isinstance(calls, np.ndarray):
        return (calls := np.array(calls, order="C")), MarkerStatistics.of(calls)
    from dgp.genotypes.scratch import ScratchCalls

    return (copy := ScratchCalls.of(calls)), copy.statistics()


def _extreme(ufunc: np.ufunc, X: Any) -> Any:
    """`np.fmin` or `np.fmax` over X. Unlike `nanmin`, they accept a block that is all NaN."""
    reduce = partial(ufunc.reduce, dtype=float, initial=np.nan)
    if isinstance(X, np.ndarray):
        return reduce(X, axis=None)
    import dask.array as da

    def of_block(block: np.ndarray, axis: Any, keepdims: bool) -> Any:
        return reduce(block, axis=axis, keepdims=keepdims)

    return da.reduction(X, of_block, of_block, dtype=float)


def _without_codes(X: Any, low: float, high: float, ploidy: int | None) -> tuple[Any, float]:
    """Replace codes such as -9 by NaN, if the rest are dosages. Returns X and its lowest value.

    Among dosages of 0, 1 and 2, -1 is such a code too.
    """
    if ploidy is None and high in STRAY_CODES and low >= 0 and not ((X > 2) & (high > X)).any():
        raise InputError(f"X holds {high:g} among dosages up to 2. Write a missing call as NaN.")
    if low not in (-1, *MISSING_CODES) or high > (ploidy or 8):
        return X, low
    uncoded = X if low == -1 else np.where(np.isin(X, MISSING_CODES), np.nan, X)
    unsigned, most = np.where(X < 0, np.nan, X), ploidy or 2
    lowest, lowest_unsigned, negative, minus_ones, above_one = dask.compute(
        *(_extreme(np.fmin, values) for values in (uncoded, unsigned)),
        *(mask.sum() for mask in (uncoded < 0, X == -1, X > 1)),
    )
    if lowest < -1:
        return X, low
    if not (most - 0.5 < high <= most and negative == minus_ones):
        return uncoded, lowest
    if most > 1 and negative > 10 * above_one:
        raise InputError(
            "X holds mostly -1/0/1, and some larger values. Correct those, or if -1 means a "
            "missing call, write it as NaN."
        )
    return unsigned, lowest_unsigned
