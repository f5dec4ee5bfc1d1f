"""What `dgp cross`, `dgp mate` and `dgp choose` are worth, by simulation and on public data.

    python scripts/validation/breeding.py DATA [STUDY ...]

DATA holds a folder for each public data set. The exit status is 1 if a target is missed.
"""

import logging
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import Claims, main, public

import dgp
from dgp.simulation.breeding import GeneticMap, outbred_parents

sys.path.insert(0, str(Path(__file__).parents[2]))
from tests.breeding.support import Nursery, gametes, progeny

ANIMALS, MATINGS, CYCLES, REPLICATES = 200, 20, 10, 20
RATES, PARENTS = (0.01, 0.03, 0.05), (10, 20, 40)


def offspring(data: Path, output: Path) -> Claims:
    """Barley's yield: 10,000 simulated progeny of each of 5 crosses, for each kind of cross."""
    files = {key: data / f"barley/{key}.csv.gz" for key in ("genotypes", "phenotypes", "map")}
    model, rng = dgp.fit(**files, trait="Yield"), np.random.default_rng(1)
    places = pd.read_csv(files["map"]).set_axis(["marker", "chromosome", "cM"], axis=1)
    places = places.sort_values(["chromosome", "cM"], ignore_index=True)
    effects = model.effects().set_index("marker").effect[places.marker].to_numpy()
    alleles = pd.read_csv(files["genotypes"], index_col="id")[places.marker].to_numpy(np.int8) // 2
    lines, others = (alleles[rng.choice(len(alleles), 10, replace=False)] for _ in range(2))
    ids = [f"P{k}" for k in range(10)]
    pairs = list(zip(ids[:5], ids[5:], strict=True))
    for name, second, kinds in ("inbred", lines, "dh ril"), ("outbred", others, "dh ril f1"):
        parents = Nursery(np.stack([lines, second], axis=1), places, ids)
        for kind in kinds.split():
            vcf, gaps = parents.write_vcf(output / "parents.vcf"), []
            for row in dgp.cross(
                model, vcf, pairs=pairs, progeny=kind, ambiguous="keep"
            ).itertuples():
                pair = parents.haplotypes[[ids.index(row.parent1), ids.index(row.parent2)]]
                values = progeny(*pair, kind, parents.gaps, 10_000, rng) @ effects
                gaps.append(abs(values.std() / row.sd - 1))
            yield f"{kind} of {name} parents: SDs within {max(gaps):.1%}", max(gaps) < 0.03


def _mated(model: dgp.Model, calls: pd.DataFrame, rate: float) -> np.ndarray:
    sexes = pd.DataFrame({"id": calls.index, "sex": np.resize(["M", "F"], ANIMALS)})
    limits = {"matings": MATINGS, "inbreeding_rate": rate, "ambiguous": "keep"}
    plan = dgp.mate(model, calls, candidates=sexes, **limits)
    return np.array([calls.index.get_indexer(plan[side]) for side in ("parent1", "parent2")])


