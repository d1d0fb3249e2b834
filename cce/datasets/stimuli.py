"""Stimuli: a text, its words, and the words that a record points at."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

from cce.datasets import spacing
from cce.datasets.items import tidy
from cce.datasets.options import CONTEXT, PROBE_ENDING, THEN, Wording
from cce.datasets.spacing import Chars
from cce.messages import Error, listing, quote
from cce.records.record import Record, is_number
from cce.scripts import full_stop_after, is_unspaced

_WORD = re.compile(r"\S+")
_POSITION = re.compile(r"[-+]?[0-9]{1,9}(\.0)?")
_LONGEST_REPEATED_TEXT = 1000


class Stimulus:
    """`text` is all that the model reads. `chars` has the place in it of each of the `words`,
    which are what positions count and what is scored.

    The `rows` of a corpus take the place of the record's text, and each counts as one word.
    """

    def __init__(self, record: Record, wording: Wording, rows: Sequence[str] = ()) -> None:
        self._copies = [record[name] for name in wording.columns]
        self.record = record.without(wording.columns) if self._copies else record
        self.is_probe = is_probe(record, wording)
        context = context_of(record, wording, self.is_probe)
        if wording.chat and not context.strip():
            raise record.error("the context is empty, and --chat needs it for the user's turn")
        pieces = list(rows) or _pieces(record, wording, self.is_probe)
        self._probe_start = 0
        if self.is_probe and wording.context is None:  # the context is part of the text
            self._probe_start = len(context.split())
            context, pieces[0] = "", f"{context} {pieces[0]}"
        self.text, places = spacing.join(pieces, wording.joiner, after=context)
        self._context, self._reply_start = context, places[0].start
        self.words = pieces if rows else pieces[-1].split()
        self.extent = Chars(places[0 if rows else -1].start, places[-1].end)  # of the words
        if rows:
            self.chars = places
        ending = PROBE_ENDING if self.is_probe and wording.ending is None else wording.ending
        self._is_open = ending is None
        self.text += ending or ""
        self.targets: list[Chars] = []  # the target, and any reference

    @cached_property
    def chars(self) -> list[Chars]:
        """The place of each word."""
        return [Chars(*word.span()) for word in _WORD.finditer(self.text, *self.extent)]

    def aimed(self) -> Stimulus:
        """Find the `targets`. If one ends the text, the text gets its full stop.

        Without that, a masked model expects the stop in the word's place.
        """
        if (target := self.pointed_at("target")) is None:
            raise self.record.error("there is no target; give one, or use --unit word")
        self.targets = [target, *filter(None, [self.pointed_at("reference")])]
        is_last = any(place.end == len(self.text) for place in self.targets)
        if self._is_open and is_last and not _is_punctuation(self.text[-1]):
            self.text += full_stop_after(self.text[-1])
        return self

    def in_turns(self, before: str, between: str) -> Stimulus:
        """A copy, with what a chat template writes before the context and after it."""
        return self._after(before + spacing.tidy(self._context) + between)

    def apart(self) -> Stimulus:
        """A copy without the context, which is its `source`."""
        if not self.source:
            raise Error(
                f"{self.record.where}: an encoder-decoder predicts a text from a source, and there "
                "is none; name its column with --context"
            )
        return self._after("")

    @property
    def source(self) -> str:
        """The context, as an encoder reads it."""
        return spacing.tidy(self._context)

    def _after(self, opening: str) -> Stimulus:
        shift = len(opening) - self._reply_start
        framed = copy(self)
        framed.text = opening + self.text[self._reply_start :]
        [framed.extent], framed.chars, framed.targets = (
            [Chars(start + shift, end + shift) for start, end in places]
            for places in ([self.extent], self.chars, self.targets)
        )
        return framed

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
        return self._locate(field, value)

    def _locate(self, field: str, value: Any) -> Chars:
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
            remedy = "give its position, from 0"
            if is_unspaced(self.text):
                remedy += ", or where no spaces part the words, give one a row with --words"
            raise self.record.error(
                f"the {field} {quote(value)} occurs {len(found)} times; {remedy}"
            )
        return found[0]

    def _find(self, phrase: str) -> list[Chars]:
        sought = tidy(phrase)
        sought = sought[slice(*_strip_punctuation(sought))]
        inner = self._occurrences_inside(sought)
        length = max(len(sought.split()), 1)
        runs = [
            self.bare(first, first + length - 1) for first in range(len(self.words) - length + 1)
        ]
        spelled = {run: " ".join(self.text[slice(*run)].split()) for run in [*runs, *inner]}
        exact = [run for run in spelled if spelled[run] == sought]
        return exact or [run for run in spelled if spelled[run].casefold() == sought.casefold()]

    def _occurrences_inside(self, sought: str) -> list[Chars]:
        """In a script without spaces, a word may start and end at any character."""
        text, (start, end) = self.text, self.extent
        if not sought or not is_unspaced(text[start:end]):
            return []

        def is_edge(place: int) -> bool:
            if place in (start, end):
                return True
            pair = text[place - 1 : place + 1]
            is_accent = unicodedata.category(pair[1])[0] == "M"
            return not is_accent and (is_unspaced(pair) or not pair.isalnum())

        pattern = re.compile(f"(?=({re.escape(sought)}))", re.IGNORECASE)
        places = (Chars(*match.span(1)) for match in pattern.finditer(text, start, end))
        return [place for place in places if all(map(is_edge, place))]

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
        """The positions, from 0, of the span's first word and of its last."""
        remedy = "two words or positions, such as [1, 5]"
        value = self.record.require("span", f"give {remedy}, or use --span")
        if not isinstance(value, list) or len(value) != 2:
            raise self.record.error(f"the span {quote(value)} is not {remedy}")
        opening, closing = (self._locate("span's end", end) for end in value)
        starts = [place.start for place in self.chars]
        first, second = (bisect_right(starts, at) - 1 for at in (opening.start, closing.end - 1))
        if first >= second:
            raise self.record.error(f"the span {value} must end after it starts")
        return first, second

    def fields_for_each_word(self) -> Record:
        """A long text is not repeated on each of its words: that would grow with its square."""
        is_long = len(self.text) > _LONGEST_REPEATED_TEXT
        if not is_long:
            return self.record
        texts = [*map(self.record.get, ("text", "context", "probe")), *self._copies]
        return self.record.without(
            name for name, value in self.record.items() if isinstance(value, str) and value in texts
        )


