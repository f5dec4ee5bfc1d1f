"""The text files that label PLINK's samples and markers."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import labels
from dgp.formats.labels import Marker
from dgp.formats.lines import TextFile
from dgp.notices import inform

MORE = range(6, 2**31)  # the widths that a .fam file may have, with any further phenotypes


def records(file: TextFile, widths: Sequence[int]) -> Iterator[list[str]]:
    """Split each line into fields. Their number must be in `widths`, and the same throughout."""
    for number, line in file.lines():
        fields = line.split()
        if not fields or (line.startswith("#") and widths is not MORE):
            continue
        tabbed = line.strip().split("\t") if len(fields) > widths[0] else fields
        if len(tabbed) < len(fields) and len(tabbed) in widths:  # names with spaces
            fields = [field.strip() for field in tabbed]
        if len(fields) not in widths:
            raise InputError(
                f"Line {number} of {file.path} has {len(fields)} fields, not {widths[0]}."
            )
        widths = widths if widths is MORE else (len(fields),)
        yield fields


def sample_ids(path: Path, rows: Iterable[Sequence[str]]) -> np.ndarray:
    """The sample IDs of rows that start with the FID and the IID."""
    names = [name for row in rows for name in row[:2]]
    return labels.sample_ids(path, labels.plink_ids(names[::2], names[1::2]))


def markers(path: Path, rows: Iterable[Sequence[str]], has_alleles: bool) -> Iterator[Marker]:
    """The markers of rows with a chromosome, an ID, optional cM, a position, and A1 and A2.

    The last two are there only if `has_alleles`.
    """
    unplaced = []
    for row in rows:
        position, first, second = row[-3:] if has_alleles else (row[-1], "", "")
        if position.startswith("-"):
            unplaced.append(row[1])
        at = labels.base_pairs(position) or 0
        yield row[1], row[0], at, labels.plink_allele(first), labels.plink_allele(second)
    if unplaced:
        inform(
            f"{path} has a negative position for {first_few(unplaced)}. PLINK would leave such "
            "markers out. They are kept, without a position."
        )
