"""cce from Python: the commands' results, as frames, from a process that goes on afterwards."""

import inspect
import logging
import math
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import cce
from cce.api.wording import in_keywords
from cce.callers import called_by
from cce.cli.main import cce as command_line
from cce.commands import COMMANDS
from cce.compounds.compose import compose
from cce.compounds.options import ComposeOptions, ScoreOptions
from cce.compounds.score import score
from cce.models import loaded
from cce.models.huggingface import loading
from cce.models.huggingface.engines import onnx_engine
from cce.models.static import vector_files
from tests.helpers import call, column, embedded, output, run, vector, write_jsonl

PHRASES = ["red ball", "hot+dog", "blue hat", "book store", "magenta lamp"]
SENTENCE = "The blue hat is lovely."


@pytest.fixture(scope="module")
def inputs(tiny):
    """What each command reads, by the name of its file."""
    stimuli = call("data", "bluehat", "--generate", "--nouns", "hat", "--adjectives", "blue")
    rated = [row | {"rating": n % 7} for n, row in enumerate(embedded(4, 4))]
    composed = call("compose", given=rated)
    return {
        "items": [{"compound": phrase, "rating": n} for n, phrase in enumerate(PHRASES)],
        "signed": call("embed", "-m", tiny("bert"), given=[{"compound": "red ball"}]),
        "embedded": rated,
        "composed": composed,
        "scores": call("score", given=composed),
        "stimuli": stimuli,
        "surprisal": call("surprisal", "-m", tiny("llama"), given=stimuli),
    }


CALLS = [
    ("data", "paraphrases --seed 3", None, {"seed": 3}),
    ("check", "--method add --layer 1,2", "items", {"method": "add", "layer": [1, 2]}),
    ("check", "--summary --no-cache", "items", {"summary": True, "cache": False}),
    ("embed", "--pooling mean --shard 2/2", "items", {"pooling": "mean", "shard": (2, 2)}),
    (
        "compose",
        "--method add,ridge --folds 3",
        "embedded",
        {"method": ["add", "ridge"], "folds": 3},
    ),
    ("score", "--rank prediction", "composed", {"rank": "prediction"}),
    ("neighbours", "--top 1", "signed", {"top": 1}),
    ("jsdiv", "--by c1 --against add", "scores", {"by": "c1", "against": "add"}),
    ("correlate", "--with rating --spearman", "scores", {"with_": "rating", "spearman": True}),
    (
        "surprisal",
        "--unit word --fields word,surprisal",
        "stimuli",
        {"unit": "word", "fields": ["word", "surprisal"]},
    ),
    ("accuracy", "--expect higher", "surprisal", {"expect": "higher"}),
    (
        "contrast",
        "--item pair --condition combinatory --test true-false",
        "surprisal",
        {"item": "pair", "condition": "combinatory", "test": "true-false"},
    ),
    ("retention", "--no-special-tokens", "stimuli", {"special_tokens": False}),
    ("plot", "dominance --data", "scores", {"data": True}),
    ("cache", "", None, {}),
]
MODELS = {"check": "bert", "embed": "bert", "surprisal": "llama", "retention": "llama"}


def flat(record, prefix=""):
    """A record's values that are not missing, by their dotted names."""
    found = {}
    for name, value in record.items():
        if isinstance(value, dict):
            found |= flat(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray):
            found[prefix + name] = value.tolist()
        elif prefix in ("vectors.", "predicted."):
            found[prefix + name] = vector(value).tolist()
        elif value is not None and not (isinstance(value, float) and math.isnan(value)):
            found[prefix + name] = value
    return found


def test_every_command_is_a_function_and_is_compared():
    assert {*cce.__all__} - {"Error"} == {*COMMANDS} == {name for name, *_ in CALLS}


