"""A method that maps like `auto`, with regions and large loci that are known beforehand."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dgp.methods.kernel.ridge import KernelRidge as Background

REGIONS = {
    "kind": ["window", "credible_set", "credible_set"],
    "first": [0, 3, 21],
    "last": [9, 25, 21],
    "lead": [4, 5, 21],
    "inclusion": [0.75, 0.96, 0.99],
    "share": [0.25, 0.2, 0.1],
    "members": [None, [5, 3, 25], [21]],
}
EFFECTS = {"marker": [5, 21], "effect": [0.5, -1.0], "sd": [0.1, 0.2], "inclusion": [0.6, 0.99]}


class KernelRidge(Background):
    """The registry knows a method by its class's name."""

    def combine(self, *arguments):
        return self._mapped(super().combine(*arguments))

    def fit(self, batch):
        return ((k, self._mapped(fit)) for k, fit in super().fit(batch))

    def _mapped(self, fit):
        found = {"large_loci": 2.0, "non_additive": 0.3}
        return replace(fit, regions=REGIONS, effects=EFFECTS, parameters=found)


def write_mapped(folder):
    """60 lines with a trait y. Marker mJ is at 1000 (J % 20 + 1) on chromosome J // 20 + 1."""
    rng, ids = np.random.default_rng(3), [f"L{k}" for k in range(60)]
    calls = rng.binomial(2, 0.5, (40, 60))
    head = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *ids]
    rows = [
        [j // 20 + 1, 1000 * (j % 20 + 1), f"m{j}", "A", "G", ".", ".", ".", "GT"]
        + [("0/0", "0/1", "1/1")[call] for call in row]
        for j, row in enumerate(calls)
    ]
    lines = ["##fileformat=VCFv4.2", *("\t".join(map(str, row)) for row in (head, *rows))]
    (folder / "g.vcf").write_text("\n".join(lines) + "\n")
    y = calls[5] - 2 * calls[21] + rng.normal(size=60) / 2
    pd.DataFrame({"id": ids, "y": y}).to_csv(folder / "p.csv", index=False)
    return {"genotypes": str(folder / "g.vcf"), "phenotypes": str(folder / "p.csv")}
