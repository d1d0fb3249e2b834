import os
import re
from collections.abc import Iterable
from dataclasses import replace

import click

from cce.analysis.options import Summary
from cce.cli import compound_options, stream_options
from cce.cli.base import command, option, refuse_typed, section
from cce.compounds.options import Composition
from cce.datasets.options import Splitting
from cce.formats.options import Input, Output
from cce.models.options import Embedding

_LIKE_A_PATH = re.compile(
    r"-|[./~].*|.*/.*\..*|.*\.(csv|tsv|txt|jsonl?|xlsx?|h5|gz)", re.IGNORECASE
)


@command()
@compound_options.embedding
@compound_options.splitting
@compound_options.composition
@compound_options.train
@compound_options.rank
@option("--summary", is_flag=True, help="Write what `cce jsdiv` would.")
@stream_options.reads("[FILE | ENTRY]...")
@stream_options.skip_invalid
@stream_options.writes
def check(
    models: tuple[str, ...],
    embedding: Embedding,
    use_cache: bool,
    splitting: Splitting,
    composition: Composition,
    train: str | None,
    rank: str,
    summary: bool,
    source: Input,
    skip_invalid: bool,
    output: Output,
) -> None:
    """Show how far a model's vector of each compound is a function of its parts' vectors.

    \b
    Examples:
      cce check "red ball" hot+dog bookstore
      cce check ratings.csv | cce correlate --spearman
      cce check phrases.txt --split last --summary -m intfloat/e5-small-v2 -m bert-base-uncased

    This is embed, compose and score in one step. The cosine describes the model, and hardly
    agrees with people's ratings: the idiom "couch potato" scores higher than "olive oil".

    An entry splits at + (book+store, "ice cream + cone"), or else at its one space or hyphen. A
    single word is split by word frequencies. A file has one entry a line, or is a table with the
    columns compound, c1 and c2. In a pipe, this writes what `cce score` writes.
    """
    from cce.compounds.compose import compose, read_training
    from cce.compounds.embed import embed, items_shape, spool_items
    from cce.compounds.score import score
    from cce.datasets.items import to_items
    from cce.formats.read import read_records
    from cce.formats.write import output_format, write_lines, write_records
    from cce.records.record import Record
    from cce.records.skipping import Skipper

    compound_options.check_embedding(models, embedding)
    compound_options.check_fitting(composition, train)
    are_files = {
        bool(_LIKE_A_PATH.fullmatch(path)) or (os.path.exists(path) and not os.path.isdir(path))
        for path in source.paths
    }
    if len(are_files) > 1:
        raise click.UsageError(
            "give files or entries, not both; write book+store if bookstore is also a file"
        )
    style = output_format(output)
    records: Iterable[Record]
    if are_files == {False}:
        refuse_typed(
            section("Input") - {"dataset", "skip_invalid"}, "is for files, not for entries"
        )
        named = {"dataset": source.dataset} if source.dataset else {}
        records = (
            Record({"compound": entry} | named, f"entry {n}")
            for n, entry in enumerate(source.paths, 1)
        )
    else:
        records = read_records(source, items_shape(embedding).reading(composition.group_by))
    splitting = replace(splitting, are_parts_named="c1" in source.columns)
    skipper = Skipper(skip_invalid)
    items = spool_items(to_items(records, splitting, skipper), embedding, skipper)
    vectors = embed(items, models, embedding, use_cache, skipper)
    composition = replace(composition, language=splitting.language)
    predictions = compose(vectors, composition, skipper, read_training(train, source.partial))
    scores = skipper.finish(score(predictions, skipper, rank, composition.seed))
    if summary:
        from cce.analysis.jsdiv import summarise

        write_records(summarise(scores, Summary(seed=composition.seed)), output)
    elif style in ("table", "markdown", "latex") and not output.fields:
        from cce.analysis.overview import overview

        write_lines([overview(list(scores), style, composition.seed).encode()], output.path)
    else:
        write_records(scores, output)
