"""The stage of `check`: embed, compose and score in one step."""

from collections.abc import Iterable, Iterator
from copy import copy

from cce.analysis.options import CheckOptions, JsdivOptions
from cce.compounds import embed
from cce.compounds.compose import compose
from cce.compounds.score import score
from cce.formats.destinations import write_lines
from cce.formats.options import Output
from cce.formats.registry import FORMATS
from cce.formats.write import output_format, write_records
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape


def shape(options: CheckOptions) -> Shape:
    """What `check` reads."""
    return embed.shape(options.embed).reading(options.compose.group_by)


def check(records: Iterable[Fields], options: CheckOptions) -> Iterator[Record]:
    """The scores of the items, or with `--summary` their summary."""
    items = whole(records, shape(options), options.compose.partial)
    embedding = copy(options.embed)
    embedding.keep_unknown = options.compose.fit is not None
    embedding.seed = options.compose.seed
    composed = compose(embed.embed(items, embedding), options.compose)
    if options.neighbours:
        from cce.compounds.neighbours import neighbours

        composed = neighbours(composed, options.nearest)
    scores = score(composed, options.score)
    if not options.summary:
        return scores
    from cce.analysis.jsdiv import jsdiv

    return jsdiv(scores, JsdivOptions(seed=options.score.seed))


def write(records: Iterable[Record], options: CheckOptions, output: Output) -> None:
    """In a format for people, the scores are a page that explains itself."""
    style = output_format(output)
    if FORMATS[style].reader or options.summary or output.fields or output.pivot:
        write_records(records, output)
        return
    from cce.analysis.overview import overview

    write_lines([overview(list(records), style, options.score.seed).encode()], output.path)
