"""A summary's records as a table of one value, such as models by data sets."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cce.messages import Error, listing, quote
from cce.records.fields import dotted
from cce.records.groups import hashable
from cce.records.record import Fields, Record
from cce.records.signature import Signature, refuse_mixed_scales

_ROUNDING = 1e-9


def pivoted(records: Iterable[Fields], names: Sequence[str]) -> Iterator[Record]:
    """One record for each value of ROW, with a field for each value of COLUMN."""
    across, down, value = names[1].split("+"), names[0].split("+"), names[2]
    cells: dict[tuple[Any, ...], dict[str, Fields]] = {}
    unseen = dict.fromkeys([*down, *across, value])
    signatures = set()
    for record in map(dotted, records):
        signatures.add(Signature.of(record))
        unseen = {name: None for name in unseen if name not in record}
        row = tuple(hashable(record.get(name)) for name in down)
        column = ", ".join(str(record[name]) for name in across if record.get(name) is not None)
        first = cells.setdefault(row, {}).setdefault(column or "none", record)
        if not _are_equal(first.get(value), record.get(value)):
            differing = next(name for name in record if record[name] != first.get(name))
            differing = "signature" if differing in ("n", value) else differing
            raise Error(
                f"--pivot: one cell would hold several values of {value}, which differ in "
                f"{differing}; keep one, or add it, as in {names[0]}+{differing},{names[1]},{value}"
            )
    if "signature" not in (*down, *across):
        refuse_mixed_scales(signatures, "--pivot")
    if unseen and cells:
        raise Error(
            f"--pivot: no record has {quote(next(iter(unseen)))}; there are {listing(record, 40)}"
        )
    columns = dict.fromkeys(column for own in cells.values() for column in own)
    if clashes := columns.keys() & set(down):
        raise Error(f"--pivot: two columns would be named {quote(min(clashes))}")
    for row, own in cells.items():
        values = {column: own.get(column, {}).get(value) for column in columns}
        yield Record(dict(zip(down, row, strict=True)) | values)


def _are_equal(a: Any, b: Any) -> bool:
    return bool(abs(a - b) < _ROUNDING if isinstance(a, float) and isinstance(b, float) else a == b)
