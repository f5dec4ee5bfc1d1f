"""Public files, against readings that other programs gave."""

import gzip
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dgp.errors import InputError
from dgp.formats import companions, open_source, read_matrix, read_table

MVP = (10, 15, 3, 75, "0 2 2 0 0 0", "0 0 0 0 2 0")
MVP_FILLED = (10, 15, 0, 75, "0 2 2 0 0 0", "0 0 0 0 2 0")
MVP_MIRRORED = (10, 15, 3, 219, "2 0 0 2 2 2", "2 2 2 2 0 2")
LISTERIA = (120, 133, 1968, 13678, "2 2 2 1 1 1", "0 0 . 1 1 1")
SAMPLE = (3, 9, 2, 16, "0 0 0 0 2 0", "1 1 2 0 2 0")
CHR22 = (100, 100, 6808, 144, ". . . . . .", ". . . . . .")
SIMULATED = (10, 100, 111, 955, "1 1 1 1 . 0", "2 2 1 1 0 2")

# samples, markers, missing calls, sum, and how the first and the last sample begin
READINGS = {
    "bimbam/BXD_geno.txt.gz": (198, 7320, 0, 739882.5, "1 1 1 1 1 1", "0.5 0.5 0.5 0.5 0.5 0.5"),
    "blupf90/snp6.txt": (15, 100, 0, 1403, "1 2 1 2 0 2", "1 2 1 1 1 2"),
    "blupf90/snpqc1.txt": (9, 100, 10, 828, "1 2 1 2 0 2", "2 1 2 2 0 2"),
    "dart/iris_DArT_Allele_Dose_Report_small.csv": (5, 5, 0, 8, "0 1 0 0 2", "0 0 1 1 0"),
    "dart/made_1row.csv": (250, 30, 521, 3037, "2 . 0 0 0 .", "2 . 0 0 0 2"),
    "dart/testset_SNPs_2Row.csv": (250, 255, 7868, 36851, "2 . 0 0 0 .", "2 . 0 0 0 2"),
    "dart/testset_SilicoDArT.csv": (218, 255, 2184, 17491, "0 0 0 1 0 0", "0 0 1 0 0 0"),
    "dosage_csv/listeria.csv": LISTERIA,
    "dosage_csv/listeria_rot.csv": LISTERIA,
    "dosage_csv/mdp_numeric.txt.gz": (281, 3093, 0, 834804, "2 0 0 2 2 2", "2 2 2 0 2 0"),
    "dosage_csv/mvp.num": MVP_FILLED,
    "dosage_csv/mvp_r_write_csv2_markers_in_rows.csv": MVP_FILLED,
    "dosage_csv/mvp_r_write_table_m101.txt": MVP_FILLED,
    "dosage_csv/pine_snps_100_500.csv": (100, 500, 1701, 82891, ". 1 . . . 2", "2 2 1 1 1 2"),
    "hapmap/mvp.hmp.txt": MVP,
    "illumina/bovine_finalreport.txt": (3, 6, 0, 20, "0 2 2 2 2 1", "0 2 1 1 0 1"),
    "illumina/finalreport.txt": (2, 2, 1, 3, "0 2", "1 ."),
    "pgen/chr21_phase3_start.pgen": (2504, 485, 0, 64049, "0 0 0 0 0 0", "0 0 0 0 0 0"),
    "pgen/made_ds.pgen": (3, 2, 1, 5.5999756, "0.09998 0.5", "2 1.75"),
    "pgen/mvp.pgen": MVP,
    "plink_bed/mvp.bed": MVP,
    "plink_bed/plink_sim_10s_100v_10pmiss.bed": SIMULATED,
    "plink_bed/small.bed": (3, 4, 2, 8, "1 0 . 0", "0 1 2 0"),
    "plink_bed/smallmode0.bed": (4, 3, 2, 8, "1 2 0", "0 2 0"),
    "plink_bed/some_missing.bed": (100, 100, 2182, 15176, "2 2 2 2 2 2", "2 . . 2 2 2"),
    "plink_ped/example.ped": (10, 2, 0, 14, "2 2", "0 0"),
    "plink_ped/plinktest.ped": (2, 4, 2, 2, "0 1 0 .", "0 1 0 ."),
    "plink_ped/sample.ped": (120, 20, 141, 800, "1 1 1 1 1 1", "1 1 1 1 1 1"),
    "plink_raw/mvp_plink19.raw": MVP,
    "plink_raw/mvp_plink2.raw": MVP_MIRRORED,
    "plink_raw/mvp_plink2.traw": MVP_MIRRORED,
    "rdata/made_int_na.rds": (2, 2, 1, 3, "0 .", "1 2"),
    "rdata/mvp.rds": MVP_FILLED,
    "vcf/chr22.vcf.gz": CHR22,
    "vcf/complexfile_passed_000.vcf": (100, 27, 0, 294, "0 0 2 0 0 1", "1 0 1 0 0 0"),
    "vcf/half_missing.vcf.gz": (9, 1, 5, 4, "0", "."),
    "vcf/made_ds_only.vcf": (3, 2, 1, 5.6, "0.1 0.5", "2 1.75"),
    "vcf/made_tetraploid.vcf": (3, 2, 1, 10, "0 4", "3 ."),
    "vcf/mixed_ploidy.vcf.gz": (3, 6, 5, 12, "1 0 1 . . 2", "2 0 1 . . 2"),
    "vcf/mvp.plain-gzip.vcf.gz": MVP,
    "vcf/mvp.vcf": MVP,
    "vcf/passed_body_samples.vcf": (2, 6, 4, 9, "0 . 1 2 2 .", "1 . 1 1 1 ."),
    "vcf/passed_ploidy_000.vcf": (2, 2, 0, 3, "1 0", "1 1"),
    "vcf/passed_ploidy_001.vcf": (2, 4, 0, 8, "0 0 0 0", "2 2 2 2"),
    "vcf/plink_sim_10s_100v_10pmiss.vcf": SIMULATED,
    "vcf/sample.bcf": SAMPLE,
    "vcf/sample.vcf.gz": SAMPLE,
    "vcf/test-dose-use-for-prediction.vcf": (5, 94, 0, 766, "2 1 2 2 0 2", "2 2 1 1 2 2"),
    "vcz/chr22.vcz.zip": CHR22,
    "vcz/sample.vcz.zip": SAMPLE,
    "vcz/sample.vcz3.zip": SAMPLE,
}