@pytest.mark.parametrize(("name", "typed", "given", "keywords"), CALLS)
def test_a_function_gives_what_its_command_does(tiny, inputs, name, typed, given, keywords):
    arguments = shlex.split(typed)
    operands = [word for word in arguments[:1] if not word.startswith("-")]
    if name in MODELS:
        arguments += ["-m", tiny(MODELS[name]), "--dataset", "d"]
        keywords = keywords | {"model": tiny(MODELS[name]), "dataset": "d"}
    if given:
        arguments.append(path := write_jsonl(f"{given}.jsonl", inputs[given]))
    expected = list(map(flat, call(name, *arguments)))
    assert expected
    frame = getattr(cce, name)(*operands, *[path] if given else [], **keywords)
    assert list(map(flat, frame.to_dict("records"))) == expected
    if given:
        rows = [{"dataset": given} | row for row in inputs[given]]
        for source in (rows, pd.DataFrame(rows)):
            again = getattr(cce, name)(*operands, source, **keywords).to_dict("records")
            unmarked = [{k: v for k, v in flat(row).items() if k != "shard"} for row in again]
            assert unmarked == [{k: v for k, v in row.items() if k != "shard"} for row in expected]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_a_typed_and_documented_keyword(name):
    function = getattr(cce, name)
    keywords = inspect.signature(function).parameters
    options = {each.name for each in command_line.get_command(None, name).params}
    assert {*keywords} - {"source"} == options - {"paths"}
    assert all(each.annotation is not each.empty for each in keywords.values())
    assert not [
        word for word in function.__doc__.split() if word.startswith("--") and word[2].isalpha()
    ]


def test_the_stages_chain_through_frames_as_through_pipes():
    rows = embedded()
    frame = cce.jsdiv(cce.score(cce.compose(rows, method=["add", "ridge", "mean"])))
    composed = call("compose", "--method", "add,ridge,mean", "--dataset", "d", given=rows)
    piped = call("jsdiv", given=call("score", given=composed))
    assert [flat(row) | {"dataset": "d"} for row in frame.to_dict("records")] == [*map(flat, piped)]


OWN = {
    "compound": PHRASES[:1] + PHRASES[2:4],
    "when": pd.to_datetime(["2027-01-05", None, "2020-02-29"]),
    "kind": pd.Categorical(["b", "a", "b"], ["b", "a", "unused"], ordered=True),
    "count": pd.array([1, None, 2**62], "Int64"),
    "small": np.float32([0.1, np.nan, np.inf]),
    "code": ["007", "1.10", "NA"],
    "things": [{1, 2}, (1, "a"), {"k": [1]}],
    "rank": [3, 1, 2],
    7: [True, False, True],
}


def test_a_frames_own_columns_come_back_unchanged(tiny):
    frame = pd.DataFrame(OWN).set_axis([30, 10, 20])
    before = frame.copy(deep=True)
    scores = cce.check(frame, model=tiny("bert"), method="add")
    assert scores["rank"].isna().all()
    kept = scores.drop(columns="rank").rename(columns={"input_rank": "rank"})
    pd.testing.assert_frame_equal(kept[list(frame)], before)
    pd.testing.assert_frame_equal(frame, before)
    several = cce.check(frame, model=tiny("bert"), method=["add", "c1"])
    assert several["when"].equals(frame["when"].repeat(2).reset_index(drop=True))


def test_a_named_index_is_a_column(tiny):
    frame = pd.DataFrame({"compound": PHRASES, "rating": range(5)}).set_index("compound")
    assert cce.check(frame, model=tiny("bert"), method="add")["rating"].tolist() == [*range(5)]


def test_a_corpus_comes_back_row_for_row(tiny):
    words = pd.DataFrame({"Word": SENTENCE.split(), "zone": range(5), "RT": np.float32(0.3)})[::-1]
    scored = cce.surprisal(words, model=tiny("gpt2"), words="Word", order="zone")
    pd.testing.assert_frame_equal(scored[list(words)], words)
    alone = cce.surprisal([SENTENCE], model=tiny("gpt2"))
    assert scored["surprisal"].sort_index().tolist() == pytest.approx(alone["surprisal"].tolist())


def test_polars_frames_lists_and_paths_give_one_result(tiny):
    frame = pl.DataFrame({"compound": PHRASES, "id": [2**60 + 1, None, 3, 4, 5]})
    frame.write_csv("items.csv")
    sources = [frame, frame.lazy(), frame["compound"], PHRASES, iter(PHRASES), np.array(PHRASES)]
    sources += [pd.Series(PHRASES), "items.csv", [Path("items.csv")], frame.to_dicts()]
    results = [cce.embed(source, model=tiny("bert")) for source in sources]
    expected = np.stack(results[0]["vectors.compound"])
    assert (expected.shape, expected.dtype) == ((5, 32), np.float32)
    assert all(np.array_equal(np.stack(each["vectors.compound"]), expected) for each in results)
    assert results[0]["id"].tolist()[:2] == [2**60 + 1, pd.NA]
    composed = cce.compose(results[0], method="add")
    assert cce.score(pl.from_pandas(composed))["cosine"].equals(cce.score(composed)["cosine"])


