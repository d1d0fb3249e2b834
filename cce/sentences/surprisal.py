"""The stage of `surprisal`."""

from collections.abc import Iterable, Iterator

from cce.datasets import regions
from cce.datasets import stimulus_tables as tables
from cce.datasets.stimuli import Stimulus, is_probe, refuse_long_texts
from cce.records.earlier import make_way
from cce.records.parts import Division
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.spool import Spool
from cce.sentences.corpus import corpus_surprisal, layout_of
from cce.sentences.extras import added_fields
from cce.sentences.framing import refuse_idle_ending
from cce.sentences.options import SurprisalOptions
from cce.sentences.units import Measurer, predictors

_EXTRA_FIELDS = {"word": ("position", "word"), "token": ("position", "word", "token", "token_id")}


def shape(options: SurprisalOptions) -> Shape:
    """What `surprisal` reads: words, regions, pairs or stimuli."""
    if options.cuts_rows:
        return tables.worded(regions.shape(options.regions), options.wording)
    if options.is_of_rows:
        return tables.worded(layout_of(options).shape(), options.wording)
    read = tables.pair_shape(options.pair) if options.pair else tables.STIMULI
    return tables.worded(read, options.wording)


def surprisal(records: Iterable[Fields], options: SurprisalOptions) -> Iterator[Record]:
    """The surprisal of each unit of each stimulus, or of each row of a corpus, for each model."""
    division = Division(options.shard, options.skip_invalid)
    measure = corpus_surprisal if options.is_of_rows else _of_stimuli
    scored = measure(division.take(records, shape(options)), options, division)
    return division.finish(scored, options.models)


def _of_stimuli(
    rows: Iterable[Record], options: SurprisalOptions, division: Division
) -> Iterator[Record]:
    wording, skipper = options.wording, division.skipper
    if options.pair:
        rows = tables.pair_members(rows, options.pair, skipper)
    spool = Spool(tables.numbered(rows, {"target": options.target}))
    has_targets = any(r.get("target") is not None or is_probe(r, wording) for r in spool)
    unit = options.unit or ("target" if has_targets else "sentence" if options.pair else "word")

    if (
        wording.ending is not None
        and unit != "target"
        and not any(is_probe(record, wording) for record in spool)
    ):
        refuse_idle_ending(wording.ending, predictors(options))

    def stimulus_of(record: Record) -> Stimulus:
        stimulus = Stimulus(record, wording)
        return stimulus.aimed() if unit == "target" else stimulus

    def checked(record: Record) -> Record:
        if not options.stride:
            refuse_long_texts(record, "; --stride N scores it in overlapping windows")
        stimulus_of(record)
        return record

    entered = make_way(
        spool, "surprisal", also=[*_EXTRA_FIELDS.get(unit, ()), *added_fields(options)]
    )
    spool = Spool(skipper.map(checked, entered))
    spool.keep(division.share("surprisal", spool, len(spool)))
    for name in options.models if len(spool) else ():
        measurer = Measurer(name, options, unit)
        for stimulus, results in measurer.measure(map(stimulus_of, spool), len(spool), skipper):
            record = stimulus.fields_for_each_word() if unit in _EXTRA_FIELDS else stimulus.record
            for fields in results:
                yield record.plus(**fields, **measurer.fields)
