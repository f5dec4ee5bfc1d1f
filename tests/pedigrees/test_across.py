"""`gxe` and `multitrait` take A and H as they take any kernel."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp


@pytest.fixture(params=["gxe", "multitrait"])
def case(request, herd):
    """The method, a data set with a pedigree, and the same with H as a supplied matrix."""
    rng, y = np.random.default_rng(0), herd.phenotypes["y"]
    table = pd.DataFrame({"y": y, "z": y + rng.normal(size=len(y))}).mask(
        rng.random((len(y), 2)) < 0.1
    )
    keys = {"phenotypes": table}
    if request.param == "gxe":
        long = table.melt(var_name="env", value_name="value", ignore_index=False).dropna()
        keys = {"phenotypes": long.rename(columns={"value": "w"}), "environment": "env"}
    supplied = keys | {"relationship": pd.DataFrame(herd.H(), herd.ids, herd.ids)}
    return request.param, keys | {"pedigree": herd.pedigree, "genotypes": herd.genotypes}, supplied


def test_a_sweep_is_that_on_the_matrix(case, tmp_path):
    method, ours, supplied = case

    def predicted(keys, kernel):
        sweep = {"datasets": [{"name": "herd", **keys}], "validation": {"scheme": "holdout"}}
        sweep["methods"] = [{"method": method, "kernel": kernel}]
        return dgp.run(sweep, tmp_path / kernel, report=False).read("predictions")["predicted"]

    expected = predicted(supplied, "relationship")
    assert len(expected) > 40
    assert_allclose(predicted(ours, "auto"), expected, atol=1e-4)


def test_a_model_ranks_the_pedigree_and_its_offspring(case, herd, tmp_path):
    method, ours, supplied = case
    each = {"by_environment": method == "gxe"}

    def values(model, *candidates, **options):
        ranked = dgp.predict(model, *candidates, **options, **each)
        return ranked.set_index(["id", *ranked.columns.intersection(["trait", "environment"])])[
            "gebv"
        ].sort_index()

    dgp.fit(**ours, method=method, output=tmp_path / "m")
    on_matrix = dgp.fit(**supplied, method={"method": method, "kernel": "relationship"})
    found = values(tmp_path / "m")
    assert len(found) == 2 * len(herd.ids)
    assert_allclose(found, values(on_matrix), atol=1e-4)
    family = pd.DataFrame({"id": ["N"], "sire": "A150", "dam": "A140"})
    new = values(tmp_path / "m", herd.genotypes[-5:], pedigree=family, ambiguous="keep")
    assert_allclose(new["N"], (found["A150"] + found["A140"]) / 2, atol=1e-6)
    assert_allclose(new["A159"], found["A159"], atol=1e-6)
