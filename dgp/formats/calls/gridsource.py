"""Settling a grid's orientation and coding, and reading it as blocks of markers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import labels
from dgp.formats.labels import Marker
from dgp.formats.source import MISSING, CodingFacts, MarkerBlock, ReadOptions
from dgp.notices import inform

from . import dart
from .coding import WAY_OUT, Called, Decoder, StrayCell, called_codes
from .crosses import Cross, is_cross
from .dosages import Dosages, are_fractions
from .grid import Grid
from .letters import Letters, are_letters

FIRST_MARKERS = 500  # how many are looked at before any is read

# Generic marker names, chromosome_position, and the prefixes of common arrays.
MARKER_NAME = re.compile(
    r"(rs|ss|snp|m|mk|mrk|marker|locus|loci|bin|wpt|ax|affx|pz[a-e]|phm)[-_.]?\d.*"
    r"|(s|chr|gm)?\d{1,2}[a-d]?[_:]\d{4,}.*|\d{3,}_\d|(solcap|bovinehd|ars-|hapmap).*"
    r"|snp[a-z]{2}\d{4,}|\d+\|[fr]\|.*",
    re.IGNORECASE,
)
NOT_A_MARKER = re.compile(r"sex|gender|family|fid|pop|population|group|generation|phenotype|rep")
ALLELE_ENDING = re.compile(r"([-_. ](a|allele)?[ _]?[12]|[-_. ]?[ab])$", re.IGNORECASE)
EMPTY_WELL = re.compile(r"(ntc|blank)([-_. ].*|\d*)", re.IGNORECASE)
NOT_A_SAMPLE = re.compile(r"chr|chrom|chromosome|position|maf|freq", re.IGNORECASE)


def _orientation(grid: Grid, options: ReadOptions) -> str:
    """Whether the rows are samples or markers, by the strongest evidence. Shape is not used."""
    if grid.orientation and options.orientation not in (None, grid.orientation):
        raise InputError(
            f"The rows of {grid.path} are {grid.orientation}, as its layout shows. "
            "Leave the orientation unset."
        )
    if settled := grid.orientation or options.orientation:
        return settled
    known = set(options.known_ids)
    rows, columns = (() if names is None else names for names in (grid.rows, grid.columns))
    in_rows, in_columns = len(known.intersection(rows)), len(known.intersection(columns))
    paired = len(options.known_ids) if options.by_position else -1
    for samples, markers in (
        (in_rows > 0 and not in_columns, in_columns > 0 and not in_rows),
        (named_like_markers(columns), named_like_markers(rows)),
        (labels.is_sample_heading(grid.corner), labels.is_marker_heading(grid.corner)),
        (in_rows > 10 * in_columns, in_columns > 10 * in_rows),
        (paired == grid.shape[0], paired == grid.shape[1]),
    ):
        if bool(samples) != bool(markers):
            return "samples" if samples else "markers"
    if grid.usual_orientation:
        return grid.usual_orientation
    named = f" ({first_few(rows[:3])})" if len(rows) else ""
    unmatched = ", and none of its labels is a phenotyped ID" if known and not in_rows else ""
    raise InputError(
        f"Nothing in {grid.path} says whether its {grid.shape[0]:,} rows{named} are samples or "
        f"markers{unmatched}. Set orientation to samples or markers."
    )


def named_like_markers(names: Sequence[str]) -> bool:
    some = names[:: len(names) // 200 + 1]
    return 2 * sum(bool(MARKER_NAME.fullmatch(name)) for name in some) > len(some)


def _named_in_pairs(names: Sequence[str]) -> bool:
    """Whether names pair up, as in m1_1, m1_2. A pair's second may also be a repeat, or blank."""
    stems = [ALLELE_ENDING.sub("", name) for name in names]
    pairs = list(zip(stems[::2], stems[1::2], names[::2], strict=False))
    alike = all(second in (first, whole, "") for first, second, whole in pairs)
    return len(pairs) > 1 and alike and len({first for first, _, _ in pairs}) > 1


def _decoder(grid: Grid, options: ReadOptions) -> Decoder:
    """The decoder of the coding that most cells follow. Raises StrayCell if others do not."""
    cells, called = grid.cells, called_codes(grid.cells, options)
    cross = is_cross(cells, called, declared=grid.coding == "cross" and options.coding != "counts")
    if cross or are_letters(cells, called):
        if cells.extreme_fractions():
            raise StrayCell(lambda codes: codes % 1 != 0, f"is a number among letters. {WAY_OUT}")
        return (Cross if cross else Letters)(cells, called, options)
    if options.coding != "counts" and (scores := _dart_scores(grid, called, options)):
        return scores
    scaled = (
        grid.coding == "fractions" and options.coding != "counts" and are_fractions(cells, called)
    )
    coding = "counts" if scaled or grid.coding == "counts" else options.coding
    options = replace(options, coding=coding, ploidy=options.ploidy or grid.ploidy)
    return Dosages(cells, called, options, scaled)


def _dart_scores(grid: Grid, called: Called, options: ReadOptions) -> dart.Scores | None:
    """A decoder if the cells are DArT's scores, and otherwise None.

    A file with DArT's marker names and no other sign may have been recoded, so it is refused.
    """
    names = (
        axis[:2] for axis in (grid.rows, grid.columns) if axis and dart.NAME.fullmatch(axis[0])
    )
    first = list(islice(grid.markers() if grid.markers else _named(next(names, ())), 2))
    two_rows = len(first) == 2 and dart.is_pair(*first)
    if two_rows or "dart" in (grid.coding, options.coding):
        labels.check_ploidy(grid.path, 2, options)
        return dart.Scores(grid.path, grid.cells, called, two_rows)
    are_scores = called.keys() <= {0, 1, 2} and not grid.cells.extreme_fractions()
    if are_scores and first and dart.NAME.fullmatch(first[0][0]) and dart.with_alleles(first[0])[3]:
        raise dart.ambiguity(grid.path, f"has DArT's marker names, such as {first[0][0]!r}")
    return None


