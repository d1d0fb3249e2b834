"""The parts of a --shard run know what they are."""

from pathlib import Path

import numpy as np
import pytest

from cce.messages import Error
from tests.helpers import call, column, embedded, failure, items, output, records, run, write_jsonl

ITEMS = [{name: row[name] for name in ("compound", "c1", "c2")} for row in embedded(3, 4)]


@pytest.fixture
def parts(tiny):
    """Write a run's parts, and give their names."""

    def write(count, *options, kind="jsonl", rows=ITEMS, stem="part", model=None):
        write_jsonl("items.jsonl", rows)
        names = [f"{stem}{number}.{kind}" for number in range(1, count + 1)]
        for number, name in enumerate(names, 1):
            shard = ["--shard", f"{number}/{count}", "-o", name]
            run("embed", "items.jsonl", "-m", model or tiny("bert"), *options, *shard)
        return names

    return write


@pytest.mark.full
@pytest.mark.parametrize(
    ("source", "stage", "rest", "field"),
    [
        ("sanc", "embed -m {bert}", "cce compose | cce score | cce jsdiv", "cosine"),
        (
            "bluehat --generate --nouns hat,lamp",
            "surprisal -m {bert} --stride 20",
            "cce accuracy",
            "difference",
        ),
        (
            "bluehat --generate --nouns hat,lamp",
            "retention -m {gpt2}",
            "cce plot retention --data",
            "cosine",
        ),
    ],
)
def test_shards_joined_in_any_order_give_one_runs_numbers(tiny, source, stage, rest, field):
    command = f"cce {stage.format(bert=tiny('bert'), gpt2=tiny('gpt2'))} input.jsonl"
    output(f"cce data {source} -o input.jsonl")
    joined = records(f"for part in 3 1 2; do {command} --shard $part/3; done | {rest}")
    whole = records(f"{command} | {rest}")
    assert column(joined, field) == pytest.approx(column(whole, field), abs=1e-5)
    assert [(row["n"], row["signature"]) for row in joined] == [
        (row["n"], row["signature"]) for row in whole
    ]


@pytest.mark.parametrize("kind", ["jsonl", "csv", "h5", "parquet"])
@pytest.mark.parametrize("command", ["compose", "check", "plot umap --data"])
def test_a_missing_or_doubled_part_is_named(parts, command, kind):
    one, two, three = parts(3, kind=kind)
    Path(f"copy.{kind}").write_bytes(Path(two).read_bytes())
    with pytest.raises(Error, match=r"lacks part 2/3.*--partial"):
        call(*command.split(), three, one)
    with pytest.raises(Error, match="part 2/3 of this run is here twice"):
        call(*command.split(), one, two, three, f"copy.{kind}", "--partial")


@pytest.mark.parametrize(
    "summary", ["accuracy", "plot surprisal --data", "correlate --field adjusted"]
)
def test_no_summary_of_sentences_takes_a_part_for_the_whole(tiny, summary):
    stimuli = call("data", "bluehat", "--generate", "--nouns", "hat", "--adjectives", "blue")
    half = call("surprisal", "-m", tiny("llama"), "--shard", "1/2", given=stimuli)
    with pytest.raises(Error, match="lacks part 2/2"):
        call(*summary.split(), given=half)
    assert call(*summary.split(), "--partial", given=half)


def test_partial_goes_on_and_says_what_is_missing(parts, capsys):
    one, *_ = parts(3)
    composed = call("compose", one, "--partial")
    assert column(composed, "compound") == column(ITEMS[:4], "compound")
    assert "shard" not in composed[0]
    assert "lacks parts 2/3, 3/3" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["jsonl", "csv", "h5", "parquet"])
def test_an_empty_part_is_still_a_part(parts, kind):
    names = parts(4, kind=kind, rows=ITEMS[:2])
    assert len(call("compose", *names)) == 2
    with pytest.raises(Error, match="lacks part 1/4"):
        call("compose", *names[1:])
    with pytest.raises(Error, match="lacks parts 2/4, 3/4, 4/4"):
        call("compose", names[0])
    if kind in ("jsonl", "csv"):
        assert len(records(f"cat {' '.join(names)} | cce compose")) == 2


def test_a_part_that_one_model_could_not_use_is_still_a_part(parts, tiny):
    np.save("vectors.npy", np.eye(3, dtype="f") + 1)
    Path("keys.txt").write_text("red ball\nred\nball\n")
    options = ["-m", "static:vectors.npy", "--keys", "keys.txt", "--skip-invalid"]
    names = parts(2, *options, rows=items("red ball", "hot dog"))
    assert column(call("compose", *names), "compound") == ["red ball", "hot dog", "red ball"]
    other, _ = parts(2, rows=items("red ball", "hot dog"), stem="other", model=tiny("gpt2"))
    with pytest.raises(Error, match="gpt2 lacks part 2/2"):
        call("compose", *names, other)


def test_parts_of_different_runs_do_not_make_a_whole(parts):
    one, two = parts(2)
    _, other_input = parts(2, rows=ITEMS[1:], stem="input")
    _, other_pooling = parts(2, "--pooling", "mean", stem="pooling")
    for stranger in (other_input, other_pooling):
        with pytest.raises(Error, match="lacks part 2/2"):
            call("compose", one, stranger)
    with pytest.raises(Error, match="divide one run in two ways"):
        call("compose", one, two, *parts(3, stem="third"), "--partial")


def test_the_parts_pass_through_another_stage(parts, tiny):
    as_text = ["-m", tiny("llama"), "--columns", "text=compound", "--unit", "sentence"]
    scored = [call("surprisal", name, *as_text) for name in parts(3, rows=ITEMS[:2])]
    assert len(call("compose", given=[row for part in scored for row in part])) == 2
    with pytest.raises(Error, match="lacks part 1/3"):
        call("compose", given=scored[1] + scored[2])
    with pytest.raises(Error, match="--shard divides a whole input"):
        call("surprisal", "part2.jsonl", *as_text, "--shard", "1/2")


def test_chosen_fields_and_a_users_own_shard_column_keep_the_mark(parts, tiny):
    rows = [row | {"shard": "mine"} for row in ITEMS]
    one, two = parts(2, "--fields", "compound,input_shard", rows=rows)
    assert "lacks part 2/2" in failure(f"cce check {one}")
    assert set(column(call("check", one, two, "-m", tiny("bert")), "input_shard")) == {"mine"}


def test_an_empty_file_of_the_release_is_still_read():
    Path("empty.jsonl").touch()
    assert len(call("compose", "empty.jsonl", write_jsonl("more.jsonl", embedded(2, 2)))) == 4
