"""A list with one entry a line, or a row, and no header that names a column."""

from collections.abc import Iterator
from itertools import chain, islice

from cce.formats.options import Input
from cce.formats.sources import Source
from cce.formats.tables.headers import Row
from cce.messages import note, quote
from cce.records.record import Record

# These are no aliases, since in a table `item` is often a number.
_HEADINGS = (
    "item items word words stimulus stimuli entry entries expression expressions term terms"
).split()


def read_list(
    rows: Iterator[Row], field: str, options: Input, source: Source, is_table: bool
) -> Iterator[Record]:
    """A spreadsheet or a CSV file `is_table`: its first cell may well be a heading."""
    opening = list(islice(rows, 2))
    if options.header and options.format != "lines" and len(opening) == 2:
        line, [first] = opening[0]
        if first.casefold() in _HEADINGS:
            note(f"{source.at(line)} is taken as a heading; --no-header makes it an entry")
            del opening[0]
        elif is_table:
            raise source.error(
                f"{quote(first)} may be a heading or an entry; say which with "
                f"--columns {field}={quote(first)} or with --no-header",
                line,
            )
    for line, [text] in chain(opening, rows):
        yield Record({field: text}, source.at(line))
