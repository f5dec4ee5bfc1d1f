import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import dgp
from dgp.cli import main
from dgp.planning.resources import Limits
from dgp.relationships.genomic.product import marker_kernel
from dgp.relationships.pedigree.errors import errors_by_kernel, errors_by_markers
from tests.pedigrees.herd import fit_within
from tests.support import random_population

GIVEN = {"method": "gblup", "variances": {"g": 1.0, "e": 1.5}}
ROUTES = {"dense": Limits(), "krylov": Limits(most_in_pedigree=0, most_exact_entries=0)}
EXACT_KRYLOV = Limits(most_in_pedigree=0)


def by_id(ranked, ids):
    return ranked.set_index("id").loc[ids]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kernel", ["pedigree", "single_step"])
def test_everyone_is_ranked_as_the_textbook_has_it(herd, tmp_path, kernel, route):
    method, K = GIVEN | {"kernel": kernel}, herd.A if kernel == "pedigree" else herd.H()
    fit_within(ROUTES[route], **herd.keys(), method=method, output=tmp_path / "m")
    found, (values, errors) = by_id(dgp.predict(tmp_path / "m"), herd.ids), herd.blup(K, 1, 1.5)
    assert_allclose(found["gebv"], values, atol=1e-6)
    assert_allclose(found["inbreeding"], herd.A.diagonal() - 1, atol=1e-12)
    assert found["tested"].sum() == len(herd.recorded)
    assert_allclose(found["tested"].to_numpy().nonzero()[0], herd.recorded)
    reliability = 1 - errors / K.diagonal()
    if route == "dense":
        assert_allclose(found[["pev", "reliability"]].T, [errors, reliability], atol=1e-7)
    else:  # in so small and inbred a herd, much of a value is lost in the mean
        assert np.corrcoef(found["reliability"], reliability)[0, 1] > 0.85
        assert np.abs(found["reliability"] - reliability).mean() < 0.12


@pytest.mark.parametrize("kernel", ["pedigree", "single_step"])
def test_a_small_fit_by_products_has_the_dense_variances_and_errors(herd, tmp_path, kernel):
    again = herd.phenotypes[::2].assign(y=lambda t: t["y"] + np.sin(np.arange(len(t))))
    keys = herd.keys(phenotypes=pd.concat([herd.phenotypes, again]), covariates=None, random="herd")
    method = {"method": "gblup", "kernel": kernel}
    dense = dgp.fit(**keys, method=method).traits[0].parameters
    found = fit_within(EXACT_KRYLOV, **keys, method=method).traits[0].parameters
    for name in "var_g", "var_individual", "var_herd", "var_e", "log_likelihood":
        assert found[name] == pytest.approx(dense[name], rel=1e-4, abs=1e-3)

    fit_within(EXACT_KRYLOV, **herd.keys(), method=method | GIVEN, output=tmp_path / "m")
    K = herd.A if kernel == "pedigree" else herd.H()
    errors, own = herd.blup(K, 1, 1.5)[1], by_id(dgp.predict(tmp_path / "m"), herd.ids)
    assert_allclose(own[["pev", "reliability"]].T, [errors, 1 - errors / K.diagonal()], atol=1e-4)
    rows = pd.DataFrame({"id": ["A00", "A150"], "sire": ["A1", ""], "dam": ["A2", ""]})
    among_new = by_id(dgp.predict(tmp_path / "m", pedigree=rows), "A150")
    assert among_new["pev"] == pytest.approx(own["pev"]["A150"])


@pytest.mark.parametrize("route", ROUTES)
def test_offspring_known_by_their_parents_are_as_if_they_had_been_in_the_pedigree(herd, route):
    new = pd.DataFrame({"id": ["N2", "N1"], "sire": ["N1", "A150"], "dam": ["A90", "A140"]})
    before, after = (
        fit_within(ROUTES[route], **herd.keys(pedigree=pedigree), method=GIVEN)
        for pedigree in (herd.pedigree, pd.concat([herd.pedigree, new]))
    )
    found, expected = before.predict(pedigree=new), after.predict()
    assert len(found) == 2
    columns = ["predicted", "gebv", "reliability", "inbreeding"]
    assert_allclose(*(by_id(side, new["id"])[columns] for side in (found, expected)), atol=1e-6)


