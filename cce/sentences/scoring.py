"""The surprisal of tokens, in windows where a text is long."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cce.arrays import Floats
from cce.messages import Error
from cce.models.expectations import LOG_PROBABILITY, LOG_WORD_START, Asked
from cce.models.language_model import Frame, LanguageModel, Passage, Planned, Reading, Request
from cce.models.tokens import Tokens

_IDS_AT_ONCE = 1_000_000


class Bits(NamedTuple):
    """For each token, and for the text's end. NaN where nothing was asked or can be known."""

    token: Floats  # -log2 P(token)
    word_start: Floats  # -log2 B, the probability that some word starts there
    columns: Floats  # all that the model gave, in nats


class Scorer:
    """Scores texts of any length with one model, in windows if it has a `stride`."""

    def __init__(
        self, model: LanguageModel, frame: Frame, asked: Asked, stride: int | None
    ) -> None:
        self.model = model
        self._frame, self._asked, self._stride = frame, asked, stride
        self.capacity = (model.window or 10**9) - len(frame.opening) - len(frame.closing)
        if stride and stride >= self.capacity:
            raise Error(
                f"--stride must be under {self.capacity}, the tokens that {model.name} reads"
            )

    def fits(self, tokens: Tokens) -> bool:
        """Whether the text can be scored: it is within the window, or there is a stride."""
        return bool(self._stride) or len(tokens.ids) <= self.capacity

    def score(
        self,
        requests: Sequence[Request],
        advance: Callable[[float], None],
        steps: int,
    ) -> list[Bits]:
        """Score the wanted tokens of each text, in `steps` of progress."""
        results = [np.full((len(r.tokens.ids) + 1, self._asked.width), np.nan) for r in requests]
        total = sum(len(request.wanted) for request in requests)
        planned = (
            (result, indexes, reading)
            for result, request in zip(results, requests, strict=True)
            for indexes, reading in self._readings(request)
        )
        for part in _in_parts(planned):
            share = steps * sum(len(indexes) for _, indexes, _ in part) / total
            readings = [reading for *_, reading in part]
            columns = self.model.scores(readings, self._asked, partial(_advance, advance, share))
            offset = 0
            for result, indexes, _ in part:
                result[indexes] = columns[offset : offset + len(indexes)]
                offset += len(indexes)
        return [
            Bits(_bits(own[:, LOG_PROBABILITY]), _bits(own[:, LOG_WORD_START]), own)
            for own in results
        ]

    def _window_start(self, index: int, length: int) -> int:
        if not self._stride or length <= self.capacity:
            return 0
        last = math.ceil((length - self.capacity) / self._stride)
        number = self.model.window_number(index, self.capacity, self._stride)
        return min(max(number, 0), last) * self._stride

    def _readings(self, request: Request) -> Iterator[Planned]:
        length = len(request.tokens.ids)
        for start, wanted in groupby(request.wanted, lambda n: self._window_start(n, length)):
            span = range(start, min(start + self.capacity, length))
            passage = Passage(request, span, list(wanted), self._frame)
            yield from (self._as_seen if self._asked.visible else self.model.readings)(passage)

    def _as_seen(self, passage: Passage) -> Iterator[Planned]:
        """BlueHat's measure: each token's probability in the output at its own place."""
        places = passage.places(passage.wanted)
        ids = self.model.needed(passage.ids, places[-1] + 1)
        yield passage.wanted, Reading(ids, places, passage.tokens(passage.wanted))


def _bits(log_probabilities: Floats) -> Floats:
    return 0.0 - log_probabilities / math.log(2)


def _advance(advance: Callable[[float], None], steps: float, share: float) -> None:
    advance(steps * share)


_Planned = tuple[Floats, list[int], Reading]


def _in_parts(planned: Iterable[_Planned]) -> Iterator[list[_Planned]]:
    """A masked model reads a text once a token, so its readings are not all held at once."""
    part: list[_Planned] = []
    size = 0
    for entry in planned:
        part.append(entry)
        size += len(entry[2].ids) + len(entry[2].source)
        if size >= _IDS_AT_ONCE:
            yield part
            part, size = [], 0
    if part:
        yield part