def assert_reading(dosage, expected):
    n_samples, n_markers, n_missing, total, first, last = expected
    assert dosage.shape == (n_samples, n_markers)
    assert (dosage < 0).sum() == n_missing
    assert dosage[dosage >= 0].sum(dtype=float) == pytest.approx(total, abs=1e-4)
    for row, written in ((dosage[0], first), (dosage[-1], last)):
        assert_allclose(row[:6], [-1 if a == "." else float(a) for a in written.split()], atol=1e-5)


@pytest.mark.parametrize("name", READINGS)
def test_file_gives_its_known_reading(formats, read, name):
    options = {"by_position": "listeria" in name or "bimbam" in name}
    if name.endswith(".num"):
        options = {"by_position": True, "orientation": "markers"}
    assert_reading(read(formats / name, 97, **options).dosage, READINGS[name])


def test_dosages_are_read_beside_calls_on_request(formats, read):
    found = read(formats / "vcf/complexfile_passed_000.vcf", vcf_field="DS")
    first, last = "0.2 0.05 1.75 0.05 0 0.85", "1.3 0.05 1.25 0.2 0.05 0.25"
    assert_reading(found.dosage, (100, 27, 0, 466.6, first, last))


@pytest.mark.parametrize(
    "name",
    [
        "vcf/mvp.plain-gzip.vcf.gz",
        "plink_bed/mvp.bed",
        "pgen/mvp.pgen",
        "hapmap/mvp.hmp.txt",
        "plink_raw/mvp_plink19.raw",
        "plink_raw/mvp_plink2.raw",
        "plink_raw/mvp_plink2.traw",
    ],
)
def test_one_panel_gives_one_matrix_from_every_format(formats, read, name):
    expected, found = read(formats / "vcf/mvp.vcf"), read(formats / name, 4)
    assert (found.ids, found.marker_id, found.ploidy) == (expected.ids, expected.marker_id, 2)
    if "plink2" in name:
        assert found.counted_allele == expected.other_allele
        assert_array_equal(np.where(found.dosage < 0, -1, 2 - found.dosage), expected.dosage)
    else:
        assert found.counted_allele == expected.counted_allele
        assert_array_equal(found.dosage, expected.dosage)
    if not name.endswith(".raw"):
        assert (found.chromosome, found.position) == (expected.chromosome, expected.position)


@pytest.mark.parametrize("name", ["vcf/sample.bcf", "vcz/sample.vcz.zip", "vcz/sample.vcz3.zip"])
def test_binary_forms_describe_markers_as_their_vcf_does(formats, read, name):
    expected, found = vars(read(formats / "vcf/sample.vcf.gz")), vars(read(formats / name, 2))
    for field in expected.keys() - {"reading"}:
        assert_array_equal(found[field], expected[field])


