"""Mean surprisal by condition (BlueHat's figure 1), or the course of each sentence word by word."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cce.analysis.pairs import LABELS
from cce.analysis.references import ReferenceWords
from cce.formats.options import Input
from cce.formats.read import read_records
from cce.messages import Error
from cce.plots import style
from cce.plots.conditions import means, series
from cce.plots.options import PlotOptions
from cce.records.earlier import resume
from cce.records.groups import GroupKey, hashable
from cce.records.record import Fields, Record
from cce.records.shapes import stream_shape
from cce.records.signature import Signature

_REMEDY = "run `cce surprisal` first"
SHAPE = stream_shape(
    _REMEDY, "surprisal", names=("condition", *LABELS, "adjusted", "line", "position", "word")
)
_MOST_SENTENCE_PANELS = 12
_MOST_WORD_LABELS = 30
_POSITION = "position in the sentence"


def data(records: Iterable[Record], options: PlotOptions) -> Iterator[Fields]:
    """Each word's surprisal, or the means of whole stimuli by condition and member."""
    scored = []
    for record in records:
        record = resume(record, "surprisal")
        if "surprisal" not in record:
            raise record.error(f"there is no surprisal; {_REMEDY}")
        unit = Signature.of(record).unit
        if unit == "region":
            raise Error("these records are of regions; draw them with `cce plot regions`")
        if unit in ("word", "token"):
            if options.field not in (None, "surprisal"):
                raise Error("--field is for whole stimuli, and these records are of words")
            remedy = "this figure needs the words of sentences, from `cce surprisal --unit word`"
            yield GroupKey.of(record).fields() | {
                "line": hashable(record.require("line", remedy)),
                "position": record.require("position", remedy),
                "word": record.get(unit) or "",
                "surprisal": record.number("surprisal"),
            }
        else:
            scored.append(record)
    if options.ratings:
        name = options.ratings_field
        remedy = (
            "--ratings needs a table with condition, combinatory, and the column that "
            "--ratings-field names"
        )
        ratings = read_records(
            Input.of(options.ratings),
            replace(
                stream_shape(remedy, name, "combinatory", names=["condition"]), numbers=(name,)
            ),
        )
        yield from means(
            (
                (r.plus(model=None, dataset="humans"), {"field": name}, r.number(name))
                for r in ratings
            ),
            "mean",
        )
    with_reference = {
        GroupKey.of(record) for record in scored if record.get("adjusted") is not None
    }
    fields = [
        options.field or ("adjusted" if GroupKey.of(r) in with_reference else "surprisal")
        for r in scored
    ]
    references = ReferenceWords()
    for record, field in zip(scored, fields, strict=True):
        if field == "adjusted" and record.get("pair") is not None:
            pair = (hashable(record.get(name)) for name in ("condition", "pair"))
            references.check((GroupKey.of(record), *pair), record)
    yield from means(
        ((r, {"field": f}, r.number(f)) for r, f in zip(scored, fields, strict=True)), "mean"
    )


def draw(rows: Sequence[Fields], options: PlotOptions) -> Figure:
    """Lines for words, or bars for means."""
    words = [row for row in rows if "position" in row]
    if words and len(words) < len(rows):
        raise Error("words and whole stimuli cannot share a figure; plot one --unit at a time")
    return _draw_words(words) if words else _draw_means(rows)


def _draw_means(rows: Sequence[Fields]) -> Figure:
    groups = style.split_by(rows, GroupKey.of)
    titles = style.titles(groups)
    conditions = list(dict.fromkeys(row["condition"] for row in rows))
    members = list(dict.fromkeys(map(series, rows)))
    width = max(3, 0.45 * len(conditions))
    figure, panels = style.panels(len(groups), width, 2.7, across=max(1, int(12 / width)))
    handles: dict[str, Any] = {}
    for axes, (group, own) in zip(panels, groups.items(), strict=True):
        for row in own:
            name, color, line = member = series(row)
            x: float = conditions.index(row["condition"])
            x += style.dodge(members.index(member), len(members), 0.8)
            handles[name] = axes.bar(
                x,
                row["mean"],
                0.8 / len(members),
                color=color,
                hatch="///" * (line != "-"),
                edgecolor="white",
            )
            if row["mean_ci"]:
                [handles["95% interval"]] = axes.plot(
                    [x, x], row["mean_ci"], color="black", linewidth=1
                )
        names = [style.label("" if c is None else c, 24, 1) for c in conditions]
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
        axes.axhline(0, color=style.GREY, linewidth=0.8)
        field = own[0]["field"]
        axes.set(title=style.label(titles[group]), ylabel=style.label(style.measure(field, own)))
    style.legend(
        figure, dict(sorted(handles.items(), key=lambda entry: entry[0] == "95% interval"))
    )
    return figure


def _draw_words(rows: Sequence[Fields]) -> Figure:
    ordered = sorted(rows, key=lambda row: row["position"])
    titles = style.titles(map(GroupKey.of, rows))
    sentences = style.split_by(ordered, lambda row: (row.get("dataset"), row["line"]))
    handles: dict[str, Any] = {}
    if len(sentences) <= _MOST_SENTENCE_PANELS:
        figure, panels = style.panels(len(sentences), 6, 2, across=2, sharey=True)
        for axes, ((_, line), own) in zip(panels, sentences.items(), strict=True):
            lines = style.split_by(own, GroupKey.of)
            for group, points in lines.items():
                [handles[titles[group]]] = axes.plot(
                    style.column(points, "surprisal"),
                    linewidth=1,
                    markersize=4 if len(points) <= _MOST_WORD_LABELS else 0,
                    **style.look(list(titles).index(group)),
                )
            spellings = {tuple(style.column(points, "word")) for points in lines.values()}
            if len(spellings) == 1 and len(points) <= _MOST_WORD_LABELS:
                names = [style.label(word, 16, 1) for word in spellings.pop()]
                axes.set_xticks(
                    range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor"
                )
            else:
                axes.set_xlabel(_POSITION)
            axes.set_title(style.label(f"line {line}") * (len(sentences) > 1), loc="left")
        style.legend(figure, handles)
    else:
        figure, panels = style.panels(len(titles), 4, 2.7, sharey=True)
        for axes, (group, own) in zip(
            panels, style.split_by(ordered, GroupKey.of).items(), strict=True
        ):
            courses = style.split_by(own, lambda row: row["line"]).values()
            paths = [list(enumerate(style.column(points, "surprisal"))) for points in courses]
            axes.add_collection(
                LineCollection(
                    paths,
                    color=style.COLORS[0],
                    linewidth=0.5,
                    alpha=max(0.04, min(1, 10 / len(paths))),
                )
            )
            axes.autoscale()
            axes.set_title(style.label(f"{titles[group]}: {len(paths):,} sentences", 45))
        figure.supxlabel(_POSITION)
    panels[0].set_ylim(bottom=0)
    figure.supylabel(style.measure("surprisal", rows))
    return figure
