"""The page's tables, as rows of text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from dgp.evaluation.summary import KEYS, TRAIT

from .digests import HERITABILITIES, OBSERVED, SUBSET_SCORES, VARIANCES, shared_traits
from .measures import MEASURES, measure_of, measures_in
from .run import Run
from .words import ABSENT, duration, measure, probability, written

VERDICTS = {"tied": "tied", "worse": "behind", "better": "smaller error", "unscored": "no score"}
NAN = float("nan")
percent = partial(written, form=".0%")


@dataclass(frozen=True)
class PageTable:
    """A table of text. The first `labels` columns hold names, and the others numbers."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    labels: int
    note: str = ""
    strong: set[tuple[int, int]] = field(default_factory=set)  # the (row, column) of each bold cell


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.to_dict("records")


def answers(run: Run) -> list[dict[str, Any]]:
    """For each trait: its best method, those that the test cannot tell from it, and the rest."""
    remarks = run.digest("remarks")
    doubtful = set(remarks.loc[remarks["kind"] == "not_converged", KEYS].itertuples(False, None))
    by_trait: dict[tuple[str, str], dict[str, Any]] = {}
    table = run.digest("comparison").merge(run.summary.reindex(columns=[*KEYS, "auc"]), on=KEYS)
    for row in _records(table.assign(measure=measure_of(table))):
        dataset, trait = row["dataset"], row["trait"]
        blank = {"dataset": dataset, "trait": trait, "best": None, "close": [], "behind": []}
        answer = by_trait.setdefault((dataset, trait), blank)
        row["doubtful"] = (dataset, trait, row["method"]) in doubtful
        if row["verdict"] == "best":
            answer["best"] = row
        else:
            answer["behind" if row["verdict"] in ("worse", "unscored") else "close"].append(row)
    return list(by_trait.values())


def standings(run: Run) -> pd.DataFrame:
    """A row per method, best first. Means are over the traits that all methods share.

    Each measure that ranks a trait has a column. With several, methods go by their mean rank.
    """
    comparison = run.digest("comparison")
    shared, _ = shared_traits(comparison)
    shared, ranking = shared.merge(run.summary[[*KEYS, "nrmse"]], on=KEYS), measures_in(shared)
    shared = shared.assign(**{k: shared["mean"].where(measure_of(shared) == k) for k in MEASURES})
    shared["nrmse"] = shared["nrmse"].where(shared["cor"].notna())
    means = shared.groupby("method")[[*MEASURES, "nrmse", "seconds", "rank"]].mean()
    means["sd"] = shared.groupby(["method", "dataset"])["cor"].mean().groupby("method").std()
    counts = pd.crosstab(comparison["method"], comparison["verdict"])
    counts = counts.reindex(columns=["best", "tied", "worse"], fill_value=0)
    by_rank = len(ranking) != 1 or (shared["metric"] == "cor_pooled").any()
    order = means["rank"] if by_rank else -MEASURES[ranking[0]].sign * means[ranking[0]]
    return means.join(counts).loc[order.sort_values(kind="stable").index].reset_index()


def overall(run: Run) -> PageTable:
    table, (shared, comparable) = standings(run), shared_traits(run.digest("comparison"))
    whole = partial(written, form=",")
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "method": ("Method", str),
        "cor": ("Mean r", written),
        "sd": ("sd over data sets", written),
        "nrmse": ("Mean NRMSE", written),
        "log_loss": ("Mean log-loss", written),
        "deviance": ("Mean deviance", written),
        "best": ("Best on", whole),
        "tied": ("Tied on", whole),
        "worse": ("Behind on", whole),
        "seconds": ("Time per trait", duration),
    }
    columns = {name: column for name, column in columns.items() if table[name].notna().any()}
    rows = [[form(row[name]) for name, (_, form) in columns.items()] for row in _records(table)]
    count, total = (len(fits[TRAIT].drop_duplicates()) for fits in (shared, run.summary))
    note = "" if count == total else f"Means are over the {count:,} traits that all methods have."
    if not comparable:
        note = "No trait has every method, so these means are of different traits."
    return PageTable("All traits", [heading for heading, _ in columns.values()], rows, 1, note)


