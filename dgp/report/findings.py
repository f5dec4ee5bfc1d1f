"""What `auto` found of each trait's architecture, in a sentence."""

import numpy as np

from dgp.evaluation.summary import KEYS

from .run import Run


def findings(run: Run) -> list[str]:
    sentences = []
    for (dataset, trait, method), rows in run.digest("findings").groupby(KEYS, sort=False):
        found = dict(zip(rows["name"], rows["value"], strict=True))
        loci, share = found.get("large_loci", np.nan), found.get("non_additive", np.nan)
        if clauses := [*_loci(loci), *_non_additive(share)]:
            where = f"{trait} ({dataset})" if len(run.entries) > 1 else trait
            sentences.append(f"In {where}, {method} finds {', and '.join(clauses)}.")
    return sentences


def _loci(mean: float) -> list[str]:
    if np.isnan(mean):
        return []
    if mean < 0.5:
        return ["no large locus" + " in most folds" * (mean > 0)]
    count = int(mean + 0.5)
    loci = "1 large locus" if count == 1 else f"{count} large loci"
    return [loci if mean == count else f"about {loci} ({mean:.1f} per fold)"]


def _non_additive(share: float) -> list[str]:
    if np.isnan(share):
        return []
    if share < 0.005:
        return ["that the genetic variance is additive"]
    return [f"that {share:.0%} of the genetic variance is not additive"]
