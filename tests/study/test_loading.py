"""The fingerprints of a loaded data set, from which the cells' keys are made."""

import numpy as np
import pandas as pd
import pytest
import rdata
from numpy.testing import assert_array_equal

import dgp
from dgp.study.dataset import Dataset
from dgp.study.loading import load


def loaded(study, **keys):
    files = {key: study.folder / f"{key}.csv" for key in ("genotypes", "phenotypes")}
    return load(Dataset(name="study", traits="height", **files | keys), study.folder / "cache")


def test_drawn_calls_have_a_fingerprint_beside_that_of_the_file(study):
    plain = loaded(study).fingerprints
    first, second = (loaded(study, qc={"impute": "draw", "seed": s}).fingerprints for s in (1, 2))
    assert first["undrawn"] == second["undrawn"] == plain["genotypes"]
    assert len({found["genotypes"] for found in (plain, first, second)}) == 3


def test_a_matrix_stands_for_the_markers_that_an_r_file_lacks(study):
    ids = study.genotypes.index.astype(object)
    matrix = pd.DataFrame(np.eye(len(ids)) + 0.25, ids, ids)
    rdata.write_rda(path := study.folder / "all.rda", {"K": matrix, "other": matrix.iloc[:, :2]})
    found = loaded(study, genotypes=path)
    assert found.markers is None
    assert_array_equal(found.relationship, matrix.loc[found.trial.ids, found.trial.ids])
    assert found.fingerprints == loaded(study, genotypes=None, relationship=path).fingerprints
    with pytest.raises(dgp.InputError, match="looks like genotypes"):
        loaded(study, genotypes=path, components=2)
