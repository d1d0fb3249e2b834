"""A model's ONNX copies: when one is worth making, and up to what length it may be used."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import orjson

from cce import cores
from cce.models.huggingface.engines.batching import PACK_TOKENS
from cce.models.huggingface.engines.onnx_engine import VERDICT_FILE, VERSION
from cce.models.huggingface.prepared import is_whole, prepare

if TYPE_CHECKING:
    from cce.models.huggingface.engines.torch_engine import TorchEngine

LONGEST = 1024
# To export this many parameters takes about as long as to start torch once.
_PARAMETERS_A_START = 150_000_000
# ONNX Runtime makes up for the export over this many tokens, whatever the model's size.
_TOKENS_THAT_REPAY = 200_000
# Parameters times tokens: what one core gets through while torch starts on a GPU.
_PARAMETER_TOKENS_A_START = 200_000_000_000


class Checked(NamedTuple):
    """An export that gives torch's results."""

    folder: Path
    pack_tokens: int


class Export:
    """That of one model for one kind of task."""

    def __init__(self, folder: Path, kind: str) -> None:
        self._folder = folder / f"{kind}-{VERSION}"
        self._starts = folder / f"{kind}-starts"
        self._sizes: list[int] = []  # the model's parameters, once for each start
        with suppress(OSError, ValueError):
            self._sizes = list(map(int, self._starts.read_text().split()))
        self._tokens = 0

    def count_start(self, parameters: int) -> None:
        """Note a run that had to start torch."""
        with suppress(OSError), self._starts.open("a") as file:
            file.write(f"{parameters}\n")

    def pays(self, tokens: int) -> bool:
        """Whether it is made or should be, now that so many more tokens are to be read."""
        self._tokens += tokens
        is_due = bool(self._sizes) and len(self._sizes) * _PARAMETERS_A_START >= self._sizes[0]
        return is_due or self._tokens >= _TOKENS_THAT_REPAY or is_whole(self._folder)

    @property
    def beats_a_gpu(self) -> bool:
        """Whether it would read all the tokens so far in the time that torch takes to start."""
        work = _PARAMETER_TOKENS_A_START * cores.usable()
        return bool(self._sizes) and self._tokens * self._sizes[0] <= work

    def checked(self, length: int, plain: Callable[[], TorchEngine]) -> Checked | None:
        """Make it and check it as far as this length needs. None if it cannot serve."""

        def build(folder: Path) -> None:
            from cce.models.huggingface.engines.exporting import export

            export(plain(), folder)
            self.count_start(plain().parameters)

        def check(folder: Path) -> None:
            from cce.models.huggingface.engines.exporting import check_length

            check_length(plain(), self._folder, LONGEST, folder)

        if length > LONGEST:
            return None
        verdict = _verdict(prepare(self._folder, build))
        if verdict["agrees"] and length > PACK_TOKENS:
            long = self._folder.with_name(f"{self._folder.name}-{LONGEST}")
            verdict |= _verdict(prepare(long, check))
        return Checked(self._folder, verdict["pack_tokens"]) if verdict["agrees"] else None


def _verdict(folder: Path) -> dict[str, int]:
    verdict: dict[str, int] = orjson.loads((folder / VERDICT_FILE).read_bytes())
    return verdict
