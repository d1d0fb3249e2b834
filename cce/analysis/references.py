"""Adjusted surprisal compares two stimuli only if it takes the same word from both."""

from collections.abc import Hashable
from contextlib import suppress

from cce.datasets.options import Wording
from cce.datasets.stimuli import Stimulus
from cce.messages import Error, quote
from cce.records.record import Record

_AS_TYPED = Wording()


class ReferenceWords:
    """The reference word of each pair that has been seen."""

    def __init__(self) -> None:
        self._words: dict[Hashable, str] = {}

    def check(self, pair: Hashable, record: Record) -> None:
        """Refuse a member whose reference word is not that of its pair."""
        if record.get("adjusted") is None or (word := _reference_word(record)) is None:
            return
        other = self._words.setdefault(pair, word)
        if other.casefold() != word.casefold():
            raise Error(
                f"{record.where}: the reference words of this pair differ, {quote(other)} and "
                f"{quote(word)}, so adjusted cannot compare its members; use --field surprisal"
            )


def _reference_word(record: Record) -> str | None:
    if (word := record.get("reference_word")) is not None:
        return str(word)
    with suppress(Error):  # a stream without that field may still hold its stimuli
        stimulus = Stimulus(record, _AS_TYPED)
        if place := stimulus.pointed_at("reference"):
            return stimulus.text[slice(*place)]
    return None
