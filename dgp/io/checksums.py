"""A checksum at the end of a file, where NumPy and zip readers ignore it."""

import io
import zipfile
from typing import IO, Any

import google_crc32c

from dgp.errors import Corrupted

MARK = b"\ncrc32c "
LENGTH = len(MARK) + 8
EMPTY_ZIP = 22  # bytes


def _trailer(crc: int) -> bytes:
    return MARK + b"%08x" % crc


class Summing(io.RawIOBase):
    """Passes writes on to `file`, and sums them. `finish` appends the checksum.

    It also keeps NumPy from writing to the file directly, which would hide why a write failed.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._crc = file, 0

    def write(self, data: Any) -> int:
        self._crc = google_crc32c.extend(self._crc, bytes(data))
        return self._file.write(data)

    def finish(self) -> None:
        self._file.write(_trailer(self._crc))


def has_checksum(content: Any) -> bool:
    """Whether `content`, bytes or an array of them, ends in a checksum. 0.1.0 wrote none."""
    return bytes(content[-LENGTH:]).startswith(MARK)


def matches(content: Any) -> bool:
    return bytes(content[-LENGTH:]) == _trailer(google_crc32c.value(content[:-LENGTH]))


def checked_zip(content: bytes, path: object) -> io.BytesIO:
    """Check a zip file by dgp's checksum or, if it has none, by those of its members."""
    if not (matches(content) if has_checksum(content) else _members_match(content)):
        raise Corrupted(path)
    return io.BytesIO(content)


def _members_match(content: bytes) -> bool:
    try:
        members = zipfile.ZipFile(io.BytesIO(content))
        # With zeros in place of its end, any zip file seems to have no members.
        return bool(members.namelist() or len(content) == EMPTY_ZIP) and not members.testzip()
    except MemoryError:
        raise
    except Exception:  # each damaged field has its own error
        return False
