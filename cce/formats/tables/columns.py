"""What the cells of a table mean: numbers, truth values, lists or text, a column at a time."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import orjson

from cce.formats.jsonl import is_too_deep
from cce.records.numbers import INTEGER, MISSING, TRUTHS, Numbers, looks_like_number
from cce.records.shapes import Role

_FORMULA = re.compile(r"'*(?:[=\t\r]|[+\-@].)", re.DOTALL)


def escape(text: str) -> str:
    """Keep a spreadsheet from running a text as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape(cell: str) -> str:
    """Undo `escape`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def as_text(cell: str) -> str | None:
    """The cell as text. An empty one is missing."""
    return unescape(cell) or None


def _as_label(cell: str) -> str | None:
    """A stray space, or another way to type an accent, does not make another condition."""
    return as_text(unicodedata.normalize("NFC", cell.strip()))


def as_list(cell: str) -> list[Any] | None:
    """The cell as a JSON list, or None if it is not one."""
    try:
        value = orjson.loads(cell) if cell.startswith("[") else None
    except orjson.JSONDecodeError:
        return None
    return None if value is None or is_too_deep(value) else value


class Column:
    """The readings that all of a column's cells allow, narrowed as they are seen.

    No other column has a say, and no reading is taken that would make two cells one value.
    """

    def __init__(self, role: Role = None) -> None:
        self._role = role
        self._numbers = Numbers(checks_merging=role != "number")
        self._may_be = {"text": set(), "label": {"integers", "truths"}}.get(
            role or "", {"integers", "numbers", "truths", "lists"}
        )
        self._filled = False
        self._words: set[str] = set()  # spellings of truth values
        self._gaps: set[str] = set()  # such as "none", which is missing only among numbers

    def see(self, cells: Iterable[str]) -> None:
        """Rule out the readings that these cells do not allow."""
        may_be = self._may_be
        if not may_be:
            return
        stripped = {cell.strip() for cell in set(cells)} - {""}
        values = [cell for cell in stripped if cell.lower() not in MISSING]
        self._gaps |= stripped.difference(values)
        if self._role == "number":  # a stray cell stays text, so that it is the one blamed
            values = [cell for cell in values if looks_like_number(cell)]
        self._filled |= bool(values)
        if "integers" in may_be and not all(map(INTEGER.fullmatch, values)):
            may_be.remove("integers")
        if "numbers" in may_be and not self._numbers.see(values):
            may_be.remove("numbers")
        if "lists" in may_be and any(as_list(cell) is None for cell in values):
            may_be.remove("lists")
        if "truths" in may_be:
            self._words.update(values)
            spellings = {word.lower() for word in self._words}
            if len(spellings) < len(self._words) or not spellings <= TRUTHS.keys():
                may_be.remove("truths")

    @property
    def holds_numbers(self) -> bool:
        """Whether it has some values, and all of them are numbers."""
        return self._filled and "numbers" in self._may_be

    def doubtful_cell(self, mark: str | None, trusts_point: bool) -> str | None:
        """A cell such as 1,234, if nothing shows whether it is above one or above a thousand."""
        is_open = self.holds_numbers and mark is None
        return self._numbers.doubtful_cell(trusts_point) if is_open else None

    def reader(self, mark: str | None, trusts_point: bool) -> Callable[[str], Any]:
        """How to read a cell. `mark` is the decimal mark that the user gave."""
        keep = _as_label if self._role == "label" else as_text
        allowed_gaps = 0 if self._role == "label" or not self._filled else 1
        gaps = self._gaps - {"NA"} if allowed_gaps == 0 else self._gaps
        if self._role != "number" and len(gaps) > allowed_gaps:
            return keep
        parse: Callable[[str], Any] | None = None
        if "integers" in self._may_be:
            parse = int
        elif "truths" in self._may_be:
            parse = lambda cell: TRUTHS[cell.lower()]  # noqa: E731
        elif "lists" in self._may_be:
            parse = as_list
        elif "numbers" in self._may_be and not self.doubtful_cell(mark, trusts_point):
            parse = self._numbers.parser(mark)
        if parse is None:
            return keep
        may_stray = self._role == "number"

        def read(cell: str) -> Any:
            if (bare := cell.strip()).lower() in MISSING:
                return None
            return keep(cell) if may_stray and not looks_like_number(bare) else parse(bare)

        return read
