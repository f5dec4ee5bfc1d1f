"""The page of `dgp predict --report`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dgp.genotypes.components import principal_components
from dgp.genotypes.markers import Markers
from dgp.models.predictors import NORMAL_95
from dgp.selection.contents import Contents
from dgp.study.families import CONTINUOUS, Family

from .briefs import (
    ILLUSTRATED_TRAITS,
    LISTED_TRAITS,
    Form,
    Section,
    in_units,
    tabulated,
    traits_shown,
    write_brief,
)
from .figures import breeding
from .figures.data import MOST_INDIVIDUALS, MOST_MARKERS
from .tables import PageTable, percent
from .words import counted, some_of, written

BEST, MOST_FLAGGED, MOST_CLASSES = 20, 200, 5
SHARES_KEPT = (0.01, 0.05, 0.1, 0.2, 0.5)
two_places = partial(written, form=".2f")


@dataclass(frozen=True)
class Ranking:
    """What the page shows. Each of the three tables has the columns of a ranked list."""

    model: Contents
    ranked: pd.DataFrame
    checks: pd.DataFrame  # a check that is not a candidate has no rank
    training: pd.DataFrame  # the model's individuals that have records
    drawn: tuple[np.ndarray, Markers] | None  # IDs and genotypes of the candidates to plot


def by_list(ranked: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Split a ranked list by trait, and by environment if it has one. The keys are headings."""
    keys = [name for name in ("trait", "environment") if name in ranked]
    groups = ranked.groupby(keys, sort=False, dropna=False)
    return {" in ".join(a for a in key if isinstance(a, str) and a): rows for key, rows in groups}


def write_candidates_page(path: Path, ranking: Ranking) -> None:
    lists, checks, model = by_list(ranking.ranked), by_list(ranking.checks), ranking.model
    families, sections = {t.name: t.outcome.family for t in model.traits if t.outcome}, []
    for at, (name, rows) in enumerate(list(lists.items())[:LISTED_TRAITS]):
        family, own = (
            families.get(rows["trait"].iloc[0], CONTINUOUS),
            checks.get(name, rows.head(0)),
        )
        sections.append(_trait_section(name, family, rows, own, at < ILLUSTRATED_TRAITS))
    if len(model.panel):
        sections += [_flags_section(ranking.ranked), *_place_section(ranking)]
    methods = some_of(list(dict.fromkeys(trait.method["method"] for trait in model.traits)))
    facts = [
        counted(ranking.ranked["id"].nunique(), "candidate"),
        f"{methods}, fitted to {model.provenance['dataset']['name']} on {model.provenance['date']}",
        *traits_shown(len(lists)),
    ]
    write_brief(path, "Which candidates to keep", facts, sections)


def _trait_section(
    name: str, family: Family, rows: pd.DataFrame, checks: pd.DataFrame, drawn: bool
) -> Section:
    others = rows[~rows["id"].isin(checks["id"])] if len(checks) < len(rows) else rows
    shown = pd.concat([others.head(BEST), checks]).drop_duplicates("id")
    shown = shown.reindex(columns=shown.columns.union(["pev", "lower", "upper"], sort=False))
    reach = NORMAL_95 * np.sqrt(shown["pev"])
    shown = shown.assign(low=shown["gebv"] - reach, high=shown["gebv"] + reach)
    shown = shown.assign(is_check=shown["id"].isin(checks["id"]))
    if family.kind == "binary":  # a record is 0 or 1, and its probability says all
        shown = shown.assign(lower=np.nan, upper=np.nan)
    gains, value, gain = _gains(others, checks), in_units(rows["gebv"]), in_units(rows["gebv"], "+")
    panels = {
        f"breeding value (gebv){_scale(family)}": ("low", "gebv", "high"),
        f"{_predicted(family)} (predicted)": ("lower", "predicted", "upper"),
    }
    has_lines = shown[["low", "lower"]].notna().any(axis=None)
    caption = "Lines are 90% intervals. " if has_lines else ""
    caption += "Checks are orange." if len(checks) else ""
    forms = {"share": percent, "kept": "{:,}".format, "mean gebv": value}
    note = "Gain is the mean gebv of those kept less that of all candidates, checks apart."
    forms |= {"gain": gain, "over the checks": gain}
    predicted = value if family.is_continuous else in_units(rows["predicted"])
    forms |= {} if family.is_continuous else {"mean predicted": predicted}
    return Section(
        name,
        _answer(family, others, gains, gain, predicted),
        [(breeding.intervals(shown, panels), caption)] if drawn else [],
        [
            _best_table(shown, family, value, predicted),
            tabulated("Expected gain", gains, forms, 0, note),
        ],
    )


def _scale(family: Family) -> str:
    return "" if family.is_continuous else f" on the {family.scale} scale"


def _predicted(family: Family) -> str:
    """What the column `predicted` holds."""
    if family.kind == "binary":
        return f"probability of class {family.classes[-1]}"
    return {"ordinal": "expected class", "count": "expected count"}.get(family.kind, "one record")


def _answer(
    family: Family, rows: pd.DataFrame, gains: pd.DataFrame, gain: Form, predicted: Form
) -> str:
    tenth = gains.iloc[(gains["share"] - 0.1).abs().argmin()]
    scale = _scale(family)
    answer = (
        f"{some_of(rows['id'].head(3).tolist())} rank{'s' * (len(rows) == 1)} first. Keeping "
        f"the best {tenth['kept']:,.0f} of {len(rows):,} is expected to change the mean breeding "
        f"value by {gain(tenth['gain'])}{scale}."
    )
    if pd.notna(tenth["over the checks"]):
        answer += f" Against the checks' mean, they stand at {gain(tenth['over the checks'])}."
    if scale:
        kept, everyone = predicted(tenth["mean predicted"]), predicted(rows["predicted"].mean())
        answer += f" Their mean {_predicted(family)} is {kept}, against {everyone} for all."
    return answer


