"""The vector cache: SQLite files that several processes can share."""

import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from cce.arrays import Array
from cce.files import cache_folder
from cce.messages import Error, first_line, note
from cce.models.embedder import Batch, Embedder, Text

FORMAT_VERSION = 1
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS spaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, settings TEXT NOT NULL,
    UNIQUE (model, settings));
CREATE TABLE IF NOT EXISTS vectors (
    space INTEGER NOT NULL, text TEXT NOT NULL, start INTEGER NOT NULL, stop INTEGER NOT NULL,
    checksum INTEGER NOT NULL, vector BLOB NOT NULL,
    UNIQUE (space, text, start, stop));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# Made when first needed: a file of format 1 may have it or not.
_SERVED = "CREATE TABLE IF NOT EXISTS served (space INTEGER PRIMARY KEY, model TEXT NOT NULL)"
_FREE_SAVE_SECONDS = 2
Space = tuple[str, str]  # a model's name, and its settings as JSON


def cache_file(paid: bool) -> Path:
    """Paid vectors have a file of their own, so that the other can always be deleted."""
    return cache_folder() / ("paid.sqlite" if paid else "vectors.sqlite")


class Holding(NamedTuple):
    """How many vectors, and bytes of them, one model has with one set of settings."""

    model: str
    settings: str
    vectors: int
    size: int


