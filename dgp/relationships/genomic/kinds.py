"""Every kernel, as a function of one base matrix G and its margins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeGuard, get_args

import numpy as np

from .coding import Coding

MarkerKind = Literal[Coding, "epistatic", "polynomial", "gaussian", "cosine", "sigmoid"]
PedigreeKind = Literal["pedigree", "single_step"]  # A and H
# `relationship` is the supplied matrix, the pedigree's H or A, or else the additive kernel.
Kind = Literal[MarkerKind, PedigreeKind, "relationship", "squared"]  # the last is its square
Base = Coding | PedigreeKind | Literal["supplied"]
PEDIGREE_BASES: tuple[PedigreeKind, ...] = ("pedigree", "single_step")


def is_coding(base: Base) -> TypeGuard[Coding]:
    """Whether it is a cross-product of markers."""
    return base in get_args(Coding)


@dataclass(frozen=True)
class Margins:
    """What the derived kernels need to know of G as a whole."""

    diagonal: np.ndarray
    mean: float

    @cached_property
    def mean_diagonal(self) -> float:
        return float(self.diagonal.mean())

    @cached_property
    def mean_square(self) -> float:
        """The mean of the squared diagonal."""
        return float(np.mean(self.diagonal**2))

    @property
    def mean_distance(self) -> float:
        return 2 * (self.mean_diagonal - self.mean)


@dataclass(frozen=True)
class Kernel:
    """A kind of kernel and its parameters. With G~ = G scaled to mean diagonal 1:

    epistatic   G * G element by element, scaled to mean diagonal 1
    polynomial  (gamma G~ + offset) ** degree
    gaussian    exp(-bandwidth D / mean D), D the squared distances
    cosine      G_ij / sqrt(G_ii G_jj)
    sigmoid     tanh(gamma G~ + offset), which is indefinite
    """

    kind: Kind = "additive"
    degree: int = 2
    gamma: float = 1.0
    offset: float = 1.0
    bandwidth: float = 1.0

    def base(self, *, has_markers: bool, has_matrix: bool, of_pedigree: Base | None = None) -> Base:
        """The matrix that it is made from. `of_pedigree` is the default, if there is a pedigree."""
        if self.kind == "pedigree" or self.kind == "single_step":
            return self.kind
        if of_pedigree:
            return of_pedigree
        if self.kind == "dominance":
            return "dominance"
        if not has_markers or (has_matrix and self.kind in ("relationship", "squared")):
            return "supplied"
        return "standardized" if self.kind == "standardized" else "additive"

    @property
    def is_linear(self) -> bool:
        """Whether it is its base matrix, unchanged."""
        return self.kind in ("additive", "standardized", "dominance") or self.suits_pedigree

    @property
    def suits_pedigree(self) -> bool:
        """Whether it also covers a pedigree's individuals that have no genotypes."""
        return self.kind in ("relationship", *PEDIGREE_BASES)

    def derive(
        self, values: np.ndarray, left: np.ndarray, right: np.ndarray, margins: Margins
    ) -> np.ndarray:
        """The kernel's entries from G_ij (`values`), G_ii (`left`) and G_jj (`right`)."""
        slope = self.gamma / margins.mean_diagonal
        match self.kind:
            case "epistatic":
                return values**2 / margins.mean_square
            case "polynomial":
                return _power(slope * values + self.offset, self.degree)
            case "gaussian":
                rate = self.bandwidth / margins.mean_distance
                power = values * (2 * rate)
                power -= rate * left + rate * right
                return np.exp(power, out=power)
            case "cosine":
                # An individual at the marker means has no direction, and is like no one.
                return values / np.maximum(np.sqrt(left * right), 1e-16)
            case "sigmoid":
                return np.tanh(slope * values + self.offset)
        return values


def _power(values: np.ndarray, degree: int) -> np.ndarray:
    """Raise to a whole power by multiplying, which is ten times faster than NumPy's way."""
    result = values
    for _ in range(degree - 1):
        result = result * values
    return result
