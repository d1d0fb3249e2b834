"""Every command on 20 items, on LADEC and on ten times LADEC, with narrow and wide vectors."""

import os
import random
import re
import shutil
import sys
import time
from itertools import chain
from pathlib import Path

from benchmarks import measure, width
from benchmarks.measure import run
from benchmarks.peer_jobs import read
from cce.formats.display import render

SIZES = ("small", "ladec", "tenfold")
MOST_GROWTH = 12
CONTROL = "as many zeros, without cce"


def steps(size):
    """Each step's name and command for items.jsonl, and any files to delete after it."""
    model = measure.random_vectors("items.jsonl", size, "wide") if size != 384 else ""
    yield "embed", f"cce embed items.jsonl {model} -o e.h5"
    yield "check", f"cce check items.jsonl {model} --summary"
    yield "compose", "cce compose e.h5 -o c.h5"
    yield "score", "cce score c.h5 -o s.jsonl", "c.h5"
    for kind in ("jsonl", "csv", "h5"):
        yield f"write {kind}", f"cce compose e.h5 --method add -o c.{kind}"
        if kind == "jsonl":
            yield CONTROL, f"head -c {os.path.getsize('c.jsonl')} /dev/zero > zeros", "zeros"
        yield f"read {kind}", f"cce compose c.{kind} --method c1 --fields compound", f"c.{kind}"
    yield "mlp", "cce compose e.h5 --method mlp --fields compound"
    yield "lexical", "cce compose e.h5 --method lexical --fields compound"
    if size == 384:  # scores hold no vectors, and neighbours need a real model
        yield "transweight", "cce compose e.h5 --method transweight --fields compound"
        yield "jsdiv", "cce jsdiv s.jsonl"
        yield "correlate", "cce correlate s.jsonl -o r.jsonl"
        yield "plot density", "cce plot density s.jsonl -o p.png"
        yield "plot dominance", "cce plot dominance s.jsonl -o p.png"
        yield "plot correlation", "cce plot correlation r.jsonl -o p.png"
    yield "plot umap", "cce plot umap e.h5 -o p.png", "e.h5", "s.jsonl"


def make_items(options):
    ladec = read("ladec.jsonl")
    measure.write("small.jsonl", random.Random(0).sample(ladec, 20))
    run(f"cce data ladec-nc {options.ladec or ''} -n {10 * len(ladec)} -o novel.jsonl")
    measure.write(
        "tenfold.jsonl",
        [norms | item for norms, item in zip(10 * ladec, read("novel.jsonl"), strict=True)],
    )


def row(name, small, middle, large):
    growth = large.seconds / middle.seconds
    shown = {
        "work": name,
        "20": str(small),
        "1x": str(middle),
        "10x": str(large),
        "growth": f"{growth:.1f}",
    }
    if CONTROL not in name:
        shown["in user time"] = f"{large.user_seconds / middle.user_seconds:.1f}"
        shown["met"] = "yes" if growth <= MOST_GROWTH else "NO"
    print(shown, file=sys.stderr)
    return shown


def go_cold():
    """Otherwise a small run finds its files and its free pages ready, and a large one does not."""
    for path in filter(Path.is_file, Path().iterdir()):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    time.sleep(20)  # a virtual machine takes this long to hand freed memory back to its host


def compounds(size, cold):
    run(f"cce cache --prepare {measure.MINILM}")
    timings = {}
    for name in SIZES:
        shutil.copy(f"{name}.jsonl", "items.jsonl")
        Path("cache/vectors.sqlite").unlink(missing_ok=True)
        for step, command, *spent in steps(size):
            os.sync()
            if cold and name != "small":
                go_cold()
            timings.setdefault(step, []).append(run(command))
            for file in spent:
                Path(file).unlink()
    return [row(f"{step}, {size:,} dimensions", *runs) for step, runs in timings.items()]


def sentences():
    run("cce cache --prepare distilgpt2")
    timings = {}
    for count in (20, 800, 8000):
        stimuli = [
            {
                "text": text,
                "target": -1,
                "span": [1, 5],
                "pair": number // 2,
                "good": number % 2 == 0,
            }
            for number, text in enumerate(measure.prose(count, 12))
        ]
        measure.write("stimuli.jsonl", stimuli)
        for step, command in {
            "surprisal": "cce surprisal stimuli.jsonl -m distilgpt2 -o s.jsonl",
            "accuracy": "cce accuracy s.jsonl",
            "plot surprisal": "cce plot surprisal s.jsonl -o p.png",
            "retention": "cce retention stimuli.jsonl -m distilgpt2 -o r.jsonl",
            "plot retention": "cce plot retention r.jsonl -o p.png",
        }.items():
            timings.setdefault(step, []).append(run(command))
    return [row(f"{step}, sentences (1x is 800)", *runs) for step, runs in timings.items()]


def others():
    run("cce cache --prepare distilgpt2")
    timings = {}
    for name, count in zip(SIZES, (20, 400, 4000), strict=True):
        shutil.copy(f"{name}.jsonl", "items.jsonl")
        for step, command in chain(width.compound_steps(), width.sentence_steps(count)):
            timings.setdefault(step, []).append(run(command))
    return [row(step, *runs) for step, runs in timings.items()]


def layers():
    commands = [
        "cce embed ladec.jsonl -m bert-base-uncased --layer all -o e.h5",
        "cce compose e.h5 -o c.h5",
        "cce score c.h5 -o s.jsonl",
        "cce plot layers s.jsonl -o p.png",
    ]
    run("cce cache --prepare bert-base-uncased")
    return [
        {"work": f"{command.split()[1]}, BERT's 13 layers", "1x": str(run(command))}
        for command in commands
    ]


def corpus():
    words = [
        (item, zone, word)
        for item, text in enumerate(measure.prose(10, 1000, seed=3))
        for zone, word in enumerate(text.split())
    ]
    run("cce cache --prepare gpt2")
    timings = []
    for people in (1, 100):
        lines = (
            f"{word}\t{item}\t{zone}\t{person}\t{300 + zone % 97}\n"
            for person in range(people)
            for item, zone, word in words
        )
        Path("times.tsv").write_text("word\titem\tzone\tperson\tRT\n" + "".join(lines))
        command = (
            "cce surprisal times.tsv --words word --text-by item --order zone --stride 512 "
            "-o out.csv"
        )
        timings.append(
            {"work": f"surprisal, {len(words):,} words by {people}", "1x": str(run(command))}
        )
    copy = (
        "from cce.formats import options as o, read, write;"
        "write.write_records(read.read_records(o.Input(('times.tsv',))), o.Output('copy.csv'))"
    )
    return [
        *timings,
        {"work": "reading and writing those rows alone", "1x": str(run(f'python -c "{copy}"'))},
    ]


def main():
    parser = measure.parser(__doc__)
    parser.add_argument(
        "--cold", action="store_true", help="start runs with no file in memory (Linux)"
    )
    options = parser.parse_args()
    parts = {
        "narrow": lambda: compounds(384, options.cold),
        "wide": lambda: compounds(3072, options.cold),
        "sentences": sentences,
        "others": others,
        "layers": layers,
        "corpus": corpus,
    }
    with measure.workplace(options):
        make_items(options)
        results = [
            line for name, part in parts.items() if re.search(options.only, name) for line in part()
        ]
    print(render(results, "markdown"), measure.hardware(), sep="\n")
    sys.exit(any(line.get("met") == "NO" for line in results))


if __name__ == "__main__":
    main()
