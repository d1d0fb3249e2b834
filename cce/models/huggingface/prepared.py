"""Folders of what is worked out once for a model, so that later runs start without torch."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import orjson

from cce.files import cache_folder
from cce.models.huggingface.locate import Location
from cce.records.signature import digest

# Raise this when what is prepared changes. Nothing here is the user's, so it is just made anew.
_LAYOUT = 8
_STAMP = "stamp.json"


def models_folder() -> Path:
    """Where the prepared models are."""
    return cache_folder() / "models"


def folder_of(location: Location, trust_remote_code: bool) -> Path:
    """A model's own code may compute something else than transformers' class of the same name."""
    return models_folder() / digest([_LAYOUT, location.name, location.version, trust_remote_code])


def prepare(folder: Path, build: Callable[[Path], None]) -> Path:
    """Fill the folder unless it is whole and untouched. One process builds, and others wait."""
    if is_whole(folder):
        return folder
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(folder.name + ".lock")):
        if not is_whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                build(folder)
                for file in folder.iterdir():
                    with file.open("rb+") as handle:
                        os.fsync(handle.fileno())
                (folder / _STAMP).write_bytes(_stamp(folder))
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
    return folder


def _stamp(folder: Path) -> bytes:
    stats = {file.name: file.stat() for file in sorted(folder.iterdir()) if file.name != _STAMP}
    return orjson.dumps({name: [s.st_size, s.st_mtime_ns] for name, s in stats.items()})


def is_whole(folder: Path) -> bool:
    """Whether the folder was filled, and nothing in it has changed since."""
    try:
        return (folder / _STAMP).read_bytes() == _stamp(folder)
    except OSError:
        return False
