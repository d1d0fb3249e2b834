"""A file or a pipe as bytes or as lines: unpacked, decoded and within the limits."""

import gzip
import io
import os
import sys
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import IO, Any, NamedTuple, cast

from cce.formats.options import Input
from cce.messages import Error
from cce.records import limits
from cce.records.record import Record
from cce.records.shapes import Renamer, Shape

STDIN = "-"
_BLOCK = 2**20
_CONTINUING = bytes(range(0x80, 0xC0))  # in UTF-8, the bytes that start no character


class Contents(NamedTuple):
    """What a reader gives."""

    records: Iterable[Record]
    options_used: Collection[str] | None  # of those that only some inputs use; None if it is empty

    @classmethod
    def named(cls, records: Iterable[Record], shape: Shape, options: Input) -> Contents:
        """For a format whose records each name their fields."""
        return cls(map(Renamer(shape, options.columns), records), {"columns"})


class _Chunks(io.RawIOBase):
    """A file that reads from an iterator, so that a pipe's first bytes can be put back."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._current = memoryview(b"")
        self.bytes_read = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._current:
            self._current = memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._current))
        buffer[:size] = self._current[:size]
        self._current = self._current[size:]
        self.bytes_read += size
        return size


class Source(ExitStack):
    """One input. `head` is its first bytes, from which its format is told."""

    def __init__(self, path: str, encoding: str | None = None) -> None:
        super().__init__()
        self.name = "standard input" if path == STDIN else path
        self._encoding = encoding
        if path == STDIN and sys.stdin.isatty():
            raise Error("no input: name a file, or pipe one in (see --help)")
        self._file: Any = self.enter_context(
            open(sys.stdin.fileno() if path == STDIN else path, "rb", _BLOCK, closefd=path != STDIN)  # noqa: SIM115
        )
        self._stored = self._file  # as it lies on disk, packed or not
        self.size = os.fstat(self._file.fileno()).st_size
        self._read_head()
        if self.head.startswith(b"\x1f\x8b"):
            self._file = io.BufferedReader(_Chunks(self._unzip(self._file)), _BLOCK)
            self._read_head()

    def _read_head(self) -> None:
        rewinds = self._file.seekable() and self._file.tell() == 0
        self.head: bytes = self._file.read(4096)
        if rewinds:
            self._file.seek(0)
        else:
            rest = iter(partial(self._file.read1, _BLOCK), b"")
            self._file = io.BufferedReader(_Chunks(chain([self.head], rest)), _BLOCK)

    def _unzip(self, file: IO[bytes]) -> Iterator[bytes]:
        packed = _Chunks(iter(partial(file.read, 2**14), b""))  # little is counted before its use
        # The first block passes the allowance, so that no work is spent before a refusal.
        unpacked_bytes, size = 0, limits.EXPANSION_FREE_BYTES + 1
        try:
            with gzip.GzipFile(fileobj=packed, mode="rb") as unpacked:
                while chunk := unpacked.read(size):
                    unpacked_bytes, size = unpacked_bytes + len(chunk), _BLOCK
                    if limits.expands_too_far(packed.bytes_read, unpacked_bytes):
                        raise self.error(limits.TOO_EXPANDED)
                    yield chunk
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise self.error(f"the gzip data is cut short or damaged ({error})") from None

    def is_named(self, *suffixes: str) -> bool:
        """Whether the file's name ends so, before any .gz."""
        return self.name.lower().removesuffix(".gz").endswith(suffixes)

    def at(self, line: int) -> str:
        """A line's place, as a message names it."""
        return f"{self.name}, line {line}"

    def error(self, cause: str, line: int | None = None) -> Error:
        """A failure of this input, at a line if one is known."""
        return Error(f"{self.at(line) if line else self.name}: {cause}")

    def opening(self) -> str:
        """The first characters, less any that show nothing."""
        return self.head.decode(self._encoding or "utf-8", "ignore").lstrip("\ufeff \t\r\n")

    def rewound(self, is_text: bool = False) -> IO[bytes]:
        """The bytes from their start, in a file that can seek. A pipe is copied to disk once."""
        if not self._file.seekable():
            copy = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            unbroken = 0  # bytes since a line last ended
            while block := self._file.read1(_BLOCK):
                copy.write(block)
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
                if is_text:
                    self._check_length(unbroken, None)
            self._file = copy
        self._file.seek(0)
        return cast(IO[bytes], self._file)

    def text_lines(self) -> Iterator[str]:
        """Every line from the start, with its ending. This can be called again."""
        file = self.rewound(is_text=True)
        text = io.TextIOWrapper(file, self._encoding or "utf-8", "surrogateescape", newline="")
        number = 0
        try:
            for number, line in enumerate(iter(partial(text.readline, limits.LINE_BYTES), ""), 1):
                self._check_length(len(line), number)
                if "\0" in line:
                    raise self.undecodable(number)
                if not line.isascii():
                    line.encode()  # fails on the bytes that could not be decoded
                yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise self.undecodable(number) from None
        finally:
            if not file.closed:
                text.detach()

    def utf8_lines(self) -> Iterator[bytes]:
        """Every line, as it arrives. Long lines of vectors are not worth decoding."""
        if self._encoding:
            yield from (line.encode() for line in self.text_lines())
            return
        for number, line in enumerate(
            iter(partial(self._file.readline, limits.LINE_BYTES), b""), 1
        ):
            self._check_length(len(line), number)
            line = line.removeprefix(b"\xef\xbb\xbf")
            yield from line.splitlines(keepends=True) if b"\r" in line else (line,)

    def text_blocks(self, advance: Callable[[float], None]) -> Iterator[bytes]:
        """UTF-8 text by the megabyte, cut after a line, or else a sentence, or else a word."""
        rest, done = b"", 0
        while block := rest + self._file.read(_BLOCK):
            ends = (block.rfind(mark) + len(mark) for mark in (b"\n", b". ", b" ") if mark in block)
            cut = next(ends, max(len(block.rstrip(_CONTINUING)) - 1, 1))
            cut = cut if self._file.peek(1) else len(block)
            block, rest = block[:cut], block[cut:]
            try:
                is_text = b"\0" not in block and (block.isascii() or block.decode())
            except UnicodeDecodeError:
                is_text = False
            if not is_text:
                raise self.error("this is not UTF-8 text; convert it, as with iconv -t utf-8")
            yield block
            if self._stored.seekable():
                advance((self._stored.tell() >> 20) - done)
                done = self._stored.tell() >> 20

    def _check_length(self, length: int, line: int | None) -> None:
        if length >= limits.LINE_BYTES:
            raise self.error(f"a line is longer than {limits.LINE_BYTES >> 20} MiB", line)

    def undecodable(self, line: int) -> Error:
        """The failure for a line that is not text in the encoding."""
        return self.error(
            f"this is not {self._encoding or 'UTF-8'} text; name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16",
            line,
        )
