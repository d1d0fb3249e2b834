"""Where cce keeps files, and how it writes one whole or not at all."""

import hashlib
import io
import os
import re
import shutil
import tempfile
import time
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

_SETTLED_NS = 2 * 10**9
_MOST_LINKS = 40
_drafts: set[Path] = set()


def cache_folder() -> Path:
    """$CCE_CACHE_DIR, or else the platform's folder for a user's caches."""
    if moved := os.environ.get("CCE_CACHE_DIR"):
        return Path(moved).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("cce")


def content_digest(file: Path) -> str:
    """A file's SHA-256. It is remembered for as long as the file is not touched."""
    stat = file.stat()
    state = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} "
    memo = digests_folder() / hashlib.sha256(os.fsencode(file.resolve())).hexdigest()
    with suppress(OSError, ValueError):
        if (known := memo.read_text()).startswith(state) and len(known) == len(state) + 64:
            return known[len(state) :]
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    # A file that was written just now could change again within the same tick of its clock.
    if time.time_ns() - stat.st_ctime_ns > _SETTLED_NS:
        with suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text(state + digest)
    return digest


def digests_folder() -> Path:
    """Where `content_digest` remembers its results."""
    return cache_folder() / "digests"


def lemmas_folder() -> Path:
    """Where simplemma's dictionaries are, in the form that opens quickly."""
    return cache_folder() / "lemmas"


def scratch_file(owner: object) -> io.BufferedRandom:
    """A nameless temporary file that lasts as long as its owner."""
    file: Any = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return io.BufferedRandom(file, 2**20)


class ScratchBytes:
    """Bytes on temporary disk, found again by their offset."""

    def __init__(self) -> None:
        self._file = scratch_file(self)
        self._size = self._flushed = 0
        self._offsets: dict[int, int] = {}

    def append(self, data: Any) -> int:
        """Store the bytes, and give their offset."""
        offset = self._size
        self._size += self._file.write(data)
        return offset

    def append_once(self, data: bytes) -> int:
        """The same, but bytes that were stored this way before keep their one offset."""
        if (digest := hash(data)) not in self._offsets:
            self._offsets[digest] = self.append(data)
        return self._offsets[digest]

    def read_into(self, buffer: Any, offset: int) -> None:
        """Fill the buffer from this offset on."""
        if offset >= self._flushed:
            self._file.flush()
            self._flushed = self._size
        os.preadv(self._file.fileno(), [buffer], offset)


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """A file to write. A plain one is replaced only if the block ends well, and can be read too."""
    entry = _descriptor_entry(path)
    if entry and entry.parent == Path("/dev/fd").resolve():
        # Opening it anew would lose the place that the shell has reached in a log.
        with open(int(entry.name), "wb", closefd=False) as file:
            yield file
    elif entry or (path.exists() and not path.is_file()):  # a device or a named pipe
        with path.open("ab") as file:
            yield file
    else:
        with _replacing(path) as draft, draft.open("w+b", 2**20) as file:
            yield file


def discard_drafts() -> None:
    """Make sure that no file that is being written takes its place."""
    for draft in list(_drafts):
        draft.unlink(missing_ok=True)


def _descriptor_entry(path: Path) -> Path | None:
    """Where a path such as /dev/stdout leads, if that is a process's open descriptor."""
    for _ in range(_MOST_LINKS):
        path = path.parent.resolve() / path.name
        if re.fullmatch(r"/(dev|proc/.+)/fd/[0-9]+", str(path)):
            return path
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.part")
    _drafts.add(draft)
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
        _drafts.discard(draft)