class Store:
    """One database. With no path it is a temporary one."""

    def __init__(self, path: Path | None) -> None:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        # The default journal, unlike WAL, also works in a home folder that several hosts share.
        self._db = sqlite3.connect(path or "", timeout=120, isolation_level=None)
        [(version,)] = self._db.execute("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise sqlite3.DatabaseError("a later release of cce wrote it")
        if version == 0:
            self._db.executescript("PRAGMA page_size = 32768;" + _TABLES)

    @contextmanager
    def _transaction(self, mode: str = "") -> Iterator[None]:
        self._db.execute(f"BEGIN {mode}")
        with self._db:
            yield

    def _space_id(self, space: Space) -> int | None:
        query = "SELECT id FROM spaces WHERE model = ? AND settings = ?"
        return next((found for (found,) in self._db.execute(query, space)), None)

    def get(self, space: Space, texts: Sequence[Text]) -> dict[Text, Array]:
        """The vectors that are stored whole. A damaged one counts as missing."""
        query = "SELECT checksum, vector FROM vectors WHERE (space, text, start, stop) = (?,?,?,?)"
        found = {}
        with self._transaction():
            if (space_id := self._space_id(space)) is None:
                return {}
            for text in texts:
                for checksum, data in self._db.execute(query, (space_id, *text)):
                    if isinstance(data, bytes) and checksum == _checksum(space_id, text, data):
                        found[text] = np.frombuffer(data, "<f4")
        return found

    def served(self, space: Space) -> str | None:
        """The model that a server said it ran for the space's vectors."""
        if not any(self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'served'")):
            return None
        query = """SELECT model FROM served
            WHERE space = ?1 AND EXISTS (SELECT 1 FROM vectors WHERE space = ?1)"""
        return next((name for (name,) in self._db.execute(query, [self._space_id(space)])), None)

    def put(self, spaces: Sequence[Space], batches: Sequence[Batch], embedder: Embedder) -> None:
        """Store the batches, with one space for each of their layers, in one transaction."""
        with self._transaction("IMMEDIATE"):
            for index, space in enumerate(spaces):
                self._db.execute("INSERT OR IGNORE INTO spaces VALUES (NULL, ?, ?)", space)
                space_id = self._space_id(space)
                if embedder.served:
                    if stored := self.served(space):  # perhaps by another process, since the start
                        embedder.confirm_served(stored)
                    self._db.execute(_SERVED)
                    self._db.execute(
                        "REPLACE INTO served VALUES (?, ?)", (space_id, embedder.served)
                    )
                rows = (
                    (space_id, *text, _checksum(space_id, text, data := vector.tobytes()), data)
                    for texts, layers in batches
                    for text, vector in zip(texts, layers[index].astype("<f4"), strict=True)
                )
                self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?,?,?,?,?,?)", rows)

    def check_writable(self) -> None:
        """Fail now if the file cannot be written, before any vector is made."""
        with self._transaction("IMMEDIATE"):
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def holdings(self) -> list[Holding]:
        """What is stored for each model and its settings."""
        query = """SELECT model, settings, count(*), sum(length(vector))
            FROM spaces JOIN vectors ON space = id GROUP BY id ORDER BY model, settings"""
        return [Holding(*row) for row in self._db.execute(query)]

    def clear(self, model: str | None) -> int:
        """Remove one model's vectors or, with None, all. Give their number."""
        chosen = "SELECT id FROM spaces WHERE ? IS NULL OR model = ?"
        removed = self._db.execute(f"DELETE FROM vectors WHERE space IN ({chosen})", (model, model))
        if removed.rowcount:
            self._db.execute("VACUUM")
        return removed.rowcount


def _checksum(space_id: int | None, text: Text, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(f"{space_id} {text.start} {text.end} {text.text}".encode()))


class VectorCache:
    """One embedder's vectors. If the file fails, free vectors go on in a temporary one."""

    def __init__(self, embedder: Embedder, persist: bool = True) -> None:
        self._embedder = embedder
        self._paid = embedder.paid
        self._is_worth_keeping = embedder.cached
        self._path = cache_file(embedder.paid)
        self._spaces = [
            (
                embedder.name,
                orjson.dumps(embedder.cache_key(n), option=orjson.OPT_SORT_KEYS).decode(),
            )
            for n in embedder.layers
        ]
        self._unsaved: list[Batch] = []
        self._saved_at = time.monotonic()
        self._readable: list[Store] = []
        self._writable: Store | None = None
        if persist and embedder.cached:
            with self._surviving():
                self._writable = Store(self._path)
                self._readable.append(self._writable)
                embedder.served = self._writable.served(self._spaces[0])

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            fault = f"cannot use the cache {self._path} ({first_line(error)})"
            if self._paid:
                raise Error(
                    f"{fault}; stopping, so as not to pay twice. Mend it, or set CCE_CACHE_DIR"
                ) from None
            note(f"{fault}; going on without it")
            self._writable = None

    def get(self, texts: Sequence[Text]) -> dict[Text, list[Array]]:
        """For each text that is stored at every layer, its vector at each."""
        layers: list[dict[Text, Array]] = [{} for _ in self._spaces]
        for store in list(self._readable):
            self._readable.remove(store)
            with self._surviving():
                for space, found in zip(self._spaces, layers, strict=True):
                    found.update(store.get(space, [text for text in texts if text not in found]))
                self._readable.append(store)
        whole = set(layers[0]).intersection(*layers[1:])
        return {text: [found[text] for found in layers] for text in whole}

    def check_writable(self) -> None:
        """Find out before any vector is paid for whether it could be stored."""
        if self._writable and self._paid:
            with self._surviving():
                self._writable.check_writable()

    def put(self, batch: Batch) -> None:
        """Keep a batch. Paid vectors are stored at once, and free ones every few seconds."""
        if not self._is_worth_keeping:
            return
        self._unsaved.append(batch)
        if self._paid or time.monotonic() - self._saved_at > _FREE_SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """Store the batches that are waiting."""
        batches, self._unsaved = self._unsaved, []
        if batches and self._writable:
            with self._surviving():
                self._writable.put(self._spaces, batches, self._embedder)
        if batches and not self._writable:
            try:
                self._writable = Store(None)
                self._writable.put(self._spaces, batches, self._embedder)
            except sqlite3.Error as error:
                raise Error(f"cannot write a temporary file: {error}") from None
            self._readable.append(self._writable)
        self._saved_at = time.monotonic()
