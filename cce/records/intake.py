"""Records from the plain mappings of a Python program, whose values may be of any type."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from cce.messages import Error, quote
from cce.records import limits
from cce.records.fields import VECTOR_FIELDS, Path, column_path, put
from cce.records.record import Fields, Record
from cce.records.shapes import Renamer, Shape
from cce.records.vectors import parse_vectors

_INTEGERS = range(-(2**63), 2**64)  # those that JSON's writer takes


def as_records(rows: Iterable[Fields], shape: Shape) -> Iterator[Record]:
    """A stage's input. Records, which a reader or a stage has made, pass as they are."""
    rename = Renamer(shape)
    for number, row in enumerate(rows, 1):
        yield row if isinstance(row, Record) else rename(to_record(row, row_name(number)))


def row_name(number: int) -> str:
    """What a message calls a program's row. They count from 1, as a file's lines do."""
    return f"row {number}"


def to_record(row: Mapping[Any, Any], where: str) -> Record:
    """The row with values that JSON has. Its nested fields may be mappings or dotted names."""
    if not isinstance(row, Mapping):
        raise Error(f"{where}: {quote(row)} is not a mapping of fields")
    record = Record((), where)
    for (name, path, is_simple), value in zip(_layout(tuple(row)), row.values(), strict=True):
        if is_simple:  # most cells of a large frame take one of these ways
            kind = type(value)
            if kind is float and not math.isinf(value):
                record[name] = value if value == value else None
                continue
            if value is None or (kind is str and value.isascii()):
                record[name] = value
                continue
        if path[0] in VECTOR_FIELDS and isinstance(value, Mapping):
            value = {str(key): _vector(vector) for key, vector in value.items()}
        elif path[0] in VECTOR_FIELDS and path[1:]:
            value = _vector(value)
        else:
            try:
                value = plain(value)
            except ValueError as fault:
                raise Error(f"{where}: {quote(name)} {fault}") from None
        if path[1:] or path[0] in record:
            put(record, path, value)
        else:
            record[path[0]] = value
    return parse_vectors(record)


@lru_cache(maxsize=256)
def _layout(keys: tuple[Any, ...]) -> list[tuple[str, Path, bool]]:
    """Each key's name and path, and whether it is the only one to set its field."""
    paths = [column_path(str(key)) for key in keys]
    setters = Counter(path[0] for path in paths)
    return [
        (str(key), path, len(path) == setters[path[0]] == 1)
        for key, path in zip(keys, paths, strict=True)
    ]


def _vector(value: Any) -> Any:
    return value if isinstance(value, np.ndarray | list) else plain(value)


def plain(value: Any, depth: int = 1) -> Any:
    """The value as JSON would have it. NaN is missing, and what JSON lacks becomes its text."""
    if type(value) is float and math.isfinite(value):
        return value
    if depth > limits.NESTING:
        raise ValueError(f"is nested more than {limits.NESTING} deep")
    if isinstance(value, np.ndarray | np.number | np.bool_) and value.dtype.kind not in "mM":
        value = value.tolist()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, int) and int(value) in _INTEGERS:
        return int(value)
    if isinstance(value, Mapping):
        return {str(key): plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, depth + 1) for inner in value]
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' own kinds of missing value
        return None
    if not (text := str(value)).isascii() and text != text.encode(errors="replace").decode():
        raise ValueError("holds half of a surrogate pair, which is not text")
    return text
