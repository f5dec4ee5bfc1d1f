"""Each trait's best method in a finished run."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from dgp.errors import InputError, first_few, unknown
from dgp.evaluation.comparison import compare, ranked, reliability_advice
from dgp.evaluation.likelihoods import LOSSES
from dgp.io.settings import validated
from dgp.methods.registry import make_method, name_of
from dgp.models.method import Method
from dgp.notices import inform, warn
from dgp.runs.results import Results
from dgp.study.dataset import Dataset


@dataclass(frozen=True)
class Winners:
    dataset: Dataset
    methods: dict[str, Method]  # by trait
    seed: int
    inputs: dict[str, str]  # the fingerprints of the files that the run read


def can_be_saved(method: Method) -> bool:
    return not _has_estimator({"method": name_of(method), **method.identity()})


def winners(
    results: Results, name: str | None, traits: Sequence[str], label: str | None
) -> Winners:
    """Each trait's best method on the data set `name`, or the run's method with this `label`."""
    sweep, summary = results.manifest["sweep"], results.summary()
    datasets = {entry["name"]: entry for entry in sweep["datasets"]}
    if name is None and len(datasets) > 1:
        raise InputError(f"The run has {first_few(datasets, 8)}. Choose one with --dataset.")
    name = name or next(iter(datasets))
    if name not in datasets:
        raise unknown("data set", name, datasets)
    if not len(summary := summary[summary["dataset"] == name]):
        raise InputError(f"No method succeeded on {name} in {results.path}.")
    entries = {entry["label"]: entry for entry in sweep["methods"]}
    if label is not None and label not in entries:
        raise unknown("method of the run", label, entries)
    usable = {key: _method(entries[key]) for key in ([label] if label else entries)}
    metrics = results.read("metrics").query("dataset == @name")
    table, methods = ranked(metrics, summary), {}
    for trait in traits or table["trait"].unique().tolist():
        if not len(rows := table[table["trait"] == trait]):
            raise unknown("trait", trait, table["trait"])
        methods[trait] = _best(trait, rows if label else rows[rows["complete"]], usable)
    comparison = compare(metrics[metrics["trait"].isin(list(methods))], summary)
    if not label and (advice := reliability_advice(comparison, sweep["methods"])):
        inform(f"{advice} Choose it with --method.")
    keys = datasets[name] | {"traits": list(methods)}
    if any(method.reads_traits for method in methods.values()):  # it was validated with them all
        others = [trait for trait in table["trait"].unique().tolist() if trait not in methods]
        keys["secondary"] = list(dict.fromkeys([*keys.get("secondary", ()), *others]))
    dataset = validated(Dataset, keys, f"data set {name}")
    return Winners(dataset, methods, sweep["seed"], results.manifest["datasets"][name]["inputs"])


def _method(entry: dict) -> Method | None:
    """The run's method, or None for a scikit-learn estimator, which a run only describes."""
    if _has_estimator(entry):
        return None
    return make_method({key: value for key, value in entry.items() if key != "label"})


def _has_estimator(entry: dict) -> bool:
    return entry["method"] == "sklearn" or any(map(_has_estimator, entry.get("members", ())))


def _best(trait: str, rows: pd.DataFrame, usable: dict[str, Method | None]) -> Method:
    for row in rows[rows["method"].isin(list(usable))].dropna(subset="mean").to_dict("records"):
        if method := usable[row["method"]]:
            score = f"{row['metric'] if row['metric'] in LOSSES else 'r'} = {row['mean']:.3f}"
            inform(f"{trait}: refitting {row['method']}, which had {score} in the run.")
            return method
        warn(f"{trait}: passing over {row['method']}, as scikit-learn estimators cannot be saved.")
    raise InputError(f"No method of the run that can be saved has a correlation for {trait}.")
