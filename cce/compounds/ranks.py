"""What a prediction is compared with: another compound for a baseline, and rivals for a rank."""

import math
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from cce.arrays import Codes, Floats, Matrix, blocks, cosine, dot, normalise
from cce.compounds.triples import COMPOUND
from cce.datasets.entries import SEPARATORS
from cce.records.groups import Group
from cce.stats import codes

if TYPE_CHECKING:
    from cce.compounds.vocabulary import Vocabulary

LARGEST_POOL = 10_000
_ROUNDING = 1e-6  # of float32, on a unit vector


class Rivals:
    """The distinct compounds of some rows of a group, and any other words."""

    def __init__(self, group: Group, rows: Codes, words: Vocabulary | None, seed: int) -> None:
        self._group, self._rows = group, rows
        random = np.random.default_rng(seed)
        self._number = codes(group.labels[row][0].casefold() for row in rows)
        first_rows = rows[np.unique(self._number, return_index=True)[1]]
        count = len(first_rows)
        # An offset from 1 to count - 1 lands on each other compound alike, and never on its own.
        offsets = random.integers(1, max(count, 2), len(rows))
        self._baseline_rows = first_rows[(self._number + offsets) % count] if count > 1 else None
        pooled = random.permutation(count)[:LARGEST_POOL]
        self._pool = normalise(group.matrix(COMPOUND, first_rows[pooled]))
        if words:
            compounds = {_closed(label[0]) for label in group.labels}
            others = [_closed(word) not in compounds for word in words.words]
            self._pool = np.vstack([self._pool, words.vectors[others]])
        self.count = len(self._pool)
        # An item outside the pool takes the last one's place, so that all have as many rivals.
        self._own_column = np.full(count, len(pooled) - 1)
        self._own_column[pooled] = np.arange(len(pooled))
        # Some models put all compounds at cosines above 0.999. Around their own centre, float32
        # still tells them apart.
        self._centre = self._pool.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._pool -= self._centre
        self._half_squares = (dot(self._pool, self._pool) / 2).astype(np.float32)
        self._spread = math.sqrt(2 * self._half_squares.mean())
        self.are_one_vector = self.count > 1 and self._spread < _ROUNDING

    def compare(self, rank: str | None) -> tuple[Floats, dict[str, Floats]]:
        """Each row's baseline, and its rank for each method."""
        group, rows = self._group, self._rows
        baselines = np.full(len(rows), np.nan)
        ranks: dict[str, Floats] = defaultdict(lambda: np.zeros(len(rows)))
        for block in blocks(len(rows)):
            w = group.matrix(COMPOUND, rows[block])
            if self._baseline_rows is not None:
                baselines[block] = cosine(w, group.matrix(COMPOUND, self._baseline_rows[block]))
            if rank is None:
                continue
            cosines = [group.record(row)["cosine"] for row in rows[block].tolist()]
            rivals = self._nearness(w, block) if rank == "compound" else None
            for method in set().union(*cosines):
                nearby = rivals
                if nearby is None:
                    nearby = self._nearness(group.matrix(("predicted", method), rows[block]), block)
                values = np.array([item.get(method, np.nan) for item in cosines])
                ranks[method][block] = self._ranks(values, nearby)
        return baselines, ranks

    def _nearness(self, vectors: Matrix, block: slice) -> Matrix:
        """Each item's cosine with each of its rivals, less 1: minus half the squared distance."""
        centred = normalise(vectors.copy()) - self._centre
        nearness: Matrix = centred @ self._pool.T
        nearness -= self._half_squares
        nearness -= (dot(centred, centred) / 2).astype(np.float32)[:, None]
        nearness[np.arange(len(vectors)), self._own_column[self._number[block]]] = -np.inf
        return nearness

    def _ranks(self, cosines: Floats, nearness: Matrix) -> list[int]:
        """1 + the number of rivals that are closer (Dima et al. 2019). A tie is not closer."""
        bars = (cosines - 1 + _ROUNDING * self._spread).astype(np.float32)
        return [
            1 + int(np.count_nonzero(row > bar)) for row, bar in zip(nearness, bars, strict=True)
        ]


def _closed(text: str) -> str:
    return SEPARATORS.sub("", text.casefold())
