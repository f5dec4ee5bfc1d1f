import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from dgp.cli import main
from dgp.errors import InputError
from dgp.io.settings import validated
from dgp.study.dataset import Dataset
from dgp.study.families import Family
from dgp.study.loading import load
from dgp.study.splits import Validation
from tests.families.flock import CLASSES, Flock

FLOCK = Flock(60)


def loaded(folder, values, **keys):
    table = pd.DataFrame({"id": FLOCK.genotypes.index, "y": np.resize(values, 60)})
    table.assign(**keys.pop("columns", {})).to_csv(folder / "p.csv", index=False)
    keys = {"name": "x", "genotypes": FLOCK.genotypes, "phenotypes": str(folder / "p.csv")} | keys
    return load(validated(Dataset, keys, "data set"), folder)


@pytest.mark.parametrize(
    ("cells", "classes", "first"),
    [
        ([0, 1], ("0", "1"), [0, 1, 0]),
        ([2, 1], ("1", "2"), [1, 0, 1]),
        ([10, 9], ("9", "10"), [1, 0, 1]),
        (["Yes", "no", "yes", "NO", "yes", "no", "NA"], ("no", "yes"), [1, 0, 1]),
        (["TRUE", "FALSE", ""], ("FALSE", "TRUE"), [1, 0, np.nan]),
    ],
)
def test_two_values_are_a_binary_trait(tmp_path, cells, classes, first):
    trial = loaded(tmp_path, cells).trial
    assert trial.family(0) == Family("binary", classes)
    assert_array_equal(trial.responses[0, :3], first)


@pytest.mark.parametrize(
    ("cells", "declared", "family", "first"),
    [
        ([0, 1, 5], None, Family(), [0, 1, 5]),
        ([0, 1], "continuous", Family(), [0, 1, 0]),
        ([0, 1], "count", Family("count"), [0, 1, 0]),
        ([0, 0, 40, 45, 50, 41, 42, 43, 44, 46, 47], "Count", Family("count"), [0, 0, 40]),
        ([9, 1, 3.5], "ordinal", Family("ordinal", ("1", "3.5", "9")), [9, 1, 3.5]),
        (["Severe", "none", "mild"], CLASSES, Family("ordinal", tuple(CLASSES)), [3, 1, 2]),
        (["b", "c", "b"], "ordinal: c, b, a", Family("ordinal", ("c", "b", "a")), [2, 1, 2]),
        ([1, 2, 3], [3, 2, 1], Family("ordinal", ("3", "2", "1")), [3, 2, 1]),
        (["alive", "dead"], "dead,alive", Family("binary", ("dead", "alive")), [1, 0, 1]),
        (["+", "-", "++"], "-,+,++", Family("ordinal", ("-", "+", "++")), [2, 1, 3]),
    ],
)
def test_declared_types(tmp_path, cells, declared, family, first):
    trial = loaded(tmp_path, cells, types={"y": declared} if declared else {}).trial
    assert trial.family(0) == family
    assert_array_equal(trial.responses[0, :3], first)


@pytest.mark.parametrize(
    ("cells", "types", "message"),
    [
        ([0, 1, 2], {"y": "binary"}, "3 different values"),
        (range(60), {"y": "ordinal"}, "at most 30"),
        (CLASSES, {"y": "ordinal"}, "list them, lowest first"),
        ([*CLASSES, "sever"], {"y": CLASSES}, "Line 5 .* 'sever' is none of its classes"),
        ([1, 2.5, 3], {"y": "count"}, "Line 3 .* is not a count"),
        ([1, -2, 3], {"y": "count"}, "Line 3 .* is not a count"),
        (["mild"], {"y": CLASSES}, "every record is mild"),
        ([0, 1], {"y": "binery"}, "a type is continuous, binary"),
        ([0, 1], {"y": ["a", "A", "b"]}, "a name of its own"),
        ([0, 1], {"z": "binary"}, "trait 'z'"),
    ],
)
def test_errors_name_the_cause(tmp_path, cells, types, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, list(cells), types=types, traits=["y"])


def test_a_column_of_two_words_is_no_trait_beside_numbers_unless_it_is_named(tmp_path):
    columns = {"sex": np.resize(["F", "M"], 60)}
    assert loaded(tmp_path, [1, 2, 4], columns=columns).trial.traits.tolist() == ["y"]
    named = loaded(tmp_path, [1, 2, 4], columns=columns, types={"sex": "binary"})
    assert named.trial.traits.tolist() == ["y", "sex"]


def test_headings_match_in_any_letter_case(tmp_path):
    columns = {"Sex": np.resize(["F", "M", "M"], 60)}
    trial = loaded(
        tmp_path, [0, 1, 4], columns=columns, types={"Y": "count"}, covariates="SEX"
    ).trial
    assert trial.families == {"Y": Family("count")}
    assert trial.factors.tolist() == ["SEX"]


def test_classes_have_no_weights_but_zero_leaves_a_record_out(tmp_path):
    trial = loaded(tmp_path, [0, 1], columns={"w": np.arange(60) % 7}, weights="w").trial
    assert (trial.weights == 1).all()
    assert_array_equal(np.isnan(trial.responses[0]), np.arange(60) % 7 == 0)


@pytest.mark.parametrize("seed", range(3))
def test_folds_share_out_a_rare_class(tmp_path, seed):
    common = np.random.default_rng(seed).integers(2, size=60)
    data = loaded(tmp_path, [1, *[0] * 11], columns={"common": common})
    [folds] = Validation(folds=5).draw(data, seed).folds
    assert sorted(folds[data.trial.responses[0] == 1]) == [1, 2, 3, 4, 5]
    assert np.ptp(np.bincount(folds, common)[1:]) <= 2


def test_the_command_line_takes_types(tmp_path):
    FLOCK.genotypes.to_csv(tmp_path / "g.csv")
    FLOCK.phenotypes.to_csv(tmp_path / "p.csv", index=False)
    files = ["--genotypes", f"{tmp_path}/g.csv", "--phenotypes", f"{tmp_path}/p.csv"]
    types = ["--type", "lice=count", "--type", "score=none,mild,severe"]
    options = ["--method", "gblup", "--folds", "2", "--no-report", "-o", f"{tmp_path}/out"]
    done = CliRunner().invoke(main, ["run", *files, *types, *options])
    assert done.exit_code == 0, done.output
    assert all(heading in done.stdout for heading in ("log-loss", "AUC", "deviance"))
