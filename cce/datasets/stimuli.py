"""Stimuli: a text, its words, and the words that a record points at."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from cce.datasets import spacing
from cce.datasets.items import tidy
from cce.datasets.options import Wording
from cce.datasets.spacing import Chars
from cce.messages import listing, quote
from cce.streams import signature
from cce.streams.fields import fold, set_aside
from cce.streams.records import Record, Skipper, is_number
from cce.streams.shapes import Shape

STIMULI = Shape(
    needs=(("text",), ("context", "probe")),
    remedy=(
        "name it with --columns text=NAME, read one word a row with --words COLUMN "
        "--text-by COLUMN, or one text a line with --input-format lines"
    ),
    names=("target", "reference", "span", "line", "pair", "condition", "combinatory", "good"),
    aliases={"text": ("sentence", "sentences", "texts")},
    texts=("span",),
    labels=("pair", "line", "condition"),
    line_field="text",
    prose=True,
)
_WORD = re.compile(r"\S+")
_POSITION = re.compile(r"[-+]?[0-9]{1,9}(\.0)?")
_LONGEST_REPEATED_TEXT = 1000


class Stimulus:
    """`text` is what the model reads, and `chars` has the place in it of each of the `words`.

    The `rows` of a corpus take the place of the record's text, and each counts as one word.
    """

    def __init__(self, record: Record, wording: Wording, rows: Sequence[str] = ()) -> None:
        self.record = record
        self.is_probe = record.get("probe") is not None and "context" in record
        if rows:
            self.words = list(rows)
            self.text, self.chars = spacing.join(rows, wording.joiner)
        else:
            typed = self._typed()
            self.words, self.text = typed.split(), spacing.tidy(typed)
            self.chars = [Chars(*word.span()) for word in _WORD.finditer(self.text)]
        self.text += wording.ending if self.is_probe else ""

    def _typed(self) -> str:
        record = self.record
        if not self.is_probe and "text" not in record:
            raise record.error(
                f"there is no text, only {listing(record, 6)}; name it with --columns text=NAME, "
                "or a minimal pair with --pair GOOD,BAD"
            )
        own = _text(record, "probe" if self.is_probe else "text")
        if not own.strip():
            raise record.error(f"the {'probe' if self.is_probe else 'text'} is empty")
        context = _text(record, "context") if self.is_probe else ""
        self._probe_start = len(context.split())
        return f"{context} {own}"

    def bare(self, first: int, last: int | None = None) -> Chars:
        """The characters of a word or a run of them, less the punctuation at the edges."""
        start, end = self.chars[first].start, self.chars[first if last is None else last].end
        inner = _strip_punctuation(self.text[start:end])
        return Chars(start + inner.start, start + inner.end)

    def pointed_at(self, field: str) -> Chars | None:
        """What `target` or `reference` points at. A probe has its last word and its first."""
        value = self.record.get(field)
        if value is None or value == "":
            last = len(self.words) - 1
            if self.is_probe and (field == "target" or self._probe_start < last):
                return self.bare(last if field == "target" else self._probe_start)
            return None
        if isinstance(value, bool):  # a spreadsheet's reading of the word
            value = str(value).lower()
        if not isinstance(value, str):
            return self.bare(self._position(field, value))
        found = self._find(value)
        if _POSITION.fullmatch(value.strip()):
            number = int(float(value))
            is_in_range = -len(self.words) <= number < len(self.words)
            if not found:
                found = [self.bare(self._position(field, number))]
            elif is_in_range and found != [self.bare(number)]:
                raise self.record.error(
                    f"the {field} {quote(value)} may be a position or a word of the text"
                )
        if not found:
            raise self.record.error(f"the {field} {quote(value)} is not in the text")
        if len(found) > 1:
            raise self.record.error(
                f"the {field} {quote(value)} occurs {len(found)} times; give its position, from 0"
            )
        return found[0]

    def _find(self, phrase: str) -> list[Chars]:
        sought = tidy(phrase)
        sought = sought[slice(*_strip_punctuation(sought))]
        length = max(len(sought.split()), 1)
        runs = [
            self.bare(first, first + length - 1) for first in range(len(self.words) - length + 1)
        ]
        spelled = {run: " ".join(self.text[slice(*run)].split()) for run in runs}
        exact = [run for run in runs if spelled[run] == sought]
        return exact or [run for run in runs if spelled[run].casefold() == sought.casefold()]

    def _position(self, field: str, value: Any) -> int:
        count = len(self.words)
        if not is_number(value) or value % 1:
            raise self.record.error(f"the {field} {quote(value)} is not a position")
        if not -count <= value < count:
            raise self.record.error(
                f"the {field} {int(value)} is out of range: the words are 0 to {count - 1}"
            )
        return int(value) % count

    def span(self) -> tuple[int, int]:
        value = self.record.require(
            "span", "give two word positions, such as [1, 5], or use --span"
        )
        if not isinstance(value, list) or len(value) != 2:
            raise self.record.error(f"the span {quote(value)} is not two positions, such as [1, 5]")
        first, second = (self._position("span position", end) for end in value)
        if first >= second:
            raise self.record.error(f"the span {value} must end after it starts")
        return first, second

    def fields_for_each_word(self) -> Record:
        """A long text is not repeated on each of its words: that would grow with its square."""
        is_long = len(self.text) > _LONGEST_REPEATED_TEXT
        if not is_long:
            return self.record
        texts = [self.record.get(name) for name in ("text", "context", "probe")]
        return self.record.without(
            name for name, value in self.record.items() if isinstance(value, str) and value in texts
        )


def _text(record: Record, name: str) -> str:
    value = record.get(name)
    if isinstance(value, list | dict):
        raise record.error(f"{name} must be text")
    return "" if value is None else str(value)


def _strip_punctuation(text: str) -> Chars:
    """A word that is all punctuation stays whole."""
    kept = [index for index, c in enumerate(text) if unicodedata.category(c)[0] not in "PZ"]
    return Chars(kept[0], kept[-1] + 1) if kept else Chars(0, len(text))


def numbered(records: Iterable[Record], defaults: dict[str, Any]) -> Iterator[Record]:
    """Give each stimulus its `line`, and the options that stand in for fields it lacks."""
    given = {name: value for name, value in defaults.items() if value is not None}
    for line, record in enumerate(records, 1):
        if signature.is_of_one_word(record.get("signature")):
            raise record.error(
                "this is a record of one word, not a stimulus; start from the stimuli"
            )
        for name, value in (given | {"line": line}).items():
            if record.get(name) is None:
                record[name] = value
        if isinstance(span := record.get("span"), str):
            ends = re.fullmatch(r"[\[(\s]*(-?\d{1,9})[\s,;]+(-?\d{1,9})[\s\])]*", span)
            record["span"] = [int(ends[1]), int(ends[2])] if ends else span
        yield record


def pair_shape(columns: Sequence[str]) -> Shape:
    remedy = "--pair takes the names of the two columns that hold the sentences"
    return replace(
        STIMULI,
        needs=(tuple(columns),),
        texts=(*columns, "span"),
        aliases={},
        remedy=remedy,
        line_field=None,
    )


def pair_members(
    rows: Iterable[Record], columns: Sequence[str], skipper: Skipper
) -> Iterator[Record]:
    """Each row's two sentences as stimuli. The row's number is the pair's, since ids may repeat."""

    written = frozenset(["text", "pair", "good"])
    kept_as = [f"input_{column}" if fold(column) in written else column for column in columns]

    def members(numbered_row: tuple[int, Record]) -> list[Record]:
        number, row = numbered_row
        for column, kept in zip(columns, kept_as, strict=True):
            if not _text(row, kept).strip():
                raise row.error(f"the pair lacks a member: {quote(column)} is empty or missing")
        return [
            row.plus(text=row[kept], pair=number, good=n == 0) for n, kept in enumerate(kept_as)
        ]

    for pair in skipper.map(members, enumerate(set_aside(rows, written), 1)):
        yield from pair
