"""Hybrids from their parents: for every method, by combining abilities, and untested crosses."""

import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from tests import textbook
from tests.methods.quick import quick_parameters
from tests.trials.made_up import Factorial, kernel_of, run

TWO_POOLS, ONE_POOL = Factorial(), Factorial(sizes=(9, 9), pools=1)
NAMES = TWO_POOLS.records.dent + "x" + TWO_POOLS.records.flint


@pytest.mark.parametrize(
    "method", ["gblup", "gdblup", "ols", "kernel_ridge", "bayesb", "auto", "ensemble"]
)
def test_untested_crosses_have_the_values_that_their_genotypes_give(method, tmp_path):
    settings = {"method": method, **quick_parameters(method)}
    dgp.fit(**TWO_POOLS.keys(), method=settings, output=tmp_path / "model")
    model = dgp.load_model(tmp_path / "model")
    found = model.predict(crosses="all").set_index("id").sort_index()
    expected = model.predict(TWO_POOLS.hybrids.drop(NAMES), ploidy=2).set_index("id").sort_index()
    columns = ["predicted", "gebv", "reliability", "upper", "distance"]
    pd.testing.assert_frame_equal(found[columns], expected[columns], atol=1e-4)
    assert (found.parent1 + "x" + found.parent2 == found.index).all()
    assert found.predicted.corr(TWO_POOLS.values) > 0.8


def test_parents_give_what_the_hybrids_genotypes_would(tmp_path):
    own = {
        "genotypes": TWO_POOLS.hybrids.loc[NAMES],
        "phenotypes": TWO_POOLS.records[["y"]].set_axis(NAMES.rename("id")),
    }
    inbred = TWO_POOLS.keys(genotypes=TWO_POOLS.genotypes // 2)
    expected, *found = (
        run(tmp_path / str(k), keys, ["gdblup"], folds=2).read("predictions")
        for k, keys in enumerate([own, TWO_POOLS.keys(), inbred])
    )
    for table in found:
        assert_allclose(table.predicted, expected.predicted, atol=1e-6)


def test_combining_abilities_of_a_binary_trait_are_on_its_liability():
    records = TWO_POOLS.records.assign(y=TWO_POOLS.records.y > TWO_POOLS.records.y.median())
    model = dgp.fit(**TWO_POOLS.keys(phenotypes=records), method="gca_sca")
    assert 0.3 < model.traits[0].parameters["heritability"] < 1
    crosses = model.predict(crosses="all").set_index("id")
    assert crosses.predicted.between(0, 1, "neither").all()
    assert crosses.gebv.corr(TWO_POOLS.values) > 0.7


def test_outbred_parents_give_expected_dosages():
    outbred = TWO_POOLS.genotypes.mask(
        np.random.default_rng(0).random(TWO_POOLS.genotypes.shape) < 0.3, 1
    )
    first, second = (outbred.loc[TWO_POOLS.records[side]].to_numpy() for side in ("dent", "flint"))
    model = dgp.fit(**TWO_POOLS.keys(genotypes=outbred))
    assert_allclose(model.panel.mean, (first + second).mean(axis=0) / 2, atol=1e-6)
    listed = model.predict(crosses=TWO_POOLS.records[["flint", "dent"]]).set_index("id")
    assert listed.tested.all()
    assert_allclose(listed.gebv, model.predict().set_index("id").gebv[listed.index], atol=1e-5)


def test_one_pool_has_symmetric_terms():
    records, G = ONE_POOL.records, kernel_of(ONE_POOL.genotypes)
    (aa, ab), (ba, bb) = (
        [G.loc[records[j], records[k]].to_numpy() for k in ("dent", "flint")]
        for j in ("dent", "flint")
    )
    terms = [aa + ab + ba + bb, aa * bb + ab * ba, np.eye(len(records))]
    expected, _ = textbook.reml(
        records.y.to_numpy(), np.ones((len(records), 1)), lambda *v: np.tensordot(v, terms, 1), 3
    )
    turned = records.copy()
    turned.loc[::2, ["dent", "flint"]] = records.loc[::2, ["flint", "dent"]].to_numpy()
    model = dgp.fit(**ONE_POOL.keys(phenotypes=turned), method="gca_sca")
    found = [model.traits[0].parameters[name] for name in ("var_gca", "var_sca", "var_e")]
    assert found == pytest.approx(expected, abs=2e-3)
    untested = model.predict(crosses="all").set_index("id")
    assert len(untested) == len(ONE_POOL.all) - len(records)
    gca = model.table("combining_abilities").set_index("parent").gca
    assert_allclose(
        untested.gebv, gca[untested.parent1].to_numpy() + gca[untested.parent2].to_numpy()
    )


@pytest.mark.parametrize("method", ["gca_sca", "gblup"])
def test_new_parents_bring_their_genotypes(method, tmp_path):
    records, new = TWO_POOLS.records, ["D00", "D01", "F00"]
    known = records[~records.isin(new).any(axis=1)]
    dgp.fit(**TWO_POOLS.keys(phenotypes=known), method=method, output=tmp_path / "model")
    listed = TWO_POOLS.all.set_axis(["a", "b"], axis=1).reset_index(drop=True)
    with pytest.raises(dgp.InputError, match=r"no genotypes.*'D00', 'F00', 'D01'"):
        dgp.predict(tmp_path / "model", crosses=listed)
    found = dgp.predict(tmp_path / "model", TWO_POOLS.genotypes.loc[new], crosses=listed).set_index(
        "id"
    )
    own = dgp.predict(tmp_path / "model").set_index("id")
    assert_allclose(found.predicted[own.index], own.predicted, atol=1e-6)
    assert found.reliability["D00xF00"] < own.reliability.min() and len(found) == len(listed)


def test_a_matrix_among_the_parents_stands_for_their_genotypes(tmp_path):
    keys = TWO_POOLS.keys(genotypes=None, relationship=kernel_of(TWO_POOLS.genotypes))
    assert run(tmp_path, keys, ["gblup", "gca_sca"], folds=3).summary().cor.min() > 0.7
    crosses = dgp.fit(**keys, method="gca_sca").predict(crosses="all").set_index("id")
    assert crosses.predicted.corr(TWO_POOLS.values) > 0.8


def test_a_lone_tester_has_no_combining_ability():
    records = Factorial(sizes=(60, 1), tested=1)
    model = dgp.fit(**records.keys(), method="gca_sca")
    assert {name for name in model.traits[0].parameters if "var" in name} == {
        "var_gca_dent",
        "var_e",
    }


def test_faults_in_the_parents_are_named(caplog):
    with caplog.at_level(logging.WARNING):
        model = dgp.fit(**TWO_POOLS.keys(genotypes=TWO_POOLS.genotypes.drop("F03")))
    assert "'F03' have no genotypes" in caplog.text
    assert model.traits[0].n_records == (TWO_POOLS.records.flint != "F03").sum()
    twice = TWO_POOLS.records.assign(name=np.arange(len(NAMES)) // 2)
    with pytest.raises(dgp.InputError, match="'0' different parents"):
        dgp.fit(**TWO_POOLS.keys(phenotypes=twice, id="name"))
    with pytest.raises(dgp.InputError, match="--parents"):
        dgp.fit(TWO_POOLS.hybrids, TWO_POOLS.values.rename("y"), method="gca_sca")
    with pytest.raises(dgp.InputError, match="of one pool"):
        dgp.fit(**TWO_POOLS.keys(), method="gca_sca").predict(
            crosses=pd.DataFrame({"a": ["D00"], "b": ["D01"]})
        )
