"""A score against a rating, with the items that lie farthest from the line named."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from cce import stats
from cce.analysis.observations import RUN_SCORE
from cce.datasets.items import ROLES
from cce.messages import Error, quote
from cce.plots import labels, style
from cce.plots.options import PlotOptions
from cce.records.earlier import resume
from cce.records.groups import GroupKey, hashable
from cce.records.record import Fields, Record
from cce.records.shapes import stream_shape

SHAPE = stream_shape(RUN_SCORE, names=(*ROLES, "method", "cosine", "word", "text"))
_NAMED = 10


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """Each item's two numbers, for the methods named or else the first."""
    field, rating = options.field or "cosine", options.rating or ""
    points: dict[tuple[object, ...], Fields] = {}
    unseen = dict.fromkeys([field, rating])
    for record in (resume(each, field) for each in records):
        unseen = {name: None for name in unseen if name not in record}
        x, y = record.number(field), record.number(rating)
        if x is not None and y is not None:
            name = next(filter(None, map(record.get, ("compound", "word", "text"))), "")
            point = {"method": hashable(record.get("method")), "label": str(name), "x": x, "y": y}
            points[GroupKey.of(record), *point.values()] = GroupKey.of(record).fields() | point
    if unseen:
        raise Error(f"no record has {quote(next(iter(unseen)))}; --field and --with name the axes")
    present = list(dict.fromkeys(point["method"] for point in points.values()))
    methods = style.keep_methods(present, options.methods) if options.methods else present[:1]
    return (point for point in points.values() if point["method"] in methods)


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """One panel a group and method, with the least-squares line."""
    samples = style.split_by(rows, lambda row: (GroupKey.of(row), row["method"]))
    titles = style.titles(group for group, _ in samples)
    field = options.field or "cosine"
    figure, panels = style.panels(len(samples), 4.4, 3.6, across=3)
    outliers = []
    for axes, ((group, method), own) in zip(panels, samples.items(), strict=True):
        x, y = (np.array(style.column(own, name), float) for name in "xy")
        is_many = len(own) > 1000
        axes.scatter(
            x, y, 5 if is_many else 14, style.COLORS[0], alpha=0.3 if is_many else 0.6, lw=0
        )
        axes.margins(0.08)
        caption = f"n = {len(own):,}"
        distances = np.zeros(len(own))
        if len(own) > 2 and np.ptp(x) and np.ptp(y):
            line = np.polynomial.Polynomial.fit(x, y, 1)
            axes.plot(*line.linspace(2), color=style.GREY, linewidth=1)
            distances = abs(y - line(x))
            rho = np.corrcoef(stats.ranks(x), stats.ranks(y))[0, 1]
            caption += f", Spearman's \u03c1 = {rho:.2f}".replace("-", "\u2212")
        farthest = np.argsort(-distances, kind="stable")[:_NAMED].tolist()
        axes.scatter(x[farthest], y[farthest], 14, style.COLORS[1], lw=0)
        names = [labels.Name(own[n]["label"], x[n], y[n]) for n in farthest]
        outliers.append((axes, names, np.column_stack([x, y])))
        of_method = f" of {method}" if method and field in ("cosine", "rank") else ""
        axes.set(
            title=f"{style.label(titles[group], 55)}\n{caption}",
            xlabel=style.label(field + of_method, 55),
            ylabel=style.label(options.rating, 45),
        )
    figure.draw_without_rendering()
    for each in outliers:
        labels.place(*each)
    return figure
