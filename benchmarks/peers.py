"""cce against its peers: whole processes, run alternately, with a check that the numbers agree."""

import re
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import arithmetic, measure
from benchmarks.measure import MINILM, Run, run
from benchmarks.peer_jobs import ROLES, read
from cce.compounds import folds
from cce.formats.display import render
from cce.formats.options import Input
from cce.formats.read import read_records
from tests.services import Service

MPNET = "sentence-transformers/all-mpnet-base-v2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BERT = "bert-base-uncased"
SECONDS_WORTH_REPEATING = 60
NEAR_THE_PEAK = 0.85  # from this share of it on, a row need not reach its goal


def vectors(rows):
    return [[row["vectors"][role] for role in ROLES] for row in rows]


def add_cosines(rows):
    return [row["cosine"] for row in rows if row["method"] == "add"]


def targets(rows):
    return [[row["surprisal"], row["reference_surprisal"]] for row in rows]


def surprisals(rows):
    return [row["surprisal"] for row in rows]


def sums(rows):
    totals = defaultdict(float)
    for row in rows:
        totals[row["line"]] += row["surprisal"]
    return list(totals.values())


def predictions(rows):
    return [row["predicted"]["ridge"] for row in rows]


class Job(NamedTuple):
    """What a peer does, how to read the same numbers from cce, and how far they may differ."""

    peer: str
    numbers: Callable
    tolerance: float
    batches: str
    operations: Callable | None = None
    repeats: int = 1  # times the usual number, since the briefest jobs vary the most
    sample: int = 1500  # the most lines on which the peer's batch sizes are tried
    downloads: bool = False  # the peer does, in its first run
    takes_model: bool = True


JOBS = {
    "check": Job("sentence-transformers", add_cosines, 1e-5, "64", repeats=5),
    "embed": Job("sentence-transformers", vectors, 1e-5, "32,128,512", arithmetic.of_vectors),
    "causal_targets": Job("minicons", targets, 0.005, "8,32,128"),
    "masked_targets": Job("minicons", targets, 0.005, "4,16,64", sample=64),
    "causal_words": Job("minicons", sums, 0.005, "1,4,16"),
    "masked_words": Job("minicons", sums, 0.005, "1,4,16", arithmetic.of_masked_scores, sample=64),
    "fast_check": Job("fastembed", add_cosines, 1e-5, "64", repeats=5, downloads=True),
    "fast_embed": Job(
        "fastembed", vectors, 1e-5, "32,128,512", arithmetic.of_vectors, downloads=True
    ),
    "translate2_pairs": Job(
        "CTranslate2", surprisals, 0.005, "256,512,1024", arithmetic.of_causal_scores
    ),
    "translate2_texts": Job("CTranslate2", sums, 0.005, "512,2048", arithmetic.of_causal_scores),
    "plain_script": Job("a transformers script", sums, 0.005, "1"),
    "ridge": Job("scikit-learn", predictions, 1e-4, "1", takes_model=False),
    "mistral": Job("a loop over the SDK", vectors, 0, "256", takes_model=False),
}


class Row(NamedTuple):
    work: str
    command: str
    job: str
    source: str
    model: str
    goal: float
    cached_goal: float = 0  # where the row is also timed with its vectors cached
    suffix: str = "jsonl"
    first_uses: int = 0  # so many runs are timed together, from an empty cache


