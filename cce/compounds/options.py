"""How compounds are to be composed. This module imports nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from cce.compounds.methods.registry import FITTED, METHODS

SEED = 42


# The options that do nothing without one of these methods.
FITTING_OPTIONS = {
    **{
        option: (name,)
        for name, entry in METHODS.items()
        for option in entry.arguments.values()
        if option != "seed"
    },
    **dict.fromkeys(["folds", "group_by", "language", "train"], FITTED),
}


@dataclass(frozen=True)
class Composition:
    methods: tuple[str, ...] = ()  # empty for the default ones; may hold "all"
    folds: int = 5
    group_by: str | None = None
    alpha_grid: tuple[float, float, float] | None = None
    lambda_grid: tuple[float, float, float] | None = None
    ridge_alpha: float | Literal["auto"] = 1.0
    language: str = "en"
    seed: int = SEED
    given: frozenset[str] = frozenset()  # the fields that were asked for, and must be used
