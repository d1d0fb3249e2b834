"""Files as people really save them give what a clean one gives, or a message with the cause."""

import csv
import io
import unicodedata
from pathlib import Path

import openpyxl
import pytest

from cce.analysis.accuracy import shape as pairs_shape
from cce.analysis.options import AccuracyOptions
from cce.datasets.items import ITEMS
from cce.datasets.stimulus_tables import STIMULI
from cce.formats.options import Input
from cce.formats.read import read_records
from cce.messages import Error
from tests.helpers import call, column, embedded, failure, output, records

TABLES = {
    "items": (
        ITEMS,
        [
            ["compound", "c1", "c2", "rating"],
            ["null set", "null", "set", 6.5],
            ["café table", "café", "table", None],
            ["nan bread", "nan", "bread", 3],
        ],
    ),
    "stimuli": (
        STIMULI,
        [
            ["text", "target", "weight"],
            ["Well, it is a hat; yes.", 4, 0.25],
            ['He said "None".', -1, 1200.5],
            ["NA", 0, None],
        ],
    ),
    "ratings": (
        pairs_shape(AccuracyOptions(field="rating")),
        [
            ["pair", "condition", "combinatory", "rating"],
            [1, "a", True, 4.5],
            [1, "a", False, 1.25],
            [2, "b", True, None],
        ],
    ),
}


def save(
    rows,
    separator=",",
    mark=".",
    ending="\n",
    missing="",
    header=str,
    above=(),
    gap=False,
    quoting=csv.QUOTE_MINIMAL,
):
    def cell(value):
        return (
            missing
            if value is None
            else str(value).replace(".", mark)
            if isinstance(value, float)
            else value
        )

    blank = [""] * len(rows[0])
    names = [header(name) if name not in ("weight", "rating") else name for name in rows[0]]
    body = [line for row in rows[1:] for line in [list(map(cell, row)), *([blank, []] * gap)]]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(
        [*above, names, *body]
    )
    return text.getvalue()


def read(content, shape=ITEMS, name="t.txt", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [row.without(["dataset"]) for row in read_records(Input((name,), **options), shape)]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"separator": "\t"},
        {"separator": "|"},
        {"separator": ";", "mark": ","},
        {"mark": ","},
        {"ending": "\r\n"},
        {"ending": "\r"},
        {"missing": "NA"},
        {"missing": "#N/A"},
        {"header": str.upper},
        {"header": " {} ".format},
        {"gap": True},
        {"quoting": csv.QUOTE_ALL},
        {"above": [["My study, January"], []]},
        {
            "separator": ";",
            "mark": ",",
            "ending": "\r\n",
            "above": [["Ratings", "", ""], ["", "", ""]],
            "gap": True,
        },
    ],
    ids=lambda style: "-".join(style) or "clean",
)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_table_reads_the_same_however_it_is_saved(table, style, mark):
    shape, rows = TABLES[table]
    assert read(mark + save(rows, **style), shape) == [
        dict(zip(rows[0], row, strict=True)) for row in rows[1:]
    ]


@pytest.mark.parametrize("table", TABLES)
def test_a_workbook_with_a_title_and_a_sheet_of_notes(table):
    shape, rows = TABLES[table]
    book = openpyxl.Workbook()
    book.active.append(["Collected in", "January"])
    sheet = book.create_sheet("data")
    for row in [
        ["A title"],
        [],
        [name.title() if name != "weight" and table != "items" else name for name in rows[0]],
        *rows[1:],
    ]:
        sheet.append(row)
    book.save("t.xlsx")
    assert read(Path("t.xlsx").read_bytes(), shape) == [
        dict(zip(rows[0], row, strict=True)) for row in rows[1:]
    ]


def test_two_sheets_that_would_do_need_a_choice():
    book = openpyxl.Workbook()
    for sheet, entry in [(book.active, "red ball"), (book.create_sheet("second"), "hot dog")]:
        sheet.append(["compound"])
        sheet.append([entry])
    book.save("t.xlsx")
    assert "--sheet" in failure("cce embed --list-texts t.xlsx")
    assert output("cce embed --list-texts --sheet second < t.xlsx") == "hot dog\nhot\ndog\n"


def test_a_stream_that_went_through_a_european_spreadsheet():
    scores = call("score", given=call("compose", "--method", "add", given=embedded()))
    rows = [list(scores[0]), *(list(row.values()) for row in scores)]
    Path("s.csv").write_text(
        "\ufeff" + save(rows, ";", ",", "\r\n", header=str.title, above=[["Scores"], []], gap=True)
    )
    assert call("jsdiv", "s.csv") == call("jsdiv", given=scores)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    "content", ["compound\ncafé table\n", "café table\n", '{"compound": "café table"}\n']
)
def test_another_encoding_needs_its_option(encoding, content):
    with pytest.raises(Error, match=r"line \d.*--encoding"):
        read(content.encode(encoding))
    assert read(content.encode(encoding), encoding=encoding) == [{"compound": "café table"}]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "2,000.5"], [1234, 2000.5]),
        (["1.234,5", "7"], [1234.5, 7]),
        (["1,234,567", "−2"], [1234567, -2]),
        (["1 234,5", "1,5E-03"], [1234.5, 0.0015]),
        (["007", "12"], ["007", "12"]),
        (["none", "NA"], ["none", "NA"]),
        (["4.5", "high"], ["4.5", "high"]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert column(read("compound;x\n" + "".join(f"a b;{cell}\n" for cell in cells)), "x") == values


def test_a_comma_that_could_be_either_is_not_guessed(caplog):
    table = "compound;count\na b;1,234\nc d;12\n"
    assert column(read(table), "count") == ["1,234", "12"]
    assert "--decimal" in caplog.text
    assert column(read(table, decimal="."), "count") == [1234, 12]
    assert column(read("compound;count;x\na b;1,234;0,5\n"), "count") == ["1,234"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "tea\tpot\t4.9\nsun\tflower\t3\n",
            "line 1: no header was found.*--columns c1=1,c2=2 --no-header",
        ),
        ("compound,rating\nred ball,4,5\n", "line 2: this row has 3 cells and the header 2"),
        ("compound,x,x\nred ball,1,2\n", "2 columns are named 'x'"),
        ('compound\tx\n"red ball\t1\nhot dog"\t2\n', "line 2: a quotation mark joins.*--no-quotes"),
        (
            'compound\tx\nhot dog\t2\n"red" ball\t1\n',
            "line 3: a quotation mark is out of place.*--no-quotes",
        ),
        ('[{"compound": "red ball"}]', "JSON array"),
        ("compound,rating\n", "no records"),
        ('# my items\n\n// two\n{"compound": "red ball"}\n', "line 1: JSON Lines has no comments"),
        ('{"compound": "red ball"}\r{"compound": \r{}\r', "line 2: this is not valid JSON"),
    ],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(Error, match=message):
        read(content)


