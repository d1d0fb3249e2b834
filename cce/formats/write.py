"""Records to standard output or a file, so that a failure can never pass for a whole result."""

import gzip
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

from cce.files import writing
from cce.formats import jsonl
from cce.formats.options import OUTPUT_FORMATS, Output
from cce.messages import Error, listing, quote
from cce.records.fields import column_path
from cce.records.record import SHARD, Fields, is_placeholder, shard_mark

_SUFFIXES = {name: name for name in OUTPUT_FORMATS} | {
    "hdf5": "h5",
    "md": "markdown",
    "tex": "latex",
}
_UNWRITABLE = ("xlsx", "xls", "ods", "parquet", "png", "svg", "pdf", "npy")
_ATOMIC_WRITE = 512 if sys.platform != "linux" else 4096  # PIPE_BUF
_HELD_BACK = 2


def output_format(options: Output) -> str:
    """The format to write, with which the other options must have a use."""
    kind = _chosen_format(options)
    if not options.escape and kind not in ("csv", "tsv"):
        raise Error(f"--no-escape is for CSV and TSV, and the output is {kind}")
    if options.vectors_as_lists is not None and kind not in ("jsonl", "csv", "tsv"):
        raise Error(f"--vectors is for JSONL, CSV and TSV, and the output is {kind}")
    return kind


def _chosen_format(options: Output) -> str:
    if options.format:
        return options.format
    if options.path is None:
        return "table" if sys.stdout.isatty() else "jsonl"
    suffix = Path(options.path.lower().removesuffix(".gz")).suffix[1:]
    if suffix in _UNWRITABLE:
        raise Error(f"records cannot be written as .{suffix}; use .csv, .jsonl or .h5")
    return _SUFFIXES.get(suffix, "jsonl")


def write_records(records: Iterable[Fields], options: Output) -> None:
    kind = output_format(options)
    if options.fields:
        records = _select(records, options.fields)
    if kind == "h5":
        _write_hdf5(records, options)
        return
    lines: Iterable[bytes]
    if kind == "jsonl":
        lines = jsonl.lines(records, bool(options.vectors_as_lists))
    elif kind in ("csv", "tsv"):
        from cce.formats.tables import delimited_writer

        lines = delimited_writer.lines(records, delimited_writer.SEPARATORS[kind], options)
    else:
        from cce.formats.display import render

        on_terminal = kind == "table" and options.path is None and sys.stdout.isatty()
        width = shutil.get_terminal_size().columns if on_terminal else None
        lines = [render(_unmarked(records), kind, width=width).encode()]
    write_lines(lines, options.path)


def write_lines(lines: Iterable[bytes], path: str | None) -> None:
    if path is None:
        _hold_back(lines, sys.stdout.fileno())
    else:
        with _open(path) as file:
            if isinstance(file, io.BufferedWriter):  # no draft: a reader may see it at once
                _hold_back(lines, file.fileno())
            else:
                file.writelines(lines)


@contextmanager
def _open(path: str) -> Iterator[IO[bytes]]:
    with writing(Path(path)) as file:
        if path.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as zipped:
                yield cast(IO[bytes], zipped)
        else:
            yield file


def _write_hdf5(records: Iterable[Fields], options: Output) -> None:
    from cce.formats import hdf5_writer

    if options.path is None and sys.stdout.isatty():
        raise Error("HDF5 is not for a terminal; use -o FILE")
    with _open(options.path) if options.path else nullcontext(sys.stdout.buffer) as file:
        if options.path and file.readable() and file.seekable():
            hdf5_writer.write(records, file)
            return
        with tempfile.TemporaryFile() as buffer:  # HDF5 seeks as it writes
            hdf5_writer.write(records, buffer)
            buffer.seek(0)
            shutil.copyfileobj(buffer, file, 2**20)
            file.flush()


def _hold_back(lines: Iterable[bytes], descriptor: int) -> None:
    """Write so that the output stands in mid-record at every moment before the end.

    A record's end leaves only with the start of the next, in a write too small for a pipe to cut.
    """

    def send(data: bytes | memoryview) -> None:
        while data:
            data = data[os.write(descriptor, data) :]

    pending = b""
    for line in lines:
        if pending and len(pending) + len(line) < _ATOMIC_WRITE:
            pending += line
        else:
            send(pending + line[:1])
            cut = max(1, len(line) - _HELD_BACK)
            send(memoryview(line)[1:cut])
            pending = line[cut:]
    send(pending)


def _unmarked(records: Iterable[Fields]) -> Iterator[Fields]:
    """Tables for people are not joined, and need no marks of their part."""
    for record in records:
        if not shard_mark(record):
            yield record
        elif not is_placeholder(record):
            yield {name: value for name, value in record.items() if name != SHARD}


def _select(records: Iterable[Fields], names: tuple[str, ...]) -> Iterator[Fields]:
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
