"""Running a model with torch, taking each shortcut only if it gives the plain result."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from cce.arrays import Array
from cce.messages import Error, first_line
from cce.models.huggingface.engines.batching import PACK_TOKENS, Feed
from cce.models.huggingface.engines.engine import SCORES, Model, Task, is_out_of_memory
from cce.models.huggingface.engines.probes import Probe, sees_ahead
from cce.models.huggingface.engines.programs import HiddenStates, Program, TokenScores


def usable_device(name: str) -> torch.device:
    """The device of this name, once it has held a tensor."""
    try:
        torch.zeros(1).to(device := torch.device(name))
    except (RuntimeError, AssertionError, ImportError) as error:
        raise Error(f"cannot use --device {name}: {first_line(error)}") from None
    return device


class TorchEngine:
    """An `Engine` for any model and device."""

    workers = 1

    def __init__(self, facts: Model, model: Any, task: Task, device: torch.device) -> None:
        self._name = facts.name
        self._window = facts.window or 10**9
        self._device = device
        self.program: Program = (
            TokenScores(model, task, facts.reads_source)
            if task.layers is None
            else HiddenStates(model, task.layers, facts.depth)
        )
        self.program.to(self._device).eval()
        self.vocabulary: int = model.config.get_text_config().vocab_size
        self.pack_tokens = 0
        self.batch_tokens = 2048
        # Whole distributions come back to the host, whose memory may be the smaller.
        if self._device.type == "cuda" and SCORES[-1] not in task.outputs:
            # A token's activations take under 256 KiB; its scores, three rows of the vocabulary.
            token_bytes = 2**18 + (12 * self.vocabulary if task.layers is None else 0)
            free_bytes, _ = torch.cuda.mem_get_info(self._device)
            self.batch_tokens = min(max(free_bytes // 4 // token_bytes, 512), 65_536)
        if isinstance(self.program, HiddenStates) and facts.is_causal:
            with self._running():
                self.program.find_embedding_layer(torch.arange(1, 3, device=self._device)[None])
        elif facts.is_causal:
            rounding = 0.01 if model.dtype == torch.float32 else 0.25
            if sees_ahead(self.run, self.vocabulary, rounding):
                raise Error(
                    f"{self._name} is saved as a causal model, but its attention is bidirectional: "
                    "it sees the word that it should predict, so it gives no surprisal"
                )
        if not task.hide_last:
            self._try_shortcuts(facts.is_causal)

    def probe(self, length: int, count: int) -> Probe:
        """A probe, with what the model gives for it with no shortcut."""
        program = self.program
        shortcut = program.shortcut
        program.shortcut = False
        self._set_packing(0)
        try:
            return Probe(
                self.run, self.vocabulary, min(length, self._window), count, program.inputs
            )
        finally:
            program.shortcut = shortcut
            self._set_packing(self.pack_tokens)

    def _set_packing(self, pack_tokens: int) -> None:
        if isinstance(self.program, TokenScores):
            self.program.pack_tokens = pack_tokens

    def _try_shortcuts(self, is_causal: bool) -> None:
        program = self.program
        if isinstance(program, HiddenStates) and not program.can_try_shortcut():
            return
        short = self.probe(7, 4)
        program.shortcut = True
        program.shortcut = short.agrees(self.run)
        if isinstance(program, TokenScores) and is_causal:
            # A sequence as long as a row shows a sliding window; a tree, ALiBi or recurrence.
            width = min(PACK_TOKENS, self._window)
            probes = [short, self.probe(width * 2 // 3, 2), self.probe(width, 1)]
            self._set_packing(width)
            self.pack_tokens = width * all(probe.agrees(self.run, width) for probe in probes)
            self._set_packing(self.pack_tokens)

    def run(self, feed: Feed) -> list[Array]:
        """The task's outputs for one batch."""
        inputs = [torch.from_numpy(feed[name]).to(self._device) for name in self.program.inputs]
        with self._running():
            return [output.cpu().numpy() for output in self.program(*inputs)]

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with torch.no_grad():
                yield
        except (RuntimeError, ValueError, IndexError, TypeError, AttributeError) as error:
            if is_out_of_memory(error):
                raise
            raise Error(f"{self._name} cannot run on text: {first_line(error)}") from None
