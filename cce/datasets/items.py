"""Items: a compound and its two constituents, from a table or from entries as people type them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from itertools import count, takewhile

from cce.datasets.entries import SEPARATORS, Parts, has_tags, split_entry, without_tags
from cce.datasets.options import BRANCHINGS, Splitting
from cce.messages import Error, note, quote
from cce.records.earlier import set_aside_quietly
from cce.records.fields import fold
from cce.records.numbers import looks_like_number
from cce.records.record import Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper
from cce.scripts import gap_between
from cce.word_forms import base_language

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
_HEAD_FINAL = "af da de en et fi hu is ja ko nb nl nn no sv tr zh".split()
# Words that end a sheet of numbers. The second kind are compounds too.
_SUMMARIES = "total totals sum mean means average avg median sd std count summe gesamt".split()
_MAYBE_SUMMARIES = ("grand total", "subtotal", "overall")


def tidy(text: str) -> str:
    """The text with single spaces, and its accents composed as most keyboards give them."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def to_items(records: Iterable[Record], splitting: Splitting, skipper: Skipper) -> Iterator[Record]:
    """Each record with its `compound`, `c1` and `c2`."""
    maker = _ItemMaker(splitting)
    yield from skipper.map(maker.item, records)
    if unused := splitting.given & _APPLIES_TO.keys() - maker.used:
        raise Error(f"--{min(unused)} is for {_APPLIES_TO[min(unused)]}, and there are none")


_APPLIES_TO = {
    "split": "entries without c1 and c2",
    "joiner": "rows of c1 and c2 with no compound",
    "branching": "rows with a third part in c3",
}


class _ItemMaker:
    def __init__(self, splitting: Splitting) -> None:
        self._splitting = splitting
        self.used: set[str] = set()
        self._has_swapped = False
        self._previous = ""

    def item(self, record: Record) -> Record:
        cells = {name: record[name] for name in _further_columns(tuple(record))}
        further = [name for name, cell in cells.items() if isinstance(cell, str) and cell.strip()]
        compound, c1, c2, *others = self._texts(record, further)
        if c1 and c2 and others:
            parts = self._branched(record, compound, [c1, c2, *others])
            record = set_aside_quietly(record, frozenset(["c1", "c2", *map(fold, further)]))
        elif c1 and c2:
            parts = self._given(record, compound, c1, c2)
        elif not compound:
            raise record.error("an item needs a compound, or both c1 and c2")
        elif "c1" in record and "c2" in record:  # such as a row of totals
            raise record.error(f"{quote(compound)} has no {'c2' if c1 else 'c1'}")
        else:
            parts = self._split(record, compound)
        self._previous = parts.compound
        named = dict(zip(ROLES, parts, strict=False))
        item = Record(named | record | named, record.where)
        if parts.guessed:
            item["split_guessed"] = True
        if parts.bracketing:
            item = set_aside_quietly(item, frozenset(["bracketing"]))
            item["bracketing"] = parts.bracketing
        return item

    def _texts(self, record: Record, further: list[str]) -> list[str]:
        typed = [_cell(record, role) for role in (*ROLES, *further)]
        if self._splitting.strip_tags:
            typed = list(map(without_tags, typed))
        elif tagged := next(filter(has_tags, [typed[0], f"{typed[1]} {typed[2]}"]), None):
            raise record.error(
                f"{quote(tagged)} has part-of-speech tags, which would be embedded; "
                "--strip-tags takes them off"
            )
        return [tidy(text.replace("_", " ")) for text in typed]

    def _joined(self, parts: list[str]) -> str:
        self.used.add("joiner")
        if (joiner := self._splitting.joiner) is not None:
            return joiner.join(parts)
        return reduce(lambda text, part: text + gap_between(text, part) + part, parts)

    def _branched(self, record: Record, compound: str, parts: list[str]) -> Parts:
        """The two constituents of three parts or more, of which one is a compound itself."""
        self.used.add("branching")
        if (side := self._splitting.branching) is None:
            raise record.error(
                f"there is a third part, {quote(parts[2])}; say how the parts are bracketed with "
                "--branching left|right"
            )
        if self._splitting.branching_column:
            side = str(record.require(side, "--branching is left, right or a column")).strip()
        if side.lower() not in BRANCHINGS:
            raise record.error(f"the branching {quote(side)} is neither left nor right")
        is_left = side.lower() == "left"
        inner = parts[:-1] if is_left else parts[1:]
        pattern = ".{0,3}?".join(map(re.escape, inner))  # room for a gap or a linking element
        written = re.search(pattern, compound, re.IGNORECASE)
        whole = written[0] if written else self._joined(inner)
        enclosed = f"[{' '.join(inner)}]"
        return Parts(
            compound or self._joined(parts),
            whole if is_left else parts[0],
            parts[-1] if is_left else whole,
            bracketing=f"{enclosed} {parts[-1]}" if is_left else f"{parts[0]} {enclosed}",
        )

    def _given(self, record: Record, compound: str, c1: str, c2: str) -> Parts:
        if not compound:
            self._check_order(record)
            return Parts(self._joined([c1, c2]), c1, c2)
        for part in (c1, c2):
            if part not in compound and not part.isalpha() and looks_like_number(part):
                raise record.error(
                    f"the number {part} is no part of {quote(compound)}; rename its column, or "
                    "name the parts with --columns"
                )
        if not _second_is_first(compound, c1, c2):
            return Parts(compound, c1, c2)
        if not self._has_swapped:
            note(f"{record.where}: {quote(c2)} is written first in {quote(compound)}, so it is c1")
        self._has_swapped = True
        return Parts(compound, c2, c1)

    def _check_order(self, record: Record) -> None:
        """A modifier comes before its head in some languages only."""
        language = self._splitting.language
        if "c1" in dict(self._splitting.columns) or base_language(language) in _HEAD_FINAL:
            return
        for head in (name for name in record if fold(name) in ("head", "noun")):
            if record[head] == record["c2"]:
                raise Error(
                    f"{record.where}: in --language {language} the head may come first or last; "
                    f"give the written order, as in --columns c1={head},c2=NAME"
                )

    def _split(self, record: Record, entry: str) -> Parts:
        self.used.add("split")
        stands_out = entry[0].isupper() and self._previous.islower()
        word = entry.casefold().rstrip(":")
        if word in _SUMMARIES or (stands_out and word in _MAYBE_SUMMARIES):
            raise record.error(
                f"{quote(entry)} looks like a row of totals; remove it, or mark its parts with +"
            )
        try:
            return split_entry(entry, self._splitting)
        except ValueError as fault:
            raise record.error(f"{quote(entry)} {fault}") from None


@lru_cache(maxsize=256)
def _further_columns(names: tuple[str, ...]) -> list[str]:
    """Those named c3, c4 and so on, for as long as the numbers run."""
    by_fold = {fold(name): name for name in names}
    return [by_fold[name] for name in takewhile(by_fold.__contains__, map("c{}".format, count(3)))]


def _cell(record: Record, role: str) -> str:
    value = record.get(role)
    if isinstance(value, list | dict):
        raise record.error(f"{role} must be text")
    if isinstance(value, bool) or value in ("TRUE", "FALSE"):  # a spreadsheet's doing
        return str(value).lower()
    return "" if value is None else record.short_text(role)


def _second_is_first(compound: str, c1: str, c2: str) -> bool:
    whole, first, second = (SEPARATORS.sub("", text.casefold()) for text in (compound, c1, c2))
    if whole in (first + second, second + first):
        return whole != first + second
    in_order = whole.startswith(first) or whole.endswith(second)
    return not in_order and (whole.startswith(second) or whole.endswith(first))