def test_hapmap_calls_overrule_the_alleles_column(formats, read):
    path = formats / "hapmap/mdp_genotype_test.hmp.txt.gz"
    found = read(path)
    rows = [line.split() for line in gzip.decompress(path.read_bytes()).decode().splitlines()[1:]]
    right = np.array([set("".join(row[11:])) <= set(row[1] + "N") for row in rows])
    assert ((~right).sum(), (found.dosage < 0).sum()) == (48, 31411)
    assert found.dosage[:, right].clip(0).sum() == 825123
    for at in np.flatnonzero(~right):
        other = found.other_allele[at]
        assert other in "".join(rows[at][11:])
        counts = [-1 if "N" in call else 2 - call.count(other) for call in rows[at][11:]]
        assert_array_equal(found.dosage[:, at], counts)


def test_tetraploid_letters(shared_data, read):
    path = shared_data / "potato/TableS1.csv.gz"
    found = read(path)
    rows = [a.split(",")[3:] for a in gzip.decompress(path.read_bytes()).decode().splitlines()[1:]]
    expected = [
        [-1 if call == "NA" else 4 - call.count(other) for call in row]
        for row, other in zip(rows, found.other_allele, strict=True)
    ]
    assert (found.dosage.shape, found.ploidy) == ((221, 3522), 4)
    assert_array_equal(found.dosage.T, expected)


def test_small_tables(formats, read):
    for ploidy in None, 1:  # its values are fractions of the ploidy
        tassel = read(formats / "dosage_csv/numeric_genotype.txt", ploidy=ploidy)
        assert (tassel.ids[0], tassel.ploidy) == ("line_a", ploidy or 2)
        assert_allclose(tassel.dosage[0] / tassel.ploidy, [0, 0.5, 0.2])
    platypus = read(formats / "dosage_csv/platy_test.csv")
    assert platypus.dosage.shape == (13, 6)
    assert np.argwhere(platypus.dosage < 0).tolist() == [[platypus.ids.index("T302"), 4]]


def test_map_columns_precede_the_samples(shared_data, read):
    found = read(shared_data / "rice_imf2/IMF2-Genotypes.csv")
    assert_array_equal(found.dosage, read(shared_data / "rice_imf2/genotypes.csv.gz").dosage)
    assert (found.chromosome[0], set(found.position)) == ("1", {0})  # its map is in megabases


def test_easypheno_letters(formats, read):
    twin = read(formats / "dosage_csv/x_matrix_new.csv")
    assert_array_equal(read(formats / "hdf5/x_matrix_new.h5").dosage, twin.dosage)
    found = read(formats / "hdf5/x_matrix.h5")
    bases = np.where(found.dosage == 2, found.counted_allele, found.other_allele)
    assert (found.ids[0], "".join(bases[0, :6])) == ("9378", "CAGGTC")
    assert [(bases == base).sum() for base in "ACGT"] == [1105754, 941216, 918861, 1092169]


def test_aragwas_layout(formats, read):
    found = read(formats / "hdf5/made_aragwas_layout.hdf5")
    assert (found.ids, found.dosage[0].tolist()) == (["88", "108", "139"], [0, 1, 0, 1])
    assert found.marker_id == ["1:55", "1:56", "1:63", "2:101"]


def test_r_objects(formats, read):
    wheat, sommer = formats / "rdata/wheat.RData", formats / "rdata/DT_cpdata.RData"
    with pytest.raises(InputError, match="by_position"):
        open_source(wheat)
    found = read(wheat, by_position=True)
    assert (found.dosage.shape, found.dosage.sum(), found.ploidy) == ((599, 1279), 429533, 1)
    assert found.ids[:2] == ["1", "2"]
    assert read_matrix(wheat)[1].shape == (599, 599)
    assert read_table(wheat).names == ["id", "1", "2", "4", "5"]
    records = read_table(sommer)  # and not its map
    assert (len(records), len(records.names)) == (363, 10)
    found = read(sommer, matrix="GT_cpdata", known_ids=records.text("id").tolist())
    assert found.dosage.shape == (363, 2889)
    assert (found.dosage - 1).sum(dtype=float) == 157471.5
    frame = read_table(formats / "rdata/test_dataframe_v3.rds")
    assert (list(frame.text("class")), list(frame.numbers("value"))) == (list("abb"), [1, 2, 3])
    named = read_table(formats / "rdata/test_full_named_matrix.rds")
    assert [named.numbers(a).tolist() for a in named.names[1:]] == [[1, 4], [2, 5], [3, 6]]


def test_rdata_equals_its_csv_copies(shared_data, read):
    folder = shared_data / "groundnut"
    path = folder / "Groundnut_AL.RData"
    found, expected = read(path), read(folder / "genotypes.csv.gz")
    assert (found.ids, found.marker_id) == (expected.ids, expected.marker_id)
    assert_array_equal(found.dosage, expected.dosage)
    assert_allclose(read_matrix(path)[1], read_matrix(folder / "relationship.csv.gz")[1], 1e-14)
    table, copy = read_table(path), read_table(folder / "phenotypes.csv")
    assert_array_equal(table.text("Line"), copy.text("id"))
    assert_allclose(table.numbers("YPH"), copy.numbers("YPH"), 1e-15)


