"""The numbers that each figure plots, and the files that it is drawn in."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from cce.cli.main import cce
from cce.messages import Error
from cce.plots.options import KINDS
from tests.helpers import call, column, embedded, failure, output, word, write_jsonl

AWKWARD = r"_a $\frac{ 50% <b>"


@pytest.fixture(scope="module")
def streams():
    draw = np.random.default_rng(0)
    vectors = [
        row | {"rating": draw.normal(), AWKWARD: draw.normal()}
        for layer in (0, 1)
        for row in embedded(10, 10, noise=1 - layer / 2, model=AWKWARD, layer=layer)
    ]
    scores = call("score", given=call("compose", given=vectors))
    stimuli = [
        {"model": AWKWARD, "condition": [AWKWARD, "b"][n % 3 == 0], "combinatory": n % 2 == 0}
        for n in range(40)
    ]
    regions = [
        row | {"item": n // 6, "region_number": region, "surprisal": draw.uniform()}
        for n, row in enumerate(stimuli)
        for region in (2, 1)
    ]
    return {
        "regions": regions,
        "contrast": call("contrast", "--test", f"'{AWKWARD}' - b", given=regions),
        "umap": vectors[:100],
        **dict.fromkeys(["density", "dominance", "layers", "scatter"], scores),
        "correlation": call("correlate", given=scores),
        "surprisal": [
            row | {"surprisal": draw.uniform(), "adjusted": draw.normal()} for row in stimuli
        ],
        "retention": [
            row
            | {
                "distance": distance,
                "layers": (layers := draw.uniform(size=3)).tolist(),
                "cosine": layers.mean(),
            }
            for row in stimuli
            for distance in (1, 2)
        ],
    }


def data(kind, streams, *options):
    return call("plot", kind, "--data", *options, given=streams[kind])


def where(rows, **values):
    return [row for row in rows if values.items() <= row.items()]


def draw(kind, rows, file, *options):
    cce.main(
        ["plot", kind, write_jsonl("in.jsonl", rows), *options, "-o", file], standalone_mode=False
    )
    return Path(file).read_bytes()


def test_density_is_scipys_estimate(streams):
    for series in ("cosine", "baseline"):
        curve = where(data("density", streams, "--method", "add"), layer=1, series=series)
        theirs = stats.gaussian_kde(
            column(where(streams["density"], layer=1, method="add"), series)
        )
        assert column(curve, "density") == pytest.approx(theirs(column(curve, "x")))
        assert max(column(curve, "x")) <= 1


def test_dominance_is_each_constituents_mean_in_the_leaders_order(streams):
    scores = [row | {"model": f"m{row['layer']}"} for row in streams["dominance"]]
    rows = call("plot", "dominance", "--data", "--order-by", "m1", given=scores)
    assert len(rows) == 2 * 20
    for row in rows:
        own = where(scores, model=row["model"], method="add", **{row["side"]: row["constituent"]})
        assert (row["n"], row["dominance"]) == pytest.approx(
            (10, np.mean(column(own, "dominance")))
        )
    leader = sorted(where(rows, model="m1", side="c2"), key=lambda row: -row["dominance"])
    assert column(leader, "order") == list(range(1, 11))


def test_layers_and_correlation_plot_what_the_summaries_say(streams):
    summaries = [
        row
        for row in call("jsdiv", given=streams["layers"])
        if row["method"] in ("add", "mean", "c1", "c2")
    ]
    plotted = data("layers", streams, "--method", "add")
    for name in ("layer", "method", "cosine", "rank"):
        assert column(plotted, name) == column(summaries, name)
    assert column(data("correlation", streams), "r_ci") == column(
        where(streams["correlation"], method="add"), "r_ci"
    )


def test_surprisal_means_with_peoples_ratings(streams):
    Path("people.csv").write_text(
        "Condition;Combinatory;Rating\nb;TRUE;4,5\nb;TRUE;3,5\nb;FALSE;2\n"
    )
    people, _, *bars = data("surprisal", streams, "--ratings", "people.csv")
    assert (people["dataset"], people["combinatory"], people["mean"]) == ("humans", True, 4)
    assert len(bars) == 4
    for bar in bars:
        values = column(
            where(streams["surprisal"], condition=bar["condition"], combinatory=bar["combinatory"]),
            "adjusted",
        )
        assert [bar["mean"], *bar["mean_ci"]] == pytest.approx(
            [np.mean(values), *stats.ttest_1samp(values, 0).confidence_interval()]
        )


def test_retention_means_by_distance_and_by_layer(streams):
    cell = {"condition": "b", "combinatory": False, "distance": 2}
    own = where(streams["retention"], **cell)
    assert column(where(data("retention", streams), **cell), "cosine") == pytest.approx(
        [np.mean(column(own, "cosine"))]
    )
    assert column(
        where(data("retention", streams, "--by-layer"), **cell), "cosine"
    ) == pytest.approx(np.mean(column(own, "layers"), 0))


@pytest.mark.full
def test_umap_keeps_compounds_near_their_dominant_part_in_any_order():
    rows = embedded(10, 10, size=40, noise=0.1)
    points = call("plot", "umap", "--data", given=rows)
    assert points == call("plot", "umap", "--data", given=rows[::-1])
    places = defaultdict(list)
    for point in where(points, kind="compound"):
        for side in ("c1", "c2"):
            places[side, point[side]].append([point["x"], point["y"]])
    by_c1, by_c2 = (
        np.mean([np.std(xy, 0) for key, xy in places.items() if key[0] == side])
        for side in ("c1", "c2")
    )
    assert by_c1 < by_c2 / 2
    assert len(where(points, kind="part")) == 20


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, ()) for kind in KINDS if kind not in ("umap", "scatter")),
        ("scatter", ("--with", AWKWARD)),
        pytest.param("umap", (), marks=pytest.mark.full),  # its first use compiles for a minute
        ("density", ("--overlay",)),
        ("layers", ("--field", "rank")),
        ("retention", ("--by-layer",)),
        pytest.param("umap", ("--highlight", word(1)), marks=pytest.mark.full),
    ],
)
def test_a_figure_is_the_same_each_time_and_shows_text_as_typed(streams, kind, options):
    figure = draw(kind, streams[kind], "a.svg", *options)
    assert figure == draw(kind, streams[kind], "b.svg", *options)
    assert rb"<!-- _a $\frac{ 50%" in figure


def test_regions_and_contrast_plot_what_contrast_says(streams):
    said = call("contrast", "--by", "region_number", given=streams["regions"])
    for name in ("condition", "n", "mean", "mean_ci"):
        assert column(data("regions", streams), name) == column(said, name)
    [effect], [plotted] = streams["contrast"], data("contrast", streams)
    assert plotted["difference_ci"] == effect["difference_ci"]


def test_an_empty_region_is_not_drawn_as_zero(streams):
    rows = [
        row | {"surprisal": 0, "n_tokens": 0} if row["region_number"] == 2 else row
        for row in streams["regions"]
    ]
    assert set(column(call("plot", "regions", "--data", given=rows), "region")) == {1}


def test_scatter_names_the_items_farthest_from_the_line():
    rows = [{"compound": word(n), "cosine": n, "rating": n + 9 * (n == 7)} for n in range(40)]
    points = call("plot", "scatter", "--with", "rating", "--data", given=rows)
    assert [(p["label"], p["x"], p["y"]) for p in points] == [tuple(r.values()) for r in rows]
    figure = draw("scatter", rows, "a.svg", "--with", "rating").decode()
    assert word(7) in figure
    assert word(39) not in figure


def test_layers_draws_correlations_and_a_range(streams):
    scores = streams["layers"]
    ranged = [row | {"layer": "0-1"} for row in scores if row["layer"]]
    found = call(
        "correlate", "--field", "cosine,dominance", "--with", "rating", given=scores + ranged
    )
    plotted = call("plot", "layers", "--data", given=found)
    assert column(plotted, "r_ci") == column(where(found, method="add"), "r_ci")
    assert b", dominance" in draw("layers", found, "a.svg")


@pytest.mark.parametrize("sentences", [2, 30])
def test_words_get_a_line_a_sentence(sentences):
    words = [
        {
            "line": line,
            "position": n,
            "word": f"${n}",
            "surprisal": n or None,
            "model": "m",
            "signature": "surprisal:unit=word",
        }
        for line in range(sentences)
        for n in range(4)
    ]
    assert column(call("plot", "surprisal", "--data", given=words), "surprisal") == column(
        words, "surprisal"
    )
    assert (b"<!-- $3 -->" if sentences == 2 else b"30 sentences") in draw(
        "surprisal", words, "a.svg"
    )


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_other_formats_are_the_same_from_process_to_process(streams, suffix, magic):
    write_jsonl("in.jsonl", streams["dominance"])
    output(
        f"for name in a b; do cce plot dominance in.jsonl -o $name.{suffix}; done; cmp "
        f"a.{suffix} b.{suffix}",
        DISPLAY="",
    )
    assert Path(f"a.{suffix}").read_bytes().startswith(magic)


@pytest.mark.parametrize(
    ("kind", "first"),
    [
        ("density", "score"),
        ("dominance", "score"),
        ("layers", "score"),
        ("umap", "embed"),
        ("correlation", "correlate"),
        ("surprisal", "surprisal"),
        ("retention", "retention"),
    ],
)
def test_the_wrong_stream_names_the_command_to_run(kind, first):
    with pytest.raises(Error, match=f"run `cce {first}` first"):
        draw(kind, call("data", "sanc"), "a.png")
    assert not Path("a.png").exists()


def test_a_wrong_call_is_refused():
    assert "-o figure.png" in failure("cce plot density", status=2)
    assert "--overlay does not apply to umap" in failure(
        "cce plot umap --overlay -o a.png", status=2
    )


@pytest.mark.full
def test_a_second_umap_compiles_nothing():
    count_compilations = (
        "import numba.core.event as event, numpy as np; from cce.plots.umap import project\n"
        "import umap\n"
        "with event.install_recorder('numba:compile') as compiled:\n"
        "    project(np.eye(20, dtype='f'), 0)\n"
        "print(len(compiled.buffer))"
    )
    output("python -", count_compilations)
    assert output("python -", count_compilations) == "0\n"
