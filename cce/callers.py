"""Who is running a stage: the command line, or a Python program that goes on afterwards."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import NamedTuple


def log(message: str) -> None:
    """Give a note to the logger `cce`. Unless that is set up, Python prints it on stderr."""
    import logging

    logging.getLogger("cce").warning(message)


class Caller(NamedTuple):
    """What the code below needs to know of whoever called it."""

    tell: Callable[[str], None] = log  # takes each note
    models_kept: int = 0  # how many stay loaded when the stage is done with them
    undo: ExitStack | None = None  # unwound when the call returns


_current = ContextVar("caller", default=Caller())  # noqa: B039


def caller() -> Caller:
    """The caller of the stage that is running."""
    return _current.get()


@contextmanager
def called_by(tell: Callable[[str], None], models_kept: int) -> Iterator[None]:
    """Run a block for one caller."""
    with ExitStack() as undo:
        undo.callback(_current.reset, _current.set(Caller(tell, models_kept, undo)))
        yield


def on_return(restore: Callable[..., object], *arguments: object) -> None:
    """Put back a library's global setting once the call is over."""
    if (undo := caller().undo) is not None:
        undo.callback(restore, *arguments)
