"""How much of one word's vector the words after it keep, layer by layer."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cce.arrays import Array, Floats
from cce.datasets import stimulus_tables as tables
from cce.datasets.stimuli import Stimulus, is_probe, refuse_long_texts
from cce.messages import progress, quote
from cce.models.language_model import Ids, LanguageModel
from cce.models.registry import open_language_model
from cce.models.tokens import Tokens
from cce.records.earlier import make_way
from cce.records.parts import Division
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.signature import Signature
from cce.records.spool import Spool
from cce.sentences.framing import Framing, refuse_idle_ending
from cce.sentences.options import RetentionOptions


class _Plan(NamedTuple):
    stimulus: Stimulus
    first: int
    ids: Ids
    words: list[slice]  # the tokens of the span's first word, and of each word after it


def cosines_with_first(states: Array, words: Sequence[slice]) -> Floats:
    """From layers x tokens x size to words x layers. A word's vector is the mean of its tokens'."""
    vectors = np.stack([states[:, word].mean(axis=1, dtype=np.float64) for word in words])
    vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(np.einsum("wld,ld->wl", vectors[1:], vectors[0]))


class _Measurer:
    def __init__(self, model: LanguageModel, options: RetentionOptions, is_chat: bool) -> None:
        self.model, self.options = model, options
        self.framing = Framing(model, is_chat, options.special_tokens)

    def plan(self, entry: tuple[Stimulus, Tokens]) -> _Plan:
        stimulus, tokens = entry
        opening, closing = self.framing.frame
        first, last = stimulus.span()
        words = []
        for position in range(first, len(stimulus.words) if self.options.to_end else last + 1):
            own = tokens.covering(*stimulus.bare(position))
            if not own:
                word = quote(stimulus.words[position])
                raise stimulus.record.error(f"{self.model.name} has no token for {word}")
            words.append(slice(len(opening) + own.start, len(opening) + own.stop))
        ids = self.model.needed((*opening, *tokens.ids, *closing), words[-1].stop)
        if (window := self.model.window) and len(ids) > window:
            raise stimulus.record.error(
                f"the text has {len(ids):,} tokens, and {self.model.name} reads {window:,}"
            )
        return _Plan(stimulus, first, ids, words)

    def cosines(self, plans: Sequence[_Plan]) -> Iterator[dict[int, Floats]]:
        """Each batch's results, by the index of the plan."""

        def reduce(batch: list[int], layers: list[Array]) -> dict[int, Floats]:
            return {
                index: cosines_with_first(
                    np.stack([layer[row] for layer in layers]), plans[index].words
                )
                for row, index in enumerate(batch)
            }

        layers = range(self.model.depth + 1)
        return self.model.states([plan.ids for plan in plans], layers, reduce)


def shape(options: RetentionOptions) -> Shape:
    """What `retention` reads."""
    return tables.worded(tables.STIMULI, options.wording)


def retention(records: Iterable[Fields], options: RetentionOptions) -> Iterator[Record]:
    """For each model, a record for each word of a stimulus's span after its first."""
    division = Division(options.shard, options.skip_invalid)
    stimuli = tables.numbered(division.take(records, shape(options)), {"span": options.span})
    return division.finish(_retention(stimuli, options, division), options.models)


def _retention(
    records: Iterable[Record], options: RetentionOptions, division: Division
) -> Iterator[Record]:
    models, runtime, wording = options.models, options.runtime, options.wording
    skipper = division.skipper

    def checked(record: Record) -> Record:
        refuse_long_texts(record)
        Stimulus(record, wording).span()
        return record

    spool = Spool(skipper.map(checked, make_way(records, "retention", also=["word"])))
    if wording.ending is not None and not any(is_probe(record, wording) for record in spool):
        refuse_idle_ending(wording.ending, (open_language_model(name, runtime) for name in models))
    spool.keep(division.share("retention", spool, len(spool)))
    for name in models if len(spool) else ():
        measurer = _Measurer(open_language_model(name, runtime), options, wording.chat)
        settings = measurer.model.settings | {
            "special_tokens": "yes" if options.special_tokens else "no",
            **measurer.framing.settings,
            "to": "end" if options.to_end else "span",
            **wording.settings,
        }
        fields = {"model": name, "signature": str(Signature().then("retention", settings))}
        with progress(name, len(spool)) as advance:
            for chunk in measurer.framing.tokenized(Stimulus(r, wording) for r in spool):
                plans = list(skipper.map(measurer.plan, chunk))
                results: dict[int, Floats] = {}
                for batch in measurer.cosines(plans):
                    results |= batch
                    advance(len(batch))
                for index, (stimulus, first, *_) in enumerate(plans):
                    record = stimulus.fields_for_each_word()
                    for distance, layers in enumerate(results[index], 1):
                        yield record.plus(
                            distance=distance,
                            word=stimulus.text[slice(*stimulus.bare(first + distance))],
                            layers=layers.tolist(),
                            cosine=float(layers.mean()),
                            **fields,
                        )
