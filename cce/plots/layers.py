"""Layer by layer: cosine or rank with the controls, or a correlation with its interval."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from cce.analysis.jsdiv import jsdiv
from cce.analysis.observations import scores_shape
from cce.analysis.options import JsdivOptions
from cce.compounds.methods.registry import CONTROLS
from cce.messages import Error
from cce.plots import correlation, style
from cce.plots.options import PlotOptions
from cce.records.earlier import resume
from cce.records.groups import GroupKey
from cce.records.record import Fields, Record
from cce.records.signature import Signature
from cce.values import layer_range

SHAPE = replace(scores_shape("with", "r"), needs=(("cosine",), ("with", "r")), conditions=())
_LAYER_AXIS = "layer (0 is the embedding layer)"
_AXES = {"cosine": "mean cosine with the compound", "rank": "median rank (1 is best)"}


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """The summary of each method at each layer, or the correlations as they are."""

    def layered(record: Record) -> Record:
        record = resume(record, "method")
        if ("cosine" in record or "r" in record) and not _ends(record.get("layer")):
            raise record.error("there is no layer; start from `cce embed --layer all`")
        return record

    first = next(given := map(layered, records))
    records = chain([first], given)
    if "with" in first and "r" in first:
        yield from correlation.data(records, options)
        return
    if options.field not in (None, *_AXES):
        raise Error("--field is cosine or rank for this figure, or a field of `cce correlate`")
    summaries = list(jsdiv(records, JsdivOptions()))
    present = list(dict.fromkeys(row["method"] for row in summaries))
    methods = {*style.keep_methods(present, options.methods), *CONTROLS}
    for row in summaries:
        if row["method"] in methods and row[options.field or "cosine"] is not None:
            group = GroupKey.of(row)._replace(
                signature=str(Signature.of(row).without("jsdiv")) or None
            )
            yield group.fields() | {
                name: row[name]
                for name in ("method", "n", "cosine", "cosine_ci", "baseline", "rank")
            }


def _ends(layer: object) -> tuple[int, int] | None:
    """The first and the last of the layers that a record is of."""
    return layer_range(layer) or layer_range(f"{layer}-{layer}")


def _line(axes: Any, rows: Sequence[Fields], field: str, **look: Any) -> Any:
    """A line through the single layers, and a bar across each mean of several."""
    singles = sorted((row for row in rows if not layer_range(row["layer"])), key=_layer_number)
    layers = list(map(_layer_number, singles))
    [line] = axes.plot(layers, style.column(singles, field), linewidth=1.2, markersize=4, **look)
    if field == "r":
        low, high = np.array([row["r_ci"] or [np.nan] * 2 for row in singles]).reshape(-1, 2).T
        axes.fill_between(layers, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    for row in rows:
        if ends := layer_range(row["layer"]):
            axes.plot(ends, style.column([row] * 2, field), "|-", color=line.get_color(), lw=2)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return line


def _layer_number(row: Fields) -> int:
    return int(row["layer"])


def _draw_correlations(rows: Sequence[Fields]) -> Figure:
    """One panel for each data set and column, and one line for each model and field."""

    def model_of(row: Fields) -> GroupKey:
        signature = str(Signature.of(row).without("correlate", "compose", "score"))
        return GroupKey(None, row.get("model"), None, signature)

    titles = style.titles(map(model_of, rows))
    ratings = style.split_by(rows, lambda row: (row.get("dataset"), row["with"]))
    figure, panels = style.panels(len(ratings), 4.5, 3, across=3)
    series = correlation.series_names(rows, lambda row: titles[model_of(row)])
    names = list(dict.fromkeys(map(series, rows)))
    handles = {}
    for axes, (subject, own) in zip(panels, ratings.items(), strict=True):
        for name, line in style.split_by(own, series).items():
            handles[name] = _line(axes, line, "r", **style.look(names.index(name)))
        axes.axhline(0, color=style.GREY, linewidth=0.8, zorder=0)
        axes.set_title(style.label(": ".join(map(str, filter(None, subject))), 50))
    figure.supxlabel(_LAYER_AXIS)
    figure.supylabel(style.label(f"{correlation.kinds_of(rows)}, with 95% interval", 50))
    style.legend(figure, handles)
    return figure


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """One panel a model, and one line a method."""
    if "r" in rows[0]:
        return _draw_correlations(rows)
    field = options.field or "cosine"
    models = style.split_by(rows, lambda row: GroupKey.of(row)._replace(layer=None))
    titles = style.titles(models)
    methods = list(dict.fromkeys(row["method"] for row in rows))
    figure, panels = style.panels(len(models), 4, 3, sharey=field == "rank")
    handles = {}
    for axes, (group, own) in zip(panels, models.items(), strict=True):
        for method, line in style.split_by(own, lambda row: row["method"]).items():
            is_control = method in CONTROLS
            handles[f"{method} (control)" if is_control else str(method)] = _line(
                axes,
                line,
                field,
                linestyle="--" if is_control else "-",
                markerfacecolor="white" if is_control else None,
                **style.look(methods.index(method)),
            )
        if field == "cosine":
            baseline = _line(axes, line, "baseline", linestyle=":", color=style.GREY)
            handles["baseline: another compound"] = baseline
        else:
            axes.set_yscale("log")
            axes.yaxis.set_inverted(True)
            axes.yaxis.set_major_formatter("{x:,g}")
            axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set_title(style.label(titles[group], 45))
    figure.supxlabel(_LAYER_AXIS)
    figure.supylabel(_AXES[field])
    style.legend(figure, handles)
    return figure
