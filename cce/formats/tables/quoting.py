"""Whether the quotation marks around a cell are the table's or the text's."""

from collections.abc import Sequence

from cce.formats.sources import Source
from cce.formats.tables.headers import Header, Row
from cce.messages import quote
from cce.records.shapes import Shape


class QuoteWatch:
    """Finds a cell that is quoted though a cell like it in its column is not.

    No program writes a table so, and in a typed one `"yes"` may be what somebody said.
    """

    def __init__(self, source: Source, separator: str, header: Header, shape: Shape) -> None:
        self._source, self._separator = source, separator
        names, copies, _ = header.naming
        read = {*shape.verbatim, *(theirs for ours, theirs in copies if ours in shape.verbatim)}
        is_csv = separator in (",", ";") or (not separator and source.is_named(".csv"))
        # People quote sentences in CSV by habit. A writer may quote all cells but the header's.
        self._first_line = header.line + is_csv
        self._columns = (
            [] if is_csv and shape.prose else [n for n, c in enumerate(names) if c in read]
        )
        # By column, and by whether the cell has a comma, for which Excel quotes it in any table.
        self._bare: set[tuple[int, bool]] = set()
        self._quoted: dict[tuple[int, bool], tuple[int, str]] = {}

    def see(self, row: Row, raw_lines: Sequence[str]) -> None:
        """Raise an error once both kinds of cell have been seen."""
        for column in self._columns if row.line >= self._first_line else ():
            cell = row.cells[column] if column < len(row.cells) else ""
            kind = (column, "," in cell)
            if self._needs_quotes(cell):
                continue
            if self._is_bare(cell, "".join(raw_lines)):
                self._bare.add(kind)
            else:
                self._quoted.setdefault(kind, (row.line, cell))
            if kind in self._bare and kind in self._quoted:
                line, text = self._quoted[kind]
                raise self._source.error(
                    f"the quotation marks around {quote(text)} may be part of the text; "
                    "--no-quotes keeps them, and --quotes takes them off",
                    line,
                )

    def _needs_quotes(self, cell: str) -> bool:
        """R quotes every text but NA, so that cell shows nothing either."""
        special = ('"', "\n", "\r", self._separator or '"')
        return cell in ("", "NA") or cell != cell.strip() or any(c in cell for c in special)

    def _is_bare(self, cell: str, line: str) -> bool:
        return f'"{cell}"' not in line or cell in map(
            str.strip, line.split(self._separator or "\n")
        )
