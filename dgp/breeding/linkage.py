"""Where the model's markers lie on the genetic map, and the phases of the parents' calls."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from dgp.errors import InputError, first_few
from dgp.formats import Input, ReadOptions, format_of
from dgp.formats.readers.phases import read_phases
from dgp.formats.tables.maps import MarkerMap, chromosome_keys, map_in_genotypes, read_map
from dgp.notices import inform, warn
from dgp.study.matching import positions

from .parents import Parents

Unmapped = Literal["refuse", "unlinked"]
# Markers without a place may carry this share of the effects' variance. That lowers a cross's SD by
# about as much.
FEW_UNMAPPED = 0.02
UNPHASED = 2  # beside the phases 1 and -1, and 0 for a call that is not heterozygous
# A cross's variance is unknown if a parent has more unphased heterozygous calls than this share of
# the Hardy-Weinberg expectation. Inbred progeny tolerate more, since most of their variance comes
# from differences between the parents.
MOST_UNPHASED = {"dh": 0.4, "ril": 0.4, "f1": 0.05}


def find_map(
    parents: Parents, given: Input | None, has_rate: bool, options: ReadOptions
) -> MarkerMap | None:
    """The map to use: the one given, or else the model's, or else that of the parents' file.

    With a rate of cM per Mb, only a model's map that has nothing but base pairs is used.
    """
    if given is not None:
        return read_map(given, options)
    if has_rate or parents.model.marker_map or not parents.file:
        kept = parents.model.marker_map
        return kept if not has_rate or (kept and np.isnan(kept.centimorgans).all()) else None
    return map_in_genotypes(parents.file.path, options)


def places(
    parents: Parents, kept: np.ndarray, marker_map: MarkerMap | None, cm_per_mb: float | None
) -> pd.DataFrame:
    """The marker, chromosome and cm of the model's `kept` markers. cm is NaN if unknown."""
    table = _physical_places(parents, kept).assign(chromosome="", cm=np.nan)
    if marker_map:
        rows = positions(table["marker"].to_numpy(), marker_map.marker_id)
        rows = np.where(rows >= 0, rows, positions(table["alias"].to_numpy(), marker_map.marker_id))
        listed, rows = rows >= 0, rows[rows >= 0]
        if not len(rows):
            raise InputError(
                f"The map has none of the model's markers. It has {first_few(marker_map.marker_id)}"
                f", and the model has {first_few(table['marker'])}."
            )
        table.loc[listed, "chromosome"] = marker_map.chromosome[rows].tolist()
        table.loc[listed, "cm"] = marker_map.centimorgans[rows]
        by_map = np.flatnonzero(listed)[~np.isnan(marker_map.base_pairs[rows])]
        if table["cm"].isna().all() or table["bp"].isna().all():
            table.loc[by_map, "contig"] = table.loc[by_map, "chromosome"]
            table.loc[listed, "bp"] = marker_map.base_pairs[rows]
    mapped = table["cm"].count()
    _fill_in(table, cm_per_mb)
    if not table["cm"].count():
        way = ", or state a rate for the base pairs with --cm-per-mb" * bool(table["bp"].count())
        raise InputError(
            "A cross's variance depends on linkage, and no marker has a place in centimorgans. "
            f"Give --map with a table of marker, chromosome and cM{way}."
        )
    spans = table.dropna(subset="cm").groupby("chromosome")["cm"].agg(np.ptp)
    inform(
        f"The map has {len(spans):,} chromosomes and {spans.sum():,.0f} cM"
        + f", with {table['cm'].count() - mapped:,} markers placed by their base pairs"
        * bool(table["cm"].count() > mapped)
        + "."
    )
    return table


def _physical_places(parents: Parents, kept: np.ndarray) -> pd.DataFrame:
    """Base pairs from the model, or from the parents' file if that places more markers.

    `alias` is a marker's name in that file.
    """
    panel = parents.model.panel
    names, chromosome, position = (a[kept] for a in (panel.marker_id, *panel.places()))
    aliases = names
    if file := parents.file:
        rows = file.found.rows[np.argsort(file.found.markers)]
        aliases, *place = (
            file.store.read(a)[rows] for a in ("marker_id", "chromosome", "position")
        )
        if np.count_nonzero(place[1]) > np.count_nonzero(position):
            chromosome, position = place
    contigs = chromosome_keys(chromosome.tolist())
    texts = {"marker": names, "alias": aliases, "contig": contigs}
    table = pd.DataFrame({name: column.tolist() for name, column in texts.items()})
    return table.assign(bp=np.where((position > 0) & (contigs != ""), position, np.nan))


