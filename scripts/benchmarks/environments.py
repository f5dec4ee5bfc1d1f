"""`gxe` beside sommer, MegaLMM and bWGR, and on large tables.

The peers' seconds for one fit were recorded on an AMD EPYC (Zen 5), without reading the data.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .harness import Bench, Row, Timing, fastest, without_peer

FOLDS = 5
RECORDED = "peer recorded earlier"


def _public(bench: Bench, name: str, scheme: str) -> dict[str, Any]:
    folder = bench.public_data("drops" if name.startswith("drops") else f"{name}_met")
    phenotypes = folder / "records.csv.gz"
    if name == "drops10":
        core = pd.read_csv(folder / "environments.csv.gz").query("core10 == 1").env
        records = pd.read_csv(phenotypes, dtype={"id": str})
        records[records.env.isin(core)].to_csv(phenotypes := bench.scratch(".csv"), index=False)
    genotypes = folder.with_name(folder.name.removesuffix("_met")) / "genotypes.csv.gz"
    files = {"genotypes": genotypes, "phenotypes": phenotypes}
    files["folds"] = folder / f"folds_{scheme}.csv.gz"
    trait = {"wheat": "yield", "soynam": "yield_within"}.get(name, "grain_yield")
    return {key: str(path) for key, path in files.items()} | {"traits": trait, "environment": "env"}


def _timed(
    bench: Bench, dataset: dict[str, Any], runs: int, **method: Any
) -> tuple[Timing, pd.Series]:
    """The fastest whole command, and its row of the summary."""
    sweep = {"datasets": [dataset], "methods": [{"method": "gxe", **method}]}
    outputs = dict(bench.sweep(sweep) for _ in range(runs))
    best = fastest(outputs)
    return best, pd.read_csv(outputs[best] / "summary.csv").iloc[0]


def gxe_exact(bench: Bench) -> Iterator[Row]:
    for name, scheme, covariance, residual, sommer, target in (
        ("wheat", "cv1", "unstructured", "unstructured", 82, 200),
        ("drops10", "cv2", "compound", "common", 13, 30),
    ):
        dataset = _public(bench, name, scheme)
        timing, _ = _timed(bench, dataset, 3, covariance=covariance, residual=residual)
        work = f"`gxe`, exact {covariance} REML, {name}, {scheme}, 5 folds"
        yield Row(work, "sommer", FOLDS * sommer, timing.seconds, target, RECORDED)


def gxe_default(bench: Bench) -> Iterator[Row]:
    """MegaLMM is compared with the whole command, and bWGR with the fits' `seconds`."""
    for name, scheme, megalmm, bwgr in (
        ("drops25", "cv1", 9, 0.45),
        ("drops25", "cv2", 18, 0.45),
        ("soynam", "cv1", None, 3.8),
        ("soynam", "cv2", None, 3.8),
    ):
        timing, summary = _timed(bench, _public(bench, name, scheme), 3 if megalmm else 1)
        work, note = f"`gxe`, {name}, {scheme}, 5 folds", f"r {summary.cor:.3f}; {RECORDED}"
        if megalmm:
            yield Row(work, "MegaLMM", FOLDS * megalmm, timing.seconds, 30, note)
        yield Row(
            f"{work}, fits alone", "bWGR `MRR3F`", FOLDS * bwgr, float(summary.seconds), 1, note
        )


def sparse_trials(folder: Path, environments: int, filled: float) -> Path:
    """Records of the simulated lines in `folder`, whose three traits are the factors of a table."""
    if (path := folder / f"trials-{environments}-{filled}.csv").exists():
        return path
    rng, lines = np.random.default_rng(0), pd.read_csv(folder / "phenotypes.csv", index_col="id")
    lines = lines.filter(like="trait")
    factors = ((lines - lines.mean()) / lines.std()).to_numpy()
    values = factors @ rng.normal([[0.5], [0], [0]], 0.25, (3, environments))
    line, place = np.nonzero(rng.random(values.shape) < filled)
    y = values[line, place] + 0.7 * rng.normal(size=len(line))
    table = pd.DataFrame({"id": lines.index[line], "env": [f"E{k}" for k in place], "y": y})
    table.round(4).to_csv(path, index=False)
    return path


def gxe_large(bench: Bench) -> Iterator[str]:
    for lines, environments, filled, target in (1000, 500, 0.1, "60 s"), (10_000, 20, 0.8, "4 GB"):
        folder = bench.simulated(lines, 5000, traits=3, heritability=0.8)
        table = sparse_trials(folder, environments, filled)
        data = (
            "--genotypes",
            folder / "genotypes.bed",
            "--phenotypes",
            table,
            "--environment",
            "env",
        )
        timing = bench.dgp("fit", *data, "--method", "gxe", "-o", bench.scratch())
        work = (
            f"`dgp fit`, `gxe`, {lines:,} lines × {environments} environments, {filled:.0%} filled"
        )
        yield without_peer(work, timing.seconds, f"{timing.gigabytes:.2f} GB", target)


BENCHMARKS = [gxe_exact, gxe_default, gxe_large]
