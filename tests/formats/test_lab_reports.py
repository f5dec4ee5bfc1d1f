"""Random panels, written as laboratories and other programs write them, and read again."""

import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dgp.errors import InputError
from dgp.formats import companions, lines, open_source, read_matrix
from dgp.formats.readers import pivot, records
from dgp.notices import collected_notices
from tests.formats.test_round_trips import as_csv, panel

SEEDS = range(3)
FINAL = "[Header]\nGSGT Version\t2.0.4\nContent\t\tchip.bpm\n[Data]\n"
AB = "SNP Name\tSample ID\tAllele1 - AB\tAllele2 - AB\n"


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(lines, "PIECE", 300)
    for module in records, pivot:
        monkeypatch.setattr(module, "BAND", 4)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("words", ["C:C T:C T:T ?", "0 1 2 NA", "-:- -:TA TA:TA Bad"])
def test_the_pivot_equals_that_of_pandas(write, read, small_pieces, seed, separator, words):
    ids, markers, calls = panel(seed)
    calls = np.where(calls < 0, -1, 2 - calls) if "TA" in words else calls
    long = pd.DataFrame(calls, ids, markers).stack().rename("call").reset_index()
    long = long.set_axis(["sample", "marker", "call"], axis=1)
    long = [long, long.sort_values("marker"), long.sample(frac=1, random_state=0)][seed]
    # No line is as good as a missing call.
    long = long[(long["call"] >= 0) | (np.arange(len(long)) % 2 == 0)]
    expected = long.pivot(index="sample", columns="marker", values="call").fillna(-1)
    rows = [[a, 0.5, words.split()[call], b] for a, b, call in long.itertuples(index=False)]
    found = read(write(as_csv([["SubjectID", "X", "Call", "SNPID"], *rows], separator)), 3)
    assert found.ids == long["sample"].unique().tolist()
    assert found.marker_id == long["marker"].unique().tolist()
    counted = np.where(found.dosage < 0, -1, 2 - found.dosage) if "TA" in words else found.dosage
    assert_array_equal(counted, expected.loc[found.ids, found.marker_id])


def test_many_names_and_fractions_in_a_long_table(write, read):
    dosage = np.random.default_rng(0).uniform(0, 2, (3, 1500)).round(3)
    rows = [[f"g{i}", f"m{j}", value] for (i, j), value in np.ndenumerate(dosage)]
    assert_allclose(read(write(as_csv([["id", "snp", "dosage"], *rows]))).dosage, dosage, atol=1e-6)


def test_a_final_report_with_several_strands(write, read):
    header = "SNP Name,SNP,Sample Name,Sample ID,Allele1 - Top,Allele2 - Top,Allele1 - AB,"
    header += "Allele2 - AB,Chr,Position\n"
    body = "p,[A/G],x,a,G,G,B,B,3,70\nq,[A/C],x,a,-,-,-,-,X,9\n"
    body += "p,[A/G],y,b,A,G,A,B,3,70\nq,[A/C],y,b,A,A,A,A,X,9\n"
    path = write(FINAL.replace("\t", ",") + header + body)
    for strand, counted in (None, "B"), ("Top", "G"):
        found = read(path, matrix=strand)
        assert (found.ids, found.dosage.tolist()) == (["a", "b"], [[2, -1], [1, 0]])
        assert (found.counted_allele[0], found.chromosome) == (counted, ["3", "X"])
    assert found.position == [70, 9]
    with pytest.raises(InputError, match="Unknown set of alleles 'Forward'"):
        read(path, matrix="Forward")


def test_grids_under_a_preamble(write, read):
    illumina = read(write(f"{FINAL}\ta\tb\nrs1\tAB\tBB\nrs2\t--\tAA\n"))
    assert (illumina.ids, illumina.dosage.tolist()) == (["a", "b"], [[1, -1], [2, 0]])
    preamble = "KBiosciences grid report\n" + "Plate,P1\n" * 100
    kasp = read(write(f"{preamble}DNA \\ Assay,p,q\na,A:G,C:C\nNTC,NTC,NTC\nb,G:G,?\nNTC,?,?\n"))
    assert (kasp.ids, kasp.dosage.tolist()) == (["a", "b"], [[1, 0], [2, -1]])