def rows(url):
    word = "surprisal --unit word"
    pairs = ("translate2_pairs", "pairs.jsonl", "gpt2")
    long = ("translate2_texts", "longest.jsonl", "gpt2")
    one = ("surprisal --no-boundary-correction", "plain_script", "one.jsonl", "gpt2")
    return [
        Row("check, 20 compounds, MiniLM", "check", "fast_check", "twenty.jsonl", MINILM, 2.5),
        Row("embed, LADEC, MiniLM", "embed", "fast_embed", "ladec.jsonl", MINILM, 1.5),
        Row("surprisal, 1,000 pairs, GPT-2", "surprisal --pair good,bad", *pairs, 2.2),
        Row("the same, on torch", "surprisal --pair good,bad --engine torch", *pairs, 1.1),
        Row("surprisal, 20 texts of 500 words, GPT-2", "surprisal --unit sentence", *long, 1.15),
        Row("one sentence, GPT-2, its first use", *one, 0.67, first_uses=1),
        Row("one sentence, GPT-2, its first five uses", *one, 1.2, first_uses=5),
        Row("check, 20 compounds, MiniLM", "check", "check", "twenty.jsonl", MINILM, 10),
        Row("embed, LADEC, MiniLM", "embed", "embed", "ladec.jsonl", MINILM, 2.5, 10),
        Row("embed, LADEC, mpnet", "embed", "embed", "ladec.jsonl", MPNET, 2, 30),
        Row("surprisal, BlueHat, GPT-2", "surprisal", "causal_targets", "bluehat.jsonl", "gpt2", 3),
        Row("surprisal, BlueHat, BERT", "surprisal", "masked_targets", "bluehat.jsonl", BERT, 2.5),
        Row(
            "surprisal of words, BlueHat, BERT",
            word,
            "masked_words",
            "bluehat-texts.jsonl",
            BERT,
            2,
        ),
        Row(
            "ridge, LADEC, 3,072 dimensions",
            "compose --method ridge",
            "ridge",
            "wide.h5",
            "folds.npy",
            3,
            suffix="h5",
        ),
        Row(
            "embed, LADEC, Mistral at 100 ms",
            f"embed -m mistral:mistral-embed --base-url {url}",
            "mistral",
            "ladec.jsonl",
            url,
            3,
        ),
        Row(
            "embed, 600 long phrases, e5-small",
            "embed",
            "embed",
            "phrases.jsonl",
            "intfloat/e5-small-v2",
            1,
        ),
        Row(
            "surprisal of words, 60 long texts, SmolLM2",
            word,
            "causal_words",
            "long.jsonl",
            SMOL,
            1,
        ),
        Row(
            "surprisal of words, 16 long texts, DistilBERT",
            word,
            "masked_words",
            "few.jsonl",
            "distilbert-base-cased",
            1,
        ),
    ]


def make_inputs():
    run("cce data sanc | sed -n '1~32p' > twenty.jsonl")
    measure.write(
        "bluehat-texts.jsonl",
        [{"text": f"{row['context']} {row['probe']}"} for row in read("bluehat.jsonl")],
    )
    measure.write("long.jsonl", [{"text": text} for text in measure.prose(60, 100)])
    measure.write("few.jsonl", [{"text": text} for text in measure.prose(16, 50)])
    measure.write("longest.jsonl", [{"text": text} for text in measure.prose(20, 500)])
    measure.write("one.jsonl", [{"text": "The horse raced past the barn fell."}])
    measure.write("pairs.jsonl", measure.minimal_pairs(1000))
    phrases = [(text, *text.rsplit(" ", 1)) for text in measure.prose(600, 40)]
    measure.write("phrases.jsonl", [dict(zip(ROLES, phrase, strict=True)) for phrase in phrases])
    run(f"cce embed ladec.jsonl {measure.random_vectors('ladec.jsonl', 3072, 'wide')} -o wide.h5")
    items = [tuple(row[role] for role in ROLES) for row in read("ladec.jsonl")]
    order = np.array(sorted(range(len(items)), key=items.__getitem__))
    fold_of = np.empty(len(items), int)
    for fold, split in enumerate(
        folds.held_out_folds(folds.families([items[n] for n in order], "en"), 5, 42)
    ):
        fold_of[order[split.test]] = fold
    np.save("folds.npy", fold_of)


