"""All that decided a record's numbers. It prints as `stage:key=value,...|stage:...`."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from cce.messages import Error

BY_CONTENT = "content@"  # opens the name of a model that is known by its files' digest
_PRINTED_STEP = re.compile(
    "(embed|compose|score|neighbours|jsdiv|correlate|surprisal|retention|accuracy|contrast):"
    r"([a-z_]+=[^\s,]*(?:,[a-z_]+=[^\s,]*)*)"
)


class Step(NamedTuple):
    """One stage that has run, with its settings."""

    stage: str
    settings: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        pairs = (f"{key}={quote(value, safe='/@:{}')}" for key, value in self.settings)
        return f"{self.stage}:{','.join(pairs)}"


@dataclass(frozen=True)
class Signature:
    """The steps that made a record. Any text of a user's own in the field is kept among them."""

    parts: tuple[Step | str, ...] = ()

    @classmethod
    def of(cls, record: Mapping[str, Any], field: str = "signature") -> Signature:
        """The signature that a record holds, which is empty if it holds none."""
        return cls.read(record.get(field))

    @staticmethod
    def read(printed: object) -> Signature:
        """Undo `str`. This is the only code that looks into a signature's text."""
        return _read(str(printed or ""))

    def __str__(self) -> str:
        return self._printed

    @cached_property
    def _printed(self) -> str:
        return "|".join(map(str, self.parts))

    def then(self, stage: str, settings: Mapping[str, object]) -> Signature:
        """With one more step. Settings that are None do not apply, and are left out."""
        applied = tuple((key, str(value)) for key, value in settings.items() if value is not None)
        return Signature((*self.parts, Step(stage, applied)))

    def without(self, *stages: str) -> Signature:
        """With the steps of these stages left out."""
        return _without(self, stages)

    @cached_property
    def settings(self) -> dict[str, dict[str, str]]:
        """Those of each stage that has run, in order."""
        return {part.stage: dict(part.settings) for part in self.parts if isinstance(part, Step)}

    @cached_property
    def stages(self) -> tuple[str, ...]:
        """The stages that have run, in order."""
        return tuple(self.settings)

    @cached_property
    def unit(self) -> str | None:
        """What one record of sentences stands for: a target, sentence, region, word or token."""
        if "retention" in self.settings:
            return "word"
        return self.settings.get("surprisal", {}).get("unit")

    @property
    def is_of_one_word(self) -> bool:
        """Whether a record stands for a region, word or token, and not for a whole stimulus."""
        return self.unit in ("region", "word", "token")

    @cached_property
    def scale(self) -> str:
        """What a surprisal is counted in, such as "nats per word"."""
        settings = self.settings.get("surprisal", {})
        per = f" per {settings['per']}" if "per" in settings else ""
        return settings.get("in", "bits") + per

    @cached_property
    def optional_fields(self) -> tuple[str, ...]:
        """Those that `surprisal` wrote because it was asked to."""
        added = self.settings.get("surprisal", {}).get("adds", "")
        return tuple(filter(None, added.split(":")))

    @cached_property
    def reads_only_backwards(self) -> bool:
        """Whether a word's surprisal depends on nothing that follows it."""
        return self.settings.get("surprisal", {}).get("scoring") in ("causal", "decoder")

    @cached_property
    def language(self) -> str | None:
        """The items' language, as the latest stage to be told of one had it."""
        told = (settings.get("language") for settings in reversed(self.settings.values()))
        return next(filter(None, told), None)

    @cached_property
    def embedding(self) -> dict[str, str]:
        """The settings that decided the vectors."""
        return {k: v for k, v in self.settings.get("embed", {}).items() if k != "language"}

    @cached_property
    def model_content(self) -> str | None:
        """The digest that stands for a local model or a file of vectors."""
        models = (settings.get("model", "") for settings in self.settings.values())
        return next((model for model in models if model.startswith(BY_CONTENT)), None)


@lru_cache(maxsize=1024)
def _read(printed: str) -> Signature:
    def step(text: str) -> Step | str:
        if not (found := _PRINTED_STEP.fullmatch(text)):
            return text
        pairs = (pair.partition("=") for pair in found[2].split(","))
        return Step(found[1], tuple((key, unquote(value)) for key, _, value in pairs))

    return Signature(tuple(map(step, printed.split("|"))) if printed else ())


@lru_cache(maxsize=1024)
def _without(signature: Signature, stages: tuple[str, ...]) -> Signature:
    kept = (part for part in signature.parts if isinstance(part, str) or part.stage not in stages)
    return Signature(tuple(kept))


def refuse_mixed_scales(signatures: Iterable[Signature], what: str) -> None:
    """Refuse to set surprisals side by side that are counted differently."""
    scales = sorted({each.scale for each in signatures if "surprisal" in each.settings})
    if len(scales) > 1:
        raise Error(
            f"{what} would mix {' and '.join(scales)}; score all with the same --per and --nats"
        )


def digest(parts: Iterable[object]) -> str:
    """Twelve hexadecimal digits that stand for these values."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(ascii(part).encode() + b"\n")
    return hashed.hexdigest()[:12]
