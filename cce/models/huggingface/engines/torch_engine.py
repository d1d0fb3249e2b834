"""Running a model with torch, taking each shortcut only if it gives the plain result."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from cce.arrays import Array
from cce.messages import Error, first_line
from cce.models.huggingface.engines.batching import PACK_TOKENS, Feed
from cce.models.huggingface.engines.engine import Task, is_out_of_memory
from cce.models.huggingface.engines.probes import Probe, sees_ahead
from cce.models.huggingface.engines.programs import HiddenStates, Program, TokenScores
from cce.models.huggingface.loading import load_model
from cce.models.huggingface.locate import Location
from cce.models.huggingface.profile import Profile
from cce.models.options import Runtime


class TorchEngine:
    workers = 1

    def __init__(
        self, location: Location, profile: Profile, runtime: Runtime, task: Task, device: str
    ) -> None:
        self._name = location.name
        self._window = profile.window or 10**9
        try:
            self._device = torch.device(device)
            torch.zeros(1).to(self._device)
        except (RuntimeError, AssertionError, ImportError) as error:
            raise Error(f"cannot use --device {device}: {first_line(error)}") from None
        model = load_model(location, profile, runtime, with_head=task.layers is None)
        self.program: Program = (
            TokenScores(model, task.word_starts(), task.hide_last)
            if task.layers is None
            else HiddenStates(model, task.layers, profile.layers)
        )
        self.program.to(self._device).eval()
        self.vocabulary: int = model.config.get_text_config().vocab_size
        self.pack_tokens = 0
        self.batch_tokens = 2048
        if self._device.type == "cuda":
            # A token's activations take under 256 KiB; its scores, three rows of the vocabulary.
            token_bytes = 2**18 + (12 * self.vocabulary if task.layers is None else 0)
            free_bytes, _ = torch.cuda.mem_get_info(self._device)
            self.batch_tokens = min(max(free_bytes // 4 // token_bytes, 512), 65_536)
        if isinstance(self.program, HiddenStates) and profile.kind == "causal":
            with self._running():
                self.program.find_embedding_layer(torch.arange(1, 3, device=self._device)[None])
        elif profile.kind == "causal":
            rounding = 0.01 if runtime.dtype == "float32" else 0.25
            if sees_ahead(self.run, self.vocabulary, rounding):
                raise Error(
                    f"{self._name} is saved as a causal model, but its attention is bidirectional: "
                    "it sees the word that it should predict, so it gives no surprisal"
                )
        if not task.hide_last:
            self._try_shortcuts(profile.kind == "causal")

    def probe(self, length: int, count: int) -> Probe:
        """A probe, with what the model gives for it with no shortcut."""
        program = self.program
        scores = isinstance(program, TokenScores)
        shortcut = program.shortcut
        program.shortcut = False
        self._set_packing(0)
        try:
            return Probe(self.run, self.vocabulary, min(length, self._window), count, scores)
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