def is_probe(record: Record, wording: Wording) -> bool:
    """Whether the record has a probe in place of a text."""
    if record.get("probe") is None or wording.then:
        return False
    if wording.context is None:
        return "context" in record and record.get("text") is None
    return "text" not in record


def refuse_long_texts(record: Record, remedy: str = "") -> None:
    """Refuse a text that is past the limit, before it is taken apart into words."""
    for name in ("text", "context", "probe", CONTEXT, THEN):
        if isinstance(record.get(name), str):
            record.short_text(name, remedy)


def context_of(record: Record, wording: Wording, has_probe: bool = False) -> str:
    """What is read before the record's text."""
    if wording.context is not None:
        return cell_text(record, CONTEXT)
    context = cell_text(record, "context")
    if context.strip() and not has_probe:
        raise Error(
            f"{record.where}: there is a context as well as a text; --context context has the "
            "model read it first, and --context none leaves it out"
        )
    return context


def _pieces(record: Record, wording: Wording, has_probe: bool) -> list[str]:
    """The text, and any continuation."""
    if not has_probe and "text" not in record:
        raise record.error(
            f"there is no text, only {listing(record, 6)}; name it with --columns text=NAME, "
            "a minimal pair with --pair GOOD,BAD, or one word a row with --words COLUMN"
        )
    names = {"probe": "probe"} if has_probe else {"text": "text"}
    names |= {THEN: "continuation"} if wording.then else {}
    for field, name in names.items():
        if not cell_text(record, field).strip():
            raise record.error(f"the {name} is empty")
    return [cell_text(record, field) for field in names]


def cell_text(record: Record, name: str) -> str:
    """A field as text, which is empty where there is none."""
    value = record.get(name)
    if isinstance(value, list | dict):
        raise record.error(f"{name} must be text")
    return "" if value is None else str(value)


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PZ"


def _strip_punctuation(text: str) -> Chars:
    """A word that is all punctuation stays whole."""
    kept = [index for index, c in enumerate(text) if not _is_punctuation(c)]
    return Chars(kept[0], kept[-1] + 1) if kept else Chars(0, len(text))
