"""The texts behind an item's vectors: alone, in a template, or in a sentence."""

from collections.abc import Iterable, Iterator

from cce.compounds.methods.registry import METHODS
from cce.compounds.occurrences import Occurrence, placed
from cce.datasets.items import ROLES, tidy
from cce.messages import quote
from cce.models.embedder import Text
from cce.models.options import Embedding
from cce.records.fields import Path
from cce.records.record import Record

OCCURRENCES = "--context"  # an item has this field while it is worked on


def framed(word: str, template: str | None, prefix: str) -> Text:
    """A compound or a word on its own, as the model reads it."""
    before, _, after = (template or "{}").partition("{}")
    before = prefix + before
    return Text(before + word + after, len(before), len(before) + len(word))


def texts_of(item: Record, options: Embedding, prefix: str = "") -> list[dict[Path, Text]]:
    """For each of an item's sentences, or once if it has none: the text behind each vector."""
    words = {("vectors", role): item[role] for role in ROLES} | _alternatives(item)
    alone = {path: framed(word, options.template, prefix) for path, word in words.items()}
    if OCCURRENCES in item:
        return [alone | _in_place(Occurrence(*at), options, prefix) for at in item[OCCURRENCES]]
    if options.parts == "in-context":
        place = placed(
            [item[role] for role in ROLES], *framed(item["compound"], options.template, "")
        )
        if place.first_end is None:
            raise item.error(f"{quote(item['compound'])} does not show where its parts are")
        alone |= _in_place(place, options, prefix)
    return [alone]


def _in_place(place: Occurrence, options: Embedding, prefix: str) -> dict[Path, Text]:
    spans = {"compound": (place.start, place.end)}
    if options.parts == "in-context" and place.first_end and place.second_start:
        spans |= {
            "c1": (place.start, place.first_end),
            "c2": (place.second_start, place.end),
        }
    text, shift = prefix + place.sentence, len(prefix)
    return {("vectors", role): Text(text, a + shift, b + shift) for role, (a, b) in spans.items()}


def _alternatives(item: Record) -> dict[Path, str]:
    alternatives = item.get("alternatives") or {}
    if not isinstance(alternatives, dict):
        raise item.error(
            'alternatives must give texts by name, as in {"gloss": "a store for books"}'
        )
    texts: dict[Path, str] = {}
    for name, text in alternatives.items():
        if name in METHODS:
            raise item.error(f"an alternative cannot be named {quote(name)}, as a method is")
        if text is not None and tidy(str(text)):
            texts["predicted", name] = tidy(str(text))
    return texts


def distinct_texts(items: Iterable[Record], options: Embedding, prefix: str) -> Iterator[Text]:
    """Each text that the items need a vector for, once."""
    every = (paths for item in items for paths in texts_of(item, options, prefix))
    yield from dict.fromkeys(text for paths in every for text in paths.values())
