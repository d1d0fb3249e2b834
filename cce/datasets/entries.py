"""An entry as people type it: where it splits, and the tags that a corpus left on it."""

import re
from itertools import accumulate
from typing import NamedTuple

from cce.datasets.closed import as_words, guess_cut
from cce.datasets.options import Splitting
from cce.messages import quote
from cce.scripts import is_unspaced

_HYPHENS = "\u2010\u2011-"
SEPARATORS = re.compile(f"[\\s_\u30fb{_HYPHENS}]+")  # with the Japanese middle dot
_FULL_WIDTH_MARKS = str.maketrans("\uff0b\uff3b\uff3d", "+[]")
# Universal Dependencies' and the Penn Treebank's tags for content words, and the one-letter kinds.
_LONG_TAG = r"[_/|](?:NOUN|PROPN|ADJ|VERB|ADV|NNP?S?|JJ[RS]?|VB[DGNPZ]?|RB)|-[nj]"
_TAG = re.compile(rf"(?<=\w)(?:{_LONG_TAG}|[-_/.][njvar]|[_/][NJVAR])(?=$|[\s_+])")
_ENDS_IN_LONG_TAG = re.compile(rf"\w(?:{_LONG_TAG})$")


class Parts(NamedTuple):
    """A compound and its constituents, and whether a word list had a say in them."""

    compound: str
    c1: str
    c2: str
    guessed: bool = False
    bracketing: str | None = None  # of three parts or more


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
        raise ValueError("must have one +, or brackets, as in [tooth+brush]+holder")
    return pluses[0] if pluses else None


def split_entry(entry: str, splitting: Splitting = Splitting()) -> Parts:  # noqa: B008
    """Split a tidy entry. A ValueError says why it cannot be done."""
    if not splitting.split:
        entry = entry.translate(_FULL_WIDTH_MARKS) if is_unspaced(entry) else entry
    is_bracketed = not splitting.split and ("[" in entry or "]" in entry)
    parts = _by_brackets(entry, splitting) if is_bracketed else _by_marks(entry, splitting)
    if not is_unspaced(entry):
        return parts
    compound, c1, c2 = map(_without_spaces, parts[:3])
    return parts._replace(compound=compound, c1=c1, c2=c2)


def _without_spaces(text: str) -> str:
    """In a script without spaces, one is typed only to show where the parts are."""
    return re.sub(
        r"(?<=(.)) (?=(.))", lambda gap: "" if all(map(is_unspaced, gap.groups())) else " ", text
    )


def _by_brackets(entry: str, splitting: Splitting) -> Parts:
    """Split at the one place that no bracket encloses."""
    depths = list(accumulate({"[": 1, "]": -1}.get(character, 0) for character in entry))
    if depths[-1] or min(depths) < 0:
        raise ValueError("has a bracket without its partner")
    if entry[0] == "[" and depths.index(0) == len(entry) - 1:
        return split_entry(entry[1:-1].strip(), splitting)
    outside = "".join(" " if depth else c for c, depth in zip(entry, depths, strict=True))
    ends = [part.end() for part in re.finditer(rf"]|[^]\s_+{_HYPHENS}]+", outside)]
    if len(ends) != 2:
        raise ValueError("must have two parts outside its brackets, as in '[tooth brush] holder'")
    sides = (entry, entry[: ends[0]], entry[ends[0] :])
    compound, left, right = (" ".join(re.sub(r"[][+]", "", side).split()) for side in sides)
    return _marked(compound, left, right, splitting)._replace(bracketing=entry)


def _marked(compound: str, left: str, right: str, splitting: Splitting) -> Parts:
    typed = [part.strip(" " + _HYPHENS) for part in (left, right)]
    if not all(typed):
        raise ValueError("must have a part on each side of its mark")
    is_closed = compound == "".join(typed) and compound.isalpha()
    c1, c2 = as_words(typed[0], typed[1], splitting.language) if is_closed else typed
    return Parts(compound, c1, c2, guessed=c1 != typed[0])


def _by_marks(entry: str, splitting: Splitting) -> Parts:
    if plus := _marking_plus(entry, splitting):
        left, right = entry[: plus.start()], entry[plus.end() :]
        return _marked(" ".join((left + right).split()), left, right, splitting)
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
    cut = guess_cut(entry, splitting.language)
    return Parts(entry, *as_words(entry[:cut], entry[cut:], splitting.language), guessed=True)
