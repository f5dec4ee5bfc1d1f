"""The markers that a model reads, and what its training set was like at them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dgp.errors import InputError
from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.genotypes.store import LABELS, Genotypes

SKEWED = 0.25  # a frequency this far from a half shows which allele is counted


@dataclass(frozen=True)
class Panel:
    marker_id: np.ndarray
    chromosome: np.ndarray
    position: np.ndarray
    counted_allele: np.ndarray
    other_allele: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    ploidy: int
    missing_share: float
    centred_coding: bool  # whether the training table held -1/0/1
    far: float  # the `distance` from which a candidate is unlike the training set
    # The largest share of skewed markers at which a training individual has the rare allele alone.
    most_rare_alleles: float

    def __post_init__(self) -> None:
        if len({part.shape for part in vars(self).values() if isinstance(part, np.ndarray)}) > 1:
            raise ValueError("its markers' arrays differ in length")

    @classmethod
    def empty(cls) -> "Panel":
        """The panel of a model fitted on a relationship matrix alone."""
        text, numbers = np.array([], np.dtypes.StringDType()), np.empty(0)
        return cls(text, text, numbers, text, text, numbers, numbers, 2, 0.0, False, 0.0, 0.0)

    def __len__(self) -> int:
        return len(self.mean)

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        return self.chromosome, self.position

    def markers(self, calls: np.ndarray) -> Markers:
        """(markers, individuals) calls, centred and scaled as the training set's were."""
        kept, samples = np.arange(len(self)), np.arange(calls.shape[1])
        return Markers(calls, kept, samples, self.mean, self.sd, self.ploidy, self.missing_share)

    @property
    def emphasis(self) -> np.ndarray:
        """Each marker's weight in `distance`: more for a rare allele, but with a cap."""
        variance = self.sd**2
        return 1 / (variance + 0.1 * variance.mean())

    def call_sums(self, markers: Markers) -> tuple[np.ndarray, np.ndarray]:
        """Each individual's number of calls, and its weighted squared deviations from the means."""
        return markers.deviations(self.emphasis)

    def distance(self, called: np.ndarray, squares: np.ndarray, found: np.ndarray) -> np.ndarray:
        """The distance from the training mean, where a typical training individual's is 1.

        `called` and `squares` are the `call_sums` over the markers at positions `found`.
        """
        typical = np.mean((self.emphasis * self.sd**2)[found]) / (1 - self.missing_share)
        return np.sqrt(squares / np.where(called > 0, called, np.nan) / typical)


def _most_rare_alleles(markers: Markers, ploidy: int) -> float:
    from dgp.genotypes._loops import count_within

    lean, rare = markers.mean / ploidy - 0.5, np.zeros(markers.n_individuals, np.int32)
    if not len(skewed := np.flatnonzero(np.abs(lean) >= SKEWED)):
        return 0.0
    # The dosages that have the rare allele alone, or nearly so.
    lowest = np.where(lean > 0, 0, (0.5 + SKEWED) * ploidy)[skewed].astype(np.float32)
    highest = np.where(lean > 0, (0.5 - SKEWED) * ploidy, np.inf)[skewed].astype(np.float32)
    for span, calls in markers.subset(skewed).blocks():
        count_within(calls, lowest[span], highest[span], rare)
    return float(rare.max() / len(skewed))


def calls_of(markers: Markers) -> np.ndarray:
    """The (markers, individuals) calls, in memory."""
    calls = np.empty((markers.n_markers, markers.n_individuals), markers.calls.dtype)
    for span, block in markers.blocks():
        calls[span] = block
    return calls


class Training(NamedTuple):
    """The training individuals' genotypes."""

    panel: Panel
    markers: Markers  # the panel's: in memory, or left in the store
    kept: np.ndarray  # their positions among those that were offered
    call_sums: np.ndarray  # `Panel.call_sums`, as two rows

    @property
    def calls(self) -> np.ndarray:
        calls = self.markers.calls
        return calls if isinstance(calls, np.ndarray) else calls_of(self.markers)


def training_panel(genotypes: Genotypes, chosen: Markers, *, in_memory: bool = True) -> Training:
    """The training genotypes at those of the `chosen` markers that vary among them."""
    calls = calls_of(chosen) if in_memory else np.empty((0, chosen.n_individuals))
    blocks = [calls] if in_memory else (block for _, block in chosen.blocks())
    statistics = MarkerStatistics.concatenate(list(map(MarkerStatistics.of, blocks)))
    varying = Markers.varying(calls, statistics, genotypes.ploidy)
    if not (count := len(kept := varying.kept)):
        raise InputError("Every marker is constant or empty among the phenotyped individuals.")
    if in_memory:
        calls = calls if count == len(calls) else calls[kept]
        markers = replace(varying, calls=calls, kept=np.arange(count))
    else:
        markers = replace(
            varying, calls=chosen.calls, kept=chosen.kept[kept], samples=chosen.samples
        )
    panel = Panel(
        **{name: genotypes.read(name)[chosen.kept[kept]] for name in LABELS},
        mean=markers.mean,
        sd=markers.sd,
        ploidy=genotypes.ploidy,
        missing_share=markers.missing_share,
        centred_coding=genotypes.was_centred,
        far=0,
        most_rare_alleles=_most_rare_alleles(markers, genotypes.ploidy),
    )
    sums = panel.call_sums(markers)
    distances = panel.distance(*sums, np.arange(len(panel)))
    lower, upper, nearly_all = np.nanquantile(distances, [0.25, 0.75, 0.99])
    # Tukey's outer fence, unless the training set itself has a group beyond it.
    far = max(upper + 3 * (upper - lower), 1.05 * nearly_all)
    return Training(replace(panel, far=float(far)), markers, kept, np.array(sums))
