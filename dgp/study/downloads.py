"""Fetching files into the cache, whole or not at all.

A URL that ends in `#sha256=…` names its content, and is fetched once. Any other may change, so
its server is asked each time whether the copy is current.
"""

import base64
import hashlib
import json
import logging
import re
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

from filelock import FileLock

from dgp.errors import InputError
from dgp.formats.registry import READERS
from dgp.io.files import (
    OBJECT_STORES,
    as_path,
    cache_folder,
    file_name,
    is_web,
    remove,
    write_text,
    written_whole,
)
from dgp.io.fingerprints import checksum, fingerprint
from dgp.io.redaction import without_secrets
from dgp.notices import warn
from dgp.version import __version__

log = logging.getLogger(__name__)

PIECE = 2**20
SECONDS_BETWEEN_REPORTS = 3
TIMEOUT = 60


class Unreachable(InputError):
    """The file could not be fetched, as opposed to having the wrong content."""


def download(location: str) -> Path:
    """The cached copy of a file. A PLINK file's companions are fetched beside it."""
    url, expected = _with_checksum(location)
    path = _place(url)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent.with_suffix(".lock")):
        _refresh(url, expected, path)
        for endings in READERS["bed"], READERS["pgen"], (".ped", ".map"), (".tped", ".tfam"):
            for ending in endings if path.suffix in endings else ():
                if ending != path.suffix:
                    sibling = re.sub(rf"\{path.suffix}(?=\?|$)", ending, url, count=1)
                    _refresh(sibling, None, path.with_suffix(ending))
        if matrix := re.search(r"(\.grm|\.rel)(\.bin|\.gz)$", path.name):
            sibling = re.sub(rf"\{matrix[2]}(?=\?|$)", ".id", url, count=1)
            _refresh(sibling, None, path.with_suffix(".id"))
    return path


def discard(location: str, complaint: str) -> None:
    """Delete a download that a reader's `complaint` names, unless its checksum was verified."""
    url, mark, _ = location.partition("#sha256=")
    if not mark and str(folder := _place(url).parent) in complaint:
        remove(folder)


def _with_checksum(location: str) -> tuple[str, str | None]:
    url, mark, expected = location.partition("#sha256=")
    if mark and not re.fullmatch(r"[0-9a-fA-F]{64}", expected):
        raise InputError(f"The sha256 of {without_secrets(url)} should be 64 hexadecimal digits.")
    return url, expected.lower() or None


def _place(url: str) -> Path:
    name = re.sub(r"[^\w.+-]", "_", unquote(file_name(url))).strip(".")[-150:] or "file"
    key = fingerprint(without_secrets(url), url.partition("?")[2])
    return cache_folder() / "downloads" / key / name


def _refresh(url: str, expected: str | None, path: Path) -> None:
    receipt, known = path.with_name(f".{path.name}.json"), {}
    with suppress(OSError, ValueError):
        known = json.loads(receipt.read_bytes())
    intact = path.is_file() and checksum(path) == (expected or known.get("sha256"))
    if intact and expected:
        return
    version = None if expected else _version(url)
    if intact and version and version == known.get("version"):
        return
    try:
        digest = _fetch(url, expected, path)
    except Unreachable as error:
        if not intact:
            raise
        warn(f"{error} Using the copy that was downloaded earlier.")
        return
    write_text(receipt, json.dumps({"sha256": digest, "version": version}))


def _fetch(url: str, expected: str | None, path: Path) -> str:
    digest, shown = hashlib.sha256(), without_secrets(url)
    with written_whole(path) as partial, partial.open("wb") as copy:
        for piece in _pieces(url, path.name):
            digest.update(piece)
            copy.write(piece)
        if expected not in (None, digest.hexdigest()):
            raise InputError(
                f"{shown} arrived with the sha256 checksum {digest.hexdigest()}, not {expected}. "
                "It was corrupted on the way, or has changed at its source. Nothing was kept."
            )
    return digest.hexdigest()


def _pieces(url: str, name: str) -> Iterator[bytes]:
    with reaching(url), _opened(url) as (stream, size):
        total = f" of {size / 1e6:,.1f}" if size else ""
        log.info("Downloading %s", without_secrets(url))
        received, reported = 0, time.monotonic()
        while piece := stream.read(PIECE):
            yield piece
            received += len(piece)
            if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                log.info("%s: %s%s MB", name, f"{received / 1e6:,.1f}", total)
                reported = time.monotonic()
        if size is not None and received != size:
            raise EOFError(f"it was truncated at {received:,} of {size:,} bytes")


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Turn the failure of whichever library serves `url` into one message, without credentials."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        needs = error.name or getattr(error.__cause__, "name", None) or str(error)
        raise Unreachable(f"Reading {without_secrets(url)} needs {needs}. Install it.") from None
    except Exception as error:
        reason = "there is no such file" if isinstance(error, FileNotFoundError) else str(error)
        login = "".join(re.findall(r"://(.*)@", url))
        secrets = {url.partition("?")[2], *re.split("[:/?#@]", f"{login}:{unquote(login)}")}
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            reason = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "…", reason)
        raise Unreachable(
            f"{without_secrets(url)} could not be fetched: "
            f"{without_secrets(reason).rstrip('.') or type(error).__name__}."
        ) from None


@contextmanager
def _opened(url: str) -> Iterator[tuple[IO[bytes], int | None]]:
    if is_web(url):
        with _request(url, "GET") as response:
            yield response, response.length
        return
    filesystem, path = _filesystem(url)
    with filesystem.open(path, "rb") as stream:
        yield stream, filesystem.size(path)


def _version(url: str) -> str | None:
    """A fingerprint that changes with the remote file, if its server offers one."""
    with suppress(Unreachable), reaching(url):
        if not is_web(url):
            filesystem, path = _filesystem(url)
            return fingerprint(str(filesystem.ukey(path)))
        with _request(url, "HEAD") as response:
            marks = [response.headers[key] for key in ("ETag", "Last-Modified", "Content-Length")]
        return fingerprint(marks) if any(marks[:2]) else None
    return None


def _filesystem(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    if url.partition(":")[0] not in OBJECT_STORES:
        return url_to_fs(url)
    path: Any = as_path(url)
    return path.fs, path.path


def _request(url: str, method: str) -> Any:
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    if not re.fullmatch(r"(\[.*\]|[^:]+)(:\d+)?", host):
        raise ValueError("it is not a valid URL. In a password, write / as %2F and ? as %3F")
    request = urllib.request.Request(
        parts._replace(netloc=host, path=quote(parts.path, "/%:@+,=")).geturl(),
        headers={"User-Agent": f"dgp/{__version__}"},
        method=method,
    )
    if login:
        user, _, password = map(unquote, login.partition(":"))
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")  # not for other hosts
    return urllib.request.urlopen(request, timeout=TIMEOUT)
