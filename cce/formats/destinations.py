"""Bytes to standard output or a file, so that a failure can never pass for a whole result."""

import gzip
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

from cce.files import writing
from cce.messages import Error

_ATOMIC_WRITE = 512 if sys.platform != "linux" else 4096  # PIPE_BUF
_HELD_BACK = 2


def write_lines(lines: Iterable[bytes], path: str | None) -> None:
    """Write text, whose lines have their endings."""
    if path is None:
        _hold_back(lines, sys.stdout.fileno())
    else:
        with _open(path) as file:
            if isinstance(file, io.BufferedWriter):  # no draft: a reader may see it at once
                _hold_back(lines, file.fileno())
            else:
                file.writelines(lines)


def write_seeking(write: Callable[[IO[bytes]], None], path: str | None, name: str) -> None:
    """Write a binary format, whose writer gets a file that it can seek in and read."""
    if path is None and sys.stdout.isatty():
        raise Error(f"{name} is not for a terminal; use -o FILE")
    with _open(path) if path else nullcontext(sys.stdout.buffer) as file:
        if path and file.readable() and file.seekable():
            write(file)
            return
        with tempfile.TemporaryFile() as buffer:
            write(buffer)
            buffer.seek(0)
            shutil.copyfileobj(buffer, file, 2**20)
            file.flush()


@contextmanager
def _open(path: str) -> Iterator[IO[bytes]]:
    with writing(Path(path)) as file:
        if path.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as zipped:
                yield cast(IO[bytes], zipped)
        else:
            yield file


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
