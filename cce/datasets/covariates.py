"""The frequency and the length of a word, which most analyses control for."""

from collections.abc import Iterable, Iterator
from functools import cache

from cce.frequencies import zipf
from cce.messages import note, quote
from cce.records.earlier import set_aside
from cce.records.record import Record

NAMES = ("zipf", "length")
_OF_ITEMS = {"": "compound", "_c1": "c1", "_c2": "c2"}


class Covariates:
    """Those of the words of one language."""

    def __init__(self, language: str) -> None:
        zipf("a", language)  # a language with no list is refused before any work
        self._zipf = cache(lambda text: zipf(text, language))
        self._has_noted = False

    def of(self, text: str, suffix: str = "") -> dict[str, float]:
        """The Zipf frequency, which is 0 for a word that is not listed, and the length as typed."""
        if " " in text and not self._has_noted:
            self._has_noted = True
            note(
                f"wordfreq lists no phrases, so zipf{suffix} of one such as {quote(text)} follows "
                "from its words' frequencies alone"
            )
        return {f"zipf{suffix}": self._zipf(text), f"length{suffix}": len(text)}

    def add_to(self, items: Iterable[Record]) -> Iterator[Record]:
        """The items, with those of the compound and of each part."""
        names = frozenset(name + suffix for name in NAMES for suffix in _OF_ITEMS)
        for item in set_aside(items, names):
            for suffix, role in _OF_ITEMS.items():
                item.update(self.of(item[role], suffix))
            yield item
