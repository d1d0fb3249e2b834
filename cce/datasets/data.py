"""The stage of `data`: the items or the stimuli of a study."""

from collections.abc import Iterator

from cce.datasets import bluehat, generate, ladec, sanc
from cce.datasets.options import DataOptions
from cce.formats.options import Input
from cce.records.record import Record


def data(options: DataOptions) -> Iterator[Record]:
    """The records of the data set that the options name."""
    source = Input((options.file,) if options.file else (), encoding=options.encoding)
    match options.name:
        case "ladec":
            return ladec.ladec(source, options.url, options.all_parses, options.all_columns)
        case "ladec-nc":
            return ladec.novel_compounds(source, options.url, options.count, options.seed)
        case "sanc":
            return sanc.sanc()
        case "paraphrases":
            return sanc.paraphrases(options.seed)
        case _ if not options.generate:
            return bluehat.bluehat(source, options.url, options.as_published)
    adjectives = generate.word_list(options.adjectives) or generate.ADJECTIVES
    nouns = generate.word_list(options.nouns) or generate.NOUNS
    return generate.generate(adjectives, nouns, options.seed)
