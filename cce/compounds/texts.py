"""The texts behind an item's vectors: alone, in a template, or in a sentence."""

import re
from collections.abc import Iterable, Iterator

from cce.compounds.methods.registry import METHODS
from cce.datasets.entries import SEPARATORS
from cce.datasets.items import ROLES, tidy
from cce.messages import quote
from cce.models.embedder import Text
from cce.models.options import Embedding
from cce.records.fields import Path
from cce.records.record import Record

_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\ud7af]")


def framed(word: str, template: str | None, prefix: str) -> Text:
    """A compound or a word on its own, as the model reads it."""
    before, _, after = (template or "{}").partition("{}")
    before = prefix + before
    return Text(before + word + after, len(before), len(before) + len(word))


def texts_of(item: Record, options: Embedding, prefix: str = "") -> dict[Path, Text]:
    """The text behind each of an item's vectors."""
    words = {("vectors", role): item[role] for role in ROLES} | _alternatives(item)
    texts = {path: framed(word, options.template, prefix) for path, word in words.items()}
    if options.context:
        sentence, start, end = _in_context(item, options.context, options.surface)
        texts["vectors", "compound"] = Text(
            prefix + sentence, len(prefix) + start, len(prefix) + end
        )
    return texts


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


def _in_context(item: Record, context: str, surface: str | None) -> Text:
    """The compound where it stands in its sentence, in any case and with any separator."""
    item.require(context, "--context names the column of sentences")
    sentence = tidy(item.short_text(context))
    if surface and surface not in item:
        item.require(surface, "--surface names the column of inflected forms")
    form = tidy(str((surface and item[surface]) or item["compound"]))
    pattern = SEPARATORS.pattern.join(map(re.escape, SEPARATORS.split(form)))
    if not _UNSPACED_SCRIPT.search(form):
        pattern = rf"(?<!\w){pattern}(?!\w)"
    found = list(re.finditer(pattern, sentence, re.IGNORECASE))
    found = [match for match in found if match[0] == form] or found
    if not found:
        raise item.error(
            f"{quote(form)} is not in its sentence; --surface FIELD gives its form there"
        )
    if len(found) > 1:
        raise item.error(f"{quote(form)} occurs {len(found)} times in its sentence")
    return Text(sentence, *found[0].span())


def distinct_texts(items: Iterable[Record], options: Embedding, prefix: str) -> Iterator[Text]:
    """Each text that the items need a vector for, once."""
    texts = (text for item in items for text in texts_of(item, options, prefix).values())
    yield from dict.fromkeys(texts)
