"""The string that names all that decided a record's numbers: `stage:key=value,...|stage:...`."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

BY_CONTENT = "content@"  # opens the name of a model that is known by its files' digest
_SEGMENT = re.compile(
    "(embed|compose|score|jsdiv|correlate|surprisal|retention|accuracy):"
    r"[a-z_]+=[^\s,]*(,[a-z_]+=[^\s,]*)*"
)


def segment(stage: str, settings: Mapping[str, object]) -> str:
    """One stage's part of a signature. Settings that are None do not apply, and are left out."""
    pairs = (
        f"{key}={quote(str(value), safe='/@:{}')}"
        for key, value in settings.items()
        if value is not None
    )
    return f"{stage}:{','.join(pairs)}"


def extend(signature: object, stage: str, settings: Mapping[str, object]) -> str:
    return "|".join(filter(None, [str(signature or ""), segment(stage, settings)]))


def stages(signature: object) -> dict[str, dict[str, str]]:
    """Each stage that has run, with its settings. A user's own text in the field has none."""
    return _parse(str(signature or ""))


def is_of_one_word(signature: object) -> bool:
    """Whether a record stands for a word or a token, and not for a whole stimulus."""
    ran = stages(signature)
    return "retention" in ran or ran.get("surprisal", {}).get("unit") in ("word", "token")


@lru_cache(maxsize=1024)
def model_content(signature: str) -> str | None:
    """The digest that stands for a local model or a file of vectors, if the signature has one."""
    models = (settings.get("model", "") for settings in _parse(signature).values())
    return next((model for model in models if model.startswith(BY_CONTENT)), None)


@lru_cache(maxsize=1024)
def _parse(signature: str) -> dict[str, dict[str, str]]:
    found = {}
    for part in filter(_SEGMENT.fullmatch, signature.split("|")):
        stage, _, settings = part.partition(":")
        pairs = (pair.partition("=") for pair in settings.split(","))
        found[stage] = {key: unquote(value) for key, _, value in pairs}
    return found


def without(signature: object, dropped: Collection[str]) -> str | None:
    parts = str(signature or "").split("|")
    return "|".join(part for part in parts if part.partition(":")[0] not in dropped) or None


def digest(parts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(ascii(part).encode() + b"\n")
    return hashed.hexdigest()[:12]
