"""One cell's two sides: the training set that a method sees, and the records that score it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dgp.evaluation.scoring import SEEN, Scored, deviations
from dgp.io.fingerprints import seed_from
from dgp.models.batch import Batch, Fit, FitError, Note, Prediction, Predictor, TrainingSet
from dgp.models.calibration import CALIBRATION_FOLDS, InnerFold, calibrated
from dgp.models.design import design_terms, records_of
from dgp.models.method import Method
from dgp.models.null import NullFit
from dgp.models.outcomes import Outcome, as_continuous, linked_set
from dgp.models.predictors import widened
from dgp.models.training import AveragedPredictor, Averaging, averaged, training_set
from dgp.planning.cells import Cell
from dgp.planning.terms import null_solver
from dgp.relationships.population import Targets
from dgp.study.design import FIXED
from dgp.study.families import Family
from dgp.study.splits import UNUSED, Splits
from dgp.study.thin_factors import thin_factors, with_random
from dgp.study.transforms import OrderedQuantile
from dgp.study.trial import Trial

from .setting import setting_of
from .sides import at_one_level, design_notes, held_out_records, lost_effects, rows_of


@dataclass(frozen=True)
class Fold:
    training: TrainingSet  # as the method takes it
    unaveraged: TrainingSet  # record by record, without the checks
    null: NullFit
    averaging: Averaging | None
    transform: OrderedQuantile | None
    columns: np.ndarray  # of the trial's design: those that training can estimate
    rows: np.ndarray  # the held-out records of the trial
    observed: np.ndarray
    covariate_effects: np.ndarray  # on each held-out record, by `null`, the design's terms included
    mean: float  # that fit's prediction at the training records' mean covariates
    group: np.ndarray
    trials: np.ndarray | None  # of the held-out records, if the data set names them
    tested: np.ndarray | None  # whether a record's individual is trained on, where one can be
    notes: list[Note]
    family: Family
    values: np.ndarray  # of the training records, checks included, as the trait has them
    inner: Callable[[], list[InnerFold]] | None  # where the method's fit must be calibrated

    @classmethod
    def of(
        cls,
        trial: Trial,
        splits: Splits,
        cell: Cell,
        seed: int,
        method: Method,
        *,
        links: bool = True,
    ) -> "Fold":
        """With `links` false, even a method that has a link gets the trait as continuous."""
        family, (train, test, checks) = trial.family(cell.trait), rows_of(trial, splits, cell)
        links &= family.kind in method.families
        thin = thin_factors(trial, cell.trait, train) if links and family.classes else []
        trial = with_random(trial, thin)
        whole = trial.with_checks
        values = whole.responses[cell.trait]
        response = as_continuous(family, values)
        transform = None
        if cell.transform == "ordered_quantile":
            response = at_one_level(whole, response, train)
            transform = OrderedQuantile.learn(response[train])
            response = transform.apply(response)
        records, used = records_of(whole, cell.trait), np.concatenate([train, checks])
        split_seed = seed_from(seed, cell.repeat, cell.fold)
        seeds = seed_from(split_seed, str(trial.traits[cell.trait])), split_seed
        held_out, group = held_out_records(whole, records, used, test)
        joint, columns = training_set(
            records[used], response[used], held_out, *seeds, design_terms(whole)
        )
        others = (np.flatnonzero(mask) for mask in splits.masks(cell.repeat, cell.fold))
        setting = setting_of(
            trial, cell.trait, method, np.append(next(others), checks), next(others)
        )
        joint = replace(joint, setting=setting)
        # A final fit, which holds nothing out, lists the adjusted means whatever its method.
        adjusts = not (method.repeated_records and len(test))
        null = NullFit.of(joint, null_solver(joint), adjusts=adjusts)
        training, averaging = (joint, None) if method.repeated_records else averaged(joint, null)
        inner = None
        if links and not averaging:
            training = linked_set(training, family, values[used])
        elif not family.is_continuous:
            inner = partial(_inner_folds, trial, cell, seed, method, used, test)
        genotyped = joint.records[: len(train)]
        mean = float(np.average(null.on(genotyped), weights=genotyped.weight))
        tested = np.isin(trial.individual[test], trial.individual[train])
        lost = lost_effects(whole, used, np.delete(columns, null.implied))
        return cls(
            training,
            replace(joint, records=genotyped, response=response[train]),
            null,
            averaging,
            transform,
            columns,
            rows=test,
            observed=(response if family.is_continuous else values)[test],
            covariate_effects=null.on(joint.held_out) - mean,
            mean=mean,
            group=group,
            trials=records.level[trial.environment][test] if trial.environment else None,
            tested=tested if splits.parts_records(trial) else None,
            notes=design_notes(lost, thin, group, family),
            family=family,
            values=values[used],
            inner=inner,
        )

    def predictor(self, fit: Fit) -> Predictor:
        """The fit's model, made to predict single records at average levels of the design."""
        return AveragedPredictor(fit.predictor, self.averaging) if self.averaging else fit.predictor

    def calibrated(self, fit: Fit, method: Method, batch: Batch) -> Fit:
        """With a link, if it is a continuous fit of a class or a count. That takes further fits."""
        if not self.inner:
            return fit
        given = self.unaveraged.response
        linked = linked_set(self.unaveraged, self.family, self.values[: len(given)])
        return calibrated(fit, method, batch, linked, given, self.inner())

    def outcome(self, fit: Fit) -> Outcome | None:
        values = self.values[: len(self.unaveraged.response)] if self.inner else self.values
        return Outcome.of(self.family, values, fit.link, fit.calibration) if fit.link else None

    def predict(self, fit: Fit, targets: Targets) -> Prediction:
        """The held-out records, at their own levels."""
        records = self.unaveraged.held_out
        prediction = self.predictor(fit).predict(targets, records)
        if self.averaging and self.unaveraged.terms:
            prediction = widened(prediction, self.null.level_variance)
            prediction = prediction.moved(self.null.levels.on(records))
        return outcome.expected(prediction) if (outcome := self.outcome(fit)) else prediction

    def parameters(self, trial: Trial, fit: Fit) -> dict[str, float]:
        """All of the fit's, by name. Only a latent heritability keeps that name."""
        found = self.fixed_effects(trial, fit) | dict(fit.parameters)
        if self.inner:
            found = {
                k.replace("heritability", "observed_heritability"): v for k, v in found.items()
            }
        return found | outcome.parameters if (outcome := self.outcome(fit)) else found

    def fixed_effects(self, trial: Trial, fit: Fit) -> dict[str, float]:
        """By name, where the model has them: `intercept`, `effect:sex=M` and so on.

        A factor's effects are differences from its first level, for which the intercept stands.
        """
        names = ["intercept", *(f"effect:{name}" for name in trial.effects[self.columns[1:]])]
        found = dict(
            zip(names, map(float, getattr(self.predictor(fit), "fixed", ())), strict=False)
        )
        for column in self.null.implied:
            found.pop(names[column], None)
        levels = getattr(fit.predictor, "levels", None) if not self.averaging else self.null.levels
        for factor in trial.factors[trial.roles == FIXED].tolist() if found and levels else ():
            values, labels = levels.values[factor], trial.with_checks.coded[factor][0]  # type: ignore[union-attr]
            first, *others = np.flatnonzero(~np.isnan(values)).tolist()
            found["intercept"] += float(values[first])
            found |= {
                f"effect:{factor}={labels[k]}": float(values[k] - values[first]) for k in others
            }
        return found

    def scored(self, prediction: Prediction) -> Scored:
        sides = self.observed, prediction.predicted, prediction.lower, prediction.upper
        if not np.isfinite(sides).all():
            raise FitError("the predictions are not finite")
        records = self.unaveraged.held_out
        if not self.family.is_continuous:  # a probability cannot be had without its covariates
            who = records.individual, records.weight, np.full(len(records), SEEN)
            by_class = None if prediction.probabilities is None else prediction.probabilities.T
            return Scored(*sides, *who, self.values.mean(), self.trials, self.family, by_class)
        observed, predicted, lower, upper = (side - self.covariate_effects for side in sides)
        unseen = self.group != SEEN
        observed[unseen] = self.mean + deviations(observed[unseen], self.group[unseen])
        return Scored(
            observed,
            predicted,
            lower,
            upper,
            records.individual,
            records.weight,
            self.group,
            self.mean,
            self.trials,
        )


