"""Parquet: one column a field, dotted for nested ones, with vectors as lists of float32."""

import mmap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from cce.formats.destinations import write_seeking
from cce.formats.options import Input, Output
from cce.formats.sources import Contents, Source
from cce.messages import first_line
from cce.records import limits
from cce.records.fields import NESTED_FIELDS, VECTOR_FIELDS, column_path, dotted, repeated_name
from cce.records.intake import to_record
from cce.records.record import Fields, Record, batched
from cce.records.shapes import Shape
from cce.records.spool import Spool
from cce.records.vectors import dumps

FORMAT_VERSION = 1
_MAGIC = b"PAR1"
_FRAMING_BYTES = 12  # the magic at both ends, and the footer's length
_AS_JSON = {b"cce_type": b"json"}  # marks a column whose values have no one type
_VECTOR = pa.list_(pa.float32())
_NUMBERS_A_GROUP = 2**23  # of a row group, which a reader holds at once
_ROWS_READ_AT_ONCE = 512
# The first whose kinds hold all of a column's is its type.
_TYPES = [
    (set(), pa.float64()),
    ({"int", "long"}, pa.int64()),
    ({"int", "float"}, pa.float64()),
    ({"bool"}, pa.bool_()),
    ({"str"}, pa.string()),
    ({"vector"}, _VECTOR),
    ({"list", "list of int", "list of long"}, pa.list_(pa.int64())),
    ({"list", "list of int", "list of float"}, pa.list_(pa.float64())),
    ({"list", "list of str"}, pa.list_(pa.string())),
]


def write(records: Iterable[Fields], options: Output) -> None:
    """A column's type must be known first, so the records wait on disk."""
    write_seeking(lambda file: _write(records, file), options.path, "Parquet")


def _write(records: Iterable[Fields], file: IO[bytes]) -> None:
    kinds: dict[str, set[str]] = defaultdict(set)
    widest = 1

    def seen() -> Iterator[Record]:
        nonlocal widest
        for record in records:
            columns = dotted(record, NESTED_FIELDS)
            for name, value in columns.items():
                kinds[name].update(_kinds(value))
            widest = max(widest, sum(getattr(value, "size", 16) for value in columns.values()))
            yield Record(record)

    spool = Spool(seen())
    fields = [_field(name, found) for name, found in kinds.items()]
    schema = pa.schema(fields, {"cce_format": str(FORMAT_VERSION)})
    repeating = [field.name for field in fields if not pa.types.is_list(field.type)]
    with pq.ParquetWriter(
        file, schema, use_dictionary=repeating, write_statistics=repeating
    ) as out:
        for block in batched(spool, max(1, _NUMBERS_A_GROUP // widest)):
            rows = [dotted(record, NESTED_FIELDS) for record in block]
            arrays = [_array([row.get(field.name) for row in rows], field) for field in fields]
            out.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _kinds(value: Any) -> Iterator[str]:
    if isinstance(value, np.ndarray):
        yield "vector"
    elif isinstance(value, list | tuple):
        yield "list"
        yield from (f"list of {kind}" for inner in value for kind in _kinds(inner))
    elif type(value) is int and abs(value) >= 2**53:  # which a float cannot hold
        yield "long" if abs(value) < 2**63 else "too long"
    elif value is not None:
        yield type(value).__name__


def _field(name: str, kinds: set[str]) -> pa.Field:
    typed = (pa.field(name, kind) for allowed, kind in _TYPES if kinds <= allowed)
    return next(typed, pa.field(name, pa.string(), metadata=_AS_JSON))


def _array(values: list[Any], field: pa.Field) -> pa.Array:
    if field.metadata == _AS_JSON:
        values = [None if value is None else dumps(value).decode() for value in values]
    return pa.array(values, field.type)


def read(source: Source, shape: Shape, options: Input) -> Contents:
    """The rows of a file that cce wrote, or of any other table."""
    return Contents.named(_rows(source), shape, options)


def _rows(source: Source) -> Iterator[Record]:
    file = source.rewound()
    try:
        table = pq.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
        _check(table, file, source)
        fields = [f for f in table.schema_arrow if not f.name.startswith("__index_level_")]
        names, number = [field.name for field in fields], 0
        for batch in table.iter_batches(_ROWS_READ_AT_ONCE, use_threads=False):
            columns = [_values(batch.column(field.name), field) for field in fields]
            for values in zip(*columns, strict=True):
                number += 1
                yield to_record(
                    dict(zip(names, values, strict=True)), f"{source.name}, row {number}"
                )
    except (pa.ArrowException, OSError, ValueError) as error:
        raise source.error(
            f"the Parquet data is cut short or damaged ({first_line(error)})"
        ) from None


def _check(table: pq.ParquetFile, file: IO[bytes], source: Source) -> None:
    about, names = table.metadata, table.schema_arrow.names
    if int((table.schema_arrow.metadata or {}).get(b"cce_format", 0)) > FORMAT_VERSION:
        raise source.error("a later release of cce wrote this file; upgrade to read it")
    if len(names) > limits.COLUMNS:
        raise source.error(f"the table has more than {limits.COLUMNS:,} columns")
    if fault := repeated_name(names):
        raise source.error(fault)
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        groups = [about.row_group(n) for n in range(about.num_row_groups)]
        chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
        unpacked = sum(max(each.total_uncompressed_size, each.num_values) for each in chunks)
        if limits.expands_too_far(len(data), unpacked):
            raise source.error(limits.TOO_EXPANDED)
        # Of two files joined, the last one's footer would be read, with the first one's data.
        own = sum(each.total_compressed_size for each in chunks) + about.serialized_size
        if len(data) > own + _FRAMING_BYTES and data.find(_MAGIC * 2) >= 0:
            raise source.error("Parquet files cannot be joined with cat; name each file instead")


def _values(column: pa.Array, field: pa.Field) -> list[Any]:
    path = column_path(field.name)
    if path[0] in VECTOR_FIELDS and path[1:] and hasattr(column, "value_lengths"):
        numbers = column.flatten().to_numpy(zero_copy_only=False)
        lengths = column.value_lengths().fill_null(0).to_numpy()
        return [each if each.size else None for each in np.split(numbers, np.cumsum(lengths)[:-1])]
    values: list[Any] = column.to_pylist()
    if field.metadata == _AS_JSON:
        return [value and orjson.loads(value) for value in values]
    return values
