"""Running a model with torch, taking each shortcut only if it gives the plain result."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

import torch
import transformers

from cce import cores
from cce.arrays import Array
from cce.files import writing
from cce.messages import Error, first_line, note
from cce.models.huggingface.engines import kernels
from cce.models.huggingface.engines.batching import PACK_TOKENS, Feed
from cce.models.huggingface.engines.engine import (
    SCORES,
    Model,
    NoProbabilities,
    Task,
    is_out_of_memory,
)
from cce.models.huggingface.engines.probes import Probe, sees_ahead
from cce.models.huggingface.engines.programs import HiddenStates, PickedStates, Program, ReadOut
from cce.records.signature import digest

_MOST_PARAMETERS_COPIED = 400_000_000  # a larger model may be in half precision to fit at all
_HARDWARE_FOR = {
    "bfloat16": ("avx512_bf16", "amx_bf16", "bf16", "sve_bf16"),
    "float16": ("avx512_fp16", "amx_fp16", "fp16_arith"),
}


def usable_device(name: str, dtype: str) -> torch.device:
    """The device of this name, once it has held a tensor."""
    try:
        torch.zeros(1).to(device := torch.device(name))
    except (RuntimeError, AssertionError, ImportError) as error:
        raise Error(f"cannot use --device {name}: {first_line(error)}") from None
    features = torch.cpu.get_capabilities() if device.type == "cpu" else None
    if dtype != "float32" and features and not any(map(features.get, _HARDWARE_FOR[dtype])):
        note(f"this processor has no {dtype} products, so float32 would be faster, and exact")
    return device


class TorchEngine:
    """An `Engine` for any model and device."""

    def __init__(self, facts: Model, model: Any, task: Task, device: torch.device) -> None:
        self.facts, self.name, self.task = facts, facts.name, task
        self.parameters: int = sum(weights.numel() for weights in model.parameters())
        self._window = facts.window or 10**9
        self._device, self._cores = device, cores.usable()
        self._may_pack = facts.is_causal and task.layers is None and not task.hide_last
        self.program: HiddenStates | PickedStates
        self.read_out: ReadOut | None = None
        if task.layers is None:
            self.program = PickedStates(model, task.hide_last, facts.reads_source)
            self.read_out = ReadOut(self.program, task).to(device).eval()
        else:
            self.program = HiddenStates(model, task.layers, facts.depth).to(device).eval()
        kernels.tune(model, device)
        self.vocabulary: int = model.config.get_text_config().vocab_size
        self._probes: dict[tuple[int, int], Probe] = {}
        self.pack_tokens = 0
        self.batch_tokens, self.picks_at_once = min(512 * self._cores, 2048), 256
        self.batch_cost = 32 if device.type == "cpu" else 2048
        if device.type == "cuda":
            # A token's activations take under 256 KiB; its scores, three rows of the vocabulary.
            room = torch.cuda.mem_get_info(device)[0] // 4
            self.batch_tokens = min(max(room // 2**18, 512), 65_536)
            if SCORES[-1] not in task.outputs:  # whole distributions come back to the host
                self.picks_at_once = min(max(room // 12 // self.vocabulary, 64), 8192)
        if isinstance(self.program, HiddenStates) and facts.is_causal:
            with self._running():
                self.program.find_embedding_layer(torch.arange(1, 3, device=self._device)[None])
        elif facts.is_causal:
            rounding = 0.01 if model.dtype == torch.float32 else 0.25
            if sees_ahead(self, self.vocabulary, rounding):
                raise NoProbabilities(
                    f"{self.name} is saved as a causal model, but its attention is bidirectional: "
                    "it sees the word that it should predict, so it gives no surprisal"
                )
        self._take_shortcuts()

    def _take_shortcuts(self) -> None:
        for count in range(self.program.most_shortcuts, 0, -1):
            probe = self.probe(7, 2)
            self.program.shortcuts = count
            if probe.agrees(self):
                return
        self.program.shortcuts = 0

    def probe(self, length: int, count: int) -> Probe:
        """A probe, with what the plain forward pass gives for each sequence alone."""
        shape = (min(length, self._window), count)
        if shape not in self._probes:
            taken, self.program.shortcuts = self.program.shortcuts, 0
            self._set_packing(0)
            try:
                self._probes[shape] = Probe(self, self.vocabulary, *shape, self.program.inputs)
            finally:
                self.program.shortcuts = taken
                self._set_packing(self.pack_tokens)
        return self._probes[shape]

    def _set_packing(self, pack_tokens: int) -> None:
        if isinstance(self.program, PickedStates):
            self.program.pack_tokens = pack_tokens

    def try_packing(self, folder: Path | None = None) -> None:
        """Let sentences share their openings, if the model passes the check.

        The folder keeps the verdict for later runs.
        """
        if self._may_pack:
            self._may_pack = False
            self.pack_tokens = self._kept_width(folder) if folder else self._checked_width()
            self._set_packing(self.pack_tokens)

    def _kept_width(self, folder: Path) -> int:
        setting = [torch.__version__, transformers.__version__, self._device.type]
        file = folder / f"packing-{digest([*setting, str(self.program.model.dtype)])}"
        with suppress(OSError, ValueError):
            return int(file.read_text())
        width = self._checked_width()
        with suppress(OSError), writing(file) as stream:
            stream.write(b"%d" % width)
        return width

    def _checked_width(self) -> int:
        """How long a row of shared openings may be, which is 0 if the model fails the check."""
        model = self.program.model
        if model.dtype != torch.float32:  # its rounding would hide a fault, so a copy is checked
            if self.parameters > _MOST_PARAMETERS_COPIED:
                return 0
            copy = TorchEngine(self.facts, deepcopy(model).float(), self.task, self._device)
            return copy._checked_width()
        # A sequence as long as a row shows a sliding window; a tree, ALiBi or recurrence.
        width = min(PACK_TOKENS, self._window)
        probes = [self.probe(7, 4), self.probe(width * 2 // 3, 2), self.probe(width, 1)]
        self._set_packing(width)
        return width * all(probe.agrees(self, width) for probe in probes)

    def start(self, sizes: Sequence[int]) -> int:
        """One batch at a time, on all its threads."""
        return 1

    def run(self, feed: Feed) -> list[Any]:
        """The states of one batch. Picked ones stay on the device."""
        states = self._call(self.program, feed)
        return states if self.read_out else [each.cpu().numpy() for each in states]

    def read(self, feed: Feed) -> list[Array]:
        """The task's scores, from some picked states."""
        return [each.cpu().numpy() for each in self._call(cast(ReadOut, self.read_out), feed)]

    def _call(self, program: Program, feed: Feed) -> list[torch.Tensor]:
        inputs = [torch.as_tensor(feed[name], device=self._device) for name in program.inputs]
        with self._running():
            return list(program(*inputs))

    @contextmanager
    def _running(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        torch.set_num_threads(min(threads, self._cores))
        try:
            with torch.no_grad():
                yield
        except (RuntimeError, ValueError, IndexError, TypeError, AttributeError) as error:
            if is_out_of_memory(error):
                raise
            raise Error(f"{self.name} cannot run on text: {first_line(error)}") from None
        finally:
            torch.set_num_threads(threads)
