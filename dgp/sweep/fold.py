"""One cell's two sides: the training set that a method sees, and the records that score it."""

from dataclasses import dataclass

import numpy as np

from dgp.data.splits import Splits
from dgp.data.transforms import OrderedQuantile
from dgp.data.trial import FEWEST_RECORDS, Trial
from dgp.errors import first_few
from dgp.fingerprints import seed_from
from dgp.methods.base import Method
from dgp.methods.batch import Fit, FitError, Note, Prediction, Predictor, Records, TrainingSet
from dgp.methods.training import AveragedPredictor, Averaging, averaged, training_set
from dgp.solvers.spectral import fixed_effects

from .cells import Cell
from .scoring import SEEN, Scored


@dataclass(frozen=True)
class Fold:
    training: TrainingSet  # as the method takes it
    unaveraged: TrainingSet  # record by record
    averaging: Averaging | None
    transform: OrderedQuantile | None
    columns: np.ndarray  # of the trial's design: those that training can estimate
    rows: np.ndarray  # the held-out records of the trial
    observed: np.ndarray
    covariate_effects: np.ndarray  # on each held-out record, by least squares in training
    group: np.ndarray
    tested: np.ndarray | None  # whether a record's individual is trained on, where one can be
    notes: list[Note]

    @classmethod
    def of(cls, trial: Trial, splits: Splits, cell: Cell, seed: int, method: Method) -> "Fold":
        response = trial.responses[cell.trait]
        masks = splits.masks(cell.repeat, cell.fold)
        train, test = (np.flatnonzero(mask & ~np.isnan(response)) for mask in masks)
        if len(train) < FEWEST_RECORDS:
            raise FitError(f"the training set has only {len(train)} records")
        if np.ptp(response[train]) == 0:
            raise FitError("the trait is constant in the training set")
        transform = None
        if cell.transform == "ordered_quantile":
            transform = OrderedQuantile.learn(response[train])
            response = transform.apply(response)
        records = Records(trial.individual, trial.design, trial.weights[cell.trait])
        split_seed = seed_from(seed, cell.repeat, cell.fold)
        cell_seed = seed_from(split_seed, str(trial.traits[cell.trait]))
        unaveraged, columns = training_set(
            records[train], response[train], records[test], cell_seed, split_seed
        )
        effects, group = _covariate_effects(unaveraged), _unseen_levels(trial, train, test)
        training, averaging = (
            (unaveraged, None) if method.repeated_records else averaged(unaveraged)
        )
        tested = np.isin(trial.individual[test], trial.individual[train])
        return cls(
            training,
            unaveraged,
            averaging,
            transform,
            columns,
            rows=test,
            observed=response[test],
            covariate_effects=effects,
            group=group,
            tested=tested if splits.parts_records(trial) else None,
            notes=_notes(_lost_effects(trial, train, columns), group),
        )

    def predictor(self, fit: Fit) -> Predictor:
        """The fit's model, made to predict records such as those of `unaveraged`."""
        return AveragedPredictor(fit.predictor, self.averaging) if self.averaging else fit.predictor

    def fixed_effects(self, trial: Trial, fit: Fit) -> dict[str, float]:
        """By name, where the model has them: `intercept`, `effect:sex=M` and so on."""
        names = ["intercept", *(f"effect:{name}" for name in trial.effects[self.columns[1:]])]
        return dict(zip(names, map(float, getattr(self.predictor(fit), "fixed", ())), strict=False))

    def scored(self, prediction: Prediction) -> Scored:
        sides = self.observed, prediction.predicted, prediction.lower, prediction.upper
        if not np.isfinite(sides).all():
            raise FitError("the predictions are not finite")
        observed, predicted, lower, upper = (side - self.covariate_effects for side in sides)
        mean = float(self.unaveraged.response.mean())
        return Scored(observed, predicted, lower, upper, self.group, mean)


def _notes(lost: list[str], group: np.ndarray) -> list[Note]:
    messages = []
    if lost:
        messages.append(f"left out {first_few(lost)}, as constant or implied by other covariates")
    if (group != SEEN).any():
        messages.append("records of a level unseen in training are scored by correlation within it")
    return [Note("design", message) for message in messages]


def _lost_effects(trial: Trial, train: np.ndarray, columns: np.ndarray) -> list[str]:
    """Those that the training records confound. A level without such records is no loss."""
    if not (dropped := np.delete(trial.effects, columns).tolist()):
        return []
    spare = set()
    for factor, own in zip(trial.factors, trial.levels, strict=True):
        levels, present = sorted(set(own.tolist())), set(own[train].tolist())
        # Without the first level, the last one that has records takes its place as the baseline.
        baseline = levels[0] if levels[0] in present else max(present)
        spare |= {f"{factor}={level}" for level in {*levels} - present | {baseline}}
    return [name for name in dropped if name not in spare]


def _covariate_effects(training: TrainingSet) -> np.ndarray:
    design, weight = training.records.design, training.records.weight
    if len(design) < design.shape[1] + FEWEST_RECORDS - 1:
        raise FitError(f"{len(design)} training records are too few for the covariates' effects")
    effects = fixed_effects(design, weight, training.response)
    if np.std(training.response - design @ effects) < 1e-10 * np.std(training.response):
        raise FitError("the covariates explain the trait exactly in the training set")
    centred = training.held_out.design - np.average(design, axis=0, weights=weight)
    return centred[:, 1:] @ effects[1:]


def _unseen_levels(trial: Trial, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """SEEN, or a number shared by the held-out records that have the same unseen levels."""
    unseen = [np.where(np.isin(own[test], own[train]), "", own[test]) for own in trial.levels]
    lacks = np.array(unseen, str).reshape(len(unseen), len(test)) != ""
    if not lacks.any():
        return np.full(len(test), SEEN)
    return np.where(lacks.any(axis=0), np.unique(unseen, axis=1, return_inverse=True)[1], SEEN)
