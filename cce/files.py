"""Where cce keeps files, and how it writes one whole or not at all."""

import io
import os
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def cache_folder() -> Path:
    if moved := os.environ.get("CCE_CACHE_DIR"):
        return Path(moved).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("cce")


def scratch_file(owner: object) -> io.BufferedRandom:
    """A nameless temporary file that lasts as long as its owner."""
    file: Any = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return io.BufferedRandom(file, 2**20)


class Heap:
    """Bytes on temporary disk, found again by their offset."""

    def __init__(self) -> None:
        self._file = scratch_file(self)
        self._size = self._flushed = 0
        self._offsets: dict[int, int] = {}

    def append(self, data: Any) -> int:
        offset = self._size
        self._size += self._file.write(data)
        return offset

    def append_once(self, data: bytes) -> int:
        if (digest := hash(data)) not in self._offsets:
            self._offsets[digest] = self.append(data)
        return self._offsets[digest]

    def read_into(self, buffer: Any, offset: int) -> None:
        if offset >= self._flushed:
            self._file.flush()
            self._flushed = self._size
        os.preadv(self._file.fileno(), [buffer], offset)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place if the block ends well."""
    if path.exists() and not path.is_file():  # a device or a named pipe
        yield path
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.part")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
