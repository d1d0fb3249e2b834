from cce.analysis.options import Pairing
from cce.cli import stream_options
from cce.cli.base import Name, Parsed, bundle, command, names, option
from cce.formats.options import Input, Output


@command()
@bundle(
    "pairing",
    Pairing,
    option(
        "--field", metavar="FIELD", help="The value to compare. [default: adjusted, else surprisal]"
    ),
    option(
        "--label",
        metavar="FIELD",
        help="True for a pair's expected member. [default: combinatory, else good]",
    ),
    option(
        "--pair-by",
        type=Parsed("A,B", names),
        default="pair",
        show_default=True,
        help="The fields that name a pair.",
    ),
    option(
        "--by", metavar="FIELD", help="The field that names the condition. [default: condition]"
    ),
    option(
        "--expect",
        type=Name("direction", ["lower", "higher"]),
        default="lower",
        show_default=True,
        help="The value that the expected member should have.",
    ),
    option(
        "--log", is_flag=True, help="Take the logarithm of each value before repeats are averaged."
    ),
)
@stream_options.reads()
@stream_options.skip_invalid
@stream_options.writes
def accuracy(pairing: Pairing, source: Input, skip_invalid: bool, output: Output) -> None:
    """Count the minimal pairs whose expected member gets the better value.

    \b
    Examples:
      cce data bluehat --generate | cce surprisal | cce accuracy
      cce surprisal --pair good,bad *.jsonl --dataset suite | cce accuracy --by UID
      cce accuracy naturalness.csv --field rating --expect higher --log

    This writes a record for each model and condition, one for all pairs ("overall") and one for
    the mean of the conditions ("mean"). A tie is not right. Each file is a data set of its own,
    unless --dataset gives them one name.
    """
    from cce.analysis import accuracy as stage
    from cce.formats.read import read_records
    from cce.formats.write import write_records
    from cce.records.skipping import Skipper

    skipper = Skipper(skip_invalid)
    records = read_records(source, stage.pairs_shape(pairing))
    write_records(skipper.finish(stage.accuracy(records, pairing, skipper)), output)
