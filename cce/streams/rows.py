"""Rows of cells to records, for delimited text and workbooks alike."""

from collections.abc import Callable, Iterator
from typing import Any

from cce.messages import counted, note, quote
from cce.streams import cells
from cce.streams.fields import GROUP_FIELDS, VECTOR_FIELDS, column_path, put
from cce.streams.headers import Header, Row, check_header, filled, unnamed
from cce.streams.options import Input
from cce.streams.records import Record, batched
from cce.streams.shapes import Shape
from cce.streams.sources import Source


def read_table(
    rows: Callable[[], Iterator[Row]], header: Header, shape: Shape, options: Input, source: Source
) -> Iterator[Record]:
    """Go over the rows twice: to learn each column's type, then to read them."""
    check_header(header, source)
    names, copies = header.naming
    paths = [column_path(name) for name in names]
    holds_vectors = [len(path) > 1 and path[0] in VECTOR_FIELDS for path in paths]
    block_size = 64 if any(holds_vectors) else 4096

    def blocks() -> Iterator[tuple[tuple[int, ...], list[tuple[str, ...]]]]:
        for block in batched(_body(rows(), header, source), block_size):
            lines, table = zip(*block, strict=True)
            yield lines, list(zip(*table, strict=True))

    labels = {*shape.labels, *GROUP_FIELDS, "method"}
    columns = []
    for name, is_vector in zip(names, holds_vectors, strict=True):
        roles = [name, *(ours for ours, theirs in copies if theirs == name)]
        is_text = is_vector or any(map(shape.is_text, roles))
        columns.append(cells.Column(is_text, is_label=not labels.isdisjoint(roles)))
    used = {name for n, name in enumerate(names, 1) if name != unnamed(n)}
    used.update(theirs for _, theirs in copies)
    for _, table in blocks():
        for name, column, values in zip(names, columns, table, strict=True):
            column.see(values)
            if name not in used and filled(values):
                used.add(name)

    mark = options.decimal or cells.shared_mark(columns)
    for name, column in zip(names, columns, strict=True):
        if cell := column.doubtful_cell(mark):
            note(
                f"{source.name}: {quote(name)} is read as text, since the comma in {cell} may mark "
                "decimals or thousands; say which with --decimal comma or --decimal point"
            )
    readers = {
        index: _vector_cell if holds_vectors[index] else column.reader(mark)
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


def _read_column(reader: Callable[[str], Any], column: tuple[str, ...]) -> list[Any]:
    meanings = {cell: reader(cell) for cell in set(column)}
    return [meanings[cell] for cell in column]


def _vector_cell(cell: str) -> object:
    cell = cells.unescape(cell.strip())
    return cells.as_list(cell) or cell or None


def _body(rows: Iterator[Row], header: Header, source: Source) -> Iterator[Row]:
    names = header.naming.names
    width = len(names)
    signature = names.index("signature") if "signature" in names else None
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
            if len(values) < width and signature is not None:
                raise source.error("the row lacks cells: the stream was cut short or edited", line)
            row = Row(line, values[:width] + [""] * (width - len(values)))
        if signature is not None and "signature" in values and "model" in values:
            raise source.error("another header starts here; name the files instead of cat", line)
        yield row
