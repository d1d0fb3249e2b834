"""Running cce as its users do, and making small inputs."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from cce.cli.main import cce

ROOT = Path(__file__).parent.parent
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def _require(is_there, lack):
    """`make test` skips nothing, so only a test that is marked `full` may need more."""
    assert os.environ.get("CCE_TEST_IS_FULL", "yes"), "mark this test `full`"
    if not is_there:
        (pytest.fail if os.environ.get("CCE_REQUIRE_ALL") else pytest.skip)(lack)


def shared(name):
    """A file of reference material, which is not part of the project."""
    path = Path(os.environ.get("CCE_SHARED", ROOT.parent / "shared"), name).resolve()
    _require(path.exists(), f"{name} is not in ../shared or $CCE_SHARED")
    return path


def program(name):
    _require(shutil.which(name), f"{name} is not installed")
    return name


def shell(command, stdin=b"", timeout=1500, **environment):
    """Run a pipeline in a real shell, without pipefail."""
    return subprocess.run(
        ["bash", "-c", command],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env=os.environ | environment,
        timeout=timeout,
    )


def output(command, stdin=b"", **environment):
    done = shell("set -eo pipefail; " + command, stdin, **environment)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def records(command, stdin=b"", **environment):
    return parse(output(command, stdin, **environment))


def failure(command, stdin=b"", status=1, **environment):
    """The one line that a command fails with."""
    done = shell(command, stdin, **environment)
    lines = [
        line for line in done.stderr.decode().splitlines() if not line.startswith("cce: note:")
    ]
    assert (done.returncode, len(lines)) == (status, 1), done.stderr.decode()
    return lines[0]


def run(*arguments):
    """Run one command in this process, which has already paid for importing torch."""
    cce.main(list(map(str, arguments)), standalone_mode=False)


def call(*arguments, given=None):
    """The records that `run` writes."""
    with tempfile.TemporaryDirectory() as folder:
        inputs = [] if given is None else [write_jsonl(Path(folder, "given.jsonl"), given)]
        result = Path(folder, "result.jsonl")
        run(*arguments, *inputs, "-o", result)
        return parse(result.read_text())


def parse(text):
    return [json.loads(line) for line in text.split("\n") if line]


def as_jsonl(rows):
    return "".join(json.dumps(row, default=np.ndarray.tolist) + "\n" for row in rows)


def write_jsonl(path, rows):
    Path(path).write_text(as_jsonl(rows))
    return path


def vector(text):
    return np.frombuffer(base64.b64decode(text), "<f4")


def matrix(rows, name="compound", field="vectors"):
    return np.array([vector(row[field][name]) for row in rows])


def column(rows, name):
    return [row[name] for row in rows]


def items(*entries):
    return [{"compound": entry} for entry in entries]


def texts(*sentences):
    return [{"text": sentence} for sentence in sentences]


def word(number):
    """A made-up word that no stemmer confuses with another."""
    return "".join("bdfgkmprtz"[int(digit)] + "o" for digit in f"{number:03}") + "k"


def embedded(firsts=15, seconds=15, size=12, noise=0.5, seed=0, **fields):
    """Every pairing of some words, with vectors that are mostly a weighted sum."""
    random = np.random.default_rng(seed)
    u, v = (random.normal(0.3, 1, (count, size)).astype("f") for count in (firsts, seconds))
    return [
        {
            "compound": f"{word(i)} {word(500 + j)}",
            "c1": word(i),
            "c2": word(500 + j),
            "vectors": {
                "compound": (0.7 * u[i] + 0.3 * v[j] + random.normal(0, noise, size)).astype("f"),
                "c1": u[i],
                "c2": v[j],
            },
            **fields,
        }
        for i in range(firsts)
        for j in range(seconds)
    ]


def cosine(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
