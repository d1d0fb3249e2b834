"""The options of the commands that summarise. This module imports nothing heavy."""

from collections.abc import Iterable

from cce.compounds.options import ComposeOptions, EmbedOptions, NeighboursOptions, ScoreOptions
from cce.options import Options, flag, group, option, seed
from cce.records import options as rows
from cce.values import NAMES, choice, text, whole

_FIELD = text("FIELD")


class CheckOptions(Options):
    """The options of `check`: those of its three stages."""

    embed: EmbedOptions = group(
        EmbedOptions, without=["dry_run", "list_texts", "shard", "keep_unknown"]
    )
    compose: ComposeOptions = group(ComposeOptions)
    score: ScoreOptions = group(ScoreOptions)
    nearest: NeighboursOptions = group(NeighboursOptions)
    neighbours: bool = flag("Add the nearest words, and their density.")
    summary: bool = flag("Write what `cce jsdiv` would.")

    def idle(self) -> dict[str, Iterable[str]]:
        """A summary has no place for an item's neighbours."""
        return {
            "needs --neighbours": () if self.neighbours else ["top"],
            "does not apply to --summary": ["neighbours"] * self.summary,
        }


class JsdivOptions(Options):
    """The options of `jsdiv`."""

    by: tuple[str, ...] = option((), NAMES, "Split further by these fields.")
    against: str | None = option(
        None, text("METHOD"), "The method that `gain` is measured from. [default: mean]"
    )
    against_model: str | None = option(
        None, text("MODEL"), "Add a paired test of log rank against this model."
    )
    bins: int = option(50, whole(2, 100_000), "Bins of the histograms.")
    baseline_size: int | None = option(
        None, whole(1), "Sample this many baseline values. [default: all]"
    )
    seed: int = seed()
    partial: bool = rows.partial()


class CorrelateOptions(Options):
    """The options of `correlate`."""

    field: str = option("cosine", _FIELD, "The score to correlate.")
    others: tuple[str, ...] = option(
        (), NAMES, "Only these columns. [default: every numeric one]", keyword="with_"
    )
    spearman: bool = flag("Rank correlation, in place of Pearson's.")
    partial: bool = rows.partial()


class AccuracyOptions(Options):
    """The options of `accuracy`."""

    field: str | None = option(
        None, _FIELD, "The value to compare. [default: adjusted, else surprisal]"
    )
    label: str | None = option(
        None, _FIELD, "True for a pair's expected member. [default: combinatory, else good]"
    )
    pair_by: tuple[str, ...] = option(
        ("pair",), NAMES._replace(repeats=None), "The fields that name a pair. [default: pair]"
    )
    by: str | None = option(
        None, _FIELD, "The field that names the condition. [default: condition]"
    )
    expect: str = option(
        "lower",
        choice("direction", ["lower", "higher"]),
        "The value that the expected member should have.",
    )
    log: bool = flag("Take the logarithm of each value before repeats are averaged.")
    skip_invalid: bool = rows.skip_invalid()
    partial: bool = rows.partial()
