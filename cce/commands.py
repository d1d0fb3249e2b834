"""The table of commands, and one call of a command. The command line and Python both come here.

A stage is the function of its command's name. It takes plain mappings and its options, and gives
records. Its module has `shape(options)` if it reads any, and may have a `write` of its own.
"""

import importlib
import os
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from cce.formats.options import Input, Output
from cce.messages import UsageError
from cce.options import Declaration, Options


class Command(NamedTuple):
    """Where a command's code is. Listing the commands imports none of it."""

    summary: str
    stage: str  # a module of cce
    reads: bool = True
    writes_vectors: bool = False
    summarises: bool = False


COMMANDS = {
    "check": Command(
        "Show how far a model's vector of a compound follows from its parts'.",
        "analysis.check",
        summarises=True,
    ),
    "data": Command("Write the items or stimuli of a study.", "datasets.data", reads=False),
    "embed": Command(
        "Add the vectors of each compound and of its two parts.",
        "compounds.embed",
        writes_vectors=True,
    ),
    "compose": Command(
        "Predict each compound's vector from its parts'.", "compounds.compose", writes_vectors=True
    ),
    "score": Command("Score each prediction by its cosine and its rank.", "compounds.score"),
    "neighbours": Command(
        "Add the words that are nearest to each compound and prediction.",
        "compounds.neighbours",
        writes_vectors=True,
    ),
    "jsdiv": Command(
        "Summarise scores for each model and method.", "analysis.jsdiv", summarises=True
    ),
    "correlate": Command(
        "Correlate scores with your own columns, such as ratings.",
        "analysis.correlate",
        summarises=True,
    ),
    "surprisal": Command(
        "Score words and sentences by their surprisal, in bits.",
        "sentences.surprisal",
        writes_vectors=True,
    ),
    "accuracy": Command(
        "Count the minimal pairs that a model, or people, get right.",
        "analysis.accuracy",
        summarises=True,
    ),
    "contrast": Command(
        "Test differences between the conditions of an experiment.",
        "analysis.contrast",
        summarises=True,
    ),
    "retention": Command(
        "Measure how much of a word later words keep, at each layer.",
        "sentences.retention",
        writes_vectors=True,
    ),
    "plot": Command("Draw a figure, as PNG, SVG or PDF.", "plots.figures"),
    "cache": Command(
        "Show or clear the cached vectors and prepared models.", "models.housekeeping", reads=False
    ),
}


def _options_class(name: str) -> type[Options]:
    """Each package's options.py has them, as EmbedOptions is for `embed`."""
    package = COMMANDS[name].stage.partition(".")[0]
    kind: type[Options] = pkgutil.resolve_name(f"cce.{package}.options:{name.title()}Options")
    return kind


def declarations(name: str) -> dict[str, Declaration]:
    """All of a command's options by their keywords, with those of reading and writing."""
    command = COMMANDS[name]
    reading = Input.declarations() if command.reads else {}
    every = _options_class(name).declarations() | reading | Output.declarations()
    applies = {"vectors": command.writes_vectors, "pivot": command.summarises}
    return {key: each for key, each in every.items() if applies.get(key, True)}


class Call:
    """A command with its options, which are checked at once, and its files or `rows`."""

    def __init__(
        self,
        name: str,
        keywords: Mapping[str, Any],
        paths: tuple[str, ...] = (),
        rows: Iterable[Any] | None = None,
    ) -> None:
        self._name = name
        self.options: Any = _options_class(name).from_keywords(keywords)
        self.input = Input.from_keywords(keywords, paths=paths, rows=rows)
        self.output = Output.from_keywords(keywords)
        for why, idle in self.options.idle().items():
            self.output.refuse(idle, why)
        self._protect_inputs(keywords)

    @property
    def _stage(self) -> Any:
        return importlib.import_module(f"cce.{COMMANDS[self._name].stage}")

    def records(self) -> Iterator[Any]:
        """The command's results, as they are made."""
        run = getattr(self._stage, self._name)
        if not COMMANDS[self._name].reads:
            yield from run(self.options)
            return
        from cce.formats.read import read_records

        results = run(read_records(self.input, self._stage.shape(self.options)), self.options)
        if self.output.pivot:
            from cce.formats.pivot import pivoted

            results = pivoted(results, self.output.pivot)
        yield from results

    def write(self, records: Iterable[Any]) -> None:
        """Write the results where and how the options say."""
        from cce.formats.write import write_records

        if own := getattr(self._stage, "write", None):
            own(records, self.options, self.output)
        else:
            write_records(records, self.output)

    def _files_read(self, keywords: Mapping[str, Any]) -> Iterator[Any]:
        from pathlib import Path

        yield from (0, *self.input.paths)  # 0 is standard input
        declarations = _options_class(self._name).declarations()
        for name, each in declarations.items():
            if each.value.is_file and not each.value.is_written:
                yield keywords.get(name)
        model = declarations.get("model")
        if model is None or model.is_operand or "model" not in keywords:
            return
        for name in model.value.read(keywords["model"]):
            if name.startswith("static:"):
                file = Path(name.removeprefix("static:")).expanduser()
                yield from (file, *file.parents)  # a path may lead into an archive

    def _protect_inputs(self, keywords: Mapping[str, Any]) -> None:
        written = {"-o": self.output.path} | {
            each.flag: keywords.get(name)
            for name, each in _options_class(self._name).declarations().items()
            if each.value.is_written
        }
        flags: dict[str, str] = {}
        for flag, output in ((flag, path) for flag, path in written.items() if path):
            if (other := flags.setdefault(os.path.realpath(output), flag)) != flag:
                raise UsageError(f"{other} and {flag} both name {output}; name two files")
            for path in self._files_read(keywords) if os.path.isfile(output) else ():
                with suppress(OSError, ValueError, TypeError):
                    if os.path.samestat(os.stat(path), os.stat(output)):
                        raise UsageError(
                            f"{flag} names {output}, which is also an input and would be lost; "
                            "name another file"
                        )
