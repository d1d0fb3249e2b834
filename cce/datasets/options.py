"""How a command was asked to read items and stimuli. This module imports nothing heavy."""

from dataclasses import dataclass

DEFAULT_ENDING = " ..."


@dataclass(frozen=True)
class Splitting:
    joiner: str = " "
    split: str | None = None  # "first" or "last"
    language: str = "en"


@dataclass(frozen=True)
class Wording:
    """How a stimulus's cells become the text that a model reads."""

    ending: str = DEFAULT_ENDING
    joiner: str | None = None  # between the rows of a corpus; None spaces them as a person would
