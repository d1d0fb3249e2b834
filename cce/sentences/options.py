"""The options of `surprisal` and `retention`. This module imports nothing heavy."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from cce import values
from cce.datasets.options import NO_CONTEXT, OTHER_LAYOUTS, Wording
from cce.models.options import DEFAULT_LANGUAGE_MODEL, Runtime, models
from cce.options import DEFAULT_LANGUAGE, Options, flag, group, option, refuse_any
from cce.records import options as rows
from cce.records.options import Shard
from cce.values import NAMES, Value, choice, text

_FURTHER = "Further measures"
_further = partial(option, section=_FURTHER)
_layout = partial(option, section=OTHER_LAYOUTS)


def _target(value: Any) -> str | int:
    return value if isinstance(value, str) else values.integer(value)


def _span(value: Any) -> str | list[int | str]:
    return value if isinstance(value, str) else list(map(_target, values.parts(value)))


def _refuse_beside_chat(wording: Wording, runtime: Runtime, others: Mapping[str, object]) -> None:
    """Refuse the options that would take a chat's frame apart, and those of `others` that hold."""
    clashes = {
        "--context none": wording.context == NO_CONTEXT,
        "--start-token": runtime.start_token is not None,
        **others,
    }
    refuse_any({f"--chat excludes {name}": wording.chat and on for name, on in clashes.items()})


class SurprisalOptions(Options):
    """The options of `surprisal`."""

    models: tuple[str, ...] = models(
        DEFAULT_LANGUAGE_MODEL,
        "A causal, masked or encoder-decoder Hugging Face model, by name or folder.",
    )
    unit: str | None = option(
        None,
        choice("unit", ["target", "word", "token", "sentence"]),
        "[default: target where there is one, else word, or with --pair sentence]",
    )
    stride: int | None = option(
        None, values.whole(1), "Score a long text in windows that start N tokens apart."
    )
    boundary_correction: bool = flag(
        "Count a space with the word after it, so that words add up to the sentence.", True
    )
    scoring: str = option(
        "auto",
        choice("scoring", ["auto", "visible"]),
        "visible is the BlueHat authors' measure, which is not surprisal.",
    )
    target: str | int | None = option(
        None,
        Value(_target, "WORD|POSITION"),
        "The target of the stimuli that have none; -1 is the last word.",
    )
    measures: tuple[str, ...] = _further(
        (),
        values.several(choice("measure", ["entropy", "rank"]), "entropy,rank"),
        "Add the entropy of what the model expected there, or the rank of what came.",
    )
    top: int | None = _further(None, values.whole(1, 100), "Add the N likeliest tokens there.")
    per: str | None = _further(
        None, choice("length", ["word", "token", "character"]), "Divide each sum by its length."
    )
    nats: bool = flag("Count in nats, in place of bits.", section=_FURTHER)
    lag: int | None = _further(
        None, values.whole(1, 20), "Add the surprisal, and any covariates, of the N words before."
    )
    covariates: bool = flag("Add each word's Zipf frequency and length.", section=_FURTHER)
    language: str = _further(DEFAULT_LANGUAGE, text("CODE"), "The language of those frequencies.")
    pair: tuple[str, ...] = _layout(
        (),
        NAMES._replace(metavar="GOOD,BAD", repeats=None),
        "Each row holds a minimal pair, in these two columns.",
    )
    words: str | None = _layout(
        None, text("COLUMN"), "Each row holds one word, in this column. The same rows come back."
    )
    regions: tuple[str, ...] = _layout(
        (),
        NAMES._replace(metavar="COLUMN|A,B,C", repeats=None),
        "Each row holds one region, in this column; or a row's regions are in these columns.",
    )
    separator: str | None = _layout(
        None, text("MARK"), "This parts the regions in each text, or in the column of --regions."
    )
    text_by: tuple[str, ...] = _layout(
        (), NAMES, "The columns that say which text a word or region is in."
    )
    order: str | None = _layout(
        None,
        text("COLUMN"),
        "The position of a word or region in its text. [default: the file's order]",
    )
    wording: Wording = group(Wording)
    runtime: Runtime = group(Runtime)
    skip_invalid: bool = rows.skip_invalid()
    shard: Shard = rows.shard()

    @property
    def cuts_rows(self) -> bool:
        """Whether one row holds all the regions of a text."""
        return len(self.regions) > 1 or self.separator is not None

    @property
    def is_of_rows(self) -> bool:
        """Whether the input says where each unit begins and ends."""
        return bool(self.words or self.regions or self.cuts_rows)

    def check(self) -> None:
        """Refuse the layouts, units and framings that do not go together."""
        is_visible, has_target = self.scoring == "visible", self.target is not None
        is_of_stimuli = self.pair or self.wording.then or has_target
        has_regions = self.regions or self.separator is not None
        refuse_any(
            {
                "--scoring visible reads no --start-token": (
                    is_visible and self.runtime.start_token is not None
                ),
                "--scoring visible has no --measures or --top": (
                    is_visible and (self.measures or self.top)
                ),
                "--text-by and --order need --words, or --regions with one region a row": (
                    (self.text_by or self.order) and (self.cuts_rows or not self.is_of_rows)
                ),
                "--joiner needs --words or --regions": (
                    self.wording.joiner is not None and not self.is_of_rows
                ),
                "--words goes with no --pair, --then, --target or other --unit": (
                    self.words and (is_of_stimuli or self.unit not in (None, "word"))
                ),
                "--regions and --separator exclude --words, --pair, --then, --target and --unit": (
                    has_regions and (self.words or is_of_stimuli or self.unit)
                ),
                "--separator must be a mark, in one column": (
                    self.separator is not None and (not self.separator.strip() or self.regions[1:])
                ),
                "--target needs --unit target": has_target and self.unit not in (None, "target"),
                "--pair takes two columns, as in --pair good,bad": len(self.pair) not in (0, 2),
            }
        )
        unframing = {"--stride": self.stride, "--scoring visible": is_visible}
        _refuse_beside_chat(self.wording, self.runtime, unframing)

    def idle(self) -> dict[str, Iterable[str]]:
        """Only frequencies depend on the language."""
        return {"needs --covariates": () if self.covariates else ["language"]}


class RetentionOptions(Options):
    """The options of `retention`."""

    models: tuple[str, ...] = models(
        DEFAULT_LANGUAGE_MODEL, "A Hugging Face model, by name or folder."
    )
    span: str | list[int | str] | None = option(
        None,
        Value(_span, "FIRST,LAST"),
        "Two words, or their positions from 0, for the stimuli that have no span.",
    )
    to_end: bool = flag("Go on to the text's last word.")
    special_tokens: bool = flag("Give the model the text alone, as the study does.", True)
    wording: Wording = group(Wording, without=["then", "joiner"])
    runtime: Runtime = group(Runtime)
    skip_invalid: bool = rows.skip_invalid()
    shard: Shard = rows.shard()

    def check(self) -> None:
        """Refuse the framings that do not go together."""
        is_bare, has_start = not self.special_tokens, self.runtime.start_token is not None
        refuse_any({"--no-special-tokens excludes --start-token": is_bare and has_start})
        _refuse_beside_chat(self.wording, self.runtime, {"--no-special-tokens": is_bare})
