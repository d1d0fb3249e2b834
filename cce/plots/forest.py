"""Estimates with their intervals, one below another."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from cce.plots import style


class Point(NamedTuple):
    """One estimate."""

    row: str
    series: str
    value: float
    interval: Sequence[float] | None


def height(rows: Sequence[str], series: Sequence[str]) -> float:
    """The inches that a panel needs."""
    return 0.8 + len(rows) * (0.12 + 0.07 * len(series))


def draw(
    axes: Axes, points: Sequence[Point], rows: Sequence[str], series: Sequence[str]
) -> dict[str, Any]:
    """Fill a panel. What comes back is each series' handle for a legend."""
    handles = {}
    for point in points:
        index = series.index(point.series)
        look, y = style.look(index), rows.index(point.row) + style.dodge(index, len(series), 0.8)
        if point.interval:
            axes.plot(point.interval, [y, y], color=look["color"], linewidth=1)
        [handles[point.series]] = axes.plot([point.value], [y], linestyle="", markersize=4, **look)
    for place in range(0, len(rows), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="#f2f2f2", zorder=0)
    axes.axvline(0, color=style.GREY, linewidth=0.8)
    axes.set_yticks(range(len(rows)), [style.label(name, 32, 1) for name in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return handles
