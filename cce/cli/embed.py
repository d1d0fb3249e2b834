from dataclasses import replace

from cce.cli import compound_options, model_options, stream_options
from cce.cli.base import command, option, refuse_typed, section
from cce.datasets.options import Splitting
from cce.formats.options import Input, Output
from cce.models.options import Embedding
from cce.records.options import Shard


@command()
@compound_options.embedding
@compound_options.splitting
@option(
    "--dry-run",
    is_flag=True,
    help="Count the texts that are cached, and the texts and requests to send.",
)
@option(
    "--list-texts", is_flag=True, help="Print the distinct texts that need a vector, one a line."
)
@stream_options.reads(joins_parts=False)
@stream_options.skip_invalid
@stream_options.shard
@stream_options.writes_vectors
def embed(
    models: tuple[str, ...],
    embedding: Embedding,
    use_cache: bool,
    splitting: Splitting,
    dry_run: bool,
    list_texts: bool,
    source: Input,
    skip_invalid: bool,
    shard: Shard,
    output: Output,
) -> None:
    """Add the vectors of each compound and of its two parts.

    \b
    Examples:
      cce data sanc | cce embed -m bert-base-uncased -o sanc.h5
      cce embed compounds.csv --context sentence --surface form
      cce data ladec | cce embed -m openai:text-embedding-3-large --dry-run

    Items are a table with the columns compound, c1 and c2 (or stim, modifier, head...), or one
    entry a line. Each distinct text is embedded once, and cached. static:FILE reads word2vec,
    GloVe and fastText files, a Parquet table of texts and vectors, or an .npy file with --keys.
    """
    from cce.compounds import embed as stage
    from cce.datasets.items import to_items
    from cce.formats.read import read_parts
    from cce.formats.write import write_lines, write_records
    from cce.records.parts import Division
    from cce.records.skipping import Skipper

    compound_options.check_embedding(models, embedding)
    if list_texts:
        of_models = {"models", "pooling", "layers", "use_cache", "dry_run"}
        of_models |= section(model_options.LOCAL) | section(compound_options.HOSTED)
        refuse_typed(
            of_models | section("Output") - {"output_path"}, "does not apply to --list-texts"
        )
    if dry_run:
        refuse_typed(["vectors_as_lists"], "does not apply to --dry-run")
    splitting = replace(splitting, are_parts_named="c1" in source.columns)
    division = Division(shard)
    skipper = Skipper(skip_invalid, lambda: division.is_part)
    records = division.take(read_parts(source, stage.items_shape(embedding)))
    items = stage.spool_items(to_items(records, splitting, skipper), embedding, skipper)
    items.keep(division.share("embed", items, len(items)))
    if list_texts:
        texts = skipper.finish(stage.distinct_texts(items, embedding, embedding.prefix or ""))
        write_lines((f"{text.text}\n".encode() for text in texts), output.path)
    elif dry_run:
        write_records(skipper.finish(stage.dry_run(items, models, embedding, use_cache)), output)
    else:
        embedded = stage.embed(items, models, embedding, use_cache, skipper)
        write_records(division.mark(skipper.finish(embedded), models), output)
