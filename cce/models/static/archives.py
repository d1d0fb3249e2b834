"""A file of vectors as it is published: plain, compressed, or one of a zip archive's."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from cce.messages import listing

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ZIP = b"PK\x03\x04"
_NO_VECTORS = re.compile(r"\..*|readme.*|licen[cs]e.*|.*\.(json|md|pdf)", re.IGNORECASE)


class VectorFile(NamedTuple):
    """A file on disk, or one inside a zip archive."""

    path: Path
    member: str | None = None  # of a zip archive

    @classmethod
    def named(cls, name: str) -> VectorFile:
        """A path may lead into an archive, as glove.6B.zip/glove.6B.50d.txt does."""
        path = Path(name).expanduser()
        archive = next((parent for parent in path.parents if parent.is_file()), None)
        return cls(archive, path.relative_to(archive).as_posix()) if archive else cls(path)

    @property
    def _head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(8)

    @property
    def is_packed(self) -> bool:
        """Whether it must be unpacked to be read."""
        return self._head.startswith((_ZIP, *_OPENERS))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes."""
        head = self._head
        if head.startswith(_ZIP) or self.member:
            with zipfile.ZipFile(self.path) as archive, archive.open(self._chosen(archive)) as file:
                yield file
            return
        opener = next((each for magic, each in _OPENERS.items() if head.startswith(magic)), None)
        with opener(self.path) if opener else self.path.open("rb", 2**20) as file:
            yield file

    def _chosen(self, archive: zipfile.ZipFile) -> str:
        files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        likely = [name for name in files if not _NO_VECTORS.fullmatch(PurePosixPath(name).name)]
        if self.member in files:
            return str(self.member)
        if self.member or len(likely) != 1:
            raise ValueError(
                f"it holds {listing(likely or files, 6)}; name one, as in static:{self.path}/NAME"
            )
        return likely[0]
