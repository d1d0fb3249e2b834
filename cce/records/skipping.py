"""Dropping the rows that cannot be used."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from cce.messages import Error, RowError, counted, note


class Skipper:
    """Stops at the first row that cannot be used or, if asked to, drops and counts them."""

    def __init__(self, skip: bool = False) -> None:
        self.skip = skip
        self.may_keep_none = False  # as a part of a run may
        self._dropped: Counter[str] = Counter()
        self._first: dict[str, RowError] = {}

    def reject(self, error: RowError, what: str = "row") -> None:
        """Raise the row's error, or count the row as dropped."""
        if not self.skip:
            raise error
        self._dropped[what] += 1
        self._first.setdefault(what, error)

    def map[T, U](
        self, convert: Callable[[T], U], rows: Iterable[T], what: str = "row"
    ) -> Iterator[U]:
        """Convert each row, and reject those that raise a RowError."""
        for row in rows:
            try:
                converted = convert(row)
            except RowError as error:
                self.reject(error, what)
            else:
                yield converted

    def finish[T](self, records: Iterable[T]) -> Iterator[T]:
        """Pass the records on, then say how many rows were dropped on the way to them."""
        kept = False
        for record in records:
            kept = True
            yield record
        for what, first in self._first.items():
            if not kept and not self.may_keep_none:
                raise Error(f"no {what} can be used; the first: {first}")
            note(f"skipped {counted(self._dropped[what], f'invalid {what}')}; the first: {first}")
