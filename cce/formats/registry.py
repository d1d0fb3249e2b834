"""The table of formats. This module imports nothing heavy."""

import pkgutil
from typing import Any, NamedTuple


class Format(NamedTuple):
    """How one format is read and written. Each function is MODULE:NAME, in this package.

    A reader takes a `Source`, a `Shape` and an `Input`, and gives `Contents`. A writer takes the
    records and an `Output`.
    """

    reader: str | None
    writer: str | None
    suffixes: tuple[str, ...] = ()  # of an output that gets this format
    magic: tuple[bytes, ...] = ()  # what its files start with
    output_options: tuple[str, ...] = ()  # those that only some formats have a use for


_CSV = ("tables.delimited:read", "tables.delimited_writer:write")
FORMATS = {
    "jsonl": Format("jsonl:read", "jsonl:write", (".jsonl",), output_options=("vectors",)),
    "h5": Format("hdf5:read", "hdf5_writer:write", (".h5", ".hdf5"), (b"\x89HDF\r\n\x1a\n",)),
    "parquet": Format("parquet:read", "parquet:write", (".parquet",), (b"PAR1",)),
    "csv": Format(*_CSV, (".csv",), output_options=("vectors", "escape")),
    "tsv": Format(*_CSV, (".tsv",), output_options=("vectors", "escape")),
    "xlsx": Format("tables.workbook:read", None, magic=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0")),
    "lines": Format("tables.delimited:read", None),
    "table": Format(None, "display:write", (".table",)),
    "markdown": Format(None, "display:write", (".md", ".markdown")),
    "latex": Format(None, "display:write", (".tex", ".latex")),
}


def function(location: str | None) -> Any:
    """A format's reader or writer, which is imported only now."""
    return pkgutil.resolve_name(f"{__package__}.{location}")
