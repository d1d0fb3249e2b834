"""Finding a table's header: the first row that names the columns needed."""

from collections.abc import Sequence
from typing import NamedTuple

from cce.formats.options import Input
from cce.formats.sources import Source
from cce.formats.tables.columns import unescape
from cce.messages import Error, listing
from cce.records import limits
from cce.records.fields import repeated_name
from cce.records.shapes import Naming, Shape, name_columns

SEARCHED_ROWS = 50


class Row(NamedTuple):
    """A row's cells, with the line on which it starts."""

    line: int
    cells: list[str]


class Header(NamedTuple):
    """Where a table's header is, what it calls each column, and what parts its cells."""

    line: int  # 0 where the table has none
    naming: Naming
    separator: str = ""


def filled(cells: Sequence[str]) -> int:
    """How many of the cells are not blank."""
    return sum(bool(cell.strip()) for cell in cells)


def unnamed(position: int) -> str:
    """The name of a column that has none, by its position from 1."""
    return f"column_{position}"


def find_header(rows: Sequence[Row], shape: Shape, options: Input) -> Header | None:
    """`rows` are a table's first that are not empty."""
    named = shape.chosen(options.columns)
    if not options.header:
        width = max(len(row.cells) for row in rows)
        chosen = {ours: unnamed(int(n)) if n.isdecimal() else n for ours, n in named.items()}
        naming = _name([""] * width, shape, chosen)
        return naming and Header(0, naming)
    for index, row in enumerate(rows):
        naming = _name(row.cells, shape, named)
        if naming and _may_be_header(rows, index):
            return Header(row.line, naming)
    return None


def _name(cells: Sequence[str], shape: Shape, chosen: dict[str, str]) -> Naming | None:
    names = [unescape(cell.strip()) or unnamed(n) for n, cell in enumerate(cells, 1)]
    try:
        naming = name_columns(names, shape, chosen)
    except KeyError:
        return None
    return naming if naming.covers(shape) else None


def _may_be_header(rows: Sequence[Row], index: int) -> bool:
    """Tell a header from a title above it, and from data that happens to hold a column's name."""
    row, below = rows[index], rows[index + 1 :]
    above = [other for other in rows[:index] if not other.cells[0].startswith("#")]
    width = filled(row.cells)
    if width == 1:
        set_apart = not above or (len(above) <= 3 and above[-1].line < row.line - 1)
        return set_apart and all(filled(other.cells) == 1 for other in below)
    if above:
        is_continued = bool(below) and all(
            len(other.cells) == len(row.cells) for other in below[:3]
        )
        return is_continued and all(filled(title.cells) < max(width, 3) for title in above)
    return 2 * sum(len(other.cells) > 1 for other in below) >= len(below)


def check_header(header: Header, source: Source) -> None:
    """Refuse a header with too many columns, or with two of one name."""
    names = header.naming.names
    if len(names) > limits.COLUMNS:
        raise source.error(f"the table has more than {limits.COLUMNS:,} columns", header.line)
    if fault := repeated_name(names):
        raise source.error(fault, header.line)


def no_header(rows: Sequence[Row], shape: Shape, options: Input, source: Source) -> Error:
    """The failure for a table in which no row names the columns needed."""
    row = max(rows[:5], key=lambda row: filled(row.cells))
    wanted = ", or ".join(
        " and ".join(shape.chosen(options.columns).get(name, name) for name in needed)
        for needed in shape.needs
    )
    return source.error(
        f"no header was found that names {wanted} (this row has {listing(row.cells, 6)}); "
        + shape.remedy,
        row.line,
    )
