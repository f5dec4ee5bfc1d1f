import json
import re
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import dgp
from dgp.genotypes import store
from dgp.runs import folder
from dgp.runs.tables import COLUMNS
from dgp.selection import schema
from tests.format2.write import ARCHIVE, lists_of

with tarfile.open(ARCHIVE) as archive:
    MODELS = [Path(name).parent.name for name in archive.getnames() if name.endswith("model.json")]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    shutil.unpack_archive(ARCHIVE, place := tmp_path_factory.mktemp("format2"), filter="data")
    return place


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_as_it_did(written, name):
    expected = pd.read_csv(written / f"models/{name}.ranked.csv")
    order = expected.columns.intersection(["list", "trait", "environment", "id"]).tolist()
    numbers = expected.select_dtypes("number").columns.difference(["rank", "flags"])
    found, expected = (
        table.sort_values(order, ignore_index=True)
        for table in (lists_of(written / "models" / name), expected)
    )
    assert expected["predicted"].std() > 0 and found["id"].tolist() == expected["id"].tolist()
    pd.testing.assert_frame_equal(*(t[numbers].astype(float) for t in (found, expected)), atol=1e-5)


def test_the_fixtures_have_every_current_format_and_kind(written):
    """A new version needs a folder like this one, and a new kind a case in `write.py`."""
    models = "".join(path.read_text() for path in written.glob("models/*/model.json"))
    saved = {*re.findall(r'"kind": "(\w+)"', models), "identity"}  # only a term of your own has it
    assert set(schema.KINDS) <= saved
    assert f'"format_version": {schema.FORMAT_VERSION}' in models
    attributes = json.loads((written / "store.zarr/zarr.json").read_text())["attributes"]
    assert attributes["format_version"] == store.FORMAT_VERSION
    assert dgp.load_results(written / "run").manifest["format_version"] == folder.FORMAT_VERSION


def test_the_store(written):
    genotypes = dgp.open_genotypes(written / "store.zarr")
    expected = pd.read_csv(written / "calls.csv", index_col="id")
    assert_array_equal(genotypes.dosage, expected)
    assert list(genotypes.samples) == list(expected.index)
    assert list(genotypes.markers["id"]) == list(expected.columns)


def test_the_run(written):
    results, summary = dgp.load_results(written / "run"), pd.read_csv(written / "run/summary.csv")
    pd.testing.assert_frame_equal(results.summary()[summary.columns], summary)
    assert {name for name in COLUMNS if not len(results.read(name))} <= {"failures", "exclusions"}
    assert "gca_sca" in dgp.write_report(written / "run").read_text()
    assert len(dgp.fit(from_run=results, dataset="trials", method="gxe").predict()) == 26
