"""How well one fold's held-out records were predicted."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.study.dataset import Transform

METRICS = ("cor", "spearman", "rmse", "mae", "nrmse", "slope", "top_overlap", "coverage")
SEEN = -1


def is_centred(response: np.ndarray, transform: Transform) -> bool:
    """Whether the trait's mean is too near 0 to be a unit for its errors."""
    values = response[~np.isnan(response)]
    straddles = values.min() < 0 < values.max() and abs(values.mean()) < values.std()
    return transform != "none" or bool(straddles)


@dataclass(frozen=True)
class Scored:
    """Held-out records, less the training fold's covariate effects.

    `group` is SEEN, or else numbers a level that training lacked. Such a level's effect is taken
    from its own records, so they are compared only with each other.
    """

    observed: np.ndarray
    predicted: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    individual: np.ndarray
    weight: np.ndarray
    group: np.ndarray
    training_mean: float

    def comparable(self) -> tuple[np.ndarray, np.ndarray]:
        """Observed and predicted, with each group of unseen levels moved to one mean."""
        pair = np.array([self.observed, self.predicted])
        seen = self.group == SEEN
        centre = pair[:, seen].mean(axis=1, keepdims=True) if seen.any() else self.training_mean
        for members in (self.group == group for group in np.unique(self.group[~seen])):
            pair[:, members] += centre - pair[:, members].mean(axis=1, keepdims=True)
        return pair[0], pair[1]

    def metrics(self, *, with_nrmse: bool) -> dict[str, float]:
        values = dict.fromkeys(METRICS, np.nan)
        observed, predicted = self.comparable()
        values["constant"] = _varies(observed) and not _varies(predicted)
        if _varies(observed) and _varies(predicted):
            covariance, top = np.cov(observed, predicted), max(round(len(observed) / 10), 1)
            best = [np.argsort(-side, kind="stable")[:top] for side in (observed, predicted)]
            values |= {
                "cor": covariance[0, 1] / np.sqrt(covariance[0, 0]) / np.sqrt(covariance[1, 1]),
                "spearman": np.corrcoef(_ranks(observed), _ranks(predicted))[0, 1],
                "slope": covariance[0, 1] / covariance[1, 1],
                "top_overlap": np.isin(best[0], best[1]).mean(),
            }
        if (self.group != SEEN).any():
            values["rmse_within"] = np.sqrt(np.mean((observed - predicted) ** 2))
        if (seen := self.group == SEEN).any():
            errors, mean = (self.observed - self.predicted)[seen], self.observed[seen].mean()
            rmse = np.sqrt(np.mean(errors**2))
            inside = (self.lower <= self.observed) & (self.observed <= self.upper)
            values |= {
                "rmse": rmse,
                "mae": np.abs(errors).mean(),
                "nrmse": rmse / abs(mean) if with_nrmse and mean else np.nan,
                "coverage": inside[seen].mean(),
            }
        return values

    def correlation_of_means(self) -> float:
        """Between each individual's weighted mean record and its mean prediction."""
        owner = np.unique(self.individual, return_inverse=True)[1]
        total = np.bincount(owner, self.weight)
        means = [np.bincount(owner, self.weight * side) / total for side in self.comparable()]
        return float(np.corrcoef(np.array(means)).flat[1]) if all(map(_varies, means)) else np.nan

    def metrics_apart(self, tested: np.ndarray) -> dict[str, float]:
        """Of the individuals that have other records in training, and of those that have none."""
        values: dict[str, float] = {}
        for kind, rows in ("tested", tested), ("untested", ~tested):
            own = {name: v[rows] for name, v in vars(self).items() if isinstance(v, np.ndarray)}
            metrics = replace(self, **own).metrics(with_nrmse=False) if rows.any() else {}
            values |= {f"{name}_{kind}": metrics.get(name, np.nan) for name in ("cor", "rmse")}
            values[f"n_{kind}"] = int(rows.sum())
        return values

    def moments(self) -> dict[str, float]:
        """What the correlation over all folds of a repeat needs from this one."""
        observed, predicted = self.comparable()
        if not _varies(np.append(predicted, self.training_mean)):
            predicted[:] = self.training_mean
        (oo, op), (_, pp) = np.cov(observed, predicted, ddof=0)
        if not _varies(predicted):
            op = pp = 0.0
        return {
            "n": len(observed),
            "mean": self.training_mean,
            "o": observed.mean() - self.training_mean,
            "p": np.mean(predicted - self.training_mean),
            "oo": oo,
            "op": op,
            "pp": pp,
        }


def _varies(values: np.ndarray) -> bool:
    """Differences of the size of rounding do not count: a constant has no correlation."""
    return bool(np.ptp(values) > 1e-12 * np.abs(values).max())


def _ranks(values: np.ndarray) -> np.ndarray:
    _, owner, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[owner]
