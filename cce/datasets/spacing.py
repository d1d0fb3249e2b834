"""What stands between the words of a text, as a person would write it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from cce.scripts import is_unspaced

_Side = Literal["opening", "closing", "free"]
_STOPS = ".,;:!?%\u2026\u060c\u061b\u061f\u06d4\u0964\u0965"  # with Arabic's and Devanagari's
_QUOTES = (
    dict.fromkeys('"\u201c\u201d\u201e', "double")
    | dict.fromkeys("'`\u2018\u2019\u201a", "single")
    | dict.fromkeys("\u00ab\u00bb", "angle")
)
_CURRENCIES = "$\u00a3\u00a5"
_CLITIC = re.compile("(n't|'(s|t|d|m|re|ve|ll))[.,;:!?]*")
_ELIDED = re.compile("([cdjlmnst]|un|(jus|lors|puis)?qu|(a|da|de|ne|que|su)ll|quest)'")


class Chars(NamedTuple):
    """A stretch of a text, as the bounds of a slice."""

    start: int
    end: int


def tidy(text: str) -> str:
    """The text with single spaces and composed accents, and each line break inside it as \\n."""
    lines = unicodedata.normalize("NFC", text).strip().splitlines()
    return "\n".join(" ".join(line.split()) for line in lines)


def join(
    pieces: Sequence[str], joiner: str | None = None, after: str = ""
) -> tuple[str, list[Chars]]:
    """One text of pieces that are not blank, `after` any other, and the place of each piece."""
    first = 1 if after.strip() else 0
    if first + len(pieces) == 1:
        alone = tidy(pieces[0])
        return alone, [Chars(0, len(alone))]
    typed = [after, *pieces] if first else pieces
    tidied = list(map(tidy, typed))
    gaps = _gaps(tidied)
    if joiner is not None:
        gaps[first:] = [joiner] * (len(pieces) - 1)
    text, places, length = [], [], 0
    for piece, breaks, gap in zip(tidied, _line_breaks(typed), ["", *gaps], strict=True):
        text.append((breaks or gap) + piece)
        length += len(text[-1])
        places.append(Chars(length - len(piece), length))
    return "".join(text), places[first:]


def _line_breaks(pieces: Sequence[str]) -> Iterator[str]:
    """Those that were typed before each piece."""
    yield ""
    for before, piece in pairwise(pieces):
        blank = before[len(before.rstrip()) :] + piece[: len(piece) - len(piece.lstrip())]
        yield "\n" * (len(f"{blank}.".splitlines()) - 1)


def _gaps(pieces: Sequence[str]) -> list[str]:
    """A space or nothing, between each piece and the next."""
    by_piece = [piece.split() for piece in pieces]
    words = [word for own in by_piece for word in own]
    sides = list(_sides(words))
    unspaced = list(map(is_unspaced, words))
    # A Latin name stands unspaced in Chinese, but a Chinese word is spaced in English.
    enough = 1 if 2 * sum(unspaced) > len(words) else 2
    return [
        ""
        if sides[seam - 1][1] == "opening"
        or sides[seam][0] == "closing"
        or unspaced[seam - 1] + unspaced[seam] >= enough
        else " "
        for seam in accumulate(map(len, by_piece[:-1]))
    ]


def _sides(words: Sequence[str]) -> Iterator[tuple[_Side, _Side]]:
    """What each word starts with and ends with."""
    open_quotes: set[str] = set()
    possessives = _possessives(words)

    def side_of(mark: str, index: int) -> _Side:
        if kind := _QUOTES.get(mark):
            only_closes = mark in "\u201d\u2019" or index in possessives or index == len(words) - 1
            if kind in open_quotes or only_closes:
                open_quotes.discard(kind)
                return "closing"
            open_quotes.add(kind)
            return "opening"
        if mark in _STOPS or unicodedata.category(mark) == "Pe":
            return "closing"
        return "opening" if mark in "\u00bf\u00a1" or unicodedata.category(mark) == "Ps" else "free"

    for index, (word, following) in enumerate(pairwise([*words, ""])):
        plain = word.lower().replace("\u2019", "'")
        is_price = word in _CURRENCIES and following[:1].isdigit()
        if word.isalnum():
            yield "free", "free"
        elif _CLITIC.fullmatch(plain):
            yield "closing", "free"
        elif is_price or (_ELIDED.fullmatch(plain) and "single" not in open_quotes):
            yield "free", "opening"
        elif not any(map(str.isalnum, word)):
            # Treebanks spell a double quotation mark with two single ones.
            marks = word.replace("``", "\u201c").replace("''", "\u201d")
            own = [side_of(mark, index) for mark in marks]
            yield own[0], own[-1]
        else:
            if kind := _QUOTES.get(word.lstrip("([")[0]):
                open_quotes.add(kind)
            open_quotes.discard(_QUOTES.get(word.rstrip(_STOPS + ")]")[-1], ""))
            yield "free", "free"


def _possessives(words: Sequence[str]) -> set[int]:
    """The lone apostrophes after an s, unless the next lone one can only close a quotation."""
    lone = [index for index, word in enumerate(words) if word == "'" and index]
    after_s = [words[index - 1].endswith("s") for index in lone]
    return {
        index for index, both in zip(lone, pairwise([*after_s, True]), strict=True) if all(both)
    }
