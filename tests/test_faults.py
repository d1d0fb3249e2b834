"""Failures lose nothing, print no traceback and never pass for a result."""

import gzip
import os
import random
import signal
import sqlite3
import subprocess
import time
import zipfile
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest

from cce.formats.options import Input
from cce.formats.read import read_records
from cce.messages import Error
from cce.models import cache
from cce.records import limits
from tests.helpers import (
    as_jsonl,
    call,
    column,
    embedded,
    failure,
    items,
    matrix,
    output,
    parse,
    records,
    shell,
    write_jsonl,
)


@pytest.fixture
def stream():
    return write_jsonl("items.jsonl", embedded(30, 30, size=64))


def start(command, **pipes):
    return subprocess.Popen(
        command.split(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **pipes
    )


@pytest.mark.full
@pytest.mark.parametrize("kind", ["jsonl", "csv", "h5"])
@pytest.mark.parametrize("stage", ["compose items.jsonl", "score composed.jsonl"])
def test_killing_a_middle_stage_makes_the_last_one_fail(stream, kind, stage):
    output("cce compose items.jsonl -o composed.jsonl")
    with start(f"cce {stage} --format {kind}") as middle:
        received = middle.stdout.read(50_000)
        time.sleep(0.2)
        middle.kill()
        received += middle.stdout.read()
    assert "cut short" in failure(
        "cce score" if stage.startswith("compose") else "cce jsdiv", received
    )


def test_a_stage_that_fails_after_writing_fails_the_pipeline_without_pipefail():
    write_jsonl("items.jsonl", embedded(model="a") + embedded(1, 1, model="b"))
    done = shell("cce compose items.jsonl --method mean | cce score | cce jsdiv")
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (1, b"", 3)


def test_a_stream_cut_anywhere_inside_a_record_is_refused():
    whole = output("cce compose --method weighted", as_jsonl(embedded(2, 1, size=2))).encode()
    for length in range(len(whole) - 1):
        if b"\n" not in whole[max(length - 1, 0) : length + 1]:
            Path("cut.jsonl").write_bytes(whole[:length])
            with pytest.raises(Error):
                list(read_records(Input(("cut.jsonl",))))


@pytest.mark.parametrize("suffix", ["jsonl.gz", "h5"])
def test_a_file_cut_short_is_refused(stream, suffix):
    output(f"cce compose items.jsonl -o whole.{suffix}")
    assert "cut short" in failure(f"head -c 100000 whole.{suffix} | cce score -o out.jsonl")


@pytest.mark.full
@pytest.mark.parametrize("kind", ["jsonl", "csv", "h5", "table"])
def test_a_closed_pipe_is_quiet(stream, kind):
    done = shell(f"set -o pipefail; cce compose items.jsonl --format {kind} | head -c 10")
    assert (done.returncode, len(done.stdout), done.stderr) == (0, 10, b"")


def test_closed_streams_are_no_crash_and_no_success(stream):
    command = "cce compose items.jsonl --method add"
    assert output(f"{command} 2>&-") == output(command)
    assert output(f"{command} -o out.jsonl <&- >&- 2>&-; cat out.jsonl") == output(command)
    assert "Bad file descriptor" in failure(f"{command} >&-")
    assert "Bad file descriptor" in failure("cce compose <&-")


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_an_interruption_leaves_the_old_output(stream, sent, status):
    Path("out.jsonl").write_text("old")
    with start("cce compose -o out.jsonl", stdin=subprocess.PIPE) as process:
        process.stdin.write(Path(stream).read_bytes())
        process.stdin.flush()
        process.send_signal(sent)
        process.stdin.close()
        assert not process.stderr.read().strip()
    assert (process.returncode, Path("out.jsonl").read_text()) == (status, "old")
    assert sent == signal.SIGKILL or len(os.listdir()) == 2


@pytest.mark.full
@pytest.mark.parametrize("name", ["out.jsonl", "out.h5", "out.csv.gz"])
@pytest.mark.parametrize("kilobytes", [100, 1500], ids=["in-scratch", "in-output"])
def test_a_full_disk_leaves_the_old_output(stream, name, kilobytes):
    Path(name).write_text("old")
    assert "too large" in failure(f"ulimit -f {kilobytes}; cce compose items.jsonl -o {name}")
    assert (sorted(os.listdir()), Path(name).read_text()) == ([stream, name], "old")


@pytest.mark.parametrize("kind", ["jsonl", "h5"])
def test_a_full_standard_output_is_reported(kind):
    assert "No space left" in failure(f"cce data sanc --format {kind} > /dev/full")


@pytest.mark.parametrize(
    "arguments",
    [
        "items.jsonl -o items.jsonl",
        "-o link.jsonl < items.jsonl",
        "other.jsonl --train items.jsonl -o ./items.jsonl",
    ],
)
def test_the_output_may_not_be_an_input(stream, arguments):
    Path("link.jsonl").symlink_to(stream)
    before = Path(stream).read_bytes()
    assert "also an input" in failure(f"cce compose {arguments}", status=2)
    assert Path(stream).read_bytes() == before


def test_an_output_keeps_its_permissions_and_may_be_a_device():
    Path("private.jsonl").touch(0o600)
    output("cce data sanc -o private.jsonl; cce data sanc -o /dev/null")
    assert Path("private.jsonl").stat().st_mode & 0o777 == 0o600
    assert len(records("cce data sanc -o /dev/stdout | cat")) == 625
    assert "nowhere/out.csv: No such file" in failure("cce data sanc -o nowhere/out.csv")


def refused(command):
    """Under a cap on memory and on processor time."""
    return failure(f"ulimit -v 1500000 -t 20; {command}", OPENBLAS_NUM_THREADS="1")


def test_an_endless_line_is_refused():
    assert "longer than 64 MiB" in refused(
        "(echo -n '{\"a\":\"'; yes | tr -d '\\n') 2>/dev/null | cce compose"
    )
    assert "longer than 64 MiB" in refused("yes 2>/dev/null | tr -d '\\n' 2>/dev/null | cce embed")


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 500, 1_000_000])
def test_deep_nesting_is_refused(depth):
    Path("deep.jsonl").write_text('{"a":' + "[" * depth + "]" * depth + "}\n")
    assert "nested more than 32" in refused("cce compose deep.jsonl")


