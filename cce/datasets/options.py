"""How a command was asked to read items and stimuli. This module imports nothing heavy."""

from dataclasses import dataclass

PROBE_ENDING = " ..."
NO_CONTEXT = "none"
# While a row is worked on, it has copies of two cells under these names, which no stage changes.
CONTEXT, THEN = "--context", "--then"


@dataclass(frozen=True)
class Splitting:
    joiner: str = " "
    split: str | None = None  # "first" or "last"
    language: str = "en"
    strip_tags: bool = False
    are_parts_named: bool = False  # --columns says which column is c1
    given: frozenset[str] = frozenset()  # the fields that were asked for, and must be used


@dataclass(frozen=True)
class Wording:
    """How a stimulus's cells become the text that a model reads."""

    context: str | None = None  # a column that is read first and not scored, or NO_CONTEXT
    then: str | None = None  # a column that follows the text, and is scored in its place
    chat: bool = False  # the context is the user's turn, and the rest the reply
    ending: str | None = None  # None is PROBE_ENDING after a probe, and a stop after a target
    joiner: str | None = None  # between the rows of a corpus; None spaces them as a person would

    def __post_init__(self) -> None:
        if self.chat and self.context is None:
            object.__setattr__(self, "context", "context")

    @property
    def columns(self) -> dict[str, str]:
        """The user's column for each copy that is needed."""
        named = {CONTEXT: None if self.context == NO_CONTEXT else self.context, THEN: self.then}
        return {field: column for field, column in named.items() if column is not None}

    @property
    def settings(self) -> dict[str, object]:
        """Its part of a signature."""
        return {"context": self.context, "then": self.then, "ending": self.ending}
