import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import dgp
from dgp.genotypes import store
from tests.support import assert_same_results

CALLS = {-1: "./.", 0: "0/0", 1: "0/1", 2: "1/1"}


def write_vcf(path, calls, swapped=(), alleles="AG", offset=1):
    """From a samples × markers frame of copies of the second allele."""
    lines = ["##fileformat=VCFv4.2"]
    lines.append("\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *calls.index]))
    for name, marker in calls.items():
        ref, alt = alleles[::-1] if name in swapped else alleles
        copies = marker.where(marker < 0, 2 - marker) if name in swapped else marker
        start = f"1\t{int(name[1:]) + offset}\t{name}\t{ref}\t{alt}\t.\t.\t.\tGT"
        lines.append("\t".join([start, *copies.map(CALLS)]))
    path.write_text("\n".join(lines) + "\n")
    return path


def random_calls(seed=0, n=12, p=40):
    calls = np.random.default_rng(seed).integers(-1, 3, (n, p))
    return pd.DataFrame(calls, [f"s{i}" for i in range(n)], [f"m{j}" for j in range(p)])


def frame_of(genotypes):
    names = genotypes.read("marker_id").tolist()
    return pd.DataFrame(genotypes.calls[:].T, genotypes.sample_id, names)


@pytest.mark.parametrize("cuts", [(1, 3), (3, 1), (2, 2)])
def test_shuffled_pieces_join_to_the_whole(tmp_path, monkeypatch, cuts):
    monkeypatch.setattr(store, "chunks_for", lambda n: (7, 5))
    whole, rng, files = random_calls(), np.random.default_rng(1), []
    for batch, samples in enumerate(np.array_split(whole.index, cuts[0])):
        swapped = rng.choice(whole.columns, 15 * bool(batch))
        for k, markers in enumerate(np.array_split(rng.permutation(whole.columns), cuts[1])):
            piece = whole.loc[rng.permutation(samples), markers]
            files.append(write_vcf(tmp_path / f"{batch}-{k}.vcf", piece, swapped))
    files[-1] = dgp.import_genotypes(files[-1], tmp_path / "last.zarr").path
    joined = dgp.import_genotypes(files, tmp_path / "all.zarr")
    assert_array_equal(frame_of(joined).loc[whole.index, whole.columns], whole)
    assert joined.calls.shape == (40, 12) and set(joined.read("counted_allele")) == {"G"}


def test_batches_keep_the_markers_that_all_have(tmp_path, caplog):
    whole = random_calls()
    files = [
        write_vcf(tmp_path / "a.vcf", whole.iloc[:5, :30]),
        write_vcf(tmp_path / "b.vcf", whole.iloc[5:, 4:]),
    ]
    assert frame_of(dgp.open_genotypes(files)).astype(int).equals(whole.iloc[:, 4:30])
    assert "Left out 4 of the 30 markers" in caplog.text


def test_letters_align_when_a_batch_shows_one_allele(tmp_path):
    batches = "a,AA,CT,GG\nb,AA,TT,NN", "c,GG,CC,GG\nd,GG,CC,GG", "e,AG,TT,AA\nf,AA,CT,AG"
    for k, rows in enumerate(batches):
        (tmp_path / f"{k}.csv").write_text(f"id,m1,m2,m3\n{rows}\n")
    joined = dgp.open_genotypes(sorted(tmp_path.glob("*.csv")))
    rows = [row.split(",")[1:] for batch in batches for row in batch.split()]
    counted = joined.read("counted_allele").tolist()
    expected = [[-1 if a == "NN" else a.count(counted[j]) for j, a in enumerate(r)] for r in rows]
    assert frame_of(joined).to_numpy().tolist() == expected


def test_calls_and_fractions_join(tmp_path):
    (tmp_path / "a.csv").write_text("id,m1,m2\na,0,2\nb,NA,1\n")
    (tmp_path / "b.csv").write_text("id,m2,m1\nc,0.5,NA\nd,1.75,2\n")
    joined = dgp.open_genotypes([tmp_path / "a.csv", tmp_path / "b.csv"])
    assert_array_equal(frame_of(joined), [[0, 2], [np.nan, 1], [np.nan, 0.5], [2, 1.75]])


@pytest.mark.parametrize(
    "rows, columns, options, message",
    [
        (slice(0, 6), slice(19, 40), {}, "both have the marker 'm19'"),
        (slice(0, 5), slice(20, 40), {}, "only one has 's5'"),
        (slice(5, 12), slice(0, 20), {}, "both have 's5'"),
        (slice(6, 12), slice(20, 40), {}, "no marker is in all"),
        (slice(6, 12), slice(0, 20), {"alleles": "TC"}, "alleles of 'm0'.*G/A and C/T"),
        (slice(6, 12), slice(0, 20), {"alleles": "AC"}, "alleles of 'm0'"),
        (slice(6, 12), slice(0, 20), {"offset": 9}, "position of 'm0': 1 and 9"),
    ],
)
def test_conflicts_are_errors_and_leave_no_store(tmp_path, rows, columns, options, message):
    whole = random_calls()
    first = write_vcf(tmp_path / "a.vcf", whole.iloc[:6, :20])
    second = write_vcf(tmp_path / "b.vcf", whole.iloc[rows, columns], **options)
    with pytest.raises(dgp.InputError, match=message):
        dgp.import_genotypes([first, second], tmp_path / "all.zarr")
    assert sorted(tmp_path.iterdir()) == [first, second]


def test_counts_of_unnamed_alleles_do_not_join_a_vcf(tmp_path):
    whole = random_calls()
    whole.iloc[6:].clip(0).to_csv(tmp_path / "b.csv")
    files = [write_vcf(tmp_path / "a.vcf", whole.iloc[:6]), tmp_path / "b.csv"]
    with pytest.raises(dgp.InputError, match="names its alleles"):
        dgp.open_genotypes(files)


def test_a_list_of_files_in_a_sweep_gives_the_result_of_one(study):
    files = [str(study.folder / f"part{k}.csv") for k in range(2)]
    study.genotypes.iloc[:, :50].to_csv(files[0], na_rep="NA")
    study.genotypes.iloc[::-1, 50:].to_csv(files[1], na_rep="NA")
    assert_same_results(study.run("parts", genotypes=files), study.run("whole"))
