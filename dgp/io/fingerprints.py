"""Hashes of arrays, settings and files. They name cached results, and seed random streams."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np


def fingerprint(*parts: Any) -> str:
    """A short hash of arrays and JSON values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype.hasobject:  # its bytes are only addresses
            part = part.tolist()
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(part.tobytes())
        else:
            digest.update(json.dumps(part, sort_keys=True).encode() + b"\n")
    return digest.hexdigest()[:20]


def seed_from(*parts: Any) -> int:
    return int(fingerprint(*parts)[:15], 16)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_files(paths: Iterable[Path]) -> str:
    """A hash of the files' contents: an edit can leave a file's size and time as they were."""
    return fingerprint([checksum(path) for path in paths])