def peer_command(row):
    def command(source, batches):
        return f"python -m benchmarks.peer_jobs {row.job} {source} theirs.npy {row.model} {batches}"

    batch = JOBS[row.job].batches
    if "," in batch:
        lines = read(row.source)
        count = min(max(len(lines) // 6, 4), JOBS[row.job].sample)
        measure.write("sample.jsonl", lines[:count])
        batch = subprocess.run(
            command("sample.jsonl", batch), shell=True, check=True, capture_output=True, text=True
        ).stdout.split()[-1]
    return command(row.source, batch), batch


def median(runs):
    return Run(
        statistics.median(each.seconds for each in runs), max(each.megabytes for each in runs)
    )


def result(work, ours, theirs, goal, share=0, **more):
    ratio = theirs.seconds / ours.seconds
    shown = {
        "work": work,
        "cce": str(ours),
        "peer": str(theirs),
        "ratio": f"{ratio:.2f}",
        "goal": goal,
        "of the peak": f"{share:.1%}" if share else "",
        **more,
    }
    print(shown, file=sys.stderr)
    short = "near the peak" if share >= NEAR_THE_PEAK else "NO"
    return shown | {"met": "yes" if ratio >= goal else short}


def compare(row, repeats):
    job = JOBS[row.job]
    model = f"-m {row.model}" if job.takes_model else ""
    ours_command = f"cce {row.command} {row.source} {model} -o ours.{row.suffix}"
    theirs_command, batch = peer_command(row)
    if job.downloads:
        run(theirs_command)
    if model:
        run(f"cce cache --prepare {row.model}")  # a first use, too, finds it downloaded
    if row.first_uses:
        ours_command, theirs_command = (
            " && ".join([command] * row.first_uses) for command in (ours_command, theirs_command)
        )
    ours, cached, theirs, peaks = [], [], [], []
    for _ in range(repeats * job.repeats):
        for file in [*Path("cache").glob("*.sqlite"), Path(f"ours.{row.suffix}")]:
            file.unlink(missing_ok=True)
        if row.first_uses:
            shutil.rmtree("cache")
        theirs.append(run(theirs_command))
        before = measure.peak() if job.operations else 0  # a shared machine's speed drifts
        ours.append(run(ours_command))
        peaks.append(max(before, measure.peak()) if job.operations else 0)
        if row.cached_goal:
            cached.append(run(ours_command.replace("ours.", f"cached{len(cached)}.")))
        if ours[-1].seconds + theirs[-1].seconds > SECONDS_WORTH_REPEATING:
            break
    gaps = []
    for name in ["ours", *(["cached0"] if cached else [])]:
        numbers = np.array(job.numbers(read_records(Input((f"{name}.{row.suffix}",)))))
        gaps.append(abs(numbers - np.load("theirs.npy")).max())
        if not gaps[-1] <= job.tolerance:
            sys.exit(f"{row.work}: cce and {job.peer} differ by {gaps[-1]}")
    details = {
        "peer's name": job.peer,
        "peer's batch": batch if "," in job.batches else "",
        "runs": len(ours),
    }
    share = 0
    if job.operations:
        possible = [each.seconds * peak for each, peak in zip(ours, peaks, strict=True)]
        share = job.operations(read(row.source), row.model) / statistics.median(possible)
        details["peak, GFLOP/s"] = round(max(peaks) / 1e9)
    yield result(
        row.work,
        median(ours),
        median(theirs),
        row.goal,
        share,
        **details,
        difference=f"{gaps[0]:.0e}",
    )
    if cached:
        yield result(
            "the same, cached",
            median(cached),
            median(theirs),
            row.cached_goal,
            difference=f"{gaps[1]:.0e}",
        )


def help_pages():
    for command in ("cce --help", "cce check --help"):
        pairs = [(run(command), run("python -c 'import click'")) for _ in range(21)]
        yield result(command, *map(median, zip(*pairs, strict=True)), 0.5)


def main():
    parser = measure.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with measure.workplace(options), Service(size=1024, latency=0.1) as service:
        make_inputs()
        chosen = [
            row
            for row in rows(service.url)
            if re.search(options.only, f"{row.work} {JOBS[row.job].peer}")
        ]
        results = [line for row in chosen for line in compare(row, options.repeats)]
        results += help_pages() if re.search(options.only, "help") else []
    print(render(results, "markdown"), measure.hardware(), sep="\n")
    sys.exit(any(line["met"] == "NO" for line in results))


if __name__ == "__main__":
    main()
