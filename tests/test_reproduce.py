"""A small `make reproduce`."""

import re
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.helpers import MINILM, ROOT, output, records, shared, shell

pytestmark = pytest.mark.full


def test_make_reproduce_builds_resumes_and_rests(tmp_path):
    output(
        f"sed -n '1p;2~15p' {shared('data/LADECv1-2019.csv')} > 'my ladec.csv'; sed -n "
        f"'1~20{{N;p}}' {shared('data/bluehat_index.txt')} > bluehat.txt"
    )
    Path("people.csv").write_text(
        "pair,condition,combinatory,rating\n1,local-adj,TRUE,5\n1,local-adj,FALSE,2\n"
    )
    inputs = (
        f"LADEC='{tmp_path}/my ladec.csv' BLUEHAT={tmp_path}/bluehat.txt "
        f"RATINGS={tmp_path}/people.csv"
    )
    make = (
        f"make -C {ROOT} --no-print-directory -j2 reproduce VENV={sys.prefix} INSTALLED= "
        f"RESULTS={tmp_path}/out {inputs} NOVEL=100 MODELS={MINILM}"
    )

    assert shell(f"{make} LMS='gpt2 ./no-such-model'").returncode != 0
    assert not list(Path("out").glob("models/*no-such-model/*"))
    assert not Path("out/report.md").exists()
    output(f"{make} LMS=gpt2")
    assert "Nothing to be done" in output(f"{make} LMS=gpt2", LC_ALL="C")

    report = Path("out/report.md").read_text()
    for number in (1, 2, 4, 5, 6, 7, 8, 9, 10, 11):
        assert f"## Compound study, table {number}:" in report
    assert re.match(r".*\n\n- \*\*BlueHat.* \d+ of \d+ figures reproduce", report)
    assert report.index("## Figures") < report.index("| Mistral")
    assert "Not run: Mistral (needs a key" in report
    assert report.count("![") == len(list(Path("out/figures").iterdir())) == 15
    table = pd.read_csv("out/tables/bluehat-1.csv").set_index(["model", "condition"])
    row = table.loc["GPT-2", "overall"]
    [ours] = [
        r
        for r in records("cce accuracy out/models/gpt2/true.surprisal.jsonl")
        if r["condition"] == "overall"
    ]
    assert (row["percent, study"], row["true surprisal"]) == (71.75, 100 * ours["accuracy"])
    assert row["percent, difference"] == pytest.approx(row["percent, cce"] - 71.75)
    assert table.loc["Humans", "local-adj"]["percent, cce"] == 100

    Path("out/figures/controls.png").unlink()
    assert output(f"{make} LMS=gpt2 --dry-run").count("cce ") == 1
    Path("bluehat.txt").touch()
    planned = output(f"{make} LMS=gpt2 --dry-run")
    assert "cce surprisal" in planned
    assert "cce embed" not in planned
