"""Polynomial kernel ridge and the lasso. Each peer is given dgp's folds."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import dgp

from .harness import HERE, Bench, Row, Timing
from .linear import reported_seconds

WHEAT = Path(dgp.__file__).parent / "study" / "wheat"


def wheat_sweep(bench: Bench, method: Any, **validation: int) -> tuple[Timing, Any, Path]:
    """The best of three runs, its metrics, and a table of the first repeat's folds."""
    sweep = {"datasets": ["wheat"], "methods": [method], "validation": validation}
    timing, output = min((bench.sweep(sweep) for _ in range(3)), key=lambda run: run[0].seconds)
    results, folds = dgp.load_results(output), bench.scratch(".csv")
    first = results.read("predictions").query("repeat == 1")
    first[["id", "fold"]].drop_duplicates().to_csv(folds, index=False)
    return timing, results.read("metrics"), folds


def accuracies(peer_output: str, metrics: Any) -> str:
    theirs = float(re.findall(r"cor (-?[\d.]+)", peer_output)[-1]) if peer_output else np.nan
    return f"r {theirs:.3f}; dgp's on the same folds {metrics.cor.mean():.3f}"


def kprr(bench: Bench) -> Iterator[Row]:
    method = {"method": "kprr", "grid_size": 10}
    ours, metrics, folds = wheat_sweep(bench, method, folds=5, repeats=5)
    peer = bench.peer(sys.executable, HERE / "peers/kprr_gridsearch.py", WHEAT, folds).output
    note = "Peer: one fold × 25, " + accuracies(peer, metrics.query("repeat == 1 and fold == 1"))
    work = "KPRR, wheat, 5 × 5 folds, 4 traits, 90 grid points"
    yield Row(work, "`GridSearchCV`", 25 * reported_seconds(peer), ours.seconds, 40, note)


def lasso(bench: Bench) -> Iterator[Row]:
    ours, metrics, folds = wheat_sweep(bench, {"method": "lasso", "whole_path": True}, folds=10)
    peer = bench.rscript("peers/lasso_glmnet.R", WHEAT, folds).output
    work, note = "Lasso, wheat, 10 × 10 folds, 4 traits", f"Peer: {accuracies(peer, metrics)}"
    yield Row(work, "`cv.glmnet`", reported_seconds(peer), ours.seconds, 2, note)


def _beside_adelie(bench: Bench, name: str, genotypes: str, traits: list[str], work: str) -> Row:
    python = os.environ.get("DGP_ADELIE_PYTHON", "$DGP_ADELIE_PYTHON")
    folder, archive = bench.public_data(name), bench.scratch(".npz")
    files = {"phenotypes": folder / "phenotypes.csv", "folds": folder / "folds5.csv"}
    dataset = {key: str(path) for key, path in (files | {"genotypes": folder / genotypes}).items()}
    method = {"method": "lasso", "whole_path": True}
    sweep = {"datasets": [dataset | {"traits": traits}], "methods": [method]}
    ours, output = min((bench.sweep(sweep) for _ in range(2)), key=lambda run: run[0].seconds)
    store = dgp.open_genotypes(dataset["genotypes"])
    values, folds = (pd.read_csv(path, index_col=0, converters={0: str}) for path in files.values())
    values, fold = values.loc[store.samples, traits], folds.loc[store.samples].fold5
    np.savez(archive, calls=store.calls[:].T, traits=values, fold=fold)
    peer = bench.peer(python, HERE / "peers/lasso_adelie.py", archive).output
    first = dgp.load_results(output).read("metrics").query("fold == 1")
    note = f"Peer: one fold × 5, {accuracies(peer, first)}"
    return Row(work, "adelie, float32", 5 * reported_seconds(peer), ours.seconds, 2, note)


def adelie(bench: Bench) -> Iterator[Row]:
    work, traits = "Lasso, {}, 5 × 10 folds", ["W1", "W2", "W3", "W4"]
    yield _beside_adelie(bench, "wheat", "genotypes.csv.gz", traits, work.format("wheat, 4 traits"))
    yield _beside_adelie(bench, "mice", "mice.bed", ["ALP"], work.format("mice"))


BENCHMARKS = [kprr, lasso, adelie]
