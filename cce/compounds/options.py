"""The table of composition methods, and how they are fitted. This module imports nothing heavy."""

from dataclasses import dataclass
from typing import NamedTuple

SEED = 42


class Method(NamedTuple):
    function: str  # in cce.compounds
    least_items: int = 0  # to be fitted by default; 0 for a method with nothing to fit
    is_default: bool = True


METHODS = {
    "add": Method("methods.algebra:add"),
    "weighted": Method("methods.algebra:weighted", least_items=10),
    "multiply": Method("methods.algebra:multiply"),
    "dilation": Method("methods.algebra:dilation", least_items=10),
    "ridge": Method("methods.ridge:ridge", least_items=500),
    "mlp": Method("methods.mlp:mlp", least_items=10, is_default=False),
    "mean": Method("methods.algebra:mean", least_items=10),
    "c1": Method("methods.algebra:c1"),
    "c2": Method("methods.algebra:c2"),
}
CONTROLS = ("mean", "c1", "c2")
_FITTED = tuple(name for name, method in METHODS.items() if method.least_items)
# The options that do nothing without one of these methods.
FITTING_OPTIONS = {
    "alpha_grid": ("weighted",),
    "lambda_grid": ("dilation",),
    "ridge_alpha": ("ridge",),
    **dict.fromkeys(["folds", "group_by", "language", "train"], _FITTED),
}


@dataclass(frozen=True)
class Composition:
    methods: tuple[str, ...] = ()  # empty for the default ones; may hold "all"
    folds: int = 5
    group_by: str | None = None
    alpha_grid: tuple[float, float, float] | None = None
    lambda_grid: tuple[float, float, float] | None = None
    ridge_alpha: float | None = 1.0  # None: chosen on held-out items
    language: str = "en"
    seed: int = SEED
    given: frozenset[str] = frozenset()  # the fields that were asked for, and must be used