def test_train_may_be_a_frame():
    train, test = cce.compose(embedded(6, 6)[:24], method="add"), embedded(6, 6)[24:]
    run("compose", write_jsonl("t.jsonl", embedded(6, 6)[:24]), "-o", "train.h5")
    results = [cce.compose(test, method="mean", train=each) for each in (train, "train.h5")]
    assert np.array_equal(*(np.stack(each["predicted.mean"]) for each in results))


def test_output_also_writes_the_commands_file():
    write_jsonl("in.jsonl", embedded(2, 2))
    assert len(cce.compose("in.jsonl", output=Path("ours.csv"), vectors="list")) == 4
    run("compose", "in.jsonl", "-o", "theirs.csv", "--vectors", "list")
    assert Path("ours.csv").read_bytes() == Path("theirs.csv").read_bytes()


def test_plot_gives_a_figure(inputs):
    figure = cce.plot("density", pd.DataFrame(inputs["scores"]), method="add", output="a.svg")
    assert isinstance(figure, Figure)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert len(figure.axes) == 1
    assert Path("a.svg").read_text().startswith("<?xml")


@pytest.mark.parametrize(
    ("function", "source", "keywords", "message"),
    [
        (cce.check, ["mother-in-law"], {}, "entry 1: .* or use split='first' or 'last'$"),
        (cce.check, ["'--split' a b"], {}, """^entry 1: "'--split' a b" can be split"""),
        (cce.check, PHRASES, {"metod": "add"}, "Did you mean method?"),
        (cce.check, PHRASES, {"method": "rigde"}, "`method`: .* Did you mean ridge?"),
        (cce.check, PHRASES, {"folds": 1}, "`folds`: it must be 2 or more"),
        (cce.check, PHRASES, {"summary": "yes"}, "not True or False"),
        (cce.check, PHRASES, {"method": "add", "ridge_alpha": 2}, "`ridge_alpha` needs"),
        (cce.check, PHRASES, {"sheet": "one"}, "`sheet` is for workbooks"),
        (cce.check, PHRASES, {"format": "csv"}, "`format` needs `output`"),
        (cce.check, "red ball", {}, "no file 'red ball'; to give texts, put them in a list"),
        (cce.check, ["a.csv"], {}, "pathlib.Path"),
        (cce.check, Path("absent.csv"), {}, "absent.csv: No such file"),
        (cce.check, [], {}, "no records"),
        (cce.check, {"compound": PHRASES}, {}, "a dict cannot be read"),
        (cce.check, [1], {}, "entry 1: '1' is neither a text nor a mapping"),
        (cce.check, pd.Series(["a b", None]), {}, "entry 2: an item needs a compound"),
        (cce.check, PHRASES, {"method": []}, "`method`"),
        (cce.check, pd.DataFrame([["a b", "c d"]], columns=["x", "x"]), {}, "2 columns are named"),
        (cce.score, embedded(2, 2), {}, r"row 1: .*run cce.compose\(\) first"),
        (cce.surprisal, [{"x": "a"}], {}, r"columns=\{'text': NAME\}"),
    ],
)
def test_an_error_is_cces_and_names_keywords(function, source, keywords, message):
    with pytest.raises(cce.Error, match=message):
        function(source, **keywords)


@pytest.mark.parametrize(
    ("typed", "spelled"),
    [
        ("--skip-invalid drops them; --no-header", "skip_invalid=True drops them; header=False"),
        ("use --field surprisal", "use field='surprisal'"),
        ("--by names it", "`by` names it"),
        ("`cce cache --clear a:b` or `cce embed`", "cce.cache('a:b', clear=True) or cce.embed()"),
        ("the model's 'a --seed 3' has no --colour", "the model's 'a --seed 3' has no --colour"),
    ],
)
def test_flags_become_keywords(typed, spelled):
    assert in_keywords(typed) == spelled


