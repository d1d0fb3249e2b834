"""How scores are to be summarised. This module imports nothing heavy."""

from dataclasses import dataclass

from cce.compounds.options import SEED


@dataclass(frozen=True)
class Summary:
    by: tuple[str, ...] = ()
    against: str | None = None
    against_model: str | None = None
    bins: int = 50
    baseline_size: int | None = None
    seed: int = SEED


@dataclass(frozen=True)
class Pairing:
    field: str | None = None
    label: str | None = None
    pair_by: tuple[str, ...] = ("pair",)
    by: str | None = None
    expect: str = "lower"
    log: bool = False
