"""The surprisal of tokens, by the rule that suits each kind of model."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cce.messages import Error
from cce.models.huggingface.engines.batching import Reading
from cce.models.huggingface.network import Network
from cce.models.huggingface.profile import Frame
from cce.models.tokens import Tokens
from cce.stats import Floats

_IDS_AT_ONCE = 1_000_000


class Bits(NamedTuple):
    """For each token, and for the text's end. NaN where nothing was asked or can be known."""

    token: Floats  # -log2 P(token)
    word_start: Floats  # -log2 B, the probability that some word starts there


class Request(NamedTuple):
    tokens: Tokens
    wanted: Sequence[int]  # the tokens to score, ascending
    words: Sequence[range]  # words that the tokenizer cannot tell from their neighbours


class Scorer:
    def __init__(self, network: Network, frame: Frame, visible: bool, stride: int | None) -> None:
        profile = network.profile
        self.network = network
        self.scoring = "visible" if visible else profile.kind
        self._opening, self._closing = frame
        self._stride = stride
        self.capacity = (profile.window or 10**9) - len(self._opening) - len(self._closing)
        if stride and stride >= self.capacity:
            raise Error(
                f"--stride must be under {self.capacity}, the tokens that {network.name} reads"
            )

    def fits(self, tokens: Tokens) -> bool:
        return bool(self._stride) or len(tokens.ids) <= self.capacity

    def score(
        self,
        requests: Sequence[Request],
        advance: Callable[[float], None],
        steps: int,
    ) -> list[Bits]:
        """Score the wanted tokens of each text, in `steps` of progress."""
        results = [Bits(*np.full((2, len(r.tokens.ids) + 1), np.nan)) for r in requests]
        total = sum(len(request.wanted) for request in requests)
        planned = (
            (result, indexes, reading)
            for result, request in zip(results, requests, strict=True)
            for indexes, reading in self._readings(request)
        )
        for part in _in_parts(planned):
            share = steps * sum(len(indexes) for _, indexes, _ in part) / total
            token, word_start = self.network.scores(
                [reading for *_, reading in part], self.scoring == "xlnet", advance, share
            )
            offset = 0
            for result, indexes, _ in part:
                stop = offset + len(indexes)
                result.token[indexes] = 0.0 - token[offset:stop] / math.log(2)
                result.word_start[indexes] = 0.0 - word_start[offset:stop] / math.log(2)
                offset = stop
        return results

    def _window_start(self, index: int, length: int) -> int:
        """A token is scored in the first window that holds it or, if masked, the most central."""
        if not self._stride or length <= self.capacity:
            return 0
        last = math.ceil((length - self.capacity) / self._stride)
        if self.network.profile.kind == "masked":
            number = math.floor((index - (self.capacity - 1) / 2) / self._stride + 0.5)
        else:
            number = math.ceil((index + 1 - self.capacity) / self._stride)
        return min(max(number, 0), last) * self._stride

    def _readings(self, request: Request) -> Iterator[tuple[list[int], Reading]]:
        ids, wanted, profile = request.tokens.ids, request.wanted, self.network.profile
        if self.scoring in ("causal", "xlnet") and not self._opening:
            wanted = [index for index in wanted if index]  # nothing predicts the first token
        words = _word_of_each_token(request) if self.scoring == "masked" else []
        for start, in_window in groupby(wanted, lambda index: self._window_start(index, len(ids))):
            indexes = list(in_window)
            stop = min(start + self.capacity, len(ids))
            window = (*self._opening, *ids[start:stop], *self._closing)
            places = [index - start + len(self._opening) for index in indexes]
            if self.scoring == "masked":
                for index, place in zip(indexes, places, strict=True):
                    end = next((n for n in range(index, stop) if words[n] != words[index]), stop)
                    masks = (profile.mask_token or 0,) * (end - index)
                    masked = window[:place] + masks + window[place + len(masks) :]
                    yield [index], Reading(masked, [place], [ids[index]])
            elif self.scoring == "xlnet":
                for index, place in zip(indexes, places, strict=True):
                    yield [index], Reading((*window[:place], 0), [place], [ids[index]])
            else:
                if self.scoring == "causal":
                    places = [place - 1 for place in places]
                if profile.kind == "causal":  # what follows cannot matter
                    window = window[: places[-1] + 1]
                targets = [ids[index] if index < len(ids) else 0 for index in indexes]
                yield indexes, Reading(window, places, targets)


def _word_of_each_token(request: Request) -> list[object]:
    words: list[object] = list(request.tokens.encoding.word_ids)
    for word in reversed(request.words):  # the target's own end holds, if the reference overlaps it
        words[word.start : word.stop] = [word] * len(word)
    return words


_Planned = tuple[Bits, list[int], Reading]


def _in_parts(planned: Iterable[_Planned]) -> Iterator[list[_Planned]]:
    """A masked model reads a text once a token, so its readings are not all held at once."""
    part: list[_Planned] = []
    size = 0
    for entry in planned:
        part.append(entry)
        size += len(entry[2].ids)
        if size >= _IDS_AT_ONCE:
            yield part
            part, size = [], 0
    if part:
        yield part
