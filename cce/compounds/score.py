"""How close each prediction is to its compound: by cosine, against a baseline, and by rank."""

import math
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from cce.compounds.methods.registry import METHODS
from cce.compounds.options import ScoreOptions
from cce.compounds.ranks import Rivals
from cce.compounds.triples import COMPOUND, VECTORS, canonical_rows, item_groups, items_digest
from cce.datasets.items import ROLES
from cce.messages import Error, counted, note
from cce.records.earlier import make_way
from cce.records.groups import Group
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper

if TYPE_CHECKING:
    from cce.compounds.vocabulary import Vocabulary

LEAST_POOL = 100
_OF_PARTS = ("cosine_c1", "cosine_c2", "cosine_parts")
_SCORES = ("cosine", "baseline", "rank", "pool", *_OF_PARTS, "cosine_mean", "dominance")


def shape(options: ScoreOptions) -> Shape:
    """What `score` reads."""
    return VECTORS


def score(records: Iterable[Fields], options: ScoreOptions) -> Iterator[Record]:
    """One record for each item and method, with its scores and without vectors."""
    skipper = Skipper(options.skip_invalid)
    given = whole(records, VECTORS, options.partial)
    return skipper.finish(_score(given, skipper, options))


def _score(records: Iterable[Record], skipper: Skipper, options: ScoreOptions) -> Iterator[Record]:
    def composed(record: Record) -> Record:
        if not record.get("predicted") and not record.get("trained_on"):
            steps = "`cce compose`" if record.get("vectors") else "`cce embed | cce compose`"
            raise Error(f"{record.where}: there is no prediction to score; run {steps} first")
        return record

    def measured(record: Record) -> Record:
        record = _with_cosines(record)
        # Predictions are most of a stream, and need not wait on disk unless they are ranked.
        return record if options.rank == "prediction" else record.without(["predicted"])

    vocabularies = None
    if options.vocabulary.source is not None:
        from cce.compounds.vocabulary import Vocabularies

        vocabularies = Vocabularies(options.vocabulary)
    given = map(composed, make_way(records, "score"))
    groups = item_groups(given, skipper, condense=measured, needs_compound=False)
    for group, words in vocabularies.of(groups) if vocabularies else zip(groups, repeat(None)):
        yield from _score_group(group, words, options.rank, options.seed)


def _with_cosines(record: Record) -> Record:
    """The compound's cosine with each prediction by its method, and those of the three vectors."""
    predicted = {n: v for n, v in (record.get("predicted") or {}).items() if v is not None}
    w, u, v = map(record["vectors"].get, ROLES)
    matrix = np.array([u, v, *predicted.values(), u if w is None else w], float)
    matrix /= np.sqrt(np.vecdot(matrix, matrix))[:, None]
    cosines = np.vecdot(matrix[:-1], matrix[-1]).clip(-1, 1).tolist()
    to_c1, to_c2, *others = [None] * len(cosines) if w is None else cosines
    return record.plus(
        cosine=dict(zip(predicted, others, strict=True)),
        cosine_c1=to_c1,
        cosine_c2=to_c2,
        cosine_parts=min(max(float(matrix[0] @ matrix[1]), -1), 1),
    )


def _score_group(group: Group, words: Vocabulary | None, rank: str, seed: int) -> Iterator[Record]:
    rows = canonical_rows(group)
    rows = rows[group.has(COMPOUND, rows)]
    places, pool = {row: place for place, row in enumerate(rows.tolist())}, None
    if lacking := len(group) - len(rows):
        note(f"{group.key}: scores are null for {counted(lacking, 'compound')} with no vector")
    if places:
        rivals = Rivals(group, rows, words, seed)
        if rivals.are_one_vector:
            note(f"{group.key}: all compounds have one vector, so their scores are null")
            places = {}
        elif words or rivals.count >= LEAST_POOL:
            pool = rivals.count
        baselines, ranks = rivals.compare(rank if pool else None)
    settings = {
        "items": items_digest(group),
        "rank": None if rank == "compound" else rank,
        "vocabulary": words and words.label,
        "seed": seed,
    }
    signed = group.key.signed
    extended = str(signed.then("score", settings))
    order = {name: index for index, name in enumerate(METHODS)}
    for row in range(len(group)):
        item = group.record(row)
        fit = item.pop("fit") if isinstance(item.get("fit"), dict) else {}
        near = item.pop("predicted_neighbours", None) if "neighbours" in signed.stages else None
        item.pop("signature", None)
        cosines, to_c1, to_c2, of_parts = map(item.pop, ("cosine", *_OF_PARTS))
        for method in sorted(cosines, key=lambda name: order.get(name, len(order))):
            scores: dict[str, Any] = dict.fromkeys(_SCORES)
            scores["cosine_parts"] = of_parts if to_c1 is None or row in places else None
            if (place := places.get(row)) is not None:
                baseline = float(baselines[place])
                scores |= {
                    "cosine": cosines[method],
                    "baseline": None if math.isnan(baseline) else baseline,
                    "rank": int(ranks[method][place]) if pool else None,
                    "pool": pool,
                    "cosine_c1": to_c1,
                    "cosine_c2": to_c2,
                    "cosine_mean": (to_c1 + to_c2) / 2,
                    "dominance": to_c1 - to_c2,
                }
            if method in fit:
                scores["fit"] = {method: fit[method]}
            if near and method in near:
                scores["predicted_neighbours"] = near[method]
            yield item.plus(method=method, **scores, signature=extended)
