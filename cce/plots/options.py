"""The table of figures, and their options. This module imports nothing heavy."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from cce import values
from cce.analysis.options import Design
from cce.compounds.methods.registry import METHODS
from cce.options import Options, flag, group, option, others_than, refuse_any, seed
from cce.records import options as rows
from cce.values import NAMES, choice, text


class Kind(NamedTuple):
    """A module here, with `data`, `draw`, and either `SHAPE` or `shape(options)`."""

    reads: str  # the command whose records it takes
    shows: str
    options: tuple[str, ...] = ()  # the keywords that it uses


KINDS = {
    "density": Kind("score", "cosines against the baseline", ("method", "overlay")),
    "dominance": Kind(
        "score", "which part each constituent's compounds are closer to", ("order_by",)
    ),
    "umap": Kind(
        "embed, compose",
        "compounds and their parts in two dimensions",
        ("method", "highlight", "seed"),
    ),
    "layers": Kind("score, correlate", "cosine, rank or r by layer", ("method", "field")),
    "scatter": Kind("score", "a field against a rating", ("method", "field", "with_")),
    "correlation": Kind("correlate", "r with its interval", ("method", "field")),
    "surprisal": Kind(
        "surprisal",
        "means by condition, or each sentence word by word",
        ("field", "ratings", "ratings_field"),
    ),
    "regions": Kind(
        "surprisal", "means by region and condition", ("field", "item", "condition", "by")
    ),
    "contrast": Kind("contrast", "each effect with its interval, by model"),
    "retention": Kind("retention", "cosine by distance or by layer", ("by_layer",)),
}


class PlotOptions(Options):
    """The options of `plot`."""

    kind: str = option(..., choice("figure", KINDS), "The figure.", is_operand=True)
    data: bool = flag("Write the plotted numbers as records, in place of the figure.")
    methods: tuple[str, ...] = option(
        (),
        NAMES._replace(words=list(METHODS)),
        "Show only these methods. umap: this one's predictions.",
        keyword="method",
    )
    overlay: bool = flag("density: the methods on one axis.")
    order_by: str | None = option(
        None, text("MODEL"), "dominance: sort by this model. [default: the first]"
    )
    highlight: tuple[str, ...] = option(
        (), NAMES, "umap: the constituents to color, and the compounds to join to their parts."
    )
    field: str | None = option(
        None, text("FIELD"), "The value to draw. For layers of scores, cosine or rank."
    )
    rating: str | None = option(
        None, text("COLUMN"), "scatter: the column on the upright axis.", keyword="with_"
    )
    ratings: Any = option(
        None,
        values.DATA,
        "surprisal: add people's ratings, from a table with condition and combinatory.",
    )
    ratings_field: str = option("rating", text("COLUMN"), "The column of those ratings.")
    design: Design = group(Design)
    by: str | None = option(
        None, text("COLUMN"), "regions: it names each region. [default: region_number]"
    )
    by_layer: bool = flag("retention: layers across, one line a distance.")
    seed: int = seed()
    partial: bool = rows.partial()

    def check(self) -> None:
        """A scatter has two axes."""
        refuse_any({"scatter needs --with COLUMN": self.kind == "scatter" and not self.rating})

    def idle(self) -> dict[str, Iterable[str]]:
        """Those of the other figures, and those of only the figure or only its numbers."""
        return others_than(self.kind, {name: each.options for name, each in KINDS.items()}) | {
            "changes only the figure, not its --data": ["overlay", "highlight"] * self.data,
            "needs --data": ["fields", "escape", "format"] * (not self.data),
            "needs --ratings": ["ratings_field"] * (not self.ratings),
        }
