"""How close each prediction is to its compound: by cosine, against a baseline, and by rank."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from cce.arrays import Codes, Floats, Matrix, blocks, cosine, dot, normalise
from cce.compounds.methods.registry import METHODS
from cce.compounds.options import ScoreOptions
from cce.compounds.triples import COMPOUND, VECTORS, canonical_rows, item_groups, items_digest
from cce.datasets.items import ROLES
from cce.messages import Error, note
from cce.records.earlier import make_way
from cce.records.groups import Group
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper
from cce.stats import codes

LEAST_POOL = 100
LARGEST_POOL = 10_000
_ROUNDING = 1e-6  # of float32, on a unit vector


def shape(options: ScoreOptions) -> Shape:
    """What `score` reads."""
    return VECTORS


def score(records: Iterable[Fields], options: ScoreOptions) -> Iterator[Record]:
    """One record for each item and method, with its scores and without vectors."""
    skipper = Skipper(options.skip_invalid)
    given = whole(records, VECTORS, options.partial)
    return skipper.finish(_score(given, skipper, options.rank, options.seed))


def _score(records: Iterable[Record], skipper: Skipper, rank: str, seed: int) -> Iterator[Record]:
    def composed(record: Record) -> Record:
        if not record.get("predicted"):
            steps = "`cce compose`" if record.get("vectors") else "`cce embed | cce compose`"
            raise Error(f"{record.where}: there is no prediction to score; run {steps} first")
        return record

    def measured(record: Record) -> Record:
        record = _with_cosines(record)
        # Predictions are most of a stream, and need not wait on disk unless they are ranked.
        return record if rank == "prediction" else record.without(["predicted"])

    for group in item_groups(map(composed, make_way(records, "score")), skipper, condense=measured):
        yield from _score_group(group, rank, seed)


def _with_cosines(record: Record) -> Record:
    """The compound's cosine with each part, and with each prediction by its method."""
    predicted = {name: vector for name, vector in record["predicted"].items() if vector is not None}
    matrix = np.array([*(record["vectors"][role] for role in ROLES), *predicted.values()], float)
    squares = np.vecdot(matrix, matrix)
    cosines = np.vecdot(matrix, matrix[0]) / np.sqrt(squares * squares[0])
    _, to_c1, to_c2, *others = cosines.clip(-1, 1).tolist()
    return record.plus(
        cosine=dict(zip(predicted, others, strict=True)), cosine_c1=to_c1, cosine_c2=to_c2
    )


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
        self.pool = normalise(group.matrix(COMPOUND, first_rows[pooled]))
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
        centred = normalise(vectors.copy()) - self._centre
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


def _compare(
    group: Group, rows: Codes, compounds: _Compounds, rank: str | None
) -> tuple[Floats, dict[str, Floats]]:
    """Each item's baseline, and its rank for each method."""
    baselines = np.full(len(rows), np.nan)
    ranks: dict[str, Floats] = defaultdict(lambda: np.zeros(len(rows)))
    for block in blocks(len(rows)):
        w = group.matrix(COMPOUND, rows[block])
        if compounds.baseline_rows is not None:
            baselines[block] = cosine(w, group.matrix(COMPOUND, compounds.baseline_rows[block]))
        if rank is None:
            continue
        cosines = [group.record(row)["cosine"] for row in rows[block].tolist()]
        rivals = compounds.nearness(w, block) if rank == "compound" else None
        for method in set().union(*cosines):
            nearby = rivals
            if nearby is None:
                nearby = compounds.nearness(group.matrix(("predicted", method), rows[block]), block)
            values = np.array([item.get(method, np.nan) for item in cosines])
            ranks[method][block] = compounds.ranks(values, nearby)
    return baselines, ranks


def _score_group(group: Group, rank: str, seed: int) -> Iterator[Record]:
    rows = canonical_rows(group)
    compounds = _Compounds(group, rows, seed)
    if is_flat := compounds.are_one_vector():
        note(f"{group.key}: all compounds have one vector, so their scores are null")
    pool = None if is_flat or len(compounds.pool) < LEAST_POOL else len(compounds.pool)
    baselines, ranks = _compare(group, rows, compounds, rank if pool else None)
    settings = {
        "items": items_digest(group),
        "rank": None if rank == "compound" else rank,
        "seed": seed,
    }
    extended = str(group.key.signed.then("score", settings))
    order = {name: index for index, name in enumerate(METHODS)}
    for row, place in enumerate(np.argsort(rows).tolist()):
        item = group.record(row)
        fit = item.pop("fit") if isinstance(item.get("fit"), dict) else {}
        item.pop("signature", None)
        cosines, to_c1, to_c2 = map(item.pop, ("cosine", "cosine_c1", "cosine_c2"))
        baseline = float(baselines[place])
        for method in sorted(cosines, key=lambda name: order.get(name, len(order))):
            scores = {
                "cosine": cosines[method],
                "baseline": None if math.isnan(baseline) else baseline,
                "rank": int(ranks[method][place]) if pool else None,
                "pool": pool,
                "cosine_c1": to_c1,
                "cosine_c2": to_c2,
                "dominance": to_c1 - to_c2,
            }
            yield item.plus(
                method=method,
                **(dict.fromkeys(scores) if is_flat else scores),
                **({"fit": {method: fit[method]}} if method in fit else {}),
                signature=extended,
            )
