"""Embedded vocabularies in the cache. Each is one file, which opens in a moment."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cce import tensor_files
from cce.arrays import Matrix
from cce.files import cache_folder
from cce.messages import first_line, note

# Raise this when the layout changes. Nothing here was paid for, so it is just made anew.
_SUFFIX = ".2.safetensors"


class Words(NamedTuple):
    """A vocabulary at one layer."""

    words: list[str]
    forms: list[list[str]]
    vectors: Matrix
    figurative: Matrix  # one row, for a phrase about idioms, or none


def _folder() -> Path:
    return cache_folder() / "vocabularies"


def load(name: str) -> Words | None:
    """The vocabulary that was saved under this digest, unless it is absent or damaged."""
    try:
        arrays, _ = tensor_files.load(_folder() / (name + _SUFFIX))
    except OSError, ValueError:
        return None
    words, forms = tensor_files.from_bytes(arrays["words"])
    return Words(words, forms, arrays["vectors"], arrays["figurative"])


def save(name: str, words: Words, model: str, layer: object) -> None:
    """Keep a vocabulary, if the cache can be written."""
    arrays: tensor_files.Arrays = {
        "words": tensor_files.as_bytes(words[:2]),
        "vectors": words.vectors,
        "figurative": words.figurative,
    }
    about = {"model": model, "texts": str(len(words.words)), "layer": str(layer)}
    try:
        _folder().mkdir(parents=True, exist_ok=True)
        tensor_files.save(_folder() / (name + _SUFFIX), arrays, about)
    except OSError as error:
        note(f"cannot keep the vocabulary in the cache ({first_line(error)})")


def saved() -> Iterator[tuple[Path, dict[str, str]]]:
    """Each file, with its description."""
    for file in sorted(_folder().glob("[0-9a-f]" * 12 + ".*.safetensors")):
        try:
            yield file, tensor_files.describe(file)
        except OSError, ValueError:
            yield file, {}
