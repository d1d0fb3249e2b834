"""The kinds of value that an option takes. Each is read from typed text and from Python alike."""

import operator
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from cce.messages import no_such, quote


class Value(NamedTuple):
    """`read` gives the value in its one form, which it also takes, or raises a ValueError."""

    read: Callable[[Any], Any]
    metavar: str = "TEXT"
    words: Sequence[str] = ()  # for a shell to complete
    # How the command line joins the values of an option that is repeated. None: it is an error.
    repeats: Literal["with commas", "as a list"] | None = None
    is_file: bool = False
    is_written: bool = False
    takes_rows: bool = False  # from Python, in place of a file
    bare: str | None = None  # what its flag means with no value after it


def _of_type(kind: type, what: str) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if not isinstance(value, kind):
            raise ValueError(f"{quote(value)} is not {what}")
        return value

    return read


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"{quote(value)} is not a path")
    return os.fspath(value)


def _data(value: Any) -> Any:
    return value if isinstance(value, list) else _path(value)


FLAG = Value(_of_type(bool, "True or False"))
TEXT = Value(_of_type(str, "a text"))
FILE = Value(_path, "FILE", is_file=True)
NEW_FILE = FILE._replace(is_written=True)
DATA = Value(_data, "FILE", is_file=True, takes_rows=True)


def text(metavar: str) -> Value:
    """Any text, which the help calls this."""
    return TEXT._replace(metavar=metavar)


def integer(value: Any) -> int:
    """A whole number, or its digits."""
    try:
        if not isinstance(value, bool):
            return int(value) if isinstance(value, str) else operator.index(value)
    except ValueError, TypeError:
        pass
    raise ValueError(f"{quote(value)} is not a whole number")


def whole(least: int, most: int | None = None) -> Value:
    """A whole number within limits."""

    def read(value: Any) -> int:
        number = integer(value)
        if number < least or (most is not None and number > most):
            limits = f"{least} or more" if most is None else f"from {least} to {most:,}"
            raise ValueError(f"it must be {limits}")
        return number

    return Value(read, "N")


def choice(what: str, names: Iterable[str]) -> Value:
    """One of some names, in any case. A mistyped one gets a suggestion."""
    names = tuple(names)

    def read(value: Any) -> str:
        if (name := str(value).lower()) not in names:
            raise ValueError(no_such(what, str(value), names))
        return name

    return Value(read, f"[{'|'.join(names)}]", names)


def parts(value: Any, separator: str = ",") -> list[Any]:
    """The parts of a text, the members of a list, or a value that stands alone."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(separator)]
    return list(value) if isinstance(value, Iterable) else [value]


def several(each: Value = TEXT, metavar: str = "A,B") -> Value:
    """A list of distinct values, which a text parts with commas."""

    def read(value: Any) -> tuple[Any, ...]:
        if not (given := parts(value)) or "" in given:
            raise ValueError(f"{quote(value)} is not {metavar}")
        return tuple(dict.fromkeys(map(each.read, given)))

    return Value(read, metavar, each.words, "with commas")


def layer_range(layer: object) -> tuple[int, int] | None:
    """The two ends of a layer such as 9-12, which stands for the mean of those."""
    found = re.fullmatch(r"(-?[0-9]{1,9})[-\u2013](-?[0-9]{1,9})", str(layer))
    return (int(found[1]), int(found[2])) if found else None


def _listed(each: Value, metavar: str) -> Value:
    """Distinct values that may hold commas, so that each has a flag of its own."""

    def read(value: Any) -> tuple[str, ...]:
        if not (given := [value] if isinstance(value, str) else parts(value)):
            raise ValueError("name at least one")
        return tuple(dict.fromkeys(map(each.read, given)))

    return Value(read, metavar, repeats="as a list")


NAMES = several()
TEXTS = _listed(TEXT, "TEXT")
MODELS = _listed(FILE, "MODEL")
