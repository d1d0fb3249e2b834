"""The vectors that a method is fitted on. Constituents repeat, so each is held once."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cce.arrays import Codes, Floats, Matrix, blocks, dot

Words = Sequence[Sequence[str]]  # each item's c1 and c2


class Rows:
    """Some rows of a table, in any order. They are copied out only when they are indexed."""

    def __init__(self, table: Matrix, index: Codes) -> None:
        self.table, self.index = table, index
        self.shape = (len(index), table.shape[1])

    @classmethod
    def distinct(cls, vectors: Iterable[Matrix], size: int) -> Rows:
        """These vectors, over a table that has each once."""
        places: dict[bytes, int] = {}
        index = [places.setdefault(vector.tobytes(), len(places)) for vector in vectors]
        table = np.frombuffer(bytearray().join(places), np.float32).reshape(-1, size)
        return cls(table, np.array(index, np.intp))

    @classmethod
    def of(cls, vectors: Vectors) -> Rows:
        """The same for a matrix or other rows. The table has no row that is not used."""
        rows = (row for block in blocks(len(vectors)) for row in vectors[block])
        return cls.distinct(rows, vectors.shape[1])

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Codes | slice) -> Matrix:
        return self.table[self.index[rows]]

    def only(self, rows: Codes) -> Rows:
        """Some of these rows, still uncopied."""
        return Rows(self.table, self.index[rows])

    def mean(self) -> Matrix:
        """The mean of the rows."""
        counts = np.bincount(self.index, minlength=len(self.table))
        return np.asarray(counts @ self.table / len(self), np.float32)

    def features(self) -> Floats:
        """A table with the same dot products, for which n rows need n dimensions at most."""
        features = self.table.astype(np.float64)
        if len(features) >= features.shape[1]:
            return features
        return np.asarray(np.linalg.qr(features.T, mode="r")).T


Vectors = Matrix | Rows


class Products(NamedTuple):
    """Each item's dot products, which give the cosine of w with any mix of u and v."""

    uu: Floats
    uv: Floats
    vv: Floats
    uw: Floats
    vw: Floats
    ww: Floats

    @classmethod
    def of(cls, u: Vectors, v: Vectors, w: Vectors) -> Products:
        """Work them out, some rows at a time."""
        parts = []
        for block in blocks(len(u)):
            a, b, c = u[block], v[block], w[block]
            parts.append([dot(a, a), dot(a, b), dot(b, b), dot(a, c), dot(b, c), dot(c, c)])
        return cls(*np.concatenate(parts, axis=1))

    def only(self, rows: Codes) -> Products:
        """Those of some items."""
        return Products(*(each[rows] for each in self))


class Items:
    """All the items of a cross-validation, with what its folds and methods can share."""

    def __init__(self, u: Rows, v: Rows, w: Matrix, words: Words | None, family: Codes) -> None:
        self.u, self.v, self.w, self.words = u, v, w, words
        self.family = family  # twins share a number

    def __len__(self) -> int:
        return len(self.u)

    def words_at(self, rows: Codes) -> Words | None:
        """The constituents of some items."""
        return self.words and [self.words[row] for row in rows.tolist()]

    @cached_property
    def products(self) -> Products:
        """Those of every item."""
        return Products.of(self.u, self.v, self.w)
