"""One model's surprisal of targets, words, tokens and sentences."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cce.datasets.stimuli import Stimulus
from cce.messages import Error, counted, note, progress
from cce.models.expectations import Asked
from cce.models.language_model import Ids, LanguageModel, Request
from cce.models.registry import open_language_model
from cce.models.tokens import Tokens
from cce.records.signature import Signature
from cce.records.skipping import Skipper
from cce.scripts import is_unspaced
from cce.sentences.extras import Extras, refuse_for_unit
from cce.sentences.framing import Framing
from cce.sentences.options import SurprisalOptions
from cce.sentences.scoring import Bits, Scorer

_ROWS = ("row", "region")
_CAVEATS = {
    "unknown_token": "where it read its unknown token in place of your characters",
    "shared_token": "where one token holds characters of two neighbours and cannot be divided",
}


class Unit(NamedTuple):
    """A run of tokens, and whether the boundary correction applies before it and after it."""

    tokens: range
    text: str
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


def predictors(options: SurprisalOptions) -> Iterator[LanguageModel]:
    """The models named, each opened when its turn comes."""
    return (open_language_model(name, options.runtime).predictor() for name in options.models)


class _Plan(NamedTuple):
    stimulus: Stimulus
    units: list[Unit]
    request: Request


class Measurer:
    """One model's surprisal, at one unit or for each `row` or `region` of a corpus."""

    def __init__(self, name: str, options: SurprisalOptions, unit: str) -> None:
        runtime, wording = options.runtime, options.wording
        refuse_for_unit(options, unit)
        self._model = model = open_language_model(name, runtime).predictor()
        is_visible = options.scoring == "visible"
        if model.reads_source and is_visible:
            raise Error(f"--scoring visible is for causal and masked models, and not for {name}")
        self._framing = framing = Framing(model, wording.chat, not is_visible)
        self._extras, self._per = Extras(model, options), options.per
        self._too_long = "" if wording.chat else "; --stride N scores it in overlapping windows"
        self._unit = unit
        is_of_words = unit in ("word", "target", *_ROWS)
        can_correct = model.predicts_word_ends and is_of_words and not is_visible
        self._mark = model.word_mark if can_correct and options.boundary_correction else None
        entropy, rank = (measure in options.measures for measure in ("entropy", "rank"))
        asked = Asked(is_visible, bool(self._mark), entropy, rank, options.top or 0)
        self._scorer = Scorer(model, framing.frame, asked, options.stride)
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
        if unit in _ROWS:
            settings["joiner"] = "auto" if wording.joiner is None else wording.joiner
        settings |= self._extras.settings
        self.fields = {"model": name, "signature": str(Signature().then("surprisal", settings))}
        self._marked: Counter[str] = Counter()

    def measure(
        self, stimuli: Iterable[Stimulus], total: int, skipper: Skipper
    ) -> Iterator[tuple[Stimulus, list[dict[str, Any]]]]:
        """Each stimulus, with the new fields of each record that it gives."""
        with progress(self._model.name, total) as advance:
            for chunk in self._framing.tokenized(stimuli):
                planned = list(skipper.map(self._plan, chunk))
                scores = self._scorer.score([plan.request for plan in planned], advance, len(chunk))
                for plan, bits in zip(planned, scores, strict=True):
                    results = self._results(plan, bits)
                    self._extras.add_lags(results)
                    yield plan.stimulus, results
        for field, count in self._marked.items():
            note(
                f"{field}: true marks {counted(count, 'score')} of {self._model.name}, "
                + _CAVEATS[field]
            )

    def _plan(self, entry: tuple[Stimulus, Tokens]) -> _Plan:
        stimulus, tokens = entry
        if not self._scorer.fits(tokens):
            raise stimulus.record.error(
                f"the text has {len(tokens.ids):,} tokens, and {self._model.name} reads "
                f"{self._scorer.capacity:,}{self._too_long}"
            )
        source = self._model.source(stimulus.source) if self._model.reads_source else ()
        if len(source) > (self._model.window or len(source)):
            raise stimulus.record.error(
                f"the context has {len(source):,} tokens, and {self._model.name} reads "
                f"{self._model.window:,}"
            )
        if self._per == "word" and is_unspaced(tokens.text[stimulus.extent.start :]):
            raise stimulus.record.error("no spaces show this text's words; use --per character")
        if self._unit in ("word", "token", *_ROWS):
            places = stimulus.chars
            ranges = tokens.of_words(places)
        else:
            places = stimulus.targets or [stimulus.extent]
            ranges = [tokens.covering(*chars) for chars in places]
        is_given = self._unit in ("target", *_ROWS)
        is_corrected = self._boundaries(tokens)
        units = [
            Unit(
                own,
                tokens.text[slice(*chars)],
                is_corrected[own.start],
                is_corrected[own.stop],
                tokens.straddles(chars.start) or tokens.straddles(chars.end),
                is_given and is_unspaced(tokens.text[max(chars.start - 1, 0) : chars.end + 1]),
            )
            for chars, own in zip(places, ranges, strict=True)
        ]
        return _Plan(stimulus, units, _request(tokens, units, source))

    def _boundaries(self, tokens: Tokens) -> list[bool]:
        """Before each token, and at the end: whether a space there is a word's boundary."""
        if not self._mark:
            return [False] * (len(tokens.ids) + 1)
        is_spaced = not is_unspaced(tokens.text[-1])
        return [*(token.startswith(self._mark) for token in tokens.spelled), is_spaced]

    def _results(self, plan: _Plan, bits: Bits) -> list[dict[str, Any]]:
        stimulus, units, tokens = plan.stimulus, plan.units, plan.request.tokens

        def surprisal(unit: Unit) -> float | None:
            return self._extras.scaled(unit.surprisal(bits), unit.text, len(unit.tokens))

        def scored(unit: Unit, *others: Unit) -> dict[str, Any]:
            fields: dict[str, Any] = {"surprisal": surprisal(unit), "n_tokens": len(unit.tokens)}
            first = bits.columns[unit.tokens.start] if unit.tokens else None
            fields |= self._extras.of(unit.text, first)
            used = [tokens.ids[index] for part in (unit, *others) for index in part.tokens]
            if self._model.unknown_token in used:
                self._marked["unknown_token"] += 1
                fields["unknown_token"] = True
            if any(part.shares_token for part in (unit, *others)):
                self._marked["shared_token"] += 1
                fields["shared_token"] = True
            return fields

        if self._unit == "sentence":
            [whole] = units
            if whole.tokens.start == 0 and math.isnan(bits.token[0]):  # nothing predicts the first
                rest = whole.text[len(tokens.readable()[0]) :].lstrip()
                whole = whole._replace(tokens=whole.tokens[1:], text=rest)
            return [scored(whole)]
        if self._unit == "target":
            fields = scored(*units)
            target, reference = fields["surprisal"], surprisal(units[1]) if units[1:] else None
            adjusted = None if target is None or reference is None else target - reference
            word = stimulus.text[slice(*stimulus.targets[1])] if units[1:] else None
            fields |= {"reference_word": word, "reference_surprisal": reference}
            return [fields | {"adjusted": adjusted}]
        if self._unit in _ROWS:
            return list(map(scored, units))
        words = enumerate(zip(stimulus.words, units, strict=True))
        if self._unit == "word":
            return [{"position": n, "word": word} | scored(unit) for n, (word, unit) in words]
        readable = tokens.readable()
        return [
            {"position": n, "word": word, "token": readable[index], "token_id": tokens.ids[index]}
            | scored(Unit(range(index, index + 1), readable[index]))
            for n, (word, unit) in words
            for index in unit.tokens
        ]


def _request(tokens: Tokens, units: Sequence[Unit], source: Ids) -> Request:
    wanted = {n for unit in units for n in range(unit.tokens.start, unit.tokens.stop + unit.after)}
    words = [unit.tokens for unit in units if unit.is_unspaced_word]
    return Request(tokens, sorted(wanted), words, source)
