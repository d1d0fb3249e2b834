"""What a stage does about bad rows and the parts of a run. This module imports nothing heavy."""

from typing import Any, NamedTuple

from cce import values
from cce.messages import quote
from cce.options import flag, option


class Shard(NamedTuple):
    """Part `number` (from 1) of `parts` runs of consecutive rows."""

    number: int = 1
    parts: int = 1

    def rows(self, total: int) -> range:
        """This part's share of so many rows."""
        return range(total * (self.number - 1) // self.parts, total * self.number // self.parts)


def _shard(value: Any) -> Shard:
    if len(numbers := values.parts(value, "/")) != 2:
        raise ValueError(f"{quote(value)} is not I/N")
    number, parts = map(values.integer, numbers)
    if not 1 <= number <= parts:
        raise ValueError("in I/N, I runs from 1 to N")
    return Shard(number, parts)


def shard() -> Any:
    """Declare `--shard`."""
    help = "Do part I of N; join the parts with cat."
    return option(Shard(), values.Value(_shard, "I/N"), help, section="Input")


def skip_invalid() -> Any:
    """Declare `--skip-invalid`."""
    return flag("Drop the rows that cannot be used, and count them.", section="Input")


def partial() -> Any:
    """Declare `--partial`."""
    return flag("Accept a --shard run that lacks some parts.", section="Input")
