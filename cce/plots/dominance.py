"""Which part each constituent's compounds are closer to (the compound study's figure 5)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from cce.analysis.observations import find_model, score_samples, scores_shape
from cce.plots import style
from cce.plots.options import PlotOptions
from cce.records.groups import GroupKey
from cce.records.record import Fields, Record

SHAPE = scores_shape()
_MOST_LABELS = 40
_SIDES = {"c1": "first constituent (c1)", "c2": "second constituent (c2)"}


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """Each constituent's mean dominance, in the order of the leading model's."""
    # Dominance is the same for every method, so each group's fullest one serves.
    samples = sorted(
        score_samples(records, ["dominance"]).items(), key=lambda pair: -len(pair[1].items)
    )
    groups = {key.group: sample for key, sample in reversed(samples)}
    in_order = list(dict.fromkeys(key.group for key, _ in samples))
    if options.order_by:
        leader = find_model(options.order_by, [group.model for group in in_order], "--order-by")
        in_order.sort(key=lambda group: group.model != leader)
    for index, side in enumerate(_SIDES, 1):
        places: dict[str, int] = {}
        for group in in_order:
            values = defaultdict(list)
            for item, value in zip(
                groups[group].items, groups[group]["dominance"].tolist(), strict=True
            ):
                if value == value:
                    values[item[index]].append(value)
            means = {word: fmean(each) for word, each in values.items()}
            for word in sorted(means, key=lambda word: (-means[word], word)):
                place = places.setdefault(word, len(places) + 1)
                yield group.fields() | {
                    "side": side,
                    "constituent": word,
                    "order": place,
                    "n": len(values[word]),
                    "dominance": means[word],
                }


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """One panel for the first constituents, and one for the second."""
    titles = style.titles(map(GroupKey.of, rows))
    longest = max(row["order"] for row in rows)
    figure, [panels] = style.grid(1, 2, 4.2, 1 + 0.17 * min(longest, _MOST_LABELS), sharex=True)
    handles = {}
    for axes, (side, own) in zip(
        panels, style.split_by(rows, lambda row: row["side"]).items(), strict=True
    ):
        words = {row["order"]: row["constituent"] for row in own}
        is_crowded = len(words) > _MOST_LABELS
        for group, points in style.split_by(own, GroupKey.of).items():
            index = list(titles).index(group)
            [handles[titles[group]]] = axes.plot(
                style.column(points, "dominance"),
                [row["order"] + 0.5 * ((index + 0.5) / len(titles) - 0.5) for row in points],
                linestyle="",
                markersize=2.5 if is_crowded else 5,
                markeredgewidth=0,
                alpha=0.6 if is_crowded else 0.9,
                zorder=3 if index == 0 else 2,
                **style.look(index),
            )
        shown = np.unique(np.linspace(1, len(words), _MOST_LABELS).round().astype(int)).tolist()
        axes.set_yticks(shown, [style.label(words[place], 24, 1) for place in shown], fontsize=8)
        margin = 0.7 + len(words) / 100
        axes.set_ylim(len(words) + margin, 1 - margin)
        axes.locator_params("x", nbins=6)
        axes.axvline(0, color=style.GREY, linewidth=0.8)
        axes.grid(axis="y", linewidth=0.3, alpha=0.6)
        named = f": {len(words):,}, of which {len(shown)} are named" if is_crowded else ""
        axes.set_title(_SIDES[side] + named)
    figure.supxlabel(
        "mean dominance: cos(compound, c1) \u2212 cos(compound, c2); above 0, c1 dominates"
    )
    style.legend(figure, handles)
    return figure
