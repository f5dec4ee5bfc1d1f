"""Methods that are tuned over a family of kernels and a penalty. Each kernel is a part."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from dgp.models.batch import Arrays, Note
from dgp.models.method import FannedMethod
from dgp.models.predictors import grid_end_notes
from dgp.models.route import Needs
from dgp.relationships.genomic.kinds import Kernel

TUNED = {"polynomial": ("degree", "gamma"), "sigmoid": ("gamma",), "gaussian": ("bandwidth",)}


def _as_sequence(value: Any) -> Any:
    return (value,) if isinstance(value, int | float) else value


Numbers = Annotated[tuple[PositiveFloat, ...], BeforeValidator(_as_sequence), Field(min_length=1)]
Degrees = Annotated[tuple[PositiveInt, ...], BeforeValidator(_as_sequence), Field(min_length=1)]


def _is_straight(kernel: Kernel) -> bool:
    return kernel.kind == "polynomial" and kernel.degree == 1


@dataclass(frozen=True)
class KernelFamily:
    """Kernels that are multiples of the first, apart from a constant that the intercept absorbs."""

    kernels: Sequence[Kernel]

    def penalties(
        self, listed: Sequence[float] | str, relative: np.ndarray, power: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each kernel's penalties, and the first kernel's equivalent ones, as (kernels, penalties).

        The same fit on c K needs c ** `power` times the penalty. `relative` is the first kernel's
        grid where none is listed.
        """
        factors = np.array([[k.gamma / self.kernels[0].gamma] for k in self.kernels]) ** power
        if isinstance(listed, str):
            return relative * factors, np.tile(relative, factors.shape)
        return np.tile(np.unique(listed), factors.shape), np.unique(listed) / factors


@dataclass(frozen=True)
class Choice:
    """The best of all grid points."""

    kernel: Kernel  # of the part that holds it
    part: Arrays
    parameters: dict[str, float]
    tuning: dict[str, np.ndarray]
    notes: list[Note]


class KernelGrid(FannedMethod):
    """A part returns `penalty` and `score` as (kernels, penalties), and its best model."""

    degree: Degrees = (1, 2, 3)
    """Degrees of the polynomial kernel (gamma G + offset) ** degree to try."""
    gamma: Numbers = (0.3, 1.0, 3.0)
    """Values of gamma to try. G is the additive kernel, scaled to mean diagonal 1."""
    offset: float = Field(default=1.0, ge=0)
    """The kernel's constant."""

    def kernels(self) -> Sequence[Kernel]:
        points = product(sorted(set(self.degree)), sorted(set(self.gamma)))
        return [Kernel("polynomial", degree, gamma, self.offset) for degree, gamma in points]

    def kernel_families(self) -> list[KernelFamily]:
        kernels = self.kernels()
        straight = [k for k in kernels if _is_straight(k)]
        curved = [KernelFamily([kernel]) for kernel in kernels if kernel not in straight]
        return [KernelFamily(straight), *curved] if straight else curved

    @property
    def n_parts(self) -> int:
        return len(self.kernel_families())

    def needs(self) -> Needs:
        return Needs("spectral")

    def choose(self, parts: Sequence[Arrays], penalty_name: str) -> Choice:
        families = self.kernel_families()
        kernels = [kernel for family in families for kernel in family.kernels]
        penalties, scores = (np.vstack([part[k] for part in parts]) for k in ("penalty", "score"))
        row, column = np.unravel_index(np.nanargmin(scores), scores.shape)
        axes = {
            name: np.array([getattr(kernel, name) for kernel in kernels])
            for name in TUNED.get(kernels[0].kind, ())
        }
        tuning = {name: values.repeat(scores.shape[1]) for name, values in axes.items()}
        tuning[penalty_name] = penalties.ravel()
        chosen = np.arange(scores.size) == np.nanargmin(scores)
        parameters = {name: float(values[chosen][0]) for name, values in tuning.items()}
        notes = grid_end_notes(penalty_name, penalties[row], penalties[row, column])
        owner = next(k for k, family in enumerate(families) if kernels[row] in family.kernels)
        # Nothing lies below degree 1, and there gamma only repeats the penalty.
        if not _is_straight(kernels[row]):
            for name, values in axes.items():
                notes += grid_end_notes(name, values, values[row])
        tuning |= {"score": scores.ravel(), "chosen": chosen}
        return Choice(families[owner].kernels[0], parts[owner], parameters, tuning, notes)
