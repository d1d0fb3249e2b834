"""A group's vectors as arrays, in an order that does not depend on the order of its records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from cce.arrays import Codes, Matrix, blocks
from cce.compounds.methods.items import Items, Rows
from cce.datasets.items import ITEMS, ROLES
from cce.records.fields import Path
from cce.records.groups import Group, split_groups
from cce.records.record import Record
from cce.records.shapes import stream_shape
from cce.records.signature import digest
from cce.records.skipping import Skipper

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
    needs_compound: bool = True,
) -> list[Group]:
    """Spool embedded items by group. `labels` are further fields to keep in memory."""

    def checked(record: Record) -> Record:
        vectors = record["vectors"] if isinstance(record.get("vectors"), dict) else {}
        if lacking := [role for role in ROLES if vectors.get(role) is None]:
            if lacking != ["compound"]:
                raise record.error(f"there is no vectors.{lacking[0]}; run `cce embed` first")
            if needs_compound:
                raise record.error(
                    "there is no vectors.compound; such an item is composed only with --fit or "
                    "--train"
                )
        for role in ROLES:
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
    """A digest of which items the group has, in whatever order."""
    return digest(sorted(label[:3] for label in group.labels))


class Triples(Items):
    """The items of some groups, one group after the other. Their vectors are read when needed."""

    def __init__(self, *groups: Group) -> None:
        self.sources = [(group, canonical_rows(group)) for group in groups]
        self.labels = [group.labels[row] for group, rows in self.sources for row in rows]
        self.words = [label[1:3] for label in self.labels]
        self.family = np.arange(len(self.labels))
        self.size = groups[0].size

    def __len__(self) -> int:
        return len(self.labels)

    def _vectors(self, role: str) -> Iterator[Matrix]:
        for group, rows in self.sources:
            for block in blocks(len(rows)):
                yield from group.matrix(("vectors", role), rows[block])

    @cached_property
    def w(self) -> Matrix:  # type: ignore[override]
        """The compounds' vectors."""
        return np.fromiter(self._vectors("compound"), (np.float32, self.size), len(self))

    @cached_property
    def u(self) -> Rows:  # type: ignore[override]
        """The first constituents' vectors."""
        return Rows.distinct(self._vectors("c1"), self.size)

    @cached_property
    def v(self) -> Rows:  # type: ignore[override]
        """The second constituents' vectors."""
        return Rows.distinct(self._vectors("c2"), self.size)
