"""The further scores of a data set with a pedigree."""

from dataclasses import replace

import numpy as np

from dgp.evaluation.scoring import Scored
from dgp.evaluation.stability import legarra_reverter
from dgp.models.batch import Batch, Prediction
from dgp.models.method import Method, succeeded
from dgp.study.trial import Trial

from .fold import Fold


def scored_on_genotyped(trial: Trial, fold: Fold, part: Fold, prediction: Prediction) -> Scored:
    """Score the genotyped records alone, exactly as `part` scores a method that needs markers."""
    kept = trial.genotyped[trial.individual[fold.rows]]
    sides = {name: getattr(prediction, name)[kept] for name in ("predicted", "lower", "upper")}
    if fold.transform and part.transform:  # each fold has learnt its own transform
        sides = {name: part.transform.apply(fold.transform.undo(v)) for name, v in sides.items()}
    if prediction.probabilities is not None:
        sides["probabilities"] = prediction.probabilities[:, kept]
    return part.scored(replace(prediction, **sides))


def stability(
    batch: Batch, method: Method, fold: Fold, whole: Fold, prediction: Prediction
) -> dict[str, float]:
    """Legarra and Reverter's statistics: how held-out breeding values change once trained on.

    `whole` is the fold that also trains on their records.
    """
    [(_, fit)] = method.fit(replace(batch, sets=[whole.training]))
    held_out = fold.unaveraged.held_out
    blank = replace(held_out, design=np.zeros((len(held_out), len(whole.columns))))
    later = whole.predictor(succeeded(fit)).predict(batch.population, blank)
    first = np.unique(held_out.individual, return_index=True)[1]
    return legarra_reverter(prediction.gebv[first], later.gebv[first])
