"""What the codings of a genotype table share: missing calls, and cells that do not fit."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Protocol

import numpy as np

from dgp.formats.labels import Marker
from dgp.formats.source import ReadOptions
from dgp.formats.text import MISSING_WORDS, meaning

from .cells import Cells

NO_CALL = re.compile(
    r"-9{1,4}([.,]0*)?|[n.?*]([/|:]?[n.?])*|-( ?[/|:]? ?-)*|00|nc|no ?call|fail(ed)?|none|missing"
    r"|uncallable|undetermined|bad|unused|ntc|dupe|over|short|empty"  # as KASP's software writes
)
WAY_OUT = "Correct it, remove the column if it is not a marker, or name the value as missing_code."

Called = dict[int, int]  # how often each whole-number code occurs, without those of missing calls
Decoded = tuple[np.ndarray, Sequence[Marker]]


class Decoder(Protocol):
    ploidy: int
    phrase: str  # describes the coding to the user

    def decode(self, codes: np.ndarray, markers: Sequence[Marker]) -> Decoded:
        """The dosages of (markers, samples) codes, and the markers with their alleles."""


class StrayCell(Exception):
    """Some cells do not fit the coding. The reader finds the first, and names its place."""

    def __init__(self, is_stray: Callable[[np.ndarray], np.ndarray], problem: str) -> None:
        self.is_stray, self.problem = is_stray, problem


def stray_codes(codes: Collection[int], problem: str) -> StrayCell:
    return StrayCell(lambda found: np.isin(found, list(codes)), problem)


def is_declared_missing(written: str, options: ReadOptions) -> bool:
    return meaning(written) in map(meaning, options.missing_code or ())


def is_missing(written: str, options: ReadOptions) -> bool:
    word = written.lower()
    return word in MISSING_WORDS or bool(
        NO_CALL.fullmatch(word) or is_declared_missing(written, options)
    )


def called_codes(cells: Cells, options: ReadOptions) -> Called:
    seen = cells.seen().items()
    return {code: n for code, n in seen if not is_missing(cells.written(code), options)}
