"""Calls that name the two parents of a cross at every marker: A/H/B, B/H/D, SS/SB/BB or 1/2/3."""

import re
from collections.abc import Sequence

import numpy as np

from dgp.formats.labels import Marker
from dgp.formats.source import MISSING, ReadOptions

from .cells import FIRST_WORD, LOWEST, N_CODES, Cells
from .coding import WAY_OUT, Called, Decoded, stray_codes

HETEROZYGOUS = ("H", "HET")


def is_cross(cells: Cells, called: Called, declared: bool) -> bool:
    """Whether the calls name a cross's parents. `declared` says that the format is for crosses."""
    words = {code: cells.written(code).upper() for code in called}

    def total(*chosen: str) -> int:
        return sum(called[code] for code, word in words.items() if word in chosen)

    if 2 * sum(n for code, n in called.items() if code >= FIRST_WORD) <= sum(called.values()):
        numbered = {1, 2, 3} <= called.keys() <= {1, 2, 3, 4, 5}
        return declared and numbered and not cells.extreme_fractions()
    if declared:
        letters = set("".join(words.values())) - set("/|:")
        return len(letters) < 3 or not letters <= set("ACGTRYSWKM")
    return total("B", "H") > total("G", "T") and total("A", "B", "H") > total("AA", "AB", "BB")


class Cross:
    """Decodes such calls. It counts the allele of the parent that is later in the alphabet."""

    def __init__(self, cells: Cells, called: Called, options: ReadOptions) -> None:
        words = _words(cells, called)
        commonest = sorted(words, key=called.__getitem__, reverse=True)
        paired = bool(words) and _is_pair(words[commonest[0]])
        calls = {
            code: () if word in HETEROZYGOUS else tuple(word) if paired else (word, word)
            for code, word in words.items()
        }
        found = list(dict.fromkeys(parent for code in commonest for parent in calls[code]))[:2]
        parents = ["A", "B"] if set(found) <= {"A", "B"} else sorted(found)
        self._other, self._counted = [*parents, ""][:2]
        self.ploidy = options.ploidy or 2
        self._counts = np.full(N_CODES, MISSING, dtype=np.int8)
        for code, call in calls.items():
            copies = 2 - call.count(self._other) if call else 1
            fits = self.ploidy == 2 or (self.ploidy == 1 and copies != 1)
            if not fits or len(call) not in (0, 2) or not set(call) <= set(parents):
                problem = f"is not a call of ploidy {self.ploidy} of {' and '.join(parents)}."
                raise stray_codes([code], f"{problem} {WAY_OUT}")
            self._counts[code - LOWEST] = copies * self.ploidy // 2
        in_order = sorted(words, key=lambda code: self._counts[code - LOWEST])
        self.phrase = f"coded {'/'.join(dict.fromkeys(map(cells.written, in_order)))}"

    def decode(self, codes: np.ndarray, markers: Sequence[Marker]) -> Decoded:
        described = [(*marker[:3], self._counted, self._other) for marker in markers]
        return self._counts[codes.astype(np.intp) - LOWEST], described


def _words(cells: Cells, called: Called) -> dict[int, str]:
    """Each code's call in capitals. Partial calls, such as "not AA", are left out as missing."""
    if max(called) < FIRST_WORD:  # R/qtl's own numbers, in which 4 and 5 are such calls
        return {1: "A", 2: "H", 3: "B"}
    words = {code: re.sub(r"[/|:]", "", cells.written(code).upper()) for code in called if code}
    partial = ("C", "D") if {"A", "B"} <= set(words.values()) else ()
    return {a: word for a, word in words.items() if word not in partial and word[:4] != "NOT "}


def _is_pair(word: str) -> bool:
    return len(word) == 2 and word.isalpha()
