"""How sentences are to be measured. This module imports nothing heavy."""

from dataclasses import dataclass

UNITS = ("target", "word", "token", "sentence")


@dataclass(frozen=True)
class Scoring:
    unit: str | None = None
    unit_without_targets: str = "word"
    scoring: str = "auto"
    boundary_correction: bool = True
    stride: int | None = None


@dataclass(frozen=True)
class Retention:
    to_end: bool = False
    special_tokens: bool = True
