"""Rows of vectors, and the few things that are done with them everywhere."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Matrix = Array  # one row a vector
Floats = NDArray[np.float64]
Codes = NDArray[np.intp]  # the numbers of rows, or of labels
BLOCK = 512


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    """Slices that cover so many rows."""
    return (slice(start, start + size) for start in range(0, count, size))


def dot(a: Matrix, b: Matrix) -> Floats:
    """Row by row, in double precision."""
    return np.asarray(np.einsum("ij,ij->i", a, b, dtype=np.float64))


def cosine(a: Matrix, b: Matrix) -> Floats:
    """Of each row of one matrix with the same row of the other."""
    return np.asarray(np.clip(dot(a, b) / np.sqrt(dot(a, a) * dot(b, b)), -1, 1))


def normalise(matrix: Matrix) -> Matrix:
    """Give each row the length 1, in place."""
    matrix /= np.sqrt(dot(matrix, matrix))[:, None]
    return matrix


def usable_rows(matrix: Matrix) -> Any:
    """Which vectors have a direction."""
    return matrix.any(axis=1) & np.isfinite(matrix).all(axis=1)


def largest(matrix: Matrix, count: int) -> Codes:
    """The columns of each row's largest values, from the largest down. Of equals, the first."""
    rows, width = matrix.shape
    count = min(count, width)
    # No wanted value is below the least of the best sets' maxima. That is five times as quick
    # as partitioning whole rows.
    sets = min(width, max(256, 8 * count))
    maxima = matrix[:, : width - width % sets].reshape(rows, width // sets, sets).max(axis=1)
    bars = np.partition(maxima, -count, axis=1)[:, -count]
    row, column = np.divmod(np.flatnonzero(matrix >= bars[:, None]), width)
    order = np.lexsort([-matrix[row, column], row])
    places = np.searchsorted(row, np.arange(rows))[:, None] + np.arange(count)
    return np.asarray(column[order][places])
