"""Calls that spell out their alleles, such as A, R, AG, A/G, AC:-, AAGG or 0/1."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from dgp.formats.labels import Marker
from dgp.formats.source import MAX_PLOIDY, MISSING, ReadOptions

from .cells import FIRST_WORD, LOWEST, Cells
from .coding import WAY_OUT, Called, Decoded, is_declared_missing, stray_codes

Call = tuple[str, ...]  # its alleles

HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "H": "AB"}
ZERO_PAIRS = ("0/0", "0|0", "0 0")
GAP, INSERTION, UNKNOWN = "-", "+", {"N", ".", "?"}
_ALLELE = r"([ACGT]+|INS|DEL|[BDINXY.?+-])"
_SEPARATED = re.compile(rf"[0-3.]([/|][0-3.])+|{_ALLELE}(( ?[/|:] ?| ){_ALLELE})+")


def alleles_of(word: str) -> Call:
    """The alleles that a cell spells, or () if it is no call. One letter is a homozygote."""
    word = word.upper()
    if word in HETEROZYGOTES:
        return tuple(HETEROZYGOTES[word])
    if _SEPARATED.fullmatch(word):
        return tuple(re.split(r"[/|: ]+", word))
    if re.fullmatch(r"[ABCDGITN.+-]+", word):
        return tuple(word * 2 if len(word) == 1 else word)
    return ()


def are_letters(cells: Cells, called: Called) -> bool:
    """Whether most calls are spelt in letters. Beside letters, 0 is a missing call."""
    spelt = (
        n for code, n in called.items() if code >= FIRST_WORD and alleles_of(cells.written(code))
    )
    letters, zeros = sum(spelt), called.get(0, 0)
    return 2 * letters > sum(called.values()) - zeros and letters > zeros / 9


class Letters:
    """Decodes spelt calls. At each marker it counts all the alleles but one."""

    def __init__(self, cells: Cells, called: Called, options: ReadOptions) -> None:
        written = {code: cells.written(code).upper() for code in called if code != 0}
        written = _without_zero_pairs(written)
        calls = _calls(written)
        self.ploidy = _common_ploidy(calls, written, called, options)
        calls = {code: call for code, call in calls.items() if not UNKNOWN & set(call)}
        used = {allele for call in calls.values() for allele in call}
        pairs = ("12",) if used == {"1", "2"} else ("AB", "01", "XY")
        self._fixed = next((pair for pair in pairs if used <= {*pair, "2", "3"}), "")
        self._n_codes = max(cells.seen()) + 1 - LOWEST
        self._zero_is_call = 0 in called and self.ploidy == 2
        # The cells that are missing calls, unless their marker has a deletion.
        others = {code: cells.written(code) for code in cells.seen() if code not in called}
        has_singles = any(len(word) == 1 for word in written.values())
        dashes = [
            code
            for code, word in others.items()
            if set(call := alleles_of(word)) == {GAP}
            and (len(call) == self.ploidy if len(word) > 1 else has_singles)
            and not is_declared_missing(word, options)
        ]
        calls |= dict.fromkeys(dashes, (GAP,) * self.ploidy)
        self._calls = {code: call[: self.ploidy] for code, call in calls.items()}
        self._gapped = {code for code, call in calls.items() if GAP in call}
        # `learn` removes those in which a dash turns out to mean missing.
        self._undisputed = set(self._gapped)
        # The codes that are evidence of a deletion. A call of only dashes counts if missing calls
        # are written in another way, as in KASP's reports.
        self._telling = {
            code
            for code in self._gapped
            if code not in dashes or len(others) > len(dashes) or ":" in others[code]
        }
        self.phrase = f"calls such as {written[max(written, key=called.__getitem__)]}"

    def learn(self, codes: np.ndarray, markers: Sequence[Marker]) -> None:
        """Find the dashes that occur beside two other alleles.

        They mean missing, not a deletion.
        """
        for row, marker in zip(codes, markers, strict=True) if self._gapped else ():
            present = [code for code in np.unique(row).astype(int).tolist() if code in self._calls]
            if GAP not in (declared := _declared(marker)):
                alleles = self._alleles(present) | declared
                self._undisputed -= set(present) if len(alleles - {GAP}) > 1 else set()

    def decode(self, codes: np.ndarray, markers: Sequence[Marker]) -> Decoded:
        dosage, described = np.empty(codes.shape, dtype=np.int8), []
        for row, marker in enumerate(markers):
            places = codes[row].astype(np.intp) - LOWEST
            tally = np.bincount(places)
            calls = self._calls_at((np.flatnonzero(tally) + LOWEST).tolist(), _declared(marker))
            copies: Counter[str] = Counter()
            for code, call in calls.items():
                for allele in call:
                    copies[allele] += int(tally[code - LOWEST])
            other, counted = tuple(self._fixed) or _choose_alleles(copies, marker[4], marker[3])
            counts = np.full(self._n_codes, MISSING, dtype=np.int8)
            for code, call in calls.items():
                counts[code - LOWEST] = self.ploidy - call.count(other)
            dosage[row] = counts[places]
            described.append((*marker[:3], counted, other))
        return dosage, described

    def _alleles(self, codes: Iterable[int]) -> set[str]:
        return {allele for code in codes for allele in self._calls[code]}

    def _calls_at(self, present: list[int], declared: set[str]) -> dict[int, Call]:
        """What the codes that occur at a marker stand for there."""
        calls = {code: self._calls[code] for code in present if code in self._calls}
        rest = (self._alleles(calls) | declared) - {GAP}
        if GAP in declared or INSERTION in rest:
            if self._zero_is_call and 0 in present:  # HapMap's heterozygous indel
                calls[0] = min(rest, default=INSERTION), GAP
            return calls
        is_indel = len(rest) < 2 and self._telling & self._undisputed & calls.keys()
        unusable = self._gapped - self._undisputed if is_indel else self._gapped
        return {code: call for code, call in calls.items() if code not in unusable}


def _declared(marker: Marker) -> set[str]:
    return {marker[4], *marker[3].split(",")} - {"", *UNKNOWN}


def _calls(written: dict[int, str]) -> dict[int, Call]:
    calls = {code: alleles_of(word) for code, word in written.items()}
    words = written.values()
    if any(len(word) == 1 for word in words) and any(" / " in word for word in words):
        # AgriPlex writes a homozygote's allele once, however long it is.
        long = {code: word for code, word in written.items() if re.fullmatch("[ACGT]+", word)}
        calls |= {code: (word, word) for code, word in long.items()}
    return calls


def _common_ploidy(
    calls: dict[int, Call], written: dict[int, str], called: Called, options: ReadOptions
) -> int:
    """The ploidy of most calls, or the one that the user set. Raises if any call differs."""
    lengths: Counter[int] = Counter()
    for code, call in calls.items():
        lengths[len(call)] += called[code]
    single = all(len(word) == 1 and len(set(calls[code])) == 1 for code, word in written.items())
    ploidy = options.ploidy or max(lengths.keys() - {0}, key=lengths.__getitem__, default=2)
    bases = any(set(call) & set("CGT") for call in calls.values())
    if strays := [
        code
        for code, call in calls.items()
        if len(call) != max(ploidy, 2) or (ploidy == 1 and not single) or (bases and "B" in call)
    ]:
        raise stray_codes(strays, f"is not a call of ploidy {ploidy} like the others. {WAY_OUT}")
    if ploidy > MAX_PLOIDY:
        raise stray_codes(calls, f"has more alleles than the limit of {MAX_PLOIDY}. {WAY_OUT}")
    return ploidy


def _without_zero_pairs(written: dict[int, str]) -> dict[int, str]:
    """Drop 0/0 where it means a missing call: beside letters, but not beside 0/1."""
    zeros = [code for code, word in written.items() if word in ZERO_PAIRS]
    calls = {a: "".join(alleles_of(word)) for a, word in written.items() if a not in zeros}
    numbered = [code for code, call in calls.items() if set(call) & set("0123")]
    if any(map(str.isalpha, calls.values())):
        if numbered:
            raise stray_codes(numbered, "has numbered alleles, and other calls have letters.")
        return {code: written[code] for code in calls}
    if zeros and {"12", "21"} & {*calls.values()} and "0" not in "".join(calls.values()):
        raise stray_codes(
            zeros, "may be a missing call among alleles 1 and 2. If so, name it as missing_code."
        )
    return written


def _choose_alleles(copies: Counter[str], other: str, counted: str) -> tuple[str, str]:
    """The allele that is not counted, and the rest. The calls overrule a file's declaration."""
    found = sorted(copies, key=lambda allele: (allele == GAP, allele))
    if set(found) <= {other, *counted.split(",")}:
        return other, counted
    if other not in found:
        undeclared = [allele for allele in found if allele != counted]
        # Of three alleles, counting all but the commonest loses the least.
        other = max(found, key=copies.__getitem__) if len(found) > 2 else undeclared[0]
    return other, ",".join(allele for allele in found if allele != other)
