"""dgp's principal components beside dask-ml's: accuracy, memory and CPU time for 20 of them."""

import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from dask_ml.decomposition import PCA

import dgp
from dgp.genotypes.components import principal_components

SIZE, COUNT = 5000, 20


def ours(genotypes, tolerance):
    return principal_components(genotypes.varying_markers(), COUNT, tolerance=tolerance).scores


def dask_ml(genotypes, rounds):
    markers = genotypes.varying_markers()
    centred = da.nan_to_num(genotypes.dosage[:, markers.kept] - markers.mean).rechunk({1: -1})
    pca = PCA(COUNT, svd_solver="randomized", iterated_power=rounds, random_state=0)
    return pca.fit_transform(centred).compute()


def worst_residual(Z, scores):
    """The largest ‖K u − λ u‖ / λ, with K = Z Z'."""
    vectors = scores / np.linalg.norm(scores, axis=0)
    images = Z @ (Z.T @ vectors)
    values = np.vecdot(vectors, images, axis=0)
    return np.max(np.linalg.norm(images - vectors * values, axis=0) / values)


def main():
    with tempfile.TemporaryDirectory() as scratch, dask.config.set(scheduler="sync"):
        dgp.simulate(folder := Path(scratch, "data"), samples=SIZE, markers=SIZE)
        genotypes = dgp.open_genotypes(folder / "genotypes.bed")
        Z = genotypes.varying_markers().centred().T
        ways = {f"dgp, tolerance {t}": partial(ours, genotypes, t) for t in (0.02, 1e-6)}
        ways |= {f"dask-ml, {k} rounds": partial(dask_ml, genotypes, k) for k in (8, 24)}
        for name, way in ways.items():
            tracemalloc.start()
            start, scores = time.process_time(), way()
            seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            residual = worst_residual(Z, scores)
            print(f"{name}: residual {residual:.1e}, {peak / 1e6:.0f} MB, {seconds:.1f} s")


if __name__ == "__main__":
    main()
