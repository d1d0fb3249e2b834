"""Records kept on temporary disk, for work that needs more than one pass over them."""

from collections.abc import Iterable, Iterator
from itertools import islice

import orjson

from cce.files import scratch_file
from cce.records.record import Record
from cce.records.vectors import dumps, parse_vectors


class Spool:
    """Reading all the input first also means that a fault in it costs no model time."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._file = scratch_file(self)
        total = 0
        for record in records:
            self._file.write(dumps([record.where, record], option=orjson.OPT_APPEND_NEWLINE))
            total += 1
        self._rows = range(total)

    def keep(self, rows: range) -> None:
        """From now on, give only these rows."""
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Record]:
        """One pass at a time."""
        self._file.seek(0)
        for line in islice(self._file, self._rows.start, self._rows.stop):
            where, fields = orjson.loads(line)
            yield parse_vectors(Record(fields, where))
