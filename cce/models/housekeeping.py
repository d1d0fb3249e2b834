"""Showing and clearing all that cce keeps in its cache folder."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from cce.files import digests_folder
from cce.messages import Error, counted, quote
from cce.models.cache import Store, cache_file
from cce.models.huggingface.prepared import models_folder
from cce.models.huggingface.profile import PROFILE_FILE


@contextmanager
def _store(paid: bool) -> Iterator[Store]:
    try:
        yield Store(cache_file(paid) if cache_file(paid).exists() else None)
    except sqlite3.Error as error:
        remedy = "" if paid else "; it holds nothing that was paid for, and may be deleted"
        raise Error(f"cannot use the cache {cache_file(paid)} ({error}){remedy}") from None


def _prepared_models() -> Iterator[tuple[str | None, Path]]:
    # Only folders named by a digest: CCE_CACHE_DIR may hold a `models` of the user's own.
    for folder in sorted(models_folder().glob("[0-9a-f]" * 12 + "/")):
        try:
            profile = min(folder.glob(f"profile*/{PROFILE_FILE}"))
            yield orjson.loads(profile.read_bytes())["name"], folder
        except (OSError, ValueError):
            yield None, folder


def contents() -> Iterator[dict[str, Any]]:
    for paid in (False, True):
        with _store(paid) as store:
            for model, settings, count, size in store.holdings():
                shown = orjson.loads(settings)
                yield {
                    "model": model,
                    "kind": "paid vectors" if paid else "vectors",
                    "texts": count,
                    "megabytes": round(size / 1e6, 1),
                    **{name: shown.get(name) for name in ("pooling", "layer", "dimensions")},
                }
    for name, folder in _prepared_models():
        size = sum(file.stat().st_size for file in folder.rglob("*"))
        yield {"model": name, "kind": "prepared model", "megabytes": round(size / 1e6, 1)}


def clear(model: str | None) -> str:
    """Remove one model's entries or, with None, all that cost nothing. Say what went."""
    vectors = 0
    for paid in (False, True) if model else (False,):
        with _store(paid) as store:
            vectors += store.clear(model)
    folders = [folder for name, folder in _prepared_models() if model in (None, name)]
    for folder in folders:
        shutil.rmtree(folder)
    for memo in () if model else digests_folder().glob("[0-9a-f]" * 64):
        memo.unlink()
    if model and not vectors and not folders:
        raise Error(f"the cache holds nothing of {quote(model, 200)}; `cce cache` lists it all")
    removed = f"removed {counted(vectors, 'vector')} and {counted(len(folders), 'prepared model')}"
    kept = "; paid vectors go only when their model is named" if cache_file(True).exists() else ""
    return removed + ("" if model else kept)
