"""Every option of every command is used or refused. A new one fails here until it is listed."""

import shlex
from pathlib import Path

import click
import pytest

from cce.cli.main import cce
from cce.commands import COMMANDS
from cce.messages import Error
from tests.helpers import call, column, embedded, failure, output, texts, write_jsonl

OPTIONS = [
    (name, parameter)
    for name in COMMANDS
    for parameter in cce.get_command(None, name).params
    if isinstance(parameter, click.Option)
]
EACH = pytest.mark.parametrize(
    ("command", "option"), OPTIONS, ids=[f"{name} {each.opts[-1]}" for name, each in OPTIONS]
)
# Options that may be repeated, with two values.
ACCUMULATED = {
    "--model": ("a", "b"),
    "--layer": ("1", "2,3"),
    "--columns": ("c1=a", "c2=b"),
    "--method": ("add", "ridge"),
    **dict.fromkeys(["--fields", "--by", "--with", "--text-by", "--highlight"], ("a", "b")),
    **dict.fromkeys(["--field", "--control", "--cluster", "--join-on"], ("a", "b")),
    **dict.fromkeys(["--item", "--condition", "--test"], ("a", "b")),
    "--measures": ("entropy", "rank"),
}
OPERANDS = {"plot": ["umap"], "data": ["sanc"]}


@EACH
def test_an_option_given_twice_accumulates_or_is_an_error(command, option):
    flag = option.opts[-1]

    def parse(*values):
        arguments = [word for value in values for word in [flag, value][: 2 - option.is_flag]]
        needed = {"--text-by": ["--words", "word"], "--fields": ["--data"] * (command == "plot")}
        needed["--join-on"] = ["--join", "table.csv"]
        needed["--model"] = ["--vocabulary", "wordfreq"] * (command == "score")
        operands = ["regions"] if flag in ("--item", "--condition") else OPERANDS.get(command, [])
        arguments += [*operands * (command in OPERANDS), *needed.get(flag, [])]
        parsed = cce.get_command(None, command).make_context(command, arguments)
        made = parsed.command.call(parsed)
        return made.options, made.input, made.output

    if option.multiple:
        first, second = ACCUMULATED[flag]
        assert parse(first) != parse(first, second) != parse(second)
    else:
        with pytest.raises(click.UsageError, match="is given 2 times"):
            parse("1", "2")


