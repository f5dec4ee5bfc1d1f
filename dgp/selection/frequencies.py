"""Checking by their frequencies that markers with ambiguous alleles are coded as in training.

Frequencies depend on who is in the candidates' file. So they can get a file refused, but they never
change how it is read.
"""

from collections.abc import Callable

import numpy as np

from dgp.errors import InputError, first_few

from .alignment import Alignment
from .panel import SKEWED, Panel

MOST_CHECKED = 2000  # markers of each kind whose frequencies are compared
CROSSED = 0.35  # of the crossings to expect; dropping a few samples after coding makes some


def check_frequencies(
    panel: Panel,
    found: Alignment,
    frequencies: Callable[[np.ndarray], np.ndarray],
    n_candidates: int,
) -> None:
    """Refuse where the frequencies of ambiguous markers mirror the training set's."""
    if not found.ambiguous.any():
        return
    by_marker = found[np.argsort(found.markers)]
    kinds = np.flatnonzero(by_marker.ambiguous), np.flatnonzero(~by_marker.ambiguous)
    checked = by_marker[np.concatenate([at[:: len(at) // MOST_CHECKED + 1] for at in kinds])]
    new = frequencies(checked.rows)
    checked, new = checked[~np.isnan(new)], new[~np.isnan(new)]
    _refuse_own_minor_alleles(
        panel, checked.markers[checked.unnamed], new[checked.unnamed], n_candidates
    )
    new = np.where(checked.swapped, 0.5 - new, new - 0.5)
    trained = panel.mean[checked.markers] / panel.ploidy - 0.5
    # A few candidates can all come from one far corner of the population.
    leeway = 0.05 + max(0.25, panel.most_rare_alleles) / np.sqrt(n_candidates)
    mirrored = _many_mirrored(trained, new, checked.ambiguous, leeway)
    if n_candidates >= 10 and len(new):
        # Where all other frequencies agree closely, even one marker can stand out.
        usual = np.quantile(np.abs(np.abs(new) - np.abs(trained)), 0.99)
        mirrored |= checked.ambiguous & (np.abs(new - trained) > max(4 * usual, 0.3))
    if mirrored.any():
        unnamed = checked.unnamed[mirrored].any()
        kind = "markers without named alleles" if unnamed else "A/T and C/G markers"
        cause = "count the other allele" if unnamed else "be on the other strand"
        raise InputError(
            f"At {mirrored.sum():,} of {checked.ambiguous.sum():,} {kind} that were checked, the "
            "training set's common allele is the rare one in the candidates: "
            f"{first_few(panel.marker_id[checked.markers[mirrored]])}. The file seems to {cause} "
            "there. Correct it, or use --ambiguous drop to leave such markers out, or "
            "--ambiguous keep to take them as written."
        )


def _refuse_own_minor_alleles(panel: Panel, markers: np.ndarray, new: np.ndarray, n: int) -> None:
    """Refuse files that each count their own minor allele, as those from PLINK 1 do.

    If two files count the same allele, chance moves some frequencies across 0.5. Too few such
    crossings give it away.
    """
    old = panel.mean[markers] / panel.ploidy
    if not len(markers) or not any(
        min(np.mean(side * (p - 0.5) <= 0) for p in (old, new)) > 0.9 for side in (1, -1)
    ):
        return
    from scipy.special import ndtr

    spread = np.sqrt(old * (1 - old))
    sd = spread * np.quantile(np.abs(new - old) / spread, 0.68)
    expected = ndtr(-(np.abs(old - 0.5) + 0.5 / n) / np.maximum(sd, 1e-9)).sum()
    if (crossed := np.sum((old - 0.5) * (new - 0.5) < 0)) + 3 < CROSSED * expected:
        raise InputError(
            "The training file and the candidates' each seem to count their own minor allele, or "
            f"major one: {crossed:,} of {len(markers):,} frequencies lie on different sides of a "
            f"half in the two, where chance would put about {expected:.0f}. Export both with the "
            "same allele counted, or with the alleles named; or use --ambiguous keep."
        )


def _many_mirrored(
    trained: np.ndarray, new: np.ndarray, ambiguous: np.ndarray, leeway: float
) -> np.ndarray:
    """The ambiguous markers whose rare allele became common, if drift cannot explain so many.

    `trained` and `new` are frequencies minus 0.5. Drift leaves a rare allele's expected frequency q
    unchanged, so by Markov's inequality it passes 3/4 at no more than q / (3/4) of the markers.
    """
    skewed = np.abs(trained) >= SKEWED
    suspects, controls = skewed & ambiguous, skewed & ~ambiguous
    mirrored = new * np.sign(trained) <= -SKEWED
    if not suspects.any():
        return suspects
    expected = np.mean(0.5 - np.abs(trained[suspects])) / (0.5 + SKEWED)
    if controls.any():  # a distant population moves all markers alike
        expected = max(expected, mirrored[controls].mean())
    chance = 3 * np.sqrt(expected * (1 - expected) / suspects.sum())
    return suspects & mirrored & (mirrored[suspects].mean() > expected + chance + leeway)
