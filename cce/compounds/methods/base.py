"""What every composition method offers."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cce.arrays import Codes, Matrix, blocks
from cce.compounds.folds import Split
from cce.compounds.methods.items import Items, Rows, Vectors, Words
from cce.messages import Error

Parameters = dict[str, NDArray[Any]]


class Fold(Protocol):
    """A method's predictions for the items that one split holds out."""

    @property
    def reported(self) -> dict[str, float]:
        """The fitted numbers that go into a record's `fit`."""

    def at(self, rows: Codes) -> Matrix:
        """The predictions for some of those items."""


@dataclass
class Method:
    """Predicts a compound's vector w from its parts', u and v. Each has one row an item.

    A subclass is a dataclass of its settings. It has `_predict` and, if it learns, `_fit`. All that
    it learns is in `parameters_`, which safetensors can save and `with_parameters` takes back.
    """

    learns: ClassVar[bool] = True
    # Whether an item's prediction is the same to the last bit, whatever is predicted with it.
    is_row_by_row: ClassVar[bool] = False

    def _fit(self, u: Vectors, v: Vectors, w: Vectors, words: Words | None) -> Parameters:
        return {}

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        raise NotImplementedError

    def fit(
        self,
        u: ArrayLike | Rows,
        v: ArrayLike | Rows,
        w: ArrayLike | Rows,
        words: Words | None = None,
    ) -> Self:
        """Learn from some items. `words` has each one's two constituents."""
        first, second, whole = _checked(words, u=u, v=v, w=w)
        return self.with_parameters(self._fit(first, second, whole, words))

    def predict(
        self, u: ArrayLike | Rows, v: ArrayLike | Rows, words: Words | None = None
    ) -> Matrix:
        """The compounds' vectors, as float32."""
        if self.learns and not hasattr(self, "parameters_"):
            raise Error(f"this {type(self).__name__} is not fitted yet; call fit first")
        first, second = _checked(words, u=u, v=v)
        predicted = np.empty(first.shape, np.float32)
        for rows in blocks(len(first)):
            predicted[rows] = self._predict(first[rows], second[rows], words and words[rows])
        return predicted

    def with_parameters(self, parameters: Mapping[str, NDArray[Any]]) -> Self:
        """Take the `parameters_` of an earlier fit."""
        self.parameters_ = dict(parameters)
        return self

    @property
    def reported(self) -> dict[str, float]:
        """The fitted numbers that go into a record's `fit`."""
        return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as scikit-learn's `clone` asks for them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def folds(self, items: Items, splits: Sequence[Split]) -> Iterator[Fold]:
        """Fit on each split's training items. A method may override this to share work."""
        for train, test in splits:
            yield copy(self).fit_on(items, train).applied(items, test)

    def fit_on(self, items: Items, rows: Codes) -> Self:
        """Learn from some of these items, if there is anything to learn."""
        if not self.learns:
            return self
        u, v = items.u.only(rows), items.v.only(rows)
        return self.fit(u, v, Rows(items.w, rows), items.words_at(rows))

    def applied(self, items: Items, rows: Codes) -> Fold:
        """This fit's predictions for some items."""
        fold = Applied(self, items)
        return fold if self.is_row_by_row else Predicted(fold.at(rows), rows, self.reported)


class Applied:
    """A `Fold` that predicts when it is asked, and so holds no vectors."""

    def __init__(self, fitted: Method, items: Items) -> None:
        self._fitted, self._items = fitted, items
        self.reported = fitted.reported

    def at(self, rows: Codes) -> Matrix:
        """The predictions for some items."""
        items = self._items
        return self._fitted.predict(items.u.only(rows), items.v.only(rows), items.words_at(rows))


class Predicted(NamedTuple):
    """A `Fold` whose predictions were all made at once."""

    vectors: Matrix
    test: Codes
    reported: dict[str, float]

    def at(self, rows: Codes) -> Matrix:
        """The predictions for some items."""
        return self.vectors[np.searchsorted(self.test, rows)]


def _checked(words: Words | None, **given: ArrayLike | Rows) -> list[Vectors]:
    arrays: dict[str, Vectors] = {}
    for name, vectors in given.items():
        if not isinstance(vectors, Rows):
            vectors = np.asarray(vectors, np.float32)
            if not np.isfinite(vectors).all():
                raise Error(f"{name} holds a number that is not finite")
        arrays[name] = vectors
    shapes = {name: array.shape for name, array in arrays.items()}
    if len(set(shapes.values())) > 1 or len(shapes["u"]) != 2 or not all(shapes["u"]):
        raise Error(f"these must be matrices of one shape, with one row an item: {shapes}")
    if words is not None and len(words) != shapes["u"][0]:
        raise Error(f"there are {shapes['u'][0]} items, and words for {len(words)}")
    return list(arrays.values())
