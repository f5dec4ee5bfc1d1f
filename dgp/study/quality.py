"""Quality control: which samples and markers of a store are used.

Samples go first, so that the markers are judged, centred and scaled on the samples that stay.
"""

from dataclasses import replace

import numpy as np

from dgp.errors import InputError, first_few
from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.genotypes.store import Genotypes
from dgp.notices import inform, warn

from .dataset import QualityControl
from .exclusions import Exclusions
from .trial import Trial

ROUNDING = 1e-12  # a share that equals its threshold passes, whichever allele is counted
SUSPICIOUS_SHARE = 0.5


def markers_in_use(genotypes: Genotypes) -> Markers:
    """The markers that vary, for all samples. The calls are not read."""
    markers = genotypes.varying_markers()
    if dropped := genotypes.n_markers - markers.n_markers:
        inform(f"Dropped {dropped:,} markers that are constant or empty.")
    return markers


def screen(
    genotypes: Genotypes, ids: np.ndarray, qc: QualityControl | None, exclusions: Exclusions
) -> Markers:
    """Apply quality control to a store whose samples are called `ids`, and return what passes."""
    samples, statistics = np.arange(genotypes.n_samples), genotypes.statistics
    if qc and qc.sample_call_rate:
        samples = _well_called(genotypes, ids, qc.sample_call_rate, exclusions)
    if len(samples) < genotypes.n_samples:
        blocks = _unfiltered(genotypes).select(samples).blocks()
        statistics = MarkerStatistics.concatenate([MarkerStatistics.of(a) for _, a in blocks])
    reasons = np.full(genotypes.n_markers, "", object)
    reasons[statistics.squares == 0] = "constant"
    reasons[statistics.called == 0] = "no calls"
    if dropped := np.count_nonzero(statistics.squares == 0):
        inform(f"Dropped {dropped:,} markers that are constant or empty.")
    if dropped == genotypes.n_markers:
        raise InputError("Every marker is constant or empty, so none can tell samples apart.")
    if qc:
        _judge_markers(genotypes, statistics, len(samples), qc, reasons)
    passes = reasons == ""
    if not passes.all():
        exclusions.add("marker", genotypes.read("marker_id")[~passes].tolist(), reasons[~passes])
    if not passes.any():
        raise InputError("No marker passes quality control. Loosen the thresholds under `qc`.")
    markers = chosen_markers(genotypes, statistics, np.flatnonzero(passes), samples)
    if qc and qc.duplicates:
        _list_duplicates(markers, ids[samples], qc.duplicates, exclusions)
    return markers


def refuse_traits_among_markers(trial: Trial, genotypes: Genotypes, markers: Markers) -> None:
    """Refuse a trait that is also a marker, as a 0/1 trait in a table of both can be."""
    for trait, response in zip(trial.traits.tolist(), trial.responses, strict=True):
        if np.nanmax(np.abs(response)) > genotypes.ploidy:
            continue
        for at in np.flatnonzero(genotypes.read("marker_id")[markers.kept] == trait).tolist():
            [(_, calls)] = markers.subset(slice(at, at + 1)).blocks()
            dosage = calls[0, trial.individual]
            shifts = (dosage - response)[(dosage >= 0) & ~np.isnan(response)]
            if len(shifts) and np.ptp(shifts) < 1e-5:
                raise InputError(
                    f"The trait {trait!r} is also among the markers, and would predict itself. "
                    "Remove the phenotypes from the genotype file."
                )


def chosen_markers(
    genotypes: Genotypes, statistics: MarkerStatistics, kept: np.ndarray, samples: np.ndarray
) -> Markers:
    return Markers.from_statistics(genotypes.calls, statistics, kept, samples, genotypes.ploidy)


def _unfiltered(genotypes: Genotypes) -> Markers:
    everything = np.arange(genotypes.n_markers), np.arange(genotypes.n_samples)
    return chosen_markers(genotypes, genotypes.statistics, *everything)


