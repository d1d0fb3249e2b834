"""Records to the format that was asked for."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from cce.formats.options import Output
from cce.formats.registry import FORMATS, function
from cce.messages import Error, listing, quote
from cce.records.fields import column_path
from cce.records.record import SHARD, Fields, is_placeholder, shard_mark

_UNWRITABLE = (".xlsx", ".xls", ".ods", ".png", ".svg", ".pdf", ".npy")
_SOME_FORMATS_OPTIONS = {name for each in FORMATS.values() for name in each.output_options}


def output_format(options: Output) -> str:
    """The format to write, with which the other options must have a use."""
    kind = _chosen_format(options)
    for keyword in options.given & _SOME_FORMATS_OPTIONS - {*FORMATS[kind].output_options}:
        *others, last = (name for name, each in FORMATS.items() if keyword in each.output_options)
        flag = Output.declarations()[keyword].flag
        raise Error(f"{flag} is for {', '.join(others)} and {last}, and the output is {kind}")
    return kind


def _chosen_format(options: Output) -> str:
    if options.format:
        return options.format
    if options.path is None:
        return "table" if sys.stdout.isatty() else "jsonl"
    suffix = Path(options.path.lower().removesuffix(".gz")).suffix
    named = next((name for name, each in FORMATS.items() if suffix in each.suffixes), None)
    if not named and suffix in _UNWRITABLE:
        raise Error(f"records cannot be written as {suffix}; use .csv, .jsonl, .parquet or .h5")
    return named or "jsonl"


def write_records(records: Iterable[Fields], options: Output) -> None:
    """Write the records, or those of their fields that the options name."""
    kind = output_format(options)
    records = select(records, options.fields) if options.fields else records
    records = records if FORMATS[kind].reader else _unmarked(records)
    function(FORMATS[kind].writer)(records, replace(options, format=kind))


def _unmarked(records: Iterable[Fields]) -> Iterator[Fields]:
    """Tables for people are not joined, and need no marks of their part."""
    for record in records:
        if not shard_mark(record):
            yield record
        elif not is_placeholder(record):
            yield {name: value for name, value in record.items() if name != SHARD}


def select(records: Iterable[Fields], names: tuple[str, ...]) -> Iterator[Fields]:
    """Only these fields of each record, and the mark of any part."""
    paths = {name: column_path(name) for name in names}
    unseen = dict.fromkeys(names)
    record: Fields = {}
    for given in records:
        if is_placeholder(given):
            yield given
            continue
        record, chosen = given, {}
        for name, path in paths.items():
            holder = record
            for part in path[:-1]:
                holder = holder.get(part) or {}
            chosen[name] = holder.get(path[-1])
            if path[-1] in holder:
                unseen.pop(name, None)
        yield chosen | {SHARD: record[SHARD]} if shard_mark(record) else chosen
    if unseen and record:
        absent = quote(next(iter(unseen)))
        raise Error(f"--fields: no record has {absent}; there are {listing(record, 40)}")