# These act on every call that takes them, or allow what the input may turn out to need.
ALWAYS_USED = """
    --output --format --dataset --input-format --skip-invalid --shard --seed --model --no-cache
    --pooling --layer --prefix --strip-tags --method --rank --summary --dry-run --list-texts --by
    --against --bins --baseline-size --field --with --spearman --unit --stride --scoring --pair
    --no-boundary-correction --words --then --label --pair-by --expect --log --to-end --data --path
    --context --language --columns --fields --partial --neighbours --vocabulary
    --corpus --join --covariates --control --cluster --pivot --test --nats --regions
""".split()
LOCAL = "embed items.csv -m static:vectors.txt"
HOSTED = "embed items.csv"
# A call in which the option has nothing to do.
IDLE = {
    "--sheet": "embed items.csv --sheet one",
    "--delimiter": "score composed.jsonl --delimiter tab",
    "--no-header": "score composed.jsonl --no-header",
    "--quotes": "score composed.jsonl --quotes",
    "--decimal": "score composed.jsonl --decimal comma",
    "--encoding": "data sanc --encoding latin-1",
    "--no-escape": "score composed.jsonl --no-escape",
    "--vectors": "compose composed.jsonl --vectors list --format h5",
    "--revision": f"{LOCAL} --revision main",
    "--start-token": f"{LOCAL} --start-token none",
    "--device": f"{LOCAL} --device cpu",
    "--dtype": f"{LOCAL} --dtype float32",
    "--engine": f"{LOCAL} --engine torch",
    "--batch-tokens": f"{LOCAL} --batch-tokens 5",
    "--trust-remote-code": f"{LOCAL} --trust-remote-code",
    "--keys": f"{LOCAL} --keys items.csv",
    "--base-url": f"{HOSTED} --base-url http://127.0.0.1:1",
    "--api-key-env": f"{HOSTED} --api-key-env KEY",
    "--dimensions": f"{HOSTED} --dimensions 5",
    "--task-type": f"{HOSTED} --task-type CLUSTERING",
    "--batch-size": f"{HOSTED} --batch-size 5",
    "--concurrency": f"{HOSTED} --concurrency 2",
    "--retries": f"{HOSTED} --retries 2",
    "--template": "embed items.csv --template 'a {}' --context c1",
    "--surface": "embed items.csv --surface c1",
    "--split": "embed items.csv --split last",
    "--branching": "embed items.csv --branching left",
    "--joiner": "embed items.csv --joiner -",
    "--folds": "compose composed.jsonl --method add --folds 3",
    "--group-by": "compose composed.jsonl --method add --group-by c1",
    "--alpha-grid": "compose composed.jsonl --method add --alpha-grid 0,1,0.5",
    "--lambda-grid": "compose composed.jsonl --method add --lambda-grid 0,1,0.5",
    "--ridge-alpha": "compose composed.jsonl --ridge-alpha 2",
    "--train": "compose composed.jsonl --method add --train composed.jsonl",
    "--samples": "embed items.csv --samples 3",
    "--parts": "embed items.csv --parts in-context",
    "--average": "embed items.csv --average",
    "--join-on": "embed items.csv --join-on c1",
    "--best-layer": "correlate scores.jsonl --best-layer --with baseline",
    "--combine": "correlate scores.jsonl --combine",
    "--save": "compose composed.jsonl --method add --save fit.safetensors",
    "--fit": "compose composed.jsonl --method add --fit composed.jsonl",
    "--keep-unknown": f"{HOSTED} --keep-unknown",
    "--top": "check items.csv --top 3",
    "--against-model": "jsdiv scores.jsonl --against-model one",
    "--ending": "surprisal texts.jsonl -m {gpt2} --ending !",
    "--target": "surprisal texts.jsonl --unit sentence --target 1",
    "--text-by": "surprisal texts.jsonl --text-by item",
    "--order": "surprisal texts.jsonl --order zone",
    "--separator": "surprisal texts.jsonl --separator / --unit word",
    "--measures": "surprisal texts.jsonl --unit sentence --measures rank",
    "--per": "surprisal texts.jsonl --unit word --per word",
    "--lag": "surprisal texts.jsonl --target 1 --lag 1",
    "--item": "plot density scores.jsonl --item c1 --data",
    "--condition": "plot density scores.jsonl --condition c1 --data",
    "--chat": "surprisal texts.jsonl --chat --context none",
    "--span": "retention texts.jsonl -m {gpt2} --span 0,1",
    "--no-special-tokens": "retention texts.jsonl --no-special-tokens --start-token none",
    "--overlay": "plot density scores.jsonl --overlay --data",
    "--order-by": "plot density scores.jsonl --order-by one --data",
    "--highlight": "plot density scores.jsonl --highlight a --data",
    "--ratings": "plot density scores.jsonl --ratings items.csv --data",
    "--ratings-field": "plot surprisal scores.jsonl --ratings-field x --data",
    "--by-layer": "plot density scores.jsonl --by-layer --data",
    "--all-parses": "data sanc --all-parses",
    "--all-columns": "data sanc --all-columns",
    "-n": "data sanc -n 5",
    "--as-published": "data sanc --as-published",
    "--generate": "data sanc --generate",
    "--adjectives": "data bluehat --adjectives red",
    "--nouns": "data bluehat --nouns hat",
    "--url": "data ladec items.csv --url http://127.0.0.1:1",
    "--prepare": "cache gpt2 --clear --prepare",
    "--clear": "cache --path --clear",
}


def test_each_option_is_always_used_or_has_a_call_that_refuses_it():
    assert sorted([*ALWAYS_USED, *IDLE]) == sorted({option.opts[-1] for _, option in OPTIONS})


@pytest.mark.parametrize("flag", IDLE)
def test_an_option_with_nothing_to_do_is_refused_by_name(tiny, flag):
    Path("items.csv").write_text("compound,c1,c2\nred ball,red,ball\n")
    composed = call("compose", given=embedded(2, 2, model="one"))
    write_jsonl("composed.jsonl", composed)
    write_jsonl("scores.jsonl", call("score", given=composed))
    write_jsonl("texts.jsonl", [row | {"span": [1, 2]} for row in texts("The blue hat is red.")])
    arguments = shlex.split(IDLE[flag].replace("{gpt2}", tiny("gpt2")))
    with pytest.raises((Error, click.UsageError), match=flag):
        cce.main(arguments, standalone_mode=False)


def test_repeated_layers_are_all_embedded(tiny):
    arguments = ["-m", tiny("bert"), "--layer", 1, "--layer", 2]
    assert column(call("embed", *arguments, given=[{"compound": "red ball"}]), "layer") == [1, 2]


def test_one_file_named_twice_is_an_error():
    write_jsonl("items.jsonl", embedded(2, 2))
    Path("link.jsonl").symlink_to("items.jsonl")
    assert "named twice" in failure("cce compose items.jsonl ./items.jsonl")
    assert "the first time as items.jsonl" in failure("cce compose items.jsonl link.jsonl")


def test_a_data_sets_name_is_not_an_input():
    output("cce data sanc -o sanc; cce data sanc -o sanc")
    assert len(Path("sanc").read_text().splitlines()) == 625
