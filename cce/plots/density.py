"""Cosines against the baseline (the compound study's figures 2 to 4 and 7)."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cce.analysis.observations import score_samples, scores_shape
from cce.arrays import Floats
from cce.plots import style
from cce.plots.options import PlotOptions
from cce.records.groups import GroupKey
from cce.records.record import Fields, Record

SHAPE = scores_shape()
_POINTS = 200
_BASELINE = "baseline: another compound"


def kernel_density(values: Floats) -> tuple[Floats, Floats]:
    """A Gaussian estimate with Scott's bandwidth, as far as a cosine can go."""
    spread = values.std(ddof=1) if len(values) > 1 else 0.0
    width = max(float(spread) * len(values) ** -0.2, 1e-5)
    xs = np.linspace(max(values.min() - 3 * width, -1), min(values.max() + 3 * width, 1), _POINTS)
    heights = [np.exp(-0.5 * ((x - values) / width) ** 2).mean() for x in xs]
    return xs, np.array(heights) / (width * np.sqrt(2 * np.pi))


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """The points of two curves for each group and method: the cosines' and the baseline's."""
    samples = score_samples(records, ("cosine", "baseline"))
    methods = style.keep_methods(
        list(dict.fromkeys(key.method for key in samples)), options.methods
    )
    for key, sample in samples.items():
        for series in ("cosine", "baseline") if key.method in methods else ():
            if len(values := sample.present(series)):
                for x, density in zip(
                    *(part.tolist() for part in kernel_density(values)), strict=True
                ):
                    yield key.group.fields() | {
                        "method": key.method,
                        "series": series,
                        "x": x,
                        "density": density,
                    }


def _curve(axes: Any, rows: Sequence[Fields], fill: bool = True, **look: Any) -> Any:
    xs, heights = style.column(rows, "x"), style.column(rows, "density")
    if fill:
        axes.fill_between(xs, heights, color=look["color"], alpha=0.2, linewidth=0)
    return axes.plot(xs, heights, linewidth=1.3, **look)[0]


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """A panel for each group and method or, with `overlay`, for each group."""
    curves = style.split_by(rows, lambda row: (GroupKey.of(row), row["method"], row["series"]))
    titles = style.titles(group for group, _, _ in curves)
    methods = list(options.methods or dict.fromkeys(method for _, method, _ in curves))
    handles = {}
    if options.overlay:
        figure, panels = style.panels(len(titles), 4.6, 2.8, across=3)
        for axes, group in zip(panels, titles, strict=True):
            baselines = [
                curve for key, curve in curves.items() if (key[0], key[2]) == (group, "baseline")
            ]
            for index, method in enumerate(methods):
                if curve := curves.get((group, method, "cosine")):
                    handles[str(method)] = _curve(
                        axes, curve, fill=False, markevery=25, markersize=4, **style.look(index)
                    )
            for curve in baselines[:1]:
                handles[_BASELINE] = _curve(axes, curve, color=style.GREY, linestyle="--")
            axes.set(title=style.label(titles[group], 50), ylim=(0, None))
    else:
        figure, grid = style.grid(len(methods), len(titles), 2.7, 1.15 if methods[1:] else 2.2)
        for panels, group in zip(grid.T, titles, strict=True):
            panels[0].set_title(style.label(titles[group]))
            for axes, method in zip(panels, methods, strict=True):
                if curve := curves.get((group, method, "cosine")):
                    handles["prediction"] = _curve(axes, curve, color=style.COLORS[0])
                if curve := curves.get((group, method, "baseline")):
                    handles[_BASELINE] = _curve(axes, curve, color=style.COLORS[1], linestyle="--")
                axes.set_ylim(0)
                axes.set_visible(axes.has_data() or axes is panels[0])
            _share_range(
                [axes for axes, method in zip(panels, methods, strict=True) if method != "multiply"]
            )
        for axes, method in zip(grid[:, 0], methods, strict=True):
            axes.set_ylabel(style.label(method, 14), fontweight="bold")
    figure.supxlabel("cosine similarity with the compound")
    figure.supylabel("probability density")
    style.legend(figure, handles)
    return figure


def _share_range(panels: Sequence[Any]) -> None:
    """One scale for a model's methods. `multiply` lies far off, and would squeeze the others."""
    ends = [end for axes in panels if axes.has_data() for end in axes.get_xlim()]
    for axes in panels if ends else ():
        axes.set_xlim(min(ends), max(ends))
