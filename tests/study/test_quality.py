from fractions import Fraction
from math import factorial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dgp
from dgp.genotypes import duplicates
from dgp.genotypes._quality_loops import hardy_weinberg
from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.study.catalog import make_dataset
from dgp.study.loading import load
from tests.support import assert_same_results


def loaded(study, **keys):
    return load(make_dataset(study.dataset(**keys), study.folder), study.folder / "cache")


def listed(data, kind):
    frame = pd.DataFrame({name: column.tolist() for name, column in data.exclusions.items()})
    return frame[frame.kind == kind].set_index("id").reason.to_dict()


def calls_of(data):
    calls = np.vstack([block for _, block in data.markers.blocks()]).T
    names = data.genotypes.read("marker_id")[data.markers.kept].tolist()
    return pd.DataFrame(np.where(calls >= 0, calls, np.nan), data.trial.ids, names)


def test_by_default_only_constant_and_empty_markers_and_unmatched_samples_go(study):
    study.genotypes["m3"], study.genotypes["m5"], study.genotypes["m7"] = 1, pd.NA, 0
    study.genotypes.loc["L4", "m7"] = 1
    study.phenotypes = study.phenotypes.rename({"L9": "other"})
    study.save()
    data = loaded(study)
    assert listed(data, "marker") == {"m3": "constant", "m5": "no calls"}
    assert listed(data, "sample") == {
        "L9": "not in the phenotypes",
        "other": "not in the genotypes",
    }
    assert data.markers.n_markers == 118


@pytest.mark.parametrize("seed", range(3))
def test_filters_match_pandas_and_judge_markers_on_the_samples_that_stay(study, seed):
    rng = np.random.default_rng(seed)
    gaps = rng.random((80, 120)) < rng.beta(0.3, 3, (80, 1)) + rng.beta(0.3, 8, 120)
    study.genotypes = study.genotypes.mask(gaps)
    study.save()
    X = study.genotypes.astype(float)
    X = X[X.notna().sum(axis=1) >= 96]
    frequency = X.mean() / 2
    X = X.loc[:, (X.notna().mean() >= 0.9) & frequency.between(0.2 - 1e-9, 0.8 + 1e-9)]
    data = loaded(study, qc={"sample_call_rate": 0.8, "marker_call_rate": 0.9, "maf": 0.2})
    assert len(X) < 80 and 20 < X.shape[1] < 100
    pd.testing.assert_frame_equal(calls_of(data), X, check_names=False)
    assert_allclose(data.markers.mean, X.mean())
    assert_allclose(data.markers.sd, X.fillna(X.mean()).std(ddof=0))
    assert set(listed(data, "marker")) == set(study.genotypes) - set(X)
    assert set(listed(data, "sample")) == set(study.genotypes.index) - set(X.index)
    assert all(reason.startswith("call rate") for reason in listed(data, "sample").values())


def test_a_run_with_filters_equals_a_run_on_the_filtered_file(study):
    study.genotypes.iloc[:3, 20:] = pd.NA
    study.save()
    qc, methods = {"sample_call_rate": 0.5, "maf": 0.25}, ["gblup", "ridge", "gdblup"]
    study.run("filtered", methods)  # whose cells must not be reused
    filtered, kept = study.run("filtered", methods, qc=qc), calls_of(loaded(study, qc=qc))
    study.genotypes = study.genotypes.loc[kept.index, kept.columns].rename_axis("id")
    study.save()
    assert_same_results(filtered, study.run("by hand", methods))


def exact_p_value(n, copies, seen):
    def ways(h):
        a = (copies - h) // 2
        return Fraction(2**h, factorial(a) * factorial(h) * factorial(n - a - h))

    every = [ways(h) for h in range(copies % 2, min(copies, 2 * n - copies) + 1, 2)]
    return float(sum(w for w in every if w <= ways(seen)) / sum(every))


def test_hardy_weinberg_is_the_exact_test():
    counts = np.random.default_rng(0).integers(0, [[4], [40]], (100, 2, 3)).reshape(-1, 3)
    n, copies, seen = counts.sum(axis=1), counts @ [0, 1, 2], counts[:, 1].copy()
    expected = list(map(exact_p_value, n.tolist(), copies.tolist(), seen.tolist()))
    assert_allclose(hardy_weinberg(n, copies, seen), expected, rtol=1e-9)


def test_hardy_weinberg_drops_a_marker_without_heterozygotes_and_needs_diploid_calls(study):
    study.genotypes["m2"] = [0, 2] * 40
    study.save()
    reason = f"Hardy–Weinberg p-value {exact_p_value(80, 80, 0):.4g} is below 1e-05"
    assert listed(loaded(study, qc={"hwe": "1e-5"}), "marker") == {"m2": reason}
    with pytest.raises(dgp.InputError, match="diploid calls, and these have ploidy 4"):
        loaded(study, qc={"hwe": 0.01}, ploidy=4)


