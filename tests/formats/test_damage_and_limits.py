"""Damaged files give one clear error, and large ones do not take more memory."""

import gzip
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from bed_reader import to_bed

from dgp.errors import InputError
from dgp.formats import ReadOptions, companions, lines, open_source, read_table

VCF = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\n"
SITE = "1\t5\tm\tA\tC\t.\t.\t.\t"


@pytest.mark.parametrize("kept", [0, 0.1, 0.5, 0.9])
@pytest.mark.parametrize(
    "name",
    [
        "plink_bed/some_missing.bed",
        "plink_bed/some_missing.bim",
        "plink_bed/some_missing.fam",
        "pgen/chr21_phase3_start.pgen",
        "pgen/chr21_phase3_start.pvar.zst",
        "pgen/mvp.psam",
        "vcf/chr22.vcf.gz",
        "vcf/mvp.plain-gzip.vcf.gz",
        "vcf/plink_sim_10s_100v_10pmiss.vcf",
        "vcf/sample.bcf",
        "vcz/sample.vcz.zip",
        "hdf5/x_matrix_new.h5",
        "rdata/mvp.rds",
        "xlsx/made_ids.xlsx",
        "hapmap/mvp.hmp.txt",
        "dosage_csv/pine_snps_100_500.csv",
    ],
)
def test_truncated_file(formats, tmp_path, read, capfd, name, kept):
    path, stem = formats / name, name.split(".")[0]
    for file in formats.glob(f"{stem}.*"):
        shutil.copyfile(file, tmp_path / file.name)
    (tmp_path / path.name).write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=path.name.split(".")[0]):
        read(tmp_path / path.name.removesuffix(".zst").replace(".pvar", ".pgen"))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "name", ["vcf/chr22.vcf.gz", "vcf/sample.bcf", "rdata/mvp.rds", "dosage_csv/mdp_numeric.txt.gz"]
)
def test_corrupted_file(formats, write, read, name):
    content = bytearray((formats / name).read_bytes())
    content[-80:-70] = bytes(10)
    with pytest.raises(InputError):
        read(write(bytes(content), name.split("/")[1]))


def test_bgzip_cut_between_blocks(formats, write, read):
    with pytest.raises(InputError, match="end marker"):
        read(write((formats / "vcf/sample.vcf.gz").read_bytes()[:-28], "a.vcf.gz"))


@pytest.mark.parametrize(
    ("record", "options", "message"),
    [
        ("GT\t0/1\n", {}, "Line 3 .* 1 samples, not 2"),
        ("GT\t0/1\t0/1\t0/1\n", {}, "3 samples, not 2"),
        ("GT\t0/1\t0/x\n", {}, "'0/x' for sample 'b'"),
        ("GT\t0/1\t0/", {}, "'0/' for sample 'b'"),
        ("GT\t0/1\t0", {}, "ends within a call"),
        ("GT\t0/1\t0/1\n", {"ploidy": 4}, "ploidy 2, not 4"),
        ("GT\t0/1\t0/1\n", {"vcf_field": "DS"}, "No record .* has DS"),
        ("DS\t0.5\t3.5\n", {}, "'b' at 'm' is 3.5"),
        ("DS\t0.5\t-1\n", {}, "'-1' for sample 'b'"),
        ("DP\t5\t6\n", {}, "no record with genotypes"),
    ],
)
def test_bad_vcf(write, read, record, options, message):
    with pytest.raises(InputError, match=message):
        read(write(VCF + SITE + record, "a.vcf"), **options)


def test_missing_files(tmp_path, write):
    for reader in (open_source, companions, read_table):
        with pytest.raises(InputError, match="does not exist"):
            reader(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"needs a\.bim"):
        companions(write(b"\x6c\x1b\x01", "a.bed"))
    with pytest.raises(InputError, match="not a Zarr store"):
        open_source(tmp_path)


def test_an_endless_line_is_refused_without_being_read(write):
    piece = gzip.compress(b"0," * 2**23)
    path = write(piece * 600, "endless.csv.gz")  # 10 GB in one line
    tracemalloc.start()
    with pytest.raises(InputError, match=f"Line 1 .* {lines.MAX_LINE:,} characters"):
        open_source(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * lines.MAX_LINE


def write_panel(folder, layout, n_markers, n_samples=1000):
    ids, markers = [f"g{i}" for i in range(n_samples)], [f"m{j}" for j in range(n_markers)]
    path = folder / f"{n_markers}.{layout}"
    if layout == "bed":
        to_bed(path, np.ones((n_samples, n_markers), dtype=np.int8), num_threads=1)
    elif layout == "vcf":
        header = VCF.replace("a\tb", "\t".join(ids))
        path.write_text(header + (SITE + "GT" + "\t0/1" * n_samples + "\n") * n_markers)
    else:
        rows, columns = (ids, markers) if layout == "samples" else (markers, ids)
        body = "".join(row + ",2" * len(columns) + "\n" for row in rows)
        path.write_text(",".join([layout, *columns]) + "\n" + body)
    return path


@pytest.mark.parametrize("layout", ["bed", "vcf", "samples", "markers"])
@pytest.mark.slow
def test_memory_does_not_follow_the_number_of_calls(tmp_path, layout):
    def peak(n_markers):
        path = write_panel(tmp_path, layout, n_markers, 4000)
        tracemalloc.start()
        n_read = sum(len(block.dosage) for block in open_source(path, ReadOptions()).blocks(100))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert n_read == n_markers
        return most

    peak(10)  # loads the reader
    added_calls = 4000 * (5000 - 500)
    assert peak(5000) - peak(500) < added_calls / 5  # the markers' names, and no more


def test_bed_and_phenotypes_load_no_heavy_library(tmp_path, write):
    script = (
        "import sys; from dgp.formats import open_source, read_table; "
        "list(open_source(sys.argv[1]).blocks(5)); read_table(sys.argv[2]).numbers('y'); "
        "print({'pandas', 'pyarrow', 'numba', 'scipy', 'zarr'} & set(sys.modules))"
    )
    paths = write_panel(tmp_path, "bed", 8), write("id,y\na,1\n")
    found = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, check=True)
    assert found.stdout.strip() == b"set()"


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_damage_at_random_ends_in_a_reading_or_a_clear_error():
    command = sys.executable, "-m", "tests.formats.fuzzing", "0", "800"
    root = Path(__file__).parents[2]
    result = subprocess.run(command, capture_output=True, text=True, cwd=root, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
