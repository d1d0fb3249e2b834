"""Running a model in batches, on the engine that suits the job."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from cce.arrays import Array, Floats
from cce.messages import Error
from cce.models.expectations import Asked, describe
from cce.models.huggingface.engines import batching
from cce.models.huggingface.engines.choice import Engines
from cce.models.huggingface.engines.engine import (
    Engine,
    Model,
    Task,
    minding_memory,
    scores_in_blocks,
)
from cce.models.huggingface.engines.workers import side_by_side
from cce.models.language_model import Ids, Reading
from cce.models.options import Runtime


class Runner:
    """For one model. `folder` is for what is prepared of it."""

    def __init__(self, model: Model, runtime: Runtime, folder: Path, is_exportable: bool) -> None:
        self._model, self._runtime = model, runtime
        self.engines = Engines(model, runtime, folder, is_exportable)

    def states[T](
        self,
        sequences: Sequence[Ids],
        layers: Sequence[int],
        reduce: Callable[[list[int], list[Array]], T],
    ) -> Iterator[T]:
        """For each batch, `reduce` of its indexes and its states at the layers, which ascend."""
        if not sequences:
            return
        lengths = list(map(len, sequences))
        engine = self.engines.choose(Task(layers), lengths)

        def run(batch: list[int]) -> T:
            ids = np.array([sequences[index] for index in batch], np.int64)
            return reduce(batch, engine.run({"ids": ids}))

        yield from self._in_batches(run, list(zip(lengths)), engine)

    def scores(
        self,
        readings: Sequence[Reading],
        task: Task,
        asked: Asked,
        advance: Callable[[float], None],
    ) -> Floats:
        """For each token of the readings, a row of what was asked."""
        results = np.zeros((sum(len(reading.tokens) for reading in readings), asked.width))
        if not readings:
            return results
        engine = self.engines.choose(task, [max(len(r.ids), len(r.source)) for r in readings])
        rows = batching.rows(readings, engine.pack_tokens)

        def run(batch: list[int]) -> int:
            chosen = [rows[index] for index in batch]
            slots = np.array([slot for row in chosen for slot in row.slots])
            for own, picks, outputs in scores_in_blocks(engine, batching.feed(chosen)):
                for column, values in enumerate(outputs[:2]):
                    results[slots[own], column] = values
                if asked.needs_distribution:
                    results[slots[own], 2:] = describe(outputs[2], picks, outputs[0], asked)
            return len(batch)

        for count in self._in_batches(run, [row.shape for row in rows], engine):
            advance(count / len(rows))
        if not np.isfinite(results).all():
            dtype = self._runtime.dtype
            raise Error(f"{self._model.name} gave a score that is not finite, in {dtype}")
        return results

    def _in_batches[T](
        self, run: Callable[[list[int]], T], shapes: Sequence[tuple[int, ...]], engine: Engine
    ) -> Iterator[T]:
        batch_tokens = self._runtime.batch_tokens or engine.batch_tokens
        batches = batching.by_shape(shapes, batch_tokens, engine.pack_tokens, engine.batch_cost)
        workers = engine.start([batching.tokens_in(batch, shapes) for batch in batches])
        remedy = (
            f"lower --batch-tokens from {batch_tokens:,} or, if one text is as long, shorten it"
        )
        with minding_memory(self._model, remedy):
            yield from side_by_side(run, batches, workers)
