"""The user's own columns, as numbers to correlate with."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from cce.analysis.observations import Observations
from cce.arrays import Floats
from cce.datasets.items import ROLES
from cce.messages import Error, note, quote
from cce.records.fields import GROUP_FIELDS, owned_by
from cce.records.numbers import MISSING, SAY_WHICH, TRUTHS, readings

_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")
_MOST_STRAYS = 1000  # a column with more texts than this is one of texts


class Column:
    """One of the user's columns. Numbers that are spelled as text count, if one mark reads all."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.marks = {".", ","}
        self.numbers = 0
        self._doubt: str | None = None
        self._strays: dict[str, str] = {}  # the first few texts, with where each stood

    def read(self, value: Any, where: str) -> dict[Any, float]:
        """The value under each key that the observations may be asked for."""
        if isinstance(value, str):
            if (text := value.strip().lower()) not in TRUTHS:
                return {} if text in MISSING else self._read_text(value, where)
            value = TRUTHS[text]
        if not isinstance(value, int | float):
            return {} if value is None else self._read_text(str(value), where)
        self.numbers += 1
        return {self.name: float(value)}

    def _read_text(self, text: str, where: str) -> dict[Any, float]:
        values = {} if len(self._strays) > _MOST_STRAYS else readings(text.strip())
        if not self.marks.intersection(values):
            if len(self._strays) <= _MOST_STRAYS:
                self._strays.setdefault(text, where)
            return {}
        self.numbers += 1
        self.marks.intersection_update(values)
        if len(set(values.values())) > 1:
            self._doubt = self._doubt or f"the mark in {text} at {where} {SAY_WHICH}"
        return {(self.name, mark): value for mark, value in values.items()}

    def fault(self) -> str | None:
        """Why it cannot be read as numbers, if it cannot."""
        for text, where in self._strays.items():
            return f"{where} has the text {quote(text)} in it"
        return self._doubt if len(self.marks) > 1 else None

    def is_meant_as_numbers(self) -> bool:
        """Whether its numbers outnumber its texts."""
        return self.numbers >= max(len(self._strays), 1) and len(self._strays) <= _MOST_STRAYS

    def values(self, sample: Observations) -> Floats:
        """Its number for each observation."""
        plain = sample[self.name]
        return np.where(np.isnan(plain), sample[self.name, max(self.marks)], plain)


@lru_cache(maxsize=256)
def users_own(names: tuple[str, ...], stages: tuple[str, ...], kept: tuple[str, ...]) -> list[str]:
    """Those of a record's fields that are not cce's."""
    ours = {*owned_by(stages), *GROUP_FIELDS, *kept, *ROLES, "method", "split_guessed"}
    return [name for name in names if name not in ours and not _UNNAMED.fullmatch(name)]


def require_numbers(columns: Iterable[Column], flag: str) -> None:
    """Refuse any of these columns, which an option names, that does not hold numbers."""
    for column in columns:
        if fault := column.fault():
            raise Error(f"{flag}: {quote(column.name)} is not a column of numbers: {fault}")
        if not column.numbers:
            raise Error(f"{flag}: no record has a number for {quote(column.name)}")


def numeric(columns: Iterable[Column], field: str) -> list[Column]:
    """The columns that hold numbers. A note names any that nearly does."""
    meant = [column for column in columns if column.is_meant_as_numbers()]
    complaints = [f"{quote(c.name)} is left out, since {c.fault()}" for c in meant if c.fault()]
    if len(complaints) == len(meant):
        raise Error(
            "; ".join([f"there is no numeric column to correlate {field} with", *complaints[:1]])
        )
    for complaint in complaints:
        note(complaint)
    return [column for column in meant if not column.fault()]
