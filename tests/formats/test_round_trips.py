"""Random matrices, written in each format and read again."""

import csv
import gzip
import io

import h5py
import numpy as np
import pytest
import zarr
from bed_reader import to_bed
from numpy.testing import assert_allclose, assert_array_equal

from dgp.formats import companions, read_matrix, read_table
from dgp.formats.calls.cells import Cells

AWKWARD_IDS = ["007", "1E5", "NA", "24×37", "Line 3", "a,b;c", 'the "best"', "B#73", "-9", "1.0"]
SEEDS = range(6)


def panel(seed, ploidy=2, missing=0.1):
    """IDs, marker names and samples × markers calls, in which every marker has every dosage."""
    rng = np.random.default_rng(seed)
    n_samples, n_markers = rng.integers(11, 28), rng.integers(5, 40)
    calls = rng.integers(0, ploidy + 1, (n_samples, n_markers))
    calls[rng.random(calls.shape) < missing] = -1
    calls[: ploidy + 1] = np.arange(ploidy + 1)[:, None]
    ids = rng.permutation(AWKWARD_IDS + [f"g{i}" for i in range(n_samples - 10)]).tolist()
    return ids, [f"q{j}" for j in range(n_markers)], rng.permuted(calls, axis=0)


def as_csv(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def labelled(corner, rows, columns, cells):
    return [[corner, *columns], *([a, *row] for a, row in zip(rows, cells, strict=True))]


# The last word of each stands for a missing call, which is -1.
CODINGS = {
    "haploid": (1, "0 1 NA"),
    "counts": (2, "0 1 2 -9"),
    "minus one missing": (2, "0 1 2 -1"),
    "floats": (2, "0.0 1.0 2.0 nan"),
    "centred": (2, "-1 0 1 NA"),
    "tetraploid": (4, "0 1 2 3 4 ."),
    "cross": (2, "A H B -"),
    "array": (2, "AA AB BB --"),
    "pairs": (2, "AA GA GG NN"),
    "slashed": (2, "C/C C/T T/T -/-"),
    "iupac": (2, "A R G N"),
    "phased": (2, "0|0 1|0 1|1 .|."),
    "four letters": (4, "AAAA AAAG AAGG AGGG GGGG NA"),
}


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("by_marker", [False, True])
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_table(write, read, coding, by_marker, separator):
    ploidy, words = CODINGS[coding]
    for seed in SEEDS:
        ids, markers, calls = panel(seed, ploidy)
        cells = np.array(words.split())[calls]
        rows = labelled("", ids, markers, cells)
        rows = list(zip(*rows, strict=True)) if by_marker else rows
        quoting = csv.QUOTE_ALL if seed % 2 or separator == " " else csv.QUOTE_MINIMAL
        found = read(write(as_csv(rows, separator, quoting=quoting)), seed + 1, known_ids=ids[:4])
        assert (found.ids, found.marker_id, found.ploidy) == (ids, markers, ploidy)
        assert_array_equal(found.dosage, calls)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("by_marker", [False, True])
def test_fractions_that_start_late_in_the_file(write, read, seed, by_marker):
    ids, markers, calls = panel(seed)
    dosage = calls.astype(float)
    dosage[4:, 3:] = np.random.default_rng(seed).uniform(0, 2, dosage[4:, 3:].shape) ** 9 / 256
    cells = [["" if a < 0 else f"{a:.9g}".replace(".", ",") for a in row] for row in dosage]
    rows = labelled("x", ids, markers, cells)
    rows = list(zip(*rows, strict=True)) if by_marker else rows
    path = write(gzip.compress(as_csv(rows, ";").encode()), "table.csv.gz")
    assert_allclose(read(path, 2, known_ids=ids).dosage, dosage, rtol=1e-6, atol=1e-38)


def test_scanner_reads_numbers_as_python_does():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("0112..--+eE"), rng.integers(1, 6))) for _ in range(1500)]
    cells, codes = Cells(), np.empty(len(words), dtype=np.float32)
    assert cells.scan(";".join(words), ";", codes)[0] == len(words)
    for word, code in zip(words, codes, strict=True):
        try:
            usable = -8 <= float(word) < 31 and not (word.isdigit() and word[0] == "0" and word[1:])
        except ValueError:
            usable = False
        if usable:
            assert code == pytest.approx(float(word), rel=1e-6)
        else:
            assert cells.written(code) == word


@pytest.mark.parametrize("seed", SEEDS)
def test_hapmap_raw_and_traw(write, read, seed):
    ids, markers, calls = panel(seed)
    ids = [f"a_{i}" for i in range(len(ids))]
    counts = np.array(["0", "1", "2", "NA"])[calls]
    letters = np.array([["TT", "CT", "CC", "NN"], ["T", "Y", "C", "N"]][seed % 2])[calls]
    hapmap = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panel QCcode"
    files = {
        "a.hmp.txt": [hapmap.split() + ids]
        + [[m, "T/C", 1, 5, "+", *["NA"] * 6, *letters[:, j]] for j, m in enumerate(markers)],
        "a.raw": [["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE", *(f"{m}_C" for m in markers)]]
        + [[0, name, 0, 0, 1, -9, *counts[i]] for i, name in enumerate(ids)],
        "a.traw": [["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT", *(f"{a}_{a}" for a in ids)]]
        + [[1, m, 0, 5, "C", "T", *counts[:, j]] for j, m in enumerate(markers)],
    }
    for name, rows in files.items():
        found = read(write(as_csv(rows, "\t"), name), 3)
        assert (found.ids, found.marker_id, set(found.counted_allele)) == (ids, markers, {"C"})
        assert_array_equal(found.dosage, calls)


