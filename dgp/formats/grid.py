"""A labelled grid of genotype cells, in either orientation, as a source of marker blocks."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import labels
from dgp.formats.cells import Cells
from dgp.formats.coding import Numbers, StrayCell, find_coding
from dgp.formats.labels import Marker
from dgp.formats.source import MISSING, MarkerBlock, ReadOptions

BAND_CELLS = 2**20  # how many cells are searched or encoded at a time

# Generic marker names, chromosome_position, and the prefixes of common arrays.
MARKER_NAME = re.compile(
    r"(rs|ss|snp|m|mk|mrk|marker|locus|loci|bin|wpt|ax|affx|pz[a-e]|phm)[-_.]?\d.*"
    r"|(s|chr|gm)?\d{1,2}[a-d]?[_:]\d{4,}.*|\d{3,}_\d|(solcap|bovinehd|ars-|hapmap).*",
    re.IGNORECASE,
)
NOT_A_MARKER = re.compile(r"sex|gender|family|fid|pop|population|group|generation|phenotype|rep")
ALLELE_ENDING = re.compile(r"([-_. ](a|allele)?[ _]?[12]|[-_. ]?[ab])$", re.IGNORECASE)
NOT_A_SAMPLE = re.compile(r"chr|chrom|chromosome|position|maf|freq", re.IGNORECASE)


@dataclass
class Grid:
    """Encoded cells with whatever labels the file gives them."""

    path: Path
    kind: str  # the format, for the reading
    cells: Cells  # already tallied
    shape: tuple[int, int]
    read: Callable[[slice, slice], np.ndarray]  # the codes of some rows and columns
    rows: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    corner: str = ""  # the heading of the row labels
    lines: Sequence[int] | None = None  # of each row, in a text file
    orientation: str | None = None  # where the format or its map columns settle it
    markers: Callable[[], Iterable[Marker]] | None = None  # where more than names is known

    @classmethod
    def of_array(cls, path: Path, kind: str, values: Any, **known: Any) -> "Grid":
        """From anything that slices like a two-dimensional array."""
        cells = Cells()

        def read(rows: slice, columns: slice) -> np.ndarray:
            return cells.encode(np.asarray(values[rows, columns]))

        grid = cls(path, kind, cells, values.shape, read, **known)
        for band in grid.bands():
            read(band, slice(None))
        return grid

    def bands(self) -> Iterator[slice]:
        step = max(1, BAND_CELLS // max(1, self.shape[1]))
        return (slice(start, start + step) for start in range(0, self.shape[0], step))

    def explain(self, stray: StrayCell) -> InputError:
        if label := next(filter(labels.is_label_heading, self.columns or ()), None):
            return InputError(
                f"{self.path} has a column {label!r} among the calls. Put it first if it holds "
                "the IDs, or remove it."
            )
        for band in self.bands():
            codes = self.read(band, slice(None))
            if len(found := np.argwhere(stray.is_stray(codes))):
                break
        at, column = found[0]
        row = band.start + at
        place = f"Row {row + 1}" if self.lines is None else f"Line {self.lines[row]}"
        heading = str(column + 1) if self.columns is None else repr(str(self.columns[column]))
        written = self.cells.written(codes[at, column])[:60]
        return InputError(f"{place} of {self.path}, column {heading}: {written!r} {stray.problem}")


def _orientation(grid: Grid, options: ReadOptions) -> str:
    """What the rows are, from the strongest evidence that there is. Shape alone is none."""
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
        (_named_like_markers(columns), _named_like_markers(rows)),
        (labels.is_sample_heading(grid.corner), labels.is_marker_heading(grid.corner)),
        (in_rows > 10 * in_columns, in_columns > 10 * in_rows),
        (paired == grid.shape[0], paired == grid.shape[1]),
    ):
        if bool(samples) != bool(markers):
            return "samples" if samples else "markers"
    named = f" ({first_few(rows[:3])})" if len(rows) else ""
    unmatched = ", and none of its labels is a phenotyped ID" if known and not in_rows else ""
    raise InputError(
        f"Nothing in {grid.path} says whether its {grid.shape[0]:,} rows{named} are samples or "
        f"markers{unmatched}. Set orientation to samples or markers."
    )


def _named_like_markers(names: Sequence[str]) -> bool:
    some = names[:: len(names) // 200 + 1]
    return 2 * sum(bool(MARKER_NAME.fullmatch(name)) for name in some) > len(some)


def _named_in_pairs(names: Sequence[str]) -> bool:
    """As in m1_1, m1_2, m2_1, m2_2. The second name may also repeat the first, or be blank."""
    stems = [ALLELE_ENDING.sub("", name) for name in names]
    pairs = list(zip(stems[::2], stems[1::2], names[::2], strict=False))
    alike = all(second in (first, whole, "") for first, second, whole in pairs)
    return len(pairs) > 1 and alike and len({first for first, _, _ in pairs}) > 1


class GridSource:
    """Settles a grid's orientation and coding, then decodes it a block at a time."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self._grid = grid
        if not all(grid.shape):
            raise InputError(f"{grid.path} holds no genotypes.")
        try:
            self._coding = find_coding(grid.cells, options)
        except StrayCell as stray:
            raise grid.explain(stray) from None
        if grid.rows is None and grid.columns is None:
            labels.numbered_ids(grid.path, 0, options)  # the first thing to put right
        orientation = _orientation(grid, options)
        self._by_marker = orientation == "markers"
        step = -1 if self._by_marker else 1
        ids, self._names = (grid.rows, grid.columns)[::step]
        n_samples, self._n_markers = grid.shape[::step]
        if ids is None:
            ids = labels.numbered_ids(grid.path, n_samples, options)
        self.sample_id = labels.sample_ids(grid.path, list(ids))
        if strays := list(filter(NOT_A_SAMPLE.fullmatch, ids)):
            raise InputError(
                f"{grid.path} has {first_few(strays)} among its samples. Remove that: a marker "
                "map is read only from columns before the calls."
            )
        self.ploidy = self._coding.ploidy
        self.reading = f"{grid.kind}, {orientation} in rows, {self._coding.phrase}"
        self._check_first_markers(options)

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        for number, batch in enumerate(labels.batches(self._markers(), n_markers)):
            start = number * n_markers
            span, everyone = slice(start, start + len(batch)), slice(None)
            if self._by_marker:
                codes = self._grid.read(span, everyone)
            else:
                codes = np.ascontiguousarray(self._grid.read(everyone, span).T)
            dosage, markers = self._coding.decode(codes, batch)
            yield labels.marker_block(markers, dosage, start)

    def _markers(self) -> Iterable[Marker]:
        if self._grid.markers:
            return self._grid.markers()
        names = [""] * self._n_markers if self._names is None else self._names
        return ((name, "", 0, "", "") for name in names)

    def _check_first_markers(self, options: ReadOptions) -> None:
        """Catch what fits the coding and still is not what it seems."""
        block, path = next(self.blocks(500)), self._grid.path
        names = block.marker_id[:10].tolist()
        if strays := [name for name in names if NOT_A_MARKER.fullmatch(labels.plain(name))]:
            raise InputError(f"{path} has {first_few(strays)} among its markers. Remove that.")
        written = [] if self._names is None or options.ploidy else list(self._names[:500])
        if _named_in_pairs(written) and len(set(np.unique(block.dosage)) - {MISSING}) <= 2:
            raise InputError(
                f"{path} seems to hold each marker's two alleles apart ({first_few(written[:4])}). "
                "Join each pair into one call, such as AG. If they are markers, set the ploidy."
            )
        guessed = isinstance(self._coding, Numbers) and self._coding.centred and not options.coding
        if guessed and block.dosage.shape[1] >= 30:
            # Were -1 a missing call among 0 and 1, many markers would seem nearly all heterozygous.
            mostly_zero = np.mean(block.dosage == 1, axis=1) > 0.75
            minus_ones = np.sum(block.dosage == 0) / np.sum(block.dosage != MISSING)
            if mostly_zero.mean() > 0.1 and minus_ones < 0.25:
                raise InputError(
                    f"{path} holds -1, 0 and 1, but too many markers are mostly 0 for that to be "
                    "the heterozygote. Set coding to counts if -1 means missing, or to centred."
                )
