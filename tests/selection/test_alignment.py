"""Candidates as they come: on another panel, strand or format."""

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.selection import bed, scoring
from dgp.selection.alignment import AlleleRelation, relation
from tests.selection.support import Chip, assert_same_list

both_routes = pytest.mark.parametrize("scores_only", [False, True])


@pytest.mark.parametrize(
    ("model", "file", "expected"),
    [
        (("A", "G"), ("A", "G"), AlleleRelation()),
        (("A", "G"), ("g", "a"), AlleleRelation(swapped=True)),
        (("A", "G"), ("T", "C"), AlleleRelation(flipped=True)),
        (("A", "G"), ("C", "T"), AlleleRelation(swapped=True, flipped=True)),
        (("A", "T"), ("T", "A"), AlleleRelation(swapped=True, palindromic=True)),
        (("A", "a"), ("a", "A"), AlleleRelation(swapped=True)),
        (("A", "G"), ("", "G"), AlleleRelation()),
        (("A", "G"), ("", "A"), AlleleRelation(swapped=True)),
        (("A", "G"), ("C", ""), AlleleRelation(swapped=True, flipped=True)),
        (("A", ""), ("G", ""), AlleleRelation(swapped=True)),
        (("A", ""), ("", "A"), AlleleRelation(swapped=True)),
        (("A", "G"), ("C,A", "G"), AlleleRelation()),
        (("AT", "A"), ("A", "AT"), AlleleRelation(swapped=True)),
        (("A", "G"), ("", ""), AlleleRelation(unnamed=True)),
        (("A", "G"), ("A", "C"), None),
        (("A", "G"), ("A", "T"), None),
        (("AT", "A"), ("A", "T"), None),
    ],
)
def test_how_alleles_relate(model, file, expected):
    assert relation(model, file) == expected


@pytest.mark.parametrize("name", ["new.bed", "new.vcf", "new.hmp.txt"])
@both_routes
def test_order_swaps_strand_and_format_do_not_matter(
    model, ranked, chip, tmp_path, name, scores_only
):
    rng = np.random.default_rng(0)
    changed = chip.swapped(rng.random(150) < 0.5).flipped(
        ~chip.palindromic & (rng.random(150) < 0.5)
    )
    path = changed.subset(rng.permutation(150)).samples(rng.permutation(31)).write(tmp_path / name)
    assert_same_list(model.predict(path, scores_only=scores_only), ranked, atol=1e-5)


@both_routes
def test_renamed_markers_are_found_by_position(model, ranked, chip, tmp_path, scores_only):
    markers = chip.markers.assign(chromosome="chr0" + chip.markers.chromosome.astype(str))
    renamed = Chip(chip.calls.add_prefix("x"), markers.rename(index="x{}".format))
    found = model.predict(renamed.write(tmp_path / "new.bed"), scores_only=scores_only)
    assert_same_list(found, ranked, atol=1e-5)


@both_routes
def test_an_absent_marker_takes_the_training_mean(model, chip, tmp_path, scores_only, caplog):
    markers, blank = chip.markers.copy(), chip.calls.copy()
    markers.loc["m49", ["counted", "other"]] = "A", "C"  # another variant under the same name
    blank.iloc[:, :50] = np.nan
    part = Chip(chip.calls, markers).subset(slice(49, None)).write(tmp_path / "part.bed")
    found = model.predict(part, scores_only=scores_only)
    assert "Found 100 of the model's 150 markers (66.7%)" in caplog.text and "'m49'" in caplog.text
    expected = model.predict(Chip(blank, chip.markers).write(tmp_path / "blank.bed"))
    assert_same_list(found.drop(columns=["call_rate", "distance", "flags"]), expected, atol=1e-5)


@both_routes
def test_too_few_shared_markers_are_refused(model, chip, tmp_path, scores_only):
    few = chip.subset(slice(30)).write(tmp_path / "few.bed")
    with pytest.raises(dgp.InputError, match=r"only 30 \(20.0%\) of the model's 150"):
        model.predict(few, scores_only=scores_only)
    assert len(model.predict(few, scores_only=scores_only, min_overlap=0.1)) == 62
    markers = chip.markers.assign(chromosome=9).rename(index="x{}".format)
    other = Chip(chip.calls.add_prefix("x"), markers).write(tmp_path / "other.bed")
    with pytest.raises(dgp.InputError, match=r"none of the model's 150 .* 'm0'.* has 'xm0'"):
        model.predict(other, scores_only=scores_only, min_overlap=0)


