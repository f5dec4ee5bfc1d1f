"""One very long cell must not make an array of all the cells that wide."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.api.info import describe
from dgp.formats.frames import Frame
from dgp.formats.tables.maps import read_map
from dgp.study.matching import spelt_like
from dgp.study.pedigree import read_pedigree

N, LONG = 1000, "x" * 100_000  # as an array, 400 MB
IDS = [f"L{k}" for k in range(N)]
RNG = np.random.default_rng(0)
CALLS = pd.DataFrame(RNG.integers(3, size=(N, 20)), IDS).add_prefix("m")
TABLE = pd.DataFrame({"id": IDS * 2, "y": RNG.normal(size=2 * N), "block": ["a", "b"] * N})


@contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


def with_long(table, column):
    return table.assign(**{column: [LONG, *table[column][1:]]})


def as_frame(columns):
    return Frame(pd.DataFrame(columns))


def fit(calls=CALLS, table=TABLE, **keys):
    return dgp.fit(calls, table, method="ridge", workers=1, **keys)


@pytest.mark.parametrize(
    "read",
    [
        lambda: fit(calls=CALLS.rename(index={"L0": LONG})),
        lambda: fit(table=with_long(TABLE, "id")),
        lambda: fit(table=with_long(TABLE, "block"), covariates="block"),
        lambda: read_pedigree(as_frame({"id": [LONG, *IDS], "sire": "0", "dam": "0"})),
        lambda: read_pedigree(as_frame({"id": IDS, "sire": [LONG] + ["0"] * (N - 1), "dam": "0"})),
        lambda: read_map(as_frame({"marker": [LONG, *IDS], "chromosome": 1, "cM": 30.0})),
    ],
    ids=["sample", "record", "level", "animal", "sire", "marker"],
)
def test_a_very_long_label_among_many_is_refused(read):
    with little_memory(), pytest.raises(dgp.InputError, match="100,000 characters") as error:
        read()
    assert len(str(error.value)) < 400


def test_a_long_remark_in_an_unused_column_changes_nothing(tmp_path):
    expected = fit().predict(CALLS)
    (table := with_long(TABLE.assign(remark="fine"), "remark")).to_csv(
        path := tmp_path / "y.csv", index=False
    )
    with little_memory():
        pd.testing.assert_frame_equal(fit(table=table).predict(CALLS), expected)
        assert any("remark" in line for line in describe(str(path)))


def test_a_long_id_among_few_is_kept_and_widens_no_others():
    name = {"L0": LONG}
    model = fit(CALLS[:30].rename(index=name), TABLE[:30].replace(name))
    assert LONG in set(model.predict(CALLS[:30].rename(index=name))["id"])
    with little_memory():
        assert len(model.predict(CALLS[1:])) == N - 1
        assert spelt_like(np.array(IDS), np.array([LONG, "L1"])).tolist() == IDS
