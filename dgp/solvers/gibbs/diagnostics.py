"""Split R-hat and effective sample size, for many quantities at once.

Both are NaN for a quantity that never changes, and for chains too short to split.
"""

import numpy as np

SHORTEST = 8
VALUES_AT_ONCE = 2**20


def from_draws(draws: np.ndarray) -> np.ndarray:
    """(2, quantities) from (quantities, chains, draws).

    These are the rank-normalised R-hat and bulk ESS of Vehtari and others (2021), as in ArviZ.
    """
    out, half = np.full((2, len(draws)), np.nan), draws.shape[2] // 2
    varying = np.flatnonzero((np.ptp(draws, axis=(1, 2)) > 0) & (2 * half >= SHORTEST))
    step = max(VALUES_AT_ONCE // draws[0].size, 1)
    for top in range(0, len(varying), step):
        some = varying[top : top + step]
        split = np.concatenate([draws[some, :, :half], draws[some, :, -half:]], axis=1)
        bulk = _normal_scores(split)
        folded = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
        with np.errstate(divide="ignore", invalid="ignore"):
            rhats = [_rhat(z.mean(axis=2).T, z.var(axis=2, ddof=1).T, half) for z in (bulk, folded)]
            out[:, some] = np.fmax(*rhats), _ess(bulk)
    return out


def from_moments(sums: np.ndarray, batch_squares: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(2, quantities) from running sums: the classical split R-hat, and ESS by batch means.

    sums           (chains, 2, 2, quantities): of x and x² in each half of the batches
    batch_squares  (chains, quantities): the sum over batches of length × mean²
    lengths        of the batches
    """
    if lengths.sum() < SHORTEST:
        return np.full((2, sums.shape[-1]), np.nan)
    halves = np.add.reduceat(lengths, [0, len(lengths) // 2])
    counts = np.tile(halves, len(sums))[:, None]
    first, second = sums.reshape(len(counts), 2, -1).transpose(1, 0, 2)
    variances = np.maximum(second - first**2 / counts, 0) / (counts - 1)
    total = counts.sum()
    level = first.sum(axis=0) ** 2 / total
    batch_variance = (batch_squares.sum(axis=0) - level) / (len(sums) * len(lengths) - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ess = (second.sum(axis=0) - level) / batch_variance
        return np.array([_rhat(first / counts, variances, halves.mean()), ess])


def _rhat(means: np.ndarray, variances: np.ndarray, length: float) -> np.ndarray:
    return np.sqrt((length - 1) / length + means.var(axis=0, ddof=1) / variances.mean(axis=0))


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    flat = draws.reshape(len(draws), -1)
    order, size = flat.argsort(axis=1), flat.shape[1]
    rises, place = np.diff(np.take_along_axis(flat, order, axis=1), axis=1) > 0, np.arange(size)
    # Ties share the mean of their first and last places.
    first = np.maximum.accumulate(np.pad(rises, ((0, 0), (1, 0))) * place, axis=1)
    from_end = np.maximum.accumulate(np.pad(rises[:, ::-1], ((0, 0), (1, 0))) * place, axis=1)
    table = ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))
    scores = np.empty(flat.shape)
    np.put_along_axis(scores, order, table[first + size - 1 - from_end[:, ::-1]], axis=1)
    return scores.reshape(draws.shape)


def _ess(draws: np.ndarray) -> np.ndarray:
    """The effective sample size, by Geyer's initial monotone sequence."""
    _, n_chains, n = draws.shape
    means = draws.mean(axis=2, keepdims=True)
    power = np.mean(np.abs(np.fft.rfft(draws - means, 2 * n)) ** 2, axis=1)
    covariance = np.fft.irfft(power)[:, :n] / n
    within = covariance[:, :1] * n / (n - 1)
    correlation = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1))
    correlation[:, 0] = 1
    last = max((n - 3) // 2, 0)
    even = correlation[:, 0 : 2 * last + 1 : 2]
    pairs = even + correlation[:, 1 : 2 * last + 2 : 2]
    monotone = np.minimum.accumulate(pairs, axis=1)[:, :last]
    end = (np.arange(len(draws)), np.count_nonzero(monotone > 0, axis=1))
    tail = np.where(pairs[end] >= 0, even[end], np.maximum(even[end], 0))
    time = 2 * np.maximum(monotone, 0).sum(axis=1) - 1 + tail
    return n_chains * n / np.maximum(time, 1 / np.log10(n_chains * n))
