"""The page's first sentences."""

from typing import Any

import pandas as pd

from dgp.evaluation.comparison import LEVEL, reliability_advice

from .measures import MEASURES
from .run import Run
from .tables import standings
from .words import counted, duration, some_of, written

NEARLY, WIDE = 0.01, 0.05  # gaps in a score; a deviance's are shares of it


def headline(run: Run, answers: list[dict[str, Any]]) -> list[str]:
    """The paragraphs that name the best method, and say how sure that is."""
    if not (scored := [answer for answer in answers if answer["best"]]):
        return ["No fit has a correlation, so the methods cannot be ranked."]
    table = standings(run).set_index("method")
    first, count = table.index[0], len(scored)
    means = table.loc[first, list(MEASURES)].dropna()
    stated = some_of([f"a mean {MEASURES[k].name} of {written(v)}" for k, v in means.items()])
    over = f"over {counted(count, 'trait')}" if count > 1 else f"on {scored[0]['trait']}"
    if len(table) == 1:
        rest = "Add methods to the sweep to see whether another does better."
        return [f"{first} has {stated} {over}.", rest]
    comparison, measure = run.digest("comparison"), MEASURES[means.index[0]]
    end = "highest" if measure.sign > 0 else "lowest"
    lead = f"{first} has the {end} mean {measure.name}, {written(means.iloc[0])}."
    if len(means) > 1:
        lead = f"{first} has the best mean rank, with {stated}."
    elif (comparison["metric"] == "cor_pooled").any():
        lead = f"{first} has the best mean rank by its errors, and {stated}."
    if comparison["p_holm"].isna().all():
        return [lead, "There are too few folds to test the differences. Add folds or repeats."]
    advice = reliability_advice(comparison, run.sweep["methods"])
    rivals = f"{_ties(table, count)}{_faster_rival(table)} {advice}".strip()
    return [lead, rivals, *_loose_ties(comparison)]


def _ties(table: pd.DataFrame, count: int) -> str:
    """A sentence on which methods are tied with the first, over `count` traits."""
    kept = table["best"] + table["tied"]
    rivals = [name for name in kept.index[1:] if kept[name] == count]
    are = "are" if len(rivals) > 1 else "is"
    if kept.iloc[0] < count:
        text = f"It is best or tied on {kept.iloc[0]:,} of {counted(count, 'trait')}"
        if rivals:
            return f"{text}, and {some_of(rivals)} on all."
        by_chance = kept.iloc[0] >= (1 - LEVEL) * count  # as often as the test errs
        return f"{text}." if by_chance else f"{text}. No method suits all, so choose by trait."
    if not rivals:
        alone = "It alone is best or tied on every trait."
        return alone if count > 1 else "No other method is tied with it."
    if count == 1:
        return f"{some_of(rivals)} {are} tied with it."
    return f"It is best or tied on every trait, and so {are} {some_of(rivals)}."


def _faster_rival(table: pd.DataFrame) -> str:
    """Name a much faster method, if its mean is nearly as good.

    A tie is not enough, since a weak test ties methods that are far apart.
    """
    gaps = (table[list(MEASURES)] - table[list(MEASURES)].iloc[0]).abs()
    gaps["deviance"] /= table["deviance"].iloc[0]
    gaps = gaps.loc[:, gaps.iloc[0].notna()]
    near = table.loc[(gaps <= NEARLY).all(axis=1), "seconds"]
    if near.iloc[0] < max(3 * near.min(), 1):
        return ""
    times = f"{duration(near.min())} per trait instead of {duration(near.iloc[0])}"
    margins = dict.fromkeys(f"{NEARLY:.0%}" if k == "deviance" else f"{NEARLY}" for k in gaps)
    means = "means" if gaps.shape[1] > 1 else "mean"
    return f" {near.idxmin()} comes within {' or '.join(margins)} of its {means}, in {times}."


def _loose_ties(comparison: pd.DataFrame) -> list[str]:
    """A warning if the test is so weak that a wide gap in r or log-loss counts as a tie."""
    tied = comparison[comparison["verdict"] == "tied"]
    tied = tied[tied["metric"].isin(["cor", "log_loss"])]
    gaps = tied["difference"].abs()
    if not (gap := gaps.max()) > WIDE:
        return []
    score = MEASURES[tied.loc[gaps.idxmax(), "metric"]].short
    cure = "more repeats, fewer methods" if tied["folds"].max() < 20 else "fewer methods"
    return [
        f"Ties are loose here: a gap of {gap:.2f} in {score} still counts as one. The test "
        f"sharpens with {cure} or more records."
    ]


def validation_of(run: Run) -> str:
    """The run's validation scheme, in a few words."""
    keys, datasets = run.sweep["validation"], run.sweep["datasets"]
    if all("folds" in dataset for dataset in datasets):
        return "folds from a file"
    folds = f"{keys['folds']} folds" if "folds" in keys else "folds"
    text = {
        "kfold": f"{keys.get('folds')} random folds",
        "holdout": f"{keys.get('share', 0):.0%} held out",
        "group": f"{folds} by {keys.get('by')}",
        "forward": f"forward by {keys.get('by')}",
        "relatives": f"{folds} that keep relatives together",
        "cv1": f"{folds} of new lines (CV1)",
        "cv2": f"{folds} of cells (CV2)",
        "cv0": f"{folds} of new environments (CV0)",
        "cv00": f"{folds} of new lines in each new environment (CV00)",
        "parents": f"{folds} of parents and hybrids",
    }.get(keys["scheme"], keys["scheme"])
    text += f" × {keys['repeats']} repeats" * (keys["repeats"] > 1)
    return text + ", or folds from a file" * any("folds" in dataset for dataset in datasets)
