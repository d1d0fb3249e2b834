from cce.cli import model_options, stream_options
from cce.cli.base import bundle, command, option, refuse
from cce.datasets.options import Wording
from cce.formats.options import Input, Output
from cce.models.options import DEFAULT_LANGUAGE_MODEL, Runtime
from cce.records.options import Shard
from cce.sentences.options import Retention


@command()
@model_options.models(DEFAULT_LANGUAGE_MODEL, "A Hugging Face model, by name or folder.")
@option(
    "--span",
    metavar="FIRST,LAST",
    help="Two word positions, from 0, for the stimuli that have no span.",
)
@bundle(
    "options",
    Retention,
    option("--to-end", is_flag=True, help="Go on to the text's last word."),
    option(
        "--no-special-tokens",
        "special_tokens",
        flag_value=False,
        default=True,
        help="Give the model the text alone, as the study does.",
    ),
)
@bundle("wording", Wording, model_options.context, model_options.chat, model_options.ending)
@model_options.runtime
@stream_options.reads(joins_parts=False)
@stream_options.skip_invalid
@stream_options.shard
@stream_options.writes_vectors
def retention(
    models: tuple[str, ...],
    span: str | None,
    options: Retention,
    wording: Wording,
    runtime: Runtime,
    source: Input,
    skip_invalid: bool,
    shard: Shard,
    output: Output,
) -> None:
    """Measure how much of one word's vector the words after it keep.

    \b
    Examples:
      cce data bluehat --generate | cce retention -m gpt2 | cce plot retention -o retention.png
      echo "The blue color of this hat is lovely." | cce retention --span 1,5

    This writes a record for each word after the span's first, up to its last: `layers` has the
    word's cosine with the first at each layer, and `cosine` is their mean.
    """
    from cce.datasets.stimulus_tables import STIMULI, numbered, read_rows
    from cce.formats.write import write_records
    from cce.records.parts import Division
    from cce.records.skipping import Skipper
    from cce.sentences import retention as stage

    has_start = runtime.start_token is not None
    refuse({"--no-special-tokens excludes --start-token": has_start and not options.special_tokens})
    model_options.refuse_beside_chat(
        wording, runtime, {"--no-special-tokens": not options.special_tokens}
    )
    division = Division(shard)
    skipper = Skipper(skip_invalid, lambda: division.is_part)
    records = numbered(division.take(read_rows(source, STIMULI, wording)), {"span": span})
    measured = stage.retention(records, models, options, wording, runtime, division, skipper)
    write_records(division.mark(skipper.finish(measured), models), output)
