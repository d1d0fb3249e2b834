from cce.cli import stream_options
from cce.cli.base import command, list_option, option
from cce.formats.options import Input, Output


@command()
@option(
    "--field", default="cosine", show_default=True, metavar="FIELD", help="The score to correlate."
)
@list_option("--with", "others", help="Only these columns. [default: every numeric one]")
@option("--spearman", is_flag=True, help="Rank correlation, in place of Pearson's.")
@stream_options.reads()
@stream_options.writes
def correlate(
    field: str, others: tuple[str, ...], spearman: bool, source: Input, output: Output
) -> None:
    """Correlate a score with your own numeric columns, such as human ratings.

    \b
    Examples:
      cce check ratings.csv | cce correlate --spearman
      cce correlate scores.jsonl --field cosine_c2 --with ratingC2

    This writes one record for each model, method and column, on the rows that have both values.
    The interval and p are clustered on both constituents, and need ten of each.
    """
    from cce.analysis import correlate as stage
    from cce.analysis.observations import correlation_shape
    from cce.formats.read import read_records
    from cce.formats.write import write_records

    records = read_records(source, correlation_shape(field, others))
    write_records(stage.correlate(records, field, others, spearman), output)
