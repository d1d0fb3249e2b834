"""How a command was asked to read items and stimuli. This module imports nothing heavy."""

import os
from collections.abc import Iterable
from typing import Any

from cce import values
from cce.formats.options import columns, encoding
from cce.options import DEFAULT_LANGUAGE, Options, flag, option, others_than, seed
from cce.values import TEXT, Value, choice, text

PROBE_ENDING = " ..."
NO_CONTEXT = "none"
BRANCHINGS = ("left", "right")
OTHER_LAYOUTS = "Other layouts"
# While a row is worked on, it has copies of two cells under these names, which no stage changes.
CONTEXT, THEN = "--context", "--then"
# Each data set, with the options that it reads.
_DATA_SETS = {
    "ladec": ("file", "url", "encoding", "all_parses", "all_columns"),
    "ladec-nc": ("file", "url", "encoding", "n", "seed"),
    "sanc": (),
    "paraphrases": ("seed",),
    "bluehat": ("file", "url", "encoding", "as_published"),
    "bluehat --generate": ("generate", "adjectives", "nouns", "seed"),
}


class Splitting(Options):
    """How a row or an entry becomes a compound and its two parts."""

    split: str | None = option(
        None,
        choice("place", ["first", "last"]),
        "Split each phrase at that space, and guess nothing.",
    )
    joiner: str | None = option(
        None,
        TEXT,
        "What joins c1 and c2 where no compound is given. [default: a space, or in Chinese and "
        "Japanese nothing]",
    )
    branching: str | None = option(
        None,
        text("left|right|COLUMN"),
        "For the columns c1, c2, c3...: [c1 c2] c3, or c1 [c2 c3], or as this column says.",
    )
    strip_tags: bool = flag("Take off part-of-speech tags, as in rain_NOUN or flea-n.")
    language: str = option(
        DEFAULT_LANGUAGE,
        text("CODE"),
        "The items' language, for their parts, twins and neighbours.",
    )
    columns: Any = columns()  # if these say which column is c1, the parts' order is known

    @property
    def branching_column(self) -> str | None:
        """The column that gives each row's branching, unless one is given for all."""
        return None if (self.branching or "").lower() in BRANCHINGS else self.branching


def _key_pair(value: Any) -> tuple[str, str]:
    ours, *theirs = values.parts(value, "=")
    if len(theirs) > 1 or not all([ours, *theirs]):
        raise ValueError(f"{value!r} is not a column, or OURS=THEIRS")
    return ours, (theirs or [ours])[0]


class Joining(Options):
    """Another table, whose columns are added."""

    table: Any = option(
        None, values.DATA, "Add this table's columns to the rows that match.", keyword="join"
    )
    on: tuple[tuple[str, str], ...] = option(
        (("compound", "compound"),),
        values.several(Value(_key_pair), "A,OURS=THEIRS"),
        "The columns that must match, in any case. [default: compound]",
        keyword="join_on",
    )

    def idle(self) -> dict[str, Iterable[str]]:
        """Keys need a table."""
        return {"needs --join": ["join_on"] * (self.table is None)}

    @property
    def keys(self) -> list[str]:
        """The input's columns that are read for it."""
        return [] if self.table is None else [ours for ours, _ in self.on]


class Wording(Options):
    """How a stimulus's cells become the text that a model reads."""

    context: str | None = option(
        None,
        text("COLUMN|none"),
        "The model reads this column before the text, and it is not measured.",
    )
    chat: bool = flag(
        "Frame the context as the user's turn and the text as the reply, by the model's chat "
        "template."
    )
    ending: str | None = option(
        None,
        TEXT,
        f"What the model also sees after each text. [default: {PROBE_ENDING!r} after a probe; in "
        "surprisal, a full stop after a target that ends its text]",
    )
    then: str | None = option(
        None,
        text("COLUMN"),
        "This column follows the text, or each member of a pair, and is all that is scored.",
        section=OTHER_LAYOUTS,
    )
    joiner: str | None = option(
        None,
        TEXT,
        "What stands between two --words or --regions. [default: a space, where a person would "
        "write one]",
        section=OTHER_LAYOUTS,
    )

    def check(self) -> None:
        """A chat reads the column `context`, unless another is named."""
        if self.chat and self.context is None:
            self.context = "context"

    @property
    def columns(self) -> dict[str, str]:
        """The user's column for each copy that is needed."""
        named = {CONTEXT: None if self.context == NO_CONTEXT else self.context, THEN: self.then}
        return {field: column for field, column in named.items() if column is not None}

    @property
    def settings(self) -> dict[str, object]:
        """Its part of a signature."""
        return {"context": self.context, "then": self.then, "ending": self.ending}


def _words(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return str(value)
    return ",".join(map(TEXT.read, values.parts(value)))


_WORDS = Value(_words, "A,B|FILE", is_file=True)


class DataOptions(Options):
    """The options of `data`."""

    name: str = option(
        ...,
        choice("data set", (name for name in _DATA_SETS if " " not in name)),
        "The data set.",
        is_operand=True,
    )
    file: str | None = option(None, values.FILE, "A copy of it.", is_operand=True)
    all_parses: bool = flag("ladec: also the wrong parses, as the compound study has it.")
    all_columns: bool = flag("ladec: every column, not only the study's 28 norms.")
    count: int = option(10_000, values.whole(1), "ladec-nc: how many.", keyword="n")
    as_published: bool = flag("bluehat: the text as its authors' program read it.")
    generate: bool = flag("bluehat: new pairs in the same conditions, with no file.")
    adjectives: str | None = option(None, _WORDS, "With --generate: your own adjectives.")
    nouns: str | None = option(
        None, _WORDS, "With --generate: your own nouns; write mouse/mice for a plural."
    )
    url: str | None = option(None, text("URL"), "Download from this mirror.")
    encoding: str | None = encoding()
    seed: int = seed()

    def idle(self) -> dict[str, Iterable[str]]:
        """Those of the other data sets."""
        chosen = self.name + " --generate" * (self.name == "bluehat" and self.generate)
        return others_than(chosen, _DATA_SETS) | {
            "does not apply with a FILE": ["url"] if self.file else []
        }
