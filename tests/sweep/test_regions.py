"""A method's regions and large loci, in a run's tables and in a model's folder."""

import pandas as pd
import pytest

import dgp
from tests.mapping import KernelRidge, write_mapped

EXPECTED = {
    "kind": ["window", "credible_set", "credible_set"],
    "chromosome": ["1", "1", "2"],
    "start": [1000, 4000, 2000],
    "end": [10000, 6000, 2000],
    "first_marker": ["m0", "m3", "m21"],
    "last_marker": ["m9", "m5", "m21"],
    "lead_marker": ["m4", "m5", "m21"],
    "n_markers": [10, 3, 1],
    "members": ["", "m5,m3,m25", "m21"],
    "inclusion": [0.75, 0.96, 0.99],
    "share": [0.25, 0.2, 0.1],
}


def test_a_run_names_the_regions(tmp_path):
    sweep = {"datasets": [write_mapped(tmp_path)], "methods": [KernelRidge(), "ridge"]}
    results = dgp.run(sweep | {"validation": {"folds": 2}}, tmp_path / "run", report=False)
    regions = results.regions.compute()
    assert regions["fold"].tolist() == [1, 1, 1, 2, 2, 2]
    assert regions[:3][list(EXPECTED)].to_dict("list") == EXPECTED


def test_a_model_keeps_its_regions_and_large_loci(tmp_path):
    files, path = write_mapped(tmp_path).values(), tmp_path / "model"
    dgp.fit(*files, "y", KernelRidge(), output=path)
    dgp.load_model(path).save(path)
    written = pd.read_csv(path / "regions.csv", dtype={"chromosome": str}, keep_default_na=False)
    assert written.to_dict("list") == {"trait": ["y"] * 3} | EXPECTED
    effects = pd.read_csv(path / "effects.csv")[["marker", "effect", "sd", "inclusion"]]
    assert effects.to_numpy().tolist() == [["m5", 0.5, 0.1, 0.6], ["m21", -1.0, 0.2, 0.99]]
    assert not (path / "plink.score").exists()

    linear = dgp.fit(*files, "y", "ridge", output=path)
    assert not (path / "regions.csv").exists() and "sd" not in linear.effects()
    with pytest.raises(dgp.InputError, match="no regions"):
        linear.regions()
