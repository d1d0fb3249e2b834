"""Items: a compound and its two constituents, from a table or from entries as people type them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cce.datasets.options import Splitting
from cce.messages import CceError, note, quote
from cce.streams.records import Record, Skipper
from cce.streams.shapes import Shape

ROLES = ("compound", "c1", "c2")
ITEMS = Shape(
    needs=(("compound",), ("c1", "c2")),
    remedy="name the columns, as in --columns compound=NAME or --columns c1=1,c2=2 --no-header",
    names=("alternatives",),
    aliases={
        "compound": ("stim", "phrase", "compounds", "phrases"),
        "c1": ("modifier", "left", "adjective"),
        "c2": ("head", "right", "noun"),
    },
    line_field="compound",
)
_HYPHENS = "\u2010\u2011-"
SEPARATORS = re.compile(f"[\\s_{_HYPHENS}]+")


class Parts(NamedTuple):
    compound: str
    c1: str
    c2: str
    guessed: bool = False


def tidy(text: str) -> str:
    """The text with single spaces, and its accents composed as most keyboards give them."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def to_items(records: Iterable[Record], splitting: Splitting, skipper: Skipper) -> Iterator[Record]:
    has_swapped = False

    def to_item(record: Record) -> Record:
        nonlocal has_swapped
        compound, c1, c2 = (_text(record, role) for role in ROLES)
        if c1 and c2:
            parts = Parts(compound or c1 + splitting.joiner + c2, c1, c2)
            if compound and _second_is_first(compound, c1, c2):
                parts = Parts(compound, c2, c1)
                if not has_swapped:
                    note(
                        f"{record.where}: {quote(c2)} is written first in {quote(compound)}, "
                        "so it is c1"
                    )
                has_swapped = True
        elif not compound:
            raise record.error("an item needs a compound, or both c1 and c2")
        elif "c1" in record and "c2" in record:  # such as a row of totals
            raise record.error(f"{quote(compound)} has no {'c2' if c1 else 'c1'}")
        else:
            try:
                parts = split_entry(compound, splitting)
            except ValueError as fault:
                raise record.error(f"{quote(compound)} {fault}") from None
        named = dict(zip(ROLES, parts, strict=False))
        item = Record(named | record | named, record.where)
        if parts.guessed:
            item["split_guessed"] = True
        return item

    return skipper.map(to_item, records)


def _text(record: Record, role: str) -> str:
    value = record.get(role)
    if isinstance(value, list | dict):
        raise record.error(f"{role} must be text")
    if isinstance(value, bool) or value in ("TRUE", "FALSE"):  # a spreadsheet's doing
        return str(value).lower()
    return "" if value is None else tidy(str(value).replace("_", " "))


def _second_is_first(compound: str, c1: str, c2: str) -> bool:
    whole, first, second = (SEPARATORS.sub("", text.casefold()) for text in (compound, c1, c2))
    if whole in (first + second, second + first):
        return whole != first + second
    in_order = whole.startswith(first) or whole.endswith(second)
    return not in_order and (whole.startswith(second) or whole.endswith(first))


def split_entry(entry: str, splitting: Splitting = Splitting()) -> Parts:  # noqa: B008
    """Split a tidy entry. A ValueError says why it cannot be done."""
    if "+" in entry:
        left, _, right = entry.partition("+")
        c1, c2 = (part.strip(" " + _HYPHENS) for part in (left, right))
        if "+" in right or not c1 or not c2:
            raise ValueError("must have one + with a part on each side")
        return Parts(tidy(left + right), c1, c2)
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
            raise CceError(
                f"there is no word list to split by for --language {language}; mark the "
                "parts with +"
            ) from None
        if known := {cut: sum(pair) for cut, pair in scores.items() if all(pair)}:
            return max(known, key=known.__getitem__)
    raise ValueError(
        "is not made of two known words; mark its parts, as in book+store "
        "(--split first|last cuts a longer phrase at a space)"
    )
