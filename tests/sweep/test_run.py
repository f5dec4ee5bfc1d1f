import logging
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import dgp
from dgp.methods.penalised.ridge import Ridge
from dgp.planning.resources import Limits
from dgp.runs.folder import RunFolder
from dgp.runs.monitor import TaskMonitor
from tests.routes import run_within
from tests.support import KEYS, assert_same_results, random_population, random_set


def archives(results):
    return {path.name for path in results.path.glob("cache/cells/*/*.zip")}


def test_tables_are_complete_and_behind_dask(study):
    results = study.run()
    assert isinstance(results.metrics, dd.DataFrame)
    assert len(results.metrics) == 2 * 2 * 2 * 3
    predictions = results.predictions.compute()
    assert len(predictions) == 2 * 2 * (80 + 72)
    assert not predictions.duplicated(["trait", "method", "repeat", "id"]).any()
    assert list(predictions.columns[5:]) == [
        *("id", "record", "observed", "predicted", "lower", "upper", "sex")
    ]
    by_cell = results.tuning.compute().groupby(KEYS)["chosen"]
    assert (by_cell.size() == 100).all() and (by_cell.sum() == 1).all()
    assert results.metrics[["trait", "cor"]].groupby("trait").mean().compute()["cor"].min() > 0.2
    assert len(results.failures) == 0
    saved = pd.read_csv(results.path / "summary.csv")
    pd.testing.assert_frame_equal(saved, dgp.load_results(results.path).summary())


def test_metrics_follow_from_the_predictions(study):
    results = study.run()
    predictions, metrics = results.read("predictions"), results.read("metrics").set_index(KEYS)
    for key, own in predictions.groupby(KEYS):
        y, fitted = own["observed"], own["predicted"]
        top, rmse = round(len(own) / 10), np.sqrt(np.mean((y - fitted) ** 2))
        expected = {
            "cor": stats.pearsonr(y, fitted)[0],
            "spearman": stats.spearmanr(y, fitted)[0],
            "rmse": rmse,
            "mae": np.mean(abs(y - fitted)),
            "nrmse": rmse / y.mean(),
            "slope": stats.linregress(fitted, y).slope,
            "top_overlap": len(y.nlargest(top).index.intersection(fitted.nlargest(top).index))
            / top,
            "coverage": y.between(own["lower"], own["upper"]).mean(),
        }
        assert metrics.loc[key, list(expected)].tolist() == pytest.approx(list(expected.values()))
    folds = predictions.groupby(KEYS)
    predictions["observed"] -= folds["observed"].transform("mean")
    predictions["predicted"] = folds["predicted"].transform(stats.zscore)
    pooled = predictions.groupby(KEYS[:4]).apply(lambda own: own["observed"].corr(own["predicted"]))
    summary = results.summary().set_index(KEYS[:3]).sort_index()
    assert_allclose(summary["cor_pooled"], pooled.groupby(KEYS[:3]).mean())
    assert_allclose(summary["rmse_sd"], metrics.groupby(KEYS[:3])["rmse"].std())


def test_covariate_effects_are_taken_out_before_scoring(study):
    before = study.run("before")
    study.phenotypes.loc[study.phenotypes["sex"] == "M", ["height", "yield"]] += 100
    study.save()
    after = study.run("after")
    for name in "cor", "rmse", "coverage":
        assert_allclose(after.read("metrics")[name], before.read("metrics")[name], atol=1e-6)
    effects = after.read("parameters").query("name == 'effect:sex=M'")["value"]
    assert_allclose(effects, 103, atol=1)


def test_a_level_unseen_in_training_is_scored_within_itself(study):
    study.phenotypes["site"] = np.repeat(list("abcd"), 20)
    study.phenotypes[["site"]].to_csv(folds := study.folder / "folds.csv")
    study.save()
    before = study.run("before", covariates=["sex", "site"], folds=folds)
    study.phenotypes.loc[study.phenotypes["site"] == "a", "height"] += 50
    study.save()
    after = study.run("after", covariates=["sex", "site"], folds=folds)
    assert_allclose(after.read("metrics")["cor"], before.read("metrics")["cor"], atol=1e-6)
    assert after.read("metrics")["rmse"].isna().all()
    assert after.read("notes")["message"].str.contains("unseen").any()