@pytest.mark.parametrize(
    "lines",
    [
        ["Well, it is a hat.", "Yes, it is."],
        ["One sentence, alone."],
        ['"Stop," he said.', '"Go."'],
        ["The first line.", "text", "The third line."],
        ["It cost 1,000 pounds.", "No.", "A word, text, or image."],
        ["{Braces} start this line.", "[So] do brackets."],
    ],
)
def test_lines_of_prose_are_not_taken_for_a_table(lines):
    assert column(read("\n".join(lines), STIMULI), "text") == lines


def test_a_table_of_unknown_columns_under_a_title_is_not_taken_for_prose():
    with pytest.raises(Error, match="--columns text=NAME"):
        read("My stimuli\n\nid,stimulus\n1,The hat is blue.\n2,It is red.\n", STIMULI)


def test_one_column_of_sentences_keeps_its_commas():
    rows = read('sentence\n"Well, yes."\nNo, not so.\n', STIMULI, "t.csv")
    assert column(rows, "text") == ["Well, yes.", "No, not so."]


@pytest.mark.parametrize(
    "content",
    [
        'id\tsentence\n1\t"Yes."\n',
        'id\tsentence\n1\t"Yes, sir."\n2\tNo, sir.\n',
        'sentence\n"Yes."\nNo.\n',
        '\n"Yes."\nNo.\n',
    ],
)
def test_quotation_marks_that_may_be_speech_are_asked_about(content):
    header = "sentence" in content
    with pytest.raises(Error, match=r"line 2.*--no-quotes keeps.*--quotes takes"):
        read(content, STIMULI, "t.tsv", header=header)
    kept, enclosing = (
        read(content, STIMULI, "t.tsv", header=header, quotes=q)[0]["text"] for q in (False, True)
    )
    assert kept == f'"{enclosing}"'


@pytest.mark.parametrize(
    "content",
    [
        'id\tsentence\n1\t"Yes, sir."\n2\tNo.\n',  # Excel
        '"id"\t"sentence"\n1\t"Yes, sir."\n2\tNA\n3\t"No."\n',  # R
        'id,sentence\n1,"Yes, sir."\n2,"No."\n3,So.\n',  # typed
    ],
)
def test_quotation_marks_that_a_writer_adds_are_taken_off(content):
    assert read(content, STIMULI)[0]["text"] == "Yes, sir."


@pytest.mark.parametrize("heading", ["Stimulus", "word", "ITEMS"])
def test_the_heading_of_a_list_is_no_entry(heading, caplog):
    content = f"{heading}\nred ball\nword\n"
    assert column(read(content), "compound") == ["red ball", "word"]
    assert "--no-header" in caplog.text
    assert column(read(content, header=False), "compound") == [heading, "red ball", "word"]


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_json_lines_with_other_line_ends(ending):
    lines = ['{"compound": "red ball"}', "", '{"compound": "hot dog"}', ""]
    assert read(ending.join(lines)) == [{"compound": "red ball"}, {"compound": "hot dog"}]


def test_json_from_python_with_nan_and_other_letter_case():
    assert read('\ufeff{"Compound": "a b", "x": NaN}\r\n\r\n') == [{"compound": "a b", "x": None}]


def test_decomposed_accents_are_the_same_text():
    assert (
        output("cce embed --list-texts", unicodedata.normalize("NFD", "café table\n"))
        == "café table\ncafé\ntable\n"
    )


def test_columns_names_others_and_sets_aside_a_namesake():
    assert read("id,Query,compound\n1,a b,x\n", columns={"compound": "query"}) == [
        {"compound": "a b", "id": 1, "Query": "a b", "input_compound": "x"}
    ]
    assert "nope" in failure("cce embed --columns compound=nope", "id,query\n1,a b\n")


def test_a_stream_from_a_spreadsheet_may_lack_its_last_line_break():
    assert len(read("compound,signature\r\na b,embed:model=x\r\nc d,embed:model=x")) == 2


def test_a_stray_space_makes_no_new_condition():
    table = "pair,condition,good,score\nx,a ,TRUE,1\nx ,a,FALSE,2\n"
    assert records("cce accuracy --field score", table)[0]["condition"] == "a"


def test_labels_that_look_like_one_number_stay_apart():
    table = "pair,good,score\n1.1,TRUE,1\n1.1,FALSE,2\n1.10,TRUE,5\n1.10,FALSE,4\n"
    assert records("cce accuracy --field score", table)[0]["n"] == 2
