"""How a command was asked to read items and stimuli. This module imports nothing heavy."""

from dataclasses import dataclass

DEFAULT_ENDING = " ..."


@dataclass(frozen=True)
class Splitting:
    joiner: str = " "
    split: str | None = None  # "first" or "last"
    language: str = "en"
