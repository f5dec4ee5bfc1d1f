"""`dgp.mate` against a general optimiser, enumeration and optiSel."""

import re
from collections import Counter
from itertools import combinations_with_replacement, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import dgp
from dgp.breeding.effects import additive_effects
from dgp.solvers.breeding.allotment import Allotment, exact_shares
from dgp.solvers.breeding.contributions import Candidates
from dgp.solvers.breeding.pairing import pair_up
from dgp.study.pedigree import read_pedigree
from tests.pedigrees.herd import Herd

PAIR = ["parent1", "parent2"]


def random_candidates(seed, n, cap=0.5):
    """With a clone, and for every other seed with fewer markers than candidates."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, 8 if seed % 2 else 200)) + rng.normal()
    Z[1] = Z[0]
    sex = (np.arange(n) >= n // 2) * (seed % 4 // 2)
    merit = Z @ rng.normal(size=Z.shape[1]) * 10.0 ** rng.integers(-6, 6)
    return Candidates(merit, Z @ Z.T / Z.shape[1] / 2, sex, np.full(n, cap))


def between(allotment, share):
    least, most = map(
        allotment.candidates.coancestry, (allotment.most_diverse, allotment.truncated)
    )
    return least + share * max(most - least, 0) + 1e-9


@pytest.mark.parametrize("seed", range(12))
def test_shares_are_those_of_a_general_optimiser(seed):
    of = random_candidates(seed, 30, cap=[0.5, 0.1, 0.25][seed % 3])
    allotment = Allotment(of, 10)
    limit = between(allotment, [0, 0.05, 0.3, 0.9, 2][seed % 5])
    counts = allotment.best_within(limit)
    shares = exact_shares(of, limit, counts)
    constraints = [
        {"type": "eq", "fun": lambda c: of.sexes @ c - 1 / len(of.sexes)},
        {"type": "ineq", "fun": lambda c: limit - c @ of.kinship @ c},
    ]
    settings = {"bounds": [(0, of.caps[0])] * 30, "constraints": constraints, "tol": 1e-11}
    slow = minimize(lambda c: -c @ of.standard_merit, counts / 20, method="SLSQP", **settings)
    assert of.gain(shares) == pytest.approx(-slow.fun, abs=1e-5)
    assert of.gain(counts) <= of.gain(shares) + 1e-7
    for c in shares, counts / 20:
        assert of.coancestry(c) <= limit + 1e-12 and 0 <= c.min() <= c.max() <= of.caps[0] + 1e-12
        assert of.sexes @ c == pytest.approx(1 / len(of.sexes), abs=1e-7)


def test_whole_numbers_come_close_to_the_best_of_all():
    every = np.array(
        [np.bincount(c, minlength=8) for c in combinations_with_replacement(range(8), 8)]
    )
    shortfalls = []
    for seed in range(20):
        of = random_candidates(seed, 8)
        allotment = Allotment(of, 4)
        limit = between(allotment, 0.3)
        valid = every[(every.max(1) <= 4) & (every @ of.sexes.T == 8 / len(of.sexes)).all(1)] / 8
        within = valid[np.vecdot(valid @ of.kinship, valid) <= limit]
        shortfalls.append(
            (within @ of.standard_merit).max() - of.gain(allotment.best_within(limit))
        )
    assert min(shortfalls) > -1e-9 and np.median(shortfalls) < 1e-9 and np.mean(shortfalls) < 0.02


@pytest.mark.parametrize("seed", range(8))
def test_the_pairs_are_the_least_related_of_all(seed):
    of = random_candidates(seed, 7 - seed % 4 // 2)
    slots = [0, 1, 2, 3, 4, 5] if of.sex.any() else [0, 1, 2, 3, 4, 5, 6, 6][seed % 2 * 2 :]
    used = np.unique(slots)
    K, sex, counts = of.kinship[np.ix_(used, used)], of.sex[used], np.bincount(slots)[used]
    allowed = sex[:, None] != sex if sex.any() else ~np.eye(len(K), dtype=bool)
    lists = np.array(list(permutations(np.searchsorted(used, slots)))).reshape(
        -1, len(slots) // 2, 2
    )
    first, second = lists[..., 0], lists[..., 1]
    pairs = pair_up(K, sex, counts)
    assert allowed[*pairs.T].all() and np.bincount(pairs.ravel()).tolist() == counts.tolist()
    least = K[first, second].sum(1)[allowed[first, second].all(1)].min()
    assert K[*pairs.T].sum() == pytest.approx(least, abs=1e-3)


def test_pairs_are_repeated_only_to_avoid_relatives():
    sex, counts, K = np.array([0, 0, 1, 1]), np.full(4, 2), np.eye(4) / 2
    assert len(np.unique(pair_up(K, sex, counts), axis=0)) == 4
    K[0, 2] = K[2, 0] = 0.25
    assert pair_up(K, sex, counts).tolist() == [[0, 3], [0, 3], [1, 2], [1, 2]]


@pytest.fixture(scope="module")
def pigs(shared_data, reference):
    """The reference's candidates with their breeding values, and the pedigree."""
    table = pd.read_csv(reference / "pedigrees/pig_contributions.csv.gz", dtype={"id": str})
    return table, shared_data / "pig_pedigree/pedigree.csv.gz"