@pytest.mark.parametrize(
    "qc, message",
    [
        ({"mafs": 0.1}, "Did you mean 'maf'"),
        ({"maf": 5}, "less than or equal to 0.5"),
        ({"marker_call_rate": 1, "maf": 0.5}, "No marker passes"),
    ],
)
def test_bad_thresholds_are_refused(study, qc, message):
    with pytest.raises(dgp.InputError, match=message):
        loaded(study, qc=qc)


def test_near_duplicates_match_a_comparison_of_all_pairs(monkeypatch):
    monkeypatch.setattr(duplicates, "TILE", 16)
    rng = np.random.default_rng(3)
    calls = rng.binomial(2, rng.beta(0.2, 2, (4000, 1)), (4000, 50)).astype(np.int8)
    for copy, error in enumerate([0, 0.002, 0.004, 0.01, 0.03, 0.1]):
        calls[:, 40 + copy] = np.where(rng.random(4000) < error, 1, calls[:, 7 * copy])
    calls[rng.random(calls.shape) < 0.2] = -1
    markers = Markers.varying(calls, MarkerStatistics.of(calls), 2)
    X = np.where(calls < 0, np.nan, calls)[markers.kept]
    squares = (X[:, :, None] - X[:, None]) ** 2
    usual = np.tensordot(2 * np.nanvar(X, axis=1), ~np.isnan(squares), 1)
    expected = np.tril(1 - np.nansum(squares, axis=0) / usual, -1)
    pairs, similarity = duplicates.near_duplicates(markers, 0.95)
    assert 3 <= len(pairs) < 6
    assert sorted(pairs.tolist()) == np.argwhere(expected >= 0.95).tolist()
    assert_allclose(similarity, expected[tuple(pairs.T)], rtol=1e-6)


def test_a_line_genotyped_twice_is_named_and_kept(study, caplog):
    study.genotypes.loc["L70"] = study.genotypes.loc["L2"]
    study.save()
    data = loaded(study, qc={"duplicates": 0.95})
    assert listed(data, "near-duplicate") == {
        "L2": "kept; similarity 1 to L70",
        "L70": "kept; similarity 1 to L2",
    }
    assert len(data.trial.ids) == 80 and "'L2' and 'L70'" in caplog.text


def test_draws_follow_each_marker_and_depend_on_the_seed_but_not_on_the_order(study):
    rng = np.random.default_rng(0)
    inbred = 2 * (rng.random((80, 120)) < np.linspace(0.2, 0.8, 120))
    study.genotypes[:] = inbred
    study.genotypes = study.genotypes.mask(absent := rng.random((80, 120)) < 0.4)
    study.save()
    data = loaded(study, qc={"impute": "draw"})
    drawn = calls_of(data)
    assert set(drawn.to_numpy().ravel()) == {0, 2} and data.markers.missing_share == 0
    assert_array_equal(drawn.to_numpy()[~absent], inbred[~absent])
    share = (study.genotypes.astype(float).mean() / 2).to_numpy()
    z = (drawn.where(absent) / 2 - share) / np.sqrt(share * (1 - share))
    for axis in 0, 1:  # independent draws, within markers and within samples
        assert 0.7 < (z.sum(axis=axis) / np.sqrt(z.count(axis=axis))).std() < 1.3
    assert_allclose(data.markers.mean, drawn.mean())
    other = loaded(study, qc={"impute": "draw", "seed": 2})
    assert not calls_of(other).equals(drawn)
    keys = {a.fingerprints["genotypes"] for a in (data, other, loaded(study))}
    assert len(keys) == 3
    study.genotypes = study.genotypes.iloc[::-1, ::-1]
    study.save()
    again = calls_of(loaded(study, qc={"impute": "draw"}))
    pd.testing.assert_frame_equal(again.iloc[::-1, ::-1], drawn)


def test_reading_options_are_in_the_fingerprint(study):
    keys = [loaded(study, **reading).fingerprints for reading in ({}, {"missing_code": "2"})]
    assert keys[0]["genotypes"] != keys[1]["genotypes"]


def test_components_as_covariates_equal_columns_made_by_hand(study):
    X = study.genotypes.astype(float)
    U = np.linalg.svd((X - X.mean()).fillna(0), full_matrices=False)[0]
    data, result = loaded(study, components=2), study.run("key", components=2)
    assert data.trial.effects.tolist() == ["intercept", "sex=M", "PC1", "PC2"]
    projected = data.markers.scores(data.loadings).T
    assert_allclose(data.trial.design[:, 2:], projected[data.trial.individual])
    scores = U[:, :2] * np.sign(U[np.abs(U[:, :2]).argmax(axis=0), [0, 1]]) * np.sqrt(80)
    assert_allclose(projected, scores, atol=1e-8)
    study.phenotypes[["PC1", "PC2"]] = scores
    study.save()
    assert_same_results(result, study.run("by hand", covariates=["sex", "PC1", "PC2"]))
