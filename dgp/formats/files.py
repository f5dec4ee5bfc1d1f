"""Opening files, and saying why one cannot be read."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from dgp.errors import InputError, first_few, import_extra, unknown

R_SUFFIXES = (".rdata", ".rda", ".rds")
SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
HDF5_SUFFIXES = (".h5", ".hdf5", ".h5py", ".hdf")


class DamagedFile(InputError):
    """The bytes are not those that were written, so another copy may be readable."""


class NoSuchPart(InputError):
    """A file of several objects holds none of the kind that was asked for."""


def _open_zstd(path: Path, mode: str, **text_options: str) -> IO[Any]:
    return import_extra("zstandard", "pgen", f"Reading {path}").open(path, mode, **text_options)


OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


def suffix(path: Path) -> str:
    """The ending that tells the format: `.vcf` for `calls.VCF.gz`."""
    return uncompressed(path).suffix.lower()


def require(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")


def beside(path: Path, *endings: str) -> Path:
    """Find the companion file with the same name and one of these endings, or raise."""
    stem = uncompressed(path).stem
    for ending in endings:
        if (companion := path.with_name(stem + ending)).exists():
            return companion
    raise InputError(f"{path} needs {stem}{endings[0]} beside it, which does not exist.")


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's failure on a damaged file, of whatever type, into one clear error."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except Exception as error:
        raise DamagedFile(
            f"{path} cannot be read as {kind} ({str(error).strip()[:200] or type(error).__name__})."
            " It may be truncated or corrupted: copy or export it again."
        ) from error


def open_file(path: Path, mode: str, **text_options: str) -> IO[Any]:
    return OPENERS.get(path.suffix.lower(), open)(path, mode, **text_options)


def choose(
    path: Path, kind: str, name: str | None, names: Collection[str], likely: list[str]
) -> str:
    """Pick a sheet, object or array of a file: the one named, or else the only likely one."""
    if name is not None:
        if name not in names:
            raise InputError(f"{path}: {unknown(kind, name, names)}")
        return name
    if len(likely) == 1:
        return likely[0]
    if not names:
        raise InputError(f"{path} holds no {kind} that is a table or a matrix.")
    raise InputError(
        f"Name the {kind} to read from {path}: it could be {first_few(likely or names, 12)}. "
        "Set `phenotype_table` (--phenotype-table) for phenotypes, or `matrix` (--matrix) for "
        "genotypes."
    )
