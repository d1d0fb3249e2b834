"""The reference values of both studies, through the real pipelines and the real models."""

import csv
import re

import h5py
import pandas as pd
import pytest

from tests.helpers import MINILM, call, column, failure, output, records, shared

pytestmark = pytest.mark.full

BERT = "bert-base-uncased"


def reference_table(first_heading):
    """A table of expected/README.md, as its cells by the row's name."""
    text = shared("expected/README.md").read_text().replace("−", "-")
    table = text[text.index(f"| {first_heading} |") :].partition("\n\n")[0]
    rows = [
        [cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()[2:]
    ]
    return {row[0]: row[1:] for row in rows}


def numbers(cell):
    return [
        None if part == "null" else float(part) for part in re.findall(r"null|-?[\d.]*\d", cell)
    ]


@pytest.mark.parametrize(("model", "place"), [(BERT, 1), (MINILM, 2)])
def test_ladec(model, place):
    items = f"cce data ladec {shared('data/LADECv1-2019.csv')} --all-parses"
    compose = "cce compose --method add,weighted,multiply,dilation,ridge,mlp,mean,c1,c2"
    piped = records(
        f"{items} | cce embed -m {model} | {compose} | cce score | tee s.jsonl | cce jsdiv"
    )
    ours, expected = {row["method"]: row for row in piped}, reference_table("Method")
    for method in set(ours) - {"mlp"}:
        cosine, js_distance, rank = numbers(expected[method][place])
        is_fitted = method in ("weighted", "dilation", "ridge", "mean")
        assert ours[method]["cosine"] == pytest.approx(cosine, abs=0.005 if is_fitted else 0.0005)
        assert ours[method]["js_distance"] == (js_distance and pytest.approx(js_distance, abs=0.02))
        assert ours[method]["rank"] == pytest.approx(rank, rel=0.1, abs=1)
    assert len(ours) == 9
    assert ours["add"]["baseline"] == pytest.approx(float(expected["baseline"][place]), abs=0.005)
    alpha, stretch = numbers(expected["`alpha`, `lambda`"][place])
    assert ours["weighted"]["fit"]["weighted"]["alpha"] == pytest.approx(alpha, abs=0.01)
    assert ours["dilation"]["fit"]["dilation"]["lambda"] == pytest.approx(stretch, rel=0.05)

    output(
        f"{items} -o i.h5; cce embed i.h5 -m {model} -o e.h5; {compose} e.h5 -o c.h5; "
        "cce score c.h5 -o s.h5"
    )
    assert records("cce jsdiv s.h5") == piped
    with h5py.File("c.h5") as file:
        assert (
            file["predicted/ridge"].shape
            == file["vectors/compound"].shape
            == (8956, 768 if model == BERT else 384)
        )

    if model == BERT:
        assert ours["mlp"]["cosine"] >= 0.925
        paper = shared("papers/compounds-nagar.txt").read_text()
        table_9 = paper[: paper.index("Table 9: Correlation")].rpartition(
            "compositionality\t1.0000\n"
        )[2]
        printed = {
            name.replace(" ", "_"): float(r) for name, r in re.findall("(.+)\t(.+)", table_9)
        }
        found = {
            row["with"]: row["r"]
            for row in records("cce correlate s.jsonl")
            if row["method"] == "add"
        }
        assert found == pytest.approx(printed, abs=0.00005)


def test_word_specific_composition_on_ladec():
    lexical, transweight = records(
        f"cce data ladec {shared('data/LADECv1-2019.csv')} --all-parses "
        "| cce check --method lexical,transweight --summary"
    )
    assert lexical["cosine"] >= 0.825
    assert transweight["cosine"] >= 0.80


@pytest.mark.parametrize(
    ("options", "cosine", "js_distance"),
    [(MINILM, 0.8756, 0.822), (BERT, 0.9427, 0.36), (f"{BERT} --pooling mean", 0.8376, 0.55)],
)
def test_sanc(options, cosine, js_distance):
    [row] = records(
        f"cce data sanc | cce embed -m {options} | cce compose --method add | cce score | cce jsdiv"
    )
    assert row["cosine"] == pytest.approx(cosine, abs=0.0005)
    assert row["js_distance"] == pytest.approx(js_distance, abs=0.04)


@pytest.mark.parametrize(("file", "rho"), [("reddy_90", -0.2616), ("cordeiro_90", 0.0645)])
def test_how_the_cosine_agrees_with_people(file, rho):
    [row] = records(
        f"cce check {shared(f'data/public/{file}.txt')} --method add "
        "| cce correlate --spearman --with compositionality"
    )
    assert row["r"] == pytest.approx(rho, abs=0.001)


@pytest.fixture
def bluehat():
    return f"cce data bluehat {shared('data/bluehat_index.txt')}"


def assert_matches(rows, file, tolerance):
    for name, expected in pd.read_csv(shared(f"expected/{file}.tsv"), sep="\t").items():
        assert column(rows, name) == pytest.approx(expected.tolist(), abs=tolerance)


def percentages(summary):
    by_condition = {row["condition"]: 100 * row["accuracy"] for row in summary}
    return [
        by_condition[name]
        for name in ("overall", "local-adj", "local-noun", "nonlocal-adj", "nonlocal-noun")
    ]


@pytest.mark.parametrize(
    ("model", "file", "as_published"),
    [
        ("gpt2", "gpt2-boundary", [71.5, 94, 100, 86, 40]),
        (BERT, BERT, [43.75, 20, 16, 68.67, 36]),
        ("roberta-base", "roberta-base", [58.25]),
    ],
)
def test_bluehat_surprisal_and_both_columns_of_accuracy(bluehat, model, file, as_published):
    scored = records(f"{bluehat} | cce surprisal -m {model}")
    assert_matches(scored, f"surprisal-{file}", 0.005)
    assert percentages(call("accuracy", given=scored)) == pytest.approx(
        numbers(reference_table("Model")[model][1]), abs=0.005
    )
    visible = records(
        f"{bluehat} --as-published | cce surprisal -m {model} --scoring visible | cce accuracy "
        "--expect higher"
    )
    assert percentages(visible)[: len(as_published)] == pytest.approx(as_published, abs=0.005)


def test_bluehat_without_the_boundary_correction(bluehat):
    assert_matches(
        records(f"{bluehat} | cce surprisal --no-boundary-correction"), "surprisal-gpt2", 0.005
    )


@pytest.mark.parametrize("model", ["gpt2", BERT])
def test_bluehat_retention(bluehat, model):
    assert_matches(records(f"{bluehat} | cce retention -m {model}"), f"retention-{model}", 0.0005)
    ours = records(f"{bluehat} --as-published | cce retention -m {model} --no-special-tokens")
    with shared(f"data/bluehat-published/{model}.csv").open() as file:
        theirs = list(csv.reader(file))
    compared = [row for row in ours if row["condition"].startswith("nonlocal")]
    expected = [
        float(
            [cell for cell in theirs[row["line"]] if re.fullmatch(r"-?\d\.\d+(e-\d+)?", cell)][
                2 + row["distance"]
            ]
        )
        for row in compared
    ]
    assert len(compared) == 2700
    assert column(compared, "cosine") == pytest.approx(expected, abs=0.0001)


def parts(rows):
    return [(row["compound"], row["c1"], row["c2"]) for row in rows]


def embedded(file, options=""):
    return records(f"cce embed {shared('inputs/' + file)} {options}")


def test_lists_and_tables_as_users_bring_them():
    listed = embedded("list.txt")
    assert parts(listed) == [
        ("red ball", "red", "ball"),
        ("hotdog", "hot", "dog"),
        ("bookstore", "book", "store"),
        ("flea market", "flea", "market"),
        ("ice cream cone", "ice cream", "cone"),
        ("guinea pig", "guinea", "pig"),
        ("night-owl", "night", "owl"),
    ]
    assert [row["compound"] for row in listed if row.get("split_guessed")] == ["bookstore"]
    sheet = embedded("spreadsheet.csv")
    assert (column(sheet, "c1"), column(sheet, "Transparency")) == (
        ["null", "true", "café", "nan"],
        [6.5, 5.25, None, 3],
    )
    assert column(embedded("indexed.csv"), "c2") == ["light", "line", "cup"]
    assert set(
        column(records(f"cce check {shared('inputs/indexed.csv')} | cce correlate"), "with")
    ) == {"rating"}
    assert [(row["c2"], row["score"]) for row in embedded("quoted.tsv")] == [
        ("forest", 4.6),
        ("tape", 0.4),
        ("fighter", 1.5),
    ]
    message = failure(f"cce embed {shared('inputs/headerless.csv')}")
    assert re.search("no header was found.*--columns c1=1,c2=2 --no-header", message)
    assert column(embedded("headerless.csv", "--columns c1=1,c2=2 --no-header"), "compound") == [
        "tea pot",
        "honey moon",
        "sun flower",
    ]


def test_compound_data_in_its_public_shapes():
    first = embedded("ratings.txt")[0]
    assert (first["compound"], first["dataset"]) == ("rain coat", "ratings")
    assert column(embedded("head-first.tsv"), "c1") == ["vinho", "alto", "lua"]
    in_context = "--context sentence --surface form"
    assert "line 4" in failure(f"cce embed {shared('inputs/in-context.csv')} {in_context}")
    assert len(embedded("in-context.csv", in_context + " --skip-invalid")) == 2
    queries = embedded("queries.csv", "--columns compound=query --split last --skip-invalid")
    assert [(row["c1"], row["c2"], row["input_rank"]) for row in queries] == [
        ("oak coffee", "table", 3),
        ("desk", "lamp", 1),
    ]


def test_sentence_data_in_its_public_shapes():
    corpus = f"cce surprisal {shared('inputs/corpus.tok')}"
    layout = "--words word --text-by item --order zone"
    rows = records(f"{corpus} {layout} --no-quotes")
    assert column(rows, "word") == [
        line.split("\t")[0] for line in shared("inputs/corpus.tok").read_text().splitlines()[1:]
    ]
    whole = records("cce surprisal", 'The kettle sang.\n"None left," he said.\n')
    assert column(rows, "surprisal") == pytest.approx(
        [whole[n]["surprisal"] for n in (0, 1, 2, 2, 0, 1, 3, 4, 5, 6)], abs=1e-4
    )
    assert "quotation mark joins" in failure(f"{corpus} {layout}")
    assert "--words" in failure(corpus)
    [summary] = records(
        f"cce surprisal {shared('inputs/pairs.jsonl')} --pair sentence_good,sentence_bad | cce "
        "accuracy"
    )
    assert summary["n"] == 2


@pytest.mark.parametrize("model", ["gpt2", BERT])
def test_each_stimulus_has_the_target_meant(model):
    command = f"cce surprisal {shared('inputs/stimuli.jsonl')} -m {model} --no-boundary-correction"
    targets, tokens = records(command), records(command + " --unit token")
    meant = [
        (0, "hats"),
        (4, "hat"),
        (4, "pomegranate"),
        (4, "maker"),
        (4, "hat"),
        (2, "hat"),
        (6, "hand"),
    ]
    for target, (position, word) in zip(targets, meant, strict=True):
        own = [
            row
            for row in tokens
            if (row["id"], row["position"]) == (target["id"], position) and row["token"] not in ".,"
        ]
        assert "".join(column(own, "token")).lower() == word
        assert target["surprisal"] == pytest.approx(sum(column(own, "surprisal")), abs=1e-4)
    [tidy] = records(
        f"cce surprisal -m {model} --no-boundary-correction --target 2", "The blue hat is lovely."
    )
    assert targets[5]["surprisal"] == pytest.approx(tidy["surprisal"], abs=1e-4)
