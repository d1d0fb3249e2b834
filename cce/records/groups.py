"""A stream as groups of arrays. Records wait on temporary disk, and are read as they are needed."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from cce.arrays import Matrix
from cce.files import ScratchBytes
from cce.messages import quote
from cce.records.fields import GROUP_FIELDS, VECTOR_FIELDS, Path
from cce.records.record import Fields, Record
from cce.records.signature import Signature
from cce.records.skipping import Skipper
from cce.records.vectors import dumps

_REPEATING = ("c1", "c2", "mean")  # vectors that many records share, and the disk holds once
Rows = Sequence[int] | NDArray[np.intp]


class GroupKey(NamedTuple):
    """What the records of a group share. Nothing is pooled across groups."""

    dataset: Any
    model: Any
    layer: Any
    signature: Any

    @classmethod
    def of(cls, record: Fields) -> GroupKey:
        """The key of a record's group."""
        return cls._make(map(hashable, map(record.get, GROUP_FIELDS)))

    @property
    def signed(self) -> Signature:
        """The signature as a value. The key holds its text, which is quicker to compare."""
        return Signature.read(self.signature)

    def fields(self) -> dict[str, Any]:
        """As a record's fields, less those that are null."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    def __str__(self) -> str:
        layer = None if self.layer is None else f"layer {self.layer}"
        return ", ".join(str(part) for part in (self.dataset, self.model, layer) if part) or "input"


def hashable(value: Any) -> Any:
    """The value or, for a list or a mapping, its JSON."""
    return dumps(value).decode() if isinstance(value, (list, dict)) else value


class _Entry(NamedTuple):
    offsets: tuple[int, ...]  # of each vector, then of the record's JSON
    length: int  # of the JSON
    slots: dict[Path, int]  # shared by the records that have the same vectors


class Group:
    """The records of one data set, model, layer and signature, in the order they came."""

    def __init__(self, key: GroupKey, disk: ScratchBytes, size: int) -> None:
        self.key = key
        self.size = size
        self.labels: list[tuple[Any, ...]] = []
        self._disk = disk
        self._entries: list[_Entry] = []
        self._layouts: dict[tuple[Path, ...], dict[Path, int]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, record: Record, vectors: dict[Path, Any], label: tuple[Any, ...]) -> None:
        """Put a record and its vectors on disk. Only the label stays in memory."""
        text = dumps([record.where, record.without(VECTOR_FIELDS)])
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

    def has(self, path: Path, rows: Rows) -> NDArray[np.bool_]:
        """Which of the rows have this vector."""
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
        """One record, read back from disk."""
        offsets, length, slots = self._entries[row]
        self._disk.read_into(text := bytearray(length), offsets[-1])
        where, fields = orjson.loads(text)
        record = Record(fields, where)
        for (field, name), slot in slots.items() if with_vectors else ():
            self._disk.read_into(vector := np.empty(self.size, np.float32), offsets[slot])
            record.setdefault(field, {})[name] = vector
        return record


def split_groups(
    records: Iterable[Record],
    label: Sequence[str],
    skipper: Skipper,
    condense: Callable[[Record], Record] | None = None,
) -> list[Group]:
    """Spool records that have vectors. The `label` fields of each stay in memory.

    `condense` may trade a record's vectors, once they are checked, for something smaller.
    """
    disk = ScratchBytes()
    groups: dict[GroupKey, Group] = {}

    def add(record: Record) -> None:
        key = GroupKey.of(record)
        vectors = _vectors(record)
        size = groups[key].size if key in groups else len(next(iter(vectors.values())))
        for path, vector in vectors.items():
            if fault := _fault(vector, size):
                raise record.error(f"{quote('.'.join(path))} {fault}")
        if condense:
            record = condense(record)
            vectors = _vectors(record)
        if key not in groups:
            groups[key] = Group(key, disk, size)
        groups[key].add(record, vectors, tuple(record[name] for name in label))

    with np.errstate(all="ignore"):
        for _ in skipper.map(add, records):
            pass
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
    square = float(vector.dot(vector))
    if 0 < square < math.inf:
        return None
    if not np.isfinite(vector).all():
        return "holds a number that is not finite"
    return None if vector.any() else "is a zero vector, which has no cosine"
