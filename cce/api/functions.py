"""One function a command."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack, overload

from cce.api import keywords
from cce.api.calls import Run, running
from cce.api.documentation import with_keywords
from cce.api.keywords import File, Source

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


def _frame(name: str, source: Source | None, options: object) -> "DataFrame":
    with running():
        return Run(name, source, options).frame()


@with_keywords
def check(source: Source, **options: Unpack[keywords.Check]) -> "DataFrame":
    """Show how far a model's vector of each compound is a function of its parts' vectors.

    This is `embed`, `compose` and `score` in one step, with a row for each item and method. The
    cosine describes the model, and hardly agrees with people's ratings.

    >>> cce.check(["red ball", "hot+dog", "bookstore"], method="add")
    """
    return _frame("check", source, options)


@with_keywords
def data(name: str, file: File | None = None, **options: Unpack[keywords.Data]) -> "DataFrame":
    """The items or the stimuli of a study: ladec, ladec-nc, sanc, paraphrases or bluehat.

    Without a `file`, LADEC and BlueHat are downloaded, once.

    >>> cce.data("bluehat", generate=True, nouns=["cup", "knife/knives"])
    """
    return _frame("data", None, {"name": name, "file": file, **options})


@with_keywords
def embed(source: Source, **options: Unpack[keywords.Embed]) -> "DataFrame":
    """Add the vectors of each compound and of its two parts.

    They are NumPy arrays, in the columns `vectors.compound`, `vectors.c1` and `vectors.c2`.

    >>> cce.embed(cce.data("sanc"), model="bert-base-uncased", layer=[0, 6, 12])
    """
    return _frame("embed", source, options)


@with_keywords
def compose(source: Source, **options: Unpack[keywords.Compose]) -> "DataFrame":
    """Predict each embedded compound's vector from its parts', in a column `predicted.METHOD`.

    No item is predicted by a method that was fitted on it, or on its plural or another spelling.

    >>> cce.compose(cce.embed(cce.data("sanc")), method=["add", "ridge"])
    """
    return _frame("compose", source, options)


@with_keywords
def score(source: Source, **options: Unpack[keywords.Score]) -> "DataFrame":
    """Score each prediction by its cosine and its rank: a row for each item and method.

    >>> cce.score(cce.compose(cce.embed(cce.data("sanc"))))
    """
    return _frame("score", source, options)


@with_keywords
def neighbours(source: Source, **options: Unpack[keywords.Neighbours]) -> "DataFrame":
    """Add the words nearest to each embedded compound and to each prediction, and `density`.

    >>> cce.neighbours(cce.embed(["couch potato", "olive oil"]), top=3)
    """
    return _frame("neighbours", source, options)


@with_keywords
def jsdiv(source: Source, **options: Unpack[keywords.Jsdiv]) -> "DataFrame":
    """Summarise scores: a row for each model and method, with 95% intervals.

    Compare models by `rank`, not by `cosine`.

    >>> cce.jsdiv(cce.check(cce.data("sanc")), by="category")
    """
    return _frame("jsdiv", source, options)


@with_keywords
def correlate(source: Source, **options: Unpack[keywords.Correlate]) -> "DataFrame":
    """Correlate a score with your own numeric columns: a row for each model, method and column.

    >>> cce.correlate(cce.check("ratings.csv"), with_="transparency", spearman=True)
    """
    return _frame("correlate", source, options)


@with_keywords
def surprisal(source: Source, **options: Unpack[keywords.Surprisal]) -> "DataFrame":
    """Score words and sentences by their surprisal, in bits.

    A stimulus is a text, or a row with the column `text` or `sentence`. The optional columns
    `target` and `reference` each hold a word, or its position from 0.

    >>> cce.surprisal(["The blue hat is lovely."], model="gpt2", unit="word")
    """
    return _frame("surprisal", source, options)


@with_keywords
def accuracy(source: Source, **options: Unpack[keywords.Accuracy]) -> "DataFrame":
    """Count the minimal pairs whose expected member gets the better value. A tie is not right.

    >>> cce.accuracy(cce.surprisal(cce.data("bluehat", generate=True)))
    """
    return _frame("accuracy", source, options)


@with_keywords
def contrast(source: Source, **options: Unpack[keywords.Contrast]) -> "DataFrame":
    """Test weighted sums of an experiment's conditions over its items, or give their means.

    >>> cce.contrast("times.csv", field="rt", item="item", test="ambiguous - plain", by="region")
    """
    return _frame("contrast", source, options)


@with_keywords
def retention(source: Source, **options: Unpack[keywords.Retention]) -> "DataFrame":
    """Measure how much of one word's vector the words after it keep, at each layer.

    >>> cce.retention(["The blue color of this hat is lovely."], span=(1, 5))
    """
    return _frame("retention", source, options)


@overload
def plot(
    kind: str, source: Source, *, data: Literal[False] = False, **options: Unpack[keywords.Plot]
) -> "Figure": ...
@overload
def plot(
    kind: str, source: Source, *, data: Literal[True], **options: Unpack[keywords.Plot]
) -> "DataFrame": ...
@with_keywords
def plot(
    kind: str, source: Source, *, data: bool = False, **options: Unpack[keywords.Plot]
) -> "Figure | DataFrame":
    """Draw a matplotlib figure, or with `data` give the numbers in it.

    The kinds are density, dominance, umap, layers, scatter, correlation, surprisal, regions,
    contrast and retention.

    >>> cce.plot("density", cce.check(cce.data("sanc"))).savefig("density.pdf")
    """
    from cce.plots.figures import figure

    with running():
        run = Run("plot", source, {"kind": kind, "data": data, **options})
        return run.frame() if data else figure(run.records(), run.call.options)


@overload
def cache(
    model: str | None = None, *, path: Literal[False] = False, **options: Unpack[keywords.Cache]
) -> "DataFrame": ...
@overload
def cache(*, path: Literal[True]) -> Path: ...
@with_keywords
def cache(
    model: str | None = None, *, path: bool = False, **options: Unpack[keywords.Cache]
) -> "DataFrame | Path":
    """List or clear the cached vectors and prepared models, or with `path` give their folder.

    Vectors from a hosted model are removed only when it is named. Clearing also lets go of the
    models that this process has loaded.

    >>> cce.cache()
    """
    with running():
        run = Run("cache", None, {"model": model, "path": path, **options})
        return Path(run.records()[0]["path"]) if path else run.frame()
