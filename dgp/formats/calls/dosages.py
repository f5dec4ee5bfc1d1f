"""Numbers in a genotype table: counts of an allele, centred on 0, or fractions of the ploidy."""

from collections.abc import Sequence

import numpy as np

from dgp.formats.labels import Marker
from dgp.formats.source import MISSING, OVERSHOOT, CodingFacts, ReadOptions

from .cells import FIRST_WORD, Cells
from .coding import WAY_OUT, Called, Decoded, StrayCell, stray_codes


class Dosages:
    """Decodes numbers, and works out their ploidy and whether they are centred."""

    def __init__(self, cells: Cells, called: Called, options: ReadOptions, scaled: bool) -> None:
        """`scaled` numbers run from 0 to 1, whatever the ploidy."""
        if words := [code for code in called if code >= FIRST_WORD]:
            raise stray_codes(words, f"is not a dosage. {WAY_OUT}")
        fractions = cells.extreme_fractions()
        self.centred = _is_centred(cells, called, options)
        if not self.centred:
            called = {code: n for code, n in called.items() if code != -1}
        values = [*called, *fractions] or [0]
        self.ploidy = options.ploidy or (
            2 if self.centred or scaled else _ploidy_of(called, values)
        )
        self.facts = CodingFacts(self.centred, self.ploidy == 1 and not options.ploidy)
        self._shift = self.ploidy / 2 if self.centred else 0
        self._scale = self.ploidy if scaled else 1
        self._absent = [code for code in cells.seen() if code not in called]
        # Scaled diploid calls are whole if their only fraction is 0.5. The tally knows just the
        # least and the greatest fraction, so both must be that.
        halves = self._scale == 2 and set(fractions) == {0.5}
        self._whole = (halves or not fractions) and self._shift % 1 == 0
        low, high = 0 - self._shift, (self.ploidy - self._shift) / self._scale
        self._check_range(values, low, high)
        self._clipped = min(values) < low or max(values) > high
        steps = "/".join(f"{step:g}" for step in np.linspace(low, high, self.ploidy + 1))
        self.phrase = f"coded {steps}" if self._whole else f"dosages from {low:g} to {high:g}"
        if self.centred:
            self.phrase += f" and shifted by {self._shift:g}"
        elif self._scale > 1:
            self.phrase += f" and multiplied by {self._scale}"
        elif self.facts.ploidy_is_guess:
            self.phrase += ", taken as ploidy 1"
        if self._clipped:
            self.phrase += f", clipped from a range of {min(values):g} to {max(values):g}"
        if -1 in self._absent:
            self.phrase += ", -1 as missing"

    def _check_range(self, values: list[float], low: float, high: float) -> None:
        def outside(codes: np.ndarray) -> np.ndarray:
            slack = OVERSHOOT / self._scale
            beyond = (codes <= low - slack) | (codes >= high + slack)
            return beyond & ~np.isin(codes, self._absent)

        if outside(np.array(values, np.float32)).any():
            centring = not self.centred and min(values) <= -OVERSHOOT
            advice = "If the calls are centred on 0, set coding to centred (--coding centred). "
            raise StrayCell(
                outside,
                f"is outside {low:g} to {high:g}. {advice * centring}Set the ploidy for a "
                "polyploid, name the value as missing_code, or remove the column if it is not a "
                "marker.",
            )

    def decode(self, codes: np.ndarray, markers: Sequence[Marker]) -> Decoded:
        dosage = codes.astype(codes.dtype if self._whole else np.float32)
        if self._shift or self._scale > 1:
            dosage += dosage.dtype.type(self._shift)
            dosage *= self._scale
        if self._clipped:
            np.clip(dosage, 0, self.ploidy, out=dosage)
        if self._absent:
            absent = codes >= FIRST_WORD
            for code in self._absent:
                if code < FIRST_WORD:
                    absent |= codes == code
            np.putmask(dosage, absent, MISSING)
        return dosage.astype(np.int8 if self._whole else np.float32, copy=False), markers


def are_fractions(cells: Cells, called: Called) -> bool:
    """Whether all numbers lie between 0 and 1, give or take the overshoot of imputation."""
    values = [*called, *cells.extreme_fractions()]
    return all(-OVERSHOOT / 2 < value < 1 + OVERSHOOT / 2 for value in values)


def _is_centred(cells: Cells, called: Called, options: ReadOptions) -> bool:
    """Whether -1 is a call, and not a missing one."""
    if options.coding:
        return options.coding == "centred"
    values, ploidy = [*called, *cells.extreme_fractions()] or [0], options.ploidy or 2
    if min(values) > -OVERSHOOT or ploidy == 1:
        return False
    fits_centred = max(values) < ploidy / 2 + OVERSHOOT
    if ploidy == 2 and fits_centred:
        return True
    if fits_centred and min(values) >= -1:
        raise StrayCell(lambda codes: codes < 0, "is ambiguous: set coding to counts or centred.")
    above = sum(n for code, n in called.items() if code > 1) + cells.fractions[2]
    if ploidy == 2 and called.get(-1, 0) > 10 * above:
        raise StrayCell(
            lambda codes: (codes >= 1 + OVERSHOOT) & (codes <= np.float32(max(values))),
            "does not fit the coding -1/0/1. Correct it, or set coding to counts if -1 means "
            "missing.",
        )
    return False


def _ploidy_of(called: Called, values: list[float]) -> int:
    """Guess the ploidy: 1 or 2, or else 4, 6 or 8 if every dosage up to that is common."""
    rare, highest = sum(called.values()) / 500, round(max(values))
    if highest in (4, 6, 8) and all(called.get(n, 0) > rare for n in range(highest + 1)):
        return highest
    return 1 if max(values) <= 1 else 2
