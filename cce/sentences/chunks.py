"""Stimuli with their tokens, some thousands of words at a time, so that memory stays flat."""

from collections.abc import Iterable, Iterator

from cce.datasets.stimuli import Stimulus
from cce.models.network import Network
from cce.models.tokens import Tokens

_CHARACTERS = 60_000


def tokenized(
    stimuli: Iterable[Stimulus], network: Network
) -> Iterator[list[tuple[Stimulus, Tokens]]]:
    def with_tokens(chunk: list[Stimulus]) -> list[tuple[Stimulus, Tokens]]:
        return list(zip(chunk, network.split([stimulus.text for stimulus in chunk]), strict=True))

    chunk: list[Stimulus] = []
    size = 0
    for stimulus in stimuli:
        chunk.append(stimulus)
        size += len(stimulus.text)
        if size >= _CHARACTERS:
            yield with_tokens(chunk)
            chunk, size = [], 0
    if chunk:
        yield with_tokens(chunk)
