"""`Genotypes.kernel` is the matrix that `write_kernel` writes, a tile at a time."""

import gc
from typing import get_args

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.relationships.genomic import product
from dgp.relationships.genomic.kinds import Kernel, MarkerKind
from dgp.relationships.genomic.lazy import lazy_kernel


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    dgp.simulate(
        folder := tmp_path_factory.mktemp("lazy") / "data", samples=70, markers=90, missing=0.05
    )
    return folder / "genotypes.bed"


@pytest.mark.parametrize("kind", get_args(MarkerKind))
def test_it_is_the_written_kernel_in_any_tiles(file, kind, tmp_path):
    dgp.write_kernel(file, tmp_path / "kernel.csv", kind, bandwidth=0.5)
    expected, genotypes = (
        pd.read_csv(tmp_path / "kernel.csv", index_col=0),
        dgp.open_genotypes(file),
    )
    found = genotypes.kernel(kind, bandwidth=0.5).to_pandas()
    pd.testing.assert_frame_equal(found, expected, check_names=False, atol=1e-5)
    kernel = Kernel(kind, bandwidth=0.5)
    base = kernel.base(has_markers=True, has_matrix=False)
    assert_allclose(lazy_kernel(genotypes.varying_markers(), kernel, base, 20), expected, atol=1e-5)


def test_it_is_lazy_and_outlives_its_genotypes(file):
    with dask.config.set(scheduler=pytest.fail):
        kernel = dgp.open_genotypes(file).kernel()
    gc.collect()
    assert isinstance(kernel.data, da.Array)
    dosage = dgp.open_genotypes(file).dosage.compute().astype(float)
    dosage = dosage[:, np.nanstd(dosage, axis=0) > 0]
    mean = np.nanmean(dosage, axis=0)
    Z = np.nan_to_num(dosage - mean)
    first, last = kernel["sample"].values[[0, -1]]
    expected = Z[0] @ Z[-1] / np.sum(mean * (1 - mean / 2))
    assert float(kernel.sel(sample=first, other=last)) == pytest.approx(expected, abs=1e-6)


def test_a_part_computes_only_its_tiles(file, monkeypatch):
    made, tile = [], product._tile
    monkeypatch.setattr(product, "_tile", lambda *inputs: made.append(1) or tile(*inputs))
    markers = dgp.open_genotypes(file).varying_markers()
    lazy_kernel(markers, Kernel("gaussian"), "additive", 20)[:10, 20:50].compute()
    assert len(made) == 2


def test_an_unknown_kind_is_refused_at_once(file):
    with pytest.raises(dgp.InputError, match="gaussian"):
        dgp.open_genotypes(file).kernel("gausian")
