"""Each correlation with its 95% interval, by column and model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from matplotlib.figure import Figure

from cce.plots import forest, style
from cce.plots.options import PlotOptions
from cce.records.fields import GROUP_FIELDS
from cce.records.groups import GroupKey
from cce.records.record import Fields, Record
from cce.records.shapes import stream_shape
from cce.records.signature import Signature

_REMEDY = "run `cce correlate` first"
SHAPE = stream_shape(_REMEDY, "with", "r", names=("method", "field", "n", "r_ci"))
_RESULTS = ("n", "r", "r_ci")


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """Each correlation of the methods named, or else of the first."""
    rows = []
    for record in records:
        record.require("with", _REMEDY)
        if record.number("r") is not None:
            # What `--by` splits by stands before the results, and is kept.
            names = [*takewhile(lambda name: name != "n", record), "method", "with", *_RESULTS]
            rows.append(GroupKey.of(record).fields() | {name: record.get(name) for name in names})
    if options.field:
        rows = [row for row in rows if row.get("field") == options.field]
    present = list(dict.fromkeys(row["method"] for row in rows))
    methods = style.keep_methods(present, options.methods) if options.methods else present[:1]
    return (row for row in rows if row["method"] in methods)


def series_names(rows: Sequence[Fields], model: Callable[[Fields], str]) -> Callable[[Fields], str]:
    """Names a row by its model, its field, and whatever else tells it from the others."""
    known = {*GROUP_FIELDS, *_RESULTS, "with", "field"}
    names = dict.fromkeys(name for row in rows for name in row if name not in known)
    varying = [name for name in names if len({str(row.get(name)) for row in rows}) > 1]

    def name_of(row: Fields) -> str:
        others = (f"{name} {row.get(name)}" for name in varying)
        return ", ".join(filter(None, [model(row), row.get("field", "cosine"), *others]))

    return name_of


def kinds_of(rows: Sequence[Fields]) -> str:
    """Such as "Spearman's partial r"."""
    kinds = set()
    for group in set(map(GroupKey.of, rows)):
        settings = group.signed.settings.get("correlate", {})
        kind = {"spearman": "Spearman's {}\u03c1", "pearson": "Pearson's {}r"}.get(
            settings.get("kind", ""), "{}r"
        )
        kinds.add(kind.format("partial " * ("control" in settings)))
    return " or ".join(sorted(kinds))


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """One panel a method, and one row a column of the user's."""

    def group_of(row: Fields) -> GroupKey:
        return GroupKey.of(row)._replace(signature=str(Signature.of(row).without("correlate")))

    models = style.titles(map(group_of, rows))
    series = series_names(rows, lambda row: models[group_of(row)])
    titles = list(dict.fromkeys(map(series, rows)))
    by_column = style.split_by(rows, lambda row: row["with"])
    names = sorted(by_column, key=lambda name: -by_column[name][0]["r"])
    methods = style.split_by(rows, lambda row: row["method"])
    figure, [panels] = style.grid(
        1,
        len(methods),
        3.4 + 2.4 / len(methods),
        forest.height(names, titles),
        sharex=True,
        sharey=True,
    )
    handles: dict[str, Any] = {}
    for axes, (method, own) in zip(panels, methods.items(), strict=True):
        points = [forest.Point(row["with"], series(row), row["r"], row["r_ci"]) for row in own]
        handles |= forest.draw(axes, points, names, titles)
        axes.set_title(style.label(f"method: {method}") if method else "")
    figure.supxlabel(style.label(f"{kinds_of(rows)}, and its 95% interval", 70))
    style.legend(figure, handles)
    return figure