def _inner_folds(
    trial: Trial, cell: Cell, seed: int, method: Method, used: np.ndarray, test: np.ndarray
) -> list[InnerFold]:
    """Stratified folds of individuals, or of records if those to predict are mostly tested."""
    train = used[used < len(trial.individual)]
    tested = np.isin(trial.individual[test], trial.individual[train])
    units = train if 2 * tested.sum() > len(tested) else trial.individual[train]
    _, first, owner = np.unique(units, return_index=True, return_inverse=True)
    owner = first.argsort().argsort()[owner]  # in the order of the IDs
    means = np.bincount(owner, trial.responses[cell.trait, train]) / np.bincount(owner)
    seed = seed_from(seed, cell.repeat, cell.fold)
    order = np.lexsort((np.random.default_rng(seed).random(len(means)), means))
    numbers = np.full((1, len(trial.individual)), UNUSED)
    numbers[0, train] = order.argsort()[owner] % CALIBRATION_FOLDS
    if checks := trial.checks:  # those that were held out stay so
        trial = replace(trial, checks=checks[used[len(train) :] - len(trial.individual)])
    found = []
    for repeat, number in (splits := Splits(numbers)).pairs():
        with suppress(FitError):  # such as when it holds the only case
            inner = cell._replace(repeat=repeat, fold=number)
            fold = Fold.of(trial, splits, inner, seed, method, links=False)
            found.append(InnerFold(np.searchsorted(train, fold.rows), fold.training, fold.predict))
    return found
