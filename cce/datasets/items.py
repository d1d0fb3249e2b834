"""Items: a compound and its two constituents, from a table or from entries as people type them."""

import unicodedata
from collections.abc import Iterable, Iterator

from cce.datasets.entries import SEPARATORS, Parts, has_tags, split_entry, without_tags
from cce.datasets.options import Splitting
from cce.messages import Error, note, quote
from cce.records.fields import fold
from cce.records.numbers import looks_like_number
from cce.records.record import Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper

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


_APPLIES_TO = {"split": "entries without c1 and c2", "joiner": "rows of c1 and c2 with no compound"}


class _ItemMaker:
    def __init__(self, splitting: Splitting) -> None:
        self._splitting = splitting
        self.used: set[str] = set()
        self._has_swapped = False
        self._previous = ""

    def item(self, record: Record) -> Record:
        compound, c1, c2 = self._texts(record)
        if c1 and c2:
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
        return item

    def _texts(self, record: Record) -> list[str]:
        typed = [_cell(record, role) for role in ROLES]
        if self._splitting.strip_tags:
            typed = list(map(without_tags, typed))
        elif tagged := next(filter(has_tags, [typed[0], f"{typed[1]} {typed[2]}"]), None):
            raise record.error(
                f"{quote(tagged)} has part-of-speech tags, which would be embedded; "
                "--strip-tags takes them off"
            )
        return [tidy(text.replace("_", " ")) for text in typed]

    def _given(self, record: Record, compound: str, c1: str, c2: str) -> Parts:
        if isinstance(third := record.get("c3") or record.get("C3"), str):
            raise record.error(
                f"there is a third part, {quote(third)}, and an item has two; join two of them, "
                "or rename the column c3"
            )
        if not compound:
            self._check_order(record)
            self.used.add("joiner")
            return Parts(c1 + self._splitting.joiner + c2, c1, c2)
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
        if (
            "c1" in dict(self._splitting.columns)
            or language.partition("-")[0].lower() in _HEAD_FINAL
        ):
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
