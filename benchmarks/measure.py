"""Timing a whole process, and the inputs that both benchmarks use."""

import argparse
import json
import os
import platform
import random
import shlex
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import NamedTuple

import numpy as np

import cce.models.huggingface  # noqa: F401  (the peers need its cap on the hub's timeouts too)

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process
    user_seconds: float = 0  # on all cores, outside the kernel

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
child = os.posix_spawnp("bash", ["bash", "-o", "pipefail", "-c", sys.argv[1]], os.environ)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss, usage.ru_utime, file=sys.stderr)
sys.exit(bool(status))
"""


def run(command):
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    seconds, peak, user_seconds = map(float, done.stderr.splitlines()[-1].split())
    return Run(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), user_seconds)


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument(
        "--ladec", type=os.path.abspath, help="a local copy, in place of a download"
    )
    options.add_argument("--bluehat", type=os.path.abspath, help="likewise")
    options.add_argument("--only", default="", help="a regular expression for the rows to run")
    return options


def workplace(options):
    """A temporary folder to work in, with its own cache and the two studies' data."""
    folder = tempfile.TemporaryDirectory()
    os.environ["PYTHONPATH"] = os.getcwd()
    os.environ["PATH"] = str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"]
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for fastembed
    os.chdir(folder.name)
    run(
        f"cce data ladec {shlex.quote(options.ladec) if options.ladec else ''} --all-parses -o "
        "ladec.jsonl"
    )
    run(
        f"cce data bluehat {shlex.quote(options.bluehat) if options.bluehat else ''} -o "
        "bluehat.jsonl"
    )
    os.environ["CCE_CACHE_DIR"] = os.path.abspath("cache")
    return folder


def write(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def prose(count, words, seed=0):
    """Texts of common words in a random order, so that they share no openings."""
    from wordfreq import top_n_list

    draw, common = random.Random(seed), [word for word in top_n_list("en", 5000) if word.isalpha()]
    return [
        " ".join(draw.choices(common, k=draw.randint(words // 2, words * 3 // 2)))
        for _ in range(count)
    ]


def minimal_pairs(count, seed=0):
    """As in BLiMP: sentences of about eight words, that differ in one and share few openings."""
    draw = random.Random(seed)
    pairs = []
    for text, other in zip(prose(count, 8, seed), prose(count, 2, seed + 1), strict=True):
        words = text.capitalize().split()
        changed = words.copy()
        changed[draw.randrange(1, len(words))] = other.split()[0]
        pairs.append({"good": " ".join(words) + ".", "bad": " ".join(changed) + "."})
    return pairs


def random_vectors(items, size, name):
    """Write NAME.npy and NAME.txt, and give the options that make `cce embed` read them."""
    run(f"cce embed {items} --list-texts -o {name}.txt")
    count = len(Path(f"{name}.txt").read_text().splitlines())
    np.save(
        f"{name}.npy",
        np.random.default_rng(0).standard_normal((count, size), np.float32) / np.float32(size**0.5),
    )
    return f"-m static:{name}.npy --keys {name}.txt"


def peak():
    """Operations a second in a float32 matrix product, at the best of many tries."""
    a, b = np.ones((2048, 768), np.float32), np.ones((768, 3072), np.float32)
    best = min(timeit.repeat(lambda: a @ b, number=1, repeat=30))
    time.sleep(0.3)  # BLAS's threads go on spinning, which would slow what is timed next
    return 2 * 2048 * 768 * 3072 / best


def hardware():
    return (
        f"{platform.machine()}, {os.cpu_count()} cores; float32 matrix products peak at "
        f"{peak() / 1e9:.0f} GFLOP/s in NumPy."
    )