@pytest.mark.parametrize("column", ["c_040", "c_060", "c_030_capped"])
def test_pigs_match_optisel(pigs, reference, herd_model, column, monkeypatch):
    table, path = pigs
    expected = pd.read_csv(reference / "pedigrees/pig_contributions_summary.csv", index_col=0).loc[
        column
    ]
    ranked = table.rename(columns={"ebv": "gebv"}).assign(trait="y")
    monkeypatch.setattr("dgp.api.breeding.predict", lambda *_, **__: ranked)
    cap = {"max_contribution": expected.cap} if expected.cap > 0 else {}
    limits = {"matings": 100, "max_coancestry": expected.limit, **cap}
    plan = dgp.mate(herd_model, pedigree=path, candidates=table[["id", "sex"]], **limits)
    found = table.merge(pd.DataFrame(plan.attrs["contributions"]), how="left")
    found = found[["contribution", "matings"]].fillna(0)
    pedigree, c = read_pedigree(path), found.contribution.to_numpy()
    rows = pd.Index(pedigree.ids.tolist()).get_indexer(table.id)
    K = pedigree.numerator.between(rows, rows) / 2
    assert c @ table.ebv == pytest.approx(expected.gain, abs=1e-5)
    assert c == pytest.approx(table[column], abs=1e-3)
    for shares in c, found.matings.to_numpy() / 200:
        assert shares @ K @ shares <= expected.limit + 1e-8
        assert shares[table.sex == "male"].sum() == pytest.approx(0.5, abs=1e-7)
        assert shares.max() <= cap.get("max_contribution", 1) + 1e-9
    assert plan["mean"].mean() > 0.995 * expected.gain
    assert plan.coancestry.mean() < 0.6 * expected.limit
    assert set(plan.parent1.map(table.set_index("id").sex)) == {"male"}


def test_the_list_keeps_the_limit_the_sexes_and_the_caps(herd, herd_model, tmp_path):
    sexes = pd.DataFrame({"id": herd.ids, "Sex": ["M", "female", "F", "f"] * 10})
    sexes["max matings"] = np.where(sexes.Sex == "M", np.nan, 1)
    best = herd_model.predict().id[0]
    sexes.loc[sexes.id == best, "max matings"] = 0
    limits = {"matings": 12, "max_coancestry": 0.03, "max_matings": 4}
    plan = dgp.mate(herd_model, None, tmp_path / "plan.csv", candidates=sexes, **limits)
    uses = pd.Series(Counter(plan[PAIR].to_numpy().ravel()))
    assert len(plan) == 12 and best not in uses and plan.parent2.is_unique and uses.max() <= 4
    assert set(plan.parent1) <= set(herd.ids[::4]) and not set(plan.parent2) & set(herd.ids[::4])
    p, Z = herd.genotypes.mean() / 2, herd.genotypes - herd.genotypes.mean()
    K = (Z @ Z.T / (4 * p @ (1 - p))).loc[uses.index, uses.index]
    assert uses @ K @ uses / 24**2 == pytest.approx(plan.attrs["summary"]["coancestry"], abs=1e-5)
    assert 0.02 < plan.attrs["summary"]["coancestry"] <= 0.03
    written = pd.read_csv(tmp_path / "plan-contributions.csv", index_col="id")
    assert written.matings[uses.index].tolist() == uses.tolist()
    assert written.groupby("side").contribution.sum().tolist() == pytest.approx([0.5, 0.5])
    shuffled = herd.write_vcf(tmp_path / "p.vcf", swapped=[1, 5]), sexes.iloc[::-1]
    again = dgp.mate(herd_model, shuffled[0], candidates=shuffled[1], **limits)
    assert again[PAIR].equals(plan[PAIR])


