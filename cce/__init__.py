"""Conceptual combination evaluation: how language models combine concepts.

Each command is a function of the same name, with its options as keywords. It takes a pandas or
Polars frame, a path or a list, and gives a pandas frame.

>>> import cce
>>> scores = cce.check(["red ball", "hot+dog"])
>>> words = cce.surprisal(["The blue hat is lovely."], model="gpt2")
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cce.api.functions import (
        accuracy,
        cache,
        check,
        compose,
        contrast,
        correlate,
        data,
        embed,
        jsdiv,
        neighbours,
        plot,
        retention,
        score,
        surprisal,
    )
    from cce.messages import Error

__version__ = "0.1.0"
__all__ = [
    "Error",
    "accuracy",
    "cache",
    "check",
    "compose",
    "contrast",
    "correlate",
    "data",
    "embed",
    "jsdiv",
    "neighbours",
    "plot",
    "retention",
    "score",
    "surprisal",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module 'cce' has no attribute {name!r}")
    return getattr(import_module("cce.messages" if name == "Error" else "cce.api.functions"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
