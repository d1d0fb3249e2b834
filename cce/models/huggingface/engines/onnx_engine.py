"""Running an exported forward pass with ONNX Runtime, which starts without torch."""

import os
from collections.abc import Sequence
from pathlib import Path

import onnxruntime

from cce.arrays import Array
from cce.models.huggingface.engines.batching import Feed

GRAPH_FILE = "graph.onnx"
VERDICT_FILE = "verdict.json"
VERSION: str = onnxruntime.__version__
_MOST_WORKERS = 16


def _cores() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def session_options() -> onnxruntime.SessionOptions:
    """Quiet ones, with one thread a batch unless there are more cores than workers."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = max(1, _cores() - _MOST_WORKERS + 1)
    return options


class OnnxEngine:
    """Each core runs small batches of its own, which stay in its cache and wait for no other."""

    batch_tokens = 512

    def __init__(
        self, folder: Path, outputs: Sequence[str], pack_tokens: int, is_small_job: bool
    ) -> None:
        self.pack_tokens = pack_tokens
        self.workers = min(_cores(), _MOST_WORKERS)
        self._outputs = list(outputs)
        options = session_options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if is_small_job:  # rearranging the weights would cost more than it saves
            options.add_session_config_entry("session.disable_prepacking", "1")
        self._session = onnxruntime.InferenceSession(
            str(folder / f"{outputs[-1]}.onnx"), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [node.name for node in self._session.get_inputs()]

    def run(self, feed: Feed) -> list[Array]:
        """The task's outputs for one batch."""
        return list(self._session.run(self._outputs, {name: feed[name] for name in self._inputs}))
