"""Word-specific composition: beside one linear map for all, each word has a map of its own.

This is kernel ridge regression of the centred w, with the penalty 1 and the kernel K1 + K2:

    K1 = u.u' + [same c1] (1 + v.v') / 2        K2 = v.v' + [same c2] (1 + u.u') / 2

u and v are centred, and scaled to a mean square length of 1. The kernel is never made: each half
is a low-rank matrix plus one block a word, which can be inverted in time linear in the items.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from cce.arrays import Codes, Matrix, blocks, dot
from cce.compounds.methods.base import Method, Parameters
from cce.compounds.methods.items import Rows, Vectors, Words
from cce.messages import Error
from cce.stats import codes
from cce.tensor_files import as_bytes, from_bytes
from cce.word_forms import stemmer

_SIDES = ("c1", "c2")
_OWN_WEIGHT = 0.5  # of a word's own map, against the shared one
_TOLERANCE = 1e-4  # of the residual, relative to the first
_COLUMNS = 128  # of w that are solved together


@dataclass
class Lexical(Method):
    """A shared linear map, plus a map of v for each c1 and a map of u for each c2.

    Words with one stem in `language` share a map, and an unseen word has none. Without `words`,
    a word is known by its vector.
    """

    language: str = "en"

    def _fit(self, u: Vectors, v: Vectors, w: Vectors, words: Words | None) -> Parameters:
        parts = [Rows.of(u), Rows.of(v)]
        centres = [side.mean() for side in parts]
        tables = [side.table - centre for side, centre in zip(parts, centres, strict=True)]
        squares = [dot(t, t)[side.index].mean() for side, t in zip(parts, tables, strict=True)]
        scale = np.float32(np.sqrt(np.mean(squares)) or 1)
        parts = [Rows(t / scale, side.index) for side, t in zip(parts, tables, strict=True)]
        names = _names(u, v, words)
        first, second = (
            _Half(parts[side], parts[1 - side], codes(self._stems(names[side], words is not None)))
            for side in (0, 1)
        )
        weights = np.array(w[:])
        mean = weights.mean(axis=0, dtype=np.float64).astype(np.float32)
        for columns in blocks(w.shape[1], _COLUMNS):
            weights[:, columns] = _solve(first, second, weights[:, columns] - mean[columns])
        parameters = {
            "mean": mean,
            "scale": np.array(scale),
            "weights": weights,
            "has_words": np.array(words is not None),
        }
        for name, side, centre, own in zip(_SIDES, parts, centres, names, strict=True):
            parameters |= {
                f"{name}.centre": centre,
                f"{name}.map": side.table.T @ (_marks(side.index) @ weights),
                f"{name}.vectors": side.table,
                f"{name}.rows": side.index.astype(np.int64),
                f"{name}.words": as_bytes(own),
            }
        return parameters

    def _stems(self, names: list[str], are_words: bool) -> list[str]:
        stem = cache(stemmer(self.language))
        return [stem(name.casefold()) for name in names] if are_words else names

    def with_parameters(self, parameters: Mapping[str, NDArray[Any]]) -> Self:
        """Take the `parameters_` of an earlier fit, and find each word's items in them."""
        self._has_words = bool(parameters["has_words"])
        self._items_of = [
            _rows_by_name(self._stems(from_bytes(parameters[f"{name}.words"]), self._has_words))
            for name in _SIDES
        ]
        return super().with_parameters(parameters)

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        if self._has_words and words is None:
            raise Error("this Lexical was fitted with words, so predict needs them too")
        fitted = self.parameters_
        names = _names(u, v, words if self._has_words else None)
        parts = [(u - fitted["c1.centre"]), (v - fitted["c2.centre"])] / fitted["scale"]
        predicted: Matrix = fitted["mean"] + parts[0] @ fitted["c1.map"]
        predicted += parts[1] @ fitted["c2.map"]
        for side, other in enumerate(reversed(_SIDES)):
            partners = Rows(fitted[f"{other}.vectors"], fitted[f"{other}.rows"])
            for stem, rows in _rows_by_name(self._stems(names[side], self._has_words)).items():
                if (seen := self._items_of[side].get(stem)) is not None:
                    kernel = _OWN_WEIGHT * (1 + parts[1 - side][rows] @ partners[seen].T)
                    predicted[rows] += kernel @ fitted["weights"][seen]
        return predicted


