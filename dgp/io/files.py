"""Outputs appear whole or not at all, on a disk or in an object store."""

import errno
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeVar, cast

import numpy as np

from dgp.errors import Corrupted, InputError, import_extra

from . import checksums
from .redaction import without_credentials, without_secrets
from .shortages import naming_full_disk

PARTIAL = ".partial"
CACHE_VARIABLE = "DGP_CACHE"
OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs")
S3_ATTEMPTS = 8  # with waits that double, they span about a minute
# What NFS and Windows answer while another process replaces a file, or has it open.
BUSY = {errno.ESTALE} | ({errno.EACCES} if os.name == "nt" else set())
BUSY_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 2)  # between attempts

Result = TypeVar("Result")


def is_remote(location: str | Path) -> bool:
    return "://" in str(location)


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def file_name(location: str) -> str:
    if is_remote(location):
        location = without_secrets(location).partition("#")[0]
    return Path(location).name


def cache_folder() -> Path:
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("dgp", appauthor=False)


def as_path(location: str | Path, attempts: int = S3_ATTEMPTS) -> Path:
    """An absolute local path, or for a URL an object with the same methods.

    A request to an S3 server that is down or busy is made up to `attempts` times.
    """
    if not is_remote(location):
        return Path(location).expanduser().absolute()
    from upath import UPath

    protocol, _, rest = str(location).partition("://")
    if protocol == "file":
        return as_path(rest)
    if (shown := without_secrets(str(location))) != str(location) and protocol != "abfs":
        raise InputError(
            f"Keys do not belong in the URL {shown}. Set them in the "
            "environment: for S3, as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    # Other processes write there too, so a remembered listing would be wrong.
    options: dict[str, Any] = {"use_listings_cache": False} if protocol in OBJECT_STORES else {}
    if protocol in ("s3", "s3a"):
        import_extra("s3fs", "s3", "Using S3")
        # The standard mode has one small budget of retries for all threads, which an outage spends.
        options["config_kwargs"] = {"retries": {"mode": "legacy", "total_max_attempts": attempts}}
    try:
        return cast(Path, UPath(location, **options))
    except ValueError as error:
        raise InputError(without_credentials(f"{location} cannot be used: {error}")) from None


def local_output(location: str | Path) -> Path:
    """The absolute path of an output that can only be local. `Path` would misread a URL."""
    if is_remote(location) and not str(location).startswith("file://"):
        raise InputError(
            f"This output is written to a local path, and {without_secrets(str(location))} is a "
            "URL. Write it here, and then copy it."
        )
    return as_path(location)


def scratch_beside(output: Path | None) -> tempfile.TemporaryDirectory[str]:
    """A temporary folder on the disk of `output`, which a cluster's workers are known to reach."""
    nearest = next(filter(Path.exists, output.parents)) if output else None
    return tempfile.TemporaryDirectory(prefix=".dgp-", dir=nearest)


def check_reachable(path: Any) -> None:
    """Refuse an object store without the bucket, or without keys that open it."""
    if getattr(path, "protocol", "") not in OBJECT_STORES:
        return
    path = as_path(path, attempts=4)  # a mistyped endpoint should not take a minute
    try:
        with suppress(FileNotFoundError):
            path.fs.info(path.path)
            return
        if path.fs.exists(path.drive):
            return
        reason = f"there is no bucket {path.drive}"
    except Exception as error:  # each store has its own errors
        reason = without_credentials(str(error)).rstrip(".")
    raise InputError(f"{path} cannot be reached: {reason}. Check the name, endpoint and keys.")


@contextmanager
def written_whole(path: Path, *, replace_folder: bool = True) -> Iterator[Path]:
    """Yield a local, temporary name for a file or folder, which becomes `path` on success.

    A cache passes `replace_folder=False`: an equal folder that got there first may be in use.
    """
    if is_remote(path) or path.is_fifo() or path.is_char_device():
        with tempfile.TemporaryDirectory(prefix="dgp-") as scratch:
            with naming_full_disk(partial := Path(scratch, path.name)):
                yield partial
            if is_remote(path):
                _upload(partial, path, replace_folder)
            else:  # such as /dev/stdout, which a rename would replace
                with partial.open("rb") as source, path.open("wb") as sink:
                    shutil.copyfileobj(source, sink)
        return
    path = path.resolve() if path.is_symlink() else path  # a link keeps pointing at the output
    partial = _hidden(path)
    try:
        with naming_full_disk(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            _put_in_place(partial, path, replace_folder)
    finally:
        remove(partial)


def _put_in_place(partial: Path, path: Path, replace_folder: bool) -> None:
    if replace_folder and partial.is_dir() and path.is_dir():
        remove(path)
    try:
        _when_free(lambda: partial.replace(path))
    except OSError:
        if replace_folder or not path.is_dir():
            raise


def _when_free(action: Callable[[], Result]) -> Result:
    """Run `action`, and try again for a few seconds while the file is busy."""
    for seconds in BUSY_SECONDS:
        try:
            return action()
        except OSError as error:
            if error.errno not in BUSY:
                raise
        time.sleep(seconds)
    return action()


def _hidden(path: Path) -> Path:
    """A temporary name beside `path`. Its dot hides it from Parquet readers that scan a folder."""
    return path.with_name(f".{path.name[:200]}.{uuid.uuid4().hex[:8]}{PARTIAL}")


def _upload(local: Path, path: Any, replace_folder: bool) -> None:
    """Copy a file or a folder to an object store.

    A folder cannot appear there at once, so the files at its top, which describe it, go last.
    """
    if local.is_file():
        path.fs.put_file(str(local), path.path)
        return
    if replace_folder:
        remove(path)
    for pattern in "*/**/*", "*":
        if files := [file for file in local.glob(pattern) if file.is_file()]:
            keys = [f"{path.path}/{file.relative_to(local).as_posix()}" for file in files]
            path.fs.put(list(map(str, files)), keys)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there.

    A folder is renamed first, so that a half-deleted one is never taken for a whole one.
    """
    with suppress(FileNotFoundError, NotADirectoryError):
        if is_remote(path):
            _remove_objects(path)
        elif path.is_dir() and not path.is_symlink():
            shutil.rmtree(path if path.suffix == PARTIAL else path.rename(_hidden(path)))
        else:
            _when_free(path.unlink)


def _remove_objects(path: Any) -> None:
    from concurrent.futures import ThreadPoolExecutor

    # One by one, since `rm` takes a name for a pattern. A folder's top files go first.
    keys = sorted(path.fs.find(path.path), key=lambda key: key.count("/"))
    top = path.path.count("/") + 1
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(path.fs.rm_file, [key for key in keys if key.count("/") <= top]))
        list(pool.map(path.fs.rm_file, [key for key in keys if key.count("/") > top]))


def files_in(folder: Path, ending: str) -> list[Path]:
    """A folder's files with this ending, sorted; none if there is no folder.

    It does not use `glob`, which in an object store misreads names like [a].
    """
    try:
        return _when_free(lambda: sorted(p for p in folder.iterdir() if p.name.endswith(ending)))
    except (FileNotFoundError, NotADirectoryError):
        return []


def files_under(folder: Any) -> list[Path]:
    """The files in a folder and in its subfolders."""
    if is_remote(folder):
        keys = folder.fs.find(folder.path)
        return [folder / key.removeprefix(folder.path).lstrip("/") for key in keys]
    return [path for path in folder.rglob("*") if path.is_file()]


def read_changing(path: Any) -> bytes:
    """Read a file that another process may be replacing. An object store gets one request."""
    return path.fs.cat_file(path.path, start=0) if is_remote(path) else _when_free(path.read_bytes)


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as partial:
        partial.write_text(text, encoding="utf-8")


@contextmanager
def written_with_checksum(path: Path) -> Iterator[Any]:
    """Like `written_whole`, but it yields an open file, which cannot seek."""
    with written_whole(path) as partial, partial.open("wb") as file:
        yield (summing := checksums.Summing(file))
        summing.finish()


def read_zip(path: Path) -> BytesIO:
    """The content of a zip file. Raises `Corrupted` if that is not what was written."""
    return checksums.checked_zip(read_changing(path), path)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    plain: dict[str, Any] = {name: np.asarray(array) for name, array in arrays.items()}
    if pickled := [name for name, array in plain.items() if array.dtype.hasobject]:
        raise ValueError(f"{pickled[0]} holds objects, which only a pickle could store")
    with written_with_checksum(path) as file:
        np.savez(file, **plain)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(read_zip(path)) as arrays:
        return dict(arrays)


def write_array(path: Path, array: np.ndarray) -> None:
    with written_with_checksum(path) as file:
        np.save(file, array, allow_pickle=False)


def mapped(path: Path) -> Any:
    """A file's bytes, memory-mapped if it is local."""
    if is_remote(path) or not path.stat().st_size:
        return path.read_bytes()
    return np.memmap(path, mode="r")


def read_array(path: Path, *, verify: bool = True) -> np.ndarray:
    """Read a `.npy` file, memory-mapped and read-only if it is local. Raises `Corrupted`.

    `verify=False` skips the checksum of a local file, for callers that have checked it before.
    """
    remote = is_remote(path)
    content = mapped(path) if verify or remote else b""
    if (summed := checksums.has_checksum(content)) and not checksums.matches(content):
        raise Corrupted(path)
    try:
        array = np.load(BytesIO(content)) if remote else np.load(path, mmap_mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise Corrupted(path) from error
    # A header's length is a multiple of 64. Other extra bytes are a damaged checksum.
    if len(content) and not summed and (len(content) - array.nbytes) % 64:
        raise Corrupted(path)
    return np.asarray(array)
