"""Writing CSV and TSV. Cells are quoted here, as `csv` takes five times as long over vectors."""

import math
import struct
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cce.formats.destinations import write_lines
from cce.formats.options import Output
from cce.formats.tables.columns import escape
from cce.records.fields import dotted
from cce.records.record import SHARD, Fields, is_placeholder
from cce.records.vectors import dumps, to_base64

# An empty part has no header, so that cat can join it to the others.
PLACEHOLDER_LINE = "# empty shard: "
_ROW_SIZE = struct.Struct("2q")  # in bytes and in cells


def write(records: Iterable[Fields], options: Output) -> None:
    """A header, and one row a record."""
    write_lines(_lines(records, "\t" if options.format == "tsv" else ",", options), options.path)


def _lines(records: Iterable[Fields], separator: str, options: Output) -> Iterator[bytes]:
    """A table's lines. The header must name every column, so the rows wait on disk."""

    def cell(value: Any) -> str:
        if type(value) is float:
            return repr(value) if math.isfinite(value) else ""
        if type(value) is int:
            return repr(value)
        if value is None:
            return ""
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, np.ndarray) and options.vectors != "list":
            value = to_base64(value)
        if not isinstance(value, str):
            return _quoted(dumps(value, vectors_as_lists=True).decode(), separator)
        return _quoted(escape(value) if options.escape else value, separator)

    columns: dict[str, None] = {}
    placeholders = []
    with tempfile.TemporaryFile(buffering=2**20) as rows:
        for record in records:
            if is_placeholder(record):
                placeholders.append(f"{PLACEHOLDER_LINE}{record[SHARD]}\n".encode())
                continue
            if dict in map(type, record.values()):
                record = dotted(record)
            if not columns.keys() >= record.keys():
                columns.update(dict.fromkeys(record))
            row = separator.join(map(cell, map(record.get, columns))).encode()
            rows.writelines([_ROW_SIZE.pack(len(row), max(1, len(columns))), row])
        if columns:
            yield _line(separator.join(map(cell, columns)).encode())
        rows.seek(0)
        while size := rows.read(_ROW_SIZE.size):
            length, width = _ROW_SIZE.unpack(size)
            yield _line(rows.read(length) + separator.encode() * (len(columns) - width))
    yield from placeholders


def _quoted(text: str, separator: str) -> str:
    """As in RFC 4180. Readers skip the spaces after a separator, so those need quotes too."""
    if separator in text or '"' in text or "\n" in text or "\r" in text or text.startswith(" "):
        return '"' + text.replace('"', '""') + '"'
    return text


def _line(row: bytes) -> bytes:
    """Readers pass over an empty line, so one empty cell is quoted."""
    return (row or b'""') + b"\n"
