"""Names beside their points, each where it covers the least."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from cce.plots import style

_DISTANCES = (4, 11, 20, 32)  # in points, from the point to the name's edge
_ANGLES = np.radians([90, 270, 0, 180, 45, 135, 315, 225])


class Name(NamedTuple):
    """A text that belongs to a place."""

    text: str
    x: float
    y: float
    color: str = "black"


def place(axes: Axes, names: Sequence[Name], points: Any) -> None:
    """Write the names, off one another and where possible off the points. The layout is settled."""
    per_point = axes.figure.dpi / 72
    x, y = axes.transData.transform(points).T
    taken: list[Bbox] = []

    def cost(box: Bbox) -> float:
        is_outside = not (axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max))
        covered = np.count_nonzero((box.x0 < x) & (x < box.x1) & (box.y0 < y) & (y < box.y1))
        return 1000 * (box.count_overlaps(taken) + is_outside) + 10 * math.log1p(covered)

    for name in names:
        text = axes.annotate(
            style.label(name.text, 24, 1),
            name[1:3],
            (0, 0),
            textcoords="offset points",
            color=name.color,
            fontsize=7.5,
            ha="center",
            va="center",
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
            in_layout=False,
        )
        box = text.get_window_extent().padded(per_point)
        directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
        half = np.array(box.size) / 2
        moves = [
            (distance, direction * distance * per_point + np.round(direction) * half)
            for distance in _DISTANCES
            for direction in directions
        ]
        distance, move = min(moves, key=lambda m: cost(box.translated(*m[1])) + m[0] / 2)
        text.xyann = move / per_point
        taken.append(box.translated(*move))
        if distance > _DISTANCES[0]:
            line = {"arrowstyle": "-", "color": style.GREY, "linewidth": 0.5, "shrinkA": 0}
            edge = (1 - np.sign(np.round(move, 6))) / 2  # of the name, on its point's side
            axes.annotate("", name[1:3], edge, textcoords=text, arrowprops=line, in_layout=False)
