import importlib
from pathlib import Path

import click

from cce.cli import stream_options
from cce.cli.base import (
    Name,
    Parsed,
    bundle,
    command,
    list_option,
    names,
    only_for,
    option,
    refuse_typed,
)
from cce.compounds.methods.registry import METHODS
from cce.formats.options import Input, Output
from cce.messages import Error
from cce.plots.options import FIGURE_FORMATS, KINDS, Plotting


@command()
@click.argument("kind", type=Name("figure", KINDS), metavar="KIND")
@option(
    "--data",
    "as_data",
    is_flag=True,
    help="Write the plotted numbers as records, in place of the figure.",
)
@bundle(
    "plotting",
    Plotting,
    list_option(
        "--method",
        "methods",
        type=Parsed("A,B", names, list(METHODS)),
        help="Show only these methods. umap: this one's predictions.",
    ),
    option("--overlay", is_flag=True, help="density: the methods on one axis."),
    option(
        "--order-by", metavar="MODEL", help="dominance: sort by this model. [default: the first]"
    ),
    list_option(
        "--highlight",
        help="umap: the constituents to color, and the compounds to join to their parts.",
    ),
    option(
        "--field", metavar="FIELD", help="layers: cosine or rank. surprisal: the value to average."
    ),
    option(
        "--ratings",
        type=click.Path(dir_okay=False),
        help="surprisal: add people's ratings, from a table with condition and combinatory.",
    ),
    option(
        "--ratings-field",
        default=Plotting.ratings_field,
        show_default=True,
        metavar="COLUMN",
        help="The column of those ratings.",
    ),
    option("--by-layer", is_flag=True, help="retention: layers across, one line a distance."),
    stream_options.seed,
)
@stream_options.reads()
@stream_options.writes
def plot(kind: str, as_data: bool, plotting: Plotting, source: Input, output: Output) -> None:
    """Draw a figure. The suffix of -o chooses PNG, SVG or PDF.

    \b
    Examples:
      cce data sanc | cce check | cce plot density -o density.pdf
      cce data sanc | cce embed | cce plot umap --highlight red,ball -o umap.png

    \b
    KIND         reads           shows
    density      score           cosines against the baseline
    dominance    score           which part each constituent's compounds are closer to
    umap         embed, compose  compounds and their parts in two dimensions
    layers       score           cosine or rank by layer, with the controls
    correlation  correlate       r with its interval
    surprisal    surprisal       means by condition, or each sentence word by word
    retention    retention       cosine by distance or by layer
    """
    only_for(kind, KINDS)
    if as_data:
        refuse_typed(["overlay", "highlight"], "changes only the figure, not its --data")
    else:
        refuse_typed(["output_fields", "escape"], "needs --data")
    if not plotting.ratings:
        refuse_typed(["ratings_field"], "needs --ratings")
    suffix = Path(output.path or "").suffix[1:].lower()
    if not as_data and (suffix not in FIGURE_FORMATS or output.format):
        raise click.UsageError(
            "name the figure, as in -o figure.png (or .svg, .pdf), or ask for its --data"
        )

    from cce.formats.read import read_records
    from cce.formats.write import write_lines, write_records
    from cce.plots.style import render

    figure = importlib.import_module(f"cce.plots.{kind}")
    rows = list(figure.data(read_records(source, figure.SHAPE.reading(plotting.field)), plotting))
    if not rows:
        raise Error("there is nothing to plot: every value is null")
    if as_data:
        write_records(rows, output)
    else:
        write_lines([render(lambda: figure.draw(rows, plotting), suffix)], output.path)
