"""The list of what was left out of a data set, and why."""

from collections.abc import Iterable

import numpy as np

COLUMNS = ("kind", "id", "reason")


class Exclusions:
    def __init__(self) -> None:
        self._rows: list[tuple[str, str, str]] = []

    def add(self, kind: str, ids: Iterable[str], reasons: Iterable[str]) -> None:
        self._rows += [(kind, *row) for row in zip(ids, reasons, strict=False)]

    def columns(self) -> dict[str, np.ndarray]:
        return {
            name: np.array([row[at] for row in self._rows], np.dtypes.StringDType())
            for at, name in enumerate(COLUMNS)
        }
