"""Choosing, by shape and memory, how a method's batches hold their kernels."""

from dataclasses import dataclass
from typing import Literal

from dgp.devices import Device
from dgp.models.method import Method
from dgp.relationships.genomic.marker_blocks import pattern_bytes
from dgp.relationships.genomic.product import TILE
from dgp.relationships.population import Population

Holding = Literal["memory", "tiles", "patterns", "store"]

BASELINE = 300_000_000  # bytes for the libraries, the records and a block of genotypes
MOST_IN_MEMORY = 30_000  # individuals; beyond this a factorisation takes longer than streaming
FEWEST_FOR_PATTERNS = 10_000  # individuals; from here they are faster than a kernel in memory
SMALL_PATTERNS = 2**27  # bytes; a product with fewer is too short to be worth sharing
FEWEST_FOR_DEVICE = 5000  # individuals; below this the exact routes on the processor are as fast


@dataclass(frozen=True)
class Resources:
    workers: int = 1
    memory: int = 2**62  # bytes that one task may use
    device: str = "cpu"


@dataclass(frozen=True)
class Placement:
    holding: Holding
    memory: int  # an estimate of one task's peak, in bytes
    width: int
    self_contained: bool = True  # or else a batch needs the other workers' help


def place(
    method: Method, population: Population, resources: Resources, *, reliabilities: bool = False
) -> Placement:
    """In memory if that fits. Otherwise streamed if the method can be, in batches that fit.

    Only a kernel in memory gives `reliabilities`, so a fit that has them stays there if it can.
    So does leave-one-out, whose folds share a decomposition there.
    """
    n, width = population.size, method.width(population)
    matrices = 8 * n * n * len(method.bases(population))
    whole = Placement("memory", BASELINE + matrices + method.memory(population), width)
    if not (each := method.streamed_memory(population)):
        return whole
    holding, held, whole_copy = _streaming(method, population, resources)
    prefers_memory = holding != "patterns" or reliabilities or population.one_by_one
    most = MOST_IN_MEMORY if prefers_memory else FEWEST_FOR_PATTERNS
    most = min(most, MOST_IN_MEMORY if Device(resources.device).is_numpy else FEWEST_FOR_DEVICE)
    if whole.memory <= resources.memory and n <= most:
        return whole
    fixed = BASELINE + 32 * min(n, TILE) ** 2 + held
    width = max(min(width, (resources.memory - fixed) // each), 1)
    return Placement(holding, fixed + width * each, width, whole_copy)


def _streaming(
    method: Method, population: Population, resources: Resources
) -> tuple[Holding, int, bool]:
    """The fastest way to a product, the bytes that a worker keeps for it, and if they are all."""
    markers, kernels = population.markers, method.kernels()
    linear = all(k.is_linear and population.base_of(k) != "supplied" for k in kernels)
    if not (markers and linear and Device(resources.device).is_numpy):
        return "tiles", 0, False
    size, room = pattern_bytes(markers), (resources.memory - BASELINE) / 2
    if size and size / resources.workers <= room and markers.n_markers <= 2 * population.size:
        small = size <= min(SMALL_PATTERNS, room)
        return "patterns", size if small else size // resources.workers, small
    return "store" if 2 * markers.n_markers < population.size else "tiles", 0, False


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.2f} GB"


def shortage(placement: Placement, resources: Resources) -> str | None:
    if placement.memory <= resources.memory:
        return None
    return (
        f"it needs about {gigabytes(placement.memory)} of memory per worker, and each has "
        f"{gigabytes(resources.memory)}; use fewer workers or larger ones"
    )
