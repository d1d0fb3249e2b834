"""Labels that differ only in case, spaces or the way that an accent was typed."""

import unicodedata
from collections.abc import Sequence

from cce.messages import Error, note, quote
from cce.records.record import Record

# Two files, or two alternatives, may rightly be named so. The results show them apart.
_ONLY_NOTED = ("dataset", "method")


class Spellings:
    """Refuses a condition that is spelled in two such ways, and notes a data set or a method."""

    def __init__(self, conditions: Sequence[str]) -> None:
        self._conditions = conditions
        self._seen: dict[str, set[str]] = {name: set() for name in (*conditions, *_ONLY_NOTED)}
        self._first: dict[tuple[str, str], str] = {}
        self._noted: set[str] = set()

    def see(self, record: Record) -> None:
        """Compare the record's labels with those before it."""
        for name, seen in self._seen.items():
            if isinstance(label := record.get(name), str) and label not in seen:
                seen.add(label)
                self._compare(name, label, record.where)

    def _compare(self, name: str, label: str, where: str) -> None:
        folded = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
        if (other := self._first.setdefault((name, folded), label)) == label:
            return
        found = f"{where}: {quote(name)} is {quote(label)} here and {quote(other)} above"
        if name in self._conditions:
            remedy = "spell one condition one way, or give two conditions names that differ more"
            raise Error(f"{found}; {remedy}")
        if name not in self._noted:
            self._noted.add(name)
            note(f"{found}, and the two are kept apart")
