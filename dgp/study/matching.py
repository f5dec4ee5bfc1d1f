"""Joining files by ID, and saying who was left out."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from itertools import repeat

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats.labels import loose_spelling
from dgp.notices import inform, warn

from .exclusions import Exclusions

FEW_CHECKS = 0.2  # ungenotyped checks per individual; more suggest a fault in the files


def positions(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is in `among`, or -1."""
    place = dict(zip(among.tolist(), range(len(among)), strict=True))
    if len(place) == len(among) and np.array_equal(wanted, among):
        return np.arange(len(among))
    found = np.fromiter(map(place.get, wanted.tolist(), repeat(-1)), np.int64, len(wanted))
    if (absent := found < 0).any():
        place = {_as_seen(name): k for name, k in place.items()}
        found[absent] = [place.get(_as_seen(name), -1) for name in wanted[absent].tolist()]
    return found


def _as_seen(name: str) -> str:
    """Normalise an ID so that look-alikes match: both Unicode forms of é, and no-break spaces."""
    name = name[1:] if name[:2] in ("'=", "'+", "'-", "'@") else name  # from `write_csv`
    return name if name.isascii() else unicodedata.normalize("NFC", name).replace("\xa0", " ")


def spelt_like(ids: np.ndarray, model: np.ndarray) -> np.ndarray:
    """`ids`, with each that looks the same as an ID in `model` replaced by that ID."""
    if np.array_equal(ids, model):
        return ids
    found = positions(ids, model)
    if model.dtype.kind == "U":  # a long ID that is not wanted must not widen the others
        model = model.astype(f"U{np.strings.str_len(model)[found[found >= 0]].max(initial=1)}")
    return np.where(found >= 0, model[found], ids)


def warn_of_near_levels(column: str, labels: np.ndarray) -> None:
    """Warn of levels that differ by a likely slip, such as `north` and `North`."""
    spellings: dict[str, list[str]] = {}
    for level in np.unique(labels).tolist():
        spellings.setdefault(loose_spelling(level), []).append(level)
    if near := [levels for levels in spellings.values() if len(levels) > 1]:
        warn(
            f"{column} has the nearly equal values {first_few(near[0])}, which count as different."
        )


def shared_ids(
    ids_by_source: Mapping[str, np.ndarray],
    exclusions: Exclusions | None = None,
    dropped: Collection[str] = (),
    checks: Collection[str] = (),
) -> np.ndarray:
    """The IDs that every source has, in the first one's order, less those already `dropped`.

    `checks` are the phenotypes' IDs that are of use without genotypes. A few are no cause to warn.
    """
    distinct = {
        source: dict.fromkeys(name for name in ids.tolist() if name not in dropped)
        for source, ids in ids_by_source.items()
    }
    first, *others = distinct.values()
    shared = first
    for other in others:
        shared = dict.fromkeys(filter(other.__contains__, shared))
    alone = {
        source: [k for k in ids if k not in shared] if len(ids) > len(shared) else []
        for source, ids in distinct.items()
    }
    hint = near_matches(alone)
    if not shared:
        _refuse_names_in_fid(alone)
        examples = "; ".join(f"the {source} have {first_few(ids)}" for source, ids in alone.items())
        as_many = len(set(map(len, distinct.values()))) == 1 and not hint
        pairing = " If the files have the same order, set by_position." if as_many else ""
        raise InputError(
            f"No ID is in all the files: {examples}.{hint} "
            f"Check that `id` (--id) names the right column.{pairing}"
        )
    lacking = alone.get("phenotypes", [])
    if not hint and len(lacking) <= FEW_CHECKS * len(shared) and set(lacking) <= set(checks):
        alone["phenotypes"] = []
    # Candidates that have no phenotypes yet are usual, unless phenotypes are left over too.
    tell = warn if hint or alone.get("phenotypes") else inform
    for source, ids in alone.items():
        if ids:
            lack = " or ".join(other for other, held in distinct.items() if set(ids) - held.keys())
            tell(
                f"Left out {len(ids):,} of {len(distinct[source]):,} IDs in the {source}, "
                f"which the {lack} lack: {first_few(ids)}."
            )
    if hint:
        warn(hint.strip())
    if exclusions:
        names = dict.fromkeys(name for ids in alone.values() for name in ids)
        sources = ((source for source, ids in distinct.items() if k not in ids) for k in names)
        exclusions.add("sample", names, (f"not in the {' or '.join(a)}" for a in sources))
    return np.array(list(shared))


def _refuse_names_in_fid(alone: Mapping[str, list[str]]) -> None:
    """Explain IDs that fail to match because a PLINK file has the names in its FID column."""
    everyone = {name for ids in alone.values() for name in ids}
    for source, ids in alone.items():
        parts = [name.rpartition("_") for name in ids]
        iids = {iid for _, _, iid in parts}
        if len(ids) > 1 and len(iids) == 1 and any(fid in everyone for fid, _, _ in parts):
            raise InputError(
                f"The {source} have {first_few(ids)}, which match only without the ending. In a "
                f"PLINK file, that means that the names are in the FID column and every IID is "
                f"{iids.pop()}. Copy the names to the IID column, which is the second."
            )


def near_matches(alone: Mapping[str, list[str]]) -> str:
    """A sentence on unmatched IDs that are nearly equal between sources, or "" if none are."""
    spellings: dict[str, dict[str, str]] = {}
    for source, ids in alone.items():
        for name in ids:
            spellings.setdefault(_loosely(name), {})[source] = name
    near = [list(dict.fromkeys(found.values())) for found in spellings.values()]
    pairs = [" and ".join(map(repr, names)) for names in near if len(names) > 1]
    if not pairs:
        return ""
    return f" {len(pairs):,} unmatched IDs are nearly equal, such as {', '.join(pairs[:3])}."


def _loosely(name: str) -> str:
    """An ID without case, punctuation, leading zeros, R's leading X or a spreadsheet's `.0`."""
    return re.sub(r"^x?0*(?=\d)", "", re.sub(r"\.0$|[\W_]", "", name.casefold()))
