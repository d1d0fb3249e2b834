"""Surprisal for a corpus with one word a row, such as reading times."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from cce.datasets.stimuli import Stimulus
from cce.messages import quote
from cce.models.options import Runtime
from cce.sentences.options import Scoring
from cce.sentences.surprisal import Measurer
from cce.streams.fields import enter
from cce.streams.groups import hashable
from cce.streams.options import Shard
from cce.streams.records import Record, Skipper, is_number
from cce.streams.shapes import Shape
from cce.streams.spool import Spool

TextKey = tuple[Any, ...]


class Layout(NamedTuple):
    """The columns that hold the word, say which text it is in, and give its place there."""

    words: str
    text_by: tuple[str, ...]
    order: str

    def shape(self) -> Shape:
        needed = (self.words, *self.text_by, self.order)
        remedy = "--words, --text-by and --order take the names of columns"
        return Shape((needed,), remedy, texts=(self.words,), labels=self.text_by)


class _Texts:
    """The distinct words of a corpus by text and position, however many rows repeat them."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.words: dict[TextKey, dict[int, tuple[str, str]]] = {}  # each with where it first stood

    def place(self, row: Record) -> Record:
        """Note the row's word. What comes back is the row with its text and position."""
        column, text_by, order = self._layout
        key = (hashable(row.get("dataset")), *(hashable(row.require(name)) for name in text_by))
        word = " ".join(str(row.require(column)).split())
        if not word:
            raise row.error(f"{quote(column)} is blank")
        text = self.words.setdefault(key, {})
        position = row.require(order)
        if not is_number(position) or position % 1:
            raise row.error(f"{quote(order)} is {quote(position)}, where a whole number is needed")
        first, where = text.setdefault(position, (word, row.where))
        if first != word:
            raise row.error(
                f"{order} {position} is {quote(word)} here but {quote(first)} at {where}; "
                "if these are different texts, --text-by must tell them apart"
            )
        return Record({"text": key, "position": position, "row": row})

    def stimulus(self, key: TextKey) -> Stimulus:
        text = self.words[key]
        positions = sorted(text)
        for before, position in pairwise(positions):
            if position != before + 1:
                raise Record(where=text[position][1]).error(
                    f"{self._layout.order} jumps from {before} to {position}, so a word of the "
                    "text is missing"
                )
        words = " ".join(text[position][0] for position in positions)
        return Stimulus(Record({"text": words, "key": key}, text[positions[0]][1]))

    def by_position(self, key: TextKey, scores: list[dict[str, Any]]) -> dict[int, dict[str, Any]]:
        """A row may hold several words, as a region does. Their scores add up."""
        text = self.words[key]
        positions = sorted(text)
        ends = accumulate((len(text[position][0].split()) for position in positions), initial=0)
        return {
            position: _total(scores[start:end])
            for position, (start, end) in zip(positions, pairwise(ends), strict=True)
        }


def _total(scores: list[dict[str, Any]]) -> dict[str, Any]:
    values = [score["surprisal"] for score in scores]
    total = {
        "surprisal": None if None in values else sum(values),
        "n_tokens": sum(score["n_tokens"] for score in scores),
    }
    return total | ({"unknown_token": True} if any("unknown_token" in s for s in scores) else {})


def corpus_surprisal(
    rows: Iterable[Record],
    layout: Layout,
    models: Sequence[str],
    options: Scoring,
    runtime: Runtime,
    shard: Shard,
    skipper: Skipper,
) -> Iterator[Record]:
    """The same rows in the same order, with `surprisal`. A shard takes whole texts."""
    texts = _Texts(layout)
    # To skip one row would change the text for the rest, so only whole texts can be skipped.
    spool = Spool(map(texts.place, enter(rows, "surprisal")))
    keys = list(texts.words)
    stimuli = list(skipper.map(texts.stimulus, [keys[index] for index in shard.rows(len(keys))]))
    for model in models if stimuli else ():
        measurer = Measurer(model, runtime, options, "word")
        scores = {
            stimulus.record["key"]: texts.by_position(stimulus.record["key"], results)
            for stimulus, results in measurer.measure(stimuli, len(stimuli), skipper)
        }
        for placed in spool:
            if text := scores.get(tuple(placed["text"])):
                yield Record(placed["row"] | text[placed["position"]] | measurer.fields)
