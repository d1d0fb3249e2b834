"""Surprisal for a corpus with one word or region a row, such as reading times."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from cce.datasets import regions
from cce.datasets.corpus import Corpus, Layout
from cce.datasets.stimuli import Stimulus
from cce.messages import counted, note, quote
from cce.records.earlier import make_way
from cce.records.parts import Division
from cce.records.record import Record
from cce.records.spool import Spool
from cce.records.vectors import parse_vectors
from cce.sentences.extras import added_fields
from cce.sentences.framing import refuse_idle_ending
from cce.sentences.options import SurprisalOptions
from cce.sentences.units import Measurer, predictors


def layout_of(options: SurprisalOptions) -> Layout:
    """The columns that the options name."""
    if options.cuts_rows:
        return regions.LAYOUT
    return Layout(
        options.words or options.regions[0], options.text_by, options.order, not options.words
    )


def corpus_surprisal(
    rows: Iterable[Record], options: SurprisalOptions, division: Division
) -> Iterator[Record]:
    """The same rows in the same order, with `surprisal`. A shard takes whole texts."""
    wording, skipper = options.wording, division.skipper
    refuse_idle_ending(wording.ending, predictors(options))
    corpus = Corpus(layout_of(options), wording)
    added = added_fields(options)
    rows = make_way(rows, "surprisal", also=added)
    if options.cuts_rows:
        rows = regions.one_a_row(rows, options.regions, options.separator, skipper)
    # To skip one row would change the text for the rest, so only whole texts can be skipped.
    spool = Spool(map(corpus.place, rows))
    corpus.note_late_starts()
    keys = list(corpus.texts)
    own = division.share("surprisal", spool, len(keys))
    stimuli = list(skipper.map(corpus.stimulus, keys[own.start : own.stop]))
    # A region with no words costs nothing, and has no length to divide by.
    empty = {"surprisal": None if options.per else 0.0, "n_tokens": 0} | dict.fromkeys(added)
    if wording.joiner is None:
        _note_joins(stimuli)
    for model in options.models if stimuli else ():
        measurer = Measurer(model, options, "row" if options.words else "region")
        scores = {
            stimulus.record["key"]: dict(zip(stimulus.record["filled"], results, strict=True))
            for stimulus, results in measurer.measure(stimuli, len(stimuli), skipper)
        }
        for placed in spool:
            if (key := tuple(placed["text"])) in scores:
                fields = scores[key].get(placed["position"], empty)
                yield parse_vectors(Record(placed["row"] | fields | measurer.fields, placed.where))


def _note_joins(stimuli: Iterable[Stimulus]) -> None:
    joins = [
        stimulus.text[before.start : after.end]
        for stimulus in stimuli
        for before, after in pairwise(stimulus.chars)
        if before.end == after.start
    ]
    if joins:
        note(
            f"the rows are joined with no space in {counted(len(joins), 'place')}, as in "
            f"{quote(joins[0])}; --joiner ' ' puts one between all"
        )
