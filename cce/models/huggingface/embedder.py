"""Vectors from a Hugging Face model that runs on this machine."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cce.arrays import Array
from cce.messages import Error
from cce.models.embedder import Batch, Embedder, Layer, Refusal, Text
from cce.models.huggingface.opening import open_network
from cce.models.huggingface.pooling import apply_step, pool
from cce.models.huggingface.profile import STEPS_FILE, Modules
from cce.models.language_model import Frame, Ids
from cce.models.options import Embedding
from cce.scripts import is_unspaced
from cce.values import layer_range

if TYPE_CHECKING:
    from cce.models.tokens import Tokens

_MODES = {"cls": "cls", "mean": "mean", "last": "lasttoken", "span": "mean"}
_LONGEST_WORD = 100  # WordPiece reads a longer one as its unknown token


class LocalEmbedder(Embedder):
    """Pools a model's token states, by its own modules or as the options say."""

    reads_spans = True

    def __init__(self, name: str, options: Embedding) -> None:
        super().__init__(name, options)
        self._network = network = open_network(name, options.runtime)
        profile = network.profile
        pooling = options.pooling or ("span" if options.is_framed else None)
        if pooling is None and not profile.are_modules_known:
            raise Error(
                f"the downloaded files of {name} do not show whether it has sentence-transformers "
                "modules, which decide its vectors, and Hugging Face cannot be asked; run this "
                "once online, or choose a --pooling"
            )
        if pooling is None and profile.modules:
            self._pooling, self._modules = "modules", profile.modules
            if self._modules.unsupported:
                raise Error(
                    f"{name} uses {self._modules.unsupported}, which cce cannot run; "
                    "choose a --pooling, or bring its vectors as static:FILE"
                )
        else:
            self._pooling = pooling or network.default_pooling
            self._modules = Modules([_MODES[self._pooling]])
        if self._pooling == "cls" and not network.first_token_sees_text:
            raise Error(f"{name} reads left to right, so --pooling cls would not see the text")
        self._window = min(filter(None, [profile.window, self._modules.window]), default=None)
        self.prefix = self._modules.prompt if options.prefix is None else options.prefix
        wording = self.prefix + (options.template or "")
        self._specials_are_text = not any(s in wording for s in profile.special_tokens)
        self._frame = self._choose_frame()
        if options.layers:
            runs = {run for layer in options.layers for run in self._runs(layer)}
            self.layers = [
                f"{run[0]}-{run[-1]}" if run[1:] else run[0]
                for run in sorted(runs, key=lambda run: (len(run) > 1, run[0], len(run)))
            ]
        is_first = wording.startswith("{}") if options.template else not wording
        self._adds_space = profile.needs_space and is_first and self._pooling != "modules"
        self.settings = network.settings | {
            "pooling": self._pooling,
            "space": "before" if self._adds_space else None,
        }
        self.settings |= network.frame_settings(self._frame)

    def _choose_frame(self) -> Frame:
        network = self._network
        if self._pooling != "modules":
            return network.embedding_frame
        if network.runtime.start_token is not None:
            raise Error(
                f"the modules of {self.name} frame its texts, so --start-token needs a --pooling"
            )
        return network.profile.tokenizer_frame

    def _split(self, texts: Sequence[str]) -> list[Tokens]:
        return self._network.splitter(self._specials_are_text)(texts)

    def _runs(self, layer: Layer) -> list[range]:
        """For each record that this value of `--layer` asks for, the layers that it averages."""
        every = range(self._network.profile.layers + 1)
        if layer == "all":
            return [every[n : n + 1] for n in every]
        ends = layer_range(layer) or (int(-1 if layer is None else layer),) * 2
        if outside := [n for n in ends if not -len(every) <= n < len(every)]:
            raise Error(f"{self.name} has no layer {outside[0]}; it has 0 to {every[-1]}")
        if not (run := range(every[ends[0]], every[ends[1]] + 1)):
            raise Error(f"--layer {layer} runs backwards; put the lower layer first")
        return [run]

    def cache_key(self, layer: Layer) -> dict[str, object]:
        """The settings, with the model's whole version, the layer and the precision."""
        settings = {name: value for name, value in self.settings.items() if value is not None}
        del settings["model"]  # the cache has its name, and the key its whole version
        return settings | {
            "version": self._network.location.version,
            "layer": self._network.profile.layers if layer is None else layer,
            "dtype": self._network.runtime.dtype,
            "special_tokens_are_text": self._specials_are_text,
        }

    @cached_property
    def _weights(self) -> dict[str, Array]:
        if not any(step["type"] in ("Dense", "LayerNorm") for step in self._modules.steps):
            return {}
        from safetensors.numpy import load_file

        return load_file(self._network.folder / STEPS_FILE)

    def with_unknown_token(self, texts: Sequence[Text]) -> set[Text]:
        """The texts of which the tokenizer reads a part as its unknown token."""
        profile = self._network.profile
        if profile.unknown_token is None:
            return set()
        # Most texts are cleared without the tokenizer, which would slow a run from the cache.
        is_known = frozenset(profile.known_characters).issuperset
        doubtful = [t for t in texts if len(t.text) > _LONGEST_WORD or not is_known(t.text)]
        split = self._split([text.text for text in doubtful]) if doubtful else []
        pairs = zip(doubtful, split, strict=True)
        return {text for text, tokens in pairs if profile.unknown_token in tokens.ids}

    def ending_inside_a_token(self, texts: Sequence[Text]) -> set[Text]:
        """The texts in which one token holds the span's last character and the next."""
        pairs = zip(texts, self._split([text.text for text in texts]) if texts else (), strict=True)
        return {text for text, tokens in pairs if tokens.straddles(text.end)}

    def embed(self, texts: Sequence[Text], stop_at_refusal: bool) -> Iterator[Batch | Refusal]:
        """Refuse the texts that are too long or empty, and embed the rest in batches."""
        opening, closing = self._frame
        split = self._split
        # sentence-transformers counts a prompt's tokens from the prompt alone.
        skips_prompt = self.prefix and not self._modules.include_prompt
        first = len(opening) + len(split([self.prefix])[0].ids) if skips_prompt else 0
        # A compound and its parts may stand in one sentence, which is read once.
        spans: dict[Ids, dict[Text, tuple[int, int]]] = {}
        is_refused = False
        read = list(map(_after_space, texts)) if self._adds_space else texts
        for text, place, tokens in zip(texts, read, split([t.text for t in read]), strict=True):
            ids = (*opening, *tokens.ids, *closing)
            pooled = range(first, len(ids))
            if self._pooling == "span":
                own = tokens.covering(place.start, place.end)
                pooled = range(len(opening) + own.start, len(opening) + own.stop)
            if self._window and len(ids) > self._window:
                cause = f"has {len(ids):,} tokens, and {self.name} reads {self._window:,}"
            elif not tokens.ids or not pooled:
                cause = f"has no characters that {self.name} reads"
            else:
                spans.setdefault(ids, {})[text] = (pooled.start, pooled.stop)
                continue
            is_refused = True
            yield Refusal(text, cause)
        if not (stop_at_refusal and is_refused):
            yield from self._pooled(list(spans), list(spans.values()))

    def _pooled(
        self, sequences: list[Ids], spans: list[dict[Text, tuple[int, int]]]
    ) -> Iterator[Batch]:
        runs = [run for layer in self.layers for run in self._runs(layer)]
        depths = sorted({depth for run in runs for depth in run})

        def reduce(batch: list[int], states: list[Array]) -> Batch:
            texts = [text for index in batch for text in spans[index]]
            ranges = np.array([span for index in batch for span in spans[index].values()])
            rows = [row for row, index in enumerate(batch) for _ in spans[index]]
            at = dict(zip(depths, states, strict=True))
            means = (
                sum(map(at.__getitem__, run)) / len(run) if run[1:] else at[run[0]] for run in runs
            )
            own = slice(None) if len(rows) == len(batch) else rows
            return Batch(texts, [self._vectors(np.asarray(mean)[own], ranges) for mean in means])

        return self._network.states(sequences, depths, reduce)

    def _vectors(self, states: Array, ranges: np.ndarray) -> Array:
        vectors = np.hstack([pool(mode, states, ranges) for mode in self._modules.poolings])
        for step in self._modules.steps:
            vectors = apply_step(step, self._weights, vectors)
        return vectors


def _after_space(text: Text) -> Text:
    """A compound or a part that opens its text, as it would stand in running text."""
    if text.start or is_unspaced(text.text[0]):
        return text
    return Text(" " + text.text, 1, text.end + 1)