@pytest.mark.parametrize("route", ROUTES)
def test_the_models_own_genotypes_give_its_own_values(herd, route):
    model = fit_within(ROUTES[route], **herd.keys(), method=GIVEN)
    ids = herd.genotypes.index
    own, again = by_id(model.predict(), ids), by_id(model.predict(herd.genotypes), ids)
    assert_allclose(again["gebv"], own["gebv"], atol=1e-6)
    if route == "dense":
        assert_allclose(again["reliability"], own["reliability"], atol=1e-6)


@pytest.mark.parametrize("route", ROUTES)
def test_new_genotypes_come_close_to_a_new_fit(herd, route):
    young, old = herd.ids[-12:], herd.ids[:-12]
    keys = herd.keys(genotypes=herd.genotypes.drop(young), pedigree=herd.pedigree[:-12])
    model = fit_within(ROUTES[route], **keys, method=GIVEN)
    expected = by_id(fit_within(ROUTES[route], **herd.keys(), method=GIVEN).predict(), young)
    both = by_id(model.predict(herd.calls.drop(old), pedigree=herd.pedigree[-12:]), young)
    alone = by_id(model.predict(herd.calls.drop(old)), young)
    parents = by_id(model.predict(pedigree=herd.pedigree[-12:]), young)
    gaps = [np.std(side["gebv"] - expected["gebv"]) for side in (both, alone, parents)]
    assert gaps[0] < gaps[1] < 0.05 < gaps[2]
    assert_allclose(both["reliability"], expected["reliability"], atol=0.04)
    one = model.predict(herd.calls.loc[young[:1]], pedigree=herd.pedigree[-12:], ambiguous="keep")
    assert by_id(one, young[0])["gebv"] == pytest.approx(both["gebv"].iloc[0])


def test_marker_effects_give_the_values_of_the_genotyped_without_blending(herd):
    model = dgp.fit(**herd.keys(blending=0))
    effects = model.effects().set_index("marker")["effect"]
    sums = herd.genotypes[effects.index] @ effects
    assert np.ptp(by_id(model.predict(), sums.index)["gebv"] - sums) < 1e-8


def test_an_offspring_of_genotyped_candidates_gets_their_mean(herd):
    model = dgp.fit(**herd.keys(), method=GIVEN)
    mates = herd.calls.iloc[[1, 2]].set_axis(["S", "D"])
    family = pd.DataFrame({"id": ["C"], "sire": "S", "dam": "D"})
    found = by_id(model.predict(mates, pedigree=family, ambiguous="keep"), ["S", "D", "C"])
    assert found["gebv"]["C"] == pytest.approx(found["gebv"][:2].mean())
    assert found["reliability"]["C"] < found["reliability"][:2].mean()


def test_missing_calls_lower_a_candidates_reliability(herd):
    model, calls = dgp.fit(**herd.keys(), method=GIVEN), herd.calls[-6:].rename(index=str.lower)
    sparse = calls.mask(np.random.default_rng(0).random(calls.shape) < 0.7)
    whole, part = (model.predict(c, ambiguous="keep")["reliability"] for c in (calls, sparse))
    assert part.mean() < 0.6 * whole.mean()


def test_a_blend_of_a_and_h_keeps_the_genotypes(herd):
    members = [{"method": "gblup", "kernel": "pedigree"}, "gblup"]
    model = dgp.fit(**herd.keys(), method={"method": "ensemble", "members": members})
    own, again = (by_id(model.predict(g), herd.genotypes.index) for g in (None, herd.genotypes))
    assert_allclose(again["gebv"], own["gebv"], atol=1e-6)


def test_a_marker_method_says_whom_it_leaves_out(herd, caplog):
    model, plain = (dgp.fit(**herd.keys(**k), method="ridge") for k in ({}, {"pedigree": None}))
    assert "'ridge' cannot use the records of the" in caplog.text
    pd.testing.assert_frame_equal(model.predict().drop(columns="inbreeding"), plain.predict())
    with pytest.raises(dgp.InputError, match="needs markers, and the data set has only a pedigree"):
        dgp.fit(**herd.keys(genotypes=None), method="ridge")