def _fill_in(table: pd.DataFrame, cm_per_mb: float | None) -> None:
    """Place markers by their base pairs: between mapped neighbours, or else at the stated rate."""
    for contig, markers in table.dropna(subset="bp").sort_values("bp").groupby("contig"):
        lacking, anchors = markers[markers["cm"].isna()], markers.dropna(subset="cm")
        if len(lacking) and len(anchors) > 1:
            chromosome = anchors["chromosome"].mode()[0]
            anchors = anchors[anchors["chromosome"] == chromosome]
            table.loc[lacking.index, "cm"] = np.interp(lacking["bp"], anchors["bp"], anchors["cm"])
            table.loc[lacking.index, "chromosome"] = chromosome
        elif len(lacking) and cm_per_mb:
            table.loc[lacking.index, "cm"] = lacking["bp"] * cm_per_mb / 1e6
            table.loc[lacking.index, "chromosome"] = f"sequence {contig}"


def check_unmapped(table: pd.DataFrame, variances: np.ndarray, unmapped: Unmapped) -> None:
    """Warn or refuse if markers have no place.

    `variances` are (traits, markers) effect² × variance.
    """
    if not (lacking := table["cm"].isna().to_numpy()).any():
        return
    totals = variances.sum(axis=1)
    share = np.max(variances[:, lacking].sum(axis=1) / np.where(totals > 0, totals, 1))
    facts = (
        f"{lacking.sum():,} of {len(table):,} markers have no place on the map, and carry "
        f"{share:.1%} of the effects: {first_few(table['marker'][lacking])}."
    )
    if share > FEW_UNMAPPED and unmapped == "refuse":
        raise InputError(
            f"{facts} Add them to the map, fit the model without them, or use --unmapped unlinked, "
            "which tends to understate the SDs."
        )
    warn(f"{facts} They are taken as unlinked, which tends to understate the SDs.")


def map_order(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The markers along the chromosomes, and their gaps in cM, infinite where they are unlinked."""
    ordered = table.sort_values(["chromosome", "cm"])
    gaps = ordered.groupby("chromosome")["cm"].diff().fillna(np.inf)
    return ordered.index.to_numpy(), gaps.to_numpy()


def phases(
    parents: Parents, samples: np.ndarray, calls: np.ndarray, options: ReadOptions
) -> np.ndarray:
    """The phase of each of the (markers, samples) calls.

    It is 1 if only the first haplotype has the counted allele, -1 if only the second, UNPHASED if
    that is unknown, and 0 for a homozygote.
    """
    ploidy, file = parents.model.panel.ploidy, parents.file
    is_mixed = (calls > ploidy / 4) & (calls < 3 * ploidy / 4)
    found = is_mixed * np.int8(UNPHASED)
    if not (file and isinstance(file.path, Path) and is_mixed.any()):
        return found
    if (kind := format_of(file.path)) not in ("vcf", "bcf"):
        return found
    signs = read_phases(file.path, kind, file.found.rows, samples, options)
    if np.count_nonzero(signs) > 100 and not signs.min() < 0 < signs.max():
        warn(f"Every phased call of {file.path} has ALT on the same side. Check that it is phased.")
    signs[file.found.swapped] *= -1
    signs = signs[np.argsort(file.found.markers)]
    return np.where(is_mixed & (signs != 0), signs, found)


def too_unphased(
    phase: np.ndarray, frequency: np.ndarray, ids: np.ndarray, progeny: str
) -> np.ndarray:
    """Which parents are too unphased to give a cross's variance. Raises if most are."""
    counts = np.count_nonzero(phase == UNPHASED, axis=0)
    unknown = counts > MOST_UNPHASED[progeny] * 2 * frequency @ (1 - frequency)
    facts = (
        f"{unknown.sum():,} of {len(ids):,} parents have many heterozygous calls of unknown phase: "
        f"{first_few(ids[unknown])}."
    )
    if 2 * unknown.sum() > len(ids):
        raise InputError(
            f"{facts} Their progeny's variance depends on which alleles share a chromosome. Phase "
            "whole chromosomes, as Beagle or SHAPEIT do, and give that VCF or BCF file itself, "
            "with calls such as 0|1. `dgp mate` needs no phases."
        )
    if unknown.any():
        warn(f"{facts} Their crosses have a mean, but no sd or usefulness.")
    if few := np.count_nonzero(counts[~unknown]):
        inform(f"{few:,} parents have a few heterozygous calls, whose phases are averaged over.")
    return unknown
