"""The texts of a corpus with one word or region a row, such as reading times."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from cce.datasets.options import CONTEXT, Wording
from cce.datasets.stimuli import Stimulus, cell_text, context_of
from cce.messages import note, quote
from cce.records.fields import fold
from cce.records.groups import hashable
from cce.records.record import Record, is_number
from cce.records.shapes import Shape

TEXT_NUMBER = "--text"  # a row has this field until it is placed, if nothing else marks its text
TextKey = tuple[Any, ...]  # the data set, then the values of --text-by
_ORDER_NAMES = (
    "zone",
    "region_number",
    "order",
    "pos",
    "position",
    "word_number",
    "word_position",
    "wnum",
    "ia_id",
)


class Layout(NamedTuple):
    """The columns that hold the word, say which text it is in, and give its place there."""

    words: str
    text_by: tuple[str, ...]
    order: str | None
    has_regions: bool = False  # which may be empty

    def shape(self) -> Shape:
        """What a table with this layout must have."""
        needed = (self.words, *self.text_by, *filter(None, [self.order]))
        flag = "--regions" if self.has_regions else "--words"
        remedy = f"{flag}, --text-by and --order take the names of columns"
        word = (self.words,)
        return Shape(
            (needed,), remedy, ("context",), texts=word, verbatim=word, labels=self.text_by
        )


class Corpus:
    """The distinct words of a corpus by text and position, however many rows repeat them."""

    def __init__(self, layout: Layout, wording: Wording) -> None:
        self._layout, self._wording = layout, wording
        self.texts: dict[TextKey, dict[int, tuple[str, str]]] = {}  # each with where it first stood
        self._contexts: dict[TextKey, str] = {}
        self._starts: dict[Any, int] = {}  # the lowest position in each data set
        self._latest: dict[TextKey, int] = {}  # of a column that is named like an order
        self._may_be_unordered = not layout.order

    def place(self, row: Record) -> Record:
        """Note the row's word. What comes back is the row with its text and position."""
        column, text_by, order, has_regions = self._layout
        key = (hashable(row.get("dataset")), *(hashable(row.require(name)) for name in text_by))
        word = cell_text(row, column) if has_regions else str(row.require(column))
        if not word.strip() and not (has_regions and column in row):
            raise row.error(f"{quote(column)} is blank")
        text = self.texts.setdefault(key, {})
        position = row.require(order) if order else len(text)
        if not is_number(position) or position % 1:
            raise row.error(f"{quote(order)} is {quote(position)}, where a whole number is needed")
        first, where = text.setdefault(position, (word, row.where))
        if first != word and first.split() != word.split():
            raise row.error(
                f"{order} {position} is {quote(word)} here but {quote(first)} at {where}; "
                "if these are different texts, --text-by must tell them apart"
            )
        context = context_of(row, self._wording)
        if context and self._contexts.setdefault(key, context) != context:
            raise row.error("this text has two contexts; --text-by must tell them apart")
        row.pop(CONTEXT, None)
        row.pop(TEXT_NUMBER, None)
        if self._may_be_unordered:
            self._note_disorder(row, key)
        self._starts[key[0]] = min(position, self._starts.get(key[0], position))
        return Record({"text": key, "position": position, "row": row}, row.where)

    def _note_disorder(self, row: Record, key: TextKey) -> None:
        name = next((name for name in row if fold(name) in _ORDER_NAMES), "")
        if not is_number(value := row.get(name, "")):
            return
        if value <= self._latest.get(key, value - 1):
            self._may_be_unordered = False
            note(
                f"{row.where}: the words are read in the file's order, where {quote(name)} does "
                f"not rise; if it gives their order, add --order {name}"
            )
        self._latest[key] = value

    def note_late_starts(self) -> None:
        """Where all texts start late, nothing shows whether they lack their first words."""
        if (start := max(self._starts.values(), default=0)) > 1:
            note(f"no {self._layout.order} is under {start}, so each text is read from there")

    def stimulus(self, key: TextKey) -> Stimulus:
        """One text, whose record has its key and the positions that are not empty."""
        text, order = self.texts[key], self._layout.order
        positions = sorted(text)
        filled = [position for position in positions if text[position][0].strip()]
        fields = {"key": key, "filled": filled, CONTEXT: self._contexts.get(key)}
        record = Record(fields, text[positions[0]][1])
        if positions[0] > self._starts[key[0]]:
            raise record.error(
                f"this text starts at {order} {positions[0]} and another at "
                f"{self._starts[key[0]]}, so its first words are missing; if the numbers run on "
                "from text to text, leave out --order"
            )
        for before, position in pairwise(positions):
            if position != before + 1:
                raise Record(where=text[position][1]).error(
                    f"{order} jumps from {before} to {position}, so a word of the text is missing"
                )
        if not (words := [text[position][0] for position in filled]):
            raise record.error("every region of this text is empty")
        if not order and _is_repeated(words):
            raise record.error(
                "this text has all its words more than once, as if for several readers; give "
                "their positions with --order, or add the reader's column to --text-by"
            )
        return Stimulus(record, self._wording, words)


def _is_repeated(words: Sequence[str]) -> bool:
    """Whether these are several copies of one text, in turn or word by word."""
    runs = [len(list(run)) for _, run in groupby(words)]
    if len(runs) == 1:
        return False
    spelled = "\0".join([*words, ""])
    return min(runs) > 1 or (spelled + spelled).find(spelled, 1) < len(spelled)
