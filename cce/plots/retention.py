"""Similarity with the span's first word, by distance or by layer (BlueHat's figures 2 and 3)."""

from collections.abc import Iterable, Iterator, Sequence

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cce.analysis.pairs import LABELS
from cce.plots import style
from cce.plots.conditions import means, series
from cce.plots.options import PlotOptions
from cce.records.earlier import resume
from cce.records.groups import GroupKey
from cce.records.record import Fields, Record
from cce.records.shapes import stream_shape

_REMEDY = "run `cce retention` first"
SHAPE = stream_shape(_REMEDY, "distance", "cosine", names=("condition", *LABELS, "layers"))


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """The mean cosine by condition, member and distance, and with `by_layer` by layer too."""

    def observations() -> Iterator[tuple[Record, Fields, float | None]]:
        for record in records:
            record = resume(record, "layers")
            layers = record.require("layers", _REMEDY)
            place = {"distance": record.require("distance", _REMEDY)}
            if options.by_layer:
                yield from (
                    (record, place | {"at_layer": n}, value) for n, value in enumerate(layers)
                )
            else:
                yield record, place, record.number("cosine")

    return means(observations(), "cosine")


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """A panel for each model and condition."""
    titles = style.titles(map(GroupKey.of, rows))
    conditions = list(dict.fromkeys(row["condition"] for row in rows))
    figure, grid = style.grid(
        len(titles), len(conditions), 2.7, 2.4 if len(titles) < 3 else 1.7, sharey="row"
    )
    x_name = "at_layer" if options.by_layer else "distance"
    furthest = max(row["distance"] for row in rows)
    handles, distances = {}, {}
    lines = style.split_by(
        rows,
        lambda row: (
            GroupKey.of(row),
            row["condition"],
            series(row),
            options.by_layer and row["distance"],
        ),
    )
    for (group, condition, (name, color, dashes), distance), line in lines.items():
        axes = grid[list(titles).index(group), conditions.index(condition)]
        xs = style.column(line, x_name)
        if distance:
            shade = matplotlib.colormaps["viridis"](0.9 * (distance - 1) / max(furthest - 1, 1))
            axes.plot(xs, style.column(line, "cosine"), dashes, color=shade, linewidth=1.1)
            handles[name] = Line2D([], [], color="black", linestyle=dashes)
            if furthest <= 12 or distance in (1, furthest // 2, furthest):
                distances[distance] = Line2D([], [], color=shade, linewidth=4)
        else:
            marker = "o" if dashes == "-" else "s"
            [handles[name]] = axes.plot(
                xs, style.column(line, "cosine"), dashes, color=color, marker=marker, markersize=4
            )
            low, high = zip(*(row["cosine_ci"] or [row["cosine"]] * 2 for row in line), strict=True)
            axes.vlines(xs, low, high, color=color, linewidth=1)
            axes.set_xlim(0.6, furthest + 0.4)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    for axes, condition in zip(grid[0], conditions, strict=True):
        axes.set_title("" if condition is None else style.label(condition))
    for axes, title in zip(grid[:, 0], titles.values(), strict=True):
        axes.set_ylabel(style.label(title, 20), fontweight="bold")
    by_distance = "words after the span's first word (bars: 95% intervals)"
    figure.supxlabel("layer (0 is the embedding layer)" if options.by_layer else by_distance)
    figure.supylabel("cosine with the span's first word")
    style.legend(figure, handles | {f"distance {n}": distances[n] for n in sorted(distances)})
    return figure