def test_a_grid_with_columns_about_its_samples(write, read):
    rows = "Plate name,Well,Sample_ID,Status,p,q\nP,A1,a,new,A,TA\nP,A2,b,old,G / A,- / TA\n"
    found = read(write(rows + "P,A3,c,new,FAIL,-\n"))
    assert (found.ids, found.dosage.T.tolist()) == (["a", "b", "c"], [[0, 1, -1], [0, 1, 2]])


def test_replicates_are_merged(write, read):
    body = "p,a,A:G\np,a,G:A\nq,a,?\nq,a,C:C\np,b,A:A\np,b,G:G\np,b,A:A\nq,b,T:T\nq,b,?\np,,NTC\n"
    with collected_notices() as notices:
        found = read(write("marker,sample,call\n" + body))
    assert (found.ids, found.dosage.tolist()) == (["a", "b"], [[1, 0], [-1, 2]])
    assert any("'b' disagree at 1 calls" in notice.text for notice in notices)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("p\ta\tA\tA\nq\ta\tA\tB\np\tb\tB\tB\n", "ends early: 'b' has 1 of the 2"),
        ("p\ta\tA\tA\np\tb\tA\tB\nq\ta\tB\tB\n", "ends early"),
        ("p\ta\tA\tA\nq\ta\tA\n", "Line 7 .* 3 cells"),
        ("p\ta\tA\tA\nq\ta\tA\tB\nr\ta\tA\tZ\n", "Line 8 .*'A/Z' is not a call"),
        ("p\ta\tA\tA\np\t\tA\tB\n", "Line 7 .* names no sample"),
        ("p\ta\tA\tA\n\ta\tA\tB\n", "Line 7 .* names no marker"),
        ("".join(f"m{j % 20}\ta\tA\t{'AB'[j // 20]}\n" for j in range(40)), "more than one sample"),
        ("".join(f"m{j}\tg{j}\tA\tB\n" for j in range(4000)), "limit of 1 in 100"),
        ("", "holds no genotypes"),
    ],
    ids=range(9),
)
def test_bad_long_tables(write, read, small_pieces, body, message):
    with pytest.raises(InputError, match=message):
        read(write(FINAL + AB + body))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["AA A- --"], [0, 1, 2]),  # the heterozygote shows a deletion
        (["C:C -:- C:C"], [0, 2, 0]),  # as does KASP's way of writing it
        (["A - A", "C NA T"], [0, 2, 0]),  # and another word for a missing call
        (["AA -- AA", "CC CT TT"], [0, -1, 0]),  # nothing does
        (["A - A", "C - T", "G NA G"], [0, -1, 0]),  # the second marker shows a missing call
        (["AA A- GG"], [0, -1, 2]),  # half a call
    ],
)
def test_a_dash_is_a_deletion_or_a_missing_call(write, read, rows, expected):
    path = write("marker a b c\n" + "".join(f"m{j} {row}\n" for j, row in enumerate(rows)))
    assert read(path).dosage[:, 0].tolist() == expected


def dart_rows(seed, two_rows):
    ids, _, calls = panel(seed)
    heading = ["AlleleID", "CloneID", "SNP", "FreqHets", "RepAvg"]
    rows = [["*"] * 5 + ["plate"] * len(ids), [*heading, *ids]]
    for j, marker in enumerate(calls.T):
        rest = [np.mean(marker[marker >= 0] == 1), 1]
        if two_rows:
            rows.append([f"{j}|F|0--5:C>T", j, "", *rest, *np.array(list("110-"))[marker]])
        scores = np.array(list("011-" if two_rows else "021-"))[marker]
        rows.append([f"{j}|F|0-5:C>T-5:C>T", j, "5:C>T", *rest, *scores])
    return ids, calls, rows


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("two_rows", [False, True])
def test_dart(write, read, seed, two_rows):
    ids, calls, rows = dart_rows(seed, two_rows)
    cut = [[row[0], *row[5:]] for row in rows[1:]]
    turned = list(zip(["id", *cut[0][1:]], *cut[1:], strict=True))
    told = {} if two_rows else {"coding": "dart"}
    for table, options in (rows, {}), (rows[1:], {}), (cut, told), (turned, told):
        found = read(write(as_csv(table)), 3, **options)
        assert (found.ids, set(found.counted_allele), set(found.other_allele)) == (
            ids,
            {"T"},
            {"C"},
        )
        assert_array_equal(found.dosage, calls)


