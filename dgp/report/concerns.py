"""The report's list of failures and warnings, the gravest first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgp.evaluation.summary import KEYS

from .run import Run
from .words import counted, some_of

MOST_ITEMS = 200
TITLES = {
    "failed": "Failed",
    "not_converged": "Did not converge",
    "data": "Data and IDs",
    "unscored": "No correlation",
    "coverage": "Intervals too narrow",
    "grid_end": "End of a grid chosen",
    "boundary": "Estimates at a boundary",
}
GRAVE = ("failed", "not_converged")


@dataclass(frozen=True)
class Concern:
    title: str
    grave: bool
    items: list[tuple[str, str]]  # what happened, and where
    left_out: int


def concerns(run: Run) -> list[Concern]:
    found = [
        table for table in (run.digest("remarks"), _warnings(run), *_from_scores(run)) if len(table)
    ]
    if not found:
        return []
    remarks = pd.concat(found)
    remarks["kind"] = remarks["kind"].where(remarks["kind"].isin(list(TITLES)), "other")
    listed = []
    for kind, title in (TITLES | {"other": "Other notes"}).items():
        groups = list(remarks[remarks["kind"] == kind].groupby("message", sort=False))
        groups.sort(key=lambda group: -group[1]["fits"].sum())
        items = [(_sentence(text), _where(alike)) for text, alike in groups[:MOST_ITEMS]]
        if items:
            listed.append(Concern(title, kind in GRAVE, items, len(groups) - len(items)))
    return listed


def _sentence(text: str) -> str:
    """`text` with a capital and a full stop. A name such as var_e keeps its case."""
    opening = text[:1].upper() + text[1:] if text.partition(" ")[0].isalpha() else text
    return opening.removesuffix(".") + "."


def _where(rows: pd.DataFrame) -> str:
    """A phrase that says which fits, methods and data sets a remark is about."""
    datasets = rows["dataset"].unique().tolist()
    fitted = rows[rows["method"] != ""]
    if fitted.empty:
        return some_of(datasets)
    places = some_of(datasets)
    if len(datasets) == 1:
        places += f" ({some_of(fitted['trait'].unique().tolist())})"
    counts = fitted.groupby("method")["fits"].sum().sort_values(ascending=False)
    methods = some_of([m + f" ({n:,})" * (len(counts) > 1) for m, n in counts.items()], 6)
    return f"{counted(fitted['fits'].sum(), 'fit')} of {methods} on {places}"


def _warnings(run: Run) -> pd.DataFrame:
    rows = [
        ("data", notice["text"], name, "", "", 1)
        for name, entry in run.entries.items()
        for notice in entry.get("notices", ())
        if notice["level"] != "info"
    ]
    return pd.DataFrame(rows, columns=["kind", "message", *KEYS, "fits"])


def _from_scores(run: Run) -> Iterator[pd.DataFrame]:
    """Remarks on folds that have no score, and on intervals that cover too few records."""
    scores = run.digest("scores").merge(run.digest("comparison"), on=KEYS)
    lacking = scores.assign(fits=scores["fits"] - scores["folds"])
    yield lacking.loc[lacking["fits"] > 0, [*KEYS, "fits"]].assign(
        kind="unscored",
        message="the held-out records were constant, so the fold has no score",
    )
    # Coverage must fall short of 90% by 10 points, and also by three standard errors, so that
    # chance in a small trial raises no alarm.
    narrow = 0.9 - scores["coverage_mean"] > np.maximum(0.1, 0.9 / np.sqrt(scores["records"]))
    yield scores.loc[narrow, [*KEYS, "fits"]].assign(
        kind="coverage", message="the 90% intervals held less than 80% of the records"
    )
