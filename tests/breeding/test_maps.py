"""Genetic maps, as tables and inside genotype files."""

import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.formats import Frame
from dgp.formats.tables.maps import map_in_genotypes, read_map

PLACES = {"a": ("1", 0.0), "b": ("1", 12.5), "c": ("2", 40.25)}
TABLES = {
    "plain.csv": "marker,chromosome,cM\na,1,0\nb,1,12.5\nc,2,40.25\n",
    "german.csv": "Consensus\n\nSNP;Chr;Position (cM)\na;chr01;0\nb;Chr1;12,5\n\nc;2;40,25\n",
    "bare.txt": "mrk chr pos\na 1 0\nb 1 12.5\nc 2 40.25\n",
    "both.csv": "LG,name,pos,cm\n1,a,5,0\n1,b,900,12.5\n2,c,70,40.25\n",
    "headed.map": "marker\tchr\tcM\na\t1\t0\nb\t1\t12.5\nc\t2\t40.25\n",
    "plink.map": "1 a 0 5\n1 b 12.5 900\n2 c 40.25 70\n",
    "plink.bim": "1 a 0 5 A G\n1 b 12.5 900 A G\n2 c 40.25 70 A G\n",
}
GENOTYPES = {
    "g.csv": "marker,chr,cM,L1,L2\na,1,0,0,2\nb,1,12.5,2,0\nc,2,40.25,0,0\n",
    "g.tped": "1 a 0 5 A A\n1 b 12.5 900 A G\n2 c 40.25 70 G G\n",
    "g.pvar": "#CHROM POS ID REF ALT CM\n1 5 a A G 0\n1 900 b A G 12.5\n2 70 c A G 40.25\n",
    "cross.csv": "id,a,b,c\n,1,1,2\n,0,12.5,40.25\nL1,A,B,A\nL2,B,B,A\n",
    "rotated.csv": "id,,,L1,L2\na,1,0,A,B\nb,1,12.5,B,B\nc,2,40.25,A,A\n",
}


def places(found):
    rows = zip(found.marker_id, found.chromosome, found.centimorgans, strict=True)
    return {name: (chromosome, at) for name, chromosome, at in rows if not np.isnan(at)}


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("name", TABLES)
def test_a_map_is_read_however_it_was_saved(name, tmp_path):
    assert places(read_map(written(tmp_path, name, TABLES[name]))) == PLACES


@pytest.mark.parametrize("name", GENOTYPES)
def test_genotype_files_give_their_centimorgans(name, tmp_path):
    assert places(map_in_genotypes(written(tmp_path, name, GENOTYPES[name]))) == PLACES


def test_a_pandas_table_gives_its_centimorgans(tmp_path):
    table = pd.read_csv(written(tmp_path, "g.csv", GENOTYPES["g.csv"]))
    assert places(map_in_genotypes(Frame(table))) == PLACES
    assert map_in_genotypes(Frame(table.drop(columns="cM"))) is None


def test_plinks_zeros_mean_unknown_except_at_a_chromosomes_start(tmp_path):
    lines = "1 a 0 5\n1 b 12.5 900\n1 late 0 950\n2 c 40.25 70\n3 d 0 1\n3 e 0 9\n0 f 3 0\n"
    assert places(read_map(written(tmp_path, "g.map", lines))) == PLACES
    assert map_in_genotypes(written(tmp_path, "g.bim", "1 a 0 5 A G\n1 b 0 9 A G\n")) is None


@pytest.mark.parametrize(("heading", "value"), [("pos", 2e6), ("bp", 2e6), ("Mb", 2)])
def test_physical_places_are_never_taken_for_centimorgans(heading, value, tmp_path):
    found = read_map(written(tmp_path, "m.csv", f"marker,chr,{heading}\na,1,{value}\n"))
    assert (places(found), found.base_pairs.tolist()) == ({}, [2e6])


def test_doubtful_maps_are_named(tmp_path, caplog):
    with pytest.raises(dgp.InputError, match="as base pairs would"):
        read_map(written(tmp_path, "m.csv", "marker,chr,cM\na,1,3000000\n"))
    with pytest.raises(dgp.InputError, match="needs the columns marker, chromosome and cM"):
        read_map(written(tmp_path, "m.csv", "marker,cM\na,3\n"))
    text = "marker,chr,cM\na,1,0.5\na,1,0.5\nb,1,1\nb,2,1\n"
    assert places(read_map(written(tmp_path, "m.csv", text))) == {"a": ("1", 0.5)}
    assert "several places for 'b'" in caplog.text and "morgans" in caplog.text


def test_a_saved_model_keeps_the_map(study):
    path, saved = written(study.folder, "m.csv", TABLES["plain.csv"]), study.folder / "model"
    dgp.fit(study.genotypes, study.phenotypes, "height", map=path, output=saved)
    assert places(dgp.load_model(saved).marker_map) == PLACES
