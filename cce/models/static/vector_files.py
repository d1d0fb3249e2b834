"""Reading the vectors of some texts from a file that may be far larger than memory."""

import re
import shutil
import struct
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from cce.arrays import Array
from cce.models.static.archives import VectorFile
from cce.records import limits
from cce.records.record import batched

Wanted = Collection[str] | None  # None for every text
Found = Iterator[tuple[str, Array]]
Entries = Iterator[tuple[bytes, bytes]]  # each word with its numbers, unparsed
FromSubwords = Callable[[str], Array | None]
_ROWS_AT_ONCE = 1024
_FASTTEXT = struct.pack("<i", 793712314)
_PARQUET, _NUMPY = b"PAR1", b"\x93NUMPY"
_UNKNOWN_FORMAT = "it is in none of the formats that `cce embed --help` lists"
_HEADER = re.compile(rb"\s*([0-9]+) ([0-9]+)\s*")
_NUMBERS = re.compile(rb"(?: +[-+0-9.eE]+)+\s*")


@contextmanager
def read(
    file: VectorFile, keys: Path | None, wanted: Wanted
) -> Iterator[tuple[Found, FromSubwords]]:
    """The wanted vectors that the file lists, and a way to build those that it does not."""
    with file.open() as stream:
        head = stream.read(262)
    if head.startswith(b"\x80"):
        raise ValueError("it is a pickle, which cce never loads; use save_word2vec_format")
    if head[257:] == b"ustar":
        raise ValueError("it is a tar archive; unpack it, and name the file of vectors")
    if not head.startswith((_FASTTEXT, _PARQUET, _NUMPY)):
        yield _word2vec_rows(file, wanted), lambda _: None
        return
    with _on_disk(file) as path:
        if head.startswith(_FASTTEXT):
            yield _read_fasttext(path, wanted)
        elif head.startswith(_PARQUET):
            yield _parquet_rows(path, wanted), lambda _: None
        else:
            yield _npy_rows(path, keys, wanted), lambda _: None


def _is_wanted(text: str, wanted: Wanted) -> bool:
    return wanted is None or text in wanted


@contextmanager
def _on_disk(file: VectorFile) -> Iterator[Path]:
    """For the formats that are not read from start to end."""
    if not file.is_packed:
        yield file.path
        return
    with file.open() as stream, tempfile.NamedTemporaryFile() as unpacked:
        shutil.copyfileobj(stream, unpacked, 2**20)
        unpacked.flush()
        yield Path(unpacked.name)


def _parquet_rows(file: Path, wanted: Wanted) -> Found:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
    types = {column.name: str(column.type) for column in table.schema_arrow}
    texts = [name for name, kind in types.items() if kind.endswith(("string", "string_view"))]
    vectors = [name for name, kind in types.items() if "list<" in kind and "string" not in kind]
    texts = ["text"] if "text" in texts else texts
    vectors = ["vector"] if "vector" in vectors else vectors
    if len(texts) != 1 or len(vectors) != 1:
        raise ValueError("it needs one column of texts and one of lists, or `text` and `vector`")
    for batch in table.iter_batches(_ROWS_AT_ONCE, columns=texts + vectors):
        for text, vector in zip(batch[texts[0]].to_pylist(), batch[vectors[0]], strict=True):
            if text and _is_wanted(text, wanted) and vector.is_valid:
                yield text, vector.values.to_numpy(zero_copy_only=False)


def _npy_rows(file: Path, keys: Path | None, wanted: Wanted) -> Found:
    if keys is None:
        raise ValueError("an .npy file needs --keys FILE, with the text of each row on a line")
    mapped = partial(np.load, file, mmap_mode="r", allow_pickle=False)
    shape = mapped().shape
    texts = keys.read_text("utf-8-sig").rstrip("\n").split("\n")
    if len(shape) != 2 or shape[0] != len(texts):
        raise ValueError(f"its shape is {shape}, and {keys} has {len(texts):,} lines")
    chosen = (row for row, text in enumerate(texts) if _is_wanted(text, wanted))
    for rows in batched(chosen, _ROWS_AT_ONCE):
        # Each block has a map of its own, since a map holds on to the pages read through it.
        yield from zip((texts[row] for row in rows), mapped()[rows], strict=True)


