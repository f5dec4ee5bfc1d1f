"""A pandas table gives what its file gives, whatever the order of its rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import dgp
from dgp.formats import read_matrix, read_table, with_frames
from tests.support import assert_same_results

FORMS = {
    "nullable": lambda a: a,
    "floats": lambda a: a.astype(float),
    "unnamed index": lambda a: a.rename_axis(None),
    "a column of IDs": lambda a: a.reset_index(),
    "markers in rows": lambda a: a.T,
    "a map in the index": lambda a: (
        a.T.rename_axis("snp").assign(chr=1).set_index("chr", append=True)
    ),
    "letters": lambda a: a.astype(float).map({0: "AA", 1: "AG", 2: "GG"}.get),
    "categories": lambda a: a.astype(float).map({0: "A", 1: "H", 2: "B"}.get).astype("category"),
    "long": lambda a: (
        a.rename_axis(columns="marker").stack(future_stack=True).rename("call").reset_index()
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_genotypes(study, form):
    found = dgp.open_genotypes(FORMS[form](study.genotypes))
    assert found.sample_id.tolist() == study.genotypes.index.tolist()
    assert found.markers["id"].tolist() == study.genotypes.columns.tolist()
    assert_array_equal(found.dosage, study.genotypes.astype(float))


def test_rows_are_samples_if_nothing_says_otherwise():
    frame = pd.DataFrame([[0, 1, 2], [2, 1, 1]], index=[1001, 1002])
    assert dgp.open_genotypes(frame).sample_id.tolist() == ["1001", "1002"]
    with pytest.raises(dgp.InputError, match="no sample IDs"):
        dgp.open_genotypes(frame.reset_index(drop=True))
    with pytest.raises(dgp.InputError, match="pandas table with IDs, and not ndarray"):
        dgp.open_genotypes(frame.to_numpy())
    series = pd.Series([1.5, 2.5], index=frame.index)
    assert read_table(with_frames(series)).text("id").tolist() == ["1001", "1002"]


def test_a_run_on_tables_equals_one_on_files_and_can_be_refitted(study):
    dgp.write_kernel(study.genotypes, path := study.folder / "relationship.csv")
    tables = {
        "genotypes": study.genotypes,
        "phenotypes": study.phenotypes,
        "relationship": pd.read_csv(path, index_col=0),
        "folds": pd.Series(np.arange(80) % 3, study.genotypes.index, name="fold"),
    }
    tables["folds"].to_csv(study.folder / "folds.csv")
    files = {key: str(study.folder / f"{key}.csv") for key in tables}
    shuffled = {key: a.sample(frac=1, random_state=k) for k, (key, a) in enumerate(tables.items())}
    keys = {"methods": ["gblup"], "qc": {"impute": "draw", "marker_call_rate": 0.97}}
    shuffled["genotypes"] = study.genotypes  # the draws follow the order of the samples
    on_tables, on_files = study.run("a", **keys, **shuffled), study.run("b", **keys, **files)
    assert_same_results(on_tables, on_files)
    lists = [dgp.fit(from_run=run).predict() for run in (on_tables, on_files)]
    pd.testing.assert_frame_equal(*lists)


def test_a_fit_on_tables_equals_one_on_files(study):
    files = (study.folder / f"{key}.csv" for key in ("genotypes", "phenotypes"))
    model = dgp.fit(study.genotypes.iloc[::-1], study.phenotypes["height"])
    pd.testing.assert_frame_equal(model.effects(), dgp.fit(*files, "height").effects())


def test_the_users_matrix_is_left_as_it_was():
    frame = pd.DataFrame([[1, 0.5], [0.500001, 2]], list("ab"), list("ab"))
    assert read_matrix(with_frames(frame))[1][0, 1] == pytest.approx(0.5000005, abs=1e-12)
    assert frame.iloc[0, 1] == 0.5


def test_candidates(study):
    model = dgp.fit(study.genotypes, study.phenotypes["height"])
    expected = model.predict(study.folder / "genotypes.csv")
    for table in study.genotypes.iloc[::-1, ::-1], study.genotypes.T:
        pd.testing.assert_frame_equal(model.predict(table), expected, atol=1e-5)
    one = model.predict(study.genotypes.loc[["L3"]], scores_only=True)
    assert one["predicted"].item() == pytest.approx(expected.set_index("id").predicted["L3"], 1e-5)
