"""The options of `embed`, `compose` and `score`. This module imports nothing heavy."""

import math
import re
from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

from cce import values
from cce.compounds.methods.registry import FITTED, METHODS
from cce.datasets.options import Splitting
from cce.messages import quote
from cce.models.options import DEFAULT_EMBEDDER, Embedding, Runtime, Service, models
from cce.options import Options, flag, group, option, refuse_any, seed
from cce.records import options as rows
from cce.records.options import Shard
from cce.values import Value, choice, text

_MOST_GRID_POINTS = 10_000
_fitting = partial(option, section="Fitting")
# The options that do nothing without one of these methods.
FITTING_OPTIONS = {
    **{
        keyword: (name,)
        for name, entry in METHODS.items()
        for keyword in entry.arguments.values()
        if keyword != "seed"
    },
    **dict.fromkeys(["folds", "group_by", "language", "train"], FITTED),
}


class EmbedOptions(Options):
    """The options of `embed`."""

    models: tuple[str, ...] = models(
        DEFAULT_EMBEDDER,
        "A Hugging Face name or folder, openai:NAME, mistral:NAME, google:NAME or static:FILE.",
    )
    embedding: Embedding = group(Embedding)
    splitting: Splitting = group(Splitting)
    dry_run: bool = flag("Count the texts that are cached, and the texts and requests to send.")
    list_texts: bool = flag("Print the distinct texts that need a vector, one a line.")
    skip_invalid: bool = rows.skip_invalid()
    shard: Shard = rows.shard()

    @property
    def _sources(self) -> set[str]:
        return {name.partition(":")[0] if re.match(r"\w+:", name) else "" for name in self.models}

    def check(self) -> None:
        """Refuse the options that none of the models named has a use for."""
        service, hosted = self.embedding.service, self._sources - {"", "static"}
        has_matrix = any(re.match(r"static:.*\.(npy|zip$)", name) for name in self.models)
        refuse_any(
            {
                "--base-url and --api-key-env are for one provider at a time": (
                    len(hosted) > 1 and (service.base_url or service.api_key_env)
                ),
                "--task-type needs a google: model": service.task_type and "google" not in hosted,
                "--keys needs a static:FILE.npy model": self.embedding.keys and not has_matrix,
            }
        )

    def idle(self) -> dict[str, Iterable[str]]:
        """Those of the kinds of model not named, and those that a listing has no use for."""
        local, hosted = Runtime.declarations(), Service.declarations()
        of_models = ["model", "pooling", "layer", "cache", "keys", "dry_run", *local, *hosted]
        of_records = ["format", "fields", "escape", "vectors"]
        return {
            "needs a hosted model, such as openai:NAME": (
                () if self._sources - {"", "static"} else hosted
            ),
            "needs a Hugging Face model": () if "" in self._sources else local,
            "does not apply to --list-texts": [*of_models, *of_records] if self.list_texts else (),
            "does not apply to --dry-run": ["vectors"] if self.dry_run else (),
        }


def _number(value: Any) -> float:
    try:
        return float(value)
    except (ValueError, TypeError):
        raise ValueError(f"{quote(value)} is not a number") from None


def _grid(value: Any) -> tuple[float, float, float]:
    if len(numbers := values.parts(value)) != 3:
        raise ValueError(f"{quote(value)} is not START,STOP,STEP")
    start, stop, step = map(_number, numbers)
    if not (0 < step < math.inf and 0 <= (stop - start) / step <= _MOST_GRID_POINTS):
        raise ValueError(f"it must rise from START to STOP in at most {_MOST_GRID_POINTS:,} steps")
    return start, stop, step


def _penalty(value: Any) -> float | Literal["auto"]:
    if value != "auto" and not 0 < _number(value) < math.inf:
        raise ValueError("it must be above 0, or auto")
    return "auto" if value == "auto" else float(value)


_GRID = Value(_grid, "START,STOP,STEP")
_NOT_DEFAULT = ", ".join(name for name, entry in METHODS.items() if not entry.is_default)


class ComposeOptions(Options):
    """The options of `compose`."""

    methods: tuple[str, ...] = option(
        (),
        values.several(choice("method", [*METHODS, "all"])),
        f"Some of {', '.join(METHODS)}, or all. [default: all but {_NOT_DEFAULT}]",
        keyword="method",
    )
    seed: int = seed()
    folds: int = _fitting(5, values.whole(2), "Each item is predicted from the other folds.")
    group_by: str | None = _fitting(
        None, text("FIELD"), "Hold out together the items with one value, as in c2."
    )
    alpha_grid: tuple[float, float, float] | None = _fitting(
        None, _GRID, "Search only these weights of c1."
    )
    lambda_grid: tuple[float, float, float] | None = _fitting(
        None, _GRID, "Search only these dilations."
    )
    ridge_alpha: float | Literal["auto"] = _fitting(
        1.0, Value(_penalty, "NUMBER|auto"), "Ridge's penalty."
    )
    train: Any = _fitting(
        None, values.DATA, "Fit on these embedded items, less any twins, instead of by folds."
    )
    language: str = _fitting(
        "en", text("CODE"), "The items' language, for finding inflected twins."
    )
    skip_invalid: bool = rows.skip_invalid()
    partial: bool = rows.partial()

    def idle(self) -> dict[str, Iterable[str]]:
        """Which default methods can be fitted depends on the items, so `compose` sees to those."""
        idle: dict[str, list[str]] = {"does not apply with --train": ["folds"] * bool(self.train)}
        for keyword, needed in FITTING_OPTIONS.items():
            if self.methods and not {"all", *needed} & {*self.methods}:
                idle.setdefault(f"needs the --method {' or '.join(needed)}", []).append(keyword)
        return {**idle}


class ScoreOptions(Options):
    """The options of `score`."""

    rank: str = option(
        "compound", choice("rank", ["compound", "prediction"]), "Whose neighbours are counted."
    )
    seed: int = seed()
    skip_invalid: bool = rows.skip_invalid()
    partial: bool = rows.partial()
