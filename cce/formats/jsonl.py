"""JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from cce.formats.destinations import write_lines
from cce.formats.options import Input, Output
from cce.formats.sources import Contents, Source
from cce.records import limits
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.vectors import dumps, parse_vectors


def write(records: Iterable[Fields], options: Output) -> None:
    """One object a line."""
    as_lists = options.vectors == "list"
    write_lines(
        (dumps(each, as_lists, orjson.OPT_APPEND_NEWLINE) for each in records), options.path
    )


def read(source: Source, shape: Shape, options: Input) -> Contents:
    """The records, as they arrive."""
    named = Contents.named(_objects(source), shape, options)
    return Contents(map(parse_vectors, named.records), {"columns", "encoding"})


def _objects(source: Source) -> Iterator[Record]:
    for number, line in enumerate(source.utf8_lines(), 1):
        if line.isspace() or not line:
            continue
        try:
            fields = orjson.loads(line)
        except orjson.JSONDecodeError:
            fields = _load_with_nan(line, source, number)
        if not isinstance(fields, dict):
            raise source.error("this is not a JSON object; JSON Lines has one on each line", number)
        if is_too_deep(fields):
            raise source.error(_TOO_DEEP, number)
        yield Record(fields, source.at(number))


_TOO_DEEP = f"the record is nested more than {limits.NESTING} deep"


def _missing(constant: str) -> None:
    if constant != "NaN":
        raise ValueError(f"{constant} is not finite")


def _load_with_nan(line: bytes, source: Source, number: int) -> Any:
    """Read the NaN that Python's own writer gives for a missing value, or name the fault."""
    try:
        fields = json.loads(line.decode(), parse_constant=_missing)
        return orjson.loads(orjson.dumps(fields))
    except UnicodeDecodeError:
        raise source.undecodable(number) from None
    except RecursionError:
        raise source.error(_TOO_DEEP, number) from None
    except (ValueError, TypeError) as error:
        if b"\0" in line:
            raise source.undecodable(number) from None
        if line.lstrip().startswith((b"#", b"//")):
            cause = "JSON Lines has no comments; remove this line"
        elif not line.endswith((b"\n", b"\r")):
            cause = "the stream ends in mid-record: it was cut short, or its writer failed"
        else:
            detail = getattr(error, "msg", error)
            cause = f"this is not valid JSON ({detail}); JSON Lines has one whole object a line"
        raise source.error(cause, number) from None


def is_too_deep(value: dict[str, Any] | list[Any], depth: int = 1) -> bool:
    """Whether the value is nested past the limit."""
    inner = value.values() if isinstance(value, dict) else value
    if depth > limits.NESTING:
        return True
    if {dict, list}.isdisjoint(map(type, inner)):
        return False
    return any(is_too_deep(part, depth + 1) for part in inner if type(part) in (dict, list))
