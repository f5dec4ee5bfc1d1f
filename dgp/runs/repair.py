"""A run first checks its cache, and deletes what is damaged. It then rebuilds what it lacks."""

from collections.abc import Sequence
from pathlib import Path

from dgp.errors import Corrupted
from dgp.genotypes.store import is_sound
from dgp.io import checksums
from dgp.io.files import files_in, files_under, mapped, read_zip, remove

from .folder import RunFolder

CHECKED = (".npy", ".npz", ".zip")  # the plans are JSON, which each run writes anew


def reusable(folder: RunFolder) -> list[Path]:
    """What a run may reuse from the cache: each store as a whole, and the other checked files."""
    others = [part for part in files_in(folder.cache, "") if part != folder.stores]
    files = [path for part in others for path in files_under(part) if path.suffix in CHECKED]
    return files_in(folder.stores, "") + files


def discard_unsound(paths: Sequence[Path]) -> list[str]:
    """Delete the files that are damaged or have no checksum, and return the damaged ones."""
    verdicts = {path: _is_sound(path) for path in paths}
    for path in (path for path, sound in verdicts.items() if not sound):
        remove(path)
    return [str(path) for path, sound in verdicts.items() if sound is False]


def _is_sound(path: Path) -> bool | None:
    """Whether a cached file matches its checksum. None for simulated inputs and files of 0.1.0."""
    if path.suffix == ".zarr":
        return is_sound(path)
    if path.suffix not in CHECKED:
        return None
    try:
        if path.suffix != ".npy":
            read_zip(path)
        elif not checksums.has_checksum(content := mapped(path)):
            return None
        else:
            return checksums.matches(content)
    except Corrupted:
        return False
    return True
