"""The page that `cce check` shows a person, in words that need no manual."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from cce.analysis.jsdiv import jsdiv
from cce.analysis.options import JsdivOptions
from cce.compounds.methods.registry import CONTROLS, METHODS
from cce.formats.display import render
from cce.messages import printable
from cce.records.groups import GroupKey
from cce.records.record import Record
from cce.records.signature import Signature

_LEAST_FOR_SUMMARY = 10
_EVEN = 0.02
_MEANINGS = {name: "control: " * each.is_control + each.meaning for name, each in METHODS.items()}


def overview(scores: Sequence[Record], style: str, seed: int) -> str:
    """A table of the items, a legend and, from ten compounds, a summary by method."""
    method = min((score["method"] for score in scores), key=_place)
    shown = [score for score in scores if score["method"] == method]
    column = "like its parts" if method == "add" else f"like {method}"
    varying = [
        name for name in ("dataset", "model", "layer") if len({s.get(name) for s in shown}) > 1
    ]
    has_ranks = any(score["rank"] for score in shown)
    has_neighbours = "neighbours" in Signature.of(shown[0]).stages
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
            **(
                {name: score.get(name) for name in ("density", "literalness")}
                if has_neighbours
                else {}
            ),
        }
        for score in shown
    ]
    sections = [render(rows, style, decimals=2)]
    if has_neighbours:
        sections.append(_nearest_words(scores, varying, style))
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


def _place(method: str) -> int:
    return [*METHODS, method].index(method)


def _nearest_words(scores: Sequence[Record], varying: list[str], style: str) -> str:
    """A line for each compound or, if it has no vector, for each prediction but the controls."""
    rows = {}
    for score in scores:
        row = {name: score.get(name) for name in (*varying, "compound")}
        if (near := score.get("neighbours")) is None and score["method"] not in CONTROLS:
            row["compound"] = f"{score['compound']} (by {score['method']})"
            near = score.get("predicted_neighbours")
        if near is not None:
            rows[str([row, near])] = row | {"nearest words": ", ".join(n["word"] for n in near)}
    if style != "table":
        return render(rows.values(), style)
    lines = (
        ": ".join(map(str, (v for v in row.values() if v is not None))) for row in rows.values()
    )
    return "".join(printable(line) + "\n" for line in lines)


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
        rivals = " and every word" * ("vocabulary" in Signature.of(shown[0]).settings["score"])
        lines.append(f"rank: 1 if the prediction is closer than every other compound here{rivals}.")
    if "neighbours" in Signature.of(shown[0]).stages:
        lines.append("density: with its 50 nearest words. It and literalness are lower for idioms.")
    if any(score.get("split_guessed") for score in shown):
        lines.append("If a guessed split is wrong, mark it yourself, as in book+store.")
    for model in dict.fromkeys(score["model"] for score in shown):
        chance = [s["baseline"] for s in shown if s["model"] == model and s["baseline"] is not None]
        scale = (
            f"; two compounds of this list score {fmean(chance):.2f} on average" if chance else ""
        )
        lines.append(f"Model: {model}{scale}.")
    return "".join(printable(line) + "\n" for line in lines)
