"""`dgp.choose` against the mixed model's own reliabilities."""

import numpy as np
import pandas as pd
import pytest

import dgp


def centred_kernel(genotypes):
    Z = (genotypes - genotypes.mean()).to_numpy()
    return Z @ Z.T / np.mean(np.sum(Z**2, axis=1))


def mean_reliability(G, records, targets, heritability):
    """With the mean as a fixed effect."""
    inverse = np.linalg.inv(
        G[np.ix_(records, records)] + (1 / heritability - 1) * np.eye(len(records))
    )
    P = inverse - np.outer(inverse.sum(0), inverse.sum(0)) / inverse.sum()
    between = G[np.ix_(targets, records)]
    return np.mean(np.vecdot(between @ P, between) / G.diagonal()[targets])


@pytest.mark.parametrize("heritability", [0.001, 0.4, 0.999])
@pytest.mark.parametrize("n_phenotyped", [0, 6])
def test_each_step_is_the_best_one_and_its_reliability_is_exact(herd, heritability, n_phenotyped):
    G, records, targets = centred_kernel(herd.genotypes), list(range(n_phenotyped)), range(25, 40)
    roles = {"targets": herd.ids[25:], "candidates": herd.ids[:30]}
    roles |= {"phenotyped": herd.ids[:n_phenotyped]} if n_phenotyped else {}
    chosen = dgp.choose(herd.genotypes, size=12, heritability=heritability, **roles)
    for name, reliability in zip(chosen.id, chosen.reliability, strict=True):
        options = {
            k: mean_reliability(G, [*records, k], targets, heritability)
            for k in set(range(30)) - set(records)
        }
        records.append(herd.ids.index(name))
        assert reliability == pytest.approx(options[records[-1]], abs=1e-4 * heritability)
        assert options[records[-1]] > max(options.values()) - 1e-4 * heritability


def test_it_beats_random_sets_and_exchanges_add_little(herd):
    G, everyone, rng = centred_kernel(herd.genotypes), range(40), np.random.default_rng(0)
    chosen = [herd.ids.index(name) for name in dgp.choose(herd.genotypes, size=15).id]
    ours = mean_reliability(G, chosen, everyone, 0.5)
    drawn = (rng.choice(40, 15, replace=False) for _ in range(200))
    assert ours > max(mean_reliability(G, records, everyone, 0.5) for records in drawn)
    swaps = (
        [*chosen[:k], new, *chosen[k + 1 :]]
        for k in range(15)
        for new in set(everyone) - set(chosen)
    )
    assert 1.01 * ours > max(mean_reliability(G, records, everyone, 0.5) for records in swaps)


def test_the_order_of_the_file_does_not_matter(herd):
    assert dgp.choose(herd.genotypes[::-1], size=9).id.equals(dgp.choose(herd.genotypes, size=9).id)


def test_a_row_of_the_phenotypes_needs_a_value(herd):
    table = herd.phenotypes.copy()
    table.iloc[10:, 0], table.iloc[20:, 1] = np.nan, np.nan
    for options, count in ({}, 20), ({"trait": "y"}, 10):
        chosen = dgp.choose(herd.genotypes, size=40 - count, phenotyped=table, **options)
        assert sorted(chosen.id) == herd.ids[count:]
        with pytest.raises(dgp.InputError, match=f"Only {40 - count} can be chosen"):
            dgp.choose(herd.genotypes, size=41 - count, phenotyped=table, **options)


@pytest.mark.parametrize(
    "text",
    [
        "L01\nL02\nL03\n",
        "id\r\nL01\r\n\r\nL02\r\nL03\r\nL02\r\n",
        "note;Line\na;L01\nb;L02\nc;L03\n",
    ],
)
def test_a_list_of_ids_is_read_however_it_was_saved(herd, text, tmp_path):
    (path := tmp_path / "ids.txt").write_text(text)
    assert sorted(dgp.choose(herd.genotypes, size=3, candidates=path).id) == herd.ids[1:4]


def test_lists_that_cannot_be_used_are_refused(herd, tmp_path, monkeypatch):
    (path := tmp_path / "ids.csv").write_text("L01,M\nL02,F\n")
    with pytest.raises(dgp.InputError, match="starts with 'L01' where the column names"):
        dgp.choose(herd.genotypes, size=1, candidates=path)
    monkeypatch.setattr("dgp.breeding.kinship.available_memory", lambda: 2000)
    with pytest.raises(dgp.InputError, match="40 individuals do not fit in memory"):
        dgp.choose(herd.genotypes, size=1)
    assert (
        len(
            dgp.choose(
                herd.genotypes, size=1, targets=pd.Series(herd.ids[:5]), candidates=herd.ids[5:9]
            )
        )
        == 1
    )


@pytest.mark.parametrize("form", ["Line {}", "{}"])
@pytest.mark.parametrize("heading", ["", "Entry name\n"])
def test_a_bare_list_may_have_blanks_or_numbers(herd, form, heading, tmp_path):
    ids = pd.Index([form.format(100 + k) for k in range(40)], name="id")
    (path := tmp_path / "ids.csv").write_text(heading + "\n".join(ids[:3]))
    chosen = dgp.choose(herd.genotypes.set_axis(ids), size=3, candidates=path)
    assert sorted(chosen.id) == list(ids[:3])