def random_vcf(seed):
    """A VCF with several ALT alleles, half-calls and extra fields; and its counts and dosages."""
    rng = np.random.default_rng(seed)
    ploidy = [2, 2, 1, 4, 2, 6][seed]
    alleles = rng.choice([-1, 0, 0, 0, 0, 0, 1, 1, 1, 2, 10], (9, 12, ploidy))
    parts = rng.uniform(0, ploidy / 10, (9, 12, 10)).round(3)
    lines = [
        "##fileformat=VCFv4.2\n##contig=<ID=1>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t" + "\t".join("abcdefghijkl"),
    ]
    dosages = parts.sum(axis=2)
    for j, record in enumerate(alleles):
        cells = [rng.choice(["/", "|"]).join(map(str, a)).replace("-1", ".") for a in record]
        n_dosed = 11 if j % 2 else 0  # trailing fields may be dropped
        cells[:n_dosed] = [f"{cells[i]}:{','.join(map(str, parts[j, i]))}" for i in range(n_dosed)]
        dosages[j, n_dosed:] = -1
        alt = ",".join("C" * n for n in range(1, 11))
        site = ["1", str(j + 1), ".", "A", alt, ".", ".", ".", "GT:DS" if n_dosed else "GT"]
        lines.append("\t".join(site + cells))
    counts = np.where((alleles < 0).any(axis=2), -1, (alleles > 0).sum(axis=2))
    return "\n".join(lines) + "\n", ploidy, alleles, counts.T, dosages.T


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("binary", [False, True])
def test_vcf_and_bcf(write, read, seed, binary):
    text, ploidy, _, counts, dosages = random_vcf(seed)
    path = write(text, "a.vcf")
    if binary:
        cyvcf2 = pytest.importorskip("cyvcf2")
        source, path = cyvcf2.VCF(str(path)), path.with_suffix(".bcf")
        writer = cyvcf2.Writer(str(path), source, mode="wb")
        for record in source:
            writer.write_record(record)
        writer.close()
    found = read(path, seed + 1)
    assert (found.ploidy, found.marker_id[:2]) == (ploidy, ["1:1", "1:2"])
    assert_array_equal(found.dosage, counts)
    assert_allclose(read(path, vcf_field="DS", ploidy=ploidy).dosage, dosages, rtol=1e-5)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_vcf_zarr_folder(tmp_path, read, zarr_format):
    _, _, alleles, counts, _ = random_vcf(3)
    group = zarr.open_group(tmp_path / "a.vcz", mode="w", zarr_format=zarr_format)
    group.create_array("call_genotype", data=alleles.astype(np.int8), chunks=(4, 5, 4))
    group["variant_position"], group["variant_contig"] = np.arange(1, 10), np.zeros(9, dtype=int)
    texts = {
        "sample_id": list("abcdefghijkl"),
        "contig_id": ["X"],
        "variant_allele": [["A", "C"]] * 9,
    }
    for name, values in texts.items():
        group.create_array(name, shape=np.shape(values), dtype=str)[:] = np.array(values)
    assert_array_equal(read(tmp_path / "a.vcz", 3).dosage, counts)
    assert any("call_genotype" in path.parts for path in companions(tmp_path / "a.vcz"))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("major", ["SNP", "individual"])
def test_bed(tmp_path, read, seed, major):
    calls = panel(seed)[2]
    to_bed(tmp_path / "a.bed", np.where(calls < 0, np.nan, calls), major=major, num_threads=1)
    assert_array_equal(read(tmp_path / "a.bed", seed + 1).dosage, calls)


@pytest.mark.parametrize("by_marker", [False, True])
def test_named_hdf5_array(tmp_path, read, by_marker):
    ids, markers, calls = panel(1)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        values = np.where(calls < 0, np.nan, calls)
        file["panel/calls"], file["other"] = values.T if by_marker else values, np.eye(2)
        file["panel/sample_id"], file["panel/marker_id"] = ids, markers
    found = read(tmp_path / "a.h5", 4, matrix="panel/calls")
    assert (found.ids, found.marker_id) == (ids, markers)
    assert_array_equal(found.dosage, calls)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_phenotypes_and_matrix(write, seed, separator):
    rng = np.random.default_rng(seed)
    ids = panel(seed)[0]
    values = rng.normal(size=(len(ids), len(ids))) * 10.0 ** rng.integers(-8, 8)
    values += values.T
    order = rng.permutation(len(ids))
    cells = [
        [repr(a).replace(".", ".,"[seed % 2]) for a in row] for row in values[:, order].tolist()
    ]
    path = write(as_csv(labelled("id", ids, [ids[i] for i in order], cells), separator))
    table, (found_ids, matrix) = read_table(path), read_matrix(path)
    assert table.text("id").tolist() == found_ids.tolist() == ids
    assert_array_equal(np.array([table.numbers(name) for name in ids]), values)
    assert_array_equal(matrix, values)


def test_matrix_from_hdf5_and_zarr(tmp_path):
    kernel, ids = np.array([[1, 0.25], [0.25, 2]], dtype=np.float32), ["007", "24×37"]
    with h5py.File(tmp_path / "k.h5", "w") as file:
        file["kernel"], file["sample_id"] = kernel, ids
    group = zarr.open_group(tmp_path / "k.zarr", mode="w")
    group["kernel"] = kernel
    group.create_array("sample_id", shape=(2,), dtype=str)[:] = np.array(ids)
    for name in ("k.h5", "k.zarr"):
        found_ids, found = read_matrix(tmp_path / name)
        assert (found_ids.tolist(), found.tolist(), found.dtype) == (
            ids,
            kernel.tolist(),
            "float64",
        )
