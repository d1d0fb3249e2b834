"""Which engine runs a job: the model's ONNX export, or torch on the CPU or a GPU."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cce.messages import first_line, note
from cce.models.huggingface.engines import batching
from cce.models.huggingface.engines.engine import SCORES, Engine, Model, Task, minding_memory
from cce.models.options import Runtime

if TYPE_CHECKING:
    from cce.models.huggingface.engines.exports import Checked, Export
    from cce.models.huggingface.engines.torch_engine import TorchEngine

_TOKENS_WORTH_PACKING = 3000  # the check reads a third as many


class Engines:
    """Those of one model. `folder` is for what is prepared of it, such as its ONNX copies."""

    def __init__(self, model: Model, runtime: Runtime, folder: Path, is_exportable: bool) -> None:
        self._model, self._runtime, self._folder = model, runtime, folder
        is_plain = runtime.engine == "torch" or runtime.dtype != "float32"
        self._may_export = is_exportable and not is_plain and runtime.device in ("auto", "cpu")
        self._exports: dict[str, Export] = {}
        self._on_onnx: dict[tuple[object, ...], Engine] = {}
        self._on_torch: dict[tuple[object, ...], TorchEngine] = {}
        self._weights: dict[bool, Any] = {}  # with the head, and without

    def choose(self, task: Task, lengths: Sequence[int]) -> Engine:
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

        if (key := (task.outputs, task.hide_last)) not in self._on_onnx:
            self._on_onnx[key] = OnnxEngine(checked.folder, task, checked.pack_tokens)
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
        with minding_memory(self._model, remedy):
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
