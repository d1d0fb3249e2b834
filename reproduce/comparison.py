"""The figures that the two studies print, each beside ours."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]
_NEEDS_KEY = "needs a key: add {} to {}"
_NOT_CHOSEN = "not among the models chosen"


class Studied(NamedTuple):
    pattern: str  # of the names that cce knows it by
    if_absent: str = _NOT_CHOSEN


STUDIED = {
    "Google": Studied("google:.*", _NEEDS_KEY.format("google:NAME", "MODELS")),
    "Mistral": Studied(
        "mistral:mistral-embed", _NEEDS_KEY.format("mistral:mistral-embed", "MODELS")
    ),
    "OpenAI Large": Studied(
        "openai:text-embedding-3-large",
        _NEEDS_KEY.format("openai:text-embedding-3-large", "MODELS"),
    ),
    "OpenAI Small": Studied(
        "openai:text-embedding-3-small",
        _NEEDS_KEY.format("openai:text-embedding-3-small", "SANC_MODELS"),
    ),
    "CLIP": Studied("openai/clip-.*", "could not be downloaded, or was not chosen"),
    "FastText": Studied(
        r"static:.*(cc\.en|wiki|crawl|fasttext).*\.bin",
        "not on the hub: add static:cc.en.300.bin to SANC_MODELS",
    ),
    "Comp-CLIP": Studied("", "cannot be downloaded: the study names no checkpoint"),
    "Humans": Studied("humans", "the ratings are not public: give your own as RATINGS"),
    "BERT": Studied("(google-bert/)?bert-base-uncased"),
    "BERT-large": Studied("(google-bert/)?bert-large-uncased"),
    "DistilBERT": Studied("(distilbert/)?distilbert-base-cased"),
    "RoBERTa": Studied("(FacebookAI/)?roberta-base"),
    "GPT": Studied("(openai-community/)?openai-gpt"),
    "GPT-2": Studied("(openai-community/)?gpt2"),
    "GPT-2-large": Studied("(openai-community/)?gpt2-large"),
    "XLNet": Studied("(xlnet/)?xlnet-base-cased", "could not be downloaded, or was not chosen"),
}


def study_name(row: Row) -> str:
    model = row.get("model") or row["dataset"]
    return next(
        (name for name, known in STUDIED.items() if re.fullmatch(known.pattern, model)), model
    )


class Key(NamedTuple):
    model: str
    dataset: str
    row: str


def published(*tables: str) -> dict[Key, dict[str, float | None]]:
    figures: dict[Key, dict[str, float | None]] = defaultdict(dict)
    with Path(__file__).with_name("published.csv").open(newline="") as file:
        for line in csv.DictReader(file):
            if line["table"] in tables:
                key = Key(line["model"], line["dataset"], line["row"])
                figures[key][line["measure"]] = float(line["value"]) if line["value"] else None
    return figures


def compare(
    printed: dict[Key, dict[str, float | None]],
    ours: Iterable[Row],
    row_field: str,
    measures: dict[str, Callable[[Row], float | None]],
    extras: Callable[[Row], Row] = lambda _: {},
) -> list[Row]:
    """One row for each that the study prints, then one for each more that we have.

    The models that were not run come last.
    """
    found = {
        Key(study_name(row), row["dataset"].replace("humans", "bluehat"), row[row_field]): row
        for row in ours
    }
    ran = {key.model for key in found}
    keys = sorted(dict.fromkeys([*printed, *found]), key=lambda key: key.model not in ran)
    has_datasets = len({key.dataset for key in keys}) > 1
    rows = []
    for key in keys:
        row: Row = {
            "model": key.model,
            **({"dataset": key.dataset} if has_datasets else {}),
            row_field: key.row,
        }
        for name, measure in measures.items():
            theirs = printed.get(key, {}).get(name)
            mine = measure(found[key]) if key in found else None
            difference = None if theirs is None or mine is None else round(mine - theirs, 4) + 0.0
            row |= {
                f"{name}, study": theirs,
                f"{name}, cce": mine,
                f"{name}, difference": difference,
            }
        rows.append(row | (extras(found[key]) if key in found else {}))
    return rows


def not_run(rows: Sequence[Row]) -> dict[str, str]:
    """The study's models that have no figure of ours in a table, each with the reason."""
    ran = {
        row["model"]
        for row in rows
        for name, value in row.items()
        if name.endswith(", cce") and value is not None
    }
    models = (row["model"] for row in rows)
    return {name: STUDIED[name].if_absent for name in models if name not in ran and name in STUDIED}


def agreement(rows: Sequence[Row], tolerance: float) -> str:
    """How many of a table's published figures come out again, and which differ most."""
    gaps = [
        (abs(gap), row, name.removesuffix(", difference"))
        for row in rows
        for name, gap in row.items()
        if name.endswith(", difference") and gap is not None
    ]
    if not gaps:
        return ""
    far = sorted((each for each in gaps if each[0] > tolerance), key=lambda each: -each[0])
    verdict = f"{len(gaps) - len(far)} of {len(gaps)} figures reproduce to within {tolerance:g}."
    named = [
        f"{' '.join(v for v in row.values() if isinstance(v, str))} {name}, "
        f"{row[f'{name}, cce']:.4g} against {row[f'{name}, study']:.4g}"
        for _, row, name in far[:3]
    ]
    return verdict + (f" Farthest off: {'; '.join(named)}." if named else "")
