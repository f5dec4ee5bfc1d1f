"""The scores by which traits' methods are ranked, and how the page speaks of each."""

from typing import NamedTuple

import pandas as pd


class Measure(NamedTuple):
    name: str  # in a sentence
    short: str  # in a table's heading
    sign: int  # 1 if higher is better
    meaning: str
    suffix: str = ""  # of a title, to say which traits it is about


MEASURES = {
    "cor": Measure(
        "correlation",
        "r",
        1,
        "r is the correlation of predictions with held-out records, averaged over folds.",
    ),
    "log_loss": Measure(
        "log-loss",
        "log-loss",
        -1,
        "Log-loss is minus the log of the probability given to a held-out record's class, averaged "
        "over folds, so lower is better. AUC is the chance that a case is ranked above another "
        "record: 0.5 is a guess.",
        ": classes",
    ),
    "deviance": Measure(
        "deviance",
        "deviance",
        -1,
        "Deviance is Poisson's, of held-out counts from their expected values, averaged over "
        "folds, so lower is better.",
        ": counts",
    ),
}


def measure_of(rows: pd.DataFrame) -> pd.Series:
    """The key in MEASURES of each row of a comparison."""
    return rows["metric"].replace("cor_pooled", "cor")


def measures_in(rows: pd.DataFrame) -> list[str]:
    present = set(measure_of(rows))
    return [key for key in MEASURES if key in present]


def across_datasets(rows: pd.DataFrame) -> list[str]:
    """The measures that rank traits of several data sets."""
    counts = rows["dataset"].groupby(measure_of(rows)).nunique()
    return [key for key in MEASURES if counts.get(key, 0) > 1]
