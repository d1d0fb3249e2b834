"""Which items may be used to predict which: never an item itself, nor its twin."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import Stemmer

from cce.datasets.items import SEPARATORS
from cce.messages import note
from cce.stats import Codes, codes


class Split(NamedTuple):
    train: Codes
    test: Codes


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer(language.partition("-")[0].lower(), 0).stemWord
    except KeyError:
        note(
            f"there is no stemmer for --language {language}, so inflected forms count as "
            "different compounds"
        )
        return str
    return stem


def families(compounds: Sequence[str], language: str, also: Sequence[Any] = ()) -> Codes:
    """Number the items so that twins have one number, as do items with one value in `also`.

    Twins are equal but for case, separators or inflection: of the whole (flea markets, fleamarket),
    or of a word inside it (mothers-in-law).
    """
    stem = _stemmer(language)
    parent = list(range(len(compounds)))

    def root(item: int) -> int:
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    first_with: dict[object, int] = {}
    for item, compound in enumerate(compounds):
        words = SEPARATORS.split(compound.casefold())
        keys: list[object] = [stem("".join(words)), "".join(map(stem, words))]
        if also:
            keys.append(("also", stem(str(also[item]).casefold())))
        for key in keys:
            earlier = root(first_with.setdefault(key, item))
            parent[root(item)] = earlier
    return codes(map(root, range(len(compounds))))


def held_out_folds(family: Codes, folds: int, seed: int) -> list[Split]:
    """Deal whole families into folds of even size. There are fewer folds if families run short."""
    sizes = np.bincount(family)
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(sizes))
    if len(shuffled) < 2:
        return []
    filled = [0] * min(folds, len(shuffled))
    fold_of = np.zeros(len(sizes), np.intp)
    for number in shuffled[np.argsort(-sizes[shuffled], kind="stable")].tolist():
        fold_of[number] = fold = filled.index(min(filled))
        filled[fold] += int(sizes[number])
    return [
        Split(np.flatnonzero(fold_of[family] != fold), np.flatnonzero(fold_of[family] == fold))
        for fold in range(len(filled))
    ]


def separate_training(family: Codes, predicted: int) -> list[Split]:
    """The first `predicted` items are predicted from those of the rest that are no twin of any."""
    rest = np.arange(predicted, len(family))
    train = rest[~np.isin(family[rest], family[:predicted])]
    return [Split(train, np.arange(predicted))] if len(train) else []
