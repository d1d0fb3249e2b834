"""Tables that invite a wrong reading get the right one, or a message that names the cause."""

import csv
from pathlib import Path

import openpyxl
import pytest

from cce.datasets.corpus import Layout
from cce.datasets.items import ITEMS
from cce.datasets.stimulus_tables import STIMULI, pair_shape
from cce.formats.options import Input
from cce.formats.read import read_records
from cce.messages import Error
from tests.helpers import call, column, embedded, output, program, shared
from tests.test_tables import read


def fault(name):
    return str(shared(f"inputs/faults/{name}"))


def table(name, shape=ITEMS, **options):
    return list(read_records(Input((fault(name),), **options), shape))


@pytest.mark.full
def test_a_column_is_read_whatever_the_others_hold():
    assert column(table("raters.csv"), "rating") == [6.125, 2.5, 7]


@pytest.mark.full
def test_a_point_that_may_group_thousands_is_in_doubt(caplog):
    assert column(table("times-de.csv"), "RT") == ["1.234", "856", "1.020"]
    assert "--decimal" in caplog.text
    assert column(table("times-de.csv", decimal=","), "RT") == [1234, 856, 1020]
    assert column(read("compound\tRT\na b\t1.234\nc d\t856\n"), "RT") == ["1.234", "856"]
    assert column(read("compound\tRT\na b\t512.125\nc d\t856\n"), "RT") == [512.125, 856]


@pytest.mark.full
def test_ids_come_back_as_typed():
    rows = table("ids.csv", STIMULI)
    assert [[str(row[name]) for name in ("item", "version", "id", "code")] for row in rows] == [
        line.split(",")[:4] for line in Path(fault("ids.csv")).read_text().splitlines()[1:]
    ]


@pytest.mark.parametrize("cells", [("NA", "none", "1"), ("TRUE", "true"), ("+1", "1"), ("0", "-0")])
def test_two_different_cells_never_become_one_value(cells):
    content = "compound,x\n" + "".join(f"a b,{cell}\n" for cell in cells)
    assert column(read(content), "x") == list(cells)


@pytest.mark.full
def test_no_column_is_hidden_from_correlate_for_its_name(tiny):
    scores = call("check", fault("named-columns.csv"), "-m", tiny("bert"), "--method", "add")
    found = call("correlate", given=scores)
    assert column(found, "with") == ["distance", "surprisal", "token", "opaque"]
    as_numbers = [row | {"opaque": int(row["opaque"])} for row in scores]
    assert found == call("correlate", given=as_numbers)


def rated(*cells):
    scores = call("score", given=call("compose", "--method", "add", given=embedded(2, 2)))
    return [row | {"rating": cell} for row, cell in zip(scores, cells, strict=True)]


def test_numbers_that_stayed_text_are_still_numbers_to_correlate():
    typed, clean = rated("2.5", "2.50", "6.125", "NA"), rated(2.5, 2.5, 6.125, None)
    assert call("correlate", given=typed) == call("correlate", given=clean)


@pytest.mark.parametrize("options", [(), ("--with", "rating")])
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("6.125", "2", "#DIV/0!", "3"), "line 3.*#DIV/0!"),
        (("1.234", "856", "1", "2"), "--decimal"),
    ],
)
def test_correlate_names_the_cell_that_is_no_number(cells, message, options):
    with pytest.raises(Error, match=message):
        call("correlate", *options, given=rated(*cells))


@pytest.mark.full
def test_the_bad_cell_is_the_one_blamed():
    with pytest.raises(Error, match=r"line 4.*#DIV/0!"):
        call("accuracy", fault("div0.csv"), "--field", "rating")


@pytest.mark.full
def test_conditions_that_differ_only_in_case_are_refused():
    with pytest.raises(Error, match="'Local' here and 'local' above"):
        call("accuracy", fault("labels.csv"), "--field", "rating")
    scores = [row | {"kind": kind} for row, kind in zip(rated(1, 2, 3, 4), "aaAb", strict=True)]
    with pytest.raises(Error, match="'A' here and 'a' above"):
        call("jsdiv", "--by", "kind", given=scores)


@pytest.mark.full
def test_a_column_of_numbers_is_no_text_by_its_name_alone():
    [first, _] = table("rated-parts.csv")
    assert (first["head"], first["modifier"], "c1" in first) == (0.5, 0.4, False)
    with pytest.raises(Error, match=r"'sentence' holds only numbers.*--columns text=NAME"):
        read("sentence,stimulus\n1,The cat sat.\n", STIMULI)


def test_a_users_signature_is_the_users(tiny):
    Path("mine.csv").write_text("compound,signature,model\nred ball,embed:abc,x\nhot dog,embed:abc")
    rows = call("embed", "mine.csv", "-m", tiny("bert"))
    assert [(row["input_signature"], row["input_model"]) for row in rows] == [
        ("embed:abc", "x"),
        ("embed:abc", None),
    ]


@pytest.mark.full
def test_each_row_has_its_merged_cells_value():
    rows = table("merged.xlsx", pair_shape(["good", "bad"]))
    assert column(rows, "condition") == ["agr", "agr", "refl", "refl"]


