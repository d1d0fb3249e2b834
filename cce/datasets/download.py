"""Fetching a study's data, once, into the cache."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cce.callers import on_return
from cce.files import cache_folder
from cce.messages import Error, first_line, note


class Remote(NamedTuple):
    """A published file, and how to know it."""

    file: str
    url: str
    page: str  # where a person can get it
    terms: str
    rows: int


def local_copy(remote: Remote, url: str | None, count_rows: Callable[[str], int]) -> str:
    """A publisher may save its file anew, so a download is checked by its columns and rows."""
    path = cache_folder() / "data" / remote.file
    if path.is_file():
        return str(path)
    import pooch

    on_return(pooch.get_logger().setLevel, pooch.get_logger().level)
    pooch.get_logger().setLevel(logging.ERROR)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        try:
            fetched = pooch.retrieve(url or remote.url, None, remote.file, folder)
            if (rows := count_rows(fetched)) != remote.rows:
                raise ValueError(f"it has {rows:,} rows, not {remote.rows:,}")
        except (OSError, ValueError, Error) as error:
            cause = "it is not that file" if isinstance(error, Error) else first_line(error)[:80]
            raise Error(
                f"cannot download {remote.file} ({cause}); get it from {remote.page} and name "
                "it as FILE"
            ) from None
        Path(fetched).replace(path)
    note(f"downloaded {remote.file} to {path.parent} ({remote.terms})")
    return str(path)
