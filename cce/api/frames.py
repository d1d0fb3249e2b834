"""Frames to rows, and records to a frame."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cce.formats.write import select
from cce.messages import Error
from cce.records.fields import (
    FIELDS,
    NESTED_FIELDS,
    VECTOR_FIELDS,
    column_path,
    dotted,
    fold,
    repeated_name,
)
from cce.records.intake import plain, row_name
from cce.records.record import Fields


class Table:
    """A frame that a program gave. Stages see plain values, and the frame's own come back."""

    def __init__(self, frame: Any) -> None:
        frame = frame if isinstance(frame, pd.DataFrame) else _from_polars(frame)
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        self.frame: pd.DataFrame = frame
        self.names = list(map(str, frame.columns))
        if fault := repeated_name(self.names):
            raise Error(fault)
        self._cells = [_cells(column) for _, column in frame.items()]

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each row as a mapping."""
        return (dict(zip(self.names, row, strict=True)) for row in zip(*self._cells, strict=True))

    def places(self, records: Sequence[Fields]) -> list[int] | None:
        """The row that each record came from. None for a summary's records."""
        place = {row_name(number + 1): number for number in range(len(self.frame))}
        places = [place.get(getattr(record, "where", ""), -1) for record in records]
        return None if -1 in places else places

    def restore(self, results: dict[Any, Any], places: list[int]) -> dict[Any, Any]:
        """The results' columns, with the frame's own in place of those that only passed through."""
        restored, labels = dict(results), {}
        for (label, own), name, cells in zip(
            self.frame.items(), self.names, self._cells, strict=True
        ):
            if column_path(name)[0] in VECTOR_FIELDS:
                continue
            passed = [plain(cell) for cell in cells]
            passed = [passed[place] for place in places]
            for kept_as in (name, f"input_{name}", fold(name)):
                if results.get(kept_as) == passed:
                    restored[kept_as] = own.take(places).reset_index(drop=True)
                    if kept_as == name or (kept_as == fold(name) and kept_as not in FIELDS):
                        labels[kept_as] = label
                    break
        return {labels.get(name, name): column for name, column in restored.items()}


def _from_polars(frame: Any) -> pd.DataFrame:
    frame = frame.collect() if type(frame).__name__ == "LazyFrame" else frame
    converted: pd.DataFrame = frame.to_pandas()
    for name, kind in frame.schema.items():
        if kind.is_integer() and frame[name].null_count():  # which would become floats
            converted[name] = pd.array(frame[name].to_list(), str(kind))
    return converted


def _cells(column: pd.Series[Any]) -> list[Any]:
    cells: list[Any] = column.tolist()
    if column.dtype == np.float32:  # as it prints: 0.1, not 0.10000000149
        cells = column.to_numpy().astype(str).astype(float).tolist()
    return cells


def to_frame(
    records: Sequence[Fields], table: Table | None, fields: tuple[str, ...]
) -> pd.DataFrame:
    """One row a record, with dotted columns for the nested fields."""
    rows = [dotted(row, NESTED_FIELDS) for row in (select(records, fields) if fields else records)]
    names = dict.fromkeys(name for row in rows for name in row)
    columns: dict[Any, Any] = {name: [row.get(name) for row in rows] for name in names}
    places = table.places(records) if table and records else None
    if table and places:
        columns = table.restore(columns, places)
    frame = pd.DataFrame(
        {name: _typed(each) if isinstance(each, list) else each for name, each in columns.items()}
    )
    # With at most one record a row, the results line up with the frame that they came from.
    if table and places and len(set(places)) == len(places):
        frame.index = table.frame.index.take(places)
    return frame


def _typed(values: list[Any]) -> pd.Series[Any]:
    kinds = set(map(type, values))
    if kinds == {type(None)}:
        return pd.Series(values, dtype=float)
    if np.ndarray in kinds:  # pandas would take arrays of one size for a matrix
        arrays = (each if each is None else np.array(each) for each in values)
        return pd.Series(np.fromiter(arrays, object, len(values)))
    nullable = {frozenset([int, type(None)]): "Int64", frozenset([bool, type(None)]): "boolean"}
    return pd.Series(values, dtype=nullable.get(frozenset(kinds)))
