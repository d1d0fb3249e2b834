"""The table of figures, and their options. This module imports nothing heavy."""

from dataclasses import dataclass

from cce.compounds.options import SEED

# Each is a module here with SHAPE, `data(records, options)` and `draw(rows, options)`.
# The values are the options that it reads.
KINDS = {
    "density": ("methods", "overlay"),
    "dominance": ("order_by",),
    "umap": ("methods", "highlight", "seed"),
    "layers": ("methods", "field"),
    "correlation": ("methods",),
    "surprisal": ("field", "ratings", "ratings_field"),
    "retention": ("by_layer",),
}
FIGURE_FORMATS = ("png", "svg", "pdf")


@dataclass(frozen=True)
class Plotting:
    methods: tuple[str, ...] = ()
    field: str | None = None
    overlay: bool = False
    order_by: str | None = None
    highlight: tuple[str, ...] = ()
    by_layer: bool = False
    ratings: str | None = None
    ratings_field: str = "rating"
    seed: int = SEED
