"""`gxe` and `multitrait` take A and H as they take any kernel."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.planning.resources import Limits
from dgp.solvers.across.systems import probed_eigenvalues, spectrum_of
from dgp.solvers.linear.operators import Operator
from tests.pedigrees.herd import fit_within
from tests.routes import run_within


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


BY_PRODUCTS = Limits(most_in_pedigree=0, most_for_own_errors=0)


def test_products_through_the_pedigree_give_nearly_the_matrixs_fit(case, herd, tmp_path):
    method, keys, _ = case
    family = pd.DataFrame({"id": ["N"], "sire": "A150", "dam": "A140"})
    fit_within(BY_PRODUCTS, **keys, method=method, output=tmp_path / "m")
    dense, each = dgp.fit(**keys, method=method), {"by_environment": method == "gxe"}
    for given in {}, {"pedigree": family, "genotypes": herd.genotypes[-9:], "ambiguous": "keep"}:
        found, expected = (dgp.predict(m, **given, **each) for m in (tmp_path / "m", dense))
        both = found.merge(
            expected, on=[*found.columns.intersection(["id", "trait", "environment"])]
        )
        assert len(both) == len(expected)
        assert_allclose(both["predicted_x"], both["predicted_y"], atol=0.15)

    sweep = {"datasets": [{"name": "herd", **keys}], "methods": [method]}
    sweep["validation"] = {"scheme": "holdout"}
    found, expected = (
        run_within(limits, sweep, tmp_path / name, workers=1)
        for name, limits in {"products": BY_PRODUCTS, "dense": Limits()}.items()
    )
    assert set(found.read("metrics")["route"]) == {"iterative on the pedigree"}
    assert_allclose(*(run.read("predictions")["predicted"] for run in (found, expected)), atol=0.15)


def test_probed_eigenvalues_have_the_true_ones_moments(herd):
    lines = herd.recorded
    found = probed_eigenvalues(Operator.of(herd.A), len(herd.A), lines, 1, seed=0)
    exact = spectrum_of(herd.A[np.ix_(lines, lines)])[0]
    assert len(found) == len(exact)
    for noise in 0.2, 1, 10:
        assert np.mean(1 / (found + noise)) == pytest.approx(np.mean(1 / (exact + noise)), rel=0.03)
