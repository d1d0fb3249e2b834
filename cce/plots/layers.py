"""Cosine or rank layer by layer, with the controls."""

from collections.abc import Iterable, Iterator, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from cce.analysis.jsdiv import jsdiv
from cce.analysis.observations import scores_shape
from cce.analysis.options import JsdivOptions
from cce.compounds.methods.registry import CONTROLS
from cce.messages import Error
from cce.plots import style
from cce.plots.options import PlotOptions
from cce.records.earlier import resume
from cce.records.groups import GroupKey
from cce.records.record import Fields, Record
from cce.records.signature import Signature

SHAPE = scores_shape()
_AXES = {"cosine": "mean cosine with the compound", "rank": "median rank (1 is best)"}


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """The summary of each method at each layer."""
    if options.field not in (None, *_AXES):
        raise Error("--field is cosine or rank for this figure")

    def layered(record: Record) -> Record:
        record = resume(record, "method")
        if "cosine" in record and record.number("layer") is None:
            raise record.error("there is no layer; start from `cce embed --layer all`")
        return record

    summaries = list(jsdiv(map(layered, records), JsdivOptions()))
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


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """One panel a model, and one line a method."""
    field = options.field or "cosine"
    models = style.split_by(rows, lambda row: GroupKey.of(row)._replace(layer=None))
    titles = style.titles(models)
    methods = list(dict.fromkeys(row["method"] for row in rows))
    figure, panels = style.panels(len(models), 4, 3, sharey=field == "rank")
    handles = {}
    for axes, (group, own) in zip(panels, models.items(), strict=True):
        by_layer = sorted(own, key=lambda row: row["layer"])
        for method, line in style.split_by(by_layer, lambda row: row["method"]).items():
            is_control = method in CONTROLS
            [handles[f"{method} (control)" if is_control else str(method)]] = axes.plot(
                style.column(line, "layer"),
                style.column(line, field),
                linestyle="--" if is_control else "-",
                linewidth=1.2,
                markersize=4,
                markerfacecolor="white" if is_control else None,
                **style.look(methods.index(method)),
            )
        if field == "cosine":
            [handles["baseline: another compound"]] = axes.plot(
                style.column(line, "layer"), style.column(line, "baseline"), ":", color=style.GREY
            )
        else:
            axes.set_yscale("log")
            axes.yaxis.set_inverted(True)
            axes.yaxis.set_major_formatter("{x:,g}")
            axes.yaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set_title(style.label(titles[group], 45))
    figure.supxlabel("layer (0 is the embedding layer)")
    figure.supylabel(_AXES[field])
    style.legend(figure, handles)
    return figure
