"""The models that stay loaded between the calls of a Python program."""

from collections.abc import Callable, Hashable
from typing import Any

from cce.callers import caller

MOST_MODELS = 4  # so that a loop over many does not fill the memory
_models: dict[Hashable, Any] = {}  # the latest to be used comes last


def kept[T](key: Hashable, load: Callable[[], T]) -> T:
    """The model that was loaded under this key, or a new one. A command keeps none."""
    if not caller().keeps_models:
        return load()
    model: T = _models.pop(key) if key in _models else load()
    _models[key] = model
    while len(_models) > MOST_MODELS:
        del _models[next(iter(_models))]
    return model


def release() -> None:
    """Let go of every model."""
    _models.clear()
