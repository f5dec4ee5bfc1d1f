"""What each scheme holds out, and the scores by trial and by tested parents."""

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.formats import with_frames
from dgp.study.catalog import make_dataset
from dgp.study.loading import load
from dgp.study.splits import Validation, read_splits
from tests.trials.made_up import Factorial, Lines, compound, run

LINES = Lines(compound(4, 0.6), compound(4, 0.2), lines=40, filled=0.8)
PLOTS = pd.concat([LINES.long, LINES.long.assign(y=LINES.long.y[::-1].to_numpy())])


def sides(folder, keys, **validation):
    """Each fold's training and held-out records."""
    loaded = load(make_dataset(with_frames(keys), folder), folder)
    trial = loaded.trial
    splits = (
        read_splits(loaded.folds, trial)
        if loaded.folds
        else Validation(**validation).draw(loaded, 1)
    )
    records = pd.DataFrame({"id": trial.ids[trial.individual], **trial.groupings()})
    return [[records[mask] for mask in splits.masks(*pair)] for pair in splits.pairs()]


@pytest.mark.parametrize(
    ("scheme", "count", "new"),
    [("cv1", 5, ["id"]), ("cv2", 5, []), ("cv0", 4, ["env"]), ("cv00", 20, ["id", "env"])],
)
def test_each_record_is_held_out_once_with_all_that_should_be_new(tmp_path, scheme, count, new):
    folds = sides(tmp_path, LINES.keys(phenotypes=PLOTS), scheme=scheme)
    assert len(folds) == count
    assert sorted(pd.concat([test for _, test in folds]).index) == list(range(len(PLOTS)))
    for train, test in folds:
        assert train.merge(test).empty
        for column in "id", "env":
            assert test[column].isin(train[column]).mean() == pytest.approx(
                float(column not in new), abs=0.05
            )


def test_cv2_spreads_a_lines_cells_and_ignores_the_order_of_the_file(tmp_path):
    folds = sides(tmp_path, LINES.keys(), scheme="cv2", folds=4)
    assert all(test.id.is_unique for _, test in folds)
    shuffled = LINES.keys(phenotypes=LINES.long[::-1], genotypes=LINES.genotypes[::-1])
    for (_, test), (_, again) in zip(
        folds, sides(tmp_path, shuffled, scheme="cv2", folds=4), strict=True
    ):
        assert len(test.merge(again)) == len(test)


@pytest.mark.parametrize(
    ("scheme", "key"),
    [
        ("cv2", "environment"),
        ("cv0", "environment"),
        ("cv00", "environment"),
        ("parents", "parents"),
    ],
)
def test_a_scheme_names_the_key_that_it_lacks(tmp_path, scheme, key):
    with pytest.raises(dgp.InputError, match=f"--{key}"):
        sides(tmp_path, {"genotypes": LINES.genotypes, "phenotypes": LINES.wide}, scheme=scheme)


def test_a_folds_file_assigns_cells(tmp_path):
    folds = LINES.long.assign(fold=np.arange(len(LINES.long)) % 3 + 1)[["env", "id", "fold"]]
    found = sides(tmp_path, LINES.keys(phenotypes=PLOTS, folds=folds[::-1]))
    for fold, (_, test) in enumerate(found, 1):
        assert test.merge(folds).fold.tolist() == [fold] * 2 * (folds.fold == fold).sum()
    cell = f"{folds.id[0]} in {folds.env[0]}"
    with pytest.raises(dgp.InputError, match=f"no fold to '{cell}'"):
        sides(tmp_path, LINES.keys(folds=folds[1:]))
    with pytest.raises(dgp.InputError, match=f"'{cell}' more than once"):
        sides(tmp_path, LINES.keys(folds=pd.concat([folds, folds[:1]])))


def test_each_environment_has_its_own_scores(tmp_path):
    results = run(tmp_path, LINES.keys(), ["gblup"], scheme="cv2", folds=2)
    scores = results.read("environments").set_index(["fold", "environment"])
    for key, records in results.read("predictions").groupby(["fold", "env"]):
        assert scores.cor[key] == pytest.approx(records.observed.corr(records.predicted))
        assert scores.n_test[key] == len(records)
    means = scores.cor.groupby("fold").mean()
    assert results.read("metrics").cor.to_numpy() == pytest.approx(means.to_numpy())


def test_hybrids_are_scored_apart_by_their_tested_parents(tmp_path):
    factorial = Factorial(tested=0.9)
    results = run(tmp_path, factorial.keys(), ["gblup"], scheme="parents", folds=3)
    metrics, predictions = results.read("metrics").set_index("fold"), results.read("predictions")
    tested = factorial.all.loc[factorial.records.dent + "x" + factorial.records.flint]
    for fold, test in predictions.groupby("fold"):
        trained = tested.drop(test.id).to_numpy().ravel()
        assert (
            tested.loc[test.id].isin(trained).sum(axis=1).tolist() == test.tested_parents.tolist()
        )
        for count in range(3):
            part = test[test.tested_parents == count]
            assert metrics[f"cor_t{count}"][fold] == pytest.approx(
                part.observed.corr(part.predicted)
            )


def test_a_folds_file_assigns_parents(tmp_path):
    factorial = Factorial()
    ids = factorial.genotypes.index
    folds = pd.DataFrame({"id": ids, "group": ids.str[0], "fold": np.arange(len(ids)) % 3 + 1})
    found = sides(tmp_path, factorial.keys(folds=folds))
    assert len(found) == 3
    for fold, (train, test) in enumerate(found, 1):
        new = "|".join(folds.id[folds.fold == fold])
        assert test.id.str.contains(new).all() and not train.id.str.contains(new).any()


def test_a_folds_file_may_have_its_headings_in_capitals(tmp_path):
    folds = LINES.long[["id", "env"]].assign(fold=np.arange(len(LINES.long)) % 3 + 1)
    tests = []
    for name, table in ("plain", folds), ("capitals", folds.rename(columns=str.upper)):
        table.to_csv(path := tmp_path / f"{name}.csv", index=False)
        tests.append(
            [test.index.tolist() for _, test in sides(tmp_path, LINES.keys(folds=str(path)))]
        )
    assert len(tests[0]) == 3 and tests[0] == tests[1]
