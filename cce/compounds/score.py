"""How close each prediction is to its compound: by cosine, against a baseline, and by rank."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cce.compounds.options import METHODS, SEED
from cce.compounds.triples import (
    COMPOUND,
    blocks,
    canonical_rows,
    cosine,
    dot,
    item_groups,
    items_digest,
)
from cce.messages import CceError, note
from cce.stats import Codes, Floats, codes
from cce.streams import signature
from cce.streams.fields import enter
from cce.streams.groups import Group, Matrix
from cce.streams.records import Record, Skipper

LEAST_POOL = 100
LARGEST_POOL = 10_000
_ROUNDING = 1e-6  # of float32, on a unit vector


def score(
    records: Iterable[Record], skipper: Skipper, rank: str = "compound", seed: int = SEED
) -> Iterator[Record]:
    def composed(record: Record) -> Record:
        if not record.get("predicted"):
            steps = "`cce compose`" if record.get("vectors") else "`cce embed | cce compose`"
            raise CceError(f"{record.where}: there is no prediction to score; run {steps} first")
        return record

    for group in item_groups(map(composed, enter(records, "score")), skipper):
        yield from _score_group(group, rank, seed)


def _unit(matrix: Matrix) -> Matrix:
    matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))[:, None]
    return matrix


class _Compounds:
    """The group's distinct compounds, as baselines and as rivals to a prediction."""

    def __init__(self, group: Group, rows: Codes, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.number = codes(group.labels[row][0].casefold() for row in rows)
        first_rows = rows[np.unique(self.number, return_index=True)[1]]
        count = len(first_rows)
        # An offset from 1 to count - 1 lands on each other compound alike, and never on its own.
        offsets = random.integers(1, max(count, 2), len(rows))
        self.baseline_rows = first_rows[(self.number + offsets) % count] if count > 1 else None
        pooled = random.permutation(count)[:LARGEST_POOL]
        self.pool = _unit(group.matrix(COMPOUND, first_rows[pooled]))
        # An item outside the pool takes the last one's place, so that all have as many rivals.
        self.own_column = np.full(count, len(pooled) - 1)
        self.own_column[pooled] = np.arange(len(pooled))
        # Some models put all compounds at cosines above 0.999. Around their own centre, float32
        # still tells them apart.
        self._centre = self.pool.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.pool -= self._centre
        self._half_squares = (dot(self.pool, self.pool) / 2).astype(np.float32)
        self._spread = math.sqrt(2 * self._half_squares.mean())

    def are_one_vector(self) -> bool:
        return len(self.pool) > 1 and self._spread < _ROUNDING

    def nearness(self, vectors: Matrix, block: slice) -> Matrix:
        """Each item's cosine with each of its rivals, less 1: minus half the squared distance."""
        centred = _unit(vectors.copy()) - self._centre
        nearness: Matrix = centred @ self.pool.T
        nearness -= self._half_squares
        nearness -= (dot(centred, centred) / 2).astype(np.float32)[:, None]
        nearness[np.arange(len(vectors)), self.own_column[self.number[block]]] = -np.inf
        return nearness

    def ranks(self, cosines: Floats, nearness: Matrix) -> list[int]:
        """1 + the number of rivals that are closer (Dima et al. 2019). A tie is not closer."""
        bars = (cosines - 1 + _ROUNDING * self._spread).astype(np.float32)
        return [
            1 + int(np.count_nonzero(row > bar)) for row, bar in zip(nearness, bars, strict=True)
        ]


def _score_group(group: Group, rank: str, seed: int) -> Iterator[Record]:
    rows = canonical_rows(group)
    compounds = _Compounds(group, rows, seed)
    order = {name: index for index, name in enumerate(METHODS)}
    methods = sorted(group.names("predicted"), key=lambda name: order.get(name, len(order)))
    has_ranks = len(compounds.pool) >= LEAST_POOL
    shared = np.full((3, len(rows)), np.nan)  # baseline, cosine_c1, cosine_c2
    cosines, ranks = np.full((2, len(methods), len(rows)), np.nan)
    if is_flat := compounds.are_one_vector():
        note(f"{group.key}: all compounds have one vector, so their scores are null")
    for block in () if is_flat else blocks(len(rows)):
        w = group.matrix(COMPOUND, rows[block])
        if compounds.baseline_rows is not None:
            shared[0, block] = cosine(w, group.matrix(COMPOUND, compounds.baseline_rows[block]))
        shared[1:, block] = [
            cosine(w, group.matrix(("vectors", c), rows[block])) for c in ("c1", "c2")
        ]
        rivals = compounds.nearness(w, block) if has_ranks and rank == "compound" else None
        for index, method in enumerate(methods):
            predicted = group.matrix(("predicted", method), rows[block])
            cosines[index, block] = cosine(predicted, w)
            if has_ranks:
                nearby = compounds.nearness(predicted, block) if rivals is None else rivals
                ranks[index, block] = compounds.ranks(cosines[index, block], nearby)

    settings = {
        "items": items_digest(group),
        "rank": None if rank == "compound" else rank,
        "seed": seed,
    }
    extended = signature.extend(group.key.signature, "score", settings)
    pool = len(compounds.pool) if has_ranks and not is_flat else None
    present = np.array([group.has(("predicted", method), rows) for method in methods])
    for row, place in enumerate(np.argsort(rows).tolist()):
        item = group.record(row)
        fit = item.pop("fit") if isinstance(item.get("fit"), dict) else {}
        item.pop("signature", None)
        baseline, to_c1, to_c2 = map(_or_null, shared[:, place].tolist())
        scores = zip(
            methods,
            present[:, place],
            cosines[:, place].tolist(),
            ranks[:, place].tolist(),
            strict=True,
        )
        for method, is_present, value, position in scores:
            if is_present:
                yield item.plus(
                    method=method,
                    cosine=_or_null(value),
                    baseline=baseline,
                    rank=int(position) if pool else None,
                    pool=pool,
                    cosine_c1=to_c1,
                    cosine_c2=to_c2,
                    dominance=None if is_flat else to_c1 - to_c2,
                    **({"fit": {method: fit[method]}} if method in fit else {}),
                    signature=extended,
                )


def _or_null(value: float) -> Any:
    return None if value != value else value
