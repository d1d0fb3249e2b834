"""What the figures share: colours, panels, titles and legends."""

import io
import math
import textwrap
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cce.messages import Error, printable
from cce.records.groups import GroupKey
from cce.records.record import Fields
from cce.records.signature import Signature

# Okabe and Ito's colours, less the yellow, which is faint on white.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#8c8c8c"
MARKERS = "os^Dv"
_MOST_PANELS = 150
SETTINGS: Any = {
    "text.parse_math": False,
    "svg.hashsalt": "cce",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.labelsize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "savefig.dpi": 150,
}


class _Shown(Figure):
    """A figure that a notebook shows even if pyplot was never set up."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=100)
        return buffer.getvalue()


def look(index: int) -> dict[str, Any]:
    """A colour and a marker, so that colour is never the only difference."""
    return {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index % len(MARKERS)]}


def dodge(index: int, count: int, room: float) -> float:
    """How far from its place one of several marks stands, so that they share this much room."""
    return room * ((index + 0.5) / count - 0.5)


def split_by[K: Hashable](
    rows: Iterable[Fields], key: Callable[[Fields], K]
) -> dict[K, list[Fields]]:
    """The rows for each value of the key, in the order that the values first come."""
    parts = defaultdict(list)
    for row in rows:
        parts[key(row)].append(row)
    return dict(parts)


def column(rows: Iterable[Fields], name: str) -> list[Any]:
    """One field of the rows, with NaN, which is not drawn, for null."""
    return [math.nan if row[name] is None else row[name] for row in rows]


def label(text: object, width: int = 30, lines: int = 4) -> str:
    """A user's text, wrapped and cut to fit."""
    return "\n".join(textwrap.wrap(printable(str(text)), width, max_lines=lines, placeholder="…"))


def measure(field: str, rows: Iterable[Fields]) -> str:
    """A field's name for an axis, with what it is counted in if a model's surprisal says so."""
    scored = (each for each in map(Signature.of, rows) if "surprisal" in each.settings)
    if (signature := next(scored, None)) is None:
        return field
    if field == "entropy":
        return f"entropy ({signature.scale.split()[0]})"
    name = {"surprisal": "surprisal", "adjusted": "adjusted surprisal"}.get(field)
    return f"{name} ({signature.scale})" if name else field


def titles(groups: Iterable[GroupKey]) -> dict[GroupKey, str]:
    """For each group, its model and as much more as tells it from the others."""
    keys = list(dict.fromkeys(groups))
    short = {key.model: str(key.model).rpartition("/")[2] for key in keys if key.model}
    if len(set(short.values())) < len(short):
        short = {model: str(model) for model in short}
    datasets = {key.dataset for key in keys if key.model}
    named = {}
    for key in keys:
        twins = [_settings(other) for other in keys if other[:3] == key[:3]]
        own = sorted(_settings(key) - set.intersection(*twins))
        parts = [
            short.get(key.model),
            key.dataset if len(datasets) > 1 or not key.model else None,
            None if key.layer is None else f"layer {key.layer}",
            *own,
        ]
        named[key] = ", ".join(str(part) for part in parts if part)
    return named


def _settings(key: GroupKey) -> set[str]:
    stages = key.signed.settings.values()
    return {f"{name}={value}" for settings in stages for name, value in settings.items()}


def grid(
    rows: int, columns: int, width: float, height: float, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure and its panels, each of so many inches."""
    if rows * columns > _MOST_PANELS:
        raise Error(
            f"this figure would have {rows * columns} panels, and {_MOST_PANELS} is the most; "
            "plot fewer models, layers or methods"
        )
    size = (max(width * columns, 4.5) + 0.6, height * rows + 1.0)
    figure = _Shown(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def panels(
    count: int, width: float, height: float, across: int = 4, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """Panels that wrap into even rows."""
    rows = math.ceil(count / across)
    figure, axes = grid(rows, math.ceil(count / rows), width, height, **sharing)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, list(axes.flat[:count])


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    """A legend above the panels, for which the figure grows."""
    names = [label(name, 60, 2) for name in handles]
    entry_inches = 0.65 + 0.07 * max(
        len(line) for name in names for line in [*name.splitlines(), ""]
    )
    across = max(1, min(len(names), int(figure.get_figwidth() / entry_inches)))
    figure.set_figheight(figure.get_figheight() + 0.2 * (math.ceil(len(names) / across) - 1))
    figure.legend(list(handles.values()), names, loc="outside upper center", ncols=across)


def keep_methods(present: Sequence[Any], wanted: Sequence[str]) -> list[Any]:
    """The methods named, which must all be there, or else all that are."""
    if absent := [method for method in wanted if method not in present]:
        raise Error(
            f"--method: there is no {absent[0]!r} here, only {', '.join(map(str, present))}"
        )
    return list(wanted or present)
