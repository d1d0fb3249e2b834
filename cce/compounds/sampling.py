"""Drawing each compound's sentences from plain text, in one pass and bounded memory."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick

from cce.compounds.occurrences import Finder, Likeness, Occurrence, spellings
from cce.datasets.items import tidy
from cce.formats.sources import Source
from cce.lemmas import inflections
from cce.messages import progress
from cce.scripts import is_unspaced
from cce.word_forms import base_language

Item = tuple[str, ...]  # a compound and its two parts
REACH = 200  # characters on each side of a compound, past which its sentence is cut
_REACH_BYTES = 4 * REACH
_FOLD = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ-_'\t", b"abcdefghijklmnopqrstuvwxyz    ")
_GAPS = ("  ", "   ", *" \u2009\u202f\u2010\u2011\u2013\u2019")  # as they are after that
_REST_OF_WORD = re.compile(rb"[a-z0-9\x80-\xff]{1,40}")
# A full stop ends a sentence before a space, unless it follows an initial or a title.
_ENDS = re.compile(
    r"[.!?\u3002\uff01\uff1f\u0964\n\r](?:(?<![.!?])|"
    r"(?<!\b[A-Z]\.)(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\bSt\.)(?<!\.\w\.)[\"')\u2019\u201d]*(?=\s))"
)


class Sample(NamedTuple):
    """Each item's sentences, and a digest of the text that they came from."""

    occurrences: dict[Item, list[Occurrence]]
    digest: str


def draw(path: str, items: Sequence[Item], count: int, seed: int, language: str) -> Sample:
    """Up to `count` distinct sentences an item, each as likely as any other.

    Those with the lowest hashes are kept, so no item's draw depends on the others.
    """
    openings = _openings(items, language)
    search, candidates = BytesAhoCorasick(list(openings)), list(openings.values())
    finder, salt = Finder(language), str(seed).encode()
    kept: dict[Item, dict[bytes, Occurrence]] = {item: {} for item in items}
    bars = dict.fromkeys(items, b"\xff" * 9)  # the hash that a sentence must be below
    hashed = hashlib.sha256()

    @lru_cache(maxsize=2**17)
    def possible(index: int, words: bytes) -> list[Item]:
        """Most matches are only the start of other words, and the same ones come again."""
        form = tidy(words.decode(errors="ignore"))
        return [
            item
            for item in candidates[index]
            if is_unspaced(item[0])
            or max(map(len, spellings(item))) > 2
            or finder.find(item, form, Likeness.INFLECTED)
        ]

    with Source(path) as source, progress(path, source.size >> 20) as advance:
        for block in source.text_blocks(advance):
            hashed.update(block)
            folded = _folded(block)
            for index, start, end in search.find_matches_as_indexes(folded, overlapping=True):
                if folded[start - 1 : start].isalnum() and folded[start] < 128:
                    continue
                rest = _REST_OF_WORD.match(folded, end)
                if not (own := possible(index, block[start : rest.end() if rest else end])):
                    continue
                sentence = _sentence(block, start, end)
                lot = hashlib.blake2b(salt + sentence.encode(), digest_size=8).digest()
                for item in (item for item in own if lot < bars[item]):
                    if found := finder.find(item, sentence, Likeness.INFLECTED):
                        kept[item][lot] = found[0]
                        if len(kept[item]) > count:
                            del kept[item][max(kept[item])]
                            bars[item] = max(kept[item])
    drawn = {item: [own[lot] for lot in sorted(own)] for item, own in kept.items()}
    return Sample(drawn, hashed.hexdigest()[:12])


def _folded(text: bytes) -> bytes:
    """As many bytes, in lower case and with spaces between words."""
    return text.translate(_FOLD).replace("\u00a0".encode(), b"  ")


def _sentence(block: bytes, start: int, end: int) -> str:
    """The one around these bytes. One that is very long is cut between words."""
    before = block[max(start - _REACH_BYTES, 0) : start].decode(errors="ignore")[-REACH:]
    after = block[end : end + _REACH_BYTES].decode(errors="ignore")[:REACH]
    opening = max((found.end() for found in _ENDS.finditer(before)), default=None)
    if opening is None:
        opening = before.find(" ") + 1 if len(before) == REACH else 0
    rest = block[start:end].decode(errors="ignore") + after
    if closing := _ENDS.search(rest, len(rest) - len(after)):
        rest = rest[: closing.end()]
    elif len(after) == REACH and " " in after:
        rest = rest.rpartition(" ")[0]
    return tidy(before[opening:] + rest).removeprefix("\ufeff")


def _openings(items: Sequence[Item], language: str) -> dict[bytes, list[Item]]:
    """The folded bytes that an occurrence starts with, and the items that it may then be of."""
    spelled = {item: spellings(item) for item in items}
    words = {word for own in spelled.values() for spelling in own for word in spelling}
    forms = inflections(words.union(item[2].lower() for item in items), base_language(language))

    def starts(item: Item) -> Iterator[str]:
        yield from _cases(item[0])
        second = item[2].lower()
        for first, *others in () if is_unspaced(item[0]) else spelled[item]:
            if others:
                firsts = {*forms[first], first + "s", first + "es"}
                cased = [
                    [c for w in own for c in _cases(w)]
                    for own in (firsts, _stems(forms[others[0]]))
                ]
                yield from map("".join, product(cased[0], _GAPS, cased[1]))
            else:
                head = first.removesuffix(second)
                closed = {head + form for form in forms[second] if head != first}
                yield from (
                    cased for stem in _stems(forms[first] | closed) for cased in _cases(stem)
                )

    openings = defaultdict(list)
    for item in items:
        for start in {_folded(start.encode()) for start in starts(item)}:
            openings[start].append(item)
    return openings


def _stems(forms: set[str]) -> set[str]:
    """A few texts, one of which each form starts with."""
    shortest = min(map(len, forms))
    return {form[:shortest] for form in forms}


def _cases(text: str) -> set[str]:
    return {text} if text.isascii() else {text, text.lower(), text.title(), text.upper()}