@both_routes
def test_frequencies_refuse_a_flip_and_never_make_one(model, ranked, chip, tmp_path, scores_only):
    path = chip.flipped(np.ones(150, bool)).write(tmp_path / "flipped.bed")
    with pytest.raises(dgp.InputError, match="seems to be on the other strand"):
        model.predict(path, scores_only=scores_only)
    kept = model.predict(path, scores_only=scores_only, ambiguous="keep")
    assert not np.allclose(kept.predicted, ranked.predicted, atol=0.01)
    dropped = model.predict(path, scores_only=scores_only, ambiguous="drop")
    expected = model.predict(chip.subset(~chip.palindromic).write(tmp_path / "plain.bed"))
    assert_same_list(dropped, expected, atol=1e-5)


def test_a_table_without_alleles_must_count_the_same_ones(model, ranked, chip, tmp_path):
    assert_same_list(model.predict(chip.write(tmp_path / "same.csv")), ranked)
    with pytest.raises(dgp.InputError, match="seems to count the other allele"):
        model.predict(chip.swapped(np.arange(150) % 2 == 0).write(tmp_path / "other.csv"))


@pytest.mark.parametrize("transposed", [False, True])
def test_the_models_markers_tell_a_tables_orientation(model, ranked, chip, tmp_path, transposed):
    table = chip.calls.rename_axis(None).astype("Int8")
    (table.T if transposed else table).to_csv(tmp_path / "new.csv", na_rep="NA")
    assert_same_list(model.predict(tmp_path / "new.csv"), ranked)


@pytest.mark.parametrize("shift", [0, 1])
def test_a_lone_candidate_takes_the_models_ploidy_and_coding(tmp_path, shift):
    chip = Chip.random(missing=0)
    table = (chip.calls - shift).astype(int)
    table.iloc[-1] = table.iloc[-1].clip(0, 1)
    table.to_csv(tmp_path / "all.csv")
    table[-1:].to_csv(tmp_path / "one.csv")
    model = dgp.fit(tmp_path / "all.csv", chip.phenotypes()[:100], "y")
    alone = model.predict(tmp_path / "one.csv").drop(columns="rank")
    assert_same_list(alone, model.predict(tmp_path / "all.csv").query("id == 'L130'"))


@both_routes
def test_inbred_lines_coded_0_and_1_may_return_as_diploids(tmp_path, scores_only):
    chip = Chip.random(missing=0)
    haploid = Chip(1.0 * (chip.calls > 1), chip.markers).write(tmp_path / "lines.csv")
    diploid = Chip(2.0 * (chip.calls > 1), chip.markers).write(tmp_path / "lines.bed")
    model = dgp.fit(haploid, chip.phenotypes()[:100], "y")
    found = model.predict(diploid, scores_only=scores_only)
    assert_same_list(found, model.predict(haploid), atol=1e-5)


@both_routes
def test_blocks_do_not_matter(model, ranked, tmp_path, monkeypatch, scores_only):
    monkeypatch.setattr(scoring, "CALLS_PER_TASK", 1)
    monkeypatch.setattr(scoring, "MARKERS_PER_TASK", 37)
    monkeypatch.setattr(bed, "BYTES_AT_ONCE", 300)
    found = model.predict(Chip.random().write(tmp_path / "all.bed"), scores_only=scores_only)
    assert_same_list(found[found.id.isin(ranked.id)].drop(columns="rank"), ranked, atol=1e-5)


@pytest.mark.usefixtures("forked")
def test_a_cluster_gives_the_same_list(model, ranked, candidates, tmp_path):
    from dgp.cluster.distributed import local_client

    with local_client(1, 2**31, "cpu") as client:
        for scores_only in False, True:
            found = dgp.predict(
                model, candidates, tmp_path / "r.csv", client=client, scores_only=scores_only
            )
            assert_same_list(found, ranked, atol=1e-5)
    assert [path.name for path in tmp_path.iterdir()] == ["r.csv"]
    assert len(pd.read_csv(tmp_path / "r.csv")) == 62


def test_one_flipped_marker_stands_out_where_the_rest_agree(model, tmp_path):
    chip = Chip.random()
    marker = chip.calls.loc[:, chip.palindromic].mean().idxmax()
    path = chip.flipped(chip.markers.index == marker).write(tmp_path / "new.bed")
    with pytest.raises(dgp.InputError, match=f"At 1 of 42 A/T .* '{marker}'"):
        model.predict(path)
