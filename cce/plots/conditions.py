"""Means by condition and by member of a pair, for the two figures of sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cce.analysis.pairs import LABELS, member_of, stimulus_key
from cce.plots import style
from cce.records.fields import stages_run
from cce.records.groups import GroupKey, hashable
from cce.records.record import Fields, Record
from cce.stats import mean_of

_NAMES = {
    ("combinatory", True): "combinatory",
    ("combinatory", False): "non-combinatory",
    ("good", True): "good",
    ("good", False): "bad",
}


def series(row: Fields) -> tuple[str, str, Any]:
    """The name, colour and line style of a row's member of its pair."""
    for key, name in _NAMES.items():
        if row.get(key[0]) is key[1]:
            return name, style.COLORS[not key[1]], "-" if key[1] else "--"
    return "all", style.COLORS[0], "-"


def means(
    observations: Iterable[tuple[Record, Fields, float | None]], name: str
) -> Iterator[Fields]:
    """Average the values that share a group, a condition, a member and the further fields given."""
    groups: dict[GroupKey, dict[Any, list[float]]] = defaultdict(lambda: defaultdict(list))
    seen: set[object] = set()
    for record, further, value in observations:
        labels = [
            (label, member_of(record, label)) for label in LABELS if record.get(label) is not None
        ]
        if value is not None:
            key = (("condition", hashable(record.get("condition"))), *labels[:1], *further.items())
            group, stimulus = GroupKey.of(record), stimulus_key(record)
            # People may rate one stimulus alike, but a model's score of it is one observation.
            observation = (group, key, hashable(record.get("pair")), stimulus, round(value, 3))
            if not (stimulus and stages_run(record) and observation in seen):
                seen.add(observation)
                groups[group][key].append(value)
    for group, cells in groups.items():
        for key in sorted(cells, key=_natural):
            values = np.sort(cells[key])
            measures = {
                "n": len(values),
                name: float(values.mean()),
                f"{name}_ci": mean_of(values).interval,
            }
            yield group.fields() | dict(key) | measures


def _natural(key: tuple[tuple[str, Any], ...]) -> list[str]:
    return [
        f"{value:20}" if type(value) is int else str(not value if type(value) is bool else value)
        for _, value in key
    ]
