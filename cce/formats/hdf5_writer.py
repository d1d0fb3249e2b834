"""Writing HDF5: one dataset a field, with one row a record, which plain h5py reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any
from urllib.parse import quote as escape_name

import h5py
import numpy as np

from cce.formats.destinations import write_seeking
from cce.formats.hdf5 import FORMAT_VERSION
from cce.formats.options import Output
from cce.messages import Error, quote
from cce.records.fields import NESTED_FIELDS, VECTOR_FIELDS, Path, flatten
from cce.records.record import Fields, Record, batched
from cce.records.spool import Spool
from cce.records.vectors import dumps

_BLOCK = 512
_EXACT_IN_FLOAT = 2**53


def write(records: Iterable[Fields], options: Output) -> None:
    """One dataset a field."""
    write_seeking(lambda file: _write(records, file), options.path, "HDF5")


def _write(records: Iterable[Fields], file: IO[bytes]) -> None:
    # Vectors go straight in. Other fields wait until all their values have shown their type.
    kinds: dict[Path, set[str]] = defaultdict(set)
    guarded = _DeferredErrors(file)
    with h5py.File(guarded, "w", track_order=True) as h5:
        h5.attrs["cce_format"] = FORMAT_VERSION
        vectors = _VectorWriter(h5)

        def other_fields() -> Iterator[Record]:
            for block in batched(records, _BLOCK):
                flat = [flatten(record, NESTED_FIELDS) for record in block]
                vectors.move_from(flat)
                guarded.check()
                for record, values in zip(block, flat, strict=True):
                    for path, value in values.items():
                        kinds[path].add(_kind(value))
                    yield Record(record).without(vectors.fields)

        spool = Spool(other_fields())
        total = len(spool)
        kinds = _without_clashes(kinds, vectors.paths)
        columns = {path: _create(h5, path, seen, total) for path, seen in kinds.items()}
        start = 0
        for block in batched(spool, 16 * _BLOCK):
            flat = [flatten(record, NESTED_FIELDS) for record in block]
            for path, (dataset, kind) in columns.items():
                values = [fields.get(path) for fields in flat]
                dataset[start : start + len(block)] = _encode(values, kind, dataset.dtype)
            start += len(block)
    guarded.check()


class _DeferredErrors:
    """HDF5 crashes when it cannot close a file, so a full disk is kept from it until it has."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._file, name)

        def guarded(*arguments: Any) -> Any:
            try:
                return 0 if self._error else method(*arguments)
            except OSError as error:
                self._error = error
                return 0

        return guarded

    def check(self) -> None:
        if self._error:
            raise self._error


class _VectorWriter:
    def __init__(self, h5: h5py.File) -> None:
        self._h5 = h5
        self._datasets: dict[Path, h5py.Dataset] = {}
        self._rows = 0
        self._size = 0
        self.fields: set[str] = set()

    @property
    def paths(self) -> list[Path]:
        return list(self._datasets)

    def move_from(self, flat: list[dict[Path, Any]]) -> None:
        blocks: dict[Path, np.ndarray] = {}
        for row, values in enumerate(flat):
            for path in [path for path in values if len(path) == 2 and path[0] in VECTOR_FIELDS]:
                self.fields.add(path[0])
                if (vector := values.pop(path)) is None:
                    continue
                self._size = self._size or len(vector)
                if len(vector) != self._size:
                    raise Error(
                        f"an HDF5 file holds one vector size, and these records have {self._size} "
                        f"and {len(vector)}; write JSONL, or one file a model"
                    )
                if path not in blocks:
                    blocks[path] = np.full((len(flat), self._size), np.nan, np.float32)
                blocks[path][row] = vector
        for field, block in blocks.items():
            if field not in self._datasets:
                self._datasets[field] = self._h5.create_dataset(
                    _name(field),
                    (0, self._size),
                    "<f4",
                    maxshape=(None, self._size),
                    chunks=(min(64, len(flat)), self._size),
                    fillvalue=np.nan,
                )
            self._datasets[field].resize(self._rows + len(flat), axis=0)
            self._datasets[field][self._rows :] = block
        self._rows += len(flat)
        for dataset in self._datasets.values():
            dataset.resize(self._rows, axis=0)


def _without_clashes(kinds: dict[Path, set[str]], vectors: list[Path]) -> dict[Path, set[str]]:
    """A name is either a dataset or a group. A mapping that is null needs no dataset."""
    groups = {path[:length] for path in [*kinds, *vectors] for length in range(1, len(path))}
    if clashes := [path for path in groups if kinds.get(path, set()) - {"null"}]:
        raise Error(
            f"{quote('.'.join(min(clashes)))} is a value in one record and a mapping in another, "
            "which HDF5 cannot hold; write JSONL, or rename one"
        )
    return {path: seen for path, seen in kinds.items() if path not in groups}


def _name(path: Path) -> str:
    parts = (escape_name(part, safe=" ") for part in path)
    return "/".join({"": "%", ".": "%2E"}.get(part, part) for part in parts)


def _kind(value: object) -> str:
    if isinstance(value, str):
        return "text" if value and "\0" not in value else "json"  # "" stands for null
    if type(value) is int and abs(value) >= _EXACT_IN_FLOAT:
        return "json"
    return {type(None): "null", bool: "bool", int: "int", float: "float"}.get(type(value), "json")


def _create(h5: h5py.File, path: Path, seen: set[str], rows: int) -> tuple[h5py.Dataset, str]:
    kinds = seen - {"null"}
    kind = (
        "float"
        if kinds in (set(), {"int", "float"})
        else kinds.pop()
        if len(kinds) == 1
        else "json"
    )
    dtype = h5py.string_dtype() if kind in ("text", "json") else np.float64
    dataset = h5.create_dataset(_name(path), (rows,), dtype)
    dataset.attrs["type"] = kind
    return dataset, kind


def _encode(values: list[Any], kind: str, dtype: np.dtype[Any]) -> np.ndarray:
    if kind == "json":
        values = [dumps(value).decode() for value in values]
    elif kind == "text":
        values = [value or "" for value in values]
    return np.array(values, dtype)
