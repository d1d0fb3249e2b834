"""What the cells of a table mean: numbers, truth values, lists or text, a column at a time."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import orjson

from cce.streams.jsonl import is_too_deep

MISSING = frozenset(
    {"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", ".", "-", "\u2013", "\u2014"}
)
_FORMULA = re.compile(r"'*(?:[=\t\r]|[+\-@].)", re.DOTALL)
_INTEGER = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,17})")
_SPACES = " \u00a0\u202f'\u2019"  # which group digits under either decimal mark
_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}


def _number_pattern(mark: str) -> re.Pattern[str]:
    whole = rf"0|[1-9][0-9]{{0,17}}|[1-9][0-9]{{0,2}}(?:[{_GROUPING[mark]}][0-9]{{3}}){{1,5}}"
    point = re.escape(mark)
    return re.compile(
        rf"[+\-\u2212]?(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?"
    )


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
_TO_PYTHON = {
    mark: str.maketrans({**dict.fromkeys(_GROUPING[mark]), mark: ".", "\u2212": "-"})
    for mark in ".,"
}


def escape(text: str) -> str:
    """Keep a spreadsheet from running a text as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def as_text(cell: str) -> str | None:
    return unescape(cell) or None


def _as_label(cell: str) -> str | None:
    """A stray space, or another way to type an accent, does not make another condition."""
    return as_text(unicodedata.normalize("NFC", cell.strip()))


def as_list(cell: str) -> list[Any] | None:
    try:
        value = orjson.loads(cell) if cell.startswith("[") else None
    except orjson.JSONDecodeError:
        return None
    return None if value is None or is_too_deep(value) else value


def _as_number(cell: str, mark: str) -> float | None:
    plain = cell.translate(_TO_PYTHON[mark])
    if _INTEGER.fullmatch(plain):
        return int(plain)
    return number if math.isfinite(number := float(plain)) else None


class Column:
    """The readings that all of a column's cells allow, narrowed as they are seen."""

    def __init__(self, is_text: bool = False, is_label: bool = False) -> None:
        self._marks = set() if is_text or is_label else set(".,")
        self._integers = self._truths = not is_text
        self._lists = not is_text and not is_label
        self._as_text = _as_label if is_label else as_text
        self._filled = False
        self._has_words = False  # such as "none", which is missing only among numbers
        self._separated: str | None = None  # a cell that holds a point or a comma

    def see(self, cells: Iterable[str]) -> None:
        if not (self._marks or self._integers or self._truths or self._lists):
            return
        stripped = {cell.strip() for cell in set(cells)}
        values = [cell for cell in stripped if cell.lower() not in MISSING]
        self._has_words |= any(stripped.difference(values, ("", "NA")))
        self._filled |= bool(values)
        self._marks = {mark for mark in self._marks if all(map(_NUMBER[mark].fullmatch, values))}
        self._integers = self._integers and all(map(_INTEGER.fullmatch, values))
        self._truths = self._truths and all(cell.lower() in ("true", "false") for cell in values)
        self._lists = self._lists and all(as_list(cell) is not None for cell in values)
        if self._marks and not self._separated:
            self._separated = min((c for c in values if "." in c or "," in c), default=None)

    def shown_mark(self) -> str | None:
        """The decimal mark, if this column can be read with only one of them."""
        return next(iter(self._marks)) if len(self._marks) == 1 else None

    def doubtful_cell(self, mark: str | None) -> str | None:
        """A cell such as 1,234, if nothing shows whether it is above one or above a thousand."""
        undecided = len(self._marks) == 2 and mark is None
        return self._separated if undecided and "," in (self._separated or "") else None

    def reader(self, mark: str | None) -> Callable[[str], Any]:
        """How to read a cell, given the decimal mark that the rest of the table shows."""
        if not self._filled:
            is_blank = (self._integers or self._lists) and not self._has_words
            return (lambda _: None) if is_blank else self._as_text
        parse: Callable[[str], Any]
        if self._integers:
            parse = int
        elif self._marks and not self.doubtful_cell(mark):
            chosen = self.shown_mark() or mark or "."
            parse = lambda cell: _as_number(cell, chosen)  # noqa: E731
        elif self._truths:
            parse = lambda cell: cell.lower() == "true"  # noqa: E731
        elif self._lists:
            parse = as_list
        else:
            return self._as_text
        return lambda cell: None if cell.strip().lower() in MISSING else parse(cell.strip())


def shared_mark(columns: Sequence[Column]) -> str | None:
    marks = {column.shown_mark() for column in columns} - {None}
    return marks.pop() if len(marks) == 1 else None
