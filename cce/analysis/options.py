"""The options of the commands that summarise. This module imports nothing heavy."""

from collections.abc import Iterable

from cce.compounds.options import ComposeOptions, EmbedOptions, NeighboursOptions, ScoreOptions
from cce.datasets.options import Joining
from cce.options import Options, flag, group, option, refuse_any, seed
from cce.records import options as rows
from cce.values import NAMES, TEXTS, choice, text, whole

_FIELD = text("FIELD")


class CheckOptions(Options):
    """The options of `check`: those of its three stages."""

    embed: EmbedOptions = group(
        EmbedOptions, without=["dry_run", "list_texts", "shard", "keep_unknown", "seed"]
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

    fields: tuple[str, ...] = option(
        ("cosine",), NAMES, "The scores to correlate. [default: cosine]", keyword="field"
    )
    others: tuple[str, ...] = option(
        (), NAMES, "Only these columns. [default: every numeric one]", keyword="with_"
    )
    spearman: bool = flag("Rank correlation, in place of Pearson's.")
    by: tuple[str, ...] = option((), NAMES, "Split further by these fields.")
    control: tuple[str, ...] = option(
        (), NAMES, "Give the partial correlation, with these held constant, and delta_ll."
    )
    cluster: tuple[str, ...] = option(
        (),
        NAMES,
        "One or two fields whose values mark the rows that are not independent. [default: c1,c2, "
        "or else the stimulus]",
    )
    against_model: str | None = option(
        None, text("MODEL"), "Test each correlation's difference from this model's."
    )
    best_layer: bool = flag("Choose the layer on some items, and score it on the others.")
    combine: bool = flag("Fit the fields together on some items, and score that on the others.")
    joining: Joining = group(Joining)
    seed: int = seed()
    partial: bool = rows.partial()

    @property
    def holds_out(self) -> bool:
        """Whether anything is fitted or chosen."""
        return self.best_layer or self.combine

    def check(self) -> None:
        """Refuse a column in two roles."""
        twice = min({*self.fields, *self.others}.intersection(self.control), default="")
        refuse_any(
            {
                "--combine needs two fields or more in --field": (
                    self.combine and len(self.fields) < 2
                ),
                "--cluster takes one or two fields": len(self.cluster) > 2,
                f"{twice} is both correlated and a --control": twice,
            }
        )

    def idle(self) -> dict[str, Iterable[str]]:
        """Only folds are drawn at random."""
        return {"needs --best-layer or --combine": () if self.holds_out else ["seed"]}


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
    against_model: str | None = option(
        None, text("MODEL"), "Add McNemar's exact test against this model."
    )
    skip_invalid: bool = rows.skip_invalid()
    partial: bool = rows.partial()


class Design(Options):
    """The columns that lay out an experiment."""

    item: tuple[str, ...] = option(
        (), NAMES._replace(metavar="COLUMN"), "It names each item. [default: item or item_number]"
    )
    condition: tuple[str, ...] = option(
        (),
        NAMES._replace(metavar="COLUMN"),
        "It names each condition; the levels of several are joined by _. [default: condition or "
        "condition_name]",
    )


class ContrastOptions(Options):
    """The options of `contrast`."""

    design: Design = group(Design)
    tests: tuple[str, ...] = option(
        (),
        TEXTS._replace(metavar="'A - B'"),
        "A weighted sum of conditions; repeat it for several. [default: each condition's mean]",
        keyword="test",
    )
    field: str = option("surprisal", _FIELD, "The value to compare.")
    by: tuple[str, ...] = option((), NAMES, "Split further by these fields, such as the region.")
    against_model: str | None = option(
        None, text("MODEL"), "Test each effect's difference from this model's."
    )
    skip_invalid: bool = rows.skip_invalid()
    partial: bool = rows.partial()

    def check(self) -> None:
        """Refuse a column in two roles."""
        roles = [*self.design.item, *self.design.condition, *self.by, self.field]
        twice = next((name for name in roles if roles.count(name) > 1), None)
        refuse_any({f"{twice} can be only one of --item, --condition, --by and --field": twice})