@pytest.mark.parametrize(
    ("name", "n_rows", "missing"),
    [
        ("mdp_phenotype.txt", 563, {"EarHT": 4}),
        ("mdp_traits.txt", 301, {"EarHT": 2, "dpoll": 4, "EarDia": 35}),
        ("mvp.phe", 10, {"V6": 0}),
        ("y_matrix.csv", 1163, {"continuous_values": 0}),
    ],
)
def test_phenotype_files(formats, name, n_rows, missing):
    table = read_table(formats / "phenotypes" / name)
    assert len(table) == n_rows
    assert {trait: np.isnan(table.numbers(trait)).sum() for trait in missing} == missing


def test_spreadsheets(formats):
    table = read_table(formats / "xlsx/made_ids.xlsx")
    assert table.text("id").tolist() == ["007", "1234", "NA", "1E5"]
    assert_array_equal(table.numbers("y"), [1.5, np.nan, np.nan, np.nan])
    assert read_table(formats / "xlsx/datasets.xlsx", "chickwts").numbers("weight").sum() == 18553
    with pytest.raises(InputError, match=r"Name the sheet.*'quakes'"):
        read_table(formats / "xlsx/datasets.xlsx")
    for sheet in ("arts", "other"):
        under_notes = read_table(formats / "xlsx/deaths.xlsx", sheet)
        assert (under_notes.names[:3], under_notes.lines[0]) == (["Name", "Profession", "Age"], 6)
    sheets = [f"{kind}_coercion" for kind in ("logical", "numeric", "date", "text")]
    assert [len(read_table(formats / "xlsx/type-me.xlsx", a)) for a in sheets] == [10, 7, 7, 6]


def test_a_vcf_of_sites_alone_is_refused(formats, read):
    with pytest.raises(InputError, match="no samples"):
        read(formats / "vcf/sample_no_genotypes.vcf.gz")


def test_dart_labels(formats, read):
    one, two = read(formats / "dart/made_1row.csv"), read(formats / "dart/testset_SNPs_2Row.csv")
    assert (one.ids, one.marker_id) == (two.ids, two.marker_id[:30])
    assert (two.ids[0], two.other_allele[0], two.counted_allele[0]) == ("AA010915", "A", "G")
    assert_array_equal(one.dosage, two.dosage[:, :30])
    dartag = read(formats / "dart/iris_DArT_Allele_Dose_Report_small.csv")
    assert (dartag.ids[0], dartag.marker_id[1], dartag.position[1]) == ("Sample_1", "SNP_10", 100)
    silico = read(formats / "dart/testset_SilicoDArT.csv")
    assert (silico.ids[0], silico.position[0], silico.ploidy) == ("AA010915", 76068862, 1)


def test_ped_counts_the_minor_allele(formats, read, tmp_path):
    folder = formats / "plink_ped"
    assert read(folder / "example.ped").counted_allele == ["A", "T"]
    assert read(folder / "plinktest.map").counted_allele == ["", "G", "", ""]
    assert "".join(read(folder / "sample").counted_allele) == "11442343422211431344"
    shutil.copy(folder / "plinktest.map", tmp_path / "half.map")
    half = read(shutil.copy(folder / "plinktest_half-missing.ped", tmp_path / "half.ped"))
    assert half.dosage.tolist() == [[-1, 1, -1, -1], [0, -1, 0, -1]]


def test_bed_equals_its_owners_array(formats, read):
    expected = np.load(formats / "plink_bed/some_missing.val.npy")
    found = read(formats / "plink_bed/some_missing.bed").dosage
    assert_array_equal(found, np.nan_to_num(expected, nan=-1))


def test_a_cross_holds_its_phenotypes(formats):
    for name in "listeria.csv", "listeria_rot.csv":
        table = read_table(formats / "dosage_csv" / name)
        assert (table.names, len(table), table.numbers("T264")[0]) == (["id", "T264"], 120, 118.317)


def test_files_without_a_header_say_so(formats):
    for name in "bimbam/BXD_pheno.txt", "blupf90/rawdata6.txt":
        with pytest.raises(InputError, match=r"Add a .*header"):
            read_table(formats / name)


def test_companions(formats):
    found = companions(formats / "pgen/chr21_phase3_start.pgen")
    assert [path.suffix for path in found] == [".pgen", ".zst", ".psam"]
    assert [a.suffix for a in companions(formats / "plink_bed/mvp")] == [".bed", ".bim", ".fam"]
    assert companions(formats / "vcf/sample.vcf.gz") == [formats / "vcf/sample.vcf.gz"]
