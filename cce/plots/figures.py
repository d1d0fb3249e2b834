"""The stage of `plot`: from records to the plotted numbers, and from those to a figure."""

import importlib
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from cce.formats.destinations import write_lines
from cce.formats.options import Output
from cce.formats.write import write_records
from cce.messages import Error, UsageError, note
from cce.plots.options import PlotOptions
from cce.plots.style import SETTINGS
from cce.records.parts import whole
from cce.records.record import Fields
from cce.records.shapes import Shape
from cce.records.signature import Signature, refuse_mixed_scales

# By format, the metadata that makes a figure the same bytes each time.
_NO_DATE: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def _module(options: PlotOptions) -> ModuleType:
    return importlib.import_module(f"cce.plots.{options.kind}")


def shape(options: PlotOptions) -> Shape:
    """What the figure reads."""
    module = _module(options)
    own: Shape = module.shape(options) if hasattr(module, "shape") else module.SHAPE
    return own.reading(options.field, options.rating)


def plot(records: Iterable[Fields], options: PlotOptions) -> Iterator[Fields]:
    """The numbers that the figure shows."""
    given = whole(records, shape(options), options.partial)
    if not (rows := list(_module(options).data(given, options))):
        raise Error("there is nothing to plot: every value is null")
    refuse_mixed_scales(set(map(Signature.of, rows)), "this figure")
    yield from rows


def figure(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """The figure of those numbers, for a program to show or change."""
    with _styled():
        drawn: Figure = _module(options).draw(rows, options)
        drawn.draw_without_rendering()  # the ticks are made now, in cce's style
    return drawn


def write(rows: Iterable[Fields], options: PlotOptions, output: Output) -> None:
    """Write the figure, or with `--data` its numbers."""
    if options.data:
        write_records(rows, output)
        return
    if (kind := Path(output.path or "").suffix[1:].lower()) not in _NO_DATE:
        raise UsageError(
            "name the figure, as in -o figure.png (or .svg, .pdf), or ask for its --data"
        )
    rows, buffer = list(rows), io.BytesIO()
    with _styled():
        _module(options).draw(rows, options).savefig(buffer, format=kind, metadata=_NO_DATE[kind])
    write_lines([buffer.getvalue()], output.path)


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    if any("missing from font" in str(warning.message) for warning in caught):
        note(
            "the font lacks some characters; name one that has them as font.family in matplotlibrc"
        )