def _named(names: Iterable[str]) -> Iterator[Marker]:
    return ((name, "", 0, "", "") for name in names)


def _refuse_relationships(grid: Grid) -> None:
    """Refuse a square, symmetric table: its values could pass for imputed dosages."""
    if grid.shape[0] == grid.shape[1] > 3 and grid.cells.extreme_fractions():
        corner = grid.read(slice(50), slice(50))
        if np.allclose(corner, corner.T, atol=1e-4) and (corner % 1).any():
            raise InputError(
                f"{grid.path} is square and symmetric, so it holds no genotypes. If it is a "
                "relationship matrix, give it as `relationship` (--relationship)."
            )


class GridSource:
    """Settles a grid's orientation and coding, then decodes it a block at a time."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self._grid = grid
        if not all(grid.shape):
            raise InputError(f"{grid.path} holds no genotypes.")
        if not options.orientation:
            _refuse_relationships(grid)
        try:
            self._coding = _decoder(grid, options)
        except StrayCell as stray:
            raise grid.explain(stray) from None
        if grid.rows is None and grid.columns is None:
            # Raises without by_position, since absent IDs are the first fault to report.
            labels.numbered_ids(grid.path, 0, options)
        orientation = _orientation(grid, options)
        self._by_marker = orientation == "markers"
        step = -1 if self._by_marker else 1
        ids, self._names = (grid.rows, grid.columns)[::step]
        n_samples, self._n_markers = grid.shape[::step]
        self._set_samples(
            labels.numbered_ids(grid.path, n_samples, options) if ids is None else ids
        )
        self.ploidy = self._coding.ploidy
        self.coding_facts = (
            self._coding.facts if isinstance(self._coding, Dosages) else CodingFacts()
        )
        layout = "" if grid.first_lines else f"{orientation} in rows, "
        self.reading = f"{grid.kind}, {layout}{self._coding.phrase}"
        if isinstance(self._coding, Letters):
            first = list(islice(self._markers(), FIRST_MARKERS))
            self._coding.learn(self._codes(slice(len(first))), first)
        self._check_first_markers(options)

    def _set_samples(self, ids: Sequence[str]) -> None:
        path, self._samples = self._grid.path, None
        if isinstance(self._coding, Letters) and (wells := list(filter(EMPTY_WELL.fullmatch, ids))):
            inform(f"{path}: left out {first_few(dict.fromkeys(wells))}, as wells without DNA.")
            self._samples = [at for at, name in enumerate(ids) if not EMPTY_WELL.fullmatch(name)]
            ids = [ids[at] for at in self._samples]
        self.sample_id = labels.sample_ids(path, list(ids))
        if strays := list(filter(NOT_A_SAMPLE.fullmatch, ids)):
            raise InputError(
                f"{path} has {first_few(strays)} among its samples. Remove that: a marker "
                "map is read only from columns before the calls."
            )

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        size = n_markers * (
            2 if isinstance(self._coding, dart.Scores) and self._coding.two_rows else 1
        )
        for number, batch in enumerate(labels.batches(self._markers(), size)):
            codes = self._codes(slice(number * size, number * size + len(batch)))
            dosage, markers = self._coding.decode(codes, batch)
            yield labels.marker_block(markers, dosage, number * n_markers)

    def _codes(self, markers: slice) -> np.ndarray:
        """Markers × samples."""
        read, everyone = self._grid.read, slice(None)
        codes = read(markers, everyone) if self._by_marker else read(everyone, markers).T
        return np.ascontiguousarray(codes if self._samples is None else codes[:, self._samples])

    def _markers(self) -> Iterable[Marker]:
        if self._grid.markers:
            return self._grid.markers()
        return _named([""] * self._n_markers if self._names is None else self._names)

    def _check_first_markers(self, options: ReadOptions) -> None:
        """Refuse tables that fit a coding but hold map columns, split alleles or -1 as missing."""
        block, path = next(self.blocks(FIRST_MARKERS)), self._grid.path
        names = block.marker_id[:10].tolist()
        if strays := [name for name in names if NOT_A_MARKER.fullmatch(labels.plain(name))]:
            raise InputError(f"{path} has {first_few(strays)} among its markers. Remove that.")
        written = [] if self._names is None or options.ploidy else list(self._names[:FIRST_MARKERS])
        if _named_in_pairs(written) and len(set(np.unique(block.dosage)) - {MISSING}) <= 2:
            raise InputError(
                f"{path} seems to hold each marker's two alleles apart ({first_few(written[:4])}). "
                "Join each pair into one call, such as AG. If they are markers, set the ploidy."
            )
        guessed = isinstance(self._coding, Dosages) and self._coding.centred and not options.coding
        if guessed and block.dosage.shape[1] >= 30:
            # Were -1 a missing call among 0 and 1, many markers would seem nearly all heterozygous.
            mostly_zero = np.mean(block.dosage == 1, axis=1) > 0.75
            minus_ones = np.sum(block.dosage == 0) / np.sum(block.dosage != MISSING)
            if mostly_zero.mean() > 0.1 and minus_ones < 0.25:
                raise InputError(
                    f"{path} holds -1, 0 and 1, but too many markers are mostly 0 for that to be "
                    "the heterozygote. Set coding to counts if -1 means missing, or to centred."
                )
