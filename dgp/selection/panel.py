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
        """Each marker's weight in `distance`. Rare alleles tell most, but one should not decide."""
        variance = self.sd**2
        return 1 / (variance + 0.1 * variance.mean())

    def call_sums(self, markers: Markers) -> tuple[np.ndarray, np.ndarray]:
        """Each individual's number of calls, and its weighted squared deviations from the means."""
        called, squares = np.zeros((2, markers.n_individuals))
        emphasis = self.emphasis
        for _, calls in markers.blocks():
            called += np.count_nonzero(calls >= 0, axis=0)
        for span, centred in markers.centred_blocks():
            squares += emphasis[span] @ np.square(centred, out=centred)
        return called, squares

    def distance(self, called: np.ndarray, squares: np.ndarray, found: np.ndarray) -> np.ndarray:
        """The distance from the training mean, where a typical training individual's is 1.

        `called` and `squares` are the `call_sums` over the markers at positions `found`.
        """
        typical = np.mean((self.emphasis * self.sd**2)[found]) / (1 - self.missing_share)
        return np.sqrt(squares / np.where(called > 0, called, np.nan) / typical)


def _most_rare_alleles(markers: Markers, ploidy: int) -> float:
    lean = markers.mean / ploidy - 0.5
    signs = np.where(np.abs(lean) >= SKEWED, np.sign(lean), 0).astype(np.float32)
    rare = np.zeros(markers.n_individuals)
    for span, calls in markers.blocks():
        opposite = (calls - np.float32(ploidy / 2)) * signs[span, None] <= -SKEWED * ploidy
        rare += np.count_nonzero(opposite & (calls >= 0), axis=0)
    return float(rare.max() / max(np.count_nonzero(signs), 1))


def calls_of(markers: Markers) -> np.ndarray:
    """The (markers, individuals) calls, in memory."""
    calls = np.empty((markers.n_markers, markers.n_individuals), markers.calls.dtype)
    for span, block in markers.blocks():
        calls[span] = block
    return calls


class Training(NamedTuple):
    """The training individuals' genotypes."""

    panel: Panel
    calls: np.ndarray
    kept: np.ndarray  # the panel's markers, as positions among those that were offered
    call_sums: np.ndarray  # `Panel.call_sums`, as two rows


def training_panel(genotypes: Genotypes, chosen: Markers) -> Training:
    """The training genotypes at those of the `chosen` markers that vary among them."""
    calls = calls_of(chosen)
    varying = Markers.varying(calls, MarkerStatistics.of(calls), genotypes.ploidy)
    if not varying.n_markers:
        raise InputError("Every marker is constant or empty among the phenotyped individuals.")
    calls = calls if varying.n_markers == len(calls) else calls[varying.kept]
    panel = Panel(
        **{name: genotypes.read(name)[chosen.kept[varying.kept]] for name in LABELS},
        mean=varying.mean,
        sd=varying.sd,
        ploidy=genotypes.ploidy,
        missing_share=varying.missing_share,
        centred_coding=genotypes.was_centred,
        far=0,
        most_rare_alleles=_most_rare_alleles(varying, genotypes.ploidy),
    )
    sums = panel.call_sums(panel.markers(calls))
    distances = panel.distance(*sums, np.arange(len(panel)))
    lower, upper, nearly_all = np.nanquantile(distances, [0.25, 0.75, 0.99])
    # Tukey's outer fence, unless the training set itself has a group beyond it.
    far = max(upper + 3 * (upper - lower), 1.05 * nearly_all)
    return Training(replace(panel, far=float(far)), calls, varying.kept, np.array(sums))
