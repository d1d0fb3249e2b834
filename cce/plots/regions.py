"""Mean surprisal by region and condition, as a garden-path study draws it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cce.analysis import design
from cce.messages import Error
from cce.plots import style
from cce.plots.options import PlotOptions
from cce.records.groups import GroupKey, hashable
from cce.records.record import Fields, Record, is_number
from cce.records.shapes import Shape
from cce.records.skipping import Skipper
from cce.stats import mean_of

_NUMBER, _NAME = "region_number", "region_name"
_MOST_REGIONS, _MOST_CONDITIONS = 40, 14


def shape(options: PlotOptions) -> Shape:
    """What this figure reads."""
    read = design.shape(options.design, options.field or "surprisal", [options.by or _NUMBER])
    return read.reading(_NAME)


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """The mean over items. A region that is empty in an item is not counted there."""
    field, by = options.field or "surprisal", options.by or _NUMBER
    names: dict[tuple[Any, Any], Counter[str]] = defaultdict(Counter)

    def filled() -> Iterator[Record]:
        for record in records:
            region = hashable(record.require(by, "score --regions, or name their column with --by"))
            name = record.get(_NAME) if by == _NUMBER else None
            names[record.get("dataset"), region][str(name or region)] += 1
            if record.get("n_tokens") != 0:
                yield record

    experiment = design.Experiment(options.design, field, [by])
    experiment.read(filled(), Skipper())
    for key, items in experiment.samples.items():
        region = dict(key.by)[by]
        [(name, _)] = names[key.group.dataset, region].most_common(1)
        for condition in experiment.conditions:
            means = (item.mean(condition) for item in items.values())
            if values := sorted(mean for mean in means if mean is not None):
                mean, interval, _ = mean_of(np.array(values))
                yield key.group.fields() | {
                    "region": region,
                    _NAME: name,
                    "condition": condition,
                    "field": field,
                    "n": len(values),
                    "mean": mean,
                    "mean_ci": interval,
                }


def _regions(rows: Sequence[Fields]) -> dict[Any, str]:
    """Each region's name: by number if they have numbers, and else as they first come."""
    named = {row["region"]: row[_NAME] for row in rows}
    return dict(sorted(named.items())) if all(map(is_number, named)) else named


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """One panel a model and data set, and one line a condition."""
    groups = style.split_by(rows, GroupKey.of)
    titles = style.titles(groups)
    conditions = list(dict.fromkeys(row["condition"] for row in rows))
    widest = max(len(_regions(own)) for own in groups.values())
    if widest > _MOST_REGIONS or len(conditions) > _MOST_CONDITIONS:
        raise Error(
            f"there are {widest:,} regions and {len(conditions):,} conditions, and a figure holds "
            f"{_MOST_REGIONS} and {_MOST_CONDITIONS}; check --by and --condition"
        )
    width = max(3.6, 0.6 * widest) + 1.8 * (len(groups) == 1)
    figure, panels = style.panels(len(groups), width, 2.6, max(1, int(12 / width)), sharey=True)
    handles = {}
    for axes, (group, own) in zip(panels, groups.items(), strict=True):
        regions = _regions(own)
        places = {region: place for place, region in enumerate(regions)}
        lines = style.split_by(own, lambda row: row["condition"])
        for number, (condition, points) in enumerate(lines.items()):
            points.sort(key=lambda row: places[row["region"]])
            look = style.look(conditions.index(condition))
            xs = [places[row["region"]] + style.dodge(number, len(lines), 0.3) for row in points]
            for x, row in zip(xs, points, strict=True):
                if row["mean_ci"]:
                    axes.plot([x, x], row["mean_ci"], color=look["color"], linewidth=1)
            [handles[condition]] = axes.plot(
                xs, style.column(points, "mean"), linewidth=1.2, markersize=4, **look
            )
        names = [style.label(name, 20, 1) for name in regions.values()]
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
        axes.set_title(style.label(titles[group], 45))
    figure.supylabel(style.label(f"{style.measure(rows[0]['field'], rows)}, 95% interval", 50))
    style.legend(figure, handles)
    return figure
