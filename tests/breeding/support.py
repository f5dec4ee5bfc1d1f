"""Parents with known haplotypes, a model with known effects, and meiosis done the slow way."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import dgp


def gametes(first, second, gaps, rng):
    """One from each row of the two haplotypes, by Haldane's map function."""
    switches = rng.random(first.shape) < (1 - np.exp(-gaps / 50)) / 2
    return np.where(np.logical_xor.accumulate(switches, axis=1), first, second)


def progeny(mother, father, kind, gaps, size, rng):
    """Dosages of `size` offspring of two (2, markers) parents, each from an F1 of its own."""
    pair = [gametes(*np.repeat(parent[:, None], size, 1), gaps, rng) for parent in (mother, father)]
    if kind == "dh":
        return 2 * gametes(*pair, gaps, rng)
    for _ in range(12 if kind == "ril" else 0):
        pair = [gametes(*pair, gaps, rng) for _ in pair]
    return pair[0] + pair[1]


def with_effects(model, **effects):
    traits = (replace(t, effects=np.asarray(effects.get(t.name, t.effects))) for t in model.traits)
    return replace(model, traits=tuple(traits))


@dataclass
class Nursery:
    haplotypes: np.ndarray  # (individuals, 2, markers)
    map: pd.DataFrame
    ids: list

    @classmethod
    def random(cls, inbred, n=40, markers=60, seed=0):
        """Three chromosomes, on which neighbouring alleles tend to go together."""
        rng = np.random.default_rng(seed)
        flips = rng.random((n, 2, markers)) < 0.25
        haplotypes = np.logical_xor.accumulate(flips, axis=2).astype(np.int8)
        if inbred:
            haplotypes[:, 1] = haplotypes[:, 0]
        table = pd.DataFrame({"marker": [f"m{j}" for j in range(markers)]})
        table["chromosome"] = np.arange(markers) * 3 // markers + 1
        table["cM"] = pd.Series(rng.uniform(1, 9, markers)).groupby(table.chromosome).cumsum()
        return cls(haplotypes, table.round(3), [f"L{k:02}" for k in range(n)])

    @property
    def gaps(self):
        return self.map.groupby("chromosome").cM.diff().fillna(np.inf).to_numpy()

    @property
    def genotypes(self):
        return pd.DataFrame(self.haplotypes.sum(1), pd.Index(self.ids, name="id"), self.map.marker)

    @property
    def phenotypes(self):
        rng, X = np.random.default_rng(1), self.genotypes
        values = X @ rng.normal(size=(X.shape[1], 2)) + rng.normal(size=(len(X), 2))
        return values.set_axis(["y", "z"], axis=1)

    def fit(self, **options):
        return dgp.fit(self.genotypes, self.phenotypes, **options)

    def write_vcf(self, path, mark="|", swapped=(), sets=None):
        """`swapped` markers have REF and ALT exchanged, and `sets` gives each marker's PS."""
        lines = [
            "##fileformat=VCFv4.2",
            *(f"##contig=<ID={number}>" for number in self.map.chromosome.unique()),
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
            '##FORMAT=<ID=PS,Number=1,Type=Integer,Description="">',
            "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *self.ids]),
        ]
        for j, (name, chromosome, cm) in enumerate(self.map.itertuples(False)):
            alleles, flip = ("G\tA", 1) if j in swapped else ("A\tG", 0)
            keys, more = ("GT", "") if sets is None else ("GT:PS", f":{sets[j]}")
            calls = (f"{a}{mark}{b}{more}" for a, b in self.haplotypes[:, :, j] ^ flip)
            site = f"{chromosome}\t{round(cm * 5e5)}\t{name}\t{alleles}\t.\t.\t.\t{keys}"
            lines.append("\t".join([site, *calls]))
        path.write_text("\n".join(lines) + "\n")
        return path
