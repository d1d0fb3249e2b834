import click

from cce.analysis.options import Summary
from cce.cli import stream_options
from cce.cli.base import bundle, command, list_option, option
from cce.formats.options import Input, Output


@command()
@bundle(
    "summary",
    Summary,
    list_option("--by", help="Split further by these fields."),
    option(
        "--against",
        metavar="METHOD",
        help="The method that `gain` is measured from. [default: mean]",
    ),
    option(
        "--against-model", metavar="MODEL", help="Add a paired test of log rank against this model."
    ),
    option(
        "--bins",
        type=click.IntRange(2, 100_000),
        default=Summary.bins,
        show_default=True,
        metavar="N",
        help="Bins of the histograms.",
    ),
    option(
        "--baseline-size",
        type=click.IntRange(1),
        metavar="N",
        help="Sample this many baseline values. [default: all]",
    ),
    stream_options.seed,
)
@stream_options.reads()
@stream_options.writes
def jsdiv(summary: Summary, source: Input, output: Output) -> None:
    """Summarise scores: one record for each model and method.

    \b
    Examples:
      cce data sanc | cce embed | cce compose | cce score | cce jsdiv --by category
      cce check phrases.txt --split last -m gpt2 -m roberta-base | cce jsdiv --against-model gpt2

    \b
    cosine         the mean, with a 95% interval clustered on both constituents
    rank           the median; 1 is best. Compare models by this, not by cosine
    js_distance    between the cosines and the baseline (the study's "JS divergence")
    gain           the cosine less that of the control, item by item, with p
    log_rank_gain  with --against-model: above 0 where this model ranks better
    """
    from cce.analysis.jsdiv import summarise
    from cce.analysis.observations import scores_shape
    from cce.formats.read import read_records
    from cce.formats.write import write_records

    write_records(summarise(read_records(source, scores_shape(*summary.by)), summary), output)
