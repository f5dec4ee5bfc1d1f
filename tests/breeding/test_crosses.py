"""`dgp.cross` against dense algebra, simulated progeny and PopVar."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import dgp
from dgp.breeding.effects import additive_effects
from tests.breeding.support import Nursery, progeny, with_effects

PAIR = ["parent1", "parent2"]


def by_pair(table):
    return table.sort_values(["trait", *PAIR], ignore_index=True)


def same(left, right):
    assert_frame_equal(by_pair(left), by_pair(right), rtol=1e-7, atol=1e-7)


def dense_sd(lines, table, effects, kind, unlinked=()):
    cm, chromosome = lines.map.cM.to_numpy(), lines.map.chromosome.to_numpy().copy()
    chromosome[list(unlinked)] = -1 - np.arange(len(unlinked))
    c = (
        np.where(chromosome[:, None] == chromosome, (1 - np.exp(-abs(cm[:, None] - cm) / 50)), 1)
        / 2
    )
    D = 1 - 2 * c if kind == "dh" else (1 - 2 * c) / (1 + 2 * c)
    first, second = (lines.genotypes.loc[table[side]].to_numpy() for side in PAIR)
    d = effects * (first - second) / 2
    return np.sqrt(np.vecdot(d @ D, d))


@pytest.mark.parametrize("kind", ["dh", "ril"])
def test_every_column_is_the_textbooks(lines, model, kind):
    table = dgp.cross(model, progeny=kind, trait="y", selected=0.05)
    assert len(table) == 40 * 39 // 2 and table.usefulness.is_monotonic_decreasing
    assert_allclose(table.sd, dense_sd(lines, table, model.traits[0].effects, kind), atol=1e-7)
    gebv = model.predict().query("trait == 'y'").set_index("id").gebv
    assert_allclose(
        table["mean"], (table.parent1.map(gebv) + table.parent2.map(gebv)) / 2, atol=1e-4
    )
    assert_allclose(table.usefulness, table["mean"] + 2.0627128 * table.sd, atol=1e-5)
    p, Z = lines.genotypes.mean() / 2, lines.genotypes - lines.genotypes.mean()
    G = Z @ Z.T / (2 * p @ (1 - p))
    assert_allclose(
        table.coancestry, [G.loc[a, b] / 2 for a, b in table[PAIR].to_numpy()], atol=1e-9
    )


@pytest.mark.parametrize("kind", ["dh", "ril", "f1"])
def test_simulated_progeny_of_phased_parents_agree(herd, herd_model, kind, tmp_path):
    vcf = herd.write_vcf(tmp_path / "parents.vcf", swapped=range(0, 60, 3))
    pairs, rng = [("L03", "L17"), ("L30", "L02"), ("L05", "L05")], np.random.default_rng(2)
    effects = abs(herd_model.traits[0].effects)  # of one sign, so that phases matter most
    table = dgp.cross(with_effects(herd_model, y=effects), vcf, pairs=pairs, progeny=kind)
    for row in table.itertuples():
        parents = (herd.haplotypes[herd.ids.index(name)] for name in row[1:3])
        dosages = progeny(*parents, kind, herd.gaps, 12_000, rng)
        values = (dosages - herd_model.panel.mean) @ effects
        assert values.std() == pytest.approx(row.sd, rel=0.02)
        assert values.mean() == pytest.approx(row.mean, abs=0.03 * row.sd)


@pytest.mark.parametrize("kind", ["dh", "ril"])
def test_barley_matches_popvar(shared_data, reference, kind):
    files = {name: shared_data / f"barley/{name}.csv.gz" for name in ("genotypes", "phenotypes")}
    expected = pd.read_csv(reference / "pedigrees/barley_crosses.csv.gz")
    given = pd.read_csv(reference / "pedigrees/barley_effects.csv.gz", index_col="marker")
    # With made-up records for all lines, the model keeps every marker.
    records = pd.read_csv(files["phenotypes"], index_col="id").ffill()
    model = dgp.fit(files["genotypes"], records, ["Yield", "FHB"])
    model = with_effects(model, **given.loc[model.panel.marker_id.tolist()])
    folder, index = shared_data / "barley", {"Yield": 1, "FHB": 1}
    inputs = {"map": folder / "map.csv.gz", "pairs": folder / "crosses.csv.gz"}
    table = dgp.cross(model, files["genotypes"], progeny=kind, index=index, **inputs)
    y, fhb, both = (expected[PAIR].merge(table[table.trait == t]) for t in [*index, "index"])
    shift = (model.panel.mean - 1) @ model.traits[0].effects  # PopVar's values are from dosage 1
    found = {
        "yield_variance": y.sd**2,
        "fhb_variance": fhb.sd**2,
        "yield_usefulness": y.usefulness + shift,
        "correlation": (both.sd**2 - y.sd**2 - fhb.sd**2) / (2 * y.sd * fhb.sd),
    }
    assert_allclose(y["mean"] + shift, expected.yield_mean, atol=1e-5, rtol=0)
    for name, values in found.items():
        assert_allclose(values, expected[f"{kind}_{name}"], atol=1e-5, rtol=0)


def test_blocks_pairs_pools_and_top_give_parts_of_one_table(lines, model, monkeypatch):
    goal = {"index": {"y": 2, "z": -1}, "lower_is_better": "z", "progeny": "ril"}
    whole = dgp.cross(model, **goal)
    assert whole.trait.unique().tolist() == ["index", "y", "z"]
    z = whole[whole.trait == "z"]
    assert z.usefulness.is_monotonic_increasing and (z.usefulness < z["mean"]).all()
    monkeypatch.setattr("dgp.breeding.tiles.MOST_PARENTS", 7)
    monkeypatch.setattr("dgp.solvers.breeding.progeny.MARKERS_AT_ONCE", 8)
    same(dgp.cross(model, lines.genotypes.iloc[:, ::-1], **goal), whole)
    same(dgp.cross(model, trait="index", **goal), whole.query("trait == 'index'"))
    same(dgp.cross(model, top=9, **goal), whole.groupby("trait").head(9))
    some = whole[PAIR].drop_duplicates().sample(30, random_state=0)
    same(dgp.cross(model, pairs=pd.concat([some, some])[PAIR[::-1]], **goal), whole.merge(some))
    pools = pd.DataFrame({"id": lines.ids[:30], "Pool": ["dent"] * 12 + ["flint"] * 18})
    between = whole.query("parent1 < 'L12' and 'L12' <= parent2 < 'L30'")
    same(dgp.cross(model, candidates=pools, **goal), between)


def test_a_dask_client_gives_the_same_table(model, tmp_path):
    from distributed import Client

    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        same(dgp.cross(model, None, tmp_path / "c.csv", client=client), dgp.cross(model))
    same(pd.read_csv(tmp_path / "c.csv"), dgp.cross(model))


def test_lines_coded_0_and_1_give_the_same_crosses(lines, model):
    haploid = dgp.fit(lines.genotypes // 2, lines.phenotypes, map=lines.map)
    assert haploid.panel.ploidy == 1
    assert_frame_equal(by_pair(dgp.cross(haploid)), by_pair(dgp.cross(model)), atol=1e-3)


def test_clones_and_a_model_without_effects_have_no_spread(lines, model):
    twins = lines.genotypes.iloc[[0, 0, 1]].set_axis(["a", "b", "c"])
    assert by_pair(dgp.cross(model, twins, trait="y", ambiguous="keep")).sd[0] == 0
    null = dgp.cross(with_effects(model, y=np.zeros(60)), trait="y")
    assert not null[["mean", "sd", "usefulness"]].any(axis=None)


@pytest.mark.parametrize("method", ["auto", "gdblup", "geblup", "ridge", "lasso"])
def test_the_effects_add_up_to_the_breeding_values(herd, method):
    y = herd.phenotypes.y + 12 * herd.genotypes.m7 + 4 * (herd.genotypes.m30 == 1)
    model = dgp.fit(herd.genotypes, y, method=method, components=int(method == "gdblup"))
    sums = (herd.genotypes - model.panel.mean) @ additive_effects(model, model.traits[0])
    assert_allclose(sums, model.predict().set_index("id").gebv[herd.ids], atol=1e-3)


def test_the_map_may_come_from_the_file_or_from_a_stated_rate(lines, model, tmp_path, caplog):
    unmapped, expected, places = lines.fit(), dgp.cross(model), lines.map
    labels = {"iid": lines.ids, "sid": places.marker, "chromosome": places.chromosome.astype(str)}
    labels |= {"cm_position": places.cM, "bp_position": np.arange(1, 61)}
    to_bed(tmp_path / "p.bed", lines.genotypes.to_numpy(np.int8, copy=True), labels)
    same(dgp.cross(unmapped, tmp_path / "p.bed"), expected)
    vcf = lines.write_vcf(tmp_path / "p.vcf")
    with pytest.raises(dgp.InputError, match=r"Give --map .* --cm-per-mb"):
        dgp.cross(unmapped, vcf)
    same(dgp.cross(unmapped, vcf, cm_per_mb=2), expected)
    physical = places.assign(bp=places.cM * 5e5).drop(columns="cM")
    same(dgp.cross(unmapped, map=physical, cm_per_mb=2), expected)
    with caplog.at_level("INFO"):
        same(dgp.cross(unmapped, vcf, map=places.drop([3, 4, 25, 50])), expected)
    assert "4 markers placed by their base pairs" in caplog.text


def test_unmapped_markers_are_refused_unless_they_may_be_unlinked(lines, model, caplog):
    short = lines.map.drop(range(0, 60, 4))
    with pytest.raises(dgp.InputError, match=r"15 of 60 markers have no place.*'m0'"):
        dgp.cross(model, map=short)
    table = dgp.cross(model, map=short, unmapped="unlinked", trait="y")
    expected = dense_sd(lines, table, model.traits[0].effects, "dh", range(0, 60, 4))
    assert_allclose(table.sd, expected)
    assert "taken as unlinked" in caplog.text


def test_phases_are_read_from_bcf_and_only_from_whole_chromosomes(herd, herd_model, tmp_path):
    cyvcf2 = pytest.importorskip("cyvcf2")
    expected = dgp.cross(herd_model, herd.write_vcf(tmp_path / "plain.vcf"), progeny="f1")
    for name, sets in ("whole", np.arange(60) // 20), ("pieces", np.arange(60) // 5):
        vcf, bcf = herd.write_vcf(tmp_path / f"{name}.vcf", sets=sets), tmp_path / f"{name}.bcf"
        writer = cyvcf2.Writer(str(bcf), reader := cyvcf2.VCF(str(vcf)), mode="wb")
        for record in reader:
            writer.write_record(record)
        writer.close()
        for path in vcf, bcf:
            if name == "whole":
                same(dgp.cross(herd_model, path, progeny="f1"), expected)
            else:
                with pytest.raises(dgp.InputError, match="Phase whole chromosomes"):
                    dgp.cross(herd_model, path, progeny="f1")


@pytest.mark.parametrize("kind", ["dh", "f1"])
def test_unphased_outbred_parents_are_refused(herd, herd_model, kind, tmp_path):
    for parents in None, herd.write_vcf(tmp_path / "p.vcf", mark="/"):
        with pytest.raises(dgp.InputError, match=r"40 of 40 parents .* unknown phase"):
            dgp.cross(herd_model, parents, progeny=kind)


def test_among_inbred_lines_an_outbred_one_has_no_sd(lines, model, caplog, tmp_path):
    mixed = Nursery(lines.haplotypes.copy(), lines.map, lines.ids)
    mixed.haplotypes[0, 1], mixed.haplotypes[1, 1, 7] = (
        lines.haplotypes[9, 0],
        1 - lines.haplotypes[1, 0, 7],
    )
    table = dgp.cross(model, mixed.genotypes, trait="y")
    assert table.sd.isna().equals(table.parent1 == "L00") and table.sd.tail(39).isna().all()
    assert "no sd or usefulness" in caplog.text
    # With one heterozygous call, the phase cannot matter.
    same(
        table.dropna(),
        dgp.cross(model, mixed.write_vcf(tmp_path / "p.vcf"), trait="y", candidates=lines.ids[1:]),
    )


def test_what_cannot_be_crossed_is_refused(lines, herd, model, monkeypatch):
    tetraploid = dgp.fit(herd.genotypes + lines.genotypes, herd.phenotypes, "y", ploidy=4)
    curved = lines.fit(trait="y", method={"method": "gblup", "kernel": "gaussian"})
    bent = lines.fit(transform="ordered_quantile")
    for message, given, options in [
        ("ploidy 4", tetraploid, {}),
        ("no additive marker effects", curved, {}),
        ("normal scores", bent, {"index": {"y": 1}}),
        ("give those of the parents", lines.fit(trait="y", method="ridge"), {}),
        ("Unknown trait 'Y'", model, {"trait": "Y"}),
        ("first in line 2: 'nobody'", model, {"pairs": [("L00", "L01"), ("L02", "nobody")]}),
        ("takes two parents", model, {"candidates": ["L00"]}),
        (
            "none of the model's markers",
            model,
            {"map": lines.map.assign(marker=lines.map.marker + "x")},
        ),
    ]:
        with pytest.raises(dgp.InputError, match=message):
            dgp.cross(given, **options)
    monkeypatch.setattr("dgp.breeding.crosses.available_memory", lambda: 10**5)
    with pytest.raises(dgp.InputError, match=r"1,560 rows.*--top"):
        dgp.cross(model)
    assert len(dgp.cross(model, top=3)) == 6
