"""Rows of cells to records, for delimited text and workbooks alike."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from cce.formats.options import Input
from cce.formats.sources import Source
from cce.formats.tables.columns import Column, as_list, unescape
from cce.formats.tables.headers import SEARCHED_ROWS, Header, Row, check_header, filled, unnamed
from cce.messages import counted, note, quote
from cce.records.fields import VECTOR_FIELDS, column_path, put, stages_run
from cce.records.numbers import SAY_WHICH
from cce.records.record import Record, batched
from cce.records.shapes import Role, Shape
from cce.records.signature import Signature

_ROLES: tuple[Role, ...] = ("text", "number", "label")  # the first that a column has holds


def read_table(
    rows: Callable[[], Iterator[Row]], header: Header, shape: Shape, options: Input, source: Source
) -> Iterator[Record]:
    """Go over the rows twice: to learn each column's type, then to read them."""
    check_header(header, source)
    names, copies, aliased = header.naming
    paths = [column_path(name) for name in names]
    holds_vectors = [len(path) > 1 and path[0] in VECTOR_FIELDS for path in paths]
    signed = first_signature(rows, header)
    is_ours, stages = bool(Signature.read(signed).stages), stages_run({"signature": signed})
    block_size = 64 if any(holds_vectors) else 4096

    def blocks() -> Iterator[tuple[tuple[int, ...], list[tuple[str, ...]]]]:
        for block in batched(_body(rows(), header, is_ours, source), block_size):
            lines, table = zip(*block, strict=True)
            yield lines, list(zip(*table, strict=True))

    columns = []
    for name, is_vector in zip(names, holds_vectors, strict=True):
        ours = [ours for ours, theirs in copies if theirs == name and ours not in aliased]
        roles = {shape.role(each, stages) for each in (name, *ours)}
        role = next((role for role in _ROLES if role in roles), None)
        columns.append(Column("text" if is_vector else role))
    used = {name for n, name in enumerate(names, 1) if name != unnamed(n)}
    used.update(theirs for _, theirs in copies)
    for _, table in blocks():
        for name, column, values in zip(names, columns, table, strict=True):
            column.see(values)
            if name not in used and filled(values):
                used.add(name)

    numeric = {name for name, column in zip(names, columns, strict=True) if column.holds_numbers}
    copies = _without_numeric_aliases(header, numeric, shape, source)
    for index in (names.index(theirs) for ours, theirs in copies if ours in aliased):
        columns[index] = Column("text")
    # Semicolons part the cells where the comma marks decimals, and the point thousands.
    marks = (options.decimal, header.separator != ";")
    for name, column in zip(names, columns, strict=True):
        if cell := column.doubtful_cell(*marks):
            note(f"{source.name}: {quote(name)} is read as text: the mark in {cell} {SAY_WHICH}")
    readers = {
        index: _vector_cell if holds_vectors[index] else column.reader(*marks)
        for index, column in enumerate(columns)
        if names[index] in used
    }
    copied = [names.index(theirs) for _, theirs in copies]
    keys = [*(ours for ours, _ in copies), *(names[index] for index in readers)]
    key_paths = [column_path(key) for key in keys]
    is_flat = all(len(path) == 1 for path in key_paths)
    for lines, table in blocks():
        read = {index: _read_column(reader, table[index]) for index, reader in readers.items()}
        by_row = zip(*(read[index] for index in [*copied, *readers]), strict=True)
        for line, values in zip(lines, by_row, strict=True):
            record = Record(zip(keys, values, strict=True) if is_flat else (), source.at(line))
            if not is_flat:
                for path, value in zip(key_paths, values, strict=True):
                    put(record, path, value)
            yield record


def first_signature(rows: Callable[[], Iterator[Row]], header: Header) -> str:
    """The first row's cell under `signature`, which shows whether cce wrote the table."""
    if "signature" not in header.naming.names:
        return ""
    place = header.naming.names.index("signature")
    signed = (row.cells[place] for row in rows() if row.line > header.line and row.cells[place:])
    return next(filter(None, islice(signed, SEARCHED_ROWS)), "")


def _without_numeric_aliases(
    header: Header, numeric: set[str], shape: Shape, source: Source
) -> tuple[tuple[str, str], ...]:
    """A `head` column of numbers holds ratings, and a `sentence` column of them counts."""
    naming = header.naming
    dropped = [pair for pair in naming.copies if pair[0] in naming.aliased and pair[1] in numeric]
    kept = tuple(pair for pair in naming.copies if pair not in dropped)
    if not naming._replace(copies=kept).covers(shape):
        ours, theirs = dropped[0]
        raise source.error(
            f"{quote(theirs)} holds only numbers; name the column with --columns {ours}=NAME",
            header.line,
        )
    return kept


def _read_column(reader: Callable[[str], Any], column: tuple[str, ...]) -> list[Any]:
    meanings = {cell: reader(cell) for cell in set(column)}
    return [meanings[cell] for cell in column]


def _vector_cell(cell: str) -> object:
    cell = unescape(cell.strip())
    return as_list(cell) or cell or None


def _body(rows: Iterator[Row], header: Header, is_ours: bool, source: Source) -> Iterator[Row]:
    names = header.naming.names
    width = len(names)
    header_cells = None
    for row in rows:
        line, values = row
        if line <= header.line:
            header_cells = values
            continue
        if values == header_cells and width > 1:  # tables joined with cat
            continue
        if len(values) > width and filled(values[width:]):
            raise source.error(
                f"this row has {counted(len(values), 'cell')} and the header {width}; "
                "put quotation marks around a cell that holds the separator",
                line,
            )
        if len(values) != width:
            if len(values) < width and is_ours:
                raise source.error("the row lacks cells: the stream was cut short or edited", line)
            row = Row(line, values[:width] + [""] * (width - len(values)))
        if is_ours and "signature" in values and "model" in values:
            raise source.error("another header starts here; name the files instead of cat", line)
        yield row
