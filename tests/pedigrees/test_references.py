"""What AGHmatrix, rrBLUP and BLUPF90 answer. `scripts/validation/pedigrees.py` has the rest."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from dgp.planning.resources import Limits
from tests.pedigrees.herd import fit_within


def table(path):
    return pd.read_csv(path, dtype=dict.fromkeys(["id", "sire", "dam"], str))


@pytest.mark.parametrize("limits", [Limits(), Limits(most_in_pedigree=0)], ids=["dense", "krylov"])
def test_single_step_on_the_salmon(shared_data, reference, limits):
    folder, answers = shared_data / "salmon", reference / "pedigrees"
    calls = pd.read_csv(folder / "genotypes.csv.gz", index_col=0)
    calls = calls.drop(table(folder / "hidden.csv.gz")["id"])
    files = {key: folder / f"{key}.csv.gz" for key in ("phenotypes", "pedigree")}
    model = fit_within(limits, genotypes=calls, **files, trait="gill_score")
    variances = table(answers / "salmon_variances.csv").set_index(["trait", "model"])
    found = [model.traits[0].parameters[name] for name in ("var_g", "var_e")]
    assert found == pytest.approx(variances.loc["gill_score", "single_step"][:2].tolist(), rel=1e-3)
    expected = table(answers / "salmon_single_step.csv.gz")
    listed = model.predict().set_index("id").loc[expected["id"]]
    for ours, theirs in ("gebv", "gill_score_single_step"), ("pev", "gill_score_single_step_pev"):
        assert_allclose(listed[ours], expected[theirs], rtol=0, atol=1e-3 * expected[theirs].std())


def test_blupf90s_solutions_through_the_pedigree(shared_data, reference):
    expected = table(reference / "pedigrees/pig_blupf90.csv.gz")
    records = table(shared_data / "pig_pedigree/phenotypes.csv.gz")
    model = fit_within(
        Limits(most_in_pedigree=0, most_exact_entries=0),  # the variances are given
        phenotypes=records.assign(level=[f"L{value}" for value in records["t5"]]),
        pedigree=expected[["id", "sire", "dam"]],
        trait="t1",
        random="level",
        outliers="keep",
        method={"method": "gblup", "variances": {"g": 1, "level": 0.05, "e": 1}},
    )
    listed = model.predict().set_index("id").loc[expected["id"]]
    assert_allclose(listed["inbreeding"], expected["F"], rtol=0, atol=1e-6)
    assert_allclose(listed["gebv"], expected["ebv"], rtol=0, atol=1e-3)
