"""How a command was asked to read and to write. This module imports nothing heavy."""

import codecs
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from cce import values
from cce.formats.registry import FORMATS
from cce.messages import quote
from cce.options import Options, flag, option
from cce.values import NAMES, Value, choice

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_MARKS = {"comma": ",", "point": "."}
_reading = partial(option, section="Input")
_writing = partial(option, section="Output")


def _columns(value: Any) -> tuple[tuple[str, str], ...]:
    columns: dict[str, str] = {}
    for pair in value.items() if isinstance(value, Mapping) else values.parts(value):
        if len(names := pair.split("=", 1) if isinstance(pair, str) else values.parts(pair)) != 2:
            raise ValueError(f"{quote(pair)} is not OURS=THEIRS")
        ours, theirs = str(names[0]).strip().lower(), str(names[1]).strip()
        if columns.setdefault(ours, theirs) != theirs:
            raise ValueError(f"{ours} is both {columns[ours]!r} and {theirs!r}")
    return tuple(columns.items())


def _encoding(name: Any) -> str:
    try:
        "a".encode(name)
    except LookupError, TypeError:
        raise ValueError(f"there is no encoding {name!r}; try cp1252, latin-1 or utf-16") from None
    return codecs.lookup(name).name


def _delimiter(name: Any) -> str:
    character = _DELIMITERS.get(str(name).lower(), "\t" if name == "\\t" else str(name))
    if len(character) != 1 or character.isalnum() or character in '"\r\n':
        raise ValueError(f"it is one of {', '.join(_DELIMITERS)}, or a single mark")
    return character


_MARK_NAME = choice("mark", _MARKS)
_DECIMAL = _MARK_NAME._replace(read=lambda m: m if m in (",", ".") else _MARKS[_MARK_NAME.read(m)])


def _pivot(value: Any) -> tuple[str, ...]:
    if len(names := tuple(map(str, values.parts(value)))) != 3 or not all(names):
        raise ValueError(f"{quote(value)} is not ROW,COLUMN,VALUE")
    return names


def columns() -> Any:
    """Declare `--columns`, whose value is pairs of our name and the user's."""
    help = "Name a table's columns, as in compound=query or text=stimulus."
    return _reading((), Value(_columns, "OURS=THEIRS,...", repeats="with commas"), help)


def encoding() -> Any:
    """Declare `--encoding`."""
    return _reading(None, Value(_encoding, "NAME"), "The text's encoding, if not UTF-8.")


class Input(Options):
    """What to read, and how: the `rows` that a program gives, the `paths`, or standard input."""

    paths: tuple[str, ...] = ()
    rows: Iterable[Any] | None = None  # mappings, or the entries of a list
    columns: Any = columns()
    delimiter: str | None = _reading(
        None,
        Value(_delimiter, "NAME|MARK", list(_DELIMITERS)),
        f"What parts a table's cells: {', '.join(_DELIMITERS)}, or another mark. "
        "[default: the one that finds the header]",
    )
    header: bool = flag("The table has no header; --columns counts from 1.", True, section="Input")
    quotes: bool | None = flag(
        "Quotation marks enclose the table's cells, or are text. [default: they enclose cells]",
        None,  # which also asks where they may be text
        section="Input",
    )
    decimal: str | None = _reading(
        None, _DECIMAL, "The decimal mark, where a table does not show it."
    )
    encoding: str | None = encoding()
    sheet: str | None = _reading(None, values.text("NAME"), "The sheet of a workbook.")
    dataset: str | None = _reading(
        None, values.text("NAME"), "Name the data set. [default: its own, or the file's stem]"
    )
    format: str | None = _reading(
        None,
        choice("format", (name for name, each in FORMATS.items() if each.reader)),
        "[default: told from the content]",
        keyword="input_format",
    )

    @classmethod
    def of(cls, data: str | Iterable[Any]) -> Input:
        """For the value of an option that takes a file or its rows."""
        return cls((data,)) if isinstance(data, str) else cls(rows=data)


class Output(Options):
    """Where to write, and how. With no `path`, to standard output."""

    path: str | None = _writing(
        None,
        values.FILE._replace(read=lambda path: None if path == "-" else values.FILE.read(path)),
        "Write this file, whole or not at all. A .gz suffix compresses it.",
        keyword="output",
        short="-o",
    )
    format: str | None = _writing(
        None,
        choice("format", (name for name, each in FORMATS.items() if each.writer)),
        "[default: the suffix of -o, else table on a terminal, else jsonl]",
    )
    fields: tuple[str, ...] = _writing((), NAMES, "Write only these fields.")
    pivot: tuple[str, ...] = _writing(
        (),
        Value(_pivot, "ROW,COLUMN,VALUE"),
        "A table of one value, as in model,dataset,r. A + joins two fields: model+layer.",
    )
    escape: bool = flag(
        "In CSV, put no ' before text that looks like a formula.", True, section="Output"
    )
    vectors: str | None = _writing(
        None,
        choice("spelling", ["base64", "list"]),
        "How vectors are written as text. [default: base64]",
    )
