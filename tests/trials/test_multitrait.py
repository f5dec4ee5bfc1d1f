"""`multitrait`: secondary traits, what may not leak, and an index."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from tests.trials.made_up import Lines, compound, run

SD = np.sqrt([0.15, 0.6, 0.4])
GENETIC = np.outer(SD, SD) * np.array([[1, 0.8, 0], [0.8, 1, -0.3], [0, -0.3, 1]])
LINES = Lines(GENETIC, np.diag(1 - SD**2), lines=400, markers=300)
TABLE = LINES.wide.set_axis(["y", "aid", "other"], axis=1)
HELD_OUT = np.arange(len(TABLE)) % 4 == 0
FOLDS = pd.DataFrame({"fold": np.where(HELD_OUT, 1, np.nan)}, TABLE.index)


def predicted(folder, table, trait="y", **keys):
    keys |= {"genotypes": LINES.genotypes, "phenotypes": table, "folds": FOLDS, "outliers": "keep"}
    found = run(folder, keys, ["multitrait"]).read("predictions")
    return found[found.trait == trait].set_index("id").predicted


def changed(table, traits, rows):
    table = table.copy()
    table.loc[rows, traits] = table.loc[rows, traits].to_numpy()[::-1]
    return table


def test_only_a_secondary_trait_of_the_held_out_reaches_a_prediction(tmp_path):
    keys = {"traits": ["y", "aid", "other"], "secondary": "aid"}
    plain = predicted(tmp_path / "a", TABLE, **keys)
    assert_allclose(
        predicted(tmp_path / "b", changed(TABLE, ["y", "other"], HELD_OUT), **keys), plain
    )
    spoilt = changed(TABLE, ["aid"], HELD_OUT)
    assert not np.allclose(predicted(tmp_path / "c", spoilt, **keys), plain, atol=0.01)
    itself = [
        predicted(tmp_path / name, t, "aid", **keys) for name, t in (("a", TABLE), ("c", spoilt))
    ]
    assert_allclose(*itself)
    alone = predicted(tmp_path / "d", TABLE)
    assert plain.corr(LINES.values.E0) > alone.corr(LINES.values.E0) + 0.1


def test_a_cell_is_fitted_again_when_another_trait_changes(tmp_path):
    first = predicted(tmp_path, TABLE)
    again = predicted(tmp_path, changed(TABLE, ["aid"], ~HELD_OUT))
    assert not np.allclose(first, again, atol=0.01)


def test_candidates_records_update_them_as_the_textbook_does(tmp_path):
    method = {"method": "multitrait", "covariance": "unstructured"}
    training, keys = TABLE[~HELD_OUT], {"traits": ["y", "aid"], "secondary": "aid"}
    dgp.fit(LINES.genotypes[~HELD_OUT], training, method=method, output=tmp_path / "m", **keys)
    model, candidates = dgp.load_model(tmp_path / "m"), LINES.genotypes[HELD_OUT]
    records = TABLE[HELD_OUT][1:]
    before, after = (
        model.predict(candidates, **given).set_index(["trait", "id"]).sort_index()
        for given in ({}, {"phenotypes": records})
    )
    assert_allclose(after.gebv["aid"], before.gebv["aid"])
    assert after.gebv["y"].iloc[0] == pytest.approx(before.gebv["y"].iloc[0])
    assert (after.reliability["y"] > before.reliability["y"])[1:].all()
    table, one = model.table("covariances"), records.index[0]
    genetic, residual = (
        table.pivot_table(c, "first", "second").to_numpy() for c in ("genetic", "residual")
    )
    mean = LINES.genotypes[~HELD_OUT].mean()
    centred = (LINES.genotypes.loc[[*training.index, one]] - mean).to_numpy()
    G = centred @ centred.T / (mean * (1 - mean / 2)).sum()
    V = (np.kron(G, genetic) + np.kron(np.eye(len(G)), residual))[:-1, :-1]
    y = np.append(
        training[["aid", "y"]].to_numpy() - training[["aid", "y"]].mean().to_numpy(),
        records.aid[one] - training.aid.mean(),
    )
    assert after.gebv["y", one] == pytest.approx(
        np.kron(G, genetic)[-1, :-1] @ np.linalg.solve(V, y), abs=2e-3
    )
    with pytest.raises(dgp.InputError, match="none of the secondary traits, 'aid'"):
        model.predict(candidates, phenotypes=records[["other"]])
    with pytest.raises(dgp.InputError, match="Check its units"):
        model.predict(candidates, phenotypes=100 * records)


def test_an_index_has_the_reliability_that_its_errors_have():
    model = dgp.fit(LINES.genotypes, TABLE, method="multitrait")
    weights = {"y": 2.0, "aid": -1.0, "other": 0.5}
    ranked = model.predict(index=weights).set_index(["trait", "id"]).sort_index()
    table = model.table("covariances")
    genetic, residual = (
        table.pivot_table(c, "first", "second").to_numpy() for c in ("genetic", "residual")
    )
    V = np.kron(LINES.G, genetic) + np.kron(np.eye(len(TABLE)), residual)
    index, X = (
        np.array([weights[name] for name in sorted(weights)]),
        np.tile(np.eye(3), (len(TABLE), 1)),
    )
    links, inverse = np.kron(LINES.G, index @ genetic), np.linalg.inv(V)
    P = inverse - inverse @ X @ np.linalg.solve(X.T @ inverse @ X, X.T @ inverse)
    expected = np.vecdot(links @ P, links) / (index @ genetic @ index * np.diag(LINES.G))
    assert_allclose(ranked.reliability["index"], expected, atol=1e-6)


@pytest.mark.parametrize("covariance", ["shrunk", "unstructured", "compound", "diagonal", "factor"])
def test_a_duplicated_trait_is_named_and_left_out(covariance):
    table = TABLE[["y", "aid"]].assign(copy=3 + 2 * TABLE.y)[:150]
    model = dgp.fit(
        LINES.genotypes[:150], table, method={"method": "multitrait", "covariance": covariance}
    )
    assert "left out 'copy', which duplicates 'y'" in model.traits[0].notes
    gebv = model.predict().pivot_table("gebv", "id", "trait")
    assert gebv["copy"].corr(gebv.y) > 0.98


def test_traits_within_environments(tmp_path):
    lines = Lines(
        np.kron([[0.3, 0.45], [0.45, 0.8]], compound(3, 0.5)),
        np.diag([0.7] * 3 + [0.2] * 3),
        markers=400,
    )
    y, aid = (
        lines.long[lines.long.env.isin(names)]
        for names in np.split(lines.values.columns.to_numpy(), 2)
    )
    keys = lines.keys(phenotypes=y.assign(aid=aid.y.to_numpy()), secondary="aid")
    results = run(tmp_path, keys, ["gxe", "multitrait"], scheme="cv1", folds=3)
    summary = results.summary()
    assert summary.trait.tolist() == ["y", "y"] and summary.cor[1] > summary.cor[0] + 0.08
    assert {"y:E0", "aid:E2"} < set(results.read("covariances")["second"])
    records, new = keys["phenotypes"], lines.genotypes[90:]
    model = dgp.fit(**keys | {"phenotypes": records[records.id < "L0090"]}, method="multitrait")
    known = records[records.id >= "L0090"].replace({"env": {"E1": "elsewhere"}})
    before, after = (
        model.predict(new, **given).set_index("id") for given in ({}, {"phenotypes": known})
    )
    truth = lines.values[["E0", "E1", "E2"]].mean(axis=1)
    assert after.gebv.corr(truth) > before.gebv.corr(truth) + 0.05


def test_a_refit_of_one_trait_still_reads_the_others(tmp_path):
    keys = {"genotypes": LINES.genotypes[:100], "phenotypes": TABLE[:100]}
    results = run(tmp_path, keys, ["multitrait"], folds=2)
    one, whole = dgp.fit(from_run=results, trait="y"), dgp.fit(**keys, method="multitrait")
    assert_allclose(one.predict().gebv, whole.predict().query("trait == 'y'").gebv)
    with pytest.raises(dgp.InputError, match="multitrait cannot be a member"):
        dgp.fit(**keys, method={"method": "ensemble", "members": ["gblup", "multitrait"]})
