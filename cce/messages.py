"""What cce says on standard error: failures, notes and progress."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from cce.callers import caller

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class Error(Exception):
    """A failure that one line explains to the user."""


class UsageError(Error):
    """A wrong call: an option's value, or options that do not go together."""


class RowError(Error):
    """One row cannot be used; `--skip-invalid` may drop it."""


FAILURES = (Error, OSError, MemoryError, UnicodeEncodeError)  # those that are no fault of cce's


def explain(error: BaseException) -> str:
    """The one line for any of the `FAILURES`."""
    if isinstance(error, OSError):
        return (f"{error.filename}: " if error.filename else "") + (error.strerror or str(error))
    if isinstance(error, UnicodeEncodeError):
        return "an argument or a file's name is not valid UTF-8"
    return "out of memory" if isinstance(error, MemoryError) else str(error)


def is_debugging() -> bool:
    """Whether CCE_DEBUG asks for the traceback behind each error."""
    return os.environ.get("CCE_DEBUG", "0") not in ("", "0")


def no_such(what: str, typed: str, names: Iterable[str]) -> str:
    """The message for a mistyped name, with the closest right one."""
    from difflib import get_close_matches

    close = get_close_matches(typed.lower(), names := list(names), 1)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(names)}."
    return f"No such {what} {typed!r}. {advice}"


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quote(value: object, width: int = 60) -> str:
    """A user's value as a message shows it: in quotation marks, and cut short if long."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def listing(values: Iterable[object], most: int = 12) -> str:
    """The first few values, quoted, and how many more there are."""
    quoted = [quote(value) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_line(error: BaseException) -> str:
    """The start of a library's message, for use inside one of cce's."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]


def note(message: str) -> None:
    """Tell the user something that does not stop the work."""
    caller().tell(printable(message))


def shows_progress() -> bool:
    """Whether a person is watching: on a terminal, or in a notebook."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar. Only a long job that somebody watches shows one."""
    if total < 200 or not shows_progress():
        yield lambda amount: None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(desc=printable(label), total=total, leave=False, bar_format=layout) as bar:

        def advance(amount: float) -> None:
            bar.update(min(amount, total - bar.n))  # shares may add up to a little more

        yield advance
