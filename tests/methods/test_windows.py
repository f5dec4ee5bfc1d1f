"""The Bayesian marker models' windows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dgp
from dgp.methods.bayesian.windows import cut_windows
from dgp.models.batch import Records
from dgp.solvers.gibbs.design import dense_design, pattern_design
from dgp.solvers.gibbs.sampler import MarkerSampler
from dgp.solvers.gibbs.schedule import Schedule
from dgp.solvers.gibbs.windows import Windows
from tests.gibbs_support import PRIORS, linked_calls, make_lane
from tests.mapping import write_mapped
from tests.methods.test_bayesian import TRAINING, fit, method, with_calls


@pytest.mark.parametrize(
    ("chromosome", "position", "span", "expected"),
    [
        ("22211", [1, 2, 3, 1, 2], None, [[0, 1], [2], [3, 4]]),
        ("12121", [9, 1, 3, 2, 5], None, [[2, 4], [0], [1, 3]]),
        ("11111", [1, 9, 10, 11, 45], 10, [[0, 1, 2], [3], [4]]),
        ("11111", [0, 7, 0, 0, 8], 10**30, [[1, 4], [0, 2], [3]]),
        ([""] * 5, [0] * 5, 10, [[0, 1], [2, 3], [4]]),
    ],
)
def test_windows_follow_the_map(chromosome, position, span, expected):
    windows = cut_windows(np.array(list(chromosome)), np.array(position), 2, span)
    assert [w.tolist() for w in np.split(windows.markers, windows.edges[1:-1])] == expected


@pytest.mark.parametrize("dense", [False, True])
def test_the_tallies_are_those_of_the_draws(dense):
    rng, n, p = np.random.default_rng(0), 50, 75
    calls, mean, markers = linked_calls(rng, n, p)
    design = dense_design([markers], p, n) if dense else pattern_design([calls], mean, np.arange(n))
    window = np.append(np.arange(60) // 20, rng.permutation(15) // 2 + 3)  # some out of order
    lanes = [make_lane(rng, rng.permutation(n)[5:], rng.normal(size=n - 5), k) for k in range(2)]
    schedule, done = Schedule(250, 50, most_draws=200, most_effect_draws=200), 0
    sampler = MarkerSampler(PRIORS["bayesc"], design, n, lanes, schedule, Windows.of(window))
    while done < schedule.iterations:
        done = sampler.advance(done)
    for k, lane in enumerate(lanes):
        found = sampler.result(k)
        draws = [found["effect_draws"] * (window == w) for w in range(window.max() + 1)]
        assert_array_equal(found["occupied"], np.any(draws, axis=2).sum(axis=1))
        genetic = np.array(draws)[:, schedule.window_draws] @ markers[:, lane.rows]
        assert_allclose(found["window_variance"], genetic.var(axis=2).sum(axis=1), rtol=1e-4)


def test_a_window_finds_the_locus_that_its_markers_share():
    rng, n = np.random.default_rng(2), 300
    calls = rng.binomial(2, 0.4, (200, n)).astype(np.int8)
    locus = calls[45].copy()
    calls[43:48] = locus
    calls[range(43, 48), range(5)] = np.where(locus[:5] == 1, 2, 1)  # each errs by one copy
    calls[44] = 2 - calls[44]
    everyone = Records(np.arange(n), np.ones((n, 1)), np.ones(n))
    response = locus + rng.normal(size=n)
    training = replace(TRAINING, records=everyone, response=response, held_out=everyone[:0])
    model = method("bayesc", 2000, pi_prior=(1, 199))
    found = fit(model, training, with_calls(calls, order=np.arange(n)))
    inclusion, share = found.regions["inclusion"], found.regions["share"]
    assert found.effects["inclusion"].max() < 0.7
    assert inclusion[2] == 1 and np.delete(inclusion, 2).max() < 0.3
    assert share[2] == pytest.approx(1, abs=0.1)
    assert found.regions["lead"][2] == found.effects["inclusion"].argmax()


def test_one_window_has_all_the_variance():
    regions = fit(method("bayesa", window_markers=1000)).regions
    assert regions["share"] == pytest.approx([1], rel=1e-4) and np.isnan(regions["inclusion"])


def test_runs_and_models_cut_windows_by_the_genotypes_map(tmp_path):
    files, entry = write_mapped(tmp_path), method("bayesr", 600, window_bp=15_000)
    sweep = {"datasets": [files], "methods": [entry], "validation": {"folds": 2}}
    run = dgp.run(sweep, tmp_path / "run", report=False)
    model = dgp.fit(*files.values(), "y", entry, output=tmp_path / "model")
    for regions in run.read("regions")[:4], model.regions():
        assert regions["chromosome"].tolist() == list("1122")
        assert regions[["start", "end"]].to_numpy().tolist() == [[1000, 15000], [16000, 20000]] * 2
        assert regions["lead_marker"][[0, 2]].tolist() == ["m5", "m21"]
        assert regions["share"].argmax() == 2
    effects = pd.read_csv(tmp_path / "model/effects.csv", index_col="marker")
    assert len(effects) == 40 and effects["inclusion"]["m21"] == 1
    assert effects["sd"]["m21"] == pytest.approx(0.5 / np.sqrt(60 / 2), rel=0.4)
