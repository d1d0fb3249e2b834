"""The page that `cce check` shows a person, in words that need no manual."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from cce.analysis.jsdiv import jsdiv
from cce.analysis.options import JsdivOptions
from cce.compounds.methods.registry import METHODS
from cce.formats.display import render
from cce.messages import printable
from cce.records.groups import GroupKey
from cce.records.record import Record

_LEAST_FOR_SUMMARY = 10
_EVEN = 0.02
_MEANINGS = {name: "control: " * each.is_control + each.meaning for name, each in METHODS.items()}


def overview(scores: Sequence[Record], style: str, seed: int) -> str:
    """A table of the items, a legend and, from ten compounds, a summary by method."""
    method = scores[0]["method"]
    shown = [score for score in scores if score["method"] == method]
    column = "like its parts" if method == "add" else f"like {method}"
    varying = [
        name for name in ("dataset", "model", "layer") if len({s.get(name) for s in shown}) > 1
    ]
    has_ranks = any(score["rank"] for score in shown)
    rows = [
        {name: score.get(name) for name in varying}
        | {
            "compound": score["compound"],
            "parts": f"{score['c1']} + {score['c2']}"
            + " (guessed)" * bool(score.get("split_guessed")),
            column: score["cosine"],
            **({"rank": score["rank"]} if has_ranks else {}),
            "like first": score["cosine_c1"],
            "like second": score["cosine_c2"],
            "closer to": _closer_to(score),
        }
        for score in shown
    ]
    sections = [render(rows, style, decimals=2)]
    if style == "table":
        sections.append(_legend(shown, column, _MEANINGS.get(method, method), has_ranks))
    distinct = {(GroupKey.of(score), score["compound"].casefold()) for score in shown}
    if max(Counter(group for group, _ in distinct).values()) >= _LEAST_FOR_SUMMARY:
        summary = [
            {name: row.get(name) for name in varying}
            | {
                "method": row["method"],
                "predicts from": _MEANINGS.get(row["method"], "the item's own text"),
            }
            | ({"median rank": row["rank"]} if has_ranks else {})
            | {"mean similarity": row["cosine"], "95% interval": row["cosine_ci"]}
            for row in jsdiv(scores, JsdivOptions(seed=seed))
        ]
        sections.append(render(summary, style, decimals=2))
    return "\n".join(sections)


def _closer_to(score: Record) -> Any:
    if score["dominance"] is None:
        return None
    return (
        "both alike"
        if abs(score["dominance"]) < _EVEN
        else score["c1" if score["dominance"] > 0 else "c2"]
    )


def _legend(shown: Sequence[Record], column: str, meaning: str, has_ranks: bool) -> str:
    lines = [
        "Each number is a cosine similarity with the whole compound's vector; 1 is identical.",
        f"{column}: with {meaning}. It measures how far this model's vector is a function",
        "  of its parts' vectors. It does not say how literal or idiomatic people find a compound.",
        "like first, like second: with that part alone.",
    ]
    if has_ranks:
        lines.append("rank: 1 if the prediction is closer than every other compound here.")
    if any(score.get("split_guessed") for score in shown):
        lines.append("If a guessed split is wrong, mark it yourself, as in book+store.")
    for model in dict.fromkeys(score["model"] for score in shown):
        chance = [s["baseline"] for s in shown if s["model"] == model and s["baseline"] is not None]
        scale = (
            f"; two compounds of this list score {fmean(chance):.2f} on average" if chance else ""
        )
        lines.append(f"Model: {model}{scale}.")
    return "".join(printable(line) + "\n" for line in lines)