def _word2vec_rows(file: VectorFile, wanted: Wanted) -> Found:
    """word2vec, GloVe and .vec files. The wanted entries are copied out, and gensim reads those."""
    from gensim.models import KeyedVectors

    with file.open() as stream, tempfile.TemporaryDirectory() as folder:
        lines = iter(partial(stream.readline, limits.LINE_BYTES), b"")
        first = next(lines, b"").removeprefix(b"\xef\xbb\xbf")
        header = _HEADER.fullmatch(first)
        size = int(header[2]) if header else len(first.split()) - 1
        is_glove = _NUMBERS.fullmatch(b" " + first.partition(b" ")[2])
        if not (0 < size <= limits.VECTOR_SIZE and (header or is_glove)):
            raise ValueError(_UNKNOWN_FORMAT)
        is_binary = False
        if header:
            start = stream.tell()
            is_binary = not _NUMBERS.fullmatch(b" " + next(lines, b"").partition(b" ")[2])
            stream.seek(start)
        entries = (
            _binary_entries(stream, size)
            if is_binary
            else _text_entries(lines if header else chain([first], lines), size)
        )
        extract = Path(folder, "extract")
        promised = int(header[1]) if header else None
        for block in batched(_first_entries(entries, wanted, promised), _ROWS_AT_ONCE):
            body = (b"%d %s\n" % (row, numbers) for row, (_, numbers) in enumerate(block))
            extract.write_bytes(b"%d %d\n" % (len(block), size) + b"".join(body))
            try:
                vectors = KeyedVectors.load_word2vec_format(str(extract), binary=is_binary).vectors
            except ValueError:  # its message quotes the bytes
                raise ValueError("an entry holds something other than numbers") from None
            yield from zip((word.decode() for word, _ in block), vectors, strict=True)


def _first_entries(entries: Entries, wanted: Wanted, promised: int | None) -> Entries:
    """Of a word that comes twice, gensim too keeps the first."""
    sought = {text.encode() for text in wanted or ()}
    seen = set()
    count = 0
    for count, (word, numbers) in enumerate(entries, 1):  # noqa: B007
        if (wanted is None or word in sought) and word not in seen:
            seen.add(word)
            yield word, numbers
    if promised not in (None, count):
        raise ValueError(f"its header promises {promised:,} words, and it has {count:,}")


def _text_entries(lines: Iterator[bytes], size: int) -> Entries:
    for number, line in enumerate(filter(None, map(bytes.rstrip, lines)), 1):
        spaces = line.count(b" ")
        if spaces < size:
            raise ValueError(f"entry {number:,} has fewer than {size} numbers")
        *word, numbers = line.split(b" ", spaces - size + 1)  # a few GloVe words hold spaces
        yield b" ".join(word), numbers


def _binary_entries(stream: IO[bytes], size: int) -> Entries:
    buffer = b""
    while len(buffer) < limits.LINE_BYTES and (block := stream.read(2**20)):
        buffer, start = buffer + block, 0
        while 0 <= (space := buffer.find(b" ", start)) < len(buffer) - 4 * size:
            yield buffer[start:space].lstrip(b"\n"), buffer[space + 1 : space + 1 + 4 * size]
            start = space + 1 + 4 * size
        buffer = buffer[start:]


def _read_fasttext(file: Path, wanted: Wanted) -> tuple[Found, FromSubwords]:
    """gensim's loader holds the whole matrix, 7 GB for the published models. This maps it."""
    import mmap

    from gensim.models.fasttext import ft_ngram_hashes

    with file.open("rb") as stream:
        data: Any = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        buckets, shortest, longest = struct.unpack_from("<3i", data, 40)
        entries, words, _, _, pruned = struct.unpack_from("<3i2q", data, 64)
        rows, offset = {}, 92
        for row in range(entries):
            end = data.find(b"\0", offset)
            if end < 0:
                raise struct.error
            if row < words and _is_wanted(
                word := data[offset:end].decode(errors="replace"), wanted
            ):
                rows[word] = row
            offset = end + 10  # past the word's end, its count and its type
        is_quantized, count, size = struct.unpack_from("<?2q", data, offset + 8 * max(pruned, 0))
    except struct.error:
        raise ValueError("the fastText model is cut short") from None
    if is_quantized or pruned > 0 or count != words + buckets:
        raise ValueError("the fastText model is quantized or damaged")
    matrix = np.frombuffer(data, "<f4", count * size, offset + 17).reshape(count, size)

    def vector(text: str) -> Array | None:
        hashes = ft_ngram_hashes(text, shortest, longest, buckets) if buckets else []
        own = [rows[text]] if text in rows else []
        parts = own + [words + bucket for bucket in hashes]
        return np.asarray(matrix[parts].mean(axis=0)) if parts else None

    return ((word, cast(Array, vector(word))) for word in rows), vector
