"""What cce says on standard error: failures, notes and progress."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from cce.callers import caller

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
