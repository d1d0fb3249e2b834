"""Each correlation with its 95% interval, by column and model."""

from collections.abc import Iterable, Iterator, Sequence

from matplotlib.figure import Figure

from cce.plots import style
from cce.plots.options import PlotOptions
from cce.records.groups import GroupKey
from cce.records.record import Fields, Record
from cce.records.shapes import stream_shape

_REMEDY = "run `cce correlate` first"
SHAPE = stream_shape(_REMEDY, "with", "r", names=("method", "n", "r_ci"))


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """Each correlation of the methods named, or else of the first."""
    rows = []
    for record in records:
        record.require("with", _REMEDY)
        if record.number("r") is not None:
            named = {name: record.get(name) for name in ("method", "with", "n", "r", "r_ci")}
            rows.append(GroupKey.of(record).fields() | named)
    present = list(dict.fromkeys(row["method"] for row in rows))
    methods = style.keep_methods(present, options.methods) if options.methods else present[:1]
    return (row for row in rows if row["method"] in methods)


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """One panel a method, and one row a column of the user's."""
    titles = style.titles(map(GroupKey.of, rows))
    by_column = style.split_by(rows, lambda row: row["with"])
    names = sorted(by_column, key=lambda name: -by_column[name][0]["r"])
    methods = style.split_by(rows, lambda row: row["method"])
    height = 0.8 + len(names) * (0.12 + 0.07 * len(titles))
    figure, [panels] = style.grid(
        1, len(methods), 3.4 + 2.4 / len(methods), height, sharex=True, sharey=True
    )
    handles = {}
    for axes, (method, own) in zip(panels, methods.items(), strict=True):
        for group, points in style.split_by(own, GroupKey.of).items():
            index = list(titles).index(group)
            look = style.look(index)
            ys = [
                names.index(row["with"]) + 0.8 * ((index + 0.5) / len(titles) - 0.5)
                for row in points
            ]
            for y, row in zip(ys, points, strict=True):
                if row["r_ci"]:
                    axes.plot(row["r_ci"], [y, y], color=look["color"], linewidth=1)
            [handles[titles[group]]] = axes.plot(
                style.column(points, "r"), ys, linestyle="", markersize=4, **look
            )
        for place in range(0, len(names), 2):
            axes.axhspan(place - 0.5, place + 0.5, color="#f2f2f2", zorder=0)
        axes.axvline(0, color=style.GREY, linewidth=0.8)
        axes.set_yticks(range(len(names)), [style.label(name, 32, 1) for name in names])
        axes.set(
            ylim=(len(names) - 0.5, -0.5), title=style.label(f"method: {method}") if method else ""
        )
    settings = [group.signed.settings.get("correlate", {}) for group in titles]
    measures = sorted(
        {f"{s.get('kind', '').title()} r with {s.get('field', 'cosine')}" for s in settings}
    )
    figure.supxlabel(style.label(f"{' or '.join(measures)}, and its 95% interval", 70))
    style.legend(figure, handles)
    return figure