@pytest.mark.parametrize("limit", ["max_coancestry", "inbreeding_rate"])
def test_a_limit_out_of_reach_names_one_that_works(herd_model, limit):
    with pytest.raises(dgp.InputError, match=r"cannot be met.*More matings") as error:
        dgp.mate(herd_model, matings=4, **{limit: 0.001})
    least = float(re.search(r"([\d.]+)\. More", str(error.value))[1])
    assert len(dgp.mate(herd_model, matings=4, **{limit: least})) == 4
    with pytest.raises(dgp.InputError, match="cannot be met"):
        dgp.mate(herd_model, matings=4, **{limit: least - 2e-5})


def test_everyone_once_is_the_only_way_to_lose_nothing(herd, herd_model):
    plan = dgp.mate(herd_model, matings=20, max_coancestry=1e-5)
    assert sorted(plan[PAIR].to_numpy().ravel()) == herd.ids


def test_without_a_binding_limit_the_best_two_are_mated(model):
    order = model.predict().query("trait == 'z'").id.tolist()
    for goal, best in [
        ({"trait": "z"}, order[:2]),
        ({"trait": "z", "lower_is_better": "z"}, order[-2:]),
        ({"index": {"z": -1}}, order[-2:]),
    ]:
        plan = dgp.mate(model, matings=3, max_coancestry=2, **goal)
        assert set(plan[PAIR].to_numpy().ravel()) == set(best)


def test_equal_merits_give_a_plan_within_the_limit():
    of = random_candidates(0, 20)
    of = Candidates(np.zeros(20), of.kinship, of.sex, of.caps)
    allotment = Allotment(of, 5)
    limit = between(allotment, 0.1)
    assert of.coancestry(exact_shares(of, limit, allotment.best_within(limit))) <= limit + 1e-12


def test_a_matrix_or_polyploids_serve_too(herd, lines):
    dosages = herd.genotypes + lines.genotypes
    model = dgp.fit(dosages, herd.phenotypes, "y", ploidy=4)
    p, Z = dosages.mean() / 4, dosages - dosages.mean()
    limits, G = {"matings": 6, "max_coancestry": 0.06}, Z @ Z.T / (4 * p @ (1 - p))
    by_markers, by_matrix = dgp.mate(model, **limits), dgp.mate(model, relationship=G, **limits)
    pd.testing.assert_frame_equal(by_markers, by_matrix, atol=1e-5)


def test_a_candidate_with_few_calls_does_not_pass_for_unrelated(herd, herd_model, caplog):
    calls = herd.genotypes.astype(float)
    calls.iloc[0, 5:] = np.nan
    plan = dgp.mate(herd_model, calls, matings=19, max_coancestry=0.004)
    assert "L00" not in plan.attrs["contributions"]["id"] and "half the usual calls" in caplog.text


def test_what_cannot_be_planned_is_refused(herd, model, herd_model):
    def table(**columns):
        return {"candidates": pd.DataFrame({"id": herd.ids[:4], **columns})}

    for message, given, options in [
        ("either --trait or --index", model, {}),
        ("Give one limit", herd_model, {"inbreeding_rate": 0.01}),
        ("allow only 2 of the 5", herd_model, table(max_matings=1)),
        ("allow only 0 of the 5", herd_model, {"max_contribution": 0.05}),
        ("has no sex for 'L03'", herd_model, table(sex=["M", "F", "F", "NA"])),
        ("divide the candidates in two", herd_model, table(sex=["M", "F", "F", "x"])),
        ("from 0 to 1, and for 'L00'", herd_model, table(max_contribution=[5, 0, 0, 0])),
        ("None of the IDs", herd_model, {"candidates": ["a", "b"]}),
        ("nothing from which to tell", herd.fit(trait="y", method="ridge"), {}),
    ]:
        with pytest.raises(dgp.InputError, match=message):
            dgp.mate(given, matings=5, max_coancestry=0.5, **options)


def test_a_single_step_model_plans_by_its_pedigree_or_by_markers():
    herd, limits = Herd(n=60, p=80), {"matings": 5, "inbreeding_rate": 0.1}
    model, A = dgp.fit(**herd.keys()), pd.DataFrame(herd.A, herd.ids, herd.ids)
    young = pd.Series(["M", "F"] * 10, herd.ids[40:].rename(None), name="sex")
    for given in {"candidates": young}, {"parents": herd.genotypes, "pedigree": herd.pedigree}:
        plan = dgp.mate(model, **given, **limits)
        assert plan.attrs["summary"]["candidates"] == len(next(iter(given.values())))
        assert plan.coancestry.tolist() == pytest.approx([A.loc[*a] / 2 for a in plan[PAIR].values])
    assert dgp.mate(model, herd.genotypes, **limits).coancestry.min() < 0
    sums = herd.genotypes[model.panel.marker_id.tolist()] @ additive_effects(model, model.traits[0])
    assert sums.corr(model.predict().set_index("id").gebv) > 0.99
