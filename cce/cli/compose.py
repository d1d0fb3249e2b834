from cce.cli import compound_options, stream_options
from cce.cli.base import command, option
from cce.compounds.options import Composition
from cce.formats.options import Input, Output


@command()
@compound_options.composition
@compound_options.train
@option(
    "--language",
    default="en",
    show_default=True,
    metavar="CODE",
    section="Fitting",
    help="The items' language, for finding inflected twins.",
)
@stream_options.reads()
@stream_options.skip_invalid
@stream_options.writes_vectors
def compose(
    composition: Composition, train: str | None, source: Input, skip_invalid: bool, output: Output
) -> None:
    """Predict each compound's vector w from those of its parts, u and v.

    \b
    Examples:
      cce data sanc | cce embed | cce compose | cce score | cce jsdiv
      cce compose sanc.h5 --method add,ridge --train ladec.h5

    \b
    add        u + v
    weighted   alpha u + beta v, at the highest mean cosine
    multiply   u times v, element by element
    dilation   (u.u) v + (lambda - 1) (u.v) u
    ridge      a linear map of u and v
    mlp        a network with two hidden layers
    mean       control: the mean compound
    c1, c2     controls: u alone, v alone

    No item is predicted by a method that was fitted on it, or on its plural or another spelling.
    """
    from cce.compounds import compose as stage
    from cce.compounds.triples import VECTORS
    from cce.formats.read import read_records
    from cce.formats.write import write_records
    from cce.records.skipping import Skipper

    compound_options.check_fitting(composition, train)
    skipper = Skipper(skip_invalid)
    records = read_records(source, VECTORS.reading(composition.group_by))
    training = stage.read_training(train, source.partial)
    write_records(skipper.finish(stage.compose(records, composition, skipper, training)), output)
