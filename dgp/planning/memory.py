"""The peak memory of a process that reads the data and fits one batch, in bytes.

`scripts/benchmark memory` compares it with real peaks.
"""

from dataclasses import replace

from dgp.models.method import BlendedMethod, Method
from dgp.models.route import SolverFamily
from dgp.relationships.genomic.kinds import is_coding
from dgp.relationships.genomic.marker_blocks import WINDOW_BYTES
from dgp.relationships.genomic.product import tile_spans

from .pedigrees import pedigree_bytes
from .resources import LIMITS, Limits
from .shape import Shape
from .working import model_bytes, null_bytes, working_bytes
from .workload import Workload

BASELINE = 380_000_000  # Python, the libraries that any method may import, and the report
LIBRARY_BYTES: dict[SolverFamily, int] = {
    "network": 190_000_000,  # PyTorch
    "external": 50_000_000,  # scikit-learn
    "gibbs": 230_000_000,  # the compiler, in a first run
}
LIABILITY_BYTES = 330_000_000  # the same, for any sampler of classes
LABEL_BYTES = 300  # of a marker or an individual: its names and statistics
ENTRY_BYTES = 150  # of the phenotype table: as text, and in the trial and its file
ROW_BYTES = 200  # of a result table, as arrays and again in Arrow
COPIES_IN_READING = 4  # of a block of calls: compressed, decoded, selected, and the block before
COPIES_OF_TILE = 4  # the counts, their scaled copy, and two corrections for missing calls
COPIES_OF_SUPPLIED = 3  # as read, as checked for symmetry, and in the order of the IDs


def shared_bytes(individuals: int, n_bases: int, limits: Limits = LIMITS) -> int:
    """What a process holds once, however many batches it fits in memory."""
    return BASELINE + base_bytes(individuals, n_bases, limits)


def base_bytes(individuals: int, count: int, limits: Limits = LIMITS) -> int:
    return matrix_bytes(individuals, count) // (1 if individuals <= limits.most_in_double else 2)


def matrix_bytes(individuals: int, count: int) -> int:
    return 8 * individuals**2 * count


def peak_bytes(work: Workload) -> int:
    """The peak: what is held throughout, plus the largest of the stages that follow each other."""
    shape = work.shape
    lasting = BASELINE + _libraries(work) + _data(shape) + _reading(shape)
    lasting += pedigree_bytes(shape, streamed=work.route.is_streamed)
    stages = max(null_bytes(work), _valuing(work), *map(working_bytes, _members(work)))
    fitting = _holding(work) + _cells(work) + _models(work) + stages
    return lasting + max(_building(work), _supplied(shape), fitting)


def record_bytes(method: Method, shape: Shape) -> int:
    """What each cell of a batch keeps until the batch ends: its `Fold`, and its predictions."""
    fold = 8 * shape.records * (5 + shape.effects + shape.factors) + 8 * shape.levels
    predictions = shape.held_out_records * (ROW_BYTES + ENTRY_BYTES * shape.factors)
    if isinstance(method, BlendedMethod):
        predictions *= 1 + len(method.ingredients(shape.has_matrix))
    return fold + predictions


def _cells(work: Workload) -> int:
    effects = ROW_BYTES * work.shape.markers * work.method.needs_markers
    return work.cells * (record_bytes(work.method, work.shape) + effects)


def _members(work: Workload) -> list[Workload]:
    """What is fitted: the method itself, or a blend's members in turn, one set at a time."""
    if not isinstance(work.method, BlendedMethod):
        return [work]
    pairs = zip(work.method.ingredients(work.shape.has_matrix), work.route.members, strict=False)
    return [replace(work, method=m, route=replace(route, width=1)) for m, route in pairs] or [work]


def _libraries(work: Workload) -> int:
    families = {member.method.needs().family for member in _members(work)}
    if work.shape.linked and families & {"gibbs", "eigenbasis"}:
        return LIABILITY_BYTES
    return max(LIBRARY_BYTES.get(family, 0) for family in families)


def _data(shape: Shape) -> int:
    """Labels and phenotypes. A final fit may also hold the calls, twice if some are constant."""
    table = shape.records * (ENTRY_BYTES * (1 + shape.traits + shape.factors) + 24 * shape.effects)
    calls = 2 * shape.call_bytes * shape.individuals * shape.markers
    calls *= shape.final and shape.holds_calls
    return LABEL_BYTES * (shape.individuals + shape.markers) + table + calls


def _reading(shape: Shape) -> int:
    """What importing genotypes takes. The allocator keeps much of it afterwards."""
    calls = min(shape.block, shape.markers) * shape.individuals
    return COPIES_IN_READING * shape.call_bytes * calls


def _supplied(shape: Shape) -> int:
    return matrix_bytes(shape.individuals, COPIES_OF_SUPPLIED) * shape.has_matrix


def _building(work: Workload) -> int:
    """What computing a kernel's tiles takes, with the calls packed at two bits each."""
    route, shape, resources = work.route, work.shape, work.resources
    if route.holding not in ("memory", "tiles") or not any(map(is_coding, route.bases)):
        return 0
    side = _tile_side(work)
    packed = (1 / 4 + 4 * shape.missing_share) * shape.individuals * shape.markers
    sides = int(packed * min(2 / resources.workers, 1)) if shape.call_bytes == 1 else 0
    by_floats = matrix_bytes(side, 2) + 2 * work.decoded_bytes(4, side)
    return max(sides + matrix_bytes(side, COPIES_OF_TILE), by_floats)


def _tile_side(work: Workload) -> int:
    return tile_spans(work.shape.individuals, work.resources.limits.tile)[0].stop


def _holding(work: Workload) -> int:
    """What the route's way of holding the kernels or the markers takes."""
    route, shape, resources = work.route, work.shape, work.resources
    match route.holding:
        case "memory":
            kernels = (
                k for m in _members(work) if m.route.may_factorise for k in m.method.kernels()
            )
            squared = any(kernel.kind == "squared" for kernel in kernels)
            supplied = {"supplied"} if shape.final and shape.has_matrix else set()
            count = len({*route.bases, *supplied}) + squared
            return base_bytes(shape.individuals, count, resources.limits)
        case "pedigree":
            return 0
        case "tiles":
            return matrix_bytes(_tile_side(work), 2)
        case "patterns":
            copies = len(route.bases) + route.both_ways
            return (
                copies * shape.pattern_bytes // (1 if route.self_contained else resources.workers)
            )
    rows = -(-shape.individuals // resources.workers)
    if shape.pattern_bytes:  # a window of them at a time, in the room that the import left
        return max(min(2 * WINDOW_BYTES, shape.pattern_bytes) + 256 * rows - _reading(shape), 0)
    return work.decoded_bytes(4, rows)


def _models(work: Workload) -> int:
    """What the final fits take, since all are kept until the model is saved."""
    if not work.shape.final:
        return 0
    kept = work.shape.cells * sum(map(model_bytes, _members(work)))
    shape, kernels = work.shape, work.method.kernels()
    by_effects = len(set(kernels)) <= 1 and all(kernel.is_linear for kernel in kernels)
    if not (shape.holds_calls or (by_effects and not work.route.may_factorise) or not kernels):
        kept += shape.call_bytes * shape.individuals * shape.markers  # the model has to keep them
    return kept


def _valuing(work: Workload) -> int:
    """What a final fit takes to compute marker effects, from decoded blocks of calls."""
    return work.decoded_bytes(8, work.shape.individuals) * work.shape.final
