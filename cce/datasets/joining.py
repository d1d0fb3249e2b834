"""Adding another table's columns to each record."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from cce.datasets.items import ITEMS, tidy
from cce.datasets.options import Joining
from cce.formats.options import Input
from cce.formats.read import read_records
from cce.messages import Error, counted, listing, note, quote
from cce.records.fields import FIELDS, fold
from cce.records.record import SHARD, Record
from cce.records.shapes import Shape

Key = tuple[str, ...]


def joined(records: Iterable[Record], options: Joining, reader: Shape) -> Iterable[Record]:
    """The records with the columns of their rows in `--join`. `reader` names those to be read."""
    return records if options.table is None else _joined(records, options, reader)


def _joined(records: Iterable[Record], options: Joining, reader: Shape) -> Iterator[Record]:
    source = options.table if isinstance(options.table, str) else "the table of --join"
    table = _table(options, reader, source)
    columns = list(dict.fromkeys(name for row in table.values() for name in row))
    new_names: dict[str, str] = {}
    unmatched: dict[Key, None] = {}
    total = lacking = 0
    for total, record in enumerate(records, 1):  # noqa: B007
        key = _key(record, [ours for ours, _ in options.on])
        if (row := table.get(key)) is None:
            unmatched[key], lacking, row = None, lacking + 1, Record()
        new_names = new_names or {name: _free_name(name, record) for name in columns}
        if taken := [name for name in new_names.values() if record.get(name) is not None]:
            raise record.error(f"{quote(taken[0])} is a column of {source} too; rename one")
        yield record.plus(**{new_names[name]: row.get(name) for name in columns})
    examples = listing((" ".join(key) for key in unmatched), 5)
    if total and lacking == total:
        raise Error(f"no row has a match in {source}: {examples}; --join-on names the keys")
    if renamed := [new for name, new in new_names.items() if new != name]:
        note(f"some names are in use, so those columns of {source} are {listing(renamed)}")
    if lacking:
        note(f"{source} has no match for {counted(lacking, 'row')} of {total:,}: {examples}")


def _table(options: Joining, reader: Shape, source: str) -> dict[Key, Record]:
    keys = tuple(theirs for _, theirs in options.on)
    shape = replace(
        reader,
        needs=(keys,),
        remedy="name the columns to match with --join-on OURS=THEIRS",
        aliases={name: own for name, own in ITEMS.aliases.items() if name in keys},
        texts=(*reader.texts, *keys),
        line_field=None,
    )
    spare = {"dataset", SHARD, *(alias for own in shape.aliases.values() for alias in own)}
    table: dict[Key, Record] = {}
    for row in read_records(Input.of(options.table), shape):
        if not any(key := _key(row, keys)):
            continue
        cells = row.without(name for name in row if name in keys or fold(name) in spare)
        first = table.setdefault(key, cells)
        if differing := [name for name in {**first, **cells} if first.get(name) != cells.get(name)]:
            raise Error(
                f"{row.where}: {quote(' '.join(key))} has another {quote(differing[0])} at "
                f"{first.where}; keep one row, or add a column to --join-on"
            )
    if not any(table.values()):
        raise Error(f"{source} has no column to add")
    return table


def _key(record: Record, names: Iterable[str]) -> Key:
    for name in names:
        if name not in record:
            raise Error(f"{record.where}: no {quote(name)} to join on; --join-on names the keys")
    return tuple(_spelled(record[name]) for name in names)


def _spelled(value: Any) -> str:
    """One spelling of a key, whatever its case, its spaces and its type."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else tidy(str(value).replace("_", " ")).casefold()


def _free_name(name: str, record: Record) -> str:
    is_ours = fold(name) in FIELDS and FIELDS[fold(name)].stages
    return f"joined_{name}" if is_ours or fold(name) in map(fold, record) else name
