"""Stopping on Ctrl-C or SIGTERM, whatever a library does with the exception."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from cce.files import discard_drafts


@contextmanager
def interruptible() -> Iterator[None]:
    """On a signal, unwind the block, so that temporary files go, and exit with 128 + its number."""
    received = 0

    def leave(*_: object) -> NoReturn:
        os._exit(128 + received)  # without waiting for any thread

    def stop(number: int, _: object) -> NoReturn:
        nonlocal received
        received = number
        # In a callback, as h5py has many, Python prints the exception and goes on.
        discard_drafts()
        sys.unraisablehook = leave
        # After Ctrl-C, a hosted model still waits for the replies that were paid for.
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        yield
    finally:
        if received:
            leave()
