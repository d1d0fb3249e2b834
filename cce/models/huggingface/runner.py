"""Running a model in batches, from its ONNX export where that was checked, and else on torch."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cce.arrays import Array, Floats
from cce.messages import Error, first_line, note
from cce.models.expectations import Asked, describe
from cce.models.huggingface.engines import batching
from cce.models.huggingface.engines.engine import (
    SCORES,
    Engine,
    Model,
    Task,
    is_out_of_memory,
    scores_in_blocks,
)
from cce.models.language_model import Ids, Reading
from cce.models.options import Runtime

if TYPE_CHECKING:
    from cce.models.huggingface.engines.exports import Checked, Export
    from cce.models.huggingface.engines.torch_engine import TorchEngine

_SMALL_JOB_TOKENS = 1000
_TOKENS_WORTH_PACKING = 3000  # the check reads a third as many


class Runner:
    """One model's engines. `folder` is for what is prepared of it, such as its ONNX copies."""

    def __init__(self, model: Model, runtime: Runtime, folder: Path, is_exportable: bool) -> None:
        self._model, self._runtime, self._folder = model, runtime, folder
        is_plain = runtime.engine == "torch" or runtime.dtype != "float32"
        self._may_export = is_exportable and not is_plain and runtime.device in ("auto", "cpu")
        self._exports: dict[str, Export] = {}
        self._on_onnx: dict[tuple[object, ...], Engine] = {}
        self._on_torch: dict[tuple[object, ...], TorchEngine] = {}
        self._weights: dict[bool, Any] = {}  # with the head, and without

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
        engine = self._engine(Task(layers), lengths)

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
        engine = self._engine(task, [max(len(r.ids), len(r.source)) for r in readings])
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
        remedy = (
            f"lower --batch-tokens from {batch_tokens:,} or, if one text is as long, shorten it"
        )
        with self._minding_memory(remedy):
            if engine.workers == 1:
                yield from map(run, batches)
                return
            from concurrent.futures import ThreadPoolExecutor

            pool = ThreadPoolExecutor(engine.workers)
            try:
                yield from pool.map(run, batches)
            finally:
                pool.shutdown(cancel_futures=True)

    @contextmanager
    def _minding_memory(self, remedy: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            raise Error(f"{self._model.name} ran out of memory; {remedy}") from None

    def _engine(self, task: Task, lengths: Sequence[int]) -> Engine:
        """The export, if it pays, was checked at these lengths and no GPU beats it; or torch."""
        export = self._export(task)
        pays = export and (self._runtime.engine == "onnx" or export.pays(sum(lengths)))
        if export and pays and (self._weights or not export.beats_a_gpu):
            pays = self._device == "cpu"
        if not (checked := self.exported(task, max(lengths)) if pays else None):
            is_first = (task.layers is None) not in self._weights
            engine = self.on_torch(task)
            if export and is_first and not pays:
                export.count_start(engine.parameters)
            if sum(n for n in lengths if n <= batching.PACK_TOKENS) >= _TOKENS_WORTH_PACKING:
                engine.try_packing(self._folder)
            return engine
        from cce.models.huggingface.engines.onnx_engine import OnnxEngine

        job = (task.outputs, task.hide_last)
        is_small = sum(lengths) < _SMALL_JOB_TOKENS and (*job, False) not in self._on_onnx
        if (key := (*job, is_small)) not in self._on_onnx:
            self._on_onnx[key] = OnnxEngine(checked.folder, task, checked.pack_tokens, is_small)
        return self._on_onnx[key]

    def on_torch(self, task: Task) -> TorchEngine:
        """The torch engine for the task."""
        if (key := (task.outputs, task.hide_last)) not in self._on_torch:
            self._on_torch[key] = self._new_torch_engine(task, self._weights, self._device)
        return self._on_torch[key]

    def _new_torch_engine(self, task: Task, weights: dict[bool, Any], on: str) -> TorchEngine:
        from cce.models.huggingface.engines.torch_engine import TorchEngine, usable_device

        remedy = "its weights do not fit, whatever --batch-tokens is; use a smaller model"
        if self._runtime.dtype == "float32":
            remedy += ", or --dtype bfloat16, which halves them"
        device, with_head = usable_device(on, self._runtime.dtype), task.layers is None
        with self._minding_memory(remedy):
            if with_head not in weights:
                weights[with_head] = self._model.load(with_head)
            return TorchEngine(self._model, weights[with_head], task, device)

    @cached_property
    def _device(self) -> str:
        if self._runtime.device != "auto":
            return self._runtime.device
        if self._runtime.engine == "onnx":
            return "cpu"
        # Asking torch takes seconds, so it is asked only on a machine with a GPU's driver.
        if (
            shutil.which("nvidia-smi")
            or os.path.exists("/dev/nvidiactl")
            or os.path.exists("/dev/kfd")
        ):
            import torch

            if torch.cuda.is_available():
                return "cuda"
        return "cpu"

    def prepare(self, task: Task) -> None:
        """Make the export and check it at every length, or else make the checks for torch."""
        from cce.models.huggingface.engines.exports import LONGEST

        if not self.exported(task, LONGEST):
            self._new_torch_engine(task, {}, self._device).try_packing(self._folder)

    def _export(self, task: Task) -> Export | None:
        if not self._may_export:
            return None
        if task.name not in self._exports:
            from cce.models.huggingface.engines.exports import Export

            self._exports[task.name] = Export(self._folder, task.name)
        return self._exports[task.name]

    def exported(self, task: Task, length: int) -> Checked | None:
        """The export for inputs up to this length, which is made now if need be."""
        if not (export := self._export(task)):
            return None
        every = range(self._model.depth + 1)
        whole = replace(task, scores=len(SCORES)) if task.layers is None else Task(every)
        # Weights that are loaded only for this are let go afterwards.
        plain = cache(lambda: self._new_torch_engine(whole, dict(self._weights), "cpu"))
        try:
            return export.checked(length, plain)
        except OSError as error:
            cause = f"the cache cannot hold its export ({first_line(error)})"
            note(f"{self._model.name} runs on torch: {cause}")
            self._may_export = False
            return None
