"""What a model expected at a place: a few numbers in place of its whole distribution."""

from typing import NamedTuple

import numpy as np

from cce.arrays import Array, Codes, Floats, blocks, largest

# The columns of a token's scores. The likeliest tokens follow, and then their probabilities.
LOG_PROBABILITY, LOG_WORD_START, ENTROPY, RANK, TOP = range(5)
_ROWS_AT_ONCE = 16  # which stay in the processor's cache


class Asked(NamedTuple):
    """What is wanted at each token, besides its log probability."""

    visible: bool = False  # nothing is hidden from the model
    word_starts: bool = False  # the log probability that any word starts there
    entropy: bool = False
    rank: bool = False
    top: int = 0

    @property
    def needs_distribution(self) -> bool:
        """Whether every token's probability is read."""
        return bool(self.entropy or self.rank or self.top)

    @property
    def width(self) -> int:
        """The number of columns."""
        return TOP + 2 * self.top if self.needs_distribution else ENTROPY


def describe(log_p: Array, places: Codes, observed: Array, asked: Asked) -> Floats:
    """The columns from ENTROPY on, in nats, for tokens that came at these rows of `log_p`."""
    columns = np.zeros((len(places), asked.width))
    for block in blocks(len(places), _ROWS_AT_ONCE):
        rows = log_p[places[block]]
        if asked.entropy:
            np.maximum(rows, -1e4, out=rows)  # 0 times minus infinity would be no number
            columns[block, ENTROPY] = -(np.exp(rows) * rows).sum(axis=1)
        if asked.rank:
            columns[block, RANK] = 1 + np.count_nonzero(rows > observed[block, None], axis=1)
        if asked.top:
            best = largest(rows, asked.top)
            chances = np.exp(np.take_along_axis(rows, best, axis=1))
            for start, values in ((TOP, best), (TOP + asked.top, chances)):
                columns[block, start : start + values.shape[1]] = values
    return columns[:, ENTROPY:]
