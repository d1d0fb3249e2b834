"""Arrays in a safetensors file, with a description and a checksum of both."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from cce.files import writing

Arrays = Mapping[str, NDArray[Any]]
CHECKSUM = "sha256"


def as_bytes(value: object) -> NDArray[np.uint8]:
    """A value's JSON as an array, since safetensors has no arrays of text."""
    return np.frombuffer(orjson.dumps(value), np.uint8)


def from_bytes(array: NDArray[np.uint8]) -> Any:
    """Undo `as_bytes`."""
    return orjson.loads(array.tobytes())


def _checksum(arrays: Arrays, about: Mapping[str, str]) -> str:
    described = {key: value for key, value in about.items() if key != CHECKSUM}
    hashed = hashlib.sha256(orjson.dumps(described, option=orjson.OPT_SORT_KEYS))
    for name in sorted(arrays):
        hashed.update(orjson.dumps([name, arrays[name].dtype.name, arrays[name].shape]))
        hashed.update(arrays[name].reshape(-1).data)
    return hashed.hexdigest()


def save(path: Path, arrays: Arrays, about: Mapping[str, str]) -> None:
    """Write the file whole or not at all."""
    from safetensors.numpy import save as serialise

    # safetensors takes an array's memory as it lies.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    data = serialise(arrays, {**about, CHECKSUM: _checksum(arrays, about)})
    with writing(path) as file:
        file.write(data)


def describe(path: Path) -> dict[str, str]:
    """A file's description. It is a ValueError if it is no safetensors file."""
    from safetensors import SafetensorError, safe_open

    with path.open("rb"):  # whose error, unlike the library's, names the file and the cause
        try:
            with safe_open(path, "numpy") as file:
                return file.metadata() or {}
        except SafetensorError, OSError:
            raise ValueError("it is cut short, or is no safetensors file") from None


def load(path: Path) -> tuple[Arrays, dict[str, str]]:
    """What `save` wrote. It is a ValueError if anything has changed since."""
    from safetensors.numpy import load_file

    about = describe(path)
    if about.get(CHECKSUM) != _checksum(arrays := load_file(path), about):
        raise ValueError("it is damaged: its checksum does not match")
    return arrays, about