def test_a_model_may_have_traits_on_markers_and_on_the_pedigree(herd, tmp_path):
    from dgp.cluster import open_executor
    from dgp.formats import with_frames
    from dgp.methods.registry import make_method
    from dgp.selection.fitting import fit_model
    from dgp.study.catalog import make_dataset

    keys = herd.keys(phenotypes=herd.phenotypes.assign(z=lambda t: -t["y"]), traits=["y", "z"])
    methods = {
        "y": make_method("gblup"),
        "z": make_method({"method": "gblup", "kernel": "gaussian"}),
    }
    with open_executor(workers=1) as executor:
        fit_model(make_dataset(with_frames(keys), tmp_path), methods, 1, executor).save(
            tmp_path / "m"
        )
    own, again = (dgp.predict(tmp_path / "m", given) for given in (None, herd.genotypes))
    assert own.groupby("trait").size().tolist() == [len(herd.ids), len(herd.genotypes)]
    both = own.merge(again, on=["id", "trait"])
    assert_allclose(
        both[["gebv_x", "adjusted_mean_x"]], both[["gebv_y", "adjusted_mean_y"]], atol=1e-6
    )
    assert both.groupby("id")["n_records_x"].nunique().max() == 1


@pytest.mark.parametrize("route", ROUTES)
def test_repeated_records_random_effects_and_a_transform(herd, route):
    again = herd.phenotypes.assign(y=herd.phenotypes["y"] + np.sin(np.arange(len(herd.recorded))))
    keys = herd.keys(phenotypes=pd.concat([herd.phenotypes, again]), covariates=None, random="herd")
    model = fit_within(ROUTES[route], **keys, transform="ordered_quantile")
    assert {"var_g", "var_individual", "var_herd"} <= set(model.traits[0].parameters)
    found = by_id(model.predict(), herd.ids)
    assert found["reliability"].between(0, 1).all() and found["n_records"].max() == 2
    own = (found["genetic"] - found["gebv"]).abs()
    assert own[~found["tested"]].max() < 1e-9 < own[found["tested"]].min()


def test_a_run_on_tables_is_refitted_from_its_cache(herd, tmp_path):
    entry = {"datasets": [{"name": "herd", **herd.keys()}], "methods": ["gblup"]}
    run = dgp.run(entry, tmp_path / "run")
    assert "r, ungenotyped" in (tmp_path / "run/report.html").read_text()
    left, right = dgp.fit(from_run=run).predict(), dgp.fit(**herd.keys()).predict()
    pd.testing.assert_frame_equal(left, right)


def test_the_commands_take_a_pedigree(herd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    herd.pedigree.to_csv("ped.txt", sep=" ", header=False, index=False)
    herd.phenotypes.to_csv("p.csv")
    (tmp_path / "new.csv").write_text("id,sire,dam\nN,A150,A140\n")
    for command in (
        "fit --phenotypes p.csv --pedigree ped.txt --covariate herd -o m",
        "predict m -o list.csv",
        "predict m --pedigree new.csv -o list.csv",
    ):
        outcome = CliRunner().invoke(main, command.split())
        assert outcome.exit_code == 0, outcome.output
    assert pd.read_csv("list.csv")["inbreeding"][0] == pytest.approx(herd.A[150, 140] / 2)
    with pytest.raises(dgp.InputError, match="pedigree alone"):
        dgp.predict("m", herd.genotypes)


@pytest.mark.parametrize("scale", [0, 1, 1e4])
def test_genomic_errors_agree_in_both_spaces(scale):
    markers = random_population(1, 50, 80).markers
    G, weights = marker_kernel(markers, "additive"), scale * (np.arange(50) % 3)
    expected = np.linalg.solve(np.eye(50) + 0.7 * G * weights, 0.7 * G).diagonal()
    assert_allclose(errors_by_kernel(G, weights, 0.7), expected, atol=1e-3)
    assert_allclose(
        errors_by_markers(markers, weights, 0.7), expected, atol=1e-3 + 0.3 * (scale > 1)
    )