@pytest.fixture(params=["eigen", "lanczos"])
def run(request, study):
    """Runs the study's sweep on each route."""
    lanczos = Limits(most_for_path_eigen=0, most_for_reml_eigen=0)
    limits = lanczos if request.param == "lanczos" else Limits()

    def run(output, workers=None, **keys):
        results = run_within(limits, study.sweep(**keys), study.folder / output, workers=workers)
        assert request.param in set(results.read("metrics")["route"])
        return results

    return run


def test_shuffling_the_rows_of_the_files_changes_nothing(study, run):
    before = run("before")
    study.genotypes = study.genotypes.sample(frac=1, random_state=1)
    study.phenotypes = study.phenotypes.sample(frac=1, random_state=2)
    study.save()
    assert_same_results(before, run("after"))


def test_the_cut_into_batches_changes_nothing(study, run):
    runs = [run(f"{n}", workers=n) for n in (1, 12)]
    assert len(archives(runs[0])) < len(archives(runs[1]))
    assert_same_results(*runs)


@pytest.mark.parametrize("transform", ["none", "ordered_quantile"])
def test_held_out_phenotypes_do_not_reach_their_predictions(study, run, transform):
    def first_fold(output):
        predictions = run(output, transform=transform).read("predictions")
        return predictions.query("repeat == 1 and fold == 1")

    before = first_fold("before")
    study.phenotypes.loc[before["id"].unique(), ["height", "yield"]] *= -7
    study.save()
    after = first_fold("after")
    assert (abs(after["observed"] - before["observed"]) > 0.01).all()
    sides = ["predicted", "lower", "upper"]
    assert_allclose(after[sides], before[sides], rtol=1e-9)


def test_two_processes_give_the_results_of_threads(study):
    from distributed import Client, LocalCluster

    sweep = study.sweep()
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        assert_same_results(study.run(), dgp.run(sweep, study.folder / "cluster", client))
        assert client.status == "running"


def test_a_second_run_fits_only_what_is_new(study, caplog):
    first = archives(study.run(methods=["gblup"], traits=["height"]))
    assert archives(study.run(methods=["gblup"], traits=["height"])) == first
    [tile] = study.folder.glob("out/cache/kernels/*-additive/*")
    written = tile.stat().st_mtime_ns
    with caplog.at_level(logging.INFO, "dgp"):
        extended = study.run()
    assert "6 of 24 cells are already done" in caplog.text
    assert archives(extended) > first
    assert tile.stat().st_mtime_ns == written
    assert_same_results(extended, study.run("fresh"))


@pytest.mark.parametrize("change", ["phenotype", "genotype", "parameter", "seed", "weights"])
def test_nothing_stale_is_reused(study, change):
    before = study.run().read("predictions")
    sweep = study.sweep(weights=None) if change == "weights" else study.sweep()
    if change == "phenotype":
        study.phenotypes.iloc[20, 0] += 5
    elif change == "genotype":
        study.genotypes.iloc[:40, 3] = 1
    elif change == "parameter":
        sweep["methods"] = ["gblup", {"method": "ridge", "predictors": "centered"}]
    elif change == "seed":
        sweep["seed"] = 2
    study.save()
    again = dgp.run(sweep, study.folder / "out", report=False)
    assert not again.read("predictions").equals(before)
    assert_same_results(again, dgp.run(sweep, study.folder / "fresh", report=False))


def test_a_failed_cell_is_recorded_spares_the_rest_and_is_tried_again(study, monkeypatch):
    fit = Ridge.fit

    def failing_on_short_sets(self, batch):
        if any(len(training.records) < 52 for training in batch.sets):
            raise ZeroDivisionError("oops")
        return fit(self, batch)

    with monkeypatch.context() as patch:
        patch.setattr(Ridge, "fit", failing_on_short_sets)
        results = study.run()
    failures = results.read("failures")
    assert set(zip(failures["trait"], failures["reason"], strict=True)) == {
        ("yield", "ZeroDivisionError: oops")
    }
    assert len(results.read("metrics")) == 24 - len(failures)
    assert_same_results(study.run(), study.run("fresh"), ["metrics", "failures"])


