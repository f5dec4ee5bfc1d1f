"""A column that is parsed in one go reads as it does cell by cell."""

from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal

from dgp.errors import InputError
from dgp.formats.lines import TextFile
from dgp.formats.source import NO_OPTIONS
from dgp.formats.tables import table
from dgp.formats.text import TextTable, flattened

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


LINES = st.lists(st.sampled_from(["a", "1", " b ", "", "id", '"q"', "#", "é\xa0"]), max_size=4)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(LINES | st.just(["x", "1", "2"]), max_size=3), st.sampled_from(",\t "))
def test_a_file_that_is_split_in_one_go_reads_as_it_does_row_by_row(rows, separator):
    content = "\n".join(map(separator.join, [["id", "y", "z"], *rows, ["w", "3", "4"]]))
    text = TextTable(TextFile(Path("t"), NO_OPTIONS, content=content), separator, header_line=1)
    found = []
    for read in text.flat_rows, lambda: flattened(text.rows(), text.header):
        try:
            found.append(read())
        except InputError as error:
            found.append(str(error))
    assert found[0] == found[1]
