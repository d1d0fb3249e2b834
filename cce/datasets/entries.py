"""An entry as people type it: where it splits, and the tags that a corpus left on it."""

import re
from typing import NamedTuple

from cce.datasets.options import Splitting
from cce.messages import Error, quote

_HYPHENS = "\u2010\u2011-"
SEPARATORS = re.compile(f"[\\s_{_HYPHENS}]+")
# Universal Dependencies' and the Penn Treebank's tags for content words, and the one-letter kinds.
_LONG_TAG = r"[_/|](?:NOUN|PROPN|ADJ|VERB|ADV|NNP?S?|JJ[RS]?|VB[DGNPZ]?|RB)|-[nj]"
_TAG = re.compile(rf"(?<=\w)(?:{_LONG_TAG}|[-_/.][njvar]|[_/][NJVAR])(?=$|[\s_+])")
_ENDS_IN_LONG_TAG = re.compile(rf"\w(?:{_LONG_TAG})$")


class Parts(NamedTuple):
    """A compound and its constituents, and whether word frequencies chose the split."""

    compound: str
    c1: str
    c2: str
    guessed: bool = False


def has_tags(entry: str) -> bool:
    """One short tag is not enough: vitamin-a has none."""
    entry = entry.strip()
    ends = [tag.end() for tag in _TAG.finditer(entry)]
    return len(entry) in ends and (len(ends) > 1 or bool(_ENDS_IN_LONG_TAG.search(entry)))


def without_tags(entry: str) -> str:
    """The entry with its part-of-speech tags taken off."""
    return _TAG.sub("", entry)


def _marking_plus(entry: str, splitting: Splitting) -> re.Match[str] | None:
    """The + that says where to split. Any other is text, as in Disney+ subscription."""
    pluses = list(re.finditer(r"(?<= )\+(?= )", entry)) if "+" in entry else []
    if "+" in entry and not pluses and not (splitting.split and " " in entry):
        pluses = list(re.finditer(r"\+", entry))
        if " +" in entry or "+ " in entry:
            raise ValueError(
                "has a + that may be text or a mark; a mark has a space on both sides or on "
                "neither, and --split first|last keeps any other as text"
            )
    if len(pluses) > 1:
        raise ValueError("must have one + with a part on each side")
    return pluses[0] if pluses else None


def split_entry(entry: str, splitting: Splitting = Splitting()) -> Parts:  # noqa: B008
    """Split a tidy entry. A ValueError says why it cannot be done."""
    if plus := _marking_plus(entry, splitting):
        left, right = entry[: plus.start()], entry[plus.end() :]
        c1, c2 = (part.strip(" " + _HYPHENS) for part in (left, right))
        if not c1 or not c2:
            raise ValueError("must have one + with a part on each side")
        return Parts(" ".join((left + right).split()), c1, c2)
    gaps = [gap for gap in SEPARATORS.finditer(entry) if gap.start() and gap.end() < len(entry)]
    if splitting.split:
        gaps = [gap for gap in gaps if " " in gap[0]] or gaps
        if not gaps:
            raise ValueError(
                "is one word, and --split guesses nothing; mark its parts, as in book+store"
            )
        gaps = gaps[:1] if splitting.split == "first" else gaps[-1:]
    if len(gaps) > 1:
        last = gaps[-1]
        mark = " + " if last[0] == " " else last[0] + "+"
        example = entry[: last.start()] + mark + entry[last.end() :]
        raise ValueError(
            f"can be split in {len(gaps)} places; mark one, as in {quote(example)}, or use "
            "--split first|last"
        )
    if gaps:
        return Parts(entry, entry[: gaps[0].start()], entry[gaps[0].end() :])
    cut = _guess_cut(entry, splitting.language)
    return Parts(entry, entry[:cut], entry[cut:], guessed=True)


def _guess_cut(word: str, language: str) -> int:
    """The cut into the two most frequent words, of three letters or more if there are such."""
    from wordfreq import zipf_frequency

    for shortest in (3, 2) if len(word) <= 100 else ():
        try:
            scores = {
                cut: (zipf_frequency(word[:cut], language), zipf_frequency(word[cut:], language))
                for cut in range(shortest, len(word) - shortest + 1)
            }
        except (LookupError, ValueError, ImportError):
            raise Error(
                f"there is no word list to split by for --language {language}; mark the "
                "parts with +"
            ) from None
        if known := {cut: sum(pair) for cut, pair in scores.items() if all(pair)}:
            return max(known, key=known.__getitem__)
    raise ValueError(
        "is not made of two known words; mark its parts, as in book+store "
        "(--split first|last cuts a longer phrase at a space)"
    )
