"""How a command was asked to read and to write. This module imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field

INPUT_FORMATS = ("jsonl", "h5", "csv", "tsv", "xlsx", "lines")
OUTPUT_FORMATS = ("jsonl", "h5", "csv", "tsv", "table", "markdown", "latex")
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class Input:
    paths: tuple[str, ...] = ()
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool = True
    quotes: bool | None = None  # None reads them as CSV does, and asks where they may be text
    decimal: str | None = None
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    dataset: str | None = None
    partial: bool = False  # a run may lack some of its parts


@dataclass(frozen=True)
class Output:
    path: str | None = None
    format: str | None = None
    vectors_as_lists: bool | None = None  # None where the user has not chosen
    escape: bool = True
    fields: tuple[str, ...] = ()
