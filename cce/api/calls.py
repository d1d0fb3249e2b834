"""One call of a command from Python: its input, its keywords, its notes and its errors."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from cce import cores
from cce.api.wording import in_keywords
from cce.callers import called_by, log
from cce.commands import COMMANDS, Call, declarations
from cce.messages import FAILURES, Error, explain, is_debugging, no_such, quote

if TYPE_CHECKING:
    from pandas import DataFrame

    from cce.api.frames import Table

_MODELS_KEPT = 4  # so that a loop over many does not fill the memory
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".xlsx", ".h5", ".parquet", ".gz")


@contextmanager
def running() -> Iterator[None]:
    """Run a block for a Python program: notes go to `logging`, and every failure is an Error."""
    try:
        with called_by(lambda message: log(in_keywords(message)), _MODELS_KEPT):
            cores.limit_loaded_libraries()
            yield
    except FAILURES as error:
        raise Error(in_keywords(explain(error))) from (error if is_debugging() else None)


class Run:
    """A command with what a program gave it."""

    def __init__(self, name: str, source: Any, given: Any) -> None:
        declared, keywords = declarations(name), {}
        for keyword, value in given.items():
            if keyword not in declared:
                raise Error(no_such("keyword", keyword, declared))
            takes_rows = declared[keyword].value.takes_rows
            if takes_rows and not isinstance(value, str | os.PathLike | bool | None):
                value = list(_rows(value)[0])
            default = declared[keyword].default
            if value is not None and (type(value) is not type(default) or value != default):
                keywords[keyword] = value
        self._table: Table | None = None
        paths, rows = _paths(source), None
        if COMMANDS[name].reads and not paths:
            rows, self._table = _rows(source)
        self.call = Call(name, keywords, paths, rows)
        if self.call.output.path is None:
            self.call.output.refuse(["format", "escape", "vectors"], "needs --output")

    def records(self) -> list[Any]:
        """Run it, and write any `output`."""
        if self.call.output.path is None:
            return list(self.call.records())
        kept: list[Any] = []

        def keeping() -> Iterator[Any]:
            for record in self.call.records():
                kept.append(record)
                yield record

        self.call.write(keeping())
        return kept

    def frame(self) -> DataFrame:
        """Run it, and give its records as a frame."""
        from cce.api.frames import to_frame

        return to_frame(self.records(), self._table, self.call.output.fields)


def _paths(source: Any) -> tuple[str, ...]:
    """A text alone is a path, and so are the paths in a list. The texts in a list are entries."""
    if isinstance(source, str) and not os.path.exists(source):
        raise Error(f"there is no file {quote(source, 200)}; to give texts, put them in a list")
    paths = source if isinstance(source, list | tuple) else [source]
    if isinstance(source, str) or all(isinstance(each, os.PathLike) for each in paths):
        return tuple(map(os.fspath, paths))
    if all(isinstance(each, str) and each.endswith(_TABLE_SUFFIXES) for each in paths):
        raise Error(f"{quote(paths[0])} looks like a file; in a list, give each as a pathlib.Path")
    return ()


def _rows(source: Any) -> tuple[Iterable[Any], Table | None]:
    if type(source).__name__ in ("DataFrame", "LazyFrame") or hasattr(source, "iloc"):
        from cce.api.frames import Table

        if getattr(source, "ndim", 2) == 2:
            table = Table(source)
            return table.rows(), table
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise Error(
            f"a {type(source).__name__} cannot be read; give a frame, a path, or a list of "
            "texts or of mappings"
        )
    return source, None
