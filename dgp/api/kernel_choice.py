"""The kernel that a user names."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from dgp.errors import InputError
from dgp.genotypes.markers import Markers
from dgp.io.settings import Settings, validated
from dgp.relationships.genomic.coding import Coding, dominance_obstacle
from dgp.relationships.genomic.kinds import Kernel, MarkerKind, is_coding


class KernelChoice(Settings):
    kind: MarkerKind = "additive"
    """Which kernel."""
    degree: int = Field(2, ge=1, le=20)
    """The degree of the polynomial kernel."""
    gamma: float = Field(1.0, gt=0)
    """The slope of the polynomial and sigmoid kernels."""
    offset: float = 1.0
    """The constant of the polynomial and sigmoid kernels."""
    bandwidth: float = Field(1.0, gt=0)
    """The bandwidth of the gaussian kernel."""


def chosen_kernel(kind: str, parameters: Mapping[str, Any]) -> Kernel:
    return Kernel(**vars(validated(KernelChoice, {"kind": kind, **parameters}, "the kernel")))


def coding_of(kernel: Kernel, markers: Markers) -> Coding:
    """The coding of markers that the kernel is made from. Raises if these markers lack it."""
    base = kernel.base(has_markers=True, has_matrix=False)
    assert is_coding(base)
    if base == "dominance" and (obstacle := dominance_obstacle(markers)):
        raise InputError(f"There is no such kernel: {obstacle}.")
    return base
