"""Readers: a genotype file gives blocks of markers, and any other file a table or a matrix.

Imports go from `tables` to `registry`, `readers` and `calls`, and from each to the other modules.
"""

from .frames import Frame, Input, with_frames
from .registry import companions, format_of, open_source
from .source import MISSING, GenotypeSource, MarkerBlock, ReadOptions
from .tables.matrix import read_matrix
from .tables.table import Table, read_table

__all__ = [
    "MISSING",
    "Frame",
    "GenotypeSource",
    "Input",
    "MarkerBlock",
    "ReadOptions",
    "Table",
    "companions",
    "format_of",
    "open_source",
    "read_matrix",
    "read_table",
    "with_frames",
]
