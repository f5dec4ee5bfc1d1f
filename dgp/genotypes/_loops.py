"""Compiled loops over (markers, samples) blocks of genotypes."""

import numpy as np
from numba import njit

Summary = tuple[np.ndarray, np.ndarray, np.ndarray]


@njit(nogil=True, cache=True)
def count_calls(calls: np.ndarray) -> Summary:
    """Calls, mean and centred sum of squares of each marker, from exact integer sums."""
    called = np.zeros(len(calls), np.int64)
    mean, squares = np.zeros(len(calls)), np.zeros(len(calls))
    for j in range(len(calls)):
        marker = calls[j]
        count = total = total_squares = np.int64(0)
        for i in range(len(marker)):
            call = np.int32(max(marker[i], 0))
            count += marker[i] >= 0
            total += call
            total_squares += np.int32(call * call)
        if count:
            called[j], mean[j] = count, total / count
            squares[j] = (count * total_squares - total * total) / count
    return called, mean, squares


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def sum_dosages(dosages: np.ndarray) -> Summary:
    """Like `count_calls`, for real values, where rounding must not make a constant marker vary."""
    called = np.zeros(len(dosages), np.int64)
    mean, squares = np.zeros(len(dosages)), np.zeros(len(dosages))
    for j in range(len(dosages)):
        present = dosages[j][~np.isnan(dosages[j])].astype(np.float64)
        if len(present):
            called[j], mean[j] = len(present), present.mean()
            if present.min() < present.max():
                squares[j] = ((present - mean[j]) ** 2).sum()
    return called, mean, squares


@njit(nogil=True, cache=True)
def centre(
    calls: np.ndarray, missing: float, mean: np.ndarray, scale: np.ndarray, out: np.ndarray
) -> None:
    for j in range(len(calls)):
        marker, centred, shift, factor = calls[j], out[j], mean[j], scale[j]
        for i in range(len(marker)):
            absent = (marker[i] == missing) | (marker[i] != marker[i])
            centred[i] = 0.0 if absent else (marker[i] - shift) * factor


@njit(nogil=True, cache=True)
def add_deviations(
    calls: np.ndarray, mean: np.ndarray, weight: np.ndarray, called: np.ndarray, squares: np.ndarray
) -> None:
    """To each sample's number of calls, and to its weighted squares about the markers' means."""
    for j in range(len(calls)):
        marker, shift, factor = calls[j], mean[j], weight[j]
        for i in range(len(marker)):
            present = 1.0 if marker[i] >= 0 else 0.0
            deviation = marker[i] - shift if marker[i] >= 0 else 0.0
            called[i] += present
            squares[i] += factor * deviation * deviation


@njit(nogil=True, cache=True)
def count_within(
    calls: np.ndarray, lowest: np.ndarray, highest: np.ndarray, counts: np.ndarray
) -> None:
    """Add to each sample its calls that lie within their markers' bounds."""
    for j in range(len(calls)):
        marker, low, high = calls[j], lowest[j], highest[j]
        for i in range(len(marker)):
            counts[i] += np.int32((marker[i] >= low) & (marker[i] <= high))
