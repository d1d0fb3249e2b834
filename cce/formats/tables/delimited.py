"""Reading CSV, TSV and plain lines."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, tee

from cce.callers import on_return
from cce.formats.options import Input
from cce.formats.sources import Contents, Source
from cce.formats.tables.delimited_writer import PLACEHOLDER_LINE
from cce.formats.tables.headers import SEARCHED_ROWS, Header, Row, filled, find_header, no_header
from cce.formats.tables.lists import read_list
from cce.formats.tables.quoting import QuoteWatch
from cce.formats.tables.rows import first_signature, read_table
from cce.messages import Error, counted, note
from cce.records import limits
from cce.records.record import SHARD, Record, is_placeholder
from cce.records.shapes import Naming, Shape
from cce.records.signature import Signature
from cce.records.vectors import parse_vectors

_ONE_COLUMN = ""
_OF_LISTS = {"encoding", "header", "quotes"}
_OF_TABLES = {"columns", "decimal", "delimiter", *_OF_LISTS}
_LONG_TAIL = 1000
_SNIFFED_CHARACTERS = 100_000
_QUOTED_LINE = re.compile(r'"((?:[^"]|"")*)"')
_R_HEADER = re.compile(r'("[^"]*" )+"[^"]*"\s*')  # as write.table spaces it
_COMMENT = re.compile(r"#\s")
_NO_QUOTES = "if quotation marks are part of the text, use --no-quotes"


def read(source: Source, shape: Shape, options: Input) -> Contents:
    """A table, if some separator finds a header in it. Failing that, a list."""
    if options.format == "lines":
        return Contents(_read_lines(source, shape, options), _OF_LISTS)
    placeholders: dict[str, Record] = {}

    def lines() -> Iterator[str]:
        for line in source.text_lines() if options.header else _uncommented(source):
            if line.startswith(PLACEHOLDER_LINE):
                record = Record({SHARD: line.removeprefix(PLACEHOLDER_LINE).strip()})
                if is_placeholder(record):
                    placeholders[line] = record
                    continue
            yield line

    def then_placeholders(records: Iterable[Record]) -> Iterator[Record]:
        yield from records
        yield from placeholders.values()

    head = list(islice(lines(), 2 * SEARCHED_ROWS))
    separators = options.delimiter or {"csv": ",;", "tsv": "\t"}.get(options.format or "", "\t;,|")
    if not options.delimiter:
        separators = "".join(sep for sep in separators if any(sep in line for line in head))
        separators += " " * bool(head and _R_HEADER.fullmatch(head[0]))
    openings = {sep: _opening(head, sep, options, source) for sep in [*separators, _ONE_COLUMN]}
    if not (typed := openings[_ONE_COLUMN]):
        return Contents(then_placeholders(()), None)
    # csv.Sniffer is misled by titles and decimal commas; the right separator finds the header.
    tabular = [
        sep
        for sep in separators
        if options.delimiter or sep == " " or _looks_tabular(openings[sep], typed, sep, shape)
    ]
    likeliest = tabular[0] if tabular else _ONE_COLUMN
    found = []
    for separator in openings if options.header and not options.delimiter else [likeliest]:
        rows = openings[separator]
        if options.header and _has_row_names(rows, typed, separator):
            rows[0] = Row(rows[0].line, ["", *rows[0].cells])
        if rows and (header := find_header(rows, shape, options)):
            found.append(header._replace(separator=separator))
    if found:
        header = max(found, key=lambda each: (len(each.naming.names), not each.separator))
        rows = openings[header.separator]
        if above := sum(row.line < header.line for row in rows):
            note(f"{source.at(header.line)} is the header; skipped {counted(above, 'line')} above")
        is_ours = bool(Signature.read(first_signature(rows.__iter__, header)).stages)
        all_rows = partial(_rows, lines, source, options, header, shape, is_ours)
        records = map(parse_vectors, read_table(all_rows, header, shape, options, source))
        return Contents(then_placeholders(records), _OF_TABLES)
    if shape.line_field and not tabular and not options.columns:
        return Contents(_read_lines(source, shape, options), _OF_LISTS)
    raise no_header(openings[likeliest] or typed, shape, options, source)


def _uncommented(source: Source) -> Iterator[str]:
    """In a file that opens with a comment, each line of comment is blank."""
    lines = source.text_lines()
    first = next(lines, "")
    has_comments = _COMMENT.match(first)
    for line in chain([first], lines):
        yield "\n" if has_comments and _COMMENT.match(line) else line


def _opening(head: Sequence[str], separator: str, options: Input, source: Source) -> list[Row]:
    """The first rows, as far as this separator can read them."""
    rows: list[Row] = []
    with suppress(Error):
        split = _split(head, separator, options.quotes is not False, source)
        for line, cells in islice(split, SEARCHED_ROWS):
            rows.append(Row(line, cells[: limits.COLUMNS + 1]))  # one more shows a row too wide
    return rows


def _has_row_names(rows: Sequence[Row], lines: Sequence[Row], separator: str) -> bool:
    """R writes each row's name first, and gives that column no cell in the header."""
    body = rows[1:]
    if not body or any(len(row.cells) != len(rows[0].cells) + 1 for row in body):
        return False
    names = {row.cells[0] for row in body}
    are_quoted = all(line.cells[0].startswith('"') for line in lines[:2])
    are_counted = all(map(str.isdecimal, names)) and any(row.cells[-1].strip() for row in body)
    # With commas and no quotes, one cell too many is more often a decimal comma.
    return len(names) == len(body) and (are_quoted or (are_counted and separator in "\t "))


