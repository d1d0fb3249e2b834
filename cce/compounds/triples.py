"""A group's vectors as arrays, in an order that does not depend on the order of its records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cce.arrays import Matrix, blocks, dot
from cce.datasets.items import ITEMS, ROLES
from cce.records.fields import Path
from cce.records.groups import Group, split_groups
from cce.records.record import Record
from cce.records.shapes import stream_shape
from cce.records.signature import digest
from cce.records.skipping import Skipper
from cce.stats import Codes, Floats

COMPOUND: Path = ("vectors", "compound")
VECTORS = replace(
    stream_shape("run `cce embed` first", "vectors", names=("predicted", "fit")),
    aliases=ITEMS.aliases,
)


def item_groups(
    records: Iterable[Record],
    skipper: Skipper,
    *labels: str,
    condense: Callable[[Record], Record] | None = None,
) -> list[Group]:
    def checked(record: Record) -> Record:
        vectors = record.get("vectors")
        for role in ROLES:
            if not isinstance(vectors, dict) or vectors.get(role) is None:
                raise record.error(f"there is no vectors.{role}; run `cce embed` first")
            record[role] = str(record.require(role))
        if not isinstance(record.get("predicted") or {}, dict):
            raise record.error("'predicted' must hold vectors by name; rename your own column")
        for label in labels:
            record.require(label)
        return record

    return split_groups(skipper.map(checked, records), (*ROLES, *labels), skipper, condense)


def canonical_rows(group: Group) -> Codes:
    """Rows sorted by item, and by their vectors where an item comes more than once."""
    rows: dict[tuple[str, ...], list[int]] = {}
    for row, label in enumerate(group.labels):
        rows.setdefault(tuple(map(str, label)), []).append(row)

    def content(row: int) -> list[bytes]:
        return [group.matrix(("vectors", role), [row]).tobytes() for role in ROLES]

    return np.array(
        [
            row
            for _, same in sorted(rows.items())
            for row in (sorted(same, key=content) if same[1:] else same)
        ],
        np.intp,
    )


def items_digest(group: Group) -> str:
    return digest(sorted(label[:3] for label in group.labels))


class Constituents(NamedTuple):
    """Constituents repeat, so each distinct vector is held once."""

    table: Matrix
    word: Codes  # each item's row of the table

    def at(self, rows: Codes | slice) -> Matrix:
        return self.table[self.word[rows]]


class Products(NamedTuple):
    """Enough to know the cosine of w with any mix of u and v."""

    uu: Floats
    uv: Floats
    vv: Floats
    uw: Floats
    vw: Floats
    ww: Floats


class Triples:
    """w, u and v for the items of some groups, one group after the other."""

    def __init__(self, *groups: Group) -> None:
        self.sources = [(group, canonical_rows(group)) for group in groups]
        self.labels = [group.labels[row] for group, rows in self.sources for row in rows]
        self.size = groups[0].size

    def __len__(self) -> int:
        return len(self.labels)

    def _blocks(self, path: Path) -> Iterator[Matrix]:
        for group, rows in self.sources:
            for block in blocks(len(rows)):
                yield group.matrix(path, rows[block])

    @cached_property
    def w(self) -> Matrix:
        w = np.empty((len(self), self.size), np.float32)
        start = 0
        for block in self._blocks(COMPOUND):
            w[start : start + len(block)] = block
            start += len(block)
        return w

    def _constituents(self, role: str) -> Constituents:
        distinct: dict[bytes, int] = {}
        vectors = (vector for block in self._blocks(("vectors", role)) for vector in block)
        index = [distinct.setdefault(vector.tobytes(), len(distinct)) for vector in vectors]
        table = np.frombuffer(bytearray().join(distinct), np.float32).reshape(-1, self.size)
        return Constituents(table, np.array(index, np.intp))

    @cached_property
    def u(self) -> Constituents:
        return self._constituents("c1")

    @cached_property
    def v(self) -> Constituents:
        return self._constituents("c2")

    @cached_property
    def products(self) -> Products:
        parts = []
        for block in blocks(len(self)):
            u, v, w = self.u.at(block), self.v.at(block), self.w[block]
            parts.append([dot(u, u), dot(u, v), dot(v, v), dot(u, w), dot(v, w), dot(w, w)])
        return Products(*np.concatenate(parts, axis=1))
