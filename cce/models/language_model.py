"""What every language model offers, whatever its kind."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from cce.arrays import Array, Floats
from cce.models.expectations import Asked

if TYPE_CHECKING:
    from cce.models.tokens import Tokens

Ids = tuple[int, ...]


class Frame(NamedTuple):
    """The special tokens around a text."""

    opening: Sequence[int] = ()
    closing: Sequence[int] = ()


class Reading(NamedTuple):
    """A request for the probability of `tokens[i]` in the output at `positions[i]` of `ids`."""

    ids: Ids
    positions: Sequence[int]
    tokens: Sequence[int]
    source: Ids = ()  # for an encoder, where `ids` are for its decoder


@dataclass
class Request:
    """A text, and which of its tokens to score."""

    tokens: Tokens
    wanted: Sequence[int]  # ascending; the text's length stands for its end
    words: Sequence[range]  # words that the tokenizer cannot tell from their neighbours
    source: Ids = ()

    @cached_property
    def word_of_token(self) -> list[object]:
        """For each token, a value that the other tokens of its word share."""
        words: list[object] = list(self.tokens.encoding.word_ids)
        for word in reversed(self.words):  # the target's end holds, if the reference overlaps it
            words[word.start : word.stop] = [word] * len(word)
        return words


class Passage(NamedTuple):
    """As much of a text as a model reads at once, and the tokens to score in it."""

    request: Request
    span: range  # of the text's tokens
    wanted: list[int]
    frame: Frame

    @property
    def ids(self) -> Ids:
        """What the model is given: the span's tokens in their frame."""
        own = self.request.tokens.ids[self.span.start : self.span.stop]
        return (*self.frame.opening, *own, *self.frame.closing)

    @property
    def predictable(self) -> list[int]:
        """The wanted tokens that have something before them."""
        return [index for index in self.wanted if index or self.frame.opening]

    def places(self, indexes: Sequence[int]) -> list[int]:
        """Where these tokens of the text stand in `ids`."""
        return [index - self.span.start + len(self.frame.opening) for index in indexes]

    def tokens(self, indexes: Sequence[int]) -> list[int]:
        """The ids of these tokens of the text. Any id will do for its end."""
        ids = self.request.tokens.ids
        return [ids[index] if index < len(ids) else 0 for index in indexes]


Planned = tuple[list[int], Reading]  # a reading, with the tokens of the text that it scores


class ChatTemplate(Protocol):
    """A model's way to write a user's turn and the reply."""

    label: str  # for the signature
    turns: tuple[str, str]  # what stands before the user's text, and between that and the reply

    def split(self, texts: Sequence[str]) -> list[Tokens]:
        """The tokens of texts that were framed with `turns`."""


class LanguageModel(Protocol):
    """A model that reads tokens, and gives their hidden states or their probabilities."""

    name: str
    scoring: str  # its rule for a token's surprisal, as the signature names it
    reads_ahead: bool  # what follows a token can change its state and its score
    predicts_word_ends: bool  # only at the next token, so the boundary correction applies
    reads_source: bool  # the context goes to an encoder, apart from the text
    depth: int  # its layers, besides the embedding layer
    window: int | None  # the most tokens that it reads at once
    unknown_token: int | None
    word_mark: str | None  # the character that a token begins with when it starts a word

    @property
    def settings(self) -> dict[str, object]:
        """The model's part of a signature."""

    @property
    def frame(self) -> Frame:
        """The tokens before and after a sentence that is measured."""

    def label(self, special_tokens: Sequence[int]) -> str:
        """Tokens as a signature has them, such as endoftext@50256."""

    def split(self, texts: Sequence[str]) -> list[Tokens]:
        """The tokens of each text."""

    def chat(self) -> ChatTemplate:
        """Its chat template. It is an error if it has none."""

    def predictor(self) -> LanguageModel:
        """The part of it that gives probabilities. It is an error if it has none."""

    def source(self, context: str) -> Ids:
        """What its encoder reads, if it `reads_source`."""

    def spell(self, token: int) -> str:
        """A token as readable text, without the space before it."""

    def needed(self, ids: Ids, stop: int) -> Ids:
        """As much of a sequence as decides the outputs before `stop`."""

    def window_number(self, index: int, capacity: int, stride: int) -> int:
        """Which of the windows that start every `stride` tokens is best for scoring a token."""

    def readings(self, passage: Passage) -> Iterator[Planned]:
        """What it must read to give the surprisal of the wanted tokens."""

    def scores(
        self, readings: Sequence[Reading], asked: Asked, advance: Callable[[float], None]
    ) -> Floats:
        """For each token of the readings, a row with the columns of `expectations`.

        `advance` hears the share of the work that each batch was.
        """

    def states[T](
        self,
        sequences: Sequence[Ids],
        layers: Sequence[int],
        reduce: Callable[[list[int], list[Array]], T],
    ) -> Iterator[T]:
        """For each batch, `reduce` of its indexes and its states at the layers, which ascend."""
