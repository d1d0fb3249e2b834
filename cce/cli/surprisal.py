from dataclasses import replace

import click

from cce.cli import model_options, stream_options
from cce.cli.base import Name, Parsed, bundle, command, list_option, names, option, refuse
from cce.datasets.options import Wording
from cce.formats.options import Input, Output
from cce.models.options import DEFAULT_LANGUAGE_MODEL, Runtime
from cce.records.options import Shard
from cce.sentences.options import UNITS, Scoring


@command()
@model_options.models(
    DEFAULT_LANGUAGE_MODEL, "A causal or masked Hugging Face model, by name or folder."
)
@bundle(
    "scoring",
    Scoring,
    option(
        "--unit",
        type=Name("unit", UNITS),
        help="[default: target where there is one, else word, or with --pair sentence]",
    ),
    option(
        "--stride",
        type=click.IntRange(1),
        metavar="N",
        help="Score a long text in windows that start N tokens apart.",
    ),
    option(
        "--no-boundary-correction",
        "boundary_correction",
        flag_value=False,
        default=True,
        help="Count a space with the word after it, so that words add up to the sentence.",
    ),
    option(
        "--scoring",
        "scoring_scoring",
        type=Name("scoring", ["auto", "visible"]),
        default="auto",
        show_default=True,
        help="visible is the BlueHat authors' measure, which is not surprisal.",
    ),
)
@option(
    "--target",
    metavar="WORD|POSITION",
    help="The target of the stimuli that have none; -1 is the last word.",
)
@option(
    "--pair",
    type=Parsed("GOOD,BAD", names),
    section="Other layouts",
    help="Each row holds a minimal pair, in these two columns.",
)
@option(
    "--words",
    metavar="COLUMN",
    section="Other layouts",
    help="Each row holds one word, in this column. The same rows come back.",
)
@list_option(
    "--text-by",
    section="Other layouts",
    help="With --words: the columns that say which text a row is in.",
)
@option(
    "--order",
    metavar="COLUMN",
    section="Other layouts",
    help="With --words: the word's position in its text. [default: the file's order]",
)
@bundle(
    "wording",
    Wording,
    model_options.context,
    model_options.chat,
    option(
        "--then",
        metavar="COLUMN",
        section="Other layouts",
        help="This column follows the text, or each member of a pair, and is all that is scored.",
    ),
    option(
        "--joiner",
        metavar="TEXT",
        section="Other layouts",
        help="With --words: what stands between two rows. [default: a space, where a person "
        "would write one]",
    ),
    model_options.ending,
)
@model_options.runtime
@stream_options.reads(joins_parts=False)
@stream_options.skip_invalid
@stream_options.shard
@stream_options.writes_vectors
def surprisal(
    models: tuple[str, ...],
    scoring: Scoring,
    target: str | None,
    pair: tuple[str, ...] | None,
    words: str | None,
    text_by: tuple[str, ...],
    order: str | None,
    wording: Wording,
    runtime: Runtime,
    source: Input,
    skip_invalid: bool,
    shard: Shard,
    output: Output,
) -> None:
    """Score words and sentences by their surprisal, in bits.

    \b
    Examples:
      echo "The blue hat is lovely." | cce surprisal -m gpt2
      cce data bluehat --generate | cce surprisal -m bert-base-uncased | cce accuracy
      cce surprisal n400.csv --context context --target -1
      cce surprisal --pair sentence_good,sentence_bad *.jsonl | cce accuracy
      cce surprisal times.tsv --words word --text-by item --order zone --stride 512 -o out.csv

    A stimulus is a line of text, or a row with the column text (or sentence). The optional
    columns target and reference each hold a word, or its position from 0. The model's kind decides
    the scoring: the chain rule if it is causal, and pseudo-log-likelihood if it is masked.
    """
    from cce.datasets import stimulus_tables as tables
    from cce.datasets.corpus import Layout
    from cce.formats.write import write_records
    from cce.records.parts import Division
    from cce.records.skipping import Skipper
    from cce.sentences import corpus
    from cce.sentences import surprisal as stage

    has_start = runtime.start_token is not None
    is_corpus_option = text_by or order or wording.joiner is not None
    refuse(
        {
            "--scoring visible reads no --start-token": has_start and scoring.scoring == "visible",
            "--text-by, --order and --joiner need --words": is_corpus_option and not words,
            "--words goes with no --pair, --then, --target or other --unit": words
            and (pair or wording.then or target or scoring.unit not in (None, "word")),
            "--target needs --unit target": target and scoring.unit not in (None, "target"),
            "--pair takes two columns, as in --pair good,bad": pair and len(pair) != 2,
        }
    )
    unframing = {"--stride": scoring.stride, "--scoring visible": scoring.scoring == "visible"}
    model_options.refuse_beside_chat(wording, runtime, unframing)
    division = Division(shard)
    skipper = Skipper(skip_invalid, lambda: division.is_part)
    if words:
        layout = Layout(words, text_by, order)
        rows = division.take(tables.read_rows(source, layout.shape(), wording))
        scored = corpus.corpus_surprisal(
            rows, layout, models, scoring, wording, runtime, division, skipper
        )
    else:
        shape = tables.pair_shape(pair) if pair else tables.STIMULI
        records = division.take(tables.read_rows(source, shape, wording))
        if pair:
            records = tables.pair_members(records, pair, skipper)
            scoring = replace(scoring, unit_without_targets="sentence")
        records = tables.numbered(records, {"target": target})
        scored = stage.surprisal(records, models, scoring, wording, runtime, division, skipper)
    write_records(division.mark(skipper.finish(scored), models), output)
