"""What every source of vectors offers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cce.arrays import Array
from cce.messages import Error, quote
from cce.models.options import Embedding

Layer = int | str | None  # a text such as 9-12 is the mean of those; None is the last


class Text(NamedTuple):
    """What a model reads, and the characters in it that are the compound or the constituent."""

    text: str
    start: int
    end: int


class Batch(NamedTuple):
    """Some texts with their vectors."""

    texts: Sequence[Text]
    vectors: Sequence[Array]  # for each layer, one row a text


class Refusal(NamedTuple):
    """A text that a model cannot embed, with the end of a sentence that says why."""

    text: Text
    cause: str


class Embedder:
    """A source of vectors. A subclass has `embed`, and overrides what else differs for it."""

    paid = False
    cached = True
    reads_spans = False
    is_lookup = False  # it knows only the texts that it lists

    def __init__(self, name: str, options: Embedding) -> None:
        self.name = name
        self.prefix = options.prefix or ""
        self.layers: Sequence[Layer] = [None]
        self.settings: dict[str, object] = {}  # for the signature
        self.served: str | None = None  # the model that a server of the user's says it is

    def cache_key(self, layer: Layer) -> dict[str, object]:
        """All that decides a vector, besides its text. Stored vectors are found by this."""
        return self.settings

    def confirm_served(self, model: str) -> None:
        """Hear which model gave some of the vectors, and refuse it if another gave others."""
        if self.served not in (None, model):
            raise Error(
                f"two models answer to {self.name} at this --base-url, {quote(self.served)} and "
                f"{quote(model)}, and their vectors must not mix; give each a name of its own "
                f"with -m, or remove the stored ones with `cce cache --clear {self.name}`"
            )
        self.served = model

    def expect(self, texts: Iterable[Text], skip_unknown: bool) -> None:
        """Hear of all the texts before any is asked for."""

    def own_words(self, count: int) -> list[str]:
        """For a lookup: the first so many of its texts that hold a letter."""
        raise NotImplementedError

    def count_requests(self, texts: Sequence[Text]) -> int:
        """How many requests a service would get for these texts."""
        return 0

    def with_unknown_token(self, texts: Sequence[Text]) -> set[Text]:
        """The texts of which the model is known to read a part as its unknown token."""
        return set()

    def ending_inside_a_token(self, texts: Sequence[Text]) -> set[Text]:
        """The texts in which one token holds the span's last character and the next."""
        return set()

    def embed(self, texts: Sequence[Text], stop_at_refusal: bool) -> Iterator[Batch | Refusal]:
        """Answer for each text once, in any order, unless a refusal is to end the work."""
        raise NotImplementedError