def by_dataset(run: Run, metric: str) -> PageTable:
    """Means over traits, with the best in bold. The longer list runs down the page."""
    scores, ranks = run.digest("comparison"), metric in MEASURES
    name, sign = (MEASURES[metric].name, MEASURES[metric].sign) if ranks else ("NRMSE", -1)
    scores = scores[measure_of(scores) == (metric if ranks else "cor")]
    if not ranks:
        scores = run.summary.merge(scores[KEYS]).rename(columns={metric: "mean"})
    scores = scores.dropna(subset="mean")
    # A mean over fewer traits than its neighbours' would not compare with them.
    n_traits = scores.groupby(["dataset", "method"])["trait"].transform("size")
    scores = scores[n_traits == scores.groupby("dataset")["trait"].transform("nunique")]
    means = scores.pivot_table("mean", "dataset", "method", sort=False)
    means = means[run.in_order(means.columns)]
    best = means.eq(means.max(axis=1) if sign > 0 else means.min(axis=1), axis=0)
    best, corner = best & (len(means.columns) > 1), "Data set"
    if len(means.columns) > len(means):
        means, best, corner = means.T, best.T, "Method"
    rows = [[name, *map(written, values)] for name, *values in means.itertuples()]
    strong = {(row, column + 1) for row, column in zip(*best.to_numpy().nonzero(), strict=True)}
    return PageTable(f"Mean {name} by data set", [corner, *means.columns], rows, 1, strong=strong)


def _table(
    title: str,
    rows: list[dict[str, Any]],
    columns: dict[str, Callable[[dict[str, Any]], str]],
    note: str = "",
) -> PageTable:
    """A table with a row per trait and method, without the columns that are empty."""
    cells = {heading: list(map(form, rows)) for heading, form in columns.items()}
    cells = {heading: column for heading, column in cells.items() if set(column) - {ABSENT}}
    traits = [row["trait"] for row in rows]
    firsts = [name * (name != above) for name, above in zip(traits, [None, *traits], strict=False)]
    lines = zip(firsts, (row["method"] for row in rows), *cells.values(), strict=True)
    return PageTable(title, ["Trait", "Method", *cells], list(map(list, lines)), 2, note)


def _with_error(value: float, error: float, form: Callable[[float], str] = written) -> str:
    return form(value) + (f" ± {form(error)}" if error == error and value == value else "")


def _span(score: str, form: Callable[[float], str]) -> Callable[[dict[str, Any]], str]:
    """A function that writes a row's mean of `score`, then its range in brackets."""

    def cell(row: dict[str, Any]) -> str:
        low, mean, high = (row.get(f"{score}_{end}", NAN) for end in ("min", "mean", "max"))
        return f"{form(mean)} ({form(low)} to {form(high)})" if mean == mean else ABSENT

    return cell


def _with_sd(score: str) -> Callable[[dict[str, Any]], str]:
    return lambda row: _with_error(row[f"{score}_mean"], row[f"{score}_std"])


def _accuracy(rows: list[dict[str, Any]], ranking: str) -> PageTable:
    """Of the traits whose methods are ranked by that measure."""

    def subset_score(score: str) -> Callable[[dict[str, Any]], str]:
        return lambda row: written(row.get(f"{score}_mean", NAN))

    def gap(row: dict[str, Any]) -> str:
        if row["metric"] == ranking:
            return _with_error(row["difference"], row["difference_se"])
        return _with_error(row["difference"], row["difference_se"], measure) + " (MSE)"

    scores = {
        "cor": {
            "r ± sd": _with_sd("cor"),
            "Pooled r": lambda row: written(row["cor_pooled"]),
            **{f"r, {score.removeprefix('cor_')}": subset_score(score) for score in SUBSET_SCORES},
            "NRMSE ± sd": lambda row: _with_error(row["nrmse"], row["nrmse_std"]),
        },
        "log_loss": {
            "Log-loss ± sd": _with_sd("log_loss"),
            "AUC ± sd": _with_sd("auc"),
            "Brier score": subset_score("brier"),
        },
        "deviance": {"Deviance ± sd": _with_sd("deviance"), "r ± sd": _with_sd("cor")},
    }
    columns = {
        **scores[ranking],
        "Gap to best ± se": lambda row: gap(row) if pd.notna(row["difference"]) else ABSENT,
        "Holm's p": lambda row: probability(row["p_holm"]),
        "Verdict": lambda row: VERDICTS.get(row["verdict"], row["verdict"]),
        "Time": lambda row: duration(row["seconds"]),
    }
    title = "Accuracy and paired tests" + MEASURES[ranking].suffix
    return _table(title, [row for row in rows if row["measure"] == ranking], columns)


def _errors(rows: list[dict[str, Any]], markers: int) -> PageTable:
    def size(row: dict[str, Any]) -> str:
        mean = row["model_size_mean"]
        return f"{mean:,.0f} ({mean / markers:.1%})" if mean == mean and markers else ABSENT

    columns = {
        "RMSE": lambda row: _span("rmse", measure)(row | {"rmse_mean": row["rmse"]}),
        "MAE": _span("mae", measure),
        "Coverage of 90% intervals": _span("coverage", percent),
        "Markers in the model": size,
    }
    note = "The mean over folds, and in brackets the least and the greatest."
    blank = dict.fromkeys(["rmse", "mae_mean", "coverage_mean"], NAN)  # for classes
    rows = [row | blank if row["measure"] == "log_loss" else row for row in rows]
    rows = [row for row in rows if row["measure"] != "log_loss" or size(row) != ABSENT]
    has_errors = any(row["measure"] != "log_loss" for row in rows)
    return _table(
        "Errors, coverage and model size" if has_errors else "Model size", rows, columns, note
    )


