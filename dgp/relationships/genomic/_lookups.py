"""The cross-product of bit planes by look-ups, for AVX2, which cannot count bits in vectors.

An individual's calls at two markers make a code of four bits. For a row's code, a table holds the
product with each of the 16 codes, and one instruction looks it up for 32 columns.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from dgp.solvers.simd.vectors import load, resize, splat, store

from . import _bitplanes
from ._bitplanes import STRIP, WORD

CODES, BYTES = 16, 32  # in a table, and in a vector
PANEL = 2 * BYTES  # individuals
PAIRS = WORD // 2  # of markers, whose products a byte can sum
RUN = 64  # words, whose products 16 bits can sum


def _tables() -> np.ndarray:
    """A code has two markers' bits of plane 0, and above them those of plane 1."""
    bits = np.arange(CODES)[:, None] >> np.arange(4) & 1
    calls = bits[:, :2] * (2 * bits[:, 2:] - 1)
    return (calls @ calls.T).astype(np.int8)


def features() -> set[str]:
    """The features of the processor that numba compiles for."""
    *_, listed = cpu_target.target_context.codegen().magic_tuple()
    return {name[1:] for name in listed.split(",") if name.startswith("+")}


@cache
def fastest_multiply() -> Callable[[np.ndarray, np.ndarray, bool], np.ndarray]:
    """This module's `multiply`, or that by population counts."""
    suits = "avx2" in features() and "avx512vpopcntdq" not in features()
    return multiply if suits else _bitplanes.multiply


@intrinsic
def _look_up(typing: Any, table: Any, codes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        prototype = ir.FunctionType(args[0].type, [arg.type for arg in args])
        name = "llvm.x86.avx2.pshuf.b"
        return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), args)

    return table(table, codes), emit


@njit(nogil=True, cache=True)
def _encode(planes: np.ndarray, first: int, words: int, codes: np.ndarray) -> None:
    """Fill (panels, words, PAIRS, PANEL) `codes`, from word `first` on."""
    three = np.uint64(3)
    for strip in range(len(planes)):
        panel, start = divmod(strip * STRIP, PANEL)
        for word in range(words):
            outer, upper = planes[strip, first + word]
            for pair in range(PAIRS):
                shift, out = np.uint64(2 * pair), codes[panel, word, pair, start:]
                for i in range(STRIP):
                    out[i] = outer[i] >> shift & three | (upper[i] >> shift & three) << np.uint64(2)


@njit(inline="always")
def _gain(tables: np.ndarray, code: np.int8, left: Any, right: Any, a: Any, b: Any) -> Any:
    table = resize(load(tables, np.intp(code) * CODES, CODES), BYTES)
    return a + _look_up(table, left), b + _look_up(table, right)


@njit(nogil=True, cache=True, _nrt=False)
def _word_product(
    tables: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """The product of two panels at one word, four rows at a time."""
    for i in range(0, PANEL, 4):
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(np.int8(0), BYTES)
        for pair in range(PAIRS):
            left = load(columns, pair * PANEL, BYTES)
            right = load(columns, pair * PANEL + BYTES, BYTES)
            a0, b0 = _gain(tables, rows[pair, i], left, right, a0, b0)
            a1, b1 = _gain(tables, rows[pair, i + 1], left, right, a1, b1)
            a2, b2 = _gain(tables, rows[pair, i + 2], left, right, a2, b2)
            a3, b3 = _gain(tables, rows[pair, i + 3], left, right, a3, b3)
        for k, total in enumerate((a0, b0, a1, b1, a2, b2, a3, b3)):
            store(out, i * PANEL + k * BYTES, total)


@njit(nogil=True, cache=True)
def _add_panels(
    tables: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    words: int,
    lower_only: bool,
    out: np.ndarray,
) -> None:
    """Add the product of the first `words` of the codes to `out`."""
    of_word, sums = np.empty(PANEL * PANEL, np.int8), np.empty(PANEL * PANEL, np.int16)
    for column in range(len(columns)):
        for row in range(column if lower_only else 0, len(rows)):
            sums[:] = 0
            for word in range(words):
                _word_product(tables, rows[row, word], columns[column, word], of_word)
                for k in range(PANEL * PANEL):
                    sums[k] += of_word[k]
            block = out[row * PANEL :, column * PANEL :][:PANEL, :PANEL]
            for i in range(len(block)):
                for j in range(block.shape[1]):
                    block[i, j] += sums[i * PANEL + j]


def multiply(rows: np.ndarray, columns: np.ndarray, lower_only: bool) -> np.ndarray:
    """The same product as `_bitplanes.multiply`."""
    out, tables = np.zeros((len(rows) * STRIP, len(columns) * STRIP)), _tables()
    left, right = (np.zeros((-(-n // PANEL), RUN, PAIRS, PANEL), np.int8) for n in out.shape)
    for first in range(0, rows.shape[1], RUN):
        words = min(RUN, rows.shape[1] - first)
        _encode(rows, first, words, left)
        _encode(columns, first, words, right)
        _add_panels(tables, left, right, words, lower_only, out)
    return out
