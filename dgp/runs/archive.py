"""The results of one task, as one file.

It is a zip of an Arrow file per table, whose rows carry their cell's key, and a list of the cells.
One file appears whole, so a cell's rows are all there or all absent.
"""

import json
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from dgp.errors import Corrupted
from dgp.io.files import files_in, read_zip, written_with_checksum
from dgp.io.fingerprints import fingerprint

Tables = Mapping[str, pa.Table]  # one cell's rows, by table
INDEX = "cells.json"


def write_archive(folder: Path, cells: Mapping[str, Tables]) -> None:
    succeeded = {key: "failures" not in tables for key, tables in cells.items()}
    by_table: dict[str, list[pa.Table]] = {}
    for key, tables in cells.items():
        for name, rows in tables.items():
            keyed = rows.append_column("cell", pa.repeat(key, len(rows)))
            by_table.setdefault(name, []).append(keyed)
    path = folder / f"{fingerprint(succeeded)}.zip"
    with written_with_checksum(path) as file, zipfile.ZipFile(file, "w") as out:
        out.writestr(INDEX, json.dumps(succeeded))
        for name, pieces in by_table.items():
            table = pa.concat_tables(pieces, promote_options="permissive").combine_chunks()
            sink = pa.BufferOutputStream()
            options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
            with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
                writer.write_table(table)
            out.writestr(name, sink.getvalue().to_pybytes())


@dataclass(frozen=True)
class Archive:
    """An archive's path, and whether each of its cells succeeded."""

    path: Path
    succeeded: dict[str, bool]  # by cell

    def _readers(self, names: Collection[str]) -> Iterator[tuple[str, pa.RecordBatchReader]]:
        with zipfile.ZipFile(read_zip(self.path)) as members:
            for name in set(members.namelist()).intersection(names):
                with members.open(name) as member:
                    options = pa.ipc.IpcReadOptions(use_threads=False)
                    yield name, pa.ipc.open_stream(member, options=options)

    def schemas(self, names: Collection[str]) -> dict[str, pa.Schema]:
        return {name: reader.schema for name, reader in self._readers(names)}

    def tables(self, names: Collection[str]) -> dict[str, pa.Table]:
        return {name: reader.read_all() for name, reader in self._readers(names)}


@lru_cache(maxsize=2**15)
def _opened(path: Path) -> Archive:
    """An archive's index. It is cached, since every task asks and an archive never changes."""
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as members:
            return Archive(path, json.loads(members.read(INDEX)))
    except Exception:
        read_zip(path)  # raises `Corrupted` if the cause is damage, and not a failing disk
        raise


def _archives(folder: Path) -> Iterator[Archive]:
    for path in files_in(folder, ".zip"):
        # The cells of a damaged archive count as not done. And while `dgp status` reads, a run may
        # be deleting it.
        with suppress(Corrupted, FileNotFoundError):
            yield _opened(path)


def locate(folder: Path, wanted: Collection[str]) -> list[Archive]:
    """The archives that hold the `wanted` cells, each listing only the cells to be read from it.

    After a failure or a lost worker, a cell can be in two archives. It is taken from one, and a
    success is preferred.
    """
    archives, source = list(_archives(folder)), {}
    for archive in archives:
        for key, succeeded in archive.succeeded.items():
            if key in wanted and (succeeded or key not in source):
                source[key] = archive.path
    cut = (
        Archive(a.path, {key: ok for key, ok in a.succeeded.items() if source.get(key) == a.path})
        for a in archives
    )
    return [archive for archive in cut if archive.succeeded]


def finished_cells(folder: Path) -> set[str]:
    """The cells that have succeeded. Failed ones are left out, so the next run tries them again."""
    return {key for a in _archives(folder) for key, succeeded in a.succeeded.items() if succeeded}
