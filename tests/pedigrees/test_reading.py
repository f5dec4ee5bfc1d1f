import numpy as np
import pandas as pd
import pytest

from dgp import InputError
from dgp.formats import Frame
from dgp.formats.tables.pedigree import read_parents
from dgp.notices import collected_notices
from dgp.study.pedigree import read_pedigree
from tests.pedigrees.textbook import as_frame, random_parents

FAMILY = {"A": ("", ""), "B": ("", ""), "C": ("A", "B"), "D": ("C", ""), "E": ("C", "C")}


def parents(pedigree):
    names = np.append(pedigree.ids, "")
    sides = names[:-1], names[pedigree.sire], names[pedigree.dam]
    return {name: (s, d) for name, s, d in zip(*sides, strict=True)}


@pytest.fixture
def read(tmp_path):
    def read(text, name="pedigree.txt"):
        (tmp_path / name).write_text(text.replace("/", "\n") + "\n")
        return read_pedigree(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "id,sire,dam/A,0,0/B,0,0/C,A,B/D,C,0/E,C,C",
        "Animal;Father;Mother/E;C;C/D;C;/C;A;B",
        "Herd book//sex,Dam ID,Sire ID,Progeny/M,B,A,C/F,NA,C,D/F,C,C,E/F,C,C,E",
        "A 0 0/B 0 0/C A B/D C 0/E C C",
        "E C C 2021/C A B 2019/D C 0000 2021",
        "line\tparent1\tparent2/C\tA\tB/C\tB\tA/D\tC\tunknown/E\tC\tC",
        "Tier,Vater,Mutter/C,A,B/D,C,./E,C,C",
        '"","id","sire","dam"/"1","C","A","B"/"2","D","C",NA/"3","E","C","C"',
    ],
)
def test_pedigrees_as_users_keep_them(read, text):
    assert parents(read(text)) == FAMILY


def test_a_plink_fam_file_is_a_pedigree(read):
    assert parents(read("1 C A B 1 -9/1 D C 0 2 -9/1 E C C 2 -9", "herd.fam")) == FAMILY


def test_numbers_saved_with_decimals_are_the_same_parents(read):
    expected = {"1": ("", ""), "2": ("", ""), "3": ("1", "2")}
    assert parents(read("id,sire,dam/1,,/3,1.0,2.0")) == expected
    frame = pd.DataFrame({"id": [1, 3], "sire": [None, 1], "dam": [None, 2]})
    assert parents(read_pedigree(Frame(frame))) == expected


def test_sires_alone_suffice(read):
    assert parents(read("id,sire/C,A")) == {"A": ("", ""), "C": ("A", "")}


def test_the_order_of_the_rows_changes_nothing():
    frame = as_frame(*random_parents(1, 200))
    first, second = (read_pedigree(Frame(f)) for f in (frame, frame.sample(frac=1, random_state=1)))
    for name in "ids", "sire", "dam":
        assert np.array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,sire,dam/A,C,X/B,A,0/C,B,0/Y,C,0", "own ancestor.*'[ABC]', '[ABC]'\\."),
        ("id,sire,dam/A,A,0", "'A' is its own parent"),
        ("id,sire,dam/C,A,B/C,A,X", "set of parents to 'C'.*'A × B', 'A × X'"),
        ("id,sire,dam/C,A,B/C,0,0", "set of parents to 'C'.*unknown × unknown"),
        ("id,sire,dam/C,A,B/0,A,B", "Line 3 .* has no ID"),
        ("id,sex,year/C,M,2020/D,F,2021", "needs an ID, a sire and a dam"),
        ("sire,dam,year/A,B,2020", "needs an ID, a sire and a dam"),
        ("id,sire,mgs/C,A,B", "needs an ID, a sire and a dam"),
        ("id,sire,father,dam/C,A,A,B", "Keep one for each parent"),
        ("id,sire,dam/" + "/".join(f"{k + 1},{k},0" for k in range(1100)), "limit is 1,000"),
    ],
)
def test_a_faulty_pedigree_is_refused_by_name(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [("id,sire,dam/Bull1,0,0/C,BULL1,B", "'Bull1' and 'BULL1'"), ("1 -1 -2/2 1 -2", "groups")],
)
def test_doubtful_parents_are_named(read, text, message):
    with collected_notices() as notices:
        read(text)
    assert message in notices[0][1]


def test_descendants_may_be_added_but_no_parent_changed(read):
    known = read("id,sire,dam/C,A,B/D,C,0")

    def rows(*cells):
        return read_parents(Frame(pd.DataFrame(cells, columns=["id", "sire", "dam"])))

    assert parents(known.extended(rows(["C", "0", "0"], ["E", "C", "C"]))) == FAMILY
    with pytest.raises(InputError, match="set of parents to 'A'"):
        known.extended(rows(["A", "X", "0"]))
