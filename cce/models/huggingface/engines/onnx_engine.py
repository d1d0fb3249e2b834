"""Running an exported forward pass with ONNX Runtime, which starts without torch."""

from functools import partial
from pathlib import Path

import onnxruntime

from cce import cores
from cce.arrays import Array
from cce.models.huggingface.engines.batching import Feed
from cce.models.huggingface.engines.engine import PICKED, Task
from cce.models.huggingface.engines.workers import side_by_side

VERDICT_FILE = "verdict.json"
VERSION: str = onnxruntime.__version__
_MOST_WORKERS = 16


def session_options() -> onnxruntime.SessionOptions:
    """Quiet ones, with one thread a batch unless there are more cores than workers."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = max(1, cores.usable() - _MOST_WORKERS + 1)
    return options


class _Graph:
    def __init__(self, folder: Path, outputs: tuple[str, ...], is_small_job: bool) -> None:
        options = session_options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # it would keep a plan and a block for each shape
        if is_small_job:  # rearranging the weights would cost more than it saves
            options.add_session_config_entry("session.disable_prepacking", "1")
            options.intra_op_num_threads = min(cores.usable(), 4)
        self._session = onnxruntime.InferenceSession(
            str(folder / f"{outputs[-1]}.onnx"), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = list(outputs)

    def __call__(self, feed: Feed) -> list[Array]:
        return list(self._session.run(self._outputs, {name: feed[name] for name in self._inputs}))


class OnnxEngine:
    """Each core runs small batches of its own, which stay in its cache and wait for no other."""

    batch_tokens = 512
    batch_cost = 8
    picks_at_once = 256

    def __init__(self, folder: Path, task: Task, pack_tokens: int, is_small_job: bool) -> None:
        self.pack_tokens = pack_tokens
        self.workers = 1 if is_small_job else min(cores.usable(), _MOST_WORKERS)
        load = partial(_Graph, folder, is_small_job=is_small_job)
        outputs = [(PICKED,), task.outputs] if task.layers is None else [task.outputs]
        graphs = list(side_by_side(load, outputs, cores.usable()))
        self._body, self._last = graphs[0], graphs[-1]

    def run(self, feed: Feed) -> list[Array]:
        """The states of one batch."""
        return self._body(feed)

    def read(self, feed: Feed) -> list[Array]:
        """The task's scores, from some picked states."""
        return self._last(feed)
