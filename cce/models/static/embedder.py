"""Vectors looked up in a file: word vectors, or a user's own table of them."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from cce.arrays import Array
from cce.files import ScratchBytes, content_digest
from cce.messages import Error, counted, first_line, listing, quote
from cce.models.embedder import Batch, Embedder, Refusal, Text
from cce.models.loaded import kept
from cce.models.options import Embedding
from cce.models.static import vector_files
from cce.models.static.archives import VectorFile
from cce.models.static.vector_files import Found, FromSubwords, Wanted
from cce.records.signature import BY_CONTENT, digest

_RAW_BYTES = re.compile(r"""\bb(['"]).*""")  # as libraries quote them
_MARKUP = re.compile(r"<.*>")  # such as </s> and <unk>


class _Table:
    """Vectors by text, on temporary disk."""

    def __init__(self) -> None:
        self._scratch = ScratchBytes()
        self._offsets: dict[str, int] = {}
        self._size = 0
        self.sought: set[str] = set()  # the texts that the file has been searched for

    def __contains__(self, text: str) -> bool:
        return text in self._offsets

    def add(self, text: str, vector: Array) -> None:
        vector = np.ascontiguousarray(vector, np.float32)
        if self._offsets and len(vector) != self._size:
            raise ValueError(f"{quote(text)} has {len(vector)} numbers, and others {self._size}")
        self._size = len(vector)
        if not vector.any():  # a placeholder, in some files
            return
        if text not in self:
            self._offsets[text] = self._scratch.append(vector)
        elif not np.allclose(self.matrix([text]), vector, atol=1e-4, equal_nan=True):
            raise ValueError(f"it has two different vectors for {quote(text)}")

    def matrix(self, texts: Sequence[str]) -> Array:
        matrix = np.empty((len(texts), self._size), np.float32)
        for vector, text in zip(matrix, texts, strict=True):
            self._scratch.read_into(vector, self._offsets[text])
        return matrix


def _spellings(text: str) -> tuple[str, str]:
    return text, text.replace(" ", "_")


class StaticEmbedder(Embedder):
    """Looks each text up in a file. That is quicker than the cache would be."""

    cached = False
    is_lookup = True

    def __init__(self, name: str, options: Embedding) -> None:
        super().__init__(name, options)
        self._source = VectorFile.named(name.partition(":")[2])
        self._file = self._source.path
        self._keys = Path(options.keys) if options.keys else None
        contents = map(content_digest, filter(None, [self._file, self._keys]))
        self.settings = {"model": f"{BY_CONTENT}{digest([*contents, self._source.member])}"}
        self._table = kept(self.settings["model"], _Table)

    def expect(self, texts: Iterable[Text], skip_unknown: bool) -> None:
        """Read the file once, for these texts. A phrase is never the mean of its words."""
        needed = dict.fromkeys(text.text for text in texts)
        if new := [text for text in needed if text not in self._table.sought]:
            self._look_up(new)
            self._table.sought.update(new)
        unknown = [text for text in needed if not self._spelling(text)]
        if unknown and not skip_unknown:
            raise Error(
                f"{self._file} has no vector for {counted(len(unknown), 'text')}: "
                f"{listing(unknown, 20)}; --skip-invalid drops the items that need them, and "
                "--keep-unknown keeps those that lack only the compound"
            )

    def own_words(self, count: int) -> list[str]:
        """The first so many texts that hold a letter. Files of word vectors go by frequency."""
        words: list[str] = []
        with self._reading(None) as (found, _):
            for text, vector in found:
                if any(map(str.isalpha, text)) and not _MARKUP.fullmatch(text):
                    self._table.add(text, vector)
                    words.append(text)
                if len(words) == count:
                    break
        self._table.sought.update(words)
        return words

    def _look_up(self, needed: list[str]) -> None:
        wanted = {spelling for text in needed for spelling in _spellings(text)}
        with self._reading(wanted) as (found, from_subwords):
            for text, vector in found:
                self._table.add(text, vector)
            for text in needed:
                if not self._spelling(text) and (built := from_subwords(text)) is not None:
                    self._table.add(text, built)

    @contextmanager
    def _reading(self, wanted: Wanted) -> Iterator[tuple[Found, FromSubwords]]:
        try:
            with vector_files.read(self._source, self._keys, wanted) as contents:
                yield contents
        except ImportError as error:
            raise Error(
                f"{self.name} needs gensim ({first_line(error)}); in cce's folder, run:"
                " python scripts/install_gensim.py"
            ) from None
        except UnicodeDecodeError:
            raise Error(f"{self._keys or self._file}: this is not UTF-8 text") from None
        except (ValueError, EOFError, OSError, LZMAError, BadZipFile, zlib.error) as error:
            cause = _RAW_BYTES.sub("other bytes", first_line(error))
            raise Error(f"{self._file}: cannot read its vectors ({cause})") from None

    def _spelling(self, text: str) -> str | None:
        return next(filter(self._table.__contains__, _spellings(text)), None)

    def embed(self, texts: Sequence[Text], stop_at_refusal: bool) -> Iterator[Batch | Refusal]:
        """The vectors that `expect` found, and a refusal for each other text."""
        known = {text: spelling for text in texts if (spelling := self._spelling(text.text))}
        if known:
            yield Batch(list(known), [self._table.matrix(list(known.values()))])
        for text in texts:
            if text not in known:
                yield Refusal(text, f"is not in {self._file}")