def _looks_tabular(rows: Sequence[Row], lines: Sequence[Row], separator: str, shape: Shape) -> bool:
    split = [row.cells for row in rows if filled(row.cells) > 1]
    if shape.prose and separator != "\t":
        # In prose a comma has a space after it, or stands in a number.
        as_separator = re.compile(rf"(?<!\d)[{separator}](?! )|[{separator}](?![ \d])")
        starts = (line.cells[0][:_SNIFFED_CHARACTERS] for line in lines)
        if sum(bool(as_separator.search(start)) for start in starts) <= max(1, len(lines) / 2):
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
    on_return(csv.field_size_limit, csv.field_size_limit(limits.LINE_BYTES))
    number, start, tail = 0, 1, ""

    def pieces() -> Iterator[str]:
        """`csv` is slow on vectors, so the cells after a long line's last quote go past it."""
        nonlocal number, tail
        for number, line in enumerate(lines, 1):  # noqa: B007
            if separator == " ":  # any number of them part two cells
                yield line.lstrip(" ")
                continue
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
                rest = tail.rstrip("\r\n").split(separator, limits.COLUMNS)[1:]
                values += [cell.lstrip(" ") for cell in rest]
                tail = ""
            if any(map(str.strip, values)):
                yield Row(start, values)
            start = number + 1
    except csv.Error as error:
        raise source.error(
            f"a quotation mark is out of place ({error}); {_NO_QUOTES}", start
        ) from None


def _rows(
    lines: Callable[[], Iterator[str]],
    source: Source,
    options: Input,
    header: Header,
    shape: Shape,
    ours: bool,
) -> Iterator[Row]:
    separator, width = header.separator, len(header.naming.names)
    first = latest = ""
    raw_lines: list[str] = []

    def watched() -> Iterator[str]:
        nonlocal first, latest
        for latest in lines():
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


def _read_lines(source: Source, shape: Shape, options: Input) -> Iterator[Record]:
    if shape.line_field is None:
        raise source.error(f"plain lines cannot be read here; {shape.remedy}")
    are_plain = options.format == "lines"
    is_table = not are_plain and (bool(options.format) or source.is_named(".csv", ".tsv"))
    # A spreadsheet encloses some of a column's cells in quotation marks.
    quotes = is_table if options.quotes is None else options.quotes
    watch = QuoteWatch(source, _ONE_COLUMN, Header(0, Naming((shape.line_field,), ())), shape)
    if not are_plain and _COMMENT.match(source.opening()):
        note(f"{source.name}: the lines that start with '# ' are taken as comments")

    def rows() -> Iterator[Row]:
        lines, raw_lines = tee(source.text_lines() if are_plain else _uncommented(source))
        typed = filter(str.strip, raw_lines)
        for row, raw in zip(_split(lines, _ONE_COLUMN, quotes, source), typed, strict=True):
            if quotes and options.quotes is None:
                watch.see(row, [raw])
            yield row

    return read_list(rows(), shape.line_field, options, source, is_table)