def test_notes_go_to_logging_and_nothing_is_printed(tiny, caplog, capfd):
    rows = [{"compound": "red ball"}, {"compound": "a b c"}]
    cce.embed(rows, model=tiny("bert"), skip_invalid=True)
    [note] = [each for each in caplog.records if "skipped" in each.message]
    assert (note.name, note.levelno, "split='first'" in note.message) == (
        "cce",
        logging.WARNING,
        True,
    )
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("engine", ["onnx", "torch"])
def test_a_model_is_loaded_once(tiny, monkeypatch, engine):
    loaded.release()
    options = {"model": tiny("gpt2"), "engine": engine}
    first = cce.surprisal([SENTENCE], **options)
    monkeypatch.setattr(loading, "load_model", None)
    monkeypatch.setattr(onnx_engine, "OnnxEngine", None)
    assert cce.surprisal(["A red ball."], **options)["surprisal"].notna().all()
    assert cce.surprisal([SENTENCE], **options).equals(first)


def test_a_file_of_vectors_is_searched_once_for_a_text(monkeypatch):
    np.save("v.npy", np.eye(5, dtype="f") + 1)
    Path("keys.txt").write_text("red ball\nred\nball\nred hat\nhat\n")
    options = {"model": "static:v.npy", "keys": "keys.txt"}
    cce.embed(["red ball"], **options)
    both = cce.embed(["red ball", "red hat"], **options)
    monkeypatch.setattr(vector_files, "read", None)
    again = cce.embed(["red hat"], **options)
    assert again["vectors.c2"][0].tolist() == both["vectors.c2"][1].tolist() == [1, 1, 1, 1, 2]


def test_importing_loads_nothing_heavy():
    shown = "print(*{'numpy', 'pandas', 'click'} & sys.modules.keys())"
    assert output(f'python -c "import sys, cce; cce.check, cce.Error; {shown}"') == "\n"


@pytest.mark.full
def test_no_call_changes_global_state(tiny, empty_cache):
    script = f"""if True:
        import csv, gc, logging, os, random, signal, sys
        import huggingface_hub, matplotlib, numpy, torch, transformers
        import cce

        def state():
            return (
                [signal.getsignal(each) for each in signal.Signals],
                csv.field_size_limit(), gc.get_threshold(), os.getcwd(), sys.unraisablehook,
                logging.root.handlers[:], logging.root.level, logging.getLogger("cce").handlers[:],
                transformers.logging.get_verbosity(),
                transformers.logging.is_progress_bar_enabled(),
                huggingface_hub.utils.are_progress_bars_disabled(),
                dict(matplotlib.rcParams.copy()),
                torch.get_rng_state().tolist(), torch.is_grad_enabled(), torch.get_num_threads(),
                random.getstate(), numpy.random.get_state()[1].tolist(), numpy.geterr(),
            )

        open("items.csv", "w").write("c1,c2\\nred,ball\\nblue,hat\\nhot,dog\\n")
        before = state()
        scores = cce.check("items.csv", model={tiny("bert")!r}, method=["add", "mlp"])
        cce.plot("density", scores)
        changed = [n for n, pair in enumerate(zip(before, state())) if pair[0] != pair[1]]
        assert not changed, changed
    """
    assert output("python -", script) == ""


@pytest.mark.full
def test_a_notebook_shows_progress_and_the_figure(tiny):
    import nbclient
    import nbformat

    code = f"""import cce
cce.plot("density", cce.check(cce.data("sanc"), model={tiny("bert")!r}, method="add"))"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    [cell] = nbclient.execute(notebook).cells
    assert "% |" in "".join(each.get("text", "") for each in cell.outputs)
    assert "image/png" in cell.outputs[-1].data


def test_a_stage_takes_plain_mappings():
    options = ComposeOptions(methods=("add",))
    scores = score(compose(embedded(2, 2), options), ScoreOptions())
    expected = call("score", given=call("compose", "--method", "add", given=embedded(2, 2)))
    assert column(scores, "cosine") == column(expected, "cosine")
    with pytest.raises(cce.Error, match="--folds needs the --method"):
        ComposeOptions(methods=("add",), folds=3)


@pytest.mark.parametrize(("most", "loads"), [(0, "abba"), (1, "aba"), (4, "ab")])
def test_only_so_many_models_stay_loaded(most, loads):
    loaded.release()
    made = []
    with called_by(print, most):
        for name in "abba":
            loaded.kept(name, partial(made.append, name))
    assert "".join(made) == loads
