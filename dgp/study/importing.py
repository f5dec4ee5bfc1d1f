"""From genotype files to a store."""

import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dgp.errors import InputError
from dgp.formats import Frame, Input, open_source
from dgp.formats.files import DamagedFile
from dgp.genotypes.store import Genotypes, is_store, write_store
from dgp.io.files import as_path, is_remote

from .dataset import Reading


def open_store(path: Path, reading: Reading) -> Genotypes:
    genotypes = Genotypes(path)
    # Zarr would read an absent chunk as missing calls. A server may not list its files.
    if not is_remote(path) and len(list(path.glob("dosage/c/*/*"))) < genotypes.calls.nchunks:
        raise DamagedFile(f"{path} lacks some of its files. Copy or import it again.")
    if reading.ploidy not in (None, genotypes.ploidy):
        raise InputError(
            f"{path} was imported with ploidy {genotypes.ploidy}, not {reading.ploidy}. "
            "Import the file again with --ploidy."
        )
    return genotypes


def given_store(paths: Sequence[Input], reading: Reading) -> Genotypes | None:
    """The store, if the genotypes are one already."""
    if len(paths) > 1 or isinstance(paths[0], Frame) or not is_store(paths[0]):
        return None
    return open_store(as_path(paths[0]), reading)


def import_files(
    paths: Sequence[Input],
    store: Path,
    reading: Reading,
    known_ids: Collection[str] = (),
    *,
    overwrite: bool = False,
) -> Genotypes:
    """Import one file, or join several. `known_ids` help to tell a table's orientation."""
    if len(paths) == 1:
        source = open_source(paths[0], reading.read_options(known_ids))
        return write_store(source, store, overwrite=overwrite)
    from .joining import JoinedSource, Part

    with tempfile.TemporaryDirectory(prefix="dgp-") as scratch:
        parts = [
            Part(
                str(path),
                given_store([path], reading)
                or import_files([path], Path(scratch, str(k)), reading, known_ids),
            )
            for k, path in enumerate(paths)
        ]
        return write_store(JoinedSource(parts), store, overwrite=overwrite)


@contextmanager
def distrusting(locations: Iterable[str]) -> Iterator[None]:
    """If a reader finds a download damaged, have the next run fetch it again."""
    try:
        yield
    except DamagedFile as error:
        for url in filter(is_remote, locations):
            from .downloads import discard

            discard(url, str(error))
        raise
