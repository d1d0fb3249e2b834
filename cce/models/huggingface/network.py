"""A Hugging Face model, ready to give hidden states or token probabilities."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import orjson

from cce.arrays import Array
from cce.messages import Error, first_line, listing, note, quote
from cce.models.huggingface.engines import batching
from cce.models.huggingface.engines.batching import Ids, Reading
from cce.models.huggingface.engines.engine import SCORES, Engine, Task, is_out_of_memory, layer_name
from cce.models.huggingface.locate import locate
from cce.models.huggingface.prepared import folder_of, prepare
from cce.models.huggingface.profile import TOKENIZER_FILE, Frame, load_profile
from cce.models.options import Runtime
from cce.stats import Floats

if TYPE_CHECKING:
    from cce.models.huggingface.engines.torch_engine import TorchEngine
    from cce.models.tokens import TextSplitter

T = TypeVar("T")
_SMALL_JOB_TOKENS = 1000


class Network:
    def __init__(self, name: str, runtime: Runtime = Runtime()) -> None:  # noqa: B008
        self.name = name
        self.runtime = runtime
        self.location = locate(name, runtime.revision)
        self.profile, self.folder = load_profile(self.location, runtime.trust_remote_code)
        self.special_tokens_are_text = True
        self._engines: dict[tuple[object, ...], Engine] = {}
        if runtime.start_token is not None and self.profile.kind != "causal":
            raise Error(f"--start-token is for causal models, and {name} is not one")

    @property
    def settings(self) -> dict[str, object]:
        """The model's part of a signature."""
        runtime, profile = self.runtime, self.profile
        return {
            "model": self.location.label,
            "dtype": None if runtime.dtype == "float32" else runtime.dtype,
            "attention": profile.attention,
            "code": "own" if runtime.trust_remote_code and profile.own_classes else None,
        }

    @cached_property
    def split(self) -> "TextSplitter":
        from cce.models.tokens import TextSplitter

        return TextSplitter(self.folder / TOKENIZER_FILE, self.special_tokens_are_text)

    @cached_property
    def frame(self) -> Frame:
        """The tokens before and after a sentence that is measured."""
        profile, chosen = self.profile, self.runtime.start_token
        if profile.kind != "causal":
            return Frame() if profile.kind == "xlnet" else profile.tokenizer_frame
        if chosen is not None:
            return Frame() if chosen == "none" else Frame([self._token_id(chosen)])
        if profile.document_start is None:
            raise Error(
                f"the bos_token of {self.name} opens a chat turn, and nothing shows what opens a "
                "document; name that with --start-token TEXT, or give --start-token none"
            )
        return Frame(profile.document_start)

    def _token_id(self, text: str) -> int:
        if text in self.profile.special_tokens:
            return self.profile.special_tokens[text]
        [tokens] = self.split([text])
        if len(tokens.ids) != 1 or tokens.ids[0] == self.profile.unknown_token:
            raise Error(
                f"--start-token: {quote(text)} is not one token of {self.name}, whose special "
                f"tokens are {listing(self.profile.special_tokens, 6)}"
            )
        return tokens.ids[0]

    def label(self, special_tokens: Sequence[int]) -> str:
        """Tokens as a signature has them, such as endoftext@50256."""
        names = {number: text for text, number in self.profile.special_tokens.items()}
        labels = (f"{names.get(n, 'token').strip('<>[]|')}@{n}" for n in special_tokens)
        return ":".join(labels) or "none"

    def require_head(self) -> None:
        if self.profile.attention == "bidirectional":
            raise Error(
                f"{self.name} is a decoder that is set to bidirectional attention: it sees the "
                "word that it should predict, so it gives no surprisal"
            )
        if self.profile.no_head:
            raise Error(f"{self.name} has no trained language-model head: {self.profile.no_head}")

    def states(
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

        yield from self._in_batches(run, lengths, engine)

    def scores(
        self,
        readings: Sequence[Reading],
        hide_last: bool,
        advance: Callable[[float], None],
        steps: float,
    ) -> tuple[Floats, Floats]:
        """For each token of the readings: its log probability, and that of any word's start.

        The work counts as `steps` of progress.
        """
        results = np.empty((2, sum(len(reading.tokens) for reading in readings)))
        if not readings:
            return results[0], results[1]
        mark = self.profile.word_mark if self.profile.kind == "causal" else None
        task = Task(None, partial(self.split.word_starts, mark), hide_last)
        engine = self._engine(task, [len(reading.ids) for reading in readings])
        rows = batching.rows(readings, engine.pack_tokens)

        def run(batch: list[int]) -> int:
            chosen = [rows[index] for index in batch]
            slots = [slot for row in chosen for slot in row.slots]
            results[:, slots] = engine.run(batching.feed(chosen))
            return len(batch)

        for count in self._in_batches(run, [len(row.ids) for row in rows], engine):
            advance(steps * count / len(rows))
        if not np.isfinite(results).all():
            raise Error(f"{self.name} gave a score that is not finite, in {self.runtime.dtype}")
        return results[0], results[1]

    def _in_batches(
        self, run: Callable[[list[int]], T], lengths: Iterable[int], engine: Engine
    ) -> Iterator[T]:
        batch_tokens = self.runtime.batch_tokens or engine.batch_tokens
        batches = batching.by_length(lengths, batch_tokens)
        remedy = (
            f"lower --batch-tokens from {batch_tokens:,} or, if one text is as long, shorten it"
        )
        with self._minding_memory(remedy):
            if engine.workers == 1:
                yield from map(run, batches)
                return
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
            raise Error(f"{self.name} ran out of memory; {remedy}") from None

    def _engine(self, task: Task, lengths: Sequence[int]) -> Engine:
        """The export, if it was checked at these lengths. Otherwise torch."""
        exported = self._exported(task)
        if exported and max(lengths) > exported[1]["longest"]:
            exported = None
        is_small = exported is not None and sum(lengths) < _SMALL_JOB_TOKENS
        key = (tuple(task.layers or ()), task.hide_last, exported is not None, is_small)
        if key not in self._engines:
            if exported:
                from cce.models.huggingface.engines.onnx_engine import OnnxEngine

                folder, verdict = exported
                outputs = SCORES if task.layers is None else [layer_name(n) for n in task.layers]
                self._engines[key] = OnnxEngine(folder, outputs, verdict["pack_tokens"], is_small)
            else:
                self._engines[key] = self._torch(task)
        return self._engines[key]

    def _torch(self, task: Task) -> "TorchEngine":
        from cce.models.huggingface.engines.torch_engine import TorchEngine

        remedy = "its weights do not fit, whatever --batch-tokens is; use a smaller model"
        if self.runtime.dtype == "float32":
            remedy += ", or --dtype bfloat16, which halves them"
        with self._minding_memory(remedy):
            return TorchEngine(self.location, self.profile, self.runtime, task, self._device)

    @cached_property
    def _device(self) -> str:
        if self.runtime.device != "auto":
            return self.runtime.device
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

    @cached_property
    def _may_export(self) -> bool:
        runtime = self.runtime
        is_plain = runtime.engine == "torch" or runtime.dtype != "float32"
        return not is_plain and self._device == "cpu" and self.profile.kind != "xlnet"

    def _exported(self, task: Task) -> tuple[Path, dict[str, int]] | None:
        if not self._may_export:
            return None
        from cce.models.huggingface.engines.onnx_engine import VERDICT_FILE, VERSION

        def build(folder: Path) -> None:
            from cce.models.huggingface.engines.export import export

            whole = task if task.layers is None else Task(range(self.profile.layers + 1))
            export(self._torch(whole), self.name, folder)

        try:
            prepared = folder_of(self.location, self.runtime.trust_remote_code)
            folder = prepare(prepared / f"{task.name}-{VERSION}", build)
        except OSError as error:
            note(
                f"{self.name} runs on torch: the cache cannot hold its export ({first_line(error)})"
            )
            self._may_export = False
            return None
        return folder, orjson.loads((folder / VERDICT_FILE).read_bytes())
