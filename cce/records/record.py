"""A record, which knows where it was read."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from cce.messages import RowError, quote
from cce.records import limits
from cce.records.numbers import MISSING, SAY_WHICH, readings

Fields = Mapping[str, Any]
SHARD = "shard"  # the field that marks a part of a run; see parts.py
_MARK = re.compile(r"([0-9]{1,9})/([0-9]{1,9})@([0-9a-f]{12})#([0-9]{1,18})(?::([0-9a-f]{12}))?")


class Record(dict[str, Any]):
    """One line of a stream. A field that is null and one that is absent mean the same."""

    __slots__ = ("where",)

    def __init__(self, fields: Fields | Iterable[tuple[str, Any]] = (), where: str = "") -> None:
        super().__init__(fields)
        self.where = where

    def plus(self, **fields: Any) -> Record:
        """A copy with these fields added or replaced."""
        extended = Record(self, self.where)
        extended.update(fields)
        return extended

    def without(self, names: Iterable[str]) -> Record:
        """A copy that lacks these fields."""
        reduced = Record(self, self.where)
        for name in names:
            reduced.pop(name, None)
        return reduced

    def error(self, cause: str) -> RowError:
        """A failure that names where the record was read."""
        return RowError(f"{self.where}: {cause}" if self.where else cause)

    def require(self, name: str, remedy: str = "") -> Any:
        """A field's value. It is an error if there is none."""
        value = self.get(name)
        if value is None:
            raise self.error(f"no value for {quote(name)}" + (f"; {remedy}" if remedy else ""))
        return value

    def short_text(self, name: str, remedy: str = "") -> str:
        """A field as a text for a model. One far beyond any window is refused before any work."""
        if len(text := str(self[name])) > limits.TEXT_CHARACTERS:
            raise self.error(
                f"the text is too long: it has {len(text):,} characters, and the limit is "
                f"{limits.TEXT_CHARACTERS:,}{remedy}"
            )
        return text

    def number(self, name: str) -> float | None:
        """A field's number, which may be spelled as text if it has only one reading."""
        value = self.get(name)
        if value is None or is_number(value):
            return value
        if isinstance(value, str):
            if value.strip().lower() in MISSING:
                return None
            if len(values := set(readings(value.strip()).values())) == 1:
                return values.pop()
            if values:
                raise self.error(f"the mark in {value}, under {quote(name)}, {SAY_WHICH}")
        raise self.error(f"{quote(name)} is the text {quote(value)}, where a number is needed")


def is_number(value: object) -> bool:
    """Whether it is an int or a float. A truth value is neither."""
    return type(value) in (int, float)


def shard_mark(record: Fields) -> re.Match[str] | None:
    """The part, the number of parts, the run, the serial and any model, if the record has them."""
    mark = record.get(SHARD)
    return _MARK.fullmatch(mark) if isinstance(mark, str) else None


def is_placeholder(record: Fields) -> bool:
    """Whether the record only says that a part of a run is empty."""
    return SHARD in record and (found := shard_mark(record)) is not None and found[4] == "0"


def batched[T](values: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of so many values, and a last one with the rest."""
    iterator = iter(values)
    while batch := list(islice(iterator, size)):
        yield batch
