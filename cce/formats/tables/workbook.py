"""Spreadsheet workbooks, read as the text that their cells show."""

import re
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from cce.formats.options import Input
from cce.formats.sources import Contents, Source
from cce.formats.tables.headers import SEARCHED_ROWS, Row, filled, find_header, no_header
from cce.formats.tables.lists import read_list
from cce.formats.tables.rows import read_table
from cce.messages import first_line, listing, quote
from cce.records import limits
from cce.records.record import Record
from cce.records.shapes import Shape
from cce.records.vectors import parse_vectors

Ranges = list[tuple[tuple[int, int], tuple[int, int]]]  # two corners, by row and column from 0
_CELL_ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)([0-9]+)["']""")


def read(source: Source, shape: Shape, options: Input) -> Contents:
    """The one sheet that has the columns needed, or the one that is named."""
    records = map(parse_vectors, _records(source, shape, options))
    return Contents(records, {"columns", "decimal", "header", "sheet"})


def _records(source: Source, shape: Shape, options: Input) -> Iterator[Record]:
    sheets, merged = _sheets(source, options.sheet)
    found = {
        name: header
        for name, rows in sheets.items()
        if (header := find_header(rows[:SEARCHED_ROWS], shape, options))
    }
    if len(found or sheets) > 1:
        raise source.error(f"there are several sheets ({listing(found or sheets)}); use --sheet")
    for name in found or sheets:
        rows = sheets[name]
        if found:
            typed = replace(options, decimal=options.decimal or ".")
            _fill_merged([row for row in rows if row.line > found[name].line], merged[name])
            yield from read_table(rows.__iter__, found[name], shape, typed, source)
        elif shape.line_field and not options.columns and all(filled(r.cells) == 1 for r in rows):
            entries = (Row(line, ["".join(cells).strip()]) for line, cells in rows)
            yield from read_list(entries, shape.line_field, options, source, is_table=True)
        else:
            raise no_header(rows, shape, options, source)


def _fill_merged(rows: list[Row], ranges: Ranges) -> None:
    """Give each cell of a merged range its value. One across the whole table is a remark."""
    lines = [row.line for row in rows]
    for (top, left), (bottom, right) in ranges:
        own = rows[bisect_left(lines, top + 1) : bisect_right(lines, bottom + 1)]
        width = len(own[0].cells[left : right + 1]) if own and own[0].line == top + 1 else 0
        if width and width < len(own[0].cells):
            for row in own:
                row.cells[left : left + width] = [own[0].cells[left]] * width


def _sheets(source: Source, chosen: str | None) -> tuple[dict[str, list[Row]], dict[str, Ranges]]:
    """The rows that are not empty, of each sheet that has some, and its merged cells."""
    try:
        if source.head.startswith(b"PK"):
            _check_size(source.rewound(), source)
        book = CalamineWorkbook.from_filelike(source.rewound())
        if chosen is not None and chosen not in book.sheet_names:
            raise source.error(f"no sheet {quote(chosen)}; there are {listing(book.sheet_names)}")
        sheets, merged = {}, {}
        for name in book.sheet_names if chosen is None else [chosen]:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged[name] = sheet.merged_cell_ranges or []
            grid: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            rows = [Row(line, list(map(_shown, cells))) for line, cells in enumerate(grid, 1)]
            sheets[name] = [row for row in rows if filled(row.cells)]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise source.error(f"this cannot be read as a workbook ({first_line(error)})") from None
    return {name: rows for name, rows in sheets.items() if rows}, merged


def _check_size(file: IO[bytes], source: Source) -> None:
    """A sheet is read as a full grid, so one far-off cell would cost gigabytes."""
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        if limits.expands_too_far(file.seek(0, 2), sum(part.file_size for part in parts)):
            raise source.error(limits.TOO_EXPANDED)
        for part in parts:
            rows = columns = 0
            for match in _CELL_ADDRESS.finditer(archive.read(part)):
                column = sum((code - 64) * 26**n for n, code in enumerate(match[1].upper()[:-5:-1]))
                rows, columns = max(rows, int(match[2][:9])), max(columns, column)
            if rows * columns > limits.SHEET_CELLS:
                raise source.error(
                    f"a sheet spans over {limits.SHEET_CELLS:,} cells; save it as CSV"
                )


def _shown(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
