"""Inputs on which a faster way to run a model must give what the plain forward pass gives."""

import warnings
from collections.abc import Collection
from functools import partial

import numpy as np

from cce.arrays import Array
from cce.models.huggingface.engines import batching
from cce.models.huggingface.engines.batching import Feed
from cce.models.huggingface.engines.engine import Engine, scores_in_blocks
from cce.models.language_model import Ids, Reading


def _scores(engine: Engine, feed: Feed) -> list[Array]:
    """They are read from the whole distribution, which needs no check of its own."""
    parts = [(own, *outputs[:2]) for own, _, outputs in scores_in_blocks(engine, feed)]
    places, *columns = map(np.concatenate, zip(*parts, strict=True))
    return [column[np.argsort(places)] for column in columns]


class Probe:
    """Random sequences, of which some share an opening, with the plain pass's results."""

    def __init__(
        self, plain: Engine, vocabulary: int, length: int, count: int, inputs: Collection[str]
    ) -> None:
        random = np.random.default_rng([length, count])
        ids = random.integers(min(1000, vocabulary // 2), vocabulary * 3 // 4, (count, length))
        ids[1::2, : length // 2] = ids[0, : length // 2]
        places = sorted({0, length // 2, length - 1})

        def source(row: list[int]) -> Ids:
            return tuple(row[::-1][: length * 2 // 3 + 1]) if "source" in inputs else ()

        self._readings = [
            Reading(tuple(row), places, [row[-1 - place] for place in places], source(row))
            for row in ids.tolist()
        ]
        self._scores = "picks" in inputs
        self._expected = self._results(plain, pack_tokens=0)

    def feed(self) -> Feed:
        """The sequences as one batch."""
        return batching.feed(batching.rows(self._readings, 0))

    def _results(self, engine: Engine, pack_tokens: int) -> list[Array]:
        rows = batching.rows(self._readings, pack_tokens)
        batches = batching.by_shape([row.shape for row in rows], 10**9, pack_tokens, 10**9)
        ordered = [[rows[index] for index in batch] for batch in batches]
        run = partial(_scores, engine) if self._scores else engine.run
        outputs = zip(*(run(batching.feed(batch)) for batch in ordered), strict=True)
        slots = [slot for batch in ordered for row in batch for slot in row.slots]
        order = np.argsort(slots) if self._scores else slice(None)
        return [np.concatenate(parts)[order] for parts in outputs]

    def agrees(self, engine: Engine, pack_tokens: int = 0) -> bool:
        """Whether this way to run the model gives the plain pass's results."""
        try:
            with warnings.catch_warnings(action="ignore"):
                results = self._results(engine, pack_tokens)
        except Exception:  # a model that cannot take the shortcut may fail in any way
            return False
        for result, expected in zip(results, self._expected, strict=True):
            scale = np.abs(expected).max(axis=-1, keepdims=True)
            tolerance = 5e-4 if self._scores else 1e-4 * scale  # float32 rounding stays below these
            if result.shape != expected.shape or not np.all(abs(result - expected) <= tolerance):
                return False
        return True


def sees_ahead(engine: Engine, vocabulary: int, tolerance: float) -> bool:
    """Whether the scores at a place change with the tokens that follow it."""
    first, *others = (vocabulary * share // 8 for share in range(1, 6))
    readings = [Reading((first, first, n, n), [1] * len(others), others) for n in others]
    scores, *_ = _scores(engine, batching.feed(batching.rows(readings, 0)))
    return bool(np.ptp(scores.reshape(len(readings), -1), axis=0).max() > tolerance)
