"""What the cells of a genotype table mean: counts, centred counts or letters."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from dgp.formats.cells import FIRST_WORD, LOWEST, N_CODES, Cells
from dgp.formats.labels import Marker
from dgp.formats.source import GUESSED_HAPLOID, MISSING, SHIFTED, ReadOptions
from dgp.formats.text import MISSING_WORDS, NUMBER

NO_CALL = re.compile(r"-9{1,4}([.,]0*)?|[n.?*]([/|:]?[n.?])*|-([/|:]?-)*|00|nc|nocall|failed|none")
HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
ALLELES = "ABCDGIT0123+-"
ZERO_PAIRS = ("0/0", "0|0", "0 0")
PLUS, GAP = ALLELES.index("+"), ALLELES.index("-")


class StrayCell(Exception):
    """Some cells do not fit the coding. The reader finds the first, and names its place."""

    def __init__(self, is_stray: Callable[[np.ndarray], np.ndarray], problem: str) -> None:
        self.is_stray, self.problem = is_stray, problem


def _stray_codes(codes: Sequence[int], problem: str) -> StrayCell:
    return StrayCell(lambda found: np.isin(found, codes), problem)


def _is_missing(written: str, options: ReadOptions) -> bool:
    word, declared = written.lower(), str(options.missing_code).lower()
    if options.missing_code is not None:
        numeric = NUMBER.fullmatch(word) and NUMBER.fullmatch(declared)
        if word == declared or (numeric and word.split(".")[0] == declared.removesuffix(".0")):
            return True
    return word in MISSING_WORDS or bool(NO_CALL.fullmatch(word))


def find_coding(cells: Cells, options: ReadOptions) -> "Numbers | Letters":
    """The coding that most cells follow. Raises StrayCell if others do not."""
    seen = cells.seen()
    called = {code: n for code, n in seen.items() if not _is_missing(cells.written(code), options)}
    words = {code: n for code, n in called.items() if code >= FIRST_WORD}
    letters = sum(n for code, n in words.items() if _alleles(cells.written(code)))
    if 2 * letters > sum(called.values()) - called.get(0, 0) and letters > called.get(0, 0) / 9:
        return Letters(cells, called, options)
    if words:
        raise _stray_codes(
            list(words),
            "is not a dosage. Correct it, remove the column if it is not a marker, or name the "
            "value as missing_code.",
        )
    return Numbers(cells, called, options)


class Numbers:
    """Dosages from 0 to the ploidy, or centred on 0."""

    def __init__(self, cells: Cells, called: dict[int, int], options: ReadOptions) -> None:
        fractions = [float(value) for value in cells.fractions if np.isfinite(value)]
        self.centred = _is_centred(called, fractions, options)
        if not self.centred:
            called = {code: n for code, n in called.items() if code != -1}
        values = [*called, *fractions] or [0]
        self.ploidy = options.ploidy or (2 if self.centred else _ploidy_of(called, max(values)))
        self._shift = self.ploidy / 2 if self.centred else 0
        self._absent = [code for code in cells.seen() if code not in called]
        self._whole = not fractions and self._shift % 1 == 0
        low, high = 0 - self._shift, self.ploidy - self._shift
        if min(values) < low or max(values) > high:
            raise StrayCell(
                lambda codes: ((codes < low) | (codes > high)) & ~np.isin(codes, self._absent),
                f"is outside {low:g} to {high:g}. Set the ploidy for a polyploid, name the value "
                "as missing_code, or remove the column if it is not a marker.",
            )
        steps = "/".join(f"{low + step:g}" for step in range(self.ploidy + 1))
        self.phrase = f"coded {steps}" if self._whole else f"dosages from {low:g} to {high:g}"
        if self.centred:
            self.phrase += f" and {SHIFTED} {self._shift:g}"
        elif self.ploidy == 1 and not options.ploidy:
            self.phrase += f", {GUESSED_HAPLOID}"
        if -1 in self._absent:
            self.phrase += ", -1 as missing"

    def decode(
        self, codes: np.ndarray, markers: Sequence[Marker]
    ) -> tuple[np.ndarray, Sequence[Marker]]:
        dosage = codes + codes.dtype.type(self._shift) if self._shift else codes.copy()
        if self._absent:
            absent = codes >= FIRST_WORD
            for code in self._absent:
                if code < FIRST_WORD:
                    absent |= codes == code
            np.putmask(dosage, absent, MISSING)
        return dosage.astype(np.int8 if self._whole else np.float32, copy=False), markers


def _is_centred(called: dict[int, int], fractions: list[float], options: ReadOptions) -> bool:
    if options.coding:
        return options.coding == "centred"
    values = [*called, *fractions] or [0]
    if min(values) >= 0:
        return False
    if max(values) <= 1 and (options.ploidy or 2) > 2 and min(values) >= -1:
        raise StrayCell(lambda codes: codes < 0, "is ambiguous: set coding to counts or centred.")
    if max(values) <= 1:
        return options.ploidy != 1
    above = sum(n for code, n in called.items() if code > 1)
    if called.get(-1, 0) > 10 * above and not fractions:
        raise _stray_codes(
            [code for code in called if code > 1],
            "does not fit the coding -1/0/1. Correct it, or set coding to counts if -1 means "
            "missing.",
        )
    return False


def _ploidy_of(called: dict[int, int], highest: float) -> int:
    """1 or 2, unless every dosage up to 4, 6 or 8 is too common to be a stray."""
    rare = sum(called.values()) / 500
    if highest in (4, 6, 8) and all(called.get(n, 0) > rare for n in range(int(highest) + 1)):
        return int(highest)
    return 1 if highest <= 1 else 2


def _alleles(word: str) -> str:
    """The alleles of a call, one letter each; empty if the word is not a call."""
    word = word.upper()
    if word in HETEROZYGOTES or word == "H":
        return HETEROZYGOTES.get(word, "AB")
    if re.fullmatch(r"[0-3.]([/|][0-3.])+|[ABCDGITN.+-]([/|: ]?[ABCDGITN.+-])*", word):
        alleles = re.sub(r"[/|: ]", "", word)
        return alleles * 2 if len(alleles) == 1 else alleles
    return ""


class Letters:
    """Calls such as A, R, AG, A/G, AAGG, 0/1 or A/H/B, counted against each marker's alleles."""

    def __init__(self, cells: Cells, called: dict[int, int], options: ReadOptions) -> None:
        written = {code: cells.written(code).upper() for code in called if code != 0}
        written = _without_zero_pairs(written)
        self._cross = _is_cross(written, called)
        if self._cross:  # R/qtl's C and D are "not A" and "not B", which give no count
            written = {code: word for code, word in written.items() if word not in ("C", "D")}
        calls = {code: _alleles(word) for code, word in written.items()}
        self.ploidy = self._check(calls, written, called, options)
        if self.ploidy == 1:
            calls = {code: call[0] for code, call in calls.items()}
        calls = {code: call for code, call in calls.items() if not set(call) & set("N.")}
        used = set("".join(calls.values()))
        pairs = ("12",) if used == {"1", "2"} else ("AB", "01")
        self._fixed = next((pair for pair in pairs if used <= set(pair + "23")), "")
        if "+" in used:  # HapMap writes an indel as +, 0 and -
            for code in cells.seen():
                if cells.written(code) in ("0", "-", "--", "-/-"):
                    calls[code] = "+-" if code == 0 else "--"
        self._copies = np.zeros((N_CODES, len(ALLELES)), dtype=np.int8)
        for code, call in calls.items():
            self._copies[code - LOWEST] = [call.count(allele) for allele in ALLELES]
        self._copies = self._copies[: max(cells.seen()) + 1 - LOWEST]
        example = written[max(written, key=called.__getitem__)]
        self.phrase = "coded A/H/B" if self._cross else f"calls such as {example}"

    def _check(
        self,
        calls: dict[int, str],
        written: dict[int, str],
        called: dict[int, int],
        options: ReadOptions,
    ) -> int:
        """The ploidy, which every call must have."""
        lengths: Counter[int] = Counter()
        for code, call in calls.items():
            lengths[len(call)] += called[code]
        single = all(len(word) == 1 and len(set(calls[a])) == 1 for a, word in written.items())
        length = max(lengths.keys() - {0}, key=lengths.__getitem__)
        ploidy = 1 if single and options.ploidy == 1 else options.ploidy or length
        bases = any(set(call) & set("CGT") for call in calls.values())
        strays = [
            code
            for code, call in calls.items()
            if len(call) != max(ploidy, 2)
            or (ploidy == 1 and not single)
            or (written[code] not in ("A", "H", "B") if self._cross else bases and "B" in call)
        ]
        if strays:
            raise _stray_codes(
                strays,
                f"is not a call of ploidy {ploidy} like the others. Correct it, remove the column "
                "if it is not a marker, or name the value as missing_code.",
            )
        return ploidy

    def decode(
        self, codes: np.ndarray, markers: Sequence[Marker]
    ) -> tuple[np.ndarray, Sequence[Marker]]:
        dosage = np.empty(codes.shape, dtype=np.int8)
        described = []
        valid, gapped = self._copies.any(axis=1), self._copies[:, GAP] > 0
        for row, (name, chromosome, position, counted, other) in enumerate(markers):
            calls = codes[row].astype(np.intp) - LOWEST
            tally = np.bincount(calls, minlength=len(self._copies))
            is_indel = "-" in (counted, other) or tally @ (self._copies[:, PLUS] > gapped) > 0
            usable = valid if is_indel else valid & ~gapped
            copies = (tally * usable) @ self._copies
            if self._fixed:
                other, counted = self._fixed[0], self._fixed[1]
            else:
                other, counted = _choose_alleles(copies, other, counted)
            of_other = self._copies[:, ALLELES.index(other)] if other in set(ALLELES) else 0
            dosage[row] = np.where(usable, self.ploidy - of_other, MISSING)[calls]
            described.append((name, chromosome, position, counted, other))
        return dosage, described


