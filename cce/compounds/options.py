"""The options of `embed`, `compose` and `score`. This module imports nothing heavy."""

import math
import re
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any, Literal

from cce import values
from cce.compounds.methods.registry import FITTED, METHODS
from cce.datasets.options import Joining, Splitting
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
    **dict.fromkeys(["folds", "group_by", "language", "train", "save", "fit"], FITTED),
}


def _sources(models: Iterable[str]) -> set[str]:
    return {name.partition(":")[0] if re.match(r"\w+:", name) else "" for name in models}


def idle_beside(models: Collection[str]) -> dict[str, Iterable[str]]:
    """For `idle`: the keywords of the kinds of model that are not among these."""
    sources = _sources(models)
    has_matrix = any(re.match(r"static:.*\.(npy|zip$)", name) for name in models)
    return {
        "needs a hosted model, such as openai:NAME": (
            () if sources - {"", "static"} else Service.declarations()
        ),
        "needs a Hugging Face model": () if "" in sources else Runtime.declarations(),
        "needs a static:FILE model": () if "static" in sources else ["keep_unknown"],
        "needs a static:FILE.npy model": () if has_matrix else ["keys"],
    }


class EmbedOptions(Options):
    """The options of `embed`."""

    models: tuple[str, ...] = models(
        DEFAULT_EMBEDDER,
        "A Hugging Face name or folder, openai:NAME, mistral:NAME, google:NAME or static:FILE.",
    )
    embedding: Embedding = group(Embedding)
    splitting: Splitting = group(Splitting)
    joining: Joining = group(Joining)
    covariates: bool = flag("Add the Zipf frequency and length of the compound and of each part.")
    keep_unknown: bool = flag(
        "Keep an item whose compound a static:FILE lacks, for compose --fit or --train."
    )
    seed: int = seed()
    dry_run: bool = flag("Count the texts that are cached, and the texts and requests to send.")
    list_texts: bool = flag("Print the distinct texts that need a vector, one a line.")
    skip_invalid: bool = rows.skip_invalid()
    shard: Shard = rows.shard()

    def check(self) -> None:
        """Refuse the options that none of the models named has a use for."""
        service, hosted = self.embedding.service, _sources(self.models) - {"", "static"}
        refuse_any(
            {
                "--base-url and --api-key-env are for one provider at a time": (
                    len(hosted) > 1 and (service.base_url or service.api_key_env)
                ),
                "--task-type needs a google: model": service.task_type and "google" not in hosted,
            }
        )

    def idle(self) -> dict[str, Iterable[str]]:
        """Those of the kinds of model not named, and those that a listing has no use for."""
        local, hosted = Runtime.declarations(), Service.declarations()
        of_models = ["model", "pooling", "layer", "cache", "keys", "dry_run", *local, *hosted]
        of_records = ["format", "fields", "escape", "vectors", "keep_unknown", "covariates"]
        return idle_beside(self.models) | {
            "needs --corpus": () if self.embedding.corpus else ["seed"],
            "does not apply to --list-texts": [*of_models, *of_records] if self.list_texts else (),
            "does not apply to --dry-run": ["vectors", "keep_unknown", "covariates"]
            if self.dry_run
            else (),
        }


def _number(value: Any) -> float:
    try:
        return float(value)
    except ValueError, TypeError:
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
    save: str | None = _fitting(
        None, values.NEW_FILE, "Also fit on all the items, and write the parameters to this file."
    )
    fit: str | None = _fitting(None, values.FILE, "Apply the parameters that --save wrote.")
    language: str | None = _fitting(
        None, text("CODE"), "The items' language, for finding twins. [default: that of embed]"
    )
    skip_invalid: bool = rows.skip_invalid()
    partial: bool = rows.partial()

    def idle(self) -> dict[str, Iterable[str]]:
        """Which default methods can be fitted depends on the items, so `compose` sees to those."""
        idle: dict[str, list[str]] = {
            "does not apply with --train": ["folds", "save"] * bool(self.train),
            "does not apply with --fit": [*FITTING_OPTIONS.keys() - {"fit"}] * bool(self.fit),
        }
        for keyword, needed in FITTING_OPTIONS.items():
            if self.methods and not {"all", *needed} & {*self.methods}:
                idle.setdefault(f"needs the --method {' or '.join(needed)}", []).append(keyword)
        return {**idle}


OWN_WORDS, WORDFREQ = "auto", "wordfreq"
_VOCABULARY = values.DATA._replace(
    read=lambda value: OWN_WORDS if value is True else values.DATA.read(value),
    metavar=f"[FILE|{WORDFREQ}]",
    bare=OWN_WORDS,
)
_IN_SIGNATURE = """pooling layer prefix template context surface corpus samples parts average dtype
    dimensions task_type"""
_words = partial(option, section="Vocabulary")


class VocabularyOptions(Options):
    """Which words, and how to run the model on them. The signature tells the rest."""

    source: Any = _words(
        None,
        _VOCABULARY,
        "The words, one a line. With no FILE, the language's 20,000 commonest, or the first of a "
        "static:FILE.",
        keyword="vocabulary",
    )
    language: str | None = _words(
        None, text("CODE"), "The words' language. [default: that of embed]"
    )
    models: tuple[str, ...] = _words(
        (),
        values.MODELS,
        "Where the records' model is now, if it has moved.",
        keyword="model",
        short="-m",
    )
    embedding: Embedding = group(Embedding, without=_IN_SIGNATURE.split())


class NeighboursOptions(Options):
    """The options of `neighbours`."""

    top: int = option(5, values.whole(1, 1000), "How many neighbours to give.")
    vocabulary: VocabularyOptions = group(VocabularyOptions)
    skip_invalid: bool = rows.skip_invalid()
    partial: bool = rows.partial()


class ScoreOptions(Options):
    """The options of `score`."""

    rank: str = option(
        "compound", choice("rank", ["compound", "prediction"]), "Whose neighbours are counted."
    )
    seed: int = seed()
    skip_invalid: bool = rows.skip_invalid()
    partial: bool = rows.partial()
    vocabulary: VocabularyOptions = group(VocabularyOptions)

    def idle(self) -> dict[str, Iterable[str]]:
        """Only the words of a vocabulary are embedded."""
        has_words = self.vocabulary.source is not None
        return {"needs --vocabulary": () if has_words else VocabularyOptions.declarations()}
