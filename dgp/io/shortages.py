"""One message, with the place and the remedy, when disk, memory or an object store gives out."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dgp.errors import InputError

from .redaction import without_credentials

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class DiskFull(OSError):
    def __str__(self) -> str:
        return str(self.strerror)


class OutOfMemory(MemoryError):
    """A MemoryError whose message says what was being done, and the remedy."""


def out_of_memory(error: MemoryError, doing: str) -> OutOfMemory:
    if isinstance(error, OutOfMemory):
        return error
    detail = f" ({str(error).rstrip('.')})" if str(error) else ""
    return OutOfMemory(
        f"Memory ran out while {doing}{detail}. Use fewer --workers or a larger machine or job. "
        "`dgp run` plans within --memory: set that to what a worker can really have."
    )


def _lack_of_room(error: BaseException | None) -> OSError | None:
    """The full-disk error behind `error`, if any: a failure to close the file may hide it."""
    while error and not isinstance(error, InputError | DiskFull):
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            return error
        error = error.__cause__ or error.__context__
    return None


def _free_bytes(path: Path) -> int:
    return shutil.disk_usage(next(filter(Path.exists, [path, *path.parents]))).free


@contextmanager
def naming_full_disk(path: Path | None = None) -> Iterator[None]:
    """While `path` is written, its disk may fill, or that of the temporary files."""
    try:
        yield
    except Exception as error:
        if not (cause := _lack_of_room(error)):
            raise
        scratch = Path(tempfile.gettempdir())
        place = (path or Path(cause.filename or scratch)).absolute()
        if cause.errno == errno.ENOSPC and not cause.filename:  # a failed write names no file
            place = min(place, scratch, key=_free_bytes)
        full = "The disk is full" if cause.errno == errno.ENOSPC else "Your disk quota is used up"
        other = "set TMPDIR to" if place.is_relative_to(scratch) else "write to"
        raise DiskFull(
            cause.errno,
            f"{full} at {place}. Make room there, or {other} another disk, "
            "and run the same command again.",
        ) from None


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turn a shortage into a plain message. `doing` completes "Memory ran out while …"."""
    try:
        with naming_full_disk():
            yield
    except MemoryError as error:
        raise out_of_memory(error, doing) from None
    except Exception as error:
        if not type(error).__module__.startswith(("botocore", "aiobotocore", "aiohttp")):
            raise
        raise ConnectionError(
            f"The object store failed while {doing}: {without_credentials(str(error))}. "
            "Run the same command again when it is back."
        ) from None
