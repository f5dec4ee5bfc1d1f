"""How well one fold's held-out records were predicted."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.study.dataset import Transform
from dgp.study.families import CONTINUOUS, Family

from .likelihoods import LOSSES, class_scores, poisson_deviance

METRICS = ("cor", "spearman", "rmse", "mae", "nrmse", "slope", "top_overlap", "coverage")
SEEN = -1
FEWEST_IN_TRIAL = 3  # held-out records; two always correlate by 1 or -1


def is_centred(response: np.ndarray, transform: Transform) -> bool:
    """Whether the trait's mean is so near 0 that errors cannot be given relative to it."""
    values = response[~np.isnan(response)]
    straddles = values.min() < 0 < values.max() and abs(values.mean()) < values.std()
    return transform != "none" or bool(straddles)


@dataclass(frozen=True)
class Scored:
    """Held-out records and their predictions, less the training fold's covariate effects.

    `group` is SEEN if training had all of a record's levels. Otherwise it numbers the level that
    training lacked. That level's effect is unknown, so its records are compared only with each
    other.
    """

    observed: np.ndarray
    predicted: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    individual: np.ndarray
    weight: np.ndarray
    group: np.ndarray
    training_mean: float
    trial: np.ndarray | None = None  # where the data set names them, each is scored by itself
    family: Family = CONTINUOUS  # a class or a count keeps its covariates' effects
    probabilities: np.ndarray | None = None  # (records, classes)

    def comparable(self) -> tuple[np.ndarray, np.ndarray]:
        """Observed and predicted values, with every unseen level's records moved to one mean."""
        pair = np.array([self.observed, self.predicted])
        seen = self.group == SEEN
        centre = pair[:, seen].mean(axis=1, keepdims=True) if seen.any() else self.training_mean
        pair[:, ~seen] = centre + np.array(
            [deviations(side, self.group[~seen]) for side in pair[:, ~seen]]
        )
        return pair[0], pair[1]

    def metrics(self, *, with_nrmse: bool) -> dict[str, float]:
        values = dict.fromkeys(METRICS, np.nan)
        observed, predicted = self.comparable()
        values |= _agreement(observed, predicted) if self.trial is None else self._within_trials()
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
        if self.probabilities is not None:
            values |= class_scores(
                self.family.values.searchsorted(self.observed), self.probabilities
            )
        elif self.family.kind == "count":
            values["deviance"] = poisson_deviance(self.observed, self.predicted)
        return values

    def _within_trials(self) -> dict[str, float]:
        """Scores averaged over the trials with enough records. A constant prediction scores 0."""
        assert self.trial is not None
        order, pair = np.argsort(self.trial, kind="stable"), np.array(self.comparable())
        trials = np.split(pair[:, order], np.flatnonzero(np.diff(self.trial[order])) + 1, axis=1)
        scores = [_agreement(*sides) for sides in trials if sides.shape[1] >= FEWEST_IN_TRIAL]
        varied, constant = [s for s in scores if "cor" in s], sum(s["constant"] for s in scores)
        if not scores:  # they are then compared across trials, less the trials' estimated means
            return _agreement(*pair)
        if not varied:
            return {"constant": bool(constant)}
        means = {name: float(np.mean([s[name] for s in varied])) for name in varied[0]}
        share = len(varied) / (len(varied) + constant)
        return (
            means
            | {name: means[name] * share for name in ("cor", "spearman")}
            | {"constant": False}
        )

    def _centred(self) -> tuple[np.ndarray, np.ndarray]:
        """Like `comparable`, but less each trial's mean, if the trials have enough records."""
        sides = self.comparable()
        if self.trial is None or len(self.trial) < FEWEST_IN_TRIAL * len(np.unique(self.trial)):
            return sides
        observed, predicted = (deviations(side, self.trial) + side.mean() for side in sides)
        return observed, predicted

    def correlation_of_means(self) -> float:
        """The correlation of the individuals' weighted mean records with their mean predictions."""
        owner = np.unique(self.individual, return_inverse=True)[1]
        total = np.bincount(owner, self.weight)
        means = [np.bincount(owner, self.weight * side) / total for side in self._centred()]
        return float(np.corrcoef(np.array(means)).flat[1]) if all(map(varies, means)) else np.nan

    def metrics_apart(self, marked: np.ndarray, what: str = "tested") -> dict[str, float]:
        """Separate scores for the `marked` records and the others: tested and untested, say."""
        return self.metrics_of({what: marked, f"un{what}": ~marked})

    def __getitem__(self, rows: np.ndarray) -> "Scored":
        part = {name: v[rows] for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **part)

    def by_trial(self) -> dict[str, np.ndarray]:
        """The scores of each trial. The correlation is NaN where a trial has too few records."""
        assert self.trial is not None
        trials, counts = np.unique(self.trial, return_counts=True)
        members = np.split(np.argsort(self.trial, kind="stable"), counts.cumsum()[:-1])
        rows = [replace(self[records], trial=None).metrics(with_nrmse=False) for records in members]
        found = {
            name: np.array([row[name] for row in rows]) for name in ("cor", "rmse", "coverage")
        }
        found["cor"][np.array([row["constant"] for row in rows])] = 0
        found["cor"][counts < FEWEST_IN_TRIAL] = np.nan
        return {"environment": trials, **found, "n_test": counts}

    def metrics_of(self, kinds: dict[str, np.ndarray]) -> dict[str, float]:
        """The correlation, RMSE and count of each named subset of the records."""
        values: dict[str, float] = {}
        for kind, rows in kinds.items():
            metrics = self[rows].metrics(with_nrmse=False) if rows.any() else {}
            values |= {f"{name}_{kind}": metrics.get(name, np.nan) for name in ("cor", "rmse")}
            values |= {f"{name}_{kind}": metrics[name] for name in LOSSES if name in metrics}
            values[f"n_{kind}"] = int(rows.sum())
        return values

    def moments(self) -> dict[str, float]:
        """This fold's means and covariances, for the correlation over all folds of a repeat."""
        observed, predicted = self._centred()
        if not varies(np.append(predicted, self.training_mean)):
            predicted[:] = self.training_mean
        (oo, op), (_, pp) = np.cov(observed, predicted, ddof=0)
        if not varies(predicted):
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


def _agreement(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    if not (varies(observed) and varies(predicted)):
        return {"constant": varies(observed)}
    covariance, top = np.cov(observed, predicted), max(round(len(observed) / 10), 1)
    best = [np.argsort(-side, kind="stable")[:top] for side in (observed, predicted)]
    return {
        "constant": False,
        "cor": covariance[0, 1] / np.sqrt(covariance[0, 0]) / np.sqrt(covariance[1, 1]),
        "spearman": np.corrcoef(_ranks(observed), _ranks(predicted))[0, 1],
        "slope": covariance[0, 1] / covariance[1, 1],
        "top_overlap": np.isin(best[0], best[1]).mean(),
    }


def deviations(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each value less the mean of its group."""
    _, owner, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return values - (np.bincount(owner, values) / counts)[owner]


def varies(values: np.ndarray) -> bool:
    """Whether the values differ by more than rounding. A constant has no correlation."""
    return bool(np.ptp(values) > 1e-12 * np.abs(values).max())


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ties share their mean rank. Importing `scipy.stats` for this would slow every run."""
    _, owner, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[owner]
