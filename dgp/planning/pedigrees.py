"""Routes for the kernels of a pedigree, and the memory that those take."""

from dgp.models.method import Method
from dgp.relationships.pedigree.kinship import MOST_DENSE
from dgp.solvers.pedigree.numerator import BLOCK_ENTRIES

from .resources import Limits
from .shape import Shape

ANCESTOR_BYTES = 400  # of each in the pedigree: its ID, its rows of A⁻¹ and of their factor
COPIES_OF_BLOCK = 6  # in a product with H
ENTRIES_OF_G_IN_A_STEP = 256  # that take as long in a product as one of the pedigree


def most_as_matrix(method: Method, shape: Shape, limits: Limits) -> int:
    """The most individuals whose A or H is worth forming. Each row is a pass over the pedigree."""
    assert shape.pedigree
    if method.needs().family == "across" and shape.final and shape.reliabilities:
        return limits.most_for_own_errors  # its reliabilities need the matrix
    rows = limits.most_pedigree_entries // shape.pedigree.size
    return min(limits.most_in_pedigree, rows - shape.pedigree.genotyped)


def affords_exactness(shape: Shape, limits: Limits) -> bool:
    """Whether a final fit by products can solve once for each record, for traces and errors."""
    if not (shape.final and (pedigree := shape.pedigree)):
        return False
    product = pedigree.size + pedigree.genotyped**2 // ENTRIES_OF_G_IN_A_STEP
    return (shape.records + pedigree.genotyped) * product <= limits.most_exact_entries


def pedigree_bytes(shape: Shape, *, streamed: bool) -> int:
    """What the pedigree takes, apart from the matrix among the individuals with records."""
    if not (pedigree := shape.pedigree):
        return 0
    calls = pedigree.genotyped * pedigree.markers
    dense = 8 * pedigree.genotyped**2 * (2 + shape.final)
    genomic = dense if pedigree.genotyped <= MOST_DENSE else calls // 4
    blocks = 8 * COPIES_OF_BLOCK * max(BLOCK_ENTRIES, 4 * pedigree.size)
    everyone = 8 * pedigree.size * shape.individuals * (not streamed)
    return ANCESTOR_BYTES * pedigree.size + genomic + blocks + (calls + everyone) * shape.final
