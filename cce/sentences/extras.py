"""What a unit gets on request besides its surprisal, and what that is counted in."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from cce.arrays import Floats
from cce.datasets import covariates
from cce.messages import Error
from cce.models.expectations import ENTROPY, RANK, TOP
from cce.models.language_model import LanguageModel
from cce.sentences.options import SurprisalOptions

_NOT_FOR = {
    "covariates": ["sentence", "token"],
    "measures": ["sentence"],
    "top": ["sentence"],
    "lag": ["sentence", "target", "token"],
}


def refuse_for_unit(options: SurprisalOptions, unit: str) -> None:
    """Refuse the options that have nothing to describe at this unit."""
    for name, units in _NOT_FOR.items():
        if getattr(options, name) and unit in units:
            raise Error(f"--{name} does not apply to a {unit}; give --unit word")
    if options.per and unit in (options.per, "token" if options.per == "word" else None):
        raise Error(f"--per {options.per} has nothing to divide at --unit {unit}")


def _lagged(options: SurprisalOptions) -> list[str]:
    return ["surprisal", *covariates.NAMES * options.covariates]


def added_fields(options: SurprisalOptions) -> list[str]:
    """The fields that these options add to a record."""
    lags = (f"{name}_lag{n + 1}" for name in _lagged(options) for n in range(options.lag or 0))
    top = ["top"] * bool(options.top)
    return [*sorted(options.measures), *top, *covariates.NAMES * options.covariates, *lags]


class Extras:
    """Those of one model."""

    def __init__(self, model: LanguageModel, options: SurprisalOptions) -> None:
        self._options, self._spell = options, cache(model.spell)
        self._covariates = covariates.Covariates(options.language) if options.covariates else None
        self.settings = {
            "per": options.per,
            "in": "nats" if options.nats else None,
            "adds": ":".join(added_fields(options)) or None,
        }

    def scaled(self, bits: float | None, text: str, tokens: int) -> float | None:
        """A sum over so many tokens of a text, in the unit that was asked for."""
        per = self._options.per
        length = (
            1
            if per is None
            else tokens
            if per == "token"
            else len(text.split() if per == "word" else text)
        )
        if bits is None or not length:
            return None
        return bits * (math.log(2) if self._options.nats else 1) / length

    def of(self, text: str, columns: Floats | None) -> dict[str, Any]:
        """For a unit with this text, given the model's scores at its first token."""
        options = self._options
        fields: dict[str, Any] = dict.fromkeys(
            [*sorted(options.measures), *["top"] * bool(options.top)]
        )
        if fields and columns is not None and not math.isnan(columns[0]):
            if "entropy" in fields:
                fields["entropy"] = float(columns[ENTROPY]) / (1 if options.nats else math.log(2))
            if "rank" in fields:
                fields["rank"] = int(columns[RANK])
            if "top" in fields:
                pairs = zip(*columns[TOP:].reshape(2, -1).tolist(), strict=True)
                fields["top"] = [
                    {"token": self._spell(int(token)), "token_id": int(token), "probability": p}
                    for token, p in pairs
                    if p
                ]
        return fields | self._covariates.of(text) if self._covariates else fields

    def add_lags(self, results: Sequence[dict[str, Any]]) -> None:
        """Give the units of one text the values of those before them."""
        for name in _lagged(self._options):
            for lag in range(1, 1 + (self._options.lag or 0)):
                for index, fields in enumerate(results):
                    fields[f"{name}_lag{lag}"] = (
                        results[index - lag][name] if index >= lag else None
                    )
