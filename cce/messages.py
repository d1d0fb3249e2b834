"""What cce says on standard error: failures, notes and progress."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class Error(Exception):
    """A failure that one line explains to the user."""


class RowError(Error):
    """One row cannot be used; `--skip-invalid` may drop it."""


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quote(value: object, width: int = 60) -> str:
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def listing(values: Iterable[object], most: int = 12) -> str:
    quoted = [quote(value) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]


def note(message: str) -> None:
    sys.stderr.write(f"cce: note: {printable(message)}\n")


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar. Only a long job on a terminal shows one."""
    if total < 200 or not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(label)), total=total)
        yield lambda amount: bar.advance(task, amount)