def _well_called(
    genotypes: Genotypes, ids: np.ndarray, least: float, exclusions: Exclusions
) -> np.ndarray:
    """The samples with a call rate of `least` or more, over the markers that anyone has."""
    called = genotypes.statistics.called
    gappy = np.flatnonzero((called > 0) & (called < len(ids)))
    missing = np.zeros(len(ids), np.int64)
    for _, calls in replace(_unfiltered(genotypes), kept=gappy).blocks():
        missing += np.count_nonzero(~(calls >= 0), axis=0)
    rate = 1 - missing / (np.count_nonzero(called) or 1)
    if (low := rate < least - ROUNDING).all():
        raise InputError(
            f"No sample has the sample_call_rate {least:g}: the highest is {rate.max():.4g}."
        )
    if low.any():
        reasons = (f"call rate {value:.4g} is below {least:g}" for value in rate[low])
        exclusions.add("sample", ids[low].tolist(), reasons)
        warn(
            f"Dropped {low.sum():,} samples with a call rate below {least:g}: "
            f"{first_few(ids[low])}."
        )
    return np.flatnonzero(~low)


def _judge_markers(
    genotypes: Genotypes,
    statistics: MarkerStatistics,
    n_samples: int,
    qc: QualityControl,
    reasons: np.ndarray,
) -> None:
    """Give each marker that has no reason yet the first test that it fails."""

    def drop(measure: str, values: np.ndarray, least: float) -> int:
        fails = (values < least * (1 - ROUNDING)) & (reasons == "")
        reasons[fails] = [f"{measure} {value:.4g} is below {least:g}" for value in values[fails]]
        inform(f"Dropped {fails.sum():,} markers with a {measure} below {least:g}.")
        return int(fails.sum())

    if qc.marker_call_rate:
        drop("call rate", statistics.called / n_samples, qc.marker_call_rate)
    if qc.maf:
        frequency = statistics.mean / genotypes.ploidy
        drop("minor allele frequency", np.minimum(frequency, 1 - frequency), qc.maf)
    if qc.hwe:
        tested = np.count_nonzero(reasons == "")
        failed = drop("Hardy–Weinberg p-value", _equilibrium(genotypes, statistics), qc.hwe)
        if failed > SUSPICIOUS_SHARE * tested:
            warn("Most markers fail `hwe`. Leave it out for inbred lines and for families.")


def _equilibrium(genotypes: Genotypes, statistics: MarkerStatistics) -> np.ndarray:
    from dgp.genotypes._quality_loops import hardy_weinberg

    if genotypes.ploidy != 2 or genotypes.calls.dtype != np.int8:
        kind = "fractional dosages" if genotypes.ploidy == 2 else f"ploidy {genotypes.ploidy}"
        raise InputError(f"`hwe` tests diploid calls, and these have {kind}. Leave it out.")
    # Among 0, 1 and 2, the sum and the sum of squares fix how many there are of each.
    copies = statistics.called * statistics.mean
    heterozygotes = 2 * copies - (statistics.squares + copies * statistics.mean)
    return hardy_weinberg(statistics.called, *np.rint([copies, heterozygotes]).astype(np.int64))


def _list_duplicates(
    markers: Markers, ids: np.ndarray, least: float, exclusions: Exclusions
) -> None:
    from dgp.genotypes.duplicates import near_duplicates

    pairs, similarity = near_duplicates(markers, least)
    if not len(pairs):
        inform(f"No two samples have a similarity of {least:g} or more.")
        return
    # Each sample is listed once, with its nearest: many copies of one line make very many pairs.
    names, similarity = ids[np.vstack([pairs, pairs[:, ::-1]])], np.tile(similarity, 2)
    order = np.lexsort((names[:, 1], -similarity, names[:, 0]))
    nearest = order[np.unique(names[order, 0], return_index=True)[1]]
    listed = names[nearest].tolist()
    reasons = (
        f"kept; similarity {value:.4g} to {other}"
        for (_, other), value in zip(listed, similarity[nearest], strict=True)
    )
    exclusions.add("near-duplicate", (name for name, _ in listed), reasons)
    examples = dict.fromkeys(" and ".join(map(repr, sorted(pair))) for pair in listed)
    warn(
        f"{len(listed):,} samples are nearly the same as another, such as "
        f"{', '.join(list(examples)[:3])}. They are kept, and raise the accuracy where they fall "
        "in different folds: the validation scheme `relatives` keeps them together."
    )