def _best_table(shown: pd.DataFrame, family: Family, value: Form, predicted: Form) -> PageTable:
    def interval(low: str, high: str, form: Form) -> list[str]:
        ends = zip(shown[low], shown[high], strict=True)
        return [f"{form(a)} to {form(b)}" if a == a else "" for a, b in ends]

    flags = shown["flags"].str.replace(" ", ", ").str.replace("_", " ")
    remarks = (shown["is_check"].map({True: "check, ", False: ""}) + flags).str.strip(", ")
    end = value if family.is_continuous else partial(written, form=",.6g")
    ranges = {
        "90% interval": interval("low", "high", value),
        "of one record": interval("lower", "upper", end),
    }
    table = shown.assign(remarks=remarks, records=shown["n_records"], **ranges)
    count = partial(written, form=",.0f")
    forms = {"id": str, "remarks": str, "rank": count, "gebv": value, "90% interval": str}
    forms |= {"reliability": two_places, "predicted": predicted, "of one record": str}
    if len(family.classes) <= MOST_CLASSES:
        forms |= dict.fromkeys(family.class_columns, percent)
    forms |= {"records": count}
    note = f"gebv is on the {family.scale} scale, and predicted is the {_predicted(family)}."
    labels, note = 1 + bool((remarks != "").any()), "" if family.is_continuous else note
    found = tabulated("The best, and the checks", table, forms, labels, note)
    strong = {(int(row), 0) for row in np.flatnonzero(shown["is_check"])}
    return replace(found, title=found.title if strong else "The best", strong=strong)


def _gains(rows: pd.DataFrame, checks: pd.DataFrame) -> pd.DataFrame:
    """The expected gain from keeping each share of the candidates, taken from the top.

    Predictions are already shrunk, so the expected value of those kept is their mean gebv.
    """
    kept = np.unique(np.maximum(np.rint(np.array(SHARES_KEPT) * len(rows)), 1).astype(int))
    means = rows["gebv"].cumsum().to_numpy()[kept - 1] / kept
    table = pd.DataFrame({"share": kept / len(rows), "kept": kept, "mean gebv": means})
    table["gain"] = means - rows["gebv"].mean()
    table["over the checks"] = means - checks["gebv"].mean()
    table["mean predicted"] = rows["predicted"].cumsum().to_numpy()[kept - 1] / kept
    return table


def _flags_section(ranked: pd.DataFrame) -> Section:
    flagged = ranked[ranked["flags"] != ""].sort_values("rank", kind="stable").drop_duplicates("id")
    if flagged.empty:
        return Section("Flags", "No candidate has too few calls, or is far from the training set.")
    answer = (
        f"{counted(len(flagged), 'candidate')} with a low call rate, or far from the training set. "
        "Such predictions are less sure than the others."
    )
    forms = {"id": str, "flags": str, "call_rate": percent, "distance": two_places}
    forms |= {"best rank": "{:,}".format}
    note = f"The list has {len(flagged) - MOST_FLAGGED:,} more." * (len(flagged) > MOST_FLAGGED)
    rows = flagged.head(MOST_FLAGGED).rename(columns={"rank": "best rank"})
    return Section("Flags", answer, tables=[tabulated("Best ranked first", rows, forms, 2, note)])


def _place_section(ranking: Ranking) -> list[Section]:
    """The section that plots the candidates among the training set, if it can be drawn."""
    name, rows = next(iter(by_list(ranking.ranked).items()))
    if not len(rows := rows.dropna(subset="distance")):
        return []
    training = by_list(ranking.training).get(name, rows.head(0))
    groups = {"training set": training, "candidates": rows, "the best": rows.head(BEST)}
    panels = {
        ("distance from the training mean", f"gebv of {name}"): {
            label: (group["distance"].to_numpy(), group["gebv"].to_numpy())
            for label, group in groups.items()
        }
    }
    if ranking.drawn and (plane := _planes(ranking.model, ranking.drawn[1])):
        (trained, new, shares), is_best = plane, np.isin(ranking.drawn[0], rows["id"].head(BEST))
        axes = f"PC1, {shares[0]:.0%} of the variance", f"PC2, {shares[1]:.0%}"
        points = map(tuple, (trained, new, new[:, is_best]))
        panels = {axes: dict(zip(groups, points, strict=True))} | panels
    answer = (
        f"The median candidate lies at a distance of {rows['distance'].median():.2f}, where a "
        f"typical training individual has 1. Beyond {ranking.model.panel.far:.2f}, one is flagged."
    )
    caption = (
        "Predictions are surest where there are training individuals. Large groups are sampled."
    )
    figure = breeding.clouds("Among the training set", panels)
    return [Section("Where the candidates lie", answer, [(figure, caption)])]


def _planes(model: Contents, candidates: Markers) -> tuple[np.ndarray, ...] | None:
    """Project the training set and the candidates on the training set's first two components.

    Returns the (2, individuals) scores of each, and the components' shares of the variance.
    """
    assert model.training_calls is not None
    candidates = candidates.subset(slice(None, None, -(-candidates.n_markers // MOST_MARKERS)))
    training = model.panel.markers(model.training_calls).subset(candidates.kept)
    training = training.select(slice(None, None, -(-training.n_individuals // MOST_INDIVIDUALS)))
    if len((found := principal_components(training, 2)).shares) < 2:
        return None
    loadings = found.loadings(training)
    return training.scores(loadings), candidates.scores(loadings), found.shares
