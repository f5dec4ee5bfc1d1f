"""An estimator's X as markers: its coding, and its codes for a missing call."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from dgp.errors import InputError
from dgp.genotypes.dosages import implied_ploidy
from dgp.genotypes.markers import Markers, MarkerStatistics

MISSING_CODES = (-9, -99, -999, -9999)
STRAY_CODES = (5, 9, 99, 255, 999)  # some programs' missing calls, but possible measurements too
AS_TRAINED = "Code X as it was in `fit`, with NaN for a missing call."


@dataclass(frozen=True)
class Coding:
    """How the training X was written, so that candidates are read alike."""

    markers: Markers
    shift: int  # added to X: 1 for -1/0/1, and otherwise 0
    of_dosages: bool  # whether X spanned the ploidy, as dosages do
    stated: bool  # whether the user gave the ploidy

    @classmethod
    def of(cls, X: np.ndarray, ploidy: int | None) -> "Coding":
        X, stated = _without_codes(X, ploidy), ploidy is not None
        low, high = np.nanmin(X), np.nanmax(X)
        whole = X.dtype.kind != "f" or np.array_equal(X, np.rint(X), equal_nan=True)
        shift = int(whole and low == -1 and high <= 1)
        low, high = low + shift, high + shift
        if ploidy is not None and (low < 0 or high > ploidy):
            raise InputError(f"X runs from {low:g} to {high:g}, so it is not of ploidy {ploidy}.")
        if ploidy is None and low >= 0 and high <= 2:
            ploidy = 1 if whole and high <= 1 and not shift else 2
        if whole and low >= 0 and high < 128:
            shifted = np.nan_to_num(X, nan=-1 - shift).astype(np.int8) + np.int8(shift)
            calls = np.ascontiguousarray(shifted.T)
        else:
            calls = np.array(X.T, dtype=float, order="C")
        markers = Markers.varying(calls, MarkerStatistics.of(calls), ploidy)
        if not markers.n_markers:
            raise InputError("Every column of X is constant.")
        return cls(markers, shift, bool(ploidy and high > ploidy - 0.1), stated)

    def candidates(self, X: np.ndarray, scale: float = 1) -> Markers:
        """New samples' calls, times the `scale_of` the X that they are part of."""
        calls = np.add(X.T, self.shift, dtype=float, order="C")
        if self.markers.ploidy and np.nanmin(calls, initial=0) < 0:
            codes = [*MISSING_CODES, *[-1] * (self.of_dosages and not self.shift)]
            calls[np.isin(calls, np.add(codes, self.shift))] = np.nan
        if scale != 1:
            calls *= scale
        return replace(self.markers, calls=calls, samples=np.arange(len(X)))

    def scale_of(self, X: np.ndarray) -> float:
        """The factor that brings X to this coding. Refuses where that is not certain."""
        ploidy, shift, kept = self.markers.ploidy, self.shift, self.markers.kept
        if not (ploidy and self.of_dosages):
            return 1
        X = X if len(kept) == X.shape[1] else X[:, kept]
        called = ~np.isnan(X)
        if np.nanmin(X, initial=0) < -shift:
            called &= ~np.isin(X, [*MISSING_CODES, *[-1] * (not shift)])
        if not called.any():
            return 1
        values = X if called.all() else X[called]
        low, high = float(values.min()) + shift, float(values.max()) + shift
        if (ploidy, low, high) == (1, 0, 2) and not (X == 1).any():
            return _converting(0.5)
        if ploidy == 2 and not shift and high <= 1 and np.mean(X == -1) > 0.05:
            raise InputError(
                f"X seems to be coded -1/0/1, and the training set was not. {AS_TRAINED}"
            )
        # A scaler before the model may put an allele that it has not seen out of range.
        if beyond := max(-low, high - ploidy, 0):
            outside = np.mean(np.abs(values + (shift - ploidy / 2)) > ploidy / 2 + 0.5)
            if beyond > 2 or outside > 0.01:
                raise InputError(
                    f"X runs from {low - shift:g} to {high - shift:g}, and the model was fitted to "
                    f"calls from {-shift} to {ploidy - shift}. {AS_TRAINED}"
                )
        if self.stated or beyond:
            return 1
        way_out = f"{AS_TRAINED} If it is, fit with ploidy={ploidy}."
        found = implied_ploidy(low, high, called.sum(axis=0), self.markers, way_out)
        return 1 if found == ploidy else _converting(ploidy / found)


def _converting(factor: float) -> float:
    message = f"X is taken for inbred lines in another coding, and multiplied by {factor:g}."
    warnings.warn(message, stacklevel=5)
    return factor


def _without_codes(X: np.ndarray, ploidy: int | None) -> np.ndarray:
    """X with NaN for a code such as -9, if all else is dosages. Beside 0/1/2, -1 is a code too."""
    low, high, most = np.nanmin(X), np.nanmax(X), ploidy or 2
    if ploidy is None and high in STRAY_CODES and low >= 0 and not ((X > 2) & (high > X)).any():
        raise InputError(f"X holds {high:g} among dosages up to 2. Write a missing call as NaN.")
    if low not in (-1, *MISSING_CODES) or high > (ploidy or 8):
        return X
    coded = np.isin(X, MISSING_CODES)
    negative = (X < 0) & ~coded
    if (X[negative] < -1).any():
        return X
    if most - 0.5 < high <= most and (X[negative] == -1).all():
        if most > 1 and np.count_nonzero(negative) > 10 * np.count_nonzero(X > 1):
            raise InputError(
                "X holds mostly -1/0/1, and some larger values. Correct those, or if -1 means a "
                "missing call, write it as NaN."
            )
        coded |= negative
    return np.where(coded, np.nan, X) if coded.any() else X
