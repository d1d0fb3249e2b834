"""Numbers as people write them, with either decimal mark."""

import math
import re
from array import array
from collections.abc import Callable, Collection
from functools import partial

import numpy as np

MISSING = frozenset(
    {"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", ".", "-", "\u2013", "\u2014"}
)
TRUTHS = {"true": True, "false": False}
INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")
SAY_WHICH = "may mark decimals or thousands; say which with --decimal comma or --decimal point"
_SPACES = " \u00a0\u202f'\u2019"  # which group digits under either decimal mark
_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}


def _number_pattern(mark: str) -> re.Pattern[str]:
    whole = rf"0|[1-9][0-9]{{0,17}}|[1-9][0-9]{{0,2}}(?:[{_GROUPING[mark]}][0-9]{{3}}){{1,5}}"
    point = re.escape(mark)
    # Programs write an exponent with a sign or after a fraction. 12E3 is somebody's code.
    return re.compile(
        rf"(?![0-9]+[eE][0-9])[+\-\u2212]?(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)"
        r"(?:[eE][+-]?[0-9]{1,3})?"
    )


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
_TO_PYTHON = {
    mark: str.maketrans({**dict.fromkeys(_GROUPING[mark]), mark: ".", "\u2212": "-"})
    for mark in ".,"
}


def _parse(mark: str, cell: str) -> float:
    plain = cell.translate(_TO_PYTHON[mark])
    return int(plain) if INTEGER.fullmatch(plain.removeprefix("+")) else float(plain)


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that it allows."""
    values = {mark: _parse(mark, cell) for mark in ".," if _NUMBER[mark].fullmatch(cell)}
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def looks_like_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(readings(cell))


class Numbers:
    """A column's cells, for as long as one decimal mark makes numbers of them all."""

    def __init__(self, checks_merging: bool) -> None:
        self._checks_merging = checks_merging
        self._values = {mark: array("d") for mark in ".,"}
        self._cells = array("q")  # a hash of the cell behind each value
        self._separated: list[str] = []  # the first cell that holds a point or a comma
        self._largest = {True: 0.0, False: 0.0}  # of those with a point, and of the others

    def see(self, cells: Collection[str]) -> bool:
        """Whether they are still numbers."""
        for mark, values in list(self._values.items()):
            if all(map(_NUMBER[mark].fullmatch, cells)):
                own = [float(cell.translate(_TO_PYTHON[mark])) for cell in cells]
                if all(map(math.isfinite, own)):
                    values.extend(own if self._checks_merging else ())
                    continue
            del self._values[mark]
        self._cells.extend(map(hash, cells) if self._checks_merging else ())
        if len(self._values) == 2:
            self._separated = (
                self._separated or sorted(c for c in cells if "." in c or "," in c)[:1]
            )
            for cell in cells:
                size = abs(_parse(".", cell))
                self._largest["." in cell] = max(size, self._largest["." in cell])
        return bool(self._values)

    def doubtful_cell(self, trusts_point: bool) -> str | None:
        """1,234 is always in doubt. So is 1.234 beside 856, or where a point is not trusted."""
        if len(self._values) < 2 or not self._separated:
            return None
        [cell] = self._separated
        is_point_clear = trusts_point and not self._largest[True] < 100 <= self._largest[False]
        return None if is_point_clear and "," not in cell else cell

    def parser(self, mark: str | None) -> Callable[[str], float] | None:
        """None if two different cells would be one number, as the items 1.1 and 1.10 would."""
        chosen = mark if mark in self._values else max(self._values)  # the point, of two
        merges = len(np.unique(self._values[chosen])) < len(np.unique(self._cells))
        return None if merges else partial(_parse, chosen)