def test_dart_reports_that_were_changed(write, read):
    _, calls, rows = dart_rows(0, two_rows=False)
    for row, marker in zip(rows[2:], calls.T, strict=True):
        row[5:] = np.array(["0", "1", "2", "NA"])[marker]
    with pytest.raises(InputError, match="FreqHets coded as 1"):
        read(path := write(as_csv(rows)))
    assert_array_equal(read(path, coding="counts").dosage, calls)
    rows = dart_rows(0, two_rows=True)[2]
    for changed in rows[:4] + rows[5:], rows[:-1], rows[:2] + rows[:1:-1]:
        with pytest.raises(InputError, match="not beside its other allele"):
            read(write(as_csv(changed)))
    rows[3][6] = "212"
    with pytest.raises(InputError, match=r"Line 4 .*'212' .* read counts"):
        read(write(as_csv(rows)))


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("has_positions", [False, True])
@pytest.mark.parametrize(
    "words",
    ["A H B D", "BB BS SS -", "B H D NA", "CC CT TT not_CC", "1 2 3 5", "0 1 2 -", "B6 het D2 -"],
)
def test_crosses_of_any_coding(write, read, words, has_positions, rotated):
    ids, markers, calls = panel(1)
    cells = np.array([word.replace("_", " ") for word in words.split()])[calls]
    chromosomes = [str(1 + j // 5) for j in range(len(markers))]
    rows = [["weight", "ID", *markers], ["", "", *chromosomes]]
    rows += [["", "", *np.arange(len(markers)) / 2]] * has_positions
    rows += [[1.5, name, *row] for name, row in zip(ids, cells, strict=True)]
    found = read(write(as_csv(zip(*rows, strict=True) if rotated else rows)), 4)
    assert (found.ids, found.marker_id, found.chromosome) == (ids, markers, chromosomes)
    assert_array_equal(found.dosage, calls)


@pytest.mark.parametrize("seed", SEEDS)
def test_blupf90_and_bimbam(write, read, seed):
    _, markers, calls = panel(seed)
    ids = [f"0{i}" for i in range(len(calls))]
    imputed = np.where(calls == 1, 0.75, calls)
    for values, form in (calls, "{}"), (imputed, "{:.2f}"):
        rows = ("".join(map(form.format, row)) for row in np.where(calls < 0, 5, values))
        found = read(write("".join(f"{a:>6} {b}\n" for a, b in zip(ids, rows, strict=True))), 3)
        assert (found.ids, found.ploidy) == (ids, 2)
        assert_array_equal(found.dosage, values)
    cells = np.where(calls < 0, "NA", imputed.astype(str)).T
    text = "".join(f"{m}, G, AT, {', '.join(row)}\n" for m, row in zip(markers, cells, strict=True))
    found = read(write(text), 3, by_position=True)
    assert (found.marker_id, set(found.counted_allele)) == (markers, {"G"})
    assert_array_equal(found.dosage, imputed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("ending", ["ped", "tped"])
def test_ped_and_tped(write, read, seed, ending):
    _, markers, calls = panel(seed)
    first, second = [("A", "G"), ("1", "2"), ("AGG", "-")][seed]
    cells = np.array([f"{first} {first}", f"{second} {first}", f"{second} {second}", "0 0"])[calls]
    samples = [f"f g{i} 0 0 1 -9" for i in range(len(calls))]
    places = [f"2 {m} {'0 ' * (seed > 0)}{j + 1}" for j, m in enumerate(markers)]
    if ending == "ped":
        starts, other = samples, write("\n".join(places), "a.map")
    else:
        starts, other, cells = places, write("\n".join(samples), "a.tfam"), cells.T
    rows = ("\t".join([a, *row]) for a, row in zip(starts, cells, strict=True))
    found = read(path := write("\n".join(rows), f"a.{ending}"), 4)
    assert (found.ids[:2], found.marker_id, found.position[:2]) == (["g0", "g1"], markers, [1, 2])
    counts_first = (np.array(found.counted_allele) == first) & (calls >= 0)
    assert_array_equal(found.dosage, np.where(counts_first, 2 - calls, calls))
    assert (np.ma.masked_less(found.dosage, 0).mean(axis=0) <= 1).all()
    assert companions(other) == [path, other]
    other.write_text(other.read_text().partition("\n")[2].partition("\n")[2])
    with pytest.raises(InputError, match="belong together"):
        read(path)


def test_matrices_of_gcta_and_plink(write):
    values = np.cov(np.random.default_rng(0).normal(size=(5, 9)))
    rows, columns = np.tril_indices(5)
    pairs = zip(rows + 1, columns + 1, [9] * 15, values[rows, columns], strict=True)
    files = {
        "k.grm.bin": values[rows, columns].astype("<f4").tobytes(),
        "k.grm": as_csv(pairs, "\t"),
        "k.rel": as_csv((row[: at + 1] for at, row in enumerate(values)), "\t"),
        "square0.rel": as_csv(np.tril(values), "\t"),
        "k.rel.bin": values.tobytes(),
    }
    for name, content in files.items():
        listed = "#IID\na\nb\nc\nd\ne\n" if "rel" in name else "f a\nf b\nf c\nf d\nf e\n"
        id_file, path = write(listed, name.removesuffix(".bin") + ".id"), write(content, name)
        ids, matrix = read_matrix(path)
        assert (ids.tolist(), companions(path)) == (list("abcde"), [path, id_file])
        assert_allclose(matrix, values, rtol=1e-6)
        with pytest.raises(InputError, match=name):
            read_matrix(write(content[: len(content) * 2 // 3], name))


def test_a_zipped_folder_of_vcf_zarr(formats, tmp_path, read):
    shutil.unpack_archive(path := formats / "vcz/sample.vcz.zip", tmp_path / "in/sample.vcz")
    zipped = shutil.make_archive(tmp_path / "folder", "zip", tmp_path / "in")
    assert_array_equal(read(zipped).dosage, read(path).dosage)


def test_a_title_alone_makes_no_report(write, read):
    assert read(write("Statistics\nid,m1,m2\na,0,2\nb,1,1\n")).ids == ["a", "b"]


def test_the_memory_of_a_long_table_does_not_follow_its_lines(write, monkeypatch):
    def peak(n_markers):
        of_marker = "".join(f"m\tg{i}\tA\tB\n" for i in range(1000))
        path = write(AB + "".join(of_marker.replace("m", f"m{j}") for j in range(n_markers)))
        tracemalloc.start()
        n_read = sum(len(block.dosage) for block in open_source(path).blocks(100))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert n_read == n_markers
        return most

    monkeypatch.setattr(lines, "PIECE", 2**16)
    peak(2)  # loads the reader
    assert peak(3000) - peak(1000) < 1000 * 2000 / 2  # the markers' names, and no more


def test_a_separator_is_no_part_of_an_allele(write, read):
    write("1 p 0 5\n", "a.map")
    with pytest.raises(InputError, match=r"Line 2 .*'G,' is no allele"):
        read(write("f a 0 0 1 -9 A G\nf b 0 0 1 -9 A G,\n", "a.ped"))


def test_a_dosage_that_rounds_to_a_call_is_one(write, read):
    assert read(write("marker,a,b\nm,0.99999999999,2\n")).dosage.dtype == np.int8
