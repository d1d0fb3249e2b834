"""Which items may be used to predict which: never an item itself, nor its twin."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cce.arrays import Codes
from cce.datasets.entries import SEPARATORS
from cce.stats import codes
from cce.word_forms import lemmatizer, plain, stemmer


class Split(NamedTuple):
    """The items that a method is fitted on, and those that it then predicts."""

    train: Codes
    test: Codes


def _twin_keys(items: Sequence[Sequence[str]], language: str) -> Iterator[list[object]]:
    """For each item, the spellings that a twin of it would share one of."""
    stem = cache(stemmer(language))
    lemma = lemmatizer(language)

    @cache
    def base_forms(text: str) -> str:
        return plain("".join(map(lemma, SEPARATORS.split(text.lower()))))

    for compound, _, c2, *_ in items:
        cut = len(compound) - len(c2) if compound.lower().endswith(c2.lower()) else 0
        words = SEPARATORS.split(compound.casefold())
        bare = list(map(plain, words))
        yield [
            *(plain(stem("".join(form))) for form in (words, bare)),
            *(plain("".join(map(stem, form))) for form in (words, bare)),
            ("lemma", base_forms(compound)),
            ("lemma", base_forms(compound[:cut]) + base_forms(compound[cut:])),
        ]


def families(items: Sequence[Sequence[str]], language: str, also: Sequence[Any] = ()) -> Codes:
    """Number the items so that twins have one number, as do items with one value in `also`.

    An item is a compound and its two parts. Twins are equal but for case, separators, accents,
    apostrophes or inflection: of the whole (flea markets, fleamarket), or of a word or a part in
    it (mothers-in-law, firemen).
    """
    parent = list(range(len(items)))

    def root(item: int) -> int:
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    values = [(str(value), str(value), "") for value in also]
    value_keys = list(_twin_keys(values, language)) if values else []
    first_with: dict[object, int] = {}
    for item, keys in enumerate(_twin_keys(items, language)):
        if also:  # as a compound of one part, so that the values man and men are one
            keys += [("also", key) for key in value_keys[item]]
        for key in keys:
            earlier = root(first_with.setdefault(key, item))
            parent[root(item)] = earlier
    return codes(map(root, range(len(items))))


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
