"""Running an exported forward pass with ONNX Runtime, which starts without torch."""

from collections.abc import Sequence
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
_MOST_THREADS_IN_A_SMALL_JOB = 8
# Rearranging the weights is work for one core, which each worker repays over so many tokens.
_TOKENS_WORTH_REARRANGING = 1500


def session_options(threads: int = 1) -> onnxruntime.SessionOptions:
    """Quiet ones."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    return options


class _Graph:
    def __init__(
        self, folder: Path, threads: int, is_rearranged: bool, outputs: tuple[str, ...]
    ) -> None:
        options = session_options(threads)
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # it would keep a plan and a block for each shape
        options.add_session_config_entry(
            "session.disable_prepacking", "0" if is_rearranged else "1"
        )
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

    def __init__(self, folder: Path, task: Task, pack_tokens: int) -> None:
        self.pack_tokens = pack_tokens
        self._folder = folder
        self._outputs = [(PICKED,), task.outputs] if task.layers is None else [task.outputs]
        self._loaded: dict[tuple[int, bool], list[_Graph]] = {}  # a notebook's jobs may alternate
        self._graphs: list[_Graph] = []
        self._is_rearranged = False

    def start(self, sizes: Sequence[int]) -> int:
        """Load the graphs to suit the batches. Cores that get no batch help with the others'."""
        usable = cores.usable()
        workers = min(usable, _MOST_WORKERS)
        self._is_rearranged |= sum(sizes) >= _TOKENS_WORTH_REARRANGING * workers
        if self._is_rearranged:
            threads = usable - workers + 1
        else:
            workers = min(workers, round(sum(sizes) / max(sizes)))
            threads = min(usable - workers + 1, _MOST_THREADS_IN_A_SMALL_JOB)
        if (setting := (threads, self._is_rearranged)) not in self._loaded:
            load = partial(_Graph, self._folder, *setting)
            self._loaded[setting] = list(side_by_side(load, self._outputs, usable))
        self._graphs = self._loaded[setting]
        return workers

    def run(self, feed: Feed) -> list[Array]:
        """The states of one batch."""
        return self._graphs[0](feed)

    def read(self, feed: Feed) -> list[Array]:
        """The task's scores, from some picked states."""
        return self._graphs[-1](feed)
