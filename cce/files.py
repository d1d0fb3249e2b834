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
