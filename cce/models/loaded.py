"""The models that stay loaded: between a program's calls, or until a command's process ends."""

from collections.abc import Callable, Hashable
from typing import Any

from cce.callers import caller

_models: dict[Hashable, Any] = {}  # the latest to be used comes last


def kept[T](key: Hashable, load: Callable[[], T]) -> T:
    """The model that was loaded under this key, or a new one."""
    if not (most := caller().models_kept):
        return load()
    model: T = _models.pop(key) if key in _models else load()
    _models[key] = model
    while len(_models) > most:
        del _models[next(iter(_models))]
    return model


def release() -> None:
    """Let go of every model."""
    _models.clear()
