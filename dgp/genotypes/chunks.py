"""Reading a store's arrays so that a lost or damaged chunk is an error that names its file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import zarr
from zarr.storage import FsspecStore, LocalStore, StorePath, WrapperStore

from dgp.formats.files import DamagedFile
from dgp.io.files import is_remote

# What Zarr and its codecs raise for wrong bytes. A failing disk or server raises something else.
UNDECODABLE = (ValueError, RuntimeError, TypeError, SystemError)


def damaged(file: object, fault: str = "is damaged") -> DamagedFile:
    return DamagedFile(f"{file} {fault}. Copy the store again, or delete it and import anew.")


def zarr_store(path: Any) -> Any:
    if not is_remote(path):
        return LocalStore(path, read_only=True)
    options = dict(path.storage_options)
    return FsspecStore.from_url(str(path), storage_options=options, read_only=True)


class _Complete(WrapperStore):
    """A store that refuses an absent chunk, which Zarr would read as missing calls."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        if (content := await super().get(key, prototype, byte_range)) is None:
            raise ValueError(f"there is no {key}")
        return content


class CheckedArray(zarr.Array):
    """A Zarr array whose errors name the chunk that is damaged or missing."""

    store_folder: Any

    @classmethod
    def open_in(cls, folder: Any, name: str, *, complete: bool) -> "CheckedArray":
        """Open a store's array. `complete` says that every chunk was written, even an empty one."""
        store = zarr_store(folder)
        try:
            metadata = zarr.open_array(store, path=name, mode="r", zarr_format=3).metadata
        except (*UNDECODABLE, KeyError) as error:
            raise damaged(folder / name / "zarr.json") from error
        place = StorePath(_Complete(store) if complete else store, name)
        array = cls(zarr.AsyncArray(metadata, place))
        array.store_folder = folder
        return array

    def get_basic_selection(self, *arguments: Any, **options: Any) -> Any:
        with self._naming_the_chunk():
            return super().get_basic_selection(*arguments, **options)

    def get_orthogonal_selection(self, *arguments: Any, **options: Any) -> Any:
        with self._naming_the_chunk():
            return super().get_orthogonal_selection(*arguments, **options)

    @contextmanager
    def _naming_the_chunk(self) -> Iterator[None]:
        try:
            yield
        except UNDECODABLE:
            self.check()
            raise

    def check(self) -> None:
        """Read every chunk."""
        for index in np.ndindex(self.cdata_shape):
            try:
                self.get_block_selection(index)
            except UNDECODABLE as error:
                file = self.store_folder / self.path / self.metadata.encode_chunk_key(index)
                raise damaged(file, "is damaged" if file.exists() else "is missing") from error
