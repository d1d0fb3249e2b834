"""Help, man pages, completions, and every example in the docs."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import click
import pytest

from cce import __version__
from cce.cli.main import cce
from cce.commands import COMMANDS
from cce.records import limits
from tests.helpers import ROOT, failure, output, program, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.full
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh|python|r")], ids=lambda page: page.name
)
def test_the_examples_run(page):
    """A page's sh, python and r blocks run in order. A bash one needs a key or a download."""
    shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)
    for language, code in blocks(page, "sh|python|r"):
        if "parallel " in code:
            program("parallel")
        output(code) if language == "sh" else output(
            program({"r": "Rscript"}.get(language, language)) + " -", code
        )


def test_every_other_example_is_a_valid_call():
    text = "\n".join(code for page in PAGES for _, code in blocks(page, "bash|text"))
    calls = re.findall(
        r"(?:^ *|\| )cce (\w+)(.*?)(?= \||$| >| #)", text.replace("\\\n", ""), re.MULTILINE
    )
    assert len(calls) > 40
    for name, arguments in calls:
        arguments = re.sub(r"\$\{?\w+\}?", "1", arguments)
        command = cce.get_command(click.Context(cce), name)
        command.call(command.make_context(name, shlex.split(arguments)))


def test_links_in_the_docs_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_docs_state_the_limits():
    page = (ROOT / "docs/streams.md").read_text()
    stated = [
        limits.LINE_BYTES >> 20,
        limits.TEXT_CHARACTERS,
        limits.NESTING,
        limits.COLUMNS,
        limits.SHEET_CELLS,
        limits.VECTOR_SIZE,
        limits.EXPANSION,
    ]
    assert all(f"| {limit:,}" in page for limit in stated)


def test_the_generated_manuals_have_not_drifted():
    output(f"python {ROOT}/scripts/manuals.py fresh")
    done = shell(
        f"diff -r fresh/man {ROOT}/man && diff -r fresh/completions {ROOT}/completions && diff "
        f"fresh/docs/commands.md {ROOT}/docs"
    )
    assert done.returncode == 0, "run `make manuals`\n" + done.stdout.decode()


@pytest.mark.full
@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_leads_with_an_example_and_imports_nothing_heavy(command):
    done = shell(f"python -X importtime -m cce {command} --help")
    assert re.search(rf"Examples?:\n +.*cce {command}", done.stdout.decode().split("\n\n")[2])
    assert not re.search(r"\| +(numpy|tqdm|orjson)$", done.stderr.decode(), re.MULTILINE)
    page = ROOT / "man" / f"{'-'.join(['cce', *command.split()])}.1"
    shown = shell(f"{program('man')} --warnings -l {page}")
    assert (shown.stderr, b"EXAMPLES" in shown.stdout) == (b"", True)


def test_version():
    assert output("cce --version") == f"cce {__version__}\n"
    assert f"version: {__version__}" in (ROOT / "CITATION.cff").read_text()


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("emebd", "Did you mean embed?"),
        ("compose --method add,rigde", "Did you mean ridge?"),
        ("plot densty", "Did you mean density?"),
        ("data bluhat", "Did you mean bluehat?"),
        ("embed --pool mean", "--pooling"),
        ("embed --shard 0/2", "from 1 to N"),
        ("embed --encoding klingon", "no encoding"),
        ("embed --template frame", "needs one {}"),
        ("embed --dimensions 5", "hosted model"),
        ("compose --alpha-grid 1,2", "START,STOP,STEP"),
        ("surprisal --order zone", "--words"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(call, advice):
    assert advice in failure(f"cce {call}", status=2)


def complete_in_bash(line):
    words = f"COMP_WORDS=({line}); COMP_CWORD={len(line.split()) - 1}"
    # For files, the script hands over to bash's own completion.
    files = 'compopt() { compgen -f -- "${COMP_WORDS[COMP_CWORD]}"; }'
    return output(
        f"source {ROOT}/completions/cce.bash; {files}; {words}; "
        '_cce_completion cce; echo "${COMPREPLY[@]}"'
    )


def complete_in_fish(line):
    return output(
        f"{program('fish')} --no-config -c 'source {ROOT}/completions/cce.fish; complete -C "
        f'"{line}"\''
    )


def complete_in_zsh(line):
    script = f"""
        zmodload zsh/zpty
        zpty terminal zsh -f
        zpty -w terminal 'fpath=({ROOT}/completions $fpath)'
        zpty -w terminal 'autoload compinit; compinit -u -D; echo RE""ADY'
        zpty -r terminal seen '*READY*'
        zpty -w terminal $'{line}\\t\\C-aecho GO""T \\C-e DO""NE'
        zpty -r terminal seen '*GOT*DONE*'
        print -r -- ${{seen##*GOT}}
    """
    return subprocess.run(
        [program("zsh"), "-fc", script],
        capture_output=True,
        text=True,
        timeout=60,
        env=os.environ | {"TERM": "xterm"},
    ).stdout


@pytest.mark.full
@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_zsh, complete_in_fish])
@pytest.mark.parametrize(
    ("line", "completed"),
    [
        ("cce surp", "surprisal"),
        ("cce compose --method add,dil", "add,dilation"),
        ("cce data par", "paraphrases"),
        ("cce plot dom", "dominance"),
        ("cce score my", "my-vectors.h5"),
    ],
)
def test_completion_in_each_real_shell(complete, line, completed):
    Path("my-vectors.h5").touch()
    assert completed in complete(line)
