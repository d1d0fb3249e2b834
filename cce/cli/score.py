from cce.cli import compound_options, stream_options
from cce.cli.base import command
from cce.formats.options import Input, Output


@command()
@compound_options.rank
@stream_options.seed
@stream_options.reads()
@stream_options.skip_invalid
@stream_options.writes
def score(rank: str, seed: int, source: Input, skip_invalid: bool, output: Output) -> None:
    """Score each prediction: one record for each item and method, without vectors.

    \b
    Example:
      cce data sanc | cce embed | cce compose | cce score -o scores.csv

    \b
    cosine      of the prediction with the compound
    baseline    of the compound with another, drawn at random
    rank        1 + the other compounds that are closer to it than the prediction
    dominance   cosine_c1 - cosine_c2: which part the compound is closer to
    """
    from cce.compounds import score as stage
    from cce.compounds.triples import VECTORS
    from cce.formats.read import read_records
    from cce.formats.write import write_records
    from cce.records.skipping import Skipper

    skipper = Skipper(skip_invalid)
    write_records(
        skipper.finish(stage.score(read_records(source, VECTORS), skipper, rank, seed)), output
    )
