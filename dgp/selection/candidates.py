"""Reading candidates' genotypes as the model's training genotypes were read."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.formats import GenotypeSource, Input, ReadOptions, format_of, open_source
from dgp.genotypes.dosages import implied_ploidy
from dgp.genotypes.markers import Markers
from dgp.genotypes.store import Genotypes, write_store
from dgp.notices import inform, warn
from dgp.study.dataset import Reading
from dgp.study.importing import given_store

from .alignment import Alignment
from .panel import Panel

STATE_THEIR_PLOIDY = ("bed", "ped", "pgen", "vcf", "bcf", "vcz")
SAMPLES_AT_ONCE = 1024


def open_candidates(path: Input, panel: Panel, reading: Reading, store: Path) -> Genotypes:
    """Open `path` if it is a store. Otherwise import it into a new one at `store`."""
    if given := given_store([path], reading):
        return given
    if format_of(path) in STATE_THEIR_PLOIDY:
        return write_store(open_source(path, reading.read_options()), store)
    return write_store(_open_table(path, panel, reading.read_options()), store)


def _open_table(path: Input, panel: Panel, given: ReadOptions) -> GenotypeSource:
    """Open a table, taking from the model any ploidy, coding or layout that it does not show."""
    errors = []
    for options in _readings(panel, given):
        try:
            source = open_source(path, options)
        except InputError as error:
            errors.append(error)
            continue
        guessed = options.orientation != given.orientation
        markers = set(panel.marker_id.tolist())
        if not guessed or 2 * len(markers & set(source.sample_id.tolist())) < len(source.sample_id):
            return source
    raise errors[0]


def _readings(panel: Panel, given: ReadOptions) -> Iterator[ReadOptions]:
    given = replace(given, ploidy=given.ploidy or panel.ploidy)
    centred = [replace(given, coding="centred")] * (panel.centred_coding and not given.coding)
    for options in *centred, given:
        yield options
        if not given.orientation:
            yield replace(options, orientation="samples")
            yield replace(options, orientation="markers")


def written_ploidy(
    path: Input, genotypes: Genotypes, reading: Reading, panel: Panel, found: Alignment
) -> int:
    """The ploidy that the file or the user states, or else the one that its dosages imply."""
    is_store = given_store([path], reading) is not None
    stated = not genotypes.ploidy_is_guess if is_store else format_of(path) in STATE_THEIR_PLOIDY
    if stated or reading.ploidy or not len(found):
        return genotypes.ploidy
    mean, samples = panel.mean[found.markers], np.arange(genotypes.n_samples)
    mean, sd = np.where(found.swapped, panel.ploidy - mean, mean), panel.sd[found.markers]
    seen = Markers(
        genotypes.calls, found.rows, samples, mean, sd, panel.ploidy, panel.missing_share
    )
    way_out = (
        "Give --ploidy 1 for inbred lines coded 0 and 1, --coding centred for -1/0/1, or "
        f"--ploidy {panel.ploidy} to take them as they are."
    )
    called = genotypes.statistics.called[found.rows]
    if not called.any():
        return panel.ploidy
    ploidy = implied_ploidy(*_range_of(seen), called, seen, way_out)
    if ploidy != panel.ploidy:
        warn("Took the candidates for inbred lines coded 0/1. For crosses, give --ploidy 2.")
    return ploidy


def _range_of(markers: Markers) -> tuple[float, float]:
    """The least and the greatest dosage. It stops early once it has seen 0 and the ploidy."""
    low, high = np.inf, -np.inf
    for top in range(0, markers.n_individuals, SAMPLES_AT_ONCE):
        for _, calls in markers.select(slice(top, top + SAMPLES_AT_ONCE)).blocks():
            if len(values := calls[calls >= 0]):
                low, high = min(low, values.min()), max(high, values.max())
            if (low, high) == (0, markers.ploidy):
                return low, high
    return low, high


def check_ploidy(ploidy: int, panel: Panel) -> None:
    """Refuse a ploidy that cannot be converted to the model's."""
    if ploidy != panel.ploidy:
        if {ploidy, panel.ploidy} != {1, 2}:
            raise InputError(
                f"The candidates have ploidy {ploidy}, and the model has {panel.ploidy}. "
                "Call their genotypes as those of the training set were."
            )
        inform(f"Dosages of ploidy {ploidy} are rescaled to the model's ploidy, {panel.ploidy}.")


def aligned_markers(
    genotypes: Genotypes, ploidy: int, samples: slice, panel: Panel, found: Alignment
) -> Markers:
    """The samples' calls at the model's markers, in its order and counting its alleles."""
    columns = np.arange(genotypes.n_samples)[samples]
    whole = genotypes.calls.dtype == np.int8 and ploidy == panel.ploidy
    missing, dtype = (-1, np.int8) if whole else (np.nan, np.float32)
    calls: np.ndarray = np.full((len(panel), len(columns)), missing, dtype)
    in_file = replace(panel.markers(calls), calls=genotypes.calls, kept=found.rows, samples=columns)
    for span, block in in_file.blocks():
        counts = np.where(found.swapped[span, None], ploidy - block, block)
        if ploidy != panel.ploidy:
            counts = counts * np.float32(panel.ploidy / ploidy)
        calls[found.markers[span]] = np.where(block >= 0, counts, missing)
    return panel.markers(calls)
