"""What runs a forward pass, and what it is asked to compute."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from cce.models.batching import Feed
from cce.models.pooling import Array

SCORES = ("log_probability", "log_word_start")


def layer_name(layer: int) -> str:
    return f"layer_{layer}"


@dataclass(frozen=True)
class Task:
    layers: Sequence[int] | None = None  # hidden states at these layers, or else token scores
    word_starts: Callable[[], list[int]] = list
    hide_last: bool = False

    @property
    def name(self) -> str:
        return "scores" if self.layers is None else "states"


class Engine(Protocol):
    batch_tokens: int
    pack_tokens: int  # 0 unless it was checked to read prefix trees
    workers: int

    def run(self, feed: Feed) -> list[Array]: ...
