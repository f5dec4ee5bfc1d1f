import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import dgp
from dgp.runs.tables import COLUMNS
from tests.selection.support import assert_same_list

ARCHIVE = Path(__file__).parent / "models.tar.xz"
with tarfile.open(ARCHIVE) as archive:
    MODELS = [Path(name).parent.name for name in archive.getnames() if name.endswith("model.json")]


@pytest.fixture
def written(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "written.zip", tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    shutil.unpack_archive(ARCHIVE, folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def candidates(models):
    return dgp.open_genotypes(models / "candidates.csv")


@pytest.mark.parametrize("name", MODELS)
def test_every_methods_model_predicts_as_it_did(models, candidates, name, tmp_path):
    expected = pd.read_csv(models / "ranked.csv", index_col="model").loc[name]
    expected = expected.drop(columns="flags")
    assert expected["predicted"].std() > 0
    model = dgp.load_model(models / name)
    model.save(tmp_path / "again")
    for opened in model, dgp.load_model(tmp_path / "again"):
        assert_same_list(opened.predict(candidates, ambiguous="keep"), expected, atol=1e-5)
    scores = model.predict(candidates, ambiguous="keep", scores_only=True)
    assert_same_list(scores, expected, atol=1e-4)


@pytest.mark.parametrize("method", ["gblup", "ridge"])
def test_a_model_of_zeros_and_ones_stays_continuous(tmp_path, method):
    shutil.unpack_archive(Path(__file__).parent / "binary.tar.xz", tmp_path, filter="data")
    expected = pd.read_csv(tmp_path / "ranked.csv", index_col="model").loc[method]
    assert expected["lower"].min() < 0
    found = dgp.predict(tmp_path / method, tmp_path / "candidates.csv", ambiguous="keep")
    assert_same_list(found, expected.drop(columns="flags"), atol=1e-5)


def test_a_model_without_ids_cannot_say_who_was_tested(models, candidates):
    model = dgp.load_model(models / "repeated-gblup")
    found = model.predict(candidates, ambiguous="keep", index={"y": 1})
    assert found[["tested", "n_records", "adjusted_mean"]].isna().all(axis=None)
    assert "IDs" not in model.describe()
    with pytest.raises(dgp.InputError, match=r"saved by dgp 0\.1\.0 without its individuals' IDs"):
        model.predict()


def test_the_store(written):
    genotypes = dgp.open_genotypes(written / "store.zarr")
    expected = pd.read_csv(written / "dosage.csv", index_col="id")
    assert_array_equal(genotypes.dosage, expected)
    assert list(genotypes.samples) == list(expected.index)
    markers = pd.read_csv(written / "markers.csv", dtype={"chromosome": str})
    pd.testing.assert_frame_equal(genotypes.markers[markers.columns], markers)


def test_the_model(written):
    expected = pd.read_csv(written / "ranked.csv").drop(columns="flags")
    assert expected["trait"].nunique() == 8
    assert_same_list(dgp.predict(written / "model", written / "store.zarr"), expected, atol=1e-5)


def test_the_run(written):
    results, summary = dgp.load_results(written / "run"), pd.read_csv(written / "run/summary.csv")
    pd.testing.assert_frame_equal(results.summary()[summary.columns], summary)
    assert len(results.predictions) == 3 * 24
    assert {name for name in COLUMNS if len(results.read(name))} >= {"tuning", "effects", "traces"}
    assert "share" in results.regions and not len(results.regions)
    assert "bayesc" in dgp.write_report(written / "run").read_text()
    assert dgp.fit(from_run=results, method="gblup").predict(written / "store.zarr").shape[0] == 24
