"""The ridge paper's comparison of penalty grids, beside its Table 1.

A data set's folder under --data holds phenotypes.csv, folds.csv, the relationship matrix
(relationship.csv.gz, or the authors' NAME_AL.RData) and, where there are any, the genotypes.
"""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from common import HERE, by_method, finish, options, run, show, sweep_of

from dgp.methods.penalised.ridge import heritability_grid
from dgp.runs.folder import RunFolder
from dgp.runs.prepared import Prepared

PUBLISHED = HERE.parents[1] / "tests" / "reference" / "ridge_paper_table1.csv"
KEYS = ["dataset", "trait", "method"]


def authors_grid(
    results: Any, sweep: dict[str, Any], chosen: argparse.Namespace
) -> Iterator[pd.DataFrame]:
    """glmnet-M as published. glmnet divides a grid by sd(y), so each trait needs its own list."""
    share = heritability_grid(100)
    for dataset in sweep["datasets"]:
        if "error" in (entry := results.manifest["datasets"][dataset["name"]]):
            continue
        prepared = Prepared.from_entry(RunFolder(results.path), dataset["name"], entry)
        squares = np.mean(np.sum(prepared.kernel("supplied").load() ** 2, axis=1))
        trial, _ = prepared.records()
        for trait, response in zip(trial.traits.tolist(), trial.responses, strict=True):
            grid = (1 - share) / share * squares / np.nanstd(response, ddof=1)
            method = {"method": "ridge", "predictors": "relationship", "grid": grid.tolist()}
            own = {
                "datasets": [dataset | {"traits": [trait]}],
                "methods": [method | {"label": "glmnet-M"}],
            }
            yield run(sweep | own, chosen, chosen.output / "authors-grid").summary()


def main() -> int:
    chosen = options(__doc__, "ridge")
    sweep = sweep_of("ridge", chosen, "relationship", "folds")
    results = run(sweep, chosen)
    ours = pd.concat([results.summary(), *authors_grid(results, sweep, chosen)])
    ours["trait"] = ours["trait"].replace("Y", "GY")  # the paper's name for the yields
    both = ours.merge(pd.read_csv(PUBLISHED), "left", KEYS, suffixes=("", "_paper"))
    for metric, title in {"cor": "Correlation", "nrmse": "NRMSE"}.items():
        sides = {"dgp": by_method(both, metric), "paper": by_method(both, f"{metric}_paper")}
        table = pd.concat(sides, axis=1).swaplevel(axis=1)[list(sides["dgp"])]
        show(f"{title}, by trait", table, 4)
        show(f"{title}, by data set", table.groupby("dataset", sort=False).mean(), 4)
    both["gap"] = (both["cor"] - both["cor_paper"]).abs()
    overall = both.groupby("method").agg({"cor": "mean", "cor_paper": "mean", "gap": "max"})
    show("Over all traits", overall.set_axis(["dgp", "paper", "largest gap"], axis=1), 4)
    return finish(results)


if __name__ == "__main__":
    sys.exit(main())
