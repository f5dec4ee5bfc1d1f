"""Opening files, and saying why one cannot be read."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from dgp.errors import InputError, first_few, import_extra, unknown

MAX_LINE = 2**26  # characters: a header of four million marker names fits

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


def suffix(path: Path) -> str:
    """The ending that tells the format: `.vcf` for `calls.VCF.gz`."""
    compressed = path.suffix.lower() in OPENERS
    return (Path(path.stem) if compressed else path).suffix.lower()


def require(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")


def beside(path: Path, *endings: str) -> Path:
    """The companion file that has the same name and one of these endings."""
    for ending in endings:
        if (companion := path.with_name(path.stem + ending)).exists():
            return companion
    raise InputError(f"{path} needs {path.stem}{endings[0]} beside it, which does not exist.")


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's failure on a damaged file, of whatever type, into one clear error."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8'); if it is "
            "compressed, its name must say so, as in .gz."
        ) from error
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except Exception as error:
        raise DamagedFile(
            f"{path} cannot be read as {kind} ({str(error).strip()[:200] or type(error).__name__})."
            " It may be truncated or corrupted: copy or export it again."
        ) from error


def open_file(path: Path, mode: str, **text_options: str) -> IO[Any]:
    return OPENERS.get(path.suffix.lower(), open)(path, mode, **text_options)


def line_too_long(path: Path, number: int) -> InputError:
    return InputError(
        f"Line {number} of {path} is longer than the limit of {MAX_LINE:,} characters. "
        "Put the markers in rows, or convert the file to PLINK bed."
    )


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Every line of a text file, with any line end turned into one newline."""
    with decoding(path, "text"), open_file(path, "rt", encoding="utf-8-sig") as stream:
        for number, line in enumerate(iter(partial(stream.readline, MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise line_too_long(path, number)
            if "\0" in line:
                raise InputError(
                    f"Line {number} of {path} holds binary data. Save the file as UTF-8 text."
                )
            yield number, line


def choose(
    path: Path, kind: str, name: str | None, names: Collection[str], likely: list[str]
) -> str:
    """The part of a file that was asked for, or else the only likely one."""
    if name is not None:
        if name not in names:
            raise InputError(f"{path}: {unknown(kind, name, names)}")
        return name
    if len(likely) == 1:
        return likely[0]
    if not names:
        raise InputError(f"{path} holds no {kind} that is a table or a matrix.")
    raise InputError(
        f"Name the {kind} to read from {path}, which holds {first_few(names, 12)}. "
        "Set phenotype_table for phenotypes, or matrix for genotypes."
    )
