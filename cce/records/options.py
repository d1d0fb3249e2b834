"""How a run is divided. This module imports nothing heavy."""

from typing import NamedTuple


class Shard(NamedTuple):
    """Part `number` (from 1) of `parts` runs of consecutive rows."""

    number: int = 1
    parts: int = 1

    def rows(self, total: int) -> range:
        return range(total * (self.number - 1) // self.parts, total * self.number // self.parts)
