"""The string that names all that decided a record's numbers: `stage:key=value,...|stage:...`."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote


def segment(stage: str, settings: Mapping[str, object]) -> str:
    """One stage's part of a signature. Settings that are None do not apply, and are left out."""
    pairs = (
        f"{key}={quote(str(value), safe='/@:{}')}"
        for key, value in settings.items()
        if value is not None
    )
    return f"{stage}:{','.join(pairs)}"


def extend(signature: str | None, stage: str, settings: Mapping[str, object]) -> str:
    return "|".join(filter(None, [signature, segment(stage, settings)]))


@lru_cache(maxsize=1024)
def stages(signature: str | None) -> dict[str, dict[str, str]]:
    """Each stage that has run, with its settings."""
    found = {}
    for part in (signature or "").split("|"):
        stage, _, settings = part.partition(":")
        pairs = (pair.partition("=") for pair in settings.split(","))
        found[stage] = {key: unquote(value) for key, _, value in pairs}
    return found


def without(signature: str | None, dropped: Collection[str]) -> str | None:
    parts = (signature or "").split("|")
    return "|".join(part for part in parts if part.partition(":")[0] not in dropped) or None


def digest(parts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(ascii(part).encode() + b"\n")
    return hashed.hexdigest()[:12]
