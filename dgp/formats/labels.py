"""Sample IDs and marker descriptions, checked and completed in the same way for every format."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from dgp.errors import InputError, first_few

from .source import MarkerBlock, ReadOptions

Item = TypeVar("Item")
Marker = tuple[str, str, int, str, str]  # ID, chromosome, position, counted and other allele

ANY_LABEL = 100  # characters that a label may always have
MOST_PADDED = 2**23  # characters in an array that a longer one widens

SAMPLE_HEADING = re.compile(
    r"(sample|line|taxa|taxon|ind|individual|accession|animal|genotype|geno|entry|variety|"
    r"cultivar|clone|germplasm|hybrid|strain|subject)s?(id|name)?|[ig]?id|name|dnaassay"
)
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([.,'\s]\d{3})+")
SUMMARY_LABEL = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)
MARKER_HEADING = re.compile(r"(marker|snp|rs|locus|loci|variant|probeset|bin)s?(id|name)?")
_ENDING = r"(id|no|nr|num|number|code|name|accession)?"
OFFSPRING_HEADING = re.compile(
    rf"(progeny|offspring|child|calf|tree|cow|fish|self|anim|indiv){_ENDING}"
)
SIRE_HEADING = re.compile(
    rf"(id)?(sire|father|dad|pat|(male|pollen)(parent)?|(p|par|parent)(1|a)){_ENDING}"
)
DAM_HEADING = re.compile(
    rf"(id)?(dam|mother|m[ou]m|mat|(female|seed)(parent)?|(p|par|parent)(2|b)){_ENDING}"
)
_ONLY_IN_DART = re.compile(r"alleleid|(allele|trimmed)sequence(ref)?|(avgcount|oneratio)ref|repavg")


def plain(heading: str) -> str:
    """A column's heading without case or punctuation: `rs` for `RS#`."""
    return re.sub(r"[\W_]", "", heading.lower())


def loose_spelling(label: str) -> str:
    """One form for a label and its slips, such as `North` and `north.`."""
    return unicodedata.normalize("NFKC", label).casefold().replace(" ", "").rstrip(".")


def plain_chromosome(name: str) -> str:
    """One spelling for `chr01`, `Chrom_1` and `1`."""
    return re.sub(r"^(chr(om(osome)?)?)?_?0*", "", name.lower())


def is_sample_heading(heading: str) -> bool:
    return bool(SAMPLE_HEADING.fullmatch(plain(heading)))


def is_marker_heading(heading: str) -> bool:
    return bool(MARKER_HEADING.fullmatch(plain(heading)))


def is_label_heading(heading: str) -> bool:
    return is_sample_heading(heading) or is_marker_heading(heading)


def headed(names: Sequence[str], heading: re.Pattern[str]) -> list[str]:
    """The column names that match `heading`, whatever their case and punctuation."""
    return [name for name in names if heading.fullmatch(plain(name))]


def names_parents(names: Sequence[str]) -> bool:
    return bool(headed(names, SIRE_HEADING) and headed(names, DAM_HEADING))


def is_dart_header(names: Sequence[str]) -> bool:
    headings = list(map(plain, names[:40]))
    silico = headings[0] == "cloneid" and {"callrate", "reproducibility"} & set(headings)
    return len(set(headings)) > 1 and bool(silico or any(map(_ONLY_IN_DART.fullmatch, headings)))


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def sample_ids(path: Path, ids: Sequence[str]) -> np.ndarray:
    if not len(ids):
        raise InputError(f"{path} holds no samples.")
    if "" in ids:
        raise InputError(f"Sample number {list(ids).index('') + 1} of {path} has no ID.")
    if twice := repeated(ids):
        raise InputError(
            f"{path} has more than one sample called {first_few(twice)}. "
            "Remove or rename the repeats."
        )
    return as_array(ids, path)


