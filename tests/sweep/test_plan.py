"""`dgp.plan` is a Dask collection, whose result is that of `dgp.run`."""

import dask
import pytest
from dask.callbacks import Callback

import dgp
from dgp.cluster.distributed import local_client
from dgp.runs.folder import RunFolder
from tests.support import assert_same_results

METHODS = ["gblup", "ridge", {"method": "bayesc", "iterations": 60, "burn_in": 20}]


def test_a_plan_is_inspected_and_then_computed(study):
    plan = dgp.plan(study.sweep(METHODS), study.folder / "planned", workers=2)
    assert dask.is_dask_collection(plan) and not (plan.path / "cache/cells").exists()
    assert plan.estimate == dgp.run(study.sweep(METHODS), plan.path, workers=2, dry_run=True)
    assert repr(plan) == f"<Plan: 36 of 36 cells to fit, in {len(plan.dask)} tasks>"
    ran = []
    with Callback(posttask=lambda key, *_: ran.append(key)):
        results = plan.compute()
    assert len(ran) >= len(plan.dask)
    assert_same_results(results, study.run(methods=METHODS))
    labels = ["dataset", "trait", "method", "repeat", "fold"]
    assert plan.cells[labels].values.tolist() == results.read("metrics")[labels].values.tolist()
    assert_same_results(plan.compute(), study.run(methods=METHODS))


def test_planning_keeps_earlier_results_and_leaves_out_their_cells(study):
    earlier = study.run(methods=["gblup"])
    plan = dgp.plan(study.sweep(), earlier.path, report=True)
    assert plan.cells.groupby("method")["done"].all().to_dict() == {"gblup": True, "ridge": False}
    assert not any("gblup" in str(key) for key in plan.dask)
    assert set(dgp.load_results(earlier.path).summary()["method"]) == {"gblup"}
    [methods] = dask.compute(dask.delayed(lambda results: results.summary()["method"])(plan))
    assert set(methods) == {"gblup", "ridge"} and (plan.path / "report.html").exists()
    assert len(dgp.plan(study.sweep(), plan.path).persist().compute().summary()) == 4


def test_a_plan_fits_nothing_in_a_folder_that_a_run_holds(study):
    plan = dgp.plan(study.sweep(), study.folder / "out")
    with RunFolder(plan.path).claimed(), pytest.raises(dgp.InputError, match="Another run"):
        plan.compute()
    assert not (plan.path / "cache/kernels").exists()


@pytest.mark.usefixtures("forked")
def test_a_plan_is_made_for_the_current_client_and_runs_there(study):
    with local_client(1, 10**9) as client:
        with client.as_current():
            plan = dgp.plan(study.sweep(), study.folder / "planned")
        assert plan.__dask_scheduler__ == client.get
        submitted = client.compute(plan).result()
        assert_same_results(submitted, study.run())
        assert_same_results(dgp.plan(study.sweep(), plan.path, client).compute(), study.run())


def test_a_plan_is_drawn(study):
    pytest.importorskip("graphviz")
    from dask.dot import to_graphviz

    drawing = to_graphviz(dgp.plan(study.sweep(), study.folder / "out").dask).source
    assert "fit_cells-gblup" in drawing and "results" in drawing
