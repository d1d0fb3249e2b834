"""What all kinds of Hugging Face model share. The kinds themselves are in kinds/."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cce.arrays import Array, Floats
from cce.messages import Error
from cce.models.expectations import Asked
from cce.models.huggingface.engines.engine import SCORES, Model, NoProbabilities, Task
from cce.models.huggingface.locate import Location
from cce.models.huggingface.prepared import folder_of
from cce.models.huggingface.profile import TOKENIZER_FILE, Architecture, Modules, Profile
from cce.models.huggingface.runner import Runner
from cce.models.language_model import ChatTemplate, Frame, Ids, Passage, Planned, Reading
from cce.models.options import Runtime

if TYPE_CHECKING:
    from cce.models.tokens import TextSplitter, Tokens


class Network:
    """A `LanguageModel` from Hugging Face. As it stands here, it is an encoder with no head."""

    scoring = "none"
    head_class: str | None = None  # transformers' Auto class that has its language-model head
    reads_ahead = True
    predicts_word_ends = False
    reads_source = False
    takes_start_token = False
    needs_mask_token = False
    hides_last_token = False  # a reading's last token is the one predicted, unseen
    first_token_sees_text = True
    opens_with_class_token = False  # even if its tokenizer does not call it that
    is_exportable = True

    def __init__(
        self, location: Location, profile: Profile, folder: Path, runtime: Runtime
    ) -> None:
        self.location, self.profile, self.folder, self.runtime = location, profile, folder, runtime
        self.name, self.depth, self.window = location.name, profile.layers, profile.window
        self.unknown_token, self.word_mark = profile.unknown_token, profile.word_mark
        if runtime.start_token is not None and not self.takes_start_token:
            raise Error(f"--start-token is for causal models, and {self.name} is not one")
        self._splitters: dict[bool, TextSplitter] = {}

    @staticmethod
    def recognises(model: Architecture) -> bool:
        """Whether a model is of this kind."""
        raise NotImplementedError

    @staticmethod
    def own_modules(
        found: Modules | None, load: Callable[[], Any]
    ) -> tuple[Modules | None, dict[str, Array]]:
        """The modules that make its vector, given those `found` in its files, and new weights."""
        return found, {}

    @staticmethod
    def text_part(model: Any) -> Any:
        """The part of what transformers loaded that reads text."""
        return model

    @property
    def default_pooling(self) -> str:
        """How it makes one vector of a text, if it has no modules."""
        return "cls" if self.profile.has_class_token else "mean"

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

    @property
    def frame(self) -> Frame:
        """The tokens before and after a sentence that is measured."""
        return self.profile.tokenizer_frame

    @property
    def embedding_frame(self) -> Frame:
        """The tokens before and after a text that is embedded without modules."""
        return self.profile.tokenizer_frame

    def frame_settings(self, frame: Frame) -> dict[str, object]:
        """What an embedding's signature says of its frame, where cce had a choice."""
        return {}

    def label(self, special_tokens: Sequence[int]) -> str:
        """Tokens as a signature has them, such as endoftext@50256."""
        names = {number: text for text, number in self.profile.special_tokens.items()}
        labels = (f"{names.get(n, 'token').strip('<>[]|')}@{n}" for n in special_tokens)
        return ":".join(labels) or "none"

    def splitter(self, special_tokens_are_text: bool = True) -> TextSplitter:
        """Its tokenizer."""
        if special_tokens_are_text not in self._splitters:
            from cce.models.tokens import TextSplitter

            file = self.folder / TOKENIZER_FILE
            self._splitters[special_tokens_are_text] = TextSplitter(file, special_tokens_are_text)
        return self._splitters[special_tokens_are_text]

    def split(self, texts: Sequence[str]) -> list[Tokens]:
        """The tokens of each text."""
        return self.splitter()(texts)

    def chat(self) -> ChatTemplate:
        """Its chat template. It is an error if it has none."""
        raise Error(
            "--chat needs a causal model with a chat template that writes the turns as they "
            f"are, and {self.name} is not one"
        )

    def predictor(self) -> Network:
        """The part of it that gives probabilities. It is an error if it has none."""
        if self.profile.attention == "bidirectional":
            raise NoProbabilities(
                f"{self.name} is a decoder that is set to bidirectional attention: it sees the "
                "word that it should predict, so it gives no surprisal"
            )
        if self.profile.no_head:
            raise NoProbabilities(
                f"{self.name} has no trained language-model head: {self.profile.no_head}"
            )
        return self

    def source(self, context: str) -> Ids:
        """What its encoder reads, if it `reads_source`."""
        opening, closing = self.profile.tokenizer_frame
        return (*opening, *self.split([context])[0].ids, *closing)

    def spell(self, token: int) -> str:
        """A token as readable text, without the space before it."""
        return self.splitter().spell(token)

    def word_starts(self) -> list[int]:
        """The tokens that show that the word before them has ended."""
        return self.splitter().word_starts(self.word_mark if self.predicts_word_ends else None)

    def needed(self, ids: Ids, stop: int) -> Ids:
        """As much of a sequence as decides the outputs before `stop`."""
        return ids if self.reads_ahead else ids[:stop]

    def window_number(self, index: int, capacity: int, stride: int) -> int:
        """The first window that holds the token, where it has the most text before it."""
        return math.ceil((index + 1 - capacity) / stride)

    def readings(self, passage: Passage) -> Iterator[Planned]:
        """What it must read to give the surprisal of the wanted tokens."""
        raise NotImplementedError

    def scores(
        self, readings: Sequence[Reading], asked: Asked, advance: Callable[[float], None]
    ) -> Floats:
        """For each token of the readings, a row with the columns of `expectations`."""
        outputs = len(SCORES) if asked.needs_distribution else 1 + asked.word_starts
        task = Task(None, self.word_starts, self.hides_last_token and not asked.visible, outputs)
        return self.runner.scores(readings, task, asked, advance)

    def states[T](
        self,
        sequences: Sequence[Ids],
        layers: Sequence[int],
        reduce: Callable[[list[int], list[Array]], T],
    ) -> Iterator[T]:
        """For each batch, `reduce` of its indexes and its states at the layers, which ascend."""
        return self.runner.states(sequences, layers, reduce)

    def prepare(self) -> None:
        """Fetch its weights, and make its exports: of states and, if it has a head, of scores."""
        self.runner.engines.prepare(Task([self.depth]))
        with suppress(NoProbabilities):
            predictor = self.predictor()
            predictor.runner.engines.prepare(
                Task(None, predictor.word_starts, predictor.hides_last_token)
            )

    @cached_property
    def runner(self) -> Runner:
        """What runs its batches."""
        location, profile, runtime = self.location, self.profile, self.runtime
        # The runner holds no reference to this object, so that both go as soon as it does.
        load = partial(_load, location, profile, runtime, type(self))
        is_causal = not self.reads_ahead and not self.reads_source
        model = Model(self.name, self.depth, self.window, is_causal, load, self.reads_source)
        folder = folder_of(location, runtime.trust_remote_code)
        return Runner(model, runtime, folder, self.is_exportable)


def _load(
    location: Location, profile: Profile, runtime: Runtime, kind: type[Network], with_head: bool
) -> Any:
    from cce.models.huggingface.loading import load_model

    return load_model(location, profile, runtime, kind.head_class, with_head, kind.text_part)
