"""The table of composition methods. This module imports nothing heavy."""

import pkgutil
from collections.abc import Mapping
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """What the commands know of a method."""

    location: str  # MODULE:CLASS, in this package
    formula: str  # for the help
    meaning: str  # for the page of `cce check`
    least_items: int = 0  # to be fitted unless it is named; 0 for a method with nothing to fit
    arguments: Mapping[str, str] = {}  # the option of `compose` behind each of the class's
    is_default: bool = True
    is_control: bool = False

    @property
    def class_name(self) -> str:
        """The estimator's name."""
        return self.location.partition(":")[2]

    def estimator(self) -> Any:
        """The estimator's class."""
        return pkgutil.resolve_name(f"{__package__}.{self.location}")


METHODS = {
    "add": Entry("algebra:Add", "u + v", "the two parts added"),
    "weighted": Entry(
        "algebra:Weighted",
        "alpha u + beta v, at the highest mean cosine",
        "a weighted sum of the parts",
        least_items=10,
        arguments={"grid": "alpha_grid"},
    ),
    "multiply": Entry("algebra:Multiply", "u times v, element by element", "the parts multiplied"),
    "dilation": Entry(
        "algebra:Dilation",
        "(u.u) v + (lambda - 1) (u.v) u",
        "the second part, stretched along the first",
        least_items=10,
        arguments={"grid": "lambda_grid"},
    ),
    "ridge": Entry(
        "ridge:Ridge",
        "a linear map of u and v",
        "a learned linear map of the parts",
        least_items=500,
        arguments={"alpha": "ridge_alpha", "seed": "seed"},
    ),
    "mlp": Entry(
        "networks:MLP",
        "a network with two hidden layers",
        "a small learned network",
        least_items=10,
        arguments={"seed": "seed"},
        is_default=False,
    ),
    "lexical": Entry(
        "lexical:Lexical",
        "a linear map of u and v, plus a map of its partner for each word seen",
        "a learned map for each part",
        least_items=500,
        arguments={"language": "language"},
        is_default=False,
    ),
    "transweight": Entry(
        "networks:TransWeight",
        "a learned weighting of 16 transformations of u and v",
        "a wide learned network",
        least_items=500,
        arguments={"seed": "seed"},
        is_default=False,
    ),
    "mean": Entry("algebra:Mean", "the mean of w", "the average compound", 10, is_control=True),
    "c1": Entry("algebra:FirstPart", "u alone", "the first part alone", is_control=True),
    "c2": Entry("algebra:SecondPart", "v alone", "the second part alone", is_control=True),
}
CONTROLS = tuple(name for name, entry in METHODS.items() if entry.is_control)
FITTED = tuple(name for name, entry in METHODS.items() if entry.least_items)