def _without_zero_pairs(written: dict[int, str]) -> dict[int, str]:
    """0/0 is a call where alleles are numbered from 0, and a missing one beside letters."""
    zeros = [code for code, word in written.items() if word in ZERO_PAIRS]
    calls = {code: _alleles(word) for code, word in written.items() if code not in zeros}
    numbered = [code for code, call in calls.items() if set(call) & set("0123")]
    if any(map(str.isalpha, calls.values())):
        if numbered:
            raise _stray_codes(numbered, "has numbered alleles, and other calls have letters.")
        return {code: written[code] for code in calls}
    if zeros and {"12", "21"} & {*calls.values()} and "0" not in "".join(calls.values()):
        raise _stray_codes(
            zeros, "may be a missing call among alleles 1 and 2. If so, name it as missing_code."
        )
    return written


def _is_cross(written: dict[int, str], called: dict[int, int]) -> bool:
    """Whether the letters are parents, A and B, and their heterozygote H, rather than bases."""

    def total(*words: str) -> int:
        return sum(called[code] for code, word in written.items() if word in words)

    return total("B", "H") > total("G", "T") and total("A", "B", "H") > total("AA", "AB", "BB")


def _choose_alleles(copies: np.ndarray, other: str, counted: str) -> tuple[str, str]:
    """The allele that is not counted, and the rest. The calls overrule a file's declaration."""
    found = [ALLELES[at] for at in np.flatnonzero(copies)]
    if set(found) <= {other, *counted.split(",")}:
        return other, counted
    if other not in found:
        undeclared = [allele for allele in found if allele != counted]
        # Of three alleles, counting all but the commonest loses the least.
        other = ALLELES[copies.argmax()] if len(found) > 2 else undeclared[0]
    return other, ",".join(allele for allele in found if allele != other)
