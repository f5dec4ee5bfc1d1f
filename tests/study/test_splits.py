"""The validation schemes, and the columns of a trial that they and the weights use."""

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.io.settings import validated
from dgp.study import relatives
from dgp.study.dataset import Dataset
from dgp.study.loading import load
from dgp.study.splits import Validation
from tests.support import assert_same_results


def drawn(study, seed=1, **keys):
    study.save()
    validation = validated(Validation, keys, "validation")
    loaded = load(Dataset(**study.dataset()), study.folder / "cache", validation.columns)
    trial, splits = loaded.trial, validation.draw(loaded, seed)
    return trial, splits, pd.DataFrame(splits.folds.T, trial.ids[trial.individual])


def over_years(study):
    """Lines 0 to 39 in 2019, 20 to 59 in 2020, and 40 to 79 in 2021."""
    years = [study.phenotypes.iloc[20 * k : 20 * k + 40].assign(year=2019 + k) for k in range(3)]
    study.phenotypes = pd.concat(years)
    study.phenotypes["height"] += np.random.default_rng(0).normal(size=120) / 2
    study.save()


def test_one_family_is_left_out_at_a_time_and_is_no_trait(study):
    study.phenotypes["family"] = np.arange(80) % 4 * 10 + 10
    study.save()
    results = study.run(methods=["gblup"], validation={"scheme": "group", "by": "family"})
    rows = results.read("predictions")
    assert set(rows.trait) == {"height", "yield"}
    assert (rows.family == rows.fold.astype(str)).all() and rows.fold.nunique() == 4
    assert "tested" not in rows


def test_groups_are_dealt_whole_into_folds(study):
    study.phenotypes["family"] = [f"F{k % 16}" for k in range(80)]
    folds = drawn(study, scheme="group", by="family", folds=4, repeats=2)[2]
    assert (folds.groupby(study.phenotypes.family).nunique() == 1).all(axis=None)
    assert folds[0].value_counts().tolist() == [20] * 4
    assert (folds[0] != folds[1]).any()


def test_forward_trains_on_the_past_alone(study):
    over_years(study)
    study.phenotypes["year"] = study.phenotypes.year.astype("Int64").mask(np.arange(120) == 5)
    trial, splits, _ = drawn(study, scheme="forward", by="year")
    year = trial.groupings()["year"]
    assert splits.pairs() == [(1, 2020), (1, 2021)]
    sides = [[set(year[mask]) for mask in splits.masks(*pair)] for pair in splits.pairs()]
    assert sides == [[{"2019"}, {"2020"}], [{"2019", "2020"}, {"2021"}]]


def test_tested_and_untested_lines_are_scored_apart(study):
    over_years(study)
    results = study.run(validation={"scheme": "forward", "by": "year"}, traits="height")
    rows = results.read("predictions").query("method == 'ridge' and fold == 2021")
    metrics = results.read("metrics").query("method == 'ridge' and fold == 2021").iloc[0]
    assert set(rows.id[rows.tested]) == {f"L{k}" for k in range(40, 60)}
    for kind, own in ("tested", rows[rows.tested]), ("untested", rows[~rows.tested]):
        assert metrics[f"cor_{kind}"] == pytest.approx(own.observed.corr(own.predicted))
        assert metrics[f"n_{kind}"] == 20


@pytest.mark.parametrize("keys", [{"folds": 4}, {"scheme": "holdout", "share": 0.25}])
def test_strata_are_spread_evenly(study, keys):
    study.phenotypes["group"] = ["rare"] * 8 + ["common"] * 72
    folds = drawn(study, stratify="group", repeats=6, **keys)[2]
    counts = (folds == 1).groupby(study.phenotypes.group).sum()
    assert counts.loc["rare"].tolist() == [2] * 6 and counts.loc["common"].tolist() == [18] * 6


def test_a_measurement_is_stratified_by_its_quantiles(study):
    study.phenotypes["age"] = np.arange(80) * 1.5
    folds = drawn(study, stratify="age", folds=4, repeats=2)[2]
    assert ((folds == 1).groupby(study.phenotypes.age // 12).sum() == 2).all(axis=None)
    assert (folds[0] != folds[1]).any()


@pytest.mark.parametrize("tile", [4096, 17])
def test_close_relatives_share_a_fold(study, tile, monkeypatch):
    monkeypatch.setattr(relatives, "TILE", tile)
    study.genotypes.iloc[40:, :100] = study.genotypes.iloc[:40, :100].to_numpy()
    folds = drawn(study, scheme="relatives", repeats=3)[2].loc[study.genotypes.index].to_numpy()
    assert (folds[:40] == folds[40:]).all()
    assert np.bincount(folds[:, 0])[1:].tolist() == [16] * 5


def test_a_cluster_does_not_outgrow_a_fold(study, caplog):
    folds = drawn(study, scheme="relatives", threshold=0.01)[2]
    assert folds[0].nunique() == 5
    assert "may be parted" in caplog.text


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"scheme": "group"}, "by: family"),
        ({"by": "sex"}, "'by' does not apply"),
        ({"scheme": "forward", "by": "sex"}, "order of 'F', 'M'"),
        ({"scheme": "group", "by": "sex", "repeats": 2}, "not random"),
        ({"scheme": "group", "by": "sex", "folds": 3}, "at least 3 different"),
        ({"scheme": "group", "by": "sexx"}, "Did you mean 'sex'"),
        ({"stratify": "year"}, "differs between the records"),
    ],
)
def test_refusals(study, keys, message):
    over_years(study)
    with pytest.raises(dgp.InputError, match=message):
        drawn(study, **keys)


def test_a_standard_error_is_a_weight_of_its_inverse_square(study):
    weighted = study.run("weighted")
    study.phenotypes["w"] **= -0.5
    study.save()
    assert_same_results(weighted, study.run("errors", weights=None, standard_errors="w"))
    with pytest.raises(dgp.InputError, match="both weights and standard errors"):
        study.run("both", standard_errors="w")
    study.phenotypes.loc["L9", "w"] = 0
    study.save()
    with pytest.raises(dgp.InputError, match=r"Line 11 .* not above 0"):
        study.run("zero", weights=None, standard_errors="w")
