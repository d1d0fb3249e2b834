"""Surprisal of targets, words, tokens and sentences."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cce.datasets.options import DEFAULT_ENDING
from cce.datasets.stimuli import Stimulus
from cce.messages import counted, note, progress
from cce.models.network import Network
from cce.models.options import Runtime
from cce.models.tokens import Tokens
from cce.sentences.chunks import tokenized
from cce.sentences.options import Scoring
from cce.sentences.scoring import Bits, Scorer
from cce.streams import signature
from cce.streams.fields import enter
from cce.streams.options import Shard
from cce.streams.records import Record, Skipper
from cce.streams.spool import Spool

_EXTRA_FIELDS = {"word": ("position", "word"), "token": ("position", "word", "token")}


class Unit(NamedTuple):
    """A run of tokens, and whether the boundary correction applies before it and after it."""

    tokens: range
    before: bool = False
    after: bool = False

    def surprisal(self, bits: Bits) -> float | None:
        """Pimentel and Meister (2024): the space belongs to the word before it."""
        start, stop = self.tokens.start, self.tokens.stop
        total = float(bits.token[start:stop].sum())
        if self.after:
            total += float(bits.word_start[stop])
        if self.before:
            total -= float(bits.word_start[start])
        return None if math.isnan(total) or not self.tokens else total


class Measurer:
    """One model's surprisal, at one unit."""

    def __init__(self, model: str, runtime: Runtime, options: Scoring, unit: str) -> None:
        self._network = network = Network(model, runtime)
        self._scorer = scorer = Scorer(network, options.scoring == "visible", options.stride)
        self._unit = unit
        can_correct = scorer.scoring == "causal" and unit in ("word", "target")
        self._mark = (
            network.profile.word_mark if can_correct and options.boundary_correction else None
        )
        settings = network.settings | {
            "scoring": "visible-not-surprisal" if scorer.scoring == "visible" else scorer.scoring,
            "start": network.label(scorer.frame.opening),
            "unit": unit,
            "boundary": ("corrected" if self._mark else "uncorrected") if can_correct else None,
            "ending": None if options.ending == DEFAULT_ENDING else options.ending,
            "stride": options.stride,
        }
        self.fields = {"model": model, "signature": signature.segment("surprisal", settings)}
        self._unknown = 0

    def measure(
        self, stimuli: Iterable[Stimulus], total: int, skipper: Skipper
    ) -> Iterator[tuple[Stimulus, list[dict[str, Any]]]]:
        """Each stimulus, with the new fields of each record that it gives."""
        with progress(self._network.name, total) as advance:
            for chunk in tokenized(stimuli, self._network):
                planned = list(skipper.map(self._plan, chunk))
                requests = [(tokens, _wanted(units)) for _, tokens, units in planned]
                scores = self._scorer.score(requests, advance, len(chunk))
                for (stimulus, tokens, units), bits in zip(planned, scores, strict=True):
                    yield stimulus, self._results(stimulus, tokens, units, bits)
        if self._unknown:
            note(
                f"{counted(self._unknown, 'score')} of {self._network.name} "
                "take in its unknown token, and have unknown_token: true"
            )

    def _plan(self, entry: tuple[Stimulus, Tokens]) -> tuple[Stimulus, Tokens, list[Unit]]:
        stimulus, tokens = entry
        if not self._scorer.fits(tokens):
            raise stimulus.record.error(
                f"the text has {len(tokens.ids):,} tokens, and {self._network.name} reads "
                f"{self._scorer.capacity:,}; --stride N scores it in overlapping windows"
            )
        if self._unit == "sentence":
            whole = tokens.covering(stimulus.chars[0].start, stimulus.chars[-1].end)
            return stimulus, tokens, [Unit(whole)]
        if self._unit == "target":
            places = filter(None, map(stimulus.pointed_at, ("target", "reference")))
            ranges = [tokens.covering(*chars) for chars in places]
        else:
            ranges = tokens.of_words(stimulus.chars)
        if not self._mark:
            return stimulus, tokens, list(map(Unit, ranges))
        starts_word = [*(token.startswith(self._mark) for token in tokens.spelled), True]
        units = [Unit(own, starts_word[own.start], starts_word[own.stop]) for own in ranges]
        return stimulus, tokens, units

    def _results(
        self, stimulus: Stimulus, tokens: Tokens, units: list[Unit], bits: Bits
    ) -> list[dict[str, Any]]:
        def scored(unit: Unit, *others: Unit) -> dict[str, Any]:
            fields: dict[str, Any] = {
                "surprisal": unit.surprisal(bits),
                "n_tokens": len(unit.tokens),
            }
            used = [tokens.ids[index] for part in (unit, *others) for index in part.tokens]
            if self._network.profile.unknown_token in used:
                self._unknown += 1
                fields["unknown_token"] = True
            return fields

        if self._unit == "sentence":
            own = units[0].tokens
            return [scored(Unit(own[1:] if math.isnan(bits.token[0]) else own))]
        if self._unit == "target":
            fields = scored(*units)
            target, reference = fields["surprisal"], units[1].surprisal(bits) if units[1:] else None
            adjusted = None if target is None or reference is None else target - reference
            return [fields | {"reference_surprisal": reference, "adjusted": adjusted}]
        words = enumerate(zip(stimulus.words, units, strict=True))
        if self._unit == "word":
            return [{"position": n, "word": word} | scored(unit) for n, (word, unit) in words]
        spelled = tokens.spelled
        return [
            {"position": n, "word": word, "token": spelled[index]}
            | scored(Unit(range(index, index + 1)))
            for n, (word, unit) in words
            for index in unit.tokens
        ]


def _wanted(units: Sequence[Unit]) -> list[int]:
    return sorted(
        {n for unit in units for n in range(unit.tokens.start, unit.tokens.stop + unit.after)}
    )


def surprisal(
    records: Iterable[Record],
    models: Sequence[str],
    options: Scoring,
    runtime: Runtime,
    shard: Shard,
    skipper: Skipper,
) -> Iterator[Record]:
    spool = Spool(records)
    has_targets = any(r.get("target") is not None or r.get("probe") is not None for r in spool)
    unit = options.unit or ("target" if has_targets else "word")

    def checked(record: Record) -> Record:
        stimulus = Stimulus(record, options.ending)
        if unit == "target":
            if stimulus.pointed_at("target") is None:
                raise record.error("there is no target; give one, or use --unit word")
            stimulus.pointed_at("reference")
        return record

    entered = enter(spool, "surprisal", also=_EXTRA_FIELDS.get(unit, ()))
    spool = Spool(skipper.map(checked, entered)).keep(shard)
    for model in models if len(spool) else ():
        measurer = Measurer(model, runtime, options, unit)
        stimuli = (Stimulus(record, options.ending) for record in spool)
        for stimulus, results in measurer.measure(stimuli, len(spool), skipper):
            record = stimulus.fields_for_each_word() if unit in _EXTRA_FIELDS else stimulus.record
            for fields in results:
                yield record.plus(**fields, **measurer.fields)
