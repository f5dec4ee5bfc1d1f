"""Scores that neither invent accuracy nor depend on what differs between folds."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import dgp
from dgp.cli import main
from dgp.report import compare_methods
from tests.methods.quick import METHODS_HERE, quick_parameters, small_data
from tests.support import KEYS


def run(folder, X, table, methods=("gblup",), validation=None, **keys):
    """`table` is indexed by the rows of X."""
    files = {key: folder / f"{key}.csv" for key in ("genotypes", "phenotypes")}
    pd.DataFrame(X.astype(int)).add_prefix("m").rename_axis("id").to_csv(files["genotypes"])
    table.rename_axis("id").to_csv(files["phenotypes"])
    sweep = {"datasets": [files | keys], "methods": methods, "validation": validation or {}}
    return dgp.run(sweep, folder / "out", workers=1, report=False)


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    """Three replicates in blocks of 6, of lines whose effects the markers do not explain."""
    rng, n = np.random.default_rng(0), 300
    line, block = np.concatenate([rng.permutation(n) for _ in range(3)]), np.arange(3 * n) // 6
    y = rng.normal(size=n)[line] + rng.normal(size=n // 2)[block] + rng.normal(size=3 * n) / 2
    methods = [{"method": m, "label": m, **quick_parameters(m)} for m in METHODS_HERE]
    table, keys = pd.DataFrame({"y": y, "block": block}, line), ("covariates", "categorical")
    folder = tmp_path_factory.mktemp("blocks")
    return run(folder, small_data(n)[0], table, methods, **dict.fromkeys(keys, "block"))


@pytest.mark.parametrize("method", METHODS_HERE)
@pytest.mark.slow
def test_small_blocks_invent_no_accuracy(blocks, method):
    row = blocks.summary().set_index("method").loc[method]
    assert abs(row.cor) < 0.12 and abs(row.cor_pooled) < 0.12  # two standard errors
    assert 0.86 < row.coverage < 0.94


def test_all_methods_are_scored_against_the_same_values(blocks):
    observed = blocks.read("predictions").pivot_table("observed", ["id", "record"], "method")
    assert observed.shape == (900, len(METHODS_HERE))
    assert (observed.nunique(axis=1) == 1).all()


def test_the_correlation_of_means_is_that_of_each_lines_mean(blocks):
    rows = blocks.read("predictions").query("method == 'ridge'")
    means = rows.groupby(["fold", "id"])[["observed", "predicted"]].mean().groupby("fold")
    expected = means.apply(lambda own: own.observed.corr(own.predicted))
    assert_allclose(blocks.read("metrics").query("method == 'ridge'").cor_means, expected)
    assert blocks.summary().set_index("method").cor_means["ridge"] == pytest.approx(expected.mean())


def test_a_constant_prediction_counts_as_no_accuracy(tmp_path):
    X, y = small_data()
    results = run(tmp_path, X, pd.DataFrame({"y": y}), [{"method": "lasso", "grid": [1e3]}, "ols"])
    assert results.read("metrics").query("method == 'lasso'").cor.isna().all()
    assert results.summary().loc[0, ["cor", "cor_pooled"]].tolist() == [0, 0]
    assert compare_methods(results).verdict.tolist() == ["best", "worse"]


def test_unseen_years_are_centred_and_pool_to_their_own_correlations(tmp_path):
    (X, y), year = small_data(240), np.arange(240) // 60
    noisy = y + np.random.default_rng(0).normal(0, 2, 240) + np.array([0, 90, -40, 300])[year]
    table, keys = pd.DataFrame({"y": noisy, "year": year}), ("covariates", "categorical")
    validation = {"scheme": "forward", "by": "year"}
    results = run(tmp_path, X, table, validation=validation, **dict.fromkeys(keys, "year"))
    assert results.summary().cor_pooled[0] == pytest.approx(
        results.read("metrics").cor.mean(), 0.03
    )
    rows = results.read("predictions")
    assert ((rows.observed - rows.predicted).groupby(rows.fold).mean().abs() < 0.5).all()


def test_leaving_one_out_of_noise_crowns_the_least_error_everywhere(tmp_path):
    X, noise = small_data(60, 30)[0], np.random.default_rng(1).normal(50, 1, (60, 6))
    table = pd.DataFrame(noise).add_prefix("y")
    results = run(tmp_path, X, table, ["ols", "gblup"], {"folds": 60})
    summary = results.summary().set_index(KEYS[:3]).sort_index()
    rows = results.read("predictions")
    squares = ((rows.observed - rows.predicted) ** 2).groupby([rows[k] for k in KEYS[:3]]).mean()
    assert_allclose(summary.rmse, np.sqrt(squares))
    assert_allclose(summary.nrmse, np.sqrt(squares) / noise.mean(axis=0).repeat(2))
    assert abs(summary.query("method == 'gblup'").cor_pooled.mean()) < 0.25
    assert set(compare_methods(results).query("rank == 1").method) == {"gblup"}
    assert {trait.method["method"] for trait in dgp.fit(from_run=results).traits} == {"gblup"}
    assert (
        "gblup has the best mean rank by its errors" in dgp.write_report(results.path).read_text()
    )


def test_tiny_unseen_families_are_ranked_by_their_errors_within(tmp_path):
    X, noise = small_data(80, 30)[0], np.random.default_rng(1).normal(50, 1, (80, 4))
    table = pd.DataFrame(noise).add_prefix("y").assign(fam=[f"f{k // 4}" for k in range(80)])
    validation = {"scheme": "group", "by": "fam"}
    results = run(tmp_path, X, table, ["ols", "gblup"], validation, covariates="fam")
    assert set(compare_methods(results).query("rank == 1").method) == {"gblup"}


def test_cells_with_and_without_a_score_share_a_table(tmp_path):
    X, y = small_data()
    table = pd.DataFrame({"once": np.append(y, y * np.nan), "twice": np.append(y, y[::-1])})
    table.index %= 80
    run(tmp_path, X, table, traits="once")
    metrics = run(tmp_path, X, table).read("metrics")
    assert metrics.groupby("trait").cor_means.count().to_dict() == {"once": 0, "twice": 5}


def test_gblups_reliabilities_are_mentioned_where_it_is_tied(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = small_data()
    results = run(tmp_path, X, pd.DataFrame({"y": y}), ["gblup", "lasso"], {"folds": 3})
    assert compare_methods(results).verdict.tolist() == ["best", "tied"]
    files = ["--genotypes=genotypes.csv", "--phenotypes=phenotypes.csv"]
    command = ["run", *files, "--method=gblup", "--method=lasso", "--folds=3", "-o", "out"]
    advice = "gblup is tied with the best on 'y', and also gives reliabilities"
    assert advice in CliRunner().invoke(main, command).stderr
    assert advice in CliRunner().invoke(main, ["fit", "--from-run=out", "-o", "model"]).stderr
    assert "and also gives reliabilities" in (tmp_path / "out/report.html").read_text()
