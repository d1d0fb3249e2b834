"""`compose --save` and `--fit`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from safetensors import safe_open

import cce
from cce import tensor_files
from cce.compounds.methods.registry import FITTED
from cce.messages import Error
from tests.helpers import (
    MINILM,
    call,
    column,
    embedded,
    failure,
    matrix,
    output,
    records,
    shared,
    write_jsonl,
)

FIT = "fit.safetensors"
ALL = embedded(model="one")
TRAINING, NEW = ALL[:200], ALL[200:]


def save(*options, given=TRAINING):
    return call("compose", "--save", FIT, *options, given=given)


def test_a_saved_fit_gives_the_numbers_of_train():
    options = ("--method", ",".join(FITTED), "--ridge-alpha", "auto", "--seed", 3)
    assert save(*options) == call("compose", *options, given=TRAINING)
    trained = call("compose", *options, "--train", write_jsonl("t.jsonl", TRAINING), given=NEW)
    applied = call("compose", "--fit", FIT, given=NEW)
    assert column(applied, "fit") == column(trained, "fit")
    for method in FITTED:
        ours, theirs = (matrix(rows, method, "predicted") for rows in (applied, trained))
        assert np.allclose(ours, theirs, atol=1e-5), method
    with safe_open(FIT, "numpy") as file:
        assert file.metadata()["cce_fit_format"] == "1"
        assert file.get_tensor("ridge/u").shape == (12, 12)


def test_an_item_that_was_trained_on_is_not_scored_by_the_fit():
    save()
    twin = TRAINING[0] | {"compound": TRAINING[0]["compound"].title().replace(" ", "-") + "s"}
    scores = call("score", given=call("compose", "--fit", FIT, given=[twin, TRAINING[1], NEW[0]]))
    assert {row["compound"] for row in scores if row["method"] in FITTED} == {NEW[0]["compound"]}
    assert [row.get("trained_on") for row in scores if row["method"] == "add"] == [True, True, None]
    only = call("compose", "--fit", FIT, "--method", "mean", given=[twin, NEW[0]])
    assert column(call("score", given=only), "compound") == [NEW[0]["compound"]]
    with pytest.raises(Error, match="fitted on every item"):
        call("compose", "--fit", FIT, given=TRAINING)


def test_another_model_layer_or_pooling_is_refused(tiny):
    entries = [f"{a} {b}" for a in ("red", "blue", "hat", "color") for b in ("ball", "hat", "is")]
    made = {"model": tiny("bert"), "layer": 1, "pooling": "mean", "method": "mean"}
    cce.check(entries, save=FIT, **made)
    shutil.copytree(tiny("bert"), "copy")
    Path("copy/notes.txt").write_text("a file that changes the folder's digest")
    assert len(cce.check(["red color"], fit=FIT, **made | {"model": "./copy"})) == 1
    for name, value in {"model": tiny("gpt2"), "layer": 2, "pooling": "cls"}.items():
        with pytest.raises(Error, match=f"was fitted with the {name}"):
            cce.check(["red color"], fit=FIT, **made | {name: value})
    with pytest.raises(Error, match="one model and layer"):
        cce.check(entries, save=FIT, **made | {"layer": [1, 2]})


def test_other_vectors_under_the_same_name_are_refused():
    save()
    with pytest.raises(Error, match="other vectors of these words"):
        call("compose", "--fit", FIT, given=embedded(seed=1, model="one")[200:])


def test_a_phrase_that_a_static_model_lacks_is_composed():
    table = {row[role]: row["vectors"][role] for row in TRAINING for role in row["vectors"]}
    vectors = KeyedVectors(12)
    vectors.add_vectors([text.replace(" ", "_") for text in table], list(table.values()))
    vectors.save_word2vec_format("words.txt")
    Path("known.txt").write_text("\n".join(column(TRAINING, "compound")))
    Path("new.txt").write_text(NEW[0]["compound"])
    model = "-m static:words.txt"
    output(f"cce check known.txt {model} --save {FIT}")
    assert "--keep-unknown" in failure(f"cce embed new.txt {model}")
    embed = f"cce embed new.txt {model} --keep-unknown"
    assert "only with --fit or --train" in failure(f"{embed} | cce compose")
    [row] = records(f"{embed} | cce compose --fit {FIT} | cce neighbours")
    assert (row["neighbours"], len(row["predicted_neighbours"]["weighted"])) == (None, 5)
    check = f"cce check new.txt {model} --fit {FIT} --neighbours"
    assert set(column(records(check), "cosine")) == {None}
    assert f"{NEW[0]['compound']} (by weighted): " in output(f"{check} --format table")


def test_a_file_that_is_no_whole_fit_gets_one_line():
    save()
    write_jsonl("new.jsonl", NEW)
    whole = Path(FIT).read_bytes()
    arrays, about = tensor_files.load(Path(FIT))
    tensor_files.save(Path("later"), arrays, about | {"cce_fit_format": "2"})
    tensor_files.save(Path("other"), arrays, {})
    Path("cut").write_bytes(whole[:-9])
    Path("changed").write_bytes(whole[:-1] + b"?")
    faults = {"later": "upgrade", "other": "not a file", "cut": "cut short", "changed": "damaged"}
    for name, cause in (faults | {"absent": "No such file", "new.jsonl": "safetensors"}).items():
        assert cause in failure(f"cce compose new.jsonl --fit {name}")
    assert "no fit of mlp" in failure(f"cce compose new.jsonl --fit {FIT} --method mlp")


def test_save_replaces_no_input_and_no_output():
    write_jsonl("items.jsonl", TRAINING)
    assert "also an input" in failure("cce compose items.jsonl --save items.jsonl", status=2)
    assert "name two files" in failure("cce compose items.jsonl --save a -o ./a", status=2)
    with pytest.raises(Error, match="--save is for"):
        save(given=TRAINING[:3])


@pytest.mark.full
def test_a_fit_of_ladec_composes_on_another_copy_of_the_model():
    from huggingface_hub import snapshot_download

    ladec = shared("data/LADECv1-2019.csv")
    output(f"cce data ladec {ladec} | cce check --method ridge,lexical --save {FIT} -o /dev/null")
    shutil.copytree(
        snapshot_download(MINILM, allow_patterns=["*.json", "*.txt", "*.safetensors"]), "copy"
    )
    check = f"cce check 'lamp book' 'moon boat' 'cat door' --fit {FIT} --method ridge,lexical"
    here, there = records(check), records(f"{check} -m ./copy", CCE_CACHE_DIR="elsewhere")
    assert column(there, "cosine") == pytest.approx(column(here, "cosine"), abs=1e-5)
    assert min(column(here, "cosine")) > 0.5
