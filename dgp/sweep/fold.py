"""One cell's two sides: the training set that a method sees, and the records that score it."""

from dataclasses import dataclass

import numpy as np

from dgp.errors import first_few
from dgp.evaluation.scoring import SEEN, Scored
from dgp.io.fingerprints import seed_from
from dgp.models.batch import Fit, FitError, Note, Prediction, Predictor, Records, TrainingSet
from dgp.models.method import Method
from dgp.models.training import AveragedPredictor, Averaging, NullFit, averaged, training_set
from dgp.planning.cells import Cell
from dgp.solvers.linear.spectral import fixed_effects
from dgp.study.splits import Splits
from dgp.study.transforms import OrderedQuantile
from dgp.study.trial import FEWEST_RECORDS, Trial


@dataclass(frozen=True)
class Fold:
    training: TrainingSet  # as the method takes it
    unaveraged: TrainingSet  # record by record
    averaging: Averaging | None
    transform: OrderedQuantile | None
    columns: np.ndarray  # of the trial's design: those that training can estimate
    rows: np.ndarray  # the held-out records of the trial
    observed: np.ndarray
    covariate_effects: np.ndarray  # on each held-out record, by the training set's `NullFit`
    mean: float  # that fit's prediction at the training records' mean covariates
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
        held_out, group = _held_out(trial, records, train, test)
        unaveraged, columns = training_set(
            records[train], response[train], held_out, cell_seed, split_seed
        )
        _check_covariates(unaveraged)
        null = NullFit.of(unaveraged)
        training, averaging = (
            (unaveraged, None) if method.repeated_records else averaged(unaveraged, null)
        )
        centre = np.average(unaveraged.records.design, axis=0, weights=unaveraged.records.weight)
        tested = np.isin(trial.individual[test], trial.individual[train])
        return cls(
            training,
            unaveraged,
            averaging,
            transform,
            columns,
            rows=test,
            observed=response[test],
            covariate_effects=(unaveraged.held_out.design - centre)[:, 1:] @ null.fixed[1:],
            mean=float(centre @ null.fixed),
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
        for members in (self.group == group for group in np.unique(self.group) if group != SEEN):
            observed[members] += self.mean - observed[members].mean()
        records = self.unaveraged.held_out
        return Scored(
            observed,
            predicted,
            lower,
            upper,
            records.individual,
            records.weight,
            self.group,
            self.mean,
        )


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


def _check_covariates(training: TrainingSet) -> None:
    design, weight = training.records.design, training.records.weight
    if len(design) < design.shape[1] + FEWEST_RECORDS - 1:
        raise FitError(f"{len(design)} training records are too few for the covariates' effects")
    effects = fixed_effects(design, weight, training.response)
    if np.std(training.response - design @ effects) < 1e-10 * np.std(training.response):
        raise FitError("the covariates explain the trait exactly in the training set")


def _held_out(
    trial: Trial, records: Records, train: np.ndarray, test: np.ndarray
) -> tuple[Records, np.ndarray]:
    """The held-out records, with an average level in place of one that training lacks.

    Also their groups: SEEN, or a number shared by those that have the same unseen levels.
    """
    held_out, unseen = records[test], np.full(trial.levels[:, test].shape, "", trial.levels.dtype)
    for k, (factor, own) in enumerate(zip(trial.factors, trial.levels, strict=True)):
        if (lacks := ~np.isin(own[test], own[train])).any():
            unseen[k, lacks] = own[test][lacks]
            columns = np.isin(trial.effects, [f"{factor}={level}" for level in np.unique(own)])
            average = np.average(trial.design[train][:, columns], 0, records.weight[train])
            held_out.design[np.ix_(lacks, columns)] = average
    if not (lacks := (unseen != "").any(axis=0)).any():
        return held_out, np.full(len(test), SEEN)
    return held_out, np.where(lacks, np.unique(unseen, axis=1, return_inverse=True)[1], SEEN)