def _names(u: Vectors, v: Vectors, words: Words | None) -> list[list[str]]:
    if words is not None:
        return [[str(pair[side]) for pair in words] for side in (0, 1)]
    return [[hashlib.sha256(row.tobytes()).hexdigest()[:16] for row in side[:]] for side in (u, v)]


def _rows_by_name(names: list[str]) -> dict[str, Codes]:
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[name].append(row)
    return {name: np.array(own) for name, own in rows.items()}


def _marks(index: Codes) -> Any:
    """The sparse matrix that sums the items of each row of a table."""
    return sparse.csr_array((np.ones(len(index), np.float32), (index, np.arange(len(index)))))


class _Half:
    """The inverse of I + K, for one half of the kernel.

    With D = I + the words' blocks and X = `own`, it is D^-1 - D^-1 X (I + X'D^-1 X)^-1 X'D^-1.
    """

    def __init__(self, own: Rows, other: Rows, word: Codes) -> None:
        # In this order the words that have as many items lie together, and are one product.
        sizes = np.bincount(word)[word]
        self._order = np.lexsort([word, sizes])
        self._places = np.argsort(self._order)
        self._blocks = list(_block_factors(other.only(self._order), sizes[self._order]))
        self._index = own.index[self._order]
        self._sums = _marks(self._index)
        table = own.features()
        system = np.eye(table.shape[1])
        for columns in blocks(table.shape[1], _COLUMNS):
            spread = table[:, columns].astype(np.float32)[self._index]
            system[:, columns] += table.T @ (self._sums @ self._by_blocks(spread))
        factor = linalg.cholesky(system, lower=True, check_finite=False)
        self._root = linalg.solve_triangular(factor, table.T, lower=True).astype(np.float32)

    def _by_blocks(self, values: Matrix) -> Matrix:
        """D^-1 times the values, in place."""
        for rows, factors in self._blocks:
            stack = values[rows].reshape(len(factors[0]), -1, values.shape[1])
            stack -= reduce(lambda product, factor: factor @ product, factors, stack)
        return values

    def solve(self, values: Matrix) -> Matrix:
        """(I + K)^-1 times the values."""
        solved = self._by_blocks(values[self._order])
        shared = self._root.T @ (self._root @ (self._sums @ solved))
        solved -= self._by_blocks(shared[self._index])
        return solved[self._places]


def _block_factors(other: Rows, sizes: Codes) -> Iterator[tuple[slice, list[Matrix]]]:
    """For each run of words of one size, the factors of I - D^-1, from the last to the first."""
    width = other.shape[1] + 1
    for size, start, count in zip(*np.unique(sizes, True, return_counts=True), strict=True):
        step = size * max(1, 1024 // size)
        for first in range(start, start + count, step):
            rows = slice(first, min(first + step, start + count))
            features = np.pad(other[rows].astype(float), [(0, 0), (1, 0)], constant_values=1)
            features = features.reshape(-1, size, width) * np.sqrt(_OWN_WEIGHT)
            if size <= 2 * width:
                factors = [np.eye(size) - np.linalg.inv(np.eye(size) + features @ features.mT)]
            else:  # a block would grow with the square of the word's items
                inverse = np.linalg.inv(np.eye(width) + features.mT @ features)
                factors = [features.mT, features @ inverse]
            yield rows, [factor.astype(np.float32) for factor in factors]


def _solve(first: _Half, second: _Half, targets: Matrix) -> Matrix:
    """(I + K1 + K2)^-1 times the targets.

    The second half's share f of the fit has (K2^-1 + (I + K1)^-1) f = (I + K1)^-1 targets. That is
    solved by conjugate gradients, with the preconditioner P = I - (I + K2)^-1. Each direction is
    kept both before P and after it, so K2 is never inverted.
    """
    weights = first.solve(targets)
    residual, before = weights.copy(), weights.copy()
    direction = residual - second.solve(residual)
    size = initial = _inner(residual, direction)
    while size > _TOLERANCE**2 * initial:
        solved = first.solve(direction)
        change = before - direction + solved
        step = size / _inner(direction, change)
        weights -= step * solved
        residual -= step * change
        smoothed = residual - second.solve(residual)
        previous, size = size, _inner(residual, smoothed)
        before = residual + size / previous * before
        direction = smoothed + size / previous * direction
    return weights


def _inner(a: Matrix, b: Matrix) -> float:
    return float(np.vecdot(a, b).sum(dtype=np.float64))
