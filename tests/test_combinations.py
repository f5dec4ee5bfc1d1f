"""Each pair of features does what the table in docs/reference/combinations.md says."""

import os
import sys
from itertools import combinations
from pathlib import Path

import dask
import numpy as np
import pytest

import dgp
from dgp.cluster.distributed import local_client
from dgp.report import write_report
from tests.conftest import START_METHOD
from tests.pairs import FEATURES, Pairing

PAGE = Path(__file__).parents[1] / "docs/reference/combinations.md"
THOROUGH = bool(os.environ.get("DGP_TEST_THOROUGH"))
PLACES = "Beyond memory", "Cluster"
IN_MEMORY = {"gca_sca", "lasso", "bayesb"}  # as the table's notes say


def documented():
    """Whether each pair works."""
    lines = PAGE.read_text().split("\n\n")[2].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {
        (column, row[0]): {"yes": True, "refused": False}[cell.split()[0]]
        for row in rows
        for column, cell in zip(header[1:], row[1:], strict=True)
        if cell
    }


def cases():
    for pair, works in documented().items():
        further = [PLACES[:1], PLACES[1:], PLACES] * (THOROUGH and pair[1] not in PLACES)
        for features in (pair + places for places in [(), *further]):
            yield pytest.param(features, works, id="+".join(features))


@pytest.fixture(scope="module")
def cluster(fork_server):
    start = {START_METHOD: "forkserver" if sys.platform == "linux" else "spawn"}
    with dask.config.set(start), local_client(2, 2 * 10**9) as client:
        yield client


def test_the_table_has_every_pair():
    assert set(documented()) == set(combinations(FEATURES, 2)) - {PLACES}


@pytest.mark.parametrize(("features", "works"), list(cases()))
@pytest.mark.slow
def test_a_pair_works_or_is_refused_at_once(features, works, tmp_path, request):
    study = Pairing(features, THOROUGH)
    client = request.getfixturevalue("cluster") if "Cluster" in features else None
    if not works:
        with pytest.raises(dgp.InputError, match="cannot be used with"):
            study.run(tmp_path / "run", client)
        with pytest.raises(dgp.InputError, match="cannot be used with"):
            study.fit(study.methods[0], tmp_path / "model", client)
        assert not any(tmp_path.iterdir())
        return
    results = study.run(tmp_path / "run", client)
    metrics = results.read("metrics")
    assert results.read("failures").to_dict("records") == []
    assert set(metrics["method"]) == set(study.methods)
    # On so few records the lasso may select no marker. It then says so, and has no correlation.
    is_empty = metrics["cor"].isna() & (metrics["method"] == "lasso")
    assert is_empty.sum() == results.read("notes")["message"].str.contains("no marker was").sum()
    assert (metrics["cor"][~is_empty] > 0.1).all()
    if "Beyond memory" in features:
        assert metrics["route"][~metrics["method"].isin(IN_MEMORY)].str.contains(" on ").all()
    if THOROUGH or "Beyond memory" in features:
        write_report(tmp_path / "run")
        assert all(name in (tmp_path / "run/report.html").read_text() for name in study.methods)
    for method in study.methods:
        study.fit(method, tmp_path / method, client)
        own, new = study.predict(method, tmp_path / method, client)
        assert set(new["id"]) == set(study.new) and np.isfinite(new["predicted"]).all()
        for trait in study.traits:
            assert own[own["trait"] == trait].set_index("id")["gebv"].corr(study.values) > 0.6
