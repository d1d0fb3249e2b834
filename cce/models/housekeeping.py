"""Showing and clearing all that cce keeps in its cache folder."""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from cce.files import cache_folder, digests_folder, lemmas_folder
from cce.formats.destinations import write_lines
from cce.formats.options import Output
from cce.formats.write import write_records
from cce.messages import Error, UsageError, counted, note, quote
from cce.models import loaded, word_matrices
from cce.models.cache import Store, cache_file
from cce.models.huggingface.prepared import models_folder
from cce.models.huggingface.profile import PROFILE_FILE
from cce.models.options import CacheOptions


def cache(options: CacheOptions) -> Iterator[dict[str, Any]]:
    """What the cache holds, or with `--path` where it is. With `--clear`, nothing."""
    model = options.model
    if model and options.prepare:
        from cce.models.registry import prepare

        model = prepare(model, replace(options.runtime, engine="onnx"))
    if options.path:
        yield {"path": str(cache_folder())}
    elif options.clear:
        loaded.release()
        note(_clear(model))
    elif entries := [entry for entry in _contents() if model in (None, entry["model"])]:
        yield from entries
    elif model:
        hint = "; --clear is an option, with its dashes" * (model == "clear")
        raise UsageError(f"the cache holds nothing of {quote(model, 200)}{hint}")
    else:
        note(f"{cache_folder()} holds no vectors or models")


def write(entries: Iterable[dict[str, Any]], options: CacheOptions, output: Output) -> None:
    """The folder of `--path` is a plain line."""
    if options.path:
        write_lines((os.fsencode(entry["path"]) + b"\n" for entry in entries), None)
    elif entries := list(entries):
        write_records(entries, output)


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
        except OSError, ValueError:
            yield None, folder


def _contents() -> Iterator[dict[str, Any]]:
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
    for file, about in word_matrices.saved():
        layer = about.get("layer", "None")
        yield {
            "model": about.get("model"),
            "kind": "vocabulary",
            "texts": int(about.get("texts", 0)),
            "megabytes": round(file.stat().st_size / 1e6, 1),
            "layer": int(layer) if layer.isdigit() else None if layer == "None" else layer,
        }
    for name, folder in _prepared_models():
        size = sum(file.stat().st_size for file in folder.rglob("*"))
        yield {"model": name, "kind": "prepared model", "megabytes": round(size / 1e6, 1)}


def _clear(model: str | None) -> str:
    """Remove one model's entries or, with None, all that cost nothing. Say what went."""
    vectors = 0
    for paid in (False, True) if model else (False,):
        with _store(paid) as store:
            vectors += store.clear(model)
    for file, about in word_matrices.saved():
        if model in (None, about.get("model")):
            vectors += int(about.get("texts", 0))
            file.unlink()
    folders = [folder for name, folder in _prepared_models() if model in (None, name)]
    for folder in folders:
        shutil.rmtree(folder)
    small = [*digests_folder().glob("[0-9a-f]" * 64), *lemmas_folder().glob("*/*.dic")]
    for file in () if model else small:
        file.unlink()
    if model and not vectors and not folders:
        raise Error(f"the cache holds nothing of {quote(model, 200)}; `cce cache` lists it all")
    removed = f"removed {counted(vectors, 'vector')} and {counted(len(folders), 'prepared model')}"
    kept = "; paid vectors go only when their model is named" if cache_file(True).exists() else ""
    return removed + ("" if model else kept)
