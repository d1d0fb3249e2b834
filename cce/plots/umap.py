"""Compounds and their parts in two dimensions (the compound study's figure 6)."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cce.arrays import Matrix, normalise
from cce.compounds.triples import COMPOUND, VECTORS, canonical_rows, item_groups
from cce.datasets.items import ROLES
from cce.messages import Error, listing
from cce.plots import labels, style
from cce.plots.options import PlotOptions
from cce.records.earlier import resume
from cce.records.groups import GroupKey
from cce.records.record import Fields, Record
from cce.records.skipping import Skipper

SHAPE = VECTORS
_LEAST_POINTS = 5
_NEIGHBOURS = 40  # more than the compounds of one word, or each word becomes an island
_MOST_FOR_EXACT_SEARCH = 30_000  # quicker, up to here, than compiling UMAP's approximate one
_MOST_COLORED = 25
_MOST_LINKED = len(style.COLORS)


def project(unit: Matrix, seed: int) -> Any:
    """UMAP of unit vectors, since every other number here is a cosine."""
    with warnings.catch_warnings(action="ignore"):
        from sklearn.neighbors import NearestNeighbors
        from umap import UMAP, layouts

        # Of the functions that this needs, UMAP keeps all but this one once they are compiled.
        layouts._nb_optimize_layout_euclidean_single_epoch.enable_caching()
        count = min(_NEIGHBOURS, len(unit) - 1)
        nearest: tuple[Any, ...] = (None, None, None)
        if len(unit) <= _MOST_FOR_EXACT_SEARCH:
            search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(unit)
            distances, indexes = search.kneighbors(unit)
            nearest = (indexes, distances.astype(np.float32))
        reducer = UMAP(
            count, min_dist=0.5, init="pca", precomputed_knn=nearest, random_state=seed, n_jobs=1
        )
        return reducer.fit_transform(unit)


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """The place in two dimensions of each compound and of each part."""
    if len(options.methods) > 1:
        raise Error("umap shows one --method at a time")
    for group in item_groups((resume(record, "vectors") for record in records), Skipper()):
        path = ("predicted", options.methods[0]) if options.methods else COMPOUND
        rows = canonical_rows(group)
        rows = rows[group.has(path, rows)]
        if not len(rows):
            raise Error(f"{group.key} has no {path[1]}; run `cce compose --method {path[1]}` first")
        points = [
            {"kind": "compound", **dict(zip(ROLES, group.labels[row], strict=True))} for row in rows
        ]
        # A word that is both a c1 and a c2 is one point.
        words = {group.labels[row][side]: (ROLES[side], row) for side in (1, 2) for row in rows}
        points += [{"kind": "part", "word": word} for word in words]
        if absent := set(options.highlight) - {text for point in points for text in point.values()}:
            raise Error(f"--highlight: {group.key} has no {listing(sorted(absent))}")
        if len(points) < _LEAST_POINTS:
            raise Error(f"{group.key}: umap needs {_LEAST_POINTS} compounds and parts, or more")
        parts = (group.matrix(("vectors", role), [row]) for role, row in words.values())
        vectors = np.concatenate([group.matrix(path, rows), *parts])
        places = project(normalise(vectors), options.seed).tolist()
        for point, (x, y) in zip(points, places, strict=True):
            yield group.key.fields() | point | {"x": x, "y": y}


def _scatter(axes: Any, rows: Sequence[Fields], size: float, **look: Any) -> Any:
    return axes.scatter(
        style.column(rows, "x"), style.column(rows, "y"), size, linewidths=0, **look
    )


def _legend(axes: Any, handles: dict[str, Any], across: int) -> None:
    names = [style.label(name, 44 // across + 4, 1) for name in handles]
    axes.legend(
        list(handles.values()),
        names,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.07),
        ncols=across,
        fontsize=7.5,
        columnspacing=0.6,
        handletextpad=0.1,
    )


def _middle(rows: Sequence[Fields]) -> tuple[list[float], float]:
    """The most central of these points, and their median distance from it."""
    places = np.array([[row["x"], row["y"]] for row in rows])
    central = places[np.argmin(np.linalg.norm(places - np.median(places, axis=0), axis=1))]
    return central.tolist(), float(np.median(np.linalg.norm(places - central, axis=1)))


def _by_constituent(
    axes: Any,
    compounds: Sequence[Fields],
    side: str,
    highlight: Sequence[str],
    names: list[labels.Name],
) -> str:
    counts = Counter(row[side] for row in compounds)
    words = [word for word in highlight if word in counts] or [
        word for word, _ in counts.most_common(_MOST_COLORED)
    ]
    _, breadth = _middle(compounds)
    scattered = {}
    for index, word in enumerate(sorted(words)):
        own, look = [row for row in compounds if row[side] == word], style.look(index)
        handle = _scatter(axes, own, 14, **look)
        (x, y), spread = _middle(own)
        if spread < breadth / 3:
            names.append(labels.Name(word, x, y, look["color"]))
        else:  # it lies in no one place
            scattered[word] = handle
    if scattered:
        _legend(axes, scattered, 4)
    return f"by {side}" + (
        f" ({len(words)} of {len(counts):,} in colour)" if len(words) < len(counts) else ""
    )


def _with_parts(
    axes: Any, compounds: Sequence[Fields], parts: Sequence[Fields], highlight: Sequence[str]
) -> str:
    place = {row["word"]: row for row in parts}
    chosen = [row for row in compounds if row["compound"] in highlight]
    chosen = chosen or [
        row for row in compounds if row["c1"] in highlight or row["c2"] in highlight
    ]
    if not any(row["compound"] in highlight for row in chosen):
        chosen = list(chosen or compounds)
        chosen = [
            chosen[index]
            for index in np.unique(np.linspace(0, len(chosen) - 1, _MOST_LINKED).astype(int))
        ]
    handles = {}
    for index, row in enumerate(chosen):
        color = style.look(index)["color"]
        path = [place[row["c1"]], row, place[row["c2"]]]
        axes.plot(style.column(path, "x"), style.column(path, "y"), color=color, linewidth=0.9)
        for part, marker in zip(path[::2], "^s", strict=True):
            axes.plot(part["x"], part["y"], marker, color=color, markersize=8, fillstyle="none")
        handles[row["compound"]] = _scatter(axes, [row], 30, color=color, zorder=3)
    _legend(axes, handles, 3)
    return "compound ●, c1 △ and c2 □"


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """Three panels a group: coloured by c1, coloured by c2, and joined to the parts."""
    groups = style.split_by(rows, GroupKey.of)
    titles = style.titles(groups)
    figure, grid = style.grid(len(groups), 3, 4.2, 4.8, sharex="row", sharey="row")
    named = []
    for panels, (group, points) in zip(grid, groups.items(), strict=True):
        kinds = style.split_by(points, lambda row: row["kind"])
        for axes in panels:
            _scatter(axes, kinds["compound"], 5, color="#d0d0d0")
            axes.set(xticks=[], yticks=[], xlabel="UMAP 1 (no unit)", ylabel="UMAP 2 (no unit)")
        names: list[list[labels.Name]] = [[], []]
        places = [[row["x"], row["y"]] for row in kinds["compound"]]
        named += [(axes, own, places) for axes, own in zip(panels, names, strict=False)]
        captions = [
            _by_constituent(panels[0], kinds["compound"], "c1", options.highlight, names[0]),
            _by_constituent(panels[1], kinds["compound"], "c2", options.highlight, names[1]),
            _with_parts(panels[2], kinds["compound"], kinds["part"], options.highlight),
        ]
        subject = titles[group] + (f", {options.methods[0]} predictions" if options.methods else "")
        for axes, caption in zip(panels, captions, strict=True):
            axes.set_title(f"{style.label(subject, 55)}\n{caption}")
    figure.draw_without_rendering()
    for each in named:
        labels.place(*each)
    return figure
