import gc

import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import dgp
from dgp.formats import open_source
from dgp.genotypes.imputation import DrawnSource
from dgp.genotypes.store import write_store
from dgp.study.dataset import Dataset
from dgp.study.loading import load
from dgp.study.transforms import OrderedQuantile


@pytest.mark.parametrize("chunks", [(1, 80), (37, 11), (500, 500)])
@pytest.mark.parametrize("fractions", [False, True])
def test_a_store_gives_back_the_file(study, chunks, fractions):
    expected = study.genotypes.astype(float) * (0.75 if fractions else 1)
    expected["m5"], expected["m6"] = 1.0, np.nan
    expected.to_csv(path := study.folder / "table.csv", na_rep="NA")
    genotypes = write_store(open_source(path), study.folder / "store.zarr", chunks)
    assert list(genotypes.samples) == list(expected.index)
    assert list(genotypes.markers["id"]) == list(expected.columns)
    assert_array_equal(genotypes.dosage, expected)
    assert_allclose(genotypes.markers["frequency"], expected.mean() / 2)
    assert_allclose(genotypes.markers["call_rate"], expected.notna().mean())
    centred = (expected - expected.mean()).fillna(0).drop(columns=["m5", "m6"])
    standardized = centred / centred.std(ddof=0)
    assert_allclose(genotypes.standardized, standardized, atol=1e-12)
    assert_allclose(
        genotypes.varying_markers().centred(standardized=True).T, standardized, atol=1e-12
    )


def test_a_temporary_store_lives_as_long_as_its_arrays(study):
    genotypes = dgp.open_genotypes(study.folder / "genotypes.csv")
    path, dosage = genotypes.path, genotypes.dosage
    del genotypes
    gc.collect()
    assert_array_equal(dosage, study.genotypes.astype(float))
    del dosage
    gc.collect()
    assert not path.exists()


def test_a_newer_store_is_refused(study):
    path = dgp.import_genotypes(study.folder / "genotypes.csv", study.folder / "a.zarr").path
    zarr.open_group(path).attrs["format_version"] = 99
    with pytest.raises(dgp.InputError, match="newer dgp"):
        dgp.open_genotypes(path)


CODINGS = {
    "counts": (lambda calls: calls, {}, (False, False)),
    "centred": (lambda calls: calls - 1, {}, (True, False)),
    "binary": (lambda calls: calls // 2, {}, (False, True)),
    "haploid": (lambda calls: calls // 2, {"ploidy": 1}, (False, False)),
}


def facts(genotypes):
    return genotypes.was_centred, genotypes.ploidy_is_guess


@pytest.mark.parametrize("coding", CODINGS)
def test_the_coding_is_stored_apart_from_the_words_about_it(study, coding):
    recode, options, expected = CODINGS[coding]
    path = dgp.import_genotypes(recode(study.genotypes), study.folder / "a.zarr", **options).path
    zarr.open_group(path).attrs["reading"] = "sheet A and shifted by 1, taken as ploidy 1"
    assert facts(dgp.open_genotypes(path)) == expected


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        ("PLINK bed, counts of allele A1", (False, False)),
        ("table, samples in rows, coded -1/0/1 and shifted by 1", (True, False)),
        ("table, samples in rows, coded 0/1, taken as ploidy 1, -1 as missing", (False, True)),
        ("2 files joined: table, markers in rows, coded -1/0/1 and shifted by 1", (True, False)),
    ],
)
def test_format_1_tells_the_coding_in_its_reading(study, reading, expected):
    path = dgp.import_genotypes(study.genotypes, study.folder / "a.zarr").path
    written = {"format": "dgp-genotypes", "format_version": 1, "ploidy": 2, "reading": reading}
    zarr.open_group(path).attrs.put(written)
    assert facts(dgp.open_genotypes(path)) == expected


@pytest.mark.parametrize("coding", CODINGS)
def test_joined_and_drawn_stores_keep_the_coding(study, coding):
    recode, options, expected = CODINGS[coding]
    table = recode(study.genotypes)
    joined = dgp.open_genotypes([table.iloc[:, :60], table.iloc[:, 60:]], **options)
    drawn = write_store(DrawnSource(joined, np.arange(10), seed=1), study.folder / "drawn.zarr")
    assert facts(joined) == facts(drawn) == expected


def test_ordered_quantiles_are_normal_scores_and_can_be_undone():
    from scipy import stats

    response = np.random.default_rng(0).exponential(size=50).round(1)
    transform = OrderedQuantile.learn(response)
    assert_allclose(
        transform.apply(response), stats.norm.ppf((stats.rankdata(response) - 0.5) / 50)
    )
    new = np.linspace(-2, 9, 40)
    assert (np.diff(transform.apply(new)) > 0).all()
    assert_allclose(transform.undo(transform.apply(new)), new, atol=1e-12)


def test_a_store_that_was_copied_in_part_is_refused(study):
    study.genotypes["m3"] = np.nan  # a chunk with no calls is a file too
    study.save()
    path = study.folder / "store.zarr"
    write_store(open_source(study.folder / "genotypes.csv"), path, (1, 80))
    assert dgp.open_genotypes(path).n_markers == 120
    (path / "dosage/c/7/0").unlink()
    with pytest.raises(dgp.InputError, match="lacks some of its files"):
        dgp.open_genotypes(path)


def test_a_data_set_with_other_ids_leaves_a_shared_store_alone(study):
    study.genotypes = study.genotypes.rename_axis("").add_prefix("q")  # only IDs orient it
    study.save()
    markers = load(Dataset(**study.dataset()), study.folder / "cache").markers
    before = markers.centred()
    with pytest.raises(dgp.InputError, match="samples or markers"):
        load(Dataset(**study.dataset(id="sex")), study.folder / "cache")
    assert_array_equal(markers.centred(), before)