def are_too_uneven(cells: Sequence[str]) -> bool:
    """Whether one long cell would make their array huge, since all take the longest one's room."""
    longest, count = max(map(len, cells), default=0), len(cells)
    is_large = longest > ANY_LABEL and longest * count > MOST_PADDED
    return is_large and longest * count > 4 * sum(map(len, cells))


def as_array(cells: Sequence[str], where: object) -> np.ndarray:
    """IDs or other labels, which are refused if they `are_too_uneven`."""
    if are_too_uneven(cells):
        longest = max(cells, key=len)
        raise InputError(
            f"In {where}, {longest[:30] + '…'!r} has {len(longest):,} characters, which is far "
            f"more than the other {len(cells) - 1:,} labels have. Shorten it to {ANY_LABEL}, and "
            "check that no quote is left open."
        )
    return np.array(cells, dtype=str)


def plink_ids(families: Sequence[str], individuals: Sequence[str]) -> list[str]:
    """IID, or FID_IID for those IIDs that occur in more than one family."""
    if len(set(individuals)) == len(individuals):
        return list(individuals)
    shared = set(repeated(iid for _, iid in set(zip(families, individuals, strict=True))))
    return [
        f"{family}_{iid}" if iid in shared else iid
        for family, iid in zip(families, individuals, strict=True)
    ]


def plink_allele(written: str) -> str:
    """PLINK writes 0 for an allele that no sample has."""
    return "" if written == "0" else written


def refuse_summary_row(path: Path, cells: Iterable[str]) -> None:
    if label := next(filter(SUMMARY_LABEL.fullmatch, cells), None):
        raise InputError(f"{path} ends with a row called {label!r}. Remove it.")


def numbered_ids(path: Path, count: int, options: ReadOptions) -> list[str]:
    """The IDs 1, 2, … for a file that has none. It raises unless `by_position` is set."""
    if not options.by_position:
        raise InputError(
            f"{path} has no sample IDs. Add them, or set by_position if its samples are in the "
            "same order as the phenotypes."
        )
    return [str(number + 1) for number in range(count)]


def as_text(value: Any) -> str:
    """A typed cell as it would be written: 1234.0 is `1234`, and a missing one is empty."""
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        return str(value).strip()
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None or value is np.ma.masked else str(value)


def texts(values: Iterable[Any]) -> list[str]:
    return [as_text(value) for value in values]


def base_pairs(position: str) -> int | None:
    """Parse a map position. It is 0 if the cell has none, and None if it has a fraction."""
    if not position.isdecimal() and _GROUPED_DIGITS.fullmatch(position):
        position = re.sub(r"\D", "", position)
    try:
        value = float(position.replace(",", "."))
    except ValueError:
        return 0
    return (int(value) if value.is_integer() else None) if 0 < value < 2**62 else 0


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def marker_block(markers: Sequence[Marker], dosage: np.ndarray, first: int) -> MarkerBlock:
    """Build a block. A marker without a name is called by its place: `1:3010274` or `marker7`."""
    names = [
        name if name not in ("", ".") else f"{chromosome}:{at}" if at else f"marker{number}"
        for number, (name, chromosome, at, _, _) in enumerate(markers, first + 1)
    ]
    _, chromosome, position, counted, other = zip(*markers, strict=True)
    text = np.dtypes.StringDType()
    return MarkerBlock(
        marker_id=np.array(names, dtype=text),
        chromosome=np.array(chromosome, dtype=text),
        position=np.array(position, dtype=np.int64),
        counted_allele=np.array(["" if a == "." else a for a in counted], dtype=text),
        other_allele=np.array(["" if a == "." else a for a in other], dtype=text),
        dosage=dosage,
    )


def no_markers(path: Path) -> InputError:
    return InputError(f"{path} holds no markers.")


def check_ploidy(path: Path, found: int, options: ReadOptions) -> int:
    """Return the ploidy that a file states, unless the user has set another."""
    if options.ploidy not in (None, found):
        raise InputError(
            f"{path} has calls of ploidy {found}, not {options.ploidy}. Leave the ploidy unset."
        )
    return found
