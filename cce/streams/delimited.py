"""Reading CSV, TSV and plain lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, tee

from cce.messages import CceError, counted, note
from cce.streams import limits, signature
from cce.streams.headers import SEARCHED_ROWS, Header, Row, filled, find_header, no_header
from cce.streams.options import Input
from cce.streams.quoting import QuoteWatch
from cce.streams.records import Record
from cce.streams.rows import first_signature, read_table
from cce.streams.shapes import Naming, Shape
from cce.streams.sources import Source

_ONE_COLUMN = ""
_LONG_TAIL = 1000
# Over a list these are its heading. They are no aliases, since in a table `item` is often a number.
_LIST_HEADINGS = (
    "item",
    "items",
    "word",
    "words",
    "stimulus",
    "stimuli",
    "entry",
    "entries",
    "expression",
    "expressions",
    "term",
    "terms",
)
_QUOTED_LINE = re.compile(r'"((?:[^"]|"")*)"')
_NO_QUOTES = "if quotation marks are part of the text, use --no-quotes"


def read(source: Source, shape: Shape, options: Input) -> Iterator[Record]:
    if options.format == "lines":
        return _read_lines(source, shape, quotes=bool(options.quotes))
    separators = {"csv": ",;", "tsv": "\t"}.get(options.format or "", "\t;,|")
    openings = {
        separator: _opening(source, separator, options) for separator in [*separators, _ONE_COLUMN]
    }
    if not openings[_ONE_COLUMN]:
        return iter(())
    # csv.Sniffer is misled by titles and decimal commas; the right separator finds the header.
    tabular = [
        sep
        for sep in separators
        if _looks_tabular(openings[sep], openings[_ONE_COLUMN], sep, shape)
    ]
    likeliest = tabular[0] if tabular else _ONE_COLUMN
    found = [
        (separator, header)
        for separator in (openings if options.header else [likeliest])
        if openings[separator] and (header := find_header(openings[separator], shape, options))
    ]
    if found:
        separator, header = max(found, key=lambda pair: _preference(*pair))
        if above := sum(row.line < header.line for row in openings[separator]):
            note(f"{source.at(header.line)} is the header; skipped {counted(above, 'line')} above")
        header = header._replace(separator=separator)
        is_ours = bool(signature.stages(first_signature(openings[separator].__iter__, header)))
        rows = partial(_rows, source, options, header, shape, is_ours)
        return read_table(rows, header, shape, options, source)
    if shape.line_field and not tabular and not options.columns:
        quotes = options.quotes if source.is_named(".csv", ".tsv") else bool(options.quotes)
        entries = _read_lines(source, shape, quotes)
        first, *rest = openings[_ONE_COLUMN]
        if options.header and rest and first.cells[0].casefold() in _LIST_HEADINGS:
            note(f"{source.at(first.line)} is taken as a heading; --no-header makes it an entry")
            next(entries)
        return entries
    raise no_header(openings[likeliest], shape, options, source)


def _preference(separator: str, header: Header) -> tuple[int, bool]:
    return len(header.naming.names), separator == _ONE_COLUMN


def _opening(source: Source, separator: str, options: Input) -> list[Row]:
    """The first rows, as far as this separator can read them."""
    lines = list(islice(source.text_lines(), 2 * SEARCHED_ROWS))
    rows: list[Row] = []
    with suppress(CceError):
        rows.extend(
            islice(_split(lines, separator, options.quotes is not False, source), SEARCHED_ROWS)
        )
    return rows


def _looks_tabular(rows: Sequence[Row], lines: Sequence[Row], separator: str, shape: Shape) -> bool:
    split = [row.cells for row in rows if filled(row.cells) > 1]
    if shape.prose and separator != "\t":
        # In prose a comma has a space after it, or stands in a number.
        as_separator = re.compile(rf"(?<!\d)[{separator}](?! )|[{separator}](?![ \d])")
        if sum(bool(as_separator.search(line.cells[0])) for line in lines) <= max(
            1, len(lines) / 2
        ):
            return False
    return 2 * len(split) >= len(rows) > 0 and len({len(row) for row in split[-3:]}) == 1


def _split(lines: Iterable[str], separator: str, quotes: bool, source: Source) -> Iterator[Row]:
    """The rows that are not empty."""
    if separator == _ONE_COLUMN:
        for number, line in enumerate(lines, 1):
            if text := line.strip():
                quoted = quotes and _QUOTED_LINE.fullmatch(text)
                yield Row(number, [quoted[1].replace('""', '"') if quoted else text])
        return
    csv.field_size_limit(limits.LINE_BYTES)
    number, start, tail = 0, 1, ""

    def pieces() -> Iterator[str]:
        """`csv` is slow on vectors, so the cells after a long line's last quote go past it."""
        nonlocal number, tail
        for number, line in enumerate(lines, 1):  # noqa: B007
            cut = line.find(separator, line.rfind('"') + 1)
            line, tail = (
                (line[:cut], line[cut:]) if 0 < cut < len(line) - _LONG_TAIL else (line, "")
            )
            yield line
            if tail:  # the cut was inside a quoted cell
                line, tail = tail, ""
                yield line

    reader = csv.reader(
        pieces(),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for values in reader:
            if tail:
                values += [cell.lstrip(" ") for cell in tail.rstrip("\r\n").split(separator)[1:]]
                tail = ""
            if any(map(str.strip, values)):
                yield Row(start, values)
            start = number + 1
    except csv.Error as error:
        raise source.error(
            f"a quotation mark is out of place ({error}); {_NO_QUOTES}", start
        ) from None


def _rows(
    source: Source, options: Input, header: Header, shape: Shape, ours: bool
) -> Iterator[Row]:
    separator, width = header.separator, len(header.naming.names)
    first = latest = ""
    raw_lines: list[str] = []

    def watched() -> Iterator[str]:
        nonlocal first, latest
        for latest in source.text_lines():
            first = first or latest
            raw_lines.append(latest)
            yield latest

    row = Row(0, [])
    is_in_doubt = options.quotes is None and shape.verbatim and not ours
    watch = QuoteWatch(source, separator, header, shape) if is_in_doubt else None
    for row in _split(watched(), separator, options.quotes is not False, source):
        if len(raw_lines) > 1 and not ours and _joins_rows(row, raw_lines, separator, width):
            raise source.error(
                f"a quotation mark joins this row to the next; {_NO_QUOTES}", row.line
            )
        if watch:
            watch.see(row, raw_lines)
        raw_lines.clear()
        yield row
    # Spreadsheets may leave off the last line break, but they use \r\n, and cce does not.
    if ours and not latest.endswith(("\n", "\r")) and "\r" not in first:
        raise source.error(
            "the stream ends in mid-record: it was cut short, or lacks its last line break",
            row.line,
        )


def _joins_rows(row: Row, raw_lines: list[str], separator: str, width: int) -> bool:
    """Whether a row that spans lines is really as many whole rows."""
    spanned = 1 + sum(cell.count("\n") for cell in row.cells)
    return spanned > 1 and all(line.count(separator) == width - 1 for line in raw_lines[-spanned:])


def _read_lines(source: Source, shape: Shape, quotes: bool | None) -> Iterator[Record]:
    """With `quotes` None, a line's enclosing marks are a spreadsheet's, unless that is in doubt."""
    if shape.line_field is None:
        raise source.error(f"plain lines cannot be read here; {shape.remedy}")
    watch = QuoteWatch(source, _ONE_COLUMN, Header(0, Naming((shape.line_field,), ())), shape)
    lines, raw_lines = tee(source.text_lines())
    typed = filter(str.strip, raw_lines)
    for row, raw in zip(
        _split(lines, _ONE_COLUMN, quotes is not False, source), typed, strict=True
    ):
        if quotes is None:
            watch.see(row, [raw])
        yield Record({shape.line_field: row.cells[0]}, source.at(row.line))
