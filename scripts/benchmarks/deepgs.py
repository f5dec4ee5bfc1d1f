"""DeepGS on wheat. Set DGP_BENCHMARK_DEVICE=cuda to train on a GPU."""

import os
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from .harness import HERE, Bench, Row, Unavailable
from .linear import reported_seconds

DEVICE = os.environ.get("DGP_BENCHMARK_DEVICE", "cpu")
WORK = f"DeepGS, wheat, 5 folds, 4 traits, {DEVICE}"


def deepgs(bench: Bench) -> Iterator[Row]:
    import dgp

    if not find_spec("torch"):
        raise Unavailable("torch is not installed")
    sweep = {"datasets": ["wheat"], "methods": ["deepgs"], "validation": {"folds": 5}}
    ours, folder = bench.sweep(sweep, "--device", DEVICE)
    note = f"Mean r {dgp.Results(folder).summary().cor.mean():.3f}; {ours.gigabytes:.2f} GB"
    yield Row(WORK, "A limit of 5 minutes", 300, ours.seconds, 1, note)
    code = f"import sys; sys.path.insert(0, {str(HERE.parent)!r}); import {HERE.name}.deepgs as d"
    alone, together = (
        reported_seconds(bench.time(sys.executable, "-c", f"{code}; d.time_fits({mode})").output)
        for mode in (False, True)
    )
    yield Row(f"{WORK}, fits only", "One fit at a time", alone, together, 1)


def time_fits(together: bool) -> None:
    """Print the seconds that the 20 fits take, as one batch or as 20."""
    import numpy as np
    import pandas as pd

    import dgp
    from dgp.genotypes.markers import Markers, MarkerStatistics
    from dgp.methods.neural.deepgs import DeepGS
    from dgp.models.batch import Records, TrainingSet
    from dgp.planning.routes import batch_in_memory
    from dgp.relationships.population import Population

    folder = Path(dgp.__file__).parent / "study" / "wheat"
    genotypes = pd.read_csv(folder / "genotypes.csv.gz", index_col=0)
    traits = pd.read_csv(folder / "phenotypes.csv", index_col=0).loc[genotypes.index].to_numpy()
    calls, n = np.ascontiguousarray(genotypes.T, np.int8), len(traits)
    markers = Markers.varying(calls, MarkerStatistics.of(calls), 1)
    population = Population(markers, np.arange(n), device=DEVICE)
    records, folds = Records(np.arange(n), np.ones((n, 1)), np.ones(n)), np.arange(n) % 5
    sets = [
        TrainingSet(records[folds != k], y[folds != k], records[folds == k], 4 * k + j, k)
        for k in range(5)
        for j, y in enumerate(traits.T)
    ]
    first = batch_in_memory(DeepGS(), population, sets[:1])
    list(DeepGS(epochs=1).fit(first))  # loads torch and wakes the device
    start = time.perf_counter()
    for batch in [sets] if together else [[training] for training in sets]:
        list(DeepGS().fit(batch_in_memory(DeepGS(), population, batch)))
    print(f"seconds {time.perf_counter() - start:.3f}")


BENCHMARKS = [deepgs]
