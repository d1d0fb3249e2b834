"""A stream as groups of arrays. Records wait on temporary disk, and are read as they are needed."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from cce.files import scratch_file
from cce.messages import quote
from cce.streams import jsonl
from cce.streams.fields import GROUP_FIELDS, VECTOR_FIELDS, Path
from cce.streams.records import Fields, Record, Skipper

Matrix = NDArray[np.float32]
_REPEATING = ("c1", "c2", "mean")  # vectors that many records share, and the disk holds once
Rows = Sequence[int] | NDArray[np.intp]


class GroupKey(NamedTuple):
    dataset: Any
    model: Any
    layer: Any
    signature: Any

    @classmethod
    def of(cls, record: Fields) -> "GroupKey":
        return cls(*(hashable(record.get(name)) for name in GROUP_FIELDS))

    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    def __str__(self) -> str:
        layer = None if self.layer is None else f"layer {self.layer}"
        return ", ".join(str(part) for part in (self.dataset, self.model, layer) if part) or "input"


def hashable(value: Any) -> Any:
    return jsonl.dumps(value).decode() if isinstance(value, list | dict) else value


class _Disk:
    def __init__(self) -> None:
        self._file = scratch_file(self)
        self._size = 0
        self._written: dict[int, int] = {}

    def append(self, data: Any) -> int:
        offset = self._size
        self._size += self._file.write(data)
        return offset

    def append_once(self, data: bytes) -> int:
        if (digest := hash(data)) not in self._written:
            self._written[digest] = self.append(data)
        return self._written[digest]

    def seal(self) -> None:
        self._file.flush()

    def read_into(self, buffer: Any, offset: int) -> None:
        self._file.raw.seek(offset)
        self._file.raw.readinto(buffer)


class _Entry(NamedTuple):
    offsets: tuple[int, ...]  # of each vector, then of the record's JSON
    length: int  # of the JSON
    slots: dict[Path, int]  # shared by the records that have the same vectors


class Group:
    """The records of one data set, model, layer and signature, in the order they came."""

    def __init__(self, key: GroupKey, disk: _Disk, size: int) -> None:
        self.key = key
        self.size = size
        self.labels: list[tuple[Any, ...]] = []
        self._disk = disk
        self._entries: list[_Entry] = []
        self._layouts: dict[tuple[Path, ...], dict[Path, int]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, record: Record, vectors: dict[Path, Any], label: tuple[Any, ...]) -> None:
        text = jsonl.dumps([record.where, record.without(VECTOR_FIELDS)])
        layout = tuple(vectors)
        if layout not in self._layouts:
            self._layouts[layout] = {path: slot for slot, path in enumerate(layout)}
        offsets = [
            (self._disk.append_once if name in _REPEATING else self._disk.append)(vector.tobytes())
            for (_, name), vector in vectors.items()
        ]
        offsets.append(self._disk.append(text))
        self._entries.append(_Entry(tuple(offsets), len(text), self._layouts[layout]))
        self.labels.append(label)

    def names(self, field: str) -> list[str]:
        """The vectors that some record has in a field, such as the methods in `predicted`."""
        paths = (path for layout in self._layouts for path in layout)
        return list(dict.fromkeys(name for root, name in paths if root == field))

    def has(self, path: Path, rows: Rows) -> NDArray[np.bool_]:
        return np.array([path in self._entries[row].slots for row in rows], bool)

    def matrix(self, path: Path, rows: Rows) -> Matrix:
        """One vector field, with NaN in the rows that lack it."""
        matrix = np.empty((len(rows), self.size), np.float32)
        for vector, row in zip(matrix, rows, strict=True):
            offsets, _, slots = self._entries[row]
            if path in slots:
                self._disk.read_into(vector, offsets[slots[path]])
            else:
                vector[:] = np.nan
        return matrix

    def record(self, row: int, with_vectors: bool = False) -> Record:
        offsets, length, slots = self._entries[row]
        self._disk.read_into(text := bytearray(length), offsets[-1])
        where, fields = orjson.loads(text)
        record = Record(fields, where)
        for (field, name), slot in slots.items() if with_vectors else ():
            self._disk.read_into(vector := np.empty(self.size, np.float32), offsets[slot])
            record.setdefault(field, {})[name] = vector
        return record


def split_groups(records: Iterable[Record], label: Sequence[str], skipper: Skipper) -> list[Group]:
    """Spool records that have vectors. The `label` fields of each stay in memory."""
    disk = _Disk()
    groups: dict[GroupKey, Group] = {}

    def add(record: Record) -> None:
        key = GroupKey.of(record)
        vectors = _vectors(record)
        size = groups[key].size if key in groups else len(next(iter(vectors.values())))
        for path, vector in vectors.items():
            if fault := _fault(vector, size):
                raise record.error(f"{quote('.'.join(path))} {fault}")
        if key not in groups:
            groups[key] = Group(key, disk, size)
        groups[key].add(record, vectors, tuple(record[name] for name in label))

    with np.errstate(all="ignore"):
        for _ in skipper.map(add, records):
            pass
    disk.seal()
    return list(groups.values())


def _vectors(record: Record) -> dict[Path, Any]:
    return {
        (field, name): vector
        for field in VECTOR_FIELDS
        if isinstance(record.get(field), dict)
        for name, vector in record[field].items()
        if vector is not None
    }


def _fault(vector: Any, size: int) -> str | None:
    if not isinstance(vector, np.ndarray) or vector.dtype != np.float32:
        return "is not a float32 vector"
    if len(vector) != size:
        return f"has {len(vector)} numbers, but others of the same model have {size}"
    return _direction_fault(vector)


def usable_rows(matrix: Matrix) -> Any:
    """Which vectors have a direction."""
    return matrix.any(axis=1) & np.isfinite(matrix).all(axis=1)


def _direction_fault(vector: NDArray[np.float32]) -> str | None:
    """Why a vector has no direction, and so no cosine."""
    square = float(vector.dot(vector))
    if 0 < square < math.inf:
        return None
    if not np.isfinite(vector).all():
        return "holds a number that is not finite"
    return None if vector.any() else "is a zero vector, which has no cosine"
