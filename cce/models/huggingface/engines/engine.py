"""What runs a forward pass, and what it is asked to compute."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from cce.arrays import Array, Codes, blocks
from cce.messages import Error
from cce.models.huggingface.engines.batching import Feed

# A run takes the first few of these, and pays nothing for the others.
SCORES = ("log_probability", "log_word_start", "log_distribution")
PICKED = "picked"  # the states that scores are read from


class NoProbabilities(Error):
    """The model gives vectors only."""


def layer_name(layer: int) -> str:
    """What an export calls this layer's output."""
    return f"layer_{layer}"


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA and NumPy have an exception for this. The others say it in words."""
    words = "out of memory|(can't|cannot|failed to) allocate memory|bad.alloc"
    return isinstance(error, MemoryError) or bool(re.search(words, str(error), re.IGNORECASE))


class Model(NamedTuple):
    """What an engine needs to know of a model, whatever its kind."""

    name: str
    depth: int
    window: int | None
    is_causal: bool  # no token sees a later one, so sentences can share their openings
    load: Callable[[bool], Any]  # the torch module, with its head or without
    reads_source: bool = False  # besides the tokens that it predicts


@contextmanager
def minding_memory(model: Model, remedy: str) -> Iterator[None]:
    """Turn a lack of memory into an error that says what to do."""
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise Error(f"{model.name} ran out of memory; {remedy}") from None


@dataclass(frozen=True)
class Task:
    """What a forward pass is to give."""

    layers: Sequence[int] | None = None  # hidden states at these layers, or else token scores
    word_starts: Callable[[], list[int]] = list
    hide_last: bool = False
    scores: int = len(SCORES)  # how many of those

    @property
    def outputs(self) -> tuple[str, ...]:
        """Their names."""
        return SCORES[: self.scores] if self.layers is None else tuple(map(layer_name, self.layers))

    @property
    def name(self) -> str:
        """That of the export that does it."""
        return "scores" if self.layers is None else "states"


class Engine(Protocol):
    """Runs batches through a model."""

    batch_tokens: int
    batch_cost: int  # one more batch takes as long as so many tokens
    pack_tokens: int  # 0 unless it was checked to read prefix trees
    picks_at_once: int  # each is a row as wide as the vocabulary

    def start(self, sizes: Sequence[int]) -> int:
        """Get ready for batches of so many tokens each, and say how many may run at once."""

    def run(self, feed: Feed) -> list[Any]:
        """The states of one batch: at the task's layers or, for scores, those picked."""

    def read(self, feed: Feed) -> list[Array]:
        """The task's scores, from some picked states."""


def scores_in_blocks(engine: Engine, feed: Feed) -> Iterator[tuple[Codes, Codes, list[Array]]]:
    """For each block of a batch's picks: which tokens it scores, their rows, and the outputs."""
    [picked], picks = engine.run(feed), feed["pick_of_score"]
    count = math.ceil(len(picked) / engine.picks_at_once)
    for block in blocks(len(picked), math.ceil(len(picked) / count)):
        own = np.flatnonzero((block.start <= picks) & (picks < block.stop))
        rows = picks[own] - block.start
        part = {PICKED: picked[block], "pick_of_score": rows, "tokens": feed["tokens"][own]}
        yield own, rows, engine.read(part)
