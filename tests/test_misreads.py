"""Tables that invite a wrong reading get the right one, or a message that names the cause."""

from pathlib import Path

import pytest

from cce.datasets.items import ITEMS
from cce.datasets.stimulus_tables import STIMULI
from cce.messages import CceError
from cce.streams.options import Input
from cce.streams.read import read_records
from tests.helpers import call, column, embedded, shared
from tests.test_tables import read


def fault(name):
    return str(shared(f"inputs/faults/{name}"))


def table(name, shape=ITEMS, **options):
    return list(read_records(Input((fault(name),), **options), shape))


def test_a_column_is_read_whatever_the_others_hold():
    assert column(table("raters.csv"), "rating") == [6.125, 2.5, 7]


def test_a_point_that_may_group_thousands_is_in_doubt(capsys):
    assert column(table("times-de.csv"), "RT") == ["1.234", "856", "1.020"]
    assert "--decimal" in capsys.readouterr().err
    assert column(table("times-de.csv", decimal=","), "RT") == [1234, 856, 1020]
    assert column(read("compound\tRT\na b\t1.234\nc d\t856\n"), "RT") == ["1.234", "856"]
    assert column(read("compound\tRT\na b\t512.125\nc d\t856\n"), "RT") == [512.125, 856]


def test_ids_come_back_as_typed():
    rows = table("ids.csv", STIMULI)
    assert [[str(row[name]) for name in ("item", "version", "id", "code")] for row in rows] == [
        line.split(",")[:4] for line in Path(fault("ids.csv")).read_text().splitlines()[1:]
    ]


@pytest.mark.parametrize("cells", [("NA", "none", "1"), ("TRUE", "true"), ("+1", "1"), ("0", "-0")])
def test_two_different_cells_never_become_one_value(cells):
    content = "compound,x\n" + "".join(f"a b,{cell}\n" for cell in cells)
    assert column(read(content), "x") == list(cells)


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
    with pytest.raises(CceError, match=message):
        call("correlate", *options, given=rated(*cells))


def test_the_bad_cell_is_the_one_blamed():
    with pytest.raises(CceError, match=r"line 4.*#DIV/0!"):
        call("accuracy", fault("div0.csv"), "--field", "rating")


def test_conditions_that_differ_only_in_case_are_refused():
    with pytest.raises(CceError, match="'Local' here and 'local' above"):
        call("accuracy", fault("labels.csv"), "--field", "rating")
    scores = [row | {"kind": kind} for row, kind in zip(rated(1, 2, 3, 4), "aaAb", strict=True)]
    with pytest.raises(CceError, match="'A' here and 'a' above"):
        call("jsdiv", "--by", "kind", given=scores)


def test_a_column_of_numbers_is_no_text_by_its_name_alone():
    [first, _] = table("rated-parts.csv")
    assert (first["head"], first["modifier"], "c1" in first) == (0.5, 0.4, False)
    with pytest.raises(CceError, match=r"'sentence' holds only numbers.*--columns text=NAME"):
        read("sentence,stimulus\n1,The cat sat.\n", STIMULI)


def test_a_users_signature_is_the_users(tiny):
    Path("mine.csv").write_text("compound,signature,model\nred ball,embed:abc,x\nhot dog,embed:abc")
    rows = call("embed", "mine.csv", "-m", tiny("bert"))
    assert [(row["input_signature"], row["input_model"]) for row in rows] == [
        ("embed:abc", "x"),
        ("embed:abc", None),
    ]
