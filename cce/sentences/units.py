"""One model's surprisal of targets, words, tokens and sentences."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cce.datasets.covariates import NAMES, Covariates
from cce.datasets.spacing import Chars
from cce.datasets.stimuli import Stimulus
from cce.messages import Error, counted, note, progress
from cce.models.language_model import Request
from cce.models.registry import open_language_model
from cce.models.tokens import Tokens
from cce.records.signature import Signature
from cce.records.skipping import Skipper
from cce.scripts import is_unspaced
from cce.sentences.framing import Framing
from cce.sentences.options import SurprisalOptions
from cce.sentences.scoring import Bits, Scorer

_CAVEATS = {
    "unknown_token": "where it read its unknown token in place of your characters",
    "shared_token": "where one token holds characters of two neighbours and cannot be divided",
}


class Unit(NamedTuple):
    """A run of tokens, and whether the boundary correction applies before it and after it."""

    tokens: range
    before: bool = False
    after: bool = False
    shares_token: bool = False  # with the text beside it
    is_unspaced_word: bool = False  # only the user says where it ends

    def surprisal(self, bits: Bits) -> float | None:
        """Pimentel and Meister (2024): the space belongs to the word before it."""
        if not self.tokens:
            return 0.0 if self.shares_token else None
        start, stop = self.tokens.start, self.tokens.stop
        total = float(bits.token[start:stop].sum())
        if self.after:
            total += float(bits.word_start[stop])
        if self.before:
            total -= float(bits.word_start[start])
        return None if math.isnan(total) else total


def added_fields(options: SurprisalOptions) -> list[str]:
    """The fields that these options add to a record."""
    return [*NAMES] * options.covariates


class Measurer:
    """One model's surprisal, at one unit or for each `row`."""

    def __init__(self, name: str, options: SurprisalOptions, unit: str) -> None:
        runtime, wording = options.runtime, options.wording
        if options.covariates and unit == "sentence":
            raise Error("--covariates are those of words, so they need --unit word or target")
        self._covariates = Covariates(options.language) if options.covariates else None
        self._model = model = open_language_model(name, runtime)
        model.require_head()
        is_visible = options.scoring == "visible"
        self._framing = framing = Framing(model, wording.chat, not is_visible)
        self._scorer = Scorer(model, framing.frame, is_visible, options.stride)
        self._too_long = "" if wording.chat else "; --stride N scores it in overlapping windows"
        self._unit = unit
        is_of_words = unit in ("word", "row", "target")
        can_correct = model.predicts_word_ends and is_of_words and not is_visible
        self._mark = model.word_mark if can_correct and options.boundary_correction else None
        settings = model.settings | {
            "scoring": "visible-not-surprisal" if is_visible else model.scoring,
            **framing.settings,
            "unit": "word" if unit == "row" else unit,
            "boundary": ("corrected" if self._mark else "uncorrected") if can_correct else None,
            **wording.settings,
            "stride": options.stride,
        }
        if unit == "target" and wording.ending is None:
            settings["ending"] = "auto"
        if unit == "row":
            settings["joiner"] = "auto" if wording.joiner is None else wording.joiner
        self.fields = {"model": name, "signature": str(Signature().then("surprisal", settings))}
        self._marked: Counter[str] = Counter()

    def measure(
        self, stimuli: Iterable[Stimulus], total: int, skipper: Skipper
    ) -> Iterator[tuple[Stimulus, list[dict[str, Any]]]]:
        """Each stimulus, with the new fields of each record that it gives."""
        with progress(self._model.name, total) as advance:
            for chunk in self._framing.tokenized(stimuli):
                planned = list(skipper.map(self._plan, chunk))
                requests = [_request(tokens, units) for _, tokens, units in planned]
                scores = self._scorer.score(requests, advance, len(chunk))
                for (stimulus, tokens, units), bits in zip(planned, scores, strict=True):
                    results = self._results(stimulus, tokens, units, bits)
                    if self._covariates:
                        self._add_covariates(self._covariates, stimulus, results)
                    yield stimulus, results
        for field, count in self._marked.items():
            note(
                f"{field}: true marks {counted(count, 'score')} of {self._model.name}, "
                + _CAVEATS[field]
            )

    def _add_covariates(
        self, covariates: Covariates, stimulus: Stimulus, results: list[dict[str, Any]]
    ) -> None:
        words = [stimulus.text[slice(*at)] for at in stimulus.targets or stimulus.chars]
        for index, fields in enumerate(results):
            fields |= covariates.of(words[fields.get("position", index)])

    def _plan(self, entry: tuple[Stimulus, Tokens]) -> tuple[Stimulus, Tokens, list[Unit]]:
        stimulus, tokens = entry
        if not self._scorer.fits(tokens):
            raise stimulus.record.error(
                f"the text has {len(tokens.ids):,} tokens, and {self._model.name} reads "
                f"{self._scorer.capacity:,}{self._too_long}"
            )
        places = stimulus.chars
        if self._unit in ("word", "row", "token"):
            ranges = tokens.of_words(places)
        else:
            places = stimulus.targets or [Chars(places[0].start, places[-1].end)]
            ranges = [tokens.covering(*chars) for chars in places]
        is_given = self._unit in ("target", "row")
        is_corrected = self._boundaries(tokens)
        units = [
            Unit(
                own,
                is_corrected[own.start],
                is_corrected[own.stop],
                tokens.straddles(chars.start) or tokens.straddles(chars.end),
                is_given and is_unspaced(tokens.text[max(chars.start - 1, 0) : chars.end + 1]),
            )
            for chars, own in zip(places, ranges, strict=True)
        ]
        return stimulus, tokens, units

    def _boundaries(self, tokens: Tokens) -> list[bool]:
        """Before each token, and at the end: whether a space there is a word's boundary."""
        if not self._mark:
            return [False] * (len(tokens.ids) + 1)
        is_spaced = not is_unspaced(tokens.text[-1])
        return [*(token.startswith(self._mark) for token in tokens.spelled), is_spaced]

    def _results(
        self, stimulus: Stimulus, tokens: Tokens, units: list[Unit], bits: Bits
    ) -> list[dict[str, Any]]:
        def scored(unit: Unit, *others: Unit) -> dict[str, Any]:
            fields: dict[str, Any] = {
                "surprisal": unit.surprisal(bits),
                "n_tokens": len(unit.tokens),
            }
            used = [tokens.ids[index] for part in (unit, *others) for index in part.tokens]
            if self._model.unknown_token in used:
                self._marked["unknown_token"] += 1
                fields["unknown_token"] = True
            if any(part.shares_token for part in (unit, *others)):
                self._marked["shared_token"] += 1
                fields["shared_token"] = True
            return fields

        if self._unit == "sentence":
            own = units[0].tokens
            is_unpredicted = own.start == 0 and math.isnan(bits.token[0])
            return [scored(units[0]._replace(tokens=own[1:] if is_unpredicted else own))]
        if self._unit == "target":
            fields = scored(*units)
            target, reference = fields["surprisal"], units[1].surprisal(bits) if units[1:] else None
            adjusted = None if target is None or reference is None else target - reference
            word = stimulus.text[slice(*stimulus.targets[1])] if units[1:] else None
            fields |= {"reference_word": word, "reference_surprisal": reference}
            return [fields | {"adjusted": adjusted}]
        if self._unit == "row":
            return list(map(scored, units))
        words = enumerate(zip(stimulus.words, units, strict=True))
        if self._unit == "word":
            return [{"position": n, "word": word} | scored(unit) for n, (word, unit) in words]
        readable = tokens.readable()
        return [
            {"position": n, "word": word, "token": readable[index], "token_id": tokens.ids[index]}
            | scored(Unit(range(index, index + 1)))
            for n, (word, unit) in words
            for index in unit.tokens
        ]


def _request(tokens: Tokens, units: Sequence[Unit]) -> Request:
    wanted = {n for unit in units for n in range(unit.tokens.start, unit.tokens.stop + unit.after)}
    return Request(tokens, sorted(wanted), [unit.tokens for unit in units if unit.is_unspaced_word])
