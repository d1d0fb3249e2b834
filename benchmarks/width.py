"""The less usual ways in and out, for `scale`: formats, shards, frames and experiments."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import measure
from benchmarks.peer_jobs import read


def python(code):
    return f'python -c "import cce, pandas, polars; {code}"'


def compound_steps():
    """Each step's name and command, for items.jsonl."""
    model = measure.random_vectors("items.jsonl", 384, "own")
    items = pd.DataFrame(read("items.jsonl")).iloc[:, :12]
    items["rating"] = np.random.default_rng(0).normal(size=len(items))
    items.to_excel("items.xlsx", index=False)
    items.to_csv("items.csv", sep=";", decimal=",", index=False)
    items.to_parquet("items.parquet")
    texts = Path("own.txt").read_text().splitlines()
    with zipfile.ZipFile("own.zip", "w") as archive, archive.open("own.bin", "w") as file:
        file.write(b"%d 384\n" % len(texts))
        for text, vector in zip(texts, np.load("own.npy"), strict=True):
            file.write(text.replace(" ", "_").encode() + b" " + vector.tobytes() + b"\n")
    for kind in ("xlsx", "csv", "parquet"):
        mark = "--decimal comma" * (kind == "csv")
        yield f"read items from {kind}", f"cce embed items.{kind} --list-texts {mark}"
    yield "embed from a zip of vectors", "cce embed items.parquet -m static:own.zip -o e.parquet"
    yield "compose, Parquet in and out", "cce compose e.parquet --method add -o c.parquet"
    yield "score from Parquet", "cce score c.parquet -o s.parquet"
    yield "embed one shard of two", f"cce embed items.parquet {model} --shard 1/2 -o 1.jsonl"
    measure.run(f"cce embed items.parquet {model} --shard 2/2 -o 2.jsonl")
    yield "join the shards", "cce compose 2.jsonl 1.jsonl --method add --fields compound"
    correlate = "cce correlate s.parquet --with rating --field cosine,cosine_parts"
    yield "correlate --control", f"{correlate} --control dominance --spearman"
    yield "correlate --combine", f"{correlate} --combine"
    own = "model='static:own.npy', keys='own.txt'"
    for library in ("pandas", "polars"):
        frame = f"cce.embed({library}.read_parquet('items.parquet'), {own})"
        yield f"Python: embed a {library} frame", python(frame)
    yield "Python: four stages", python(f"cce.jsdiv(cce.score(cce.compose({frame}, method='add')))")


def sentence_steps(count):
    """The same for an experiment with so many sentences."""
    parts = zip(*(measure.prose(count // 2, 4, seed) for seed in range(4)), strict=True)
    rows = [
        {"item": item, "condition": condition, "first": first, "text": text, "last": last}
        for item, (first, a, b, last) in enumerate(parts)
        for condition, text in (("a", a), ("b", b))
    ]
    pd.DataFrame(rows).to_csv("design.csv", index=False)
    score = "cce surprisal design.csv -m distilgpt2"
    yield "surprisal --context --then", f"{score} --context first --then last"
    yield "surprisal --measures --top", f"{score} --measures entropy,rank --top 5"
    yield "surprisal --regions", f"{score} --regions first,text,last -o regions.jsonl"
    yield "contrast", "cce contrast regions.jsonl --by region_number --test 'a - b'"
    yield "plot regions", "cce plot regions regions.jsonl -o p.png"
    yield (
        "Python: surprisal",
        python("cce.surprisal(pandas.read_csv('design.csv'), model='distilgpt2')"),
    )
