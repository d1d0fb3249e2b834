"""Which methods predict a group's items, and which items they are fitted on."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cce.compounds import folds
from cce.compounds.methods.base import Fold, Method
from cce.compounds.methods.registry import METHODS
from cce.compounds.options import ComposeOptions
from cce.compounds.triples import Triples, items_digest
from cce.messages import Error
from cce.options import DEFAULT_LANGUAGE
from cce.records.groups import Group, GroupKey
from cce.records.signature import digest

Notes = dict[str, None]  # each is told once, at the end


class Plan(NamedTuple):
    """A group's fitted methods. Its items are numbered as `data` has them."""

    data: Triples
    splits: list[folds.Split]
    fits: dict[str, list[Fold]]  # one for each split
    settings: dict[str, object]  # for the signature
    trained_on: frozenset[int] = frozenset()  # the items that a saved fit has seen


def made_alike(key: GroupKey) -> tuple[Any, ...]:
    """What two groups share if their vectors lie in one space."""
    signed = key.signed
    how = signed.embedding or signed.without("compose", "score")
    return signed.model_content or key.model, key.layer, how


def language_of(key: GroupKey, options: ComposeOptions) -> str:
    """The language that the options name, or else the one that the items were embedded with."""
    return options.language or key.signed.language or DEFAULT_LANGUAGE


def training_for(group: Group, pool: list[Group]) -> list[Group]:
    """The groups of `--train` that were embedded as this one was."""
    same = [t for t in pool if made_alike(t.key) == made_alike(group.key) and t.size == group.size]
    if not same:
        raise Error(
            f"--train has no vectors made as those of {group.key} were ({group.key.signature}); "
            "embed both with the same model and options"
        )
    return sorted(same, key=items_digest)


def chosen(
    options: ComposeOptions, items: int, can_fit: bool, key: GroupKey, notes: Notes
) -> list[str]:
    """The methods named, and those of the default ones that there are enough items to fit."""
    implied = "all" in options.methods or not options.methods
    names: list[str] = []
    left_out: list[str] = []
    for name, method in METHODS.items():
        if name in options.methods:
            if method.least_items and not can_fit:
                raise Error(f"{key}: there are no other items, twins aside, to fit {name} on")
            names.append(name)
        elif implied and (method.is_default or options.methods):
            is_fittable = not method.least_items or (can_fit and items >= method.least_items)
            (names if is_fittable else left_out).append(name)
    if left_out and "all" in options.methods:
        notes[
            f"left out {', '.join(left_out)}: too few items to fit "
            f"{'them' if left_out[1:] else 'it'} on"
        ] = None
    return names


def distinct(labels: Iterable[tuple[Any, ...]]) -> int:
    """How many compounds these items are."""
    return len({label[0].casefold() for label in labels})


def find_twins(data: Triples, options: ComposeOptions, language: str) -> None:
    """Give the items their families."""
    also = [label[3] for label in data.labels] if options.group_by else []
    data.family = folds.families(data.labels, language, also)


def divide(
    group: Group, training: Sequence[Group], options: ComposeOptions, notes: Notes
) -> tuple[Triples, list[folds.Split], list[str]]:
    """Which items predict which, and by which methods."""
    data = Triples(group, *training)
    splits = []
    items = distinct(data.labels[len(group) :] if training else data.labels)
    if any(METHODS[name].least_items for name in chosen(options, items, True, group.key, {})):
        find_twins(data, options, language_of(group.key, options))
        if training:
            splits = folds.separate_training(data.family, len(group))
            items = distinct(data.labels[row] for split in splits for row in split.train)
        else:
            splits = folds.held_out_folds(data.family, options.folds, options.seed)
    names = chosen(options, items, bool(splits), group.key, notes)
    return data, splits or [folds.Split(np.arange(0), np.arange(len(group)))], names


def estimator(name: str, options: ComposeOptions, language: str) -> Method:
    """A method that is not fitted yet, with its settings from the options."""
    entry = METHODS[name]
    values = vars(options) | {"language": language}
    method: Method = entry.estimator()(**{own: values[key] for own, key in entry.arguments.items()})
    return method


def settings_of(
    options: ComposeOptions, training: Sequence[Group], language: str
) -> dict[str, object]:
    """For a signature: how the methods are fitted."""
    grids = {"alpha_grid": options.alpha_grid, "lambda_grid": options.lambda_grid}
    is_default_penalty = options.ridge_alpha == ComposeOptions().ridge_alpha
    return {
        "train": digest(map(items_digest, training)) if training else None,
        "folds": None if training else options.folds,
        "twins": "lemma",
        "group_by": options.group_by,
        "language": None if language == DEFAULT_LANGUAGE else language,
        **{
            name: grid and ":".join(f"{value:.12g}" for value in grid)
            for name, grid in grids.items()
        },
        "ridge_alpha": None if is_default_penalty else options.ridge_alpha,
        "seed": options.seed,
    }
