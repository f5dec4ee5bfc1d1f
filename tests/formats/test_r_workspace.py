import bz2
import gzip
import lzma
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from rdata.parser import parse_file

from dgp.errors import InputError
from dgp.formats import read_table
from dgp.formats.readers import robjects

WORKSPACE = Path(__file__).parent / "r" / "workspace.RData"  # written by make.R, beside it


@pytest.mark.parametrize(
    "name", ["trial$calls", "letters_matrix", "factors", "id_column", "with_map"]
)
def test_every_shape_gives_one_matrix(read, name):
    found = read(WORKSPACE, matrix=name)
    assert (found.ids, found.marker_id) == (["007", "NA", "c"], ["m1", "m2"])
    assert found.dosage.tolist() == [[0, -1], [1, 2], [2, 0]]


def test_row_names_left_by_a_subset_are_not_ids():
    table = read_table(WORKSPACE, "trial$records")
    assert (table.names, table.text("Line").tolist()) == (["Line", "y", "lodged"], ["c", "007"])
    assert_array_equal([table.numbers("y"), table.numbers("lodged")], [[3, np.nan], [np.nan, 0]])


def test_unknown_object_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'factors'"):
        read_table(WORKSPACE, "factor")


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_the_parser_that_shares_strings_gives_the_tree_of_rdata(tmp_path, compress):
    with warnings.catch_warnings(action="ignore"):
        expected = parse_file(WORKSPACE)
        content = WORKSPACE.read_bytes()
        [plain] = (
            undo(content) for at, undo in robjects.COMPRESSIONS.items() if content.startswith(at)
        )
        (path := tmp_path / "w.RData").write_bytes(compress(plain))
        assert str(robjects._parsed(path).object) == str(expected.object)