def _truncated(
    model: dgp.Model, calls: pd.DataFrame, parents: int, rng: np.random.Generator
) -> np.ndarray:
    ranked = model.predict(calls, scores_only=True, ambiguous="keep")
    order = calls.index.get_indexer(ranked.id)
    best = (order[order % 2 == sex][: parents // 2] for sex in (0, 1))
    return np.array([rng.permutation(np.resize(side, MATINGS)) for side in best])


def _programme(seed: int, rate: float | None, parents: int | None) -> tuple[float, float]:
    """The last generation's true mean and SD, in the founders' SDs."""
    rng, gaps = np.random.default_rng(seed), GeneticMap.even(1000, 10, 100).gaps
    founders = np.array(list(outbred_parents(gaps, ANIMALS, rng)))
    haplotypes, is_locus = founders.T.reshape(ANIMALS, 2, -1), rng.permutation(1000) < 200
    effects = is_locus * rng.normal(size=1000)
    effects /= (haplotypes.sum(axis=1) @ effects).std()
    start, genotypes, records = (haplotypes.sum(axis=1) @ effects).mean(), [], []
    for cycle in range(CYCLES):
        ids = pd.Index([f"g{cycle}-{k}" for k in range(ANIMALS)], name="id")
        dosages = haplotypes.sum(axis=1)
        genotypes.append(calls := pd.DataFrame(dosages[:, ~is_locus], ids).add_prefix("m"))
        values = dosages @ effects + rng.normal(size=ANIMALS) * np.sqrt(0.7 / 0.3)
        records.append(pd.Series(values, ids, name="y"))
        model = dgp.fit(pd.concat(genotypes[-3:]), pd.concat(records[-3:]), workers=1)
        pairs = _mated(model, calls, rate) if rate else _truncated(model, calls, parents, rng)
        sides = haplotypes[np.repeat(pairs, ANIMALS // MATINGS, axis=1)]
        haplotypes = np.stack([gametes(a[:, 0], a[:, 1], gaps, rng) for a in sides], axis=1)
    values = haplotypes.sum(axis=1) @ effects
    return values.mean() - start, values.std()


def cycles(data: Path, output: Path) -> Claims:
    """Ten cycles of 200 animals and 20 matings, at h² = 0.3, with 200 loci that are not markers."""
    schemes = {f"mate, rate {rate}": (rate, None) for rate in RATES}
    schemes |= {f"the best {parents}": (None, parents) for parents in PARENTS}
    ends = {a: np.array([_programme(k, *b) for k in range(REPLICATES)]) for a, b in schemes.items()}
    for name, (means, sds) in ((name, end.T) for name, end in ends.items()):
        print(f"{name}: gain {_with_error(means)}, SD left {sds.mean():.2f}")
    for rate, parents in product(RATES[1:], PARENTS):  # the lowest rate pays over a longer term
        lead = ends[f"mate, rate {rate}"][:, 0] - ends[f"the best {parents}"][:, 0]
        claim = f"at a rate of {rate}, mate ends {_with_error(lead)} above the best {parents}"
        yield claim, lead.mean() > 0


def _with_error(values: np.ndarray, form: str = ".2f") -> str:
    return f"{values.mean():{form}} ± {values.std(ddof=1) / np.sqrt(len(values)):{form}}"


def _scores(G: np.ndarray, Y: np.ndarray, records: np.ndarray, targets: np.ndarray) -> list[float]:
    """GBLUP at h² = 0.5: the targets' mean reliability, and the mean r with their phenotypes."""
    inverse = np.linalg.inv(G[np.ix_(records, records)] + np.eye(len(records)))
    P = inverse - np.outer(inverse.sum(axis=0), inverse.sum(axis=0)) / inverse.sum()
    between = G[np.ix_(targets, records)]
    weights = between @ P
    pairs = zip((weights @ Y[records]).T, Y[targets].T, strict=True)
    reliability = np.vecdot(weights, between) / G.diagonal()[targets]
    return [reliability.mean(), np.mean([np.corrcoef(*pair)[0, 1] for pair in pairs])]


def training_sets(data: Path, output: Path) -> Claims:
    """A random fifth are the targets, and cannot be chosen. Each choice meets 20 random sets."""
    for name, sizes, splits in ("wheat", (50, 100, 200), 20), ("soy", (100, 300), 10):
        files, rng = public(data, name), np.random.default_rng(1)
        genotypes = dgp.open_genotypes(files["genotypes"])
        ids, Z = genotypes.samples, genotypes.varying_markers().centred(dtype=np.float32)
        G = (Z.T @ Z).astype(float) / np.mean(np.sum(Z**2, axis=0))
        Y = pd.read_csv(files["phenotypes"], dtype={"id": str}, index_col=0).loc[ids].to_numpy()
        found = np.empty((len(sizes), 2, splits, 2))  # by size, chosen or random, split and score
        for split in range(splits):
            targets, pool = np.split(rng.permutation(len(ids)), [len(ids) // 5])
            chosen = dgp.choose(
                genotypes, size=sizes[-1], targets=ids[targets], candidates=ids[pool]
            )
            for row, size in zip(found, sizes, strict=True):
                row[0, split] = _scores(G, Y, ids.get_indexer(chosen.id[:size]), targets)
                drawn = (rng.choice(pool, size, replace=False) for _ in range(20))
                row[1, split] = np.mean([_scores(G, Y, a, targets) for a in drawn], axis=0)
        for size, (ours, random) in zip(sizes, found, strict=True):
            for score, a, b in zip(("reliability", "r"), ours.T, random.T, strict=True):
                claim = f"{name}, {size}: {score} {a.mean():.3f} against {b.mean():.3f}"
                yield f"{claim}, a lead of {_with_error(a - b, '.3f')}", a.mean() > b.mean()


if __name__ == "__main__":
    logging.getLogger("dgp").setLevel(logging.ERROR)
    sys.exit(main(__doc__, offspring, cycles, training_sets))