def _gathered(rows: list[dict[str, Any]], by: str) -> list[dict[str, Any]]:
    """Pivot to one row per trait and method. It holds each former row under its value of `by`."""
    wide: dict[tuple[str, str], dict[str, Any]] = {}
    for row in rows:
        keys = {"trait": row["trait"], "method": row["method"]}
        wide.setdefault((row["trait"], row["method"]), keys)[row[by]] = row
    return list(wide.values())


def _estimate(name: str, form: Callable[[float], str]) -> Callable[[dict[str, Any]], str]:
    """A function that writes the estimate `name` of a gathered row, with its standard error."""
    return lambda row: (
        _with_error(row[name]["value"], row[name]["se"] or NAN, form) if name in row else ABSENT
    )


def _variances(run: Run, dataset: str, rows: list[dict[str, Any]]) -> PageTable:
    """A method that is calibrated estimates them on the scale that it is given, not the link's."""

    def scale(row: dict[str, Any]) -> str:
        family = run.family(dataset, row["trait"])
        if (row["trait"], row["method"]) not in calibrated:
            return family.scale
        return "observed" if family.classes else "log(1 + count)"

    calibrated = {(row["trait"], row["method"]) for row in rows if row["name"].startswith(OBSERVED)}
    rows = [row | {"name": row["name"].removeprefix(OBSERVED)} for row in rows]
    columns = {
        word: _estimate(name, partial(written, form=".2f")) for name, word in HERITABILITIES.items()
    }
    columns |= {word.title(): _estimate(name, measure) for name, word in VARIANCES.items()}
    columns = ({"Scale": scale} | columns) if run.entries[dataset].get("types") else columns
    note = "Estimates and their standard errors or posterior deviations, each averaged over folds."
    return _table("Variance components", _gathered(rows, "name"), columns, note)


def _design(rows: list[dict[str, Any]]) -> PageTable:
    columns = {row["name"]: _estimate(row["name"], measure) for row in rows}
    note = (
        "The mixed models' variances of the trial's design, and the correlations of neighbouring "
        "plots, with their standard errors. Heritabilities leave them out."
    )
    return _table("Blocks and fields", _gathered(rows, "name"), columns, note)


def _chains(rows: list[dict[str, Any]]) -> PageTable:
    def worst(check: str, form: Callable[[float], str]) -> Callable[[dict[str, Any]], str]:
        def cell(row: dict[str, Any]) -> str:
            others = [name for name in row if name not in KEYS and not name.startswith("effects")]
            values = [v for v in (row[name][check] for name in others) if v == v]
            return form((max if check == "rhat_max" else min)(values)) if values else ABSENT

        return cell

    def effects(check: str, form: Callable[[float], str]) -> Callable[[dict[str, Any]], str]:
        def cell(row: dict[str, Any]) -> str:
            ends = [end for end in ("min", "mean", "max") if f"effects_{end}" in row]
            values = {f"{check}_{end}": row[f"effects_{end}"][f"{check}_{end}"] for end in ends}
            return _span(check, form)(values)

        return cell

    rhat, ess = partial(written, form=".2f"), partial(written, form=",.0f")
    columns = {
        "Worst R-hat": worst("rhat_max", rhat),
        "Least ESS": worst("ess_min", ess),
        "R-hat of effects": effects("rhat", rhat),
        "ESS of effects": effects("ess", ess),
    }
    note = (
        "The worst are over all folds, variances, hyper-parameters and predictions. For marker "
        "effects: the mean, the least and the greatest. ESS is the effective sample size."
    )
    return _table("Convergence of the chains", _gathered(rows, "quantity"), columns, note)


def dataset_tables(run: Run, datasets: list[str]) -> dict[str, list[PageTable]]:
    def split(table: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
        rows: dict[str, list[dict[str, Any]]] = {name: [] for name in datasets}
        for row in _records(table[table["dataset"].isin(datasets)]):
            rows[row["dataset"]].append(row)
        return rows

    joined = run.digest("comparison").merge(run.digest("scores"), on=KEYS)
    joined["measure"] = measure_of(joined)
    scores = split(joined.merge(run.summary[[*KEYS, "cor_pooled", "nrmse", "rmse"]], on=KEYS))
    variances, design, chains = (
        split(run.summary[KEYS].merge(run.digest(name)))
        for name in ("variances", "design", "chains")
    )
    tables = {
        name: [
            *(_accuracy(scores[name], ranking) for ranking in MEASURES),
            _errors(scores[name], run.entries[name]["markers"]),
            _variances(run, name, variances[name]),
            _design(design[name]),
            _chains(chains[name]),
        ]
        for name in datasets
    }
    return {name: [table for table in listed if table.rows] for name, listed in tables.items()}
