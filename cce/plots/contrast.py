"""Each effect with its 95% interval, by model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from matplotlib.figure import Figure

from cce.plots import forest, style
from cce.plots.options import PlotOptions
from cce.records.fields import GROUP_FIELDS
from cce.records.groups import GroupKey
from cce.records.record import Fields, Record
from cce.records.shapes import stream_shape

_REMEDY = "run `cce contrast --test ...` first"
_RESULTS = ("field", "test", "n", "difference", "difference_ci")
SHAPE = stream_shape(_REMEDY, "test", "difference", names=_RESULTS)


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """Each effect, with the fields that `--by` split it by, which stand before the results."""
    for record in records:
        record.require("test", _REMEDY)
        if record.number("difference") is not None:
            names = [*takewhile(lambda name: name not in _RESULTS, record), *_RESULTS]
            yield GroupKey.of(record).fields() | {name: record.get(name) for name in names}


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """One panel a test. Its rows are the splits, such as regions, or else the models."""
    models = style.titles(map(GroupKey.of, rows))

    def point(row: Fields) -> forest.Point:
        splits = {name: row[name] for name in row if name not in (*GROUP_FIELDS, *_RESULTS)}
        split = ", ".join(
            value if isinstance(value, str) else f"{name.removesuffix('_number')} {value}"
            for name, value in splits.items()
        )
        model = models[GroupKey.of(row)]
        own = (split, model) if split else (model, "")
        return forest.Point(*own, row["difference"], row["difference_ci"])

    names = list(dict.fromkeys(point(row).row for row in rows))
    series = list(dict.fromkeys(point(row).series for row in rows))
    tests = style.split_by(rows, lambda row: (row["test"], row["field"] or "value"))
    figure, panels = style.panels(
        len(tests), 3.2 + 1.4 / len(tests), forest.height(names, series), across=3, sharey=True
    )
    handles: dict[str, Any] = {}
    for axes, ((test, field), own) in zip(panels, tests.items(), strict=True):
        handles |= forest.draw(axes, list(map(point, own)), names, series)
        axes.set_title(style.label(test, 40))
        axes.set_xlabel(style.label(f"difference in {style.measure(field, own)}, 95% interval", 50))
    if any(handles):
        style.legend(figure, handles)
    return figure
