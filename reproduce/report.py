"""Write the report page and its tables: report.py REPORT.md SUMMARY.jsonl... FIGURE..."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from comparison import Row, agreement, compare, not_run, published, study_name

from cce.formats.destinations import write_lines
from cce.formats.display import render
from cce.formats.options import Input, Output
from cce.formats.read import read_records
from cce.formats.write import write_records

CAPTIONS = {
    "compounds-2": "Compound study, figure 2: cosines and the baseline on LADEC",
    "compounds-3": "Compound study, figure 3: addition on SANC",
    "compounds-4": "Compound study, figure 4: addition among paraphrases",
    "compounds-5": "Compound study, figure 5: constituent dominance on SANC",
    "compounds-6": "Compound study, figure 6: UMAP of held-out ridge predictions on SANC",
    "compounds-7": "Compound study, figure 7: grid search on LADEC and LADEC-NC",
    "controls": "Addition beside the controls on LADEC",
    "correlations": "Correlations with LADEC's norms",
    "layers-cosine": "Cosine, layer by layer",
    "layers-rank": "Rank, layer by layer",
    "bluehat-1": "BlueHat, figure 1: true surprisal by condition",
    "bluehat-1-published": "BlueHat, figure 1: the authors' measure, which is not surprisal",
    "bluehat-2-distance": "BlueHat, figure 2 (left): retention by distance",
    "bluehat-2-layers": "BlueHat, figure 2 (right): retention by layer",
    "bluehat-3": "BlueHat, figure 3: retention in each model",
}
_STUDYS_METHODS = ("add", "weighted", "multiply", "dilation", "ridge", "mlp")
_FIT = {"cosine": itemgetter("cosine"), "js_distance": itemgetter("js_distance")}


class Table(NamedTuple):
    file: str
    title: str
    remark: str
    rows: list[Row]
    decimals: int = 4
    tolerance: float = 0.01  # within which a figure counts as reproduced


def compound_tables(results: dict[str, list[Row]]) -> Iterator[Table]:
    def six(rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if row["method"] in _STUDYS_METHODS]

    def only_add(rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if row["method"] == "add"]

    ladec, novel = results["ladec.summary"], results["ladec-nc.summary"]
    yield Table(
        "compounds-1",
        "Compound study, table 1: LADEC",
        "`js_distance` is what the study prints as JS divergence. Ours are held out by folds "
        "that keep a singular with its plural.",
        compare(published("1"), six(ladec), "method", _FIT),
    )
    yield Table(
        "compounds-2",
        "Compound study, table 2: LADEC and novel compounds",
        "The study's sample of novel compounds is not public; ours is drawn by its rule.",
        compare(published("2"), six(ladec + novel), "method", _FIT),
    )
    grid = results["ladec.grid.summary"] + results["ladec-nc.grid.summary"]
    distances = {
        "cosine_distance": lambda row: 1 - row["cosine"],
        "js_distance": _FIT["js_distance"],
    }
    yield Table(
        "compounds-4",
        "Compound study, table 4: grid search",
        "The grid for lambda ends at 1, where dilation is the c2 control.",
        compare(published("4"), grid, "method", distances),
    )
    chosen = {"parameter": lambda row: next(iter(row["fit"][row["method"]].values()))}
    yield Table(
        "compounds-5",
        "Compound study, table 5: what the grid search chose",
        "The parameter is alpha for weighted and lambda for dilation; ours is the folds' mean.",
        compare(published("5"), grid, "method", chosen),
    )
    correlations = only_add(results["ladec.correlation"])
    numbers = {"Google": "6", "OpenAI Large": "7", "Mistral": "8", "BERT": "9"}
    for model, number in [*numbers.items(), (None, "")]:
        own = [row for row in correlations if numbers.get(study_name(row), "") == number]
        yield Table(
            f"compounds-{number or '6-to-9-others'}",
            f"Compound study, table {number}: {model}" if model else "The same for other models",
            "Pearson's r of the `add` cosine with each norm.",
            compare(
                published(number),
                own,
                "with",
                {"r": itemgetter("r")},
                lambda row: {"95% interval": row["r_ci"], "n": row["n"]},
            ),
        )
    sanc = only_add(results["sanc.summary"])
    in_eleven = {key.model for key in published("11")}
    mean_pooled = {row["model"]: row for row in results["sanc-mean.summary"]}
    yield Table(
        "compounds-10",
        "Compound study, table 10: addition on SANC",
        "The study's BERT row agrees with mean pooling, although its text names the CLS token.",
        compare(
            published("10"),
            [row for row in sanc if study_name(row) not in in_eleven],
            "method",
            _FIT,
            lambda row: {
                f"{name}, mean pooling": mean_pooled.get(row["model"], {}).get(name)
                for name in _FIT
            },
        ),
    )
    yield Table(
        "compounds-11",
        "Compound study, table 11: further models on SANC",
        "",
        compare(
            published("11"),
            [row for row in sanc if study_name(row) in in_eleven],
            "method",
            {"js_distance": _FIT["js_distance"]},
        ),
    )


def bluehat_table(results: dict[str, list[Row]]) -> Table:
    # The study's overall figure for people is the mean of the conditions.
    people = [row for row in results["true.accuracy"] if row["dataset"] == "humans"]
    people = [
        row | {"condition": row["condition"].replace("mean", "overall")}
        for row in people
        if row["condition"] != "overall"
    ]
    as_published = [
        row | {"dataset": "bluehat"}
        for row in results["published.accuracy"]
        if row["condition"] != "mean"
    ]
    true = {(row.get("model"), row["condition"]): row for row in results["true.accuracy"]}

    def by_surprisal(row: Row) -> Row:
        if "model" not in row:
            return {}
        own = true[row["model"], row["condition"]]
        return {
            "true surprisal": 100 * own["accuracy"],
            "95% interval": [100 * end for end in own["accuracy_ci"]],
            "without the reference word": 100 * own["unadjusted"],
        }

    percent = {"percent": lambda row: 100 * row["accuracy"]}
    return Table(
        "bluehat-1",
        "BlueHat, table 1: accuracy, as published and by true surprisal",
        "The first three columns use the authors' measure, which reads each word's probability "
        "while the word is visible.",
        compare(published("bluehat"), people + as_published, "condition", percent, by_surprisal),
        decimals=2,
        tolerance=1,
    )


def added_tables(results: dict[str, list[Row]]) -> Iterator[Table]:
    def pick(rows: Sequence[Row], *names: str) -> list[Row]:
        return [{name: row.get(name) for name in names} for row in rows]

    shown = ("method", "rank", "cosine", "cosine_ci", "baseline", "gain", "gain_ci")
    yield Table(
        "controls",
        "Controls, further methods, ranks and intervals",
        "`lexical` and `transweight` are not in the study. `gain` is the cosine less that of "
        "`mean`, one constant vector. Rank 1 is best, and ranks compare across models where "
        "cosines do not.",
        pick(results["ladec.summary"] + results["sanc.summary"], "model", "dataset", *shown),
    )
    layers = [row for row in results["layers.summary"] if row["method"] in ("add", "ridge", "mean")]
    yield Table("layers", "LADEC, layer by layer", "", pick(layers, "model", "layer", *shown))


def page(report: Path, inputs: Sequence[Path]) -> Iterator[str]:
    results: dict[str, list[Row]] = defaultdict(list)
    for path in inputs:
        if path.suffix == ".jsonl":
            results[path.stem] += read_records(Input((str(path),)))
    (report.parent / "tables").mkdir(exist_ok=True)
    yield "# The two studies, reproduced by cce"
    tables = [*compound_tables(results), bluehat_table(results), *added_tables(results)]
    verdicts = {table.title: agreement(table.rows, table.tolerance) for table in tables}
    yield "".join(f"- **{title}.** {verdict}\n" for title, verdict in verdicts.items() if verdict)
    yield (
        "Each table is also in `tables/`, as CSV and LaTeX. A difference is ours less the study's. "
        "The [models that were not run](#not-run) are at the end."
    )
    absent: dict[str, None] = {}
    left: list[str] = []
    for table in tables:
        lacking = not_run(table.rows)
        absent |= dict.fromkeys(f"- Not run: {name} ({why})\n" for name, why in lacking.items())
        if ours := [row for row in table.rows if row["model"] not in lacking]:
            yield from (f"## {table.title}", table.remark, render(ours, "markdown", table.decimals))
        if theirs := [
            {name: value for name, value in row.items() if value is not None}
            for row in table.rows
            if row["model"] in lacking
        ]:
            left += [f"### {table.title}", render(theirs, "markdown", table.decimals)]
        for suffix in ("csv", "tex"):
            write_records(
                table.rows, Output(str(report.parent / "tables" / f"{table.file}.{suffix}"))
            )
    yield "## Figures"
    for path in inputs:
        if path.stem in CAPTIONS:
            shown = "" if path.suffix == ".pdf" else "!"
            yield f"### {CAPTIONS[path.stem]}\n\n{shown}[{path.name}](figures/{path.name})"
    if left:
        yield from ("## Not run", "".join(absent), *left)
    yield "## Signatures"
    signatures = (row["signature"] for rows in results.values() for row in rows)
    yield "```\n" + "\n".join(dict.fromkeys(signatures)) + "\n```"


if __name__ == "__main__":
    report, *inputs = map(Path, sys.argv[1:])
    text = "\n\n".join(part.strip() for part in page(report, inputs) if part)
    write_lines([text.encode(), b"\n"], str(report))