def test_a_huge_vector_is_refused():
    write_jsonl("wide.jsonl", embedded(1, 1, size=limits.VECTOR_SIZE + 1))
    assert "more than 65,536" in refused("cce compose wide.jsonl")


@pytest.mark.full
@pytest.mark.parametrize("start", [b'{"compound": "a b"}\n', b"a b\n"])
@pytest.mark.parametrize("filling", [b"\n", b'{"compound": "a b"}\n'])
def test_a_gzip_bomb_is_refused(start, filling):
    Path("bomb.gz").write_bytes(
        gzip.compress(start) + gzip.compress(filling * (2**24 // len(filling))) * 200
    )
    assert "200 times" in refused("cce embed bomb.gz")


def test_workbooks_and_hdf5_that_would_fill_memory_are_refused():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "compound", "far"
    book.save("sparse.xlsx")
    assert "cells" in refused("cce embed sparse.xlsx")
    with zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(10**8))
    assert "200 times" in refused("cce embed bomb.xlsx")
    with h5py.File("hollow.h5", "w") as file:
        file.create_dataset("vectors/compound", (10**9, 1000), "f", chunks=(10, 1000))
    assert "200 times" in refused("cce compose hollow.h5")


@pytest.mark.parametrize(
    "way", ["external link", "soft link", "external storage", "virtual", "cycle"]
)
def test_hdf5_cannot_pull_in_other_files(way):
    with h5py.File("secret.h5", "w") as file:
        file["x"] = np.arange(4.0)
    with h5py.File("input.h5", "w") as file:
        if way == "external storage":
            file.create_dataset("x", (4,), "u1", external=[("secret.h5", 0, 4)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((4,), float)
            layout[:] = h5py.VirtualSource("secret.h5", "x", (4,))
            file.create_virtual_dataset("x", layout)
        else:
            file["x"] = {
                "external link": h5py.ExternalLink("secret.h5", "x"),
                "soft link": h5py.SoftLink("/"),
                "cycle": file["/"],
            }[way]
    assert "does not follow" in failure("cce compose input.h5")


ITEMS = items("red ball", "hot dog")


@pytest.mark.parametrize(
    "damage", ["garbage", "cut", "bit", "later release", "read-only", "no folder"]
)
def test_a_faulty_cache_changes_no_number(tiny, empty_cache, monkeypatch, damage):
    def embed(given=ITEMS):
        return matrix(call("embed", "-m", tiny("bert"), "--engine", "torch", given=given))

    first = embed(ITEMS[:1])
    file = empty_cache / "vectors.sqlite"
    data = file.read_bytes()
    if damage == "bit":
        place = data.index(first[0].tobytes())
        file.write_bytes(data[:place] + b"\xff\xff\x7f\x47" + data[place + 4 :])
    elif damage in ("garbage", "cut"):
        file.write_bytes(
            random.Random(0).randbytes(9000) if damage == "garbage" else data[: len(data) // 2]
        )
    elif damage == "later release":
        with closing(sqlite3.connect(file)) as database:
            database.execute(f"PRAGMA user_version = {cache.FORMAT_VERSION + 1}")
    elif damage == "read-only":  # permissions do not bind root, so SQLite itself is told
        connect = sqlite3.connect
        monkeypatch.setattr(
            sqlite3,
            "connect",
            lambda path, **options: connect(path and f"file:{path}?mode=ro", uri=True, **options),
        )
    else:
        monkeypatch.setenv("CCE_CACHE_DIR", str(file / "folder"))
    before = file.read_bytes()
    found = embed()
    assert damage == "bit" or file.read_bytes() == before
    expected = matrix(
        call("embed", "-m", tiny("bert"), "--engine", "torch", "--no-cache", given=ITEMS)
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.full
def test_four_processes_share_one_empty_cache(tiny, empty_cache):
    output("cce data sanc -o sanc.jsonl")
    model = tiny("bert")
    done = shell(f"for n in 1 2 3 4; do cce embed sanc.jsonl -m {model} -o $n.jsonl & done; wait")
    assert done.stderr.decode().splitlines() == [
        f"cce: note: preparing {model} for quick starts; this happens once"
    ]
    expected = matrix(records(f"cce embed sanc.jsonl -m {model} --no-cache"))
    for number in "1234":
        np.testing.assert_allclose(
            matrix(parse(Path(f"{number}.jsonl").read_text())), expected, atol=1e-6
        )
    assert [row["texts"] for row in records("cce cache") if row["kind"] == "vectors"] == [625 + 49]
    output("cce cache --clear")
    assert records("cce cache") == []


def test_clearing_the_cache_touches_only_what_cce_made(empty_cache):
    (empty_cache / "models" / "my-checkpoint").mkdir(parents=True)
    output("cce cache --clear")
    assert (empty_cache / "models" / "my-checkpoint").exists()


def test_an_argument_that_is_not_text_gets_one_line():
    assert "UTF-8" in failure("cce check $'caf\\xe9 table'")


def test_an_interrupted_run_resumes(tiny, empty_cache, monkeypatch):
    from cce.models.huggingface.embedder import LocalEmbedder

    def interrupted(self, texts, stop_at_refusal, embed=LocalEmbedder.embed):
        yield next(embed(self, texts, stop_at_refusal))
        raise MemoryError

    arguments = ("embed", "-m", tiny("bert"), "--engine", "torch")
    with monkeypatch.context() as patch:
        patch.setattr(LocalEmbedder, "embed", interrupted)
        with pytest.raises(MemoryError):
            call(*arguments, given=ITEMS)
    assert [
        (row["cached"], row["to_send"]) for row in call(*arguments, "--dry-run", given=ITEMS)
    ] == [(4, 2)]  # the largest batch, that of the parts, is the first


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "/proc/$$/fd/1", "link"])
def test_an_output_that_is_a_descriptor_is_added_to(path):
    Path("log").write_text("before\n")
    Path("link").symlink_to("/dev/stdout")
    output(f"exec >> log; cce data sanc -o {path}; echo after")
    first, *written, last = Path("log").read_text().splitlines()
    assert (first, len(written), last) == ("before", 625, "after")


@pytest.mark.parametrize("values", [(1, {"a": 2}), ({"a": 2}, "x"), ({"a": 1}, {"a": {"b": 2}})])
def test_hdf5_names_a_field_that_is_both_a_value_and_a_mapping(values):
    write_jsonl("rows.jsonl", [embedded(1, 1, alternatives=value)[0] for value in values])
    assert "a value in one record and a mapping" in failure("cce compose rows.jsonl -o out.h5")
    assert os.listdir() == ["rows.jsonl"]


def test_a_users_field_may_be_a_value_or_a_mapping_in_hdf5():
    write_jsonl("rows.jsonl", embedded(1, 1, note=1) + embedded(1, 1, note={"a": 2}))
    again = records("cce compose rows.jsonl --format h5 | cce compose")
    assert column(again, "note") == [1, {"a": 2}]


def test_two_fields_never_share_a_column():
    write_jsonl("rows.jsonl", embedded(1, 1, a={"b": 1}, **{"a.b": 2}))
    assert "both be the column 'a.b'" in failure("cce compose rows.jsonl --format csv")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_lands_in_a_callback_still_stops_the_command(sent):
    """Python drops an exception in a finalizer, and h5py runs many."""
    script = f"""if True:
        import os, sys
        from cce.cli.main import main
        from cce.formats import hdf5_writer

        class Signalling:
            def __del__(self):
                os.kill(os.getpid(), {int(sent)})
                sum(range(10**5))

        write = hdf5_writer.write
        hdf5_writer.write = lambda *arguments: (bool(Signalling()), write(*arguments))
        sys.argv = "cce data sanc -o out.h5".split()
        main()
    """
    done = shell("python -", script)
    assert (done.returncode, done.stderr, os.listdir()) == (128 + sent, b"", [])


@pytest.mark.parametrize("command", ["embed", "check", "surprisal", "retention --span 0,1"])
def test_a_text_past_the_limit_is_refused_before_any_model_loads(command):
    Path("long.txt").write_text("red ball " * 2_400_000)
    assert "the limit is 1,000,000" in failure(f"cce {command} long.txt -m no/such-model")


def test_cce_debug_shows_the_traceback_behind_an_error():
    assert "Traceback" not in failure("cce score --encoding ascii", "é")
    told = shell("cce score --encoding ascii", "é", CCE_DEBUG="1")
    assert told.returncode == 1
    assert b"UnicodeEncodeError" in told.stderr
    assert told.stderr.decode().splitlines()[-1].startswith("cce score: standard input")
