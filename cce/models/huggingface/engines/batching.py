"""Sequences into batches of one length. Only prefix trees are padded: they hide what follows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from cce.models.language_model import Ids, Reading

Feed = dict[str, NDArray[np.int64]]
# Sentences that start alike share one row, of up to this many tokens. A longer row would share
# more, but the cost of attention grows with the square of its length.
PACK_TOKENS = 192
# To read a token again costs about as much as attention does for so many pairs of tokens.
_PAIRS_A_TOKEN = 3000


@dataclass
class Row:
    """One row of a batch: a sequence, or a prefix tree of several in depth-first order."""

    ids: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)  # a token is seen by those from it up to here
    places: list[int] = field(default_factory=list)  # for each score: where it is read,
    tokens: list[int] = field(default_factory=list)  # of which token,
    slots: list[int] = field(default_factory=list)  # and its place among all the results
    source: Ids = ()  # for an encoder, where `ids` are for its decoder

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths that the rows of one batch must share."""
        return len(self.ids), len(self.source)


def by_shape(
    shapes: Sequence[tuple[int, ...]], batch_tokens: int, pad_up_to: int = 0, most_padding: int = 0
) -> list[list[int]]:
    """Indexes in batches, the largest first, so that the workers end together.

    A batch whose rows have up to `pad_up_to` tokens may also take shorter ones, until it needs
    `most_padding` tokens to fill them out.
    """
    batches: list[list[int]] = []
    own: tuple[int, ...] = ()  # the shape of the latest batch
    room = padding = 0
    for index in sorted(range(len(shapes)), key=shapes.__getitem__, reverse=True):
        shape = shapes[index]
        padding += sum(own) - sum(shape)
        fits = shape == own or (sum(own) <= pad_up_to and padding <= most_padding)
        if not (room and fits):
            batches.append([])
            own, room, padding = shape, max(1, batch_tokens // sum(shape)), 0
        batches[-1].append(index)
        room -= 1
    return sorted(batches, key=lambda batch: -tokens_in(batch, shapes))


def tokens_in(batch: Sequence[int], shapes: Sequence[tuple[int, ...]]) -> int:
    """With its padding. The first row is the longest."""
    return len(batch) * sum(shapes[batch[0]])


def rows(readings: Sequence[Reading], pack_tokens: int) -> list[Row]:
    """Lay out the readings so that equal sequences, and up to `pack_tokens` openings, run once."""
    first_slots = np.cumsum([0, *(len(reading.tokens) for reading in readings)]).tolist()
    laid_out: list[Row] = []
    previous: Ids = ()
    path: list[int] = []  # the place in the row of each token of the latest sequence
    for index in sorted(range(len(readings)), key=lambda n: (readings[n].source, readings[n].ids)):
        ids, positions, tokens, source = readings[index]
        if ids != previous or source != laid_out[-1].source:
            shared = _shared_length(previous, ids) if pack_tokens else 0
            length = len(laid_out[-1].ids) if laid_out else 0
            is_full = length + len(ids) - shared > pack_tokens
            if is_full or length**2 >= shared * _PAIRS_A_TOKEN:
                laid_out.append(Row(source=source))
                shared = 0
            row = laid_out[-1]
            path[shared:] = range(len(row.ids), len(row.ids) + len(ids) - shared)
            row.ids += ids[shared:]
            row.positions += range(shared, len(ids))
            row.ends += [len(row.ids)] * (len(ids) - shared)
            for place in path[:shared]:
                row.ends[place] = len(row.ids)
            previous = ids
        row.places += [path[position] for position in positions]
        row.tokens += tokens
        row.slots += range(first_slots[index], first_slots[index + 1])
    return laid_out


def _shared_length(first: Ids, second: Ids) -> int:
    return sum(
        1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    )


def feed(batch: Sequence[Row]) -> Feed:
    """The inputs of the scoring program. The first row is the longest."""
    length = len(batch[0].ids)

    def padded(values: list[int], filler: int) -> list[int]:
        return values + [filler] * (length - len(values))

    places = [number * length + place for number, row in enumerate(batch) for place in row.places]
    picks, pick_of_score = np.unique(places, return_inverse=True)
    inputs = {
        "ids": [padded(row.ids, row.ids[0]) for row in batch],
        "positions": [padded(row.positions, 0) for row in batch],
        "ends": [padded(row.ends, length) for row in batch],
        "source": [row.source for row in batch],
        "picks": picks,
        "pick_of_score": pick_of_score,
        "tokens": [token for row in batch for token in row.tokens],
    }
    return {name: np.asarray(values, np.int64) for name, values in inputs.items()}
