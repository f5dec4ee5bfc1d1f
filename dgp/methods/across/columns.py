"""Several traits' cells as one table, with a column for each trait in each environment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgp.errors import first_few
from dgp.io.fingerprints import fingerprint
from dgp.models.batch import FitError, Note, Setting
from dgp.solvers.across.table import CellTable

from .cells import Cells

FEW_CELLS = 10
MOST_COLUMNS = 2000
SAME = 0.9999  # a correlation


@dataclass(frozen=True)
class Columns:
    """The table's layout. A slot is a trait in an environment, or in a future unknown one.

    The table's columns are the slots that have cells, each divided by its `scale`.
    """

    traits: tuple[str, ...]
    setting: Setting
    seen: np.ndarray  # the slot of each column
    scale: np.ndarray  # by slot
    usual_weight: np.ndarray  # by slot
    lines: np.ndarray  # the table's, as individuals
    table: CellTable

    @classmethod
    def of(
        cls, cells: Mapping[str, Cells], setting: Setting, order: np.ndarray, *, apart: bool
    ) -> "Columns":
        """Join the traits' cells.

        `order` sorts by ID. If `apart`, each environment has its own scale.
        """
        width, parts = len(setting.environments) + 1, list(cells.values())
        usual, scale = np.hstack([part.units(apart=apart) for part in parts])
        slot = np.concatenate([k * width + part.environment for k, part in enumerate(parts)])
        individual, value, weight, noise = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("individual", "value", "weight", "noise")
        )
        seen, column = np.unique(slot, return_inverse=True)
        if len(seen) > MOST_COLUMNS:
            raise FitError(
                f"traits × environments come to {len(seen):,}, and the limit is {MOST_COLUMNS:,}"
            )
        ranks, line = np.unique(np.argsort(order)[individual], return_inverse=True)
        arrays = line, column, value / scale[slot], weight / usual[slot], noise / scale[slot] ** 2
        in_order = np.lexsort((column, line))
        line, column, value, weight, noise = (array[in_order] for array in arrays)
        table = CellTable(line, column, value, weight, noise, len(seen))
        return cls(tuple(cells), setting, seen, scale, usual, order[ranks], table)

    @property
    def key(self) -> str:
        """A fingerprint that is equal for tables that would give the same fit."""
        table = self.table
        arrays = table.line, table.column, table.response, table.weight, table.noise
        return fingerprint(self.traits, self.seen, self.scale, self.lines, *arrays)

    @property
    def width(self) -> int:
        """The number of each trait's slots."""
        return len(self.setting.environments) + 1

    @cached_property
    def labels(self) -> np.ndarray:
        """The label of each column: its environment, its trait, or both."""
        places = self.setting.environments
        trait, place = np.divmod(self.seen, self.width)
        parts = [np.array(self.traits)[trait]] if len(self.traits) > 1 or places == ("",) else []
        parts += [np.array(places)[place]] if places != ("",) else []
        return np.array([":".join(names) for names in zip(*parts, strict=True)])

    @cached_property
    def shared(self) -> np.ndarray:
        """The number of lines that each pair of columns has in common."""
        filled = self.table.filled.astype(float)
        return (filled.T @ filled).astype(int)

    def trait_correlations(self) -> np.ndarray:
        """Phenotypic correlations of the traits, in the environments where both were measured."""
        table, (trait, place) = self.table, np.divmod(self.seen, self.width)
        values = table.spread(table.response * np.sqrt(np.minimum(table.weight, 1)))
        members, alike = np.eye(len(self.traits))[trait], place[:, None] == place
        products, squares = (
            members.T @ (sums * alike) @ members
            for sums in (values.T @ values, (values**2).T @ table.filled)
        )
        found = products / np.maximum(np.sqrt(squares * squares.T), 1e-300)
        return np.where(members.T @ (self.shared * alike) @ members >= FEW_CELLS, found, 0)

    def duplicates(self) -> list[tuple[str, str]]:
        """The pairs of traits that are almost perfectly correlated."""
        pairs = np.argwhere(np.triu(np.abs(self.trait_correlations()) > SAME, 1))
        return [(self.traits[first], self.traits[second]) for first, second in pairs]

    def notes(self) -> Iterator[Note]:
        if len(few := self.labels[self.table.counts < FEW_CELLS]):
            message = f"fewer than {FEW_CELLS} lines have records in {first_few(few)}"
            yield Note("design", f"{message}, so the covariances there say little")
        if len(apart := np.argwhere(np.triu(self.shared == 0))):
            first, second = self.labels[apart[0]].tolist()
            others = f", like {len(apart) - 1:,} other pairs" * (len(apart) > 1)
            yield Note(
                "design",
                f"{first!r} and {second!r} share no line{others}, so their genetic correlation "
                "rests on relatives",
            )
