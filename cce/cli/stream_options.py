"""The options for reading and writing, which every command shares."""

import codecs
from collections.abc import Sequence
from functools import partial
from itertools import chain

import click

from cce.cli.base import Decorator, Name, Parsed, bundle, list_option, option
from cce.compounds.options import SEED
from cce.formats.options import DELIMITERS, INPUT_FORMATS, OUTPUT_FORMATS, Input, Output
from cce.records.options import Shard

_reading = partial(option, section="Input")
_writing = partial(option, section="Output")


def _columns(text: str) -> list[tuple[str, str]]:
    pairs = (pair.split("=", 1) for pair in text.split(","))
    return [(ours.strip().lower(), theirs.strip()) for ours, theirs in pairs]


def _all_columns(
    _: click.Context, __: click.Parameter, given: Sequence[list[tuple[str, str]]]
) -> dict[str, str]:
    columns: dict[str, str] = {}
    for ours, theirs in chain(*given):
        if columns.setdefault(ours, theirs) != theirs:
            raise click.BadParameter(f"{ours} is both {columns[ours]!r} and {theirs!r}")
    return columns


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}; try cp1252, latin-1 or utf-16") from None
    return codecs.lookup(name).name


def _delimiter(text: str) -> str:
    character = DELIMITERS.get(text.lower(), "\t" if text == "\\t" else text)
    if len(character) != 1 or character.isalnum() or character in '"\r\n':
        raise ValueError(f"it is one of {', '.join(DELIMITERS)}, or a single mark")
    return character


def _shard(text: str) -> Shard:
    number, parts = map(int, text.split("/"))
    if not 1 <= number <= parts:
        raise ValueError("in I/N, I runs from 1 to N")
    return Shard(number, parts)


encoding = _reading(
    "--encoding", type=Parsed("NAME", _encoding), help="The text's encoding, if not UTF-8."
)


_partial = _reading("--partial", is_flag=True, help="Accept a --shard run that lacks some parts.")


def reads(metavar: str = "[FILE]...", joins_parts: bool = True) -> Decorator:
    marks = {"comma": ",", "point": "."}
    return bundle(
        "source",
        Input,
        click.argument("paths", nargs=-1, type=click.Path(), metavar=metavar),
        _reading(
            "--columns",
            type=Parsed("OURS=THEIRS,...", _columns),
            multiple=True,
            callback=_all_columns,
            help="Name a table's columns, as in compound=query or text=stimulus.",
        ),
        _reading(
            "--delimiter",
            type=Parsed("NAME|MARK", _delimiter, list(DELIMITERS)),
            help=f"What parts a table's cells: {', '.join(DELIMITERS)}, or another mark. "
            "[default: the one that finds the header]",
        ),
        _reading(
            "--no-header",
            "header",
            flag_value=False,
            default=True,
            help="The table has no header; --columns counts from 1.",
        ),
        _reading(
            "--quotes/--no-quotes",
            default=None,
            help="Quotation marks enclose the table's cells, or are text. [default: they enclose "
            "cells]",
        ),
        _reading(
            "--decimal",
            type=Name("mark", marks),
            callback=lambda _, __, value: marks.get(value),
            help="The decimal mark, where a table does not show it.",
        ),
        encoding,
        _reading("--sheet", metavar="NAME", help="The sheet of a workbook."),
        _reading(
            "--dataset",
            metavar="NAME",
            help="Name the data set. [default: its own, or the file's stem]",
        ),
        _reading(
            "--input-format",
            "source_format",
            type=Name("format", INPUT_FORMATS),
            help="[default: told from the content]",
        ),
        *[_partial] * joins_parts,
    )


_destination = (
    _writing(
        "-o",
        "--output",
        "output_path",
        type=click.Path(dir_okay=False),
        callback=lambda _, __, path: None if path == "-" else path,
        help="Write this file, whole or not at all. A .gz suffix compresses it.",
    ),
    _writing(
        "--format",
        "output_format",
        type=Name("format", OUTPUT_FORMATS),
        help="[default: the suffix of -o, else table on a terminal, else jsonl]",
    ),
    list_option("--fields", "output_fields", section="Output", help="Write only these fields."),
    _writing(
        "--no-escape",
        "escape",
        flag_value=False,
        default=True,
        help="In CSV, put no ' before text that looks like a formula.",
    ),
)
writes = bundle("output", Output, *_destination)
writes_vectors = bundle(
    "output",
    Output,
    *_destination,
    _writing(
        "--vectors",
        "vectors_as_lists",
        type=Name("spelling", ["base64", "list"]),
        callback=lambda _, __, value: value and value == "list",
        help="How vectors are written as text. [default: base64]",
    ),
)
skip_invalid = _reading(
    "--skip-invalid", is_flag=True, help="Drop the rows that cannot be used, and count them."
)
shard = _reading(
    "--shard",
    type=Parsed("I/N", _shard),
    default="1/1",
    help="Do part I of N; join the parts with cat.",
)
seed = option(
    "--seed",
    type=click.IntRange(0),
    default=SEED,
    show_default=True,
    metavar="N",
    help="Seed of all random choices.",
)
