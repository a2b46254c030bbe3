"""Rows of bits in 64-bit words: column j is bit j % 64 of word j // 64, and spare bits are 0."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic


def from_bytes(rows: np.ndarray) -> np.ndarray:
    """Widen rows of packed bytes to whole words."""
    padded = np.zeros((rows.shape[0], -(-rows.shape[1] // 8) * 8), np.uint8)
    padded[:, : rows.shape[1]] = rows
    return padded.view(np.uint64)


def to_bytes(words: np.ndarray, n_columns: int) -> np.ndarray:
    """The bytes of each row that hold columns."""
    return words.view(np.uint8)[:, : -(-n_columns // 8)]


def pack(matrix: np.ndarray) -> np.ndarray:
    """A boolean or 0/1 matrix as `(rows, words)` of uint64."""
    return from_bytes(np.packbits(matrix, axis=1, bitorder="little"))


def unpack(words: np.ndarray, n_columns: int) -> np.ndarray:
    """The 0/1 matrix, as uint8, that `pack` was given."""
    return np.unpackbits(words.view(np.uint8), axis=1, count=n_columns, bitorder="little")


def row_sums(words: np.ndarray) -> np.ndarray:
    return np.bitwise_count(words.T, order="C").sum(axis=0, dtype=np.int64)  # NumPy is slow along short rows


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    """The number of set bits of a uint64, as int64. For use inside kernels."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@intrinsic
def trailing_zeros(typing_context: Any, word: Any) -> Any:
    """The index of the lowest set bit of a uint64 that is not 0. For use inside kernels."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.int64(types.uint64), generate