def test_one_unreadable_data_set_does_not_stop_the_rest(study):
    sweep = study.sweep()
    sweep["datasets"].append(study.dataset(name="lost", phenotypes="nowhere.csv"))
    results = dgp.run(sweep, study.folder / "out", report=False)
    [failure] = results.read("failures").to_dict("records")
    assert failure["dataset"] == "lost" and "nowhere.csv" in failure["reason"]
    assert set(results.summary()["dataset"]) == {"study"}


def test_what_was_left_out_is_listed(study):
    study.genotypes["m3"] = 1
    study.phenotypes = study.phenotypes.drop("L9")
    study.save()
    assert sorted(study.run(methods=["gblup"]).read("exclusions").to_numpy().tolist()) == [
        ["study", "marker", "m3", "constant"],
        ["study", "sample", "L9", "not in the phenotypes"],
    ]


def test_holdout_and_folds_from_a_file(study):
    holdout = {"scheme": "holdout", "share": 0.25, "repeats": 2}
    metrics = study.run("a", ["gblup"], holdout, traits="height").read("metrics")
    assert metrics[["repeat", "n_train", "n_test"]].to_numpy().tolist() == [
        [1, 60, 20],
        [2, 60, 20],
    ]
    folds = pd.DataFrame(
        {"a": [3, 7] * 40, "fold2": ["x", "y", None, "y"] * 20}, study.phenotypes.index
    )
    folds[::-1].to_csv(study.folder / "folds.csv")
    results = study.run("b", ["gblup"], traits="height", folds=study.folder / "folds.csv")
    cells = results.read("metrics")[["repeat", "fold", "n_test"]].to_numpy().tolist()
    assert cells == [[1, 3, 40], [1, 7, 40], [2, 1, 20], [2, 2, 40]]
    assert results.read("predictions").query("id == 'L0'")["fold"].tolist() == [3, 1]


def test_leave_one_out_is_ranked_by_the_pooled_correlation(study):
    [row] = study.run("out", ["gblup"], {"folds": 80}, traits="height").summary().to_dict("records")
    assert np.isnan(row["cor"]) and row["cor_pooled"] > 0.3


def test_a_supplied_matrix_is_joined_by_id_and_stands_for_markers(study):
    dgp.write_kernel(study.folder / "genotypes.csv", path := study.folder / "G.csv")
    pd.read_csv(path, index_col=0).sample(frac=1, random_state=0).to_csv(path)
    methods = ["gblup", {"method": "ridge", "predictors": "relationship"}]
    from_matrix = study.run("matrix", [*methods, "gdblup"], genotypes=None, relationship=path)
    assert_same_results(from_matrix, study.run("markers", methods))
    assert from_matrix.manifest["datasets"]["study"]["skipped"] == {
        "gdblup": "dominance needs markers"
    }


def test_users_text_survives(study):
    names = ["007", "1E5", "NA", "24×37", "=1+1", *study.phenotypes.index[5:]]
    study.genotypes.index = study.phenotypes.index = pd.Index(names, name="id")
    study.phenotypes = study.phenotypes.rename(columns={"height": "=cmd|x"})
    study.save()
    results = study.run("[out]*", name="../a b")
    assert set(results.predictions.compute()["id"]) == set(names)
    assert set(results.summary()["dataset"]) == {"../a b"}
    assert "../a b,'=cmd|x,gblup" in (results.path / "summary.csv").read_text()
    assert not (study.folder / "a b.parquet").exists()


def test_estimators_and_typed_sweeps_are_accepted(study):
    sweep = dgp.Sweep(datasets=[study.dataset()], methods=[dgp.Ridge(grid=[1, 10]), "gblup"])
    tuning = dgp.run(sweep, study.folder / "out", report=False).read("tuning")
    assert set(tuning["lambda"]) == {1, 10}


def test_checkpoints_follow_the_cell_and_not_its_seed(tmp_path):
    monitor = TaskMonitor(RunFolder(tmp_path), [])
    training = random_set(random_population(0, 20, 10), 0)
    first, second = (replace(training, key=key) for key in ("first", "second"))
    monitor.save(first, {"done": np.array([7])})
    assert monitor.load(first)["done"] == 7
    assert monitor.load(second) is None and monitor.load(replace(first, part=1)) is None
