"""What a table's columns of trials, blocks and plots are taken for."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import dgp
from dgp.cli import main
from dgp.formats import read_table
from dgp.notices import collected_notices
from dgp.study.dataset import Dataset
from dgp.study.records import make_trial
from dgp.study.trial import Trial
from tests.fields import CHECKS, FieldTrials

TRIALS = FieldTrials(0)
PLOTS = TRIALS.plots
DESIGN = {"environment": "env", "random": ["env:block"], "spatial": ["row", "column"]}


@pytest.fixture
def trial_of(tmp_path):
    def read(plots=PLOTS, **keys):
        plots.to_csv(path := tmp_path / "plots.csv", index=False)
        dataset = Dataset(name="a", genotypes="unread", phenotypes=path, **DESIGN | keys)
        table = read_table(path)
        return make_trial(table, dataset, table.text("id"), TRIALS.G.index.to_numpy(str)).trial

    return read


def test_the_design_is_no_trait_and_the_checks_are_kept_apart(trial_of):
    trial = trial_of()
    assert trial.traits.tolist() == ["y"] and trial.fields.tolist() == [[10, 8], [10, 8]]
    assert len(trial.individual) == 140 and trial.checks.ids.tolist() == CHECKS
    assert sorted(trial.with_checks.plot) == list(range(160))
    assert trial.coded["env:block"][0][:2].tolist() == ["E1:1", "E1:2"]
    again = Trial.from_arrays(trial.arrays())
    assert_array_equal(again.with_checks.responses, trial.with_checks.responses)


def test_an_ungenotyped_entry_that_connects_nothing_is_left_out(trial_of):
    plots = PLOTS.assign(id=PLOTS.id.mask(PLOTS.index == 3, "once"), sex="F")
    assert trial_of(plots).checks.ids.tolist() == CHECKS
    alone = {"environment": None, "random": [], "spatial": None, "covariates": ["sex"]}
    assert trial_of(plots, traits=["y"], **alone).checks is None


def test_a_faulty_record_of_a_check_is_left_out_and_not_refused(trial_of):
    first, second = PLOTS.index[PLOTS.id == "CheckA"][:2]
    plots = PLOTS.assign(w=1.0)
    plots.loc[first, "y"], plots.loc[second, "w"] = 9999, np.nan
    with collected_notices() as notices:
        trial = trial_of(plots, weights="w")
    assert np.isnan(trial.checks.responses).sum() == 2 and "9999" in str(notices)


def test_rows_in_tens_are_neighbours_and_a_gap_is_a_distance(trial_of):
    assert_array_equal(trial_of(PLOTS.assign(row=100 + 10 * PLOTS.row)).plot, trial_of().plot)
    assert trial_of(PLOTS[PLOTS.column != 4]).fields.tolist() == [[10, 8], [10, 8]]


def test_a_trial_without_places_has_no_field(trial_of):
    trial = trial_of(PLOTS.assign(row=PLOTS.row.where(PLOTS.env == "E2")))
    assert len(trial.fields) == 1
    assert_array_equal(trial.plot < 0, trial.groupings()["env"] == "E1")


def test_colons_in_names_and_labels_are_text(trial_of):
    named = trial_of(PLOTS.assign(**{"env:block": PLOTS.block}))
    assert len(named.coded["env:block"][0]) == 5
    plots = PLOTS.assign(a=PLOTS.env.map({"E1": "x:y", "E2": "x"}))
    plots["b"] = plots.env.map({"E1": "z", "E2": "y:z"})
    assert len(trial_of(plots, random=["a:b"], traits=["y"]).coded["a:b"][0]) == 2


def test_blocks_that_are_numbered_again_in_each_trial_get_a_warning(trial_of):
    for factor, warned in ("block", True), ("env:block", False):
        with collected_notices() as notices:
            trial_of(random=[factor])
        assert ("write env:block" in str(notices)) == warned


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ({}, {"environment": None, "random": []}, "same row and column.*`environment`"),
        ({"row": PLOTS.row + 0.5}, {}, "not a whole number"),
        ({"row": PLOTS.row.where(PLOTS.index > 0, 50_000)}, {}, "plots of E1 span"),
        ({"row": np.nan}, {}, "No record.*has both row and column"),
        ({"row": "A"}, {}, "row"),
        ({}, {"random": ["env:blok"]}, "blok.*block"),
        ({}, {"environment": "trial"}, "trial"),
        ({}, {"random": ["env"]}, "cannot be `random` and also"),
        ({}, {"random": ["id"]}, "own effect"),
        ({"block": 1}, {"random": ["block"]}, "at least two levels"),
        ({}, {"traits": ["row"]}, "cannot be a trait"),
    ],
)
def test_a_design_that_cannot_be_meant_is_refused(trial_of, change, keys, message):
    with pytest.raises(dgp.InputError, match=message):
        trial_of(PLOTS.assign(**change), **keys)


@pytest.mark.parametrize("spatial", ["row", "row,row", ["row", "column", "block"], 3])
def test_a_field_takes_two_columns(spatial):
    with pytest.raises(dgp.InputError, match="two columns"):
        dgp.fit(**TRIALS.keys(spatial=spatial))


def test_the_options_are_the_keys_and_the_order_of_the_rows_does_not_matter(tmp_path):
    TRIALS.genotypes.to_csv(calls := tmp_path / "calls.csv")
    PLOTS.sample(frac=1, random_state=0).to_csv(plots := tmp_path / "plots.csv", index=False)
    options = "--environment env --random env:block --spatial row,column --method gblup"
    files = ["--genotypes", calls, "--phenotypes", plots, "-o", tmp_path / "shuffled"]
    result = CliRunner().invoke(main, ["run", *options.split(), *map(str, files)])
    assert result.exit_code == 0, result.output
    assert (
        "CheckA" in result.output
        and "var_spatial" in (tmp_path / "shuffled/report.html").read_text()
    )
    plain = dgp.run(
        {"datasets": [TRIALS.keys()], "methods": ["gblup"]}, tmp_path / "plain", report=False
    )
    frames = [run.read("predictions") for run in (plain, dgp.load_results(tmp_path / "shuffled"))]
    found = pd.concat([frame.groupby("id").predicted.mean() for frame in frames], axis=1)
    assert_allclose(*found.to_numpy().T, atol=1e-3)