def test_a_workbooks_error_is_no_empty_cell():
    book = openpyxl.Workbook()
    for row in [["pair", "good", "rating"], [1, True, 2], [1, True, "#DIV/0!"], [1, False, 1]]:
        book.active.append(row)
    book.save("t.xlsx")
    with pytest.raises(Error, match=r"line 3.*#DIV/0!"):
        call("accuracy", "t.xlsx", "--field", "rating")


SENTENCES = ["The cat sat.", "A dog ran."]


@pytest.mark.full
@pytest.mark.parametrize("name", ["r-names-blank.tsv", "r-table.txt", "heading.xlsx"])
def test_two_stimuli(name):
    assert column(table(name, STIMULI), "text") == SENTENCES


@pytest.mark.full
@pytest.mark.parametrize("settings", ["", ", sep='\\t'", ", sep='\\t', quote=FALSE"])
def test_a_table_is_read_as_r_wrote_it(settings):
    frame = "data.frame(compound=c('red ball', 'hot dog'), x=c(1.5, NA), note=c('a', 'b'))"
    output(program("Rscript") + " -", f"write.table({frame}, 'r.txt'{settings})")
    rows = read(Path("r.txt").read_text())
    assert [list(row.values()) for row in rows] == [
        [1, "red ball", 1.5, "a"],
        [2, "hot dog", None, "b"],
    ]
    assert column(table("r-names.tsv"), "c2") == ["ball", "dog"]


@pytest.mark.full
def test_cells_that_spaces_part():
    options = "--delimiter space --no-header --columns c1=1,c2=2,compound=3"
    expected = ["birnensaft", "birne", "saft", "hausboot", "haus", "boot"]
    assert output(f"cce embed --list-texts {options} {fault('spaced.txt')}").split() == expected
    padded = " birne   saft birnensaft \nhaus boot  hausboot\n"
    assert output(f"cce embed --list-texts {options}", padded).split() == expected


@pytest.mark.full
def test_opening_comments_are_no_rows():
    rows = table("commented.csv", STIMULI, header=False, columns={"text": "4", "zone": "3"})
    assert [(row["text"], row["zone"]) for row in rows] == [("The", 1), ("cat", 2), ("sat.", 3)]
    assert column(read("# mine\nThe cat sat.\n# more\nA dog ran.\n", STIMULI), "text") == SENTENCES
    assert len(read("# 1. item, 2. text, 3. x\nitem,text\n1,The cat\n2,sat\n", STIMULI)) == 2
    assert column(read("#metoo era\nred ball\n"), "compound") == ["#metoo era", "red ball"]


@pytest.mark.full
def test_an_unknown_first_cell_of_one_column_is_asked_about():
    book = openpyxl.Workbook()
    for cell in [0, *SENTENCES]:
        book.active.append([cell])
    book.save("series.xlsx")
    for path in (fault("series.csv"), "series.xlsx"):
        with pytest.raises(Error, match=r"--columns text='0' or with --no-header"):
            list(read_records(Input((path,)), STIMULI))
        for options, expected in [({"columns": {"text": "0"}}, []), ({"header": False}, ["0"])]:
            rows = read_records(Input((path,), **options), STIMULI)
            assert column(rows, "text") == expected + SENTENCES


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "cause"), [("array.json", "JSON array"), ("fence.jsonl", "fence")]
)
def test_syntax_is_not_scored(name, cause):
    with pytest.raises(Error, match=cause):
        table(name, STIMULI)


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "shape", "options", "count"),
    [
        ("reddy_90.txt", ITEMS, {}, 91),
        ("cordeiro_90.txt", ITEMS, {}, 94),
        ("juhasz.csv", ITEMS, {}, 628),
        ("data_en.tsv", ITEMS, {}, 280),
        ("sentids_en.csv", ITEMS, {}, 280),
        ("mvrr.csv", STIMULI, {"columns": {"text": "content"}}, 672),
        ("npz_ambig.csv", STIMULI, {"columns": {"text": "content"}}, 576),
        ("processed_wordinfo.tsv", Layout("word", ("item",), "zone").shape(), {}, 10_256),
    ],
)
def test_the_fields_public_tables_are_read_as_they_are(name, shape, options, count):
    path = shared(f"data/public/{name}")
    rows = list(read_records(Input((str(path),), **options), shape))
    with path.open(newline="", encoding="utf-8") as file:
        cells = list(csv.DictReader(file, delimiter="," if name.endswith("csv") else "\t"))
    assert len(rows) == len(cells) == count
    for row, typed in zip(rows, cells, strict=True):
        for heading, cell in typed.items():
            value = row.get(heading, row.get(heading.lower() or "column_1"))
            if type(value) in (int, float):
                assert value == float(cell)
            else:
                assert str(value) == (cell or "").lstrip(" ") or (
                    value is None and cell in ("", "NA", None)
                )


@pytest.mark.parametrize("slip", ["Add", "add ", "ａｄｄ"])
def test_a_method_in_two_spellings_is_not_two_in_silence(slip, capsys):
    first, *others = rated(1, 2, 3, 4)
    assert column(call("jsdiv", given=[first | {"method": slip}, *others]), "n") == [1, 3]
    assert "kept apart" in capsys.readouterr().err
