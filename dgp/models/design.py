"""A trial's records and terms, as methods take them."""

from dgp.relationships.layout import Fields, Fixed, Independent
from dgp.study.design import COLUMNS, RANDOM
from dgp.study.trial import Trial

from .batch import Records
from .terms import PLOT, LevelTerm


def records_of(trial: Trial, trait: int) -> Records:
    level = {factor: positions for factor, (_, positions) in trial.coded.items()}
    if len(trial.fields):
        level[PLOT] = trial.plot
    return Records(trial.individual, trial.design, trial.weights[trait], level)


def design_terms(trial: Trial) -> tuple[LevelTerm, ...]:
    """A term for each factor that is not coded as design columns, and one for the fields."""
    terms = [
        LevelTerm(factor, factor, (Independent if role == RANDOM else Fixed)(len(labels)))
        for (factor, (labels, _)), role in zip(trial.coded.items(), trial.roles, strict=True)
        if role != COLUMNS
    ]
    if len(trial.fields):
        terms.append(LevelTerm("spatial", PLOT, Fields(trial.fields)))
    return tuple(terms)
