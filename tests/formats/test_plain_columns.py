"""A column that is parsed in one go reads as it does cell by cell."""

from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal

from dgp.errors import InputError
from dgp.formats.tables import table

USUAL = ["1", "-9", "2.5", "1.234", "9999", "1e999", "NA", "", ".", "-", "inf", "1_0", "1,5", "١"]
CELLS = st.sampled_from(USUAL) | st.text("019.eE+-", max_size=4)


def readings(cells):
    read = table.Table(Path("t"), ["id", "y"], [["a"] * len(cells), cells], range(len(cells)))
    found = []
    for version in read, read.blanked(["y"], ["1"]):
        found += [version.kind("y"), version.missing("y")]
        try:
            found.append(version.numbers("y"))
        except InputError as error:
            found.append(str(error))
    return found


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(CELLS, min_size=1, max_size=4))
def test_both_ways_agree(cells):
    with patch.object(table, "_plain_numbers", lambda cells: None):
        expected = readings(cells)
    assert_equal(readings(cells), expected)
