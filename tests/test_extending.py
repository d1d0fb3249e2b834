"""A method, a kind of language model, a format or a figure is one file and one line."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import ROOT, as_jsonl, call, column, embedded, matrix, output, records, texts


def add(file, code, registry, table, line):
    """Extend a copy of the package, which `python -m cce` then finds first."""
    shutil.copytree(ROOT / "cce", "cce")
    Path("cce", file).write_text(code)
    listed = Path("cce", registry)
    listed.write_text(listed.read_text().replace(f"\n{table} = {{", f"\n{table} = {{{line}"))


def test_the_method_of_the_docs():
    page = (ROOT / "docs/architecture.md").read_text()
    code, line = re.findall("^```py\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    add("compounds/methods/offset.py", code, "compounds/methods/registry.py", "METHODS", line)
    rows = [
        row
        | {
            "vectors": row["vectors"]
            | {"compound": row["vectors"]["c1"] + row["vectors"]["c2"] + 2}
        }
        for row in embedded(4, 4)
    ]
    composed = records("python -m cce compose", as_jsonl(rows))
    assert np.allclose(matrix(composed, "offset", "predicted"), matrix(composed), atol=1e-5)
    assert "u + v + b" in output("python -m cce compose --help")


@pytest.mark.full
def test_a_kind_of_language_model(tiny, empty_cache):
    code = """if True:
        from cce.models.huggingface.kinds.masked import MaskedModel
        from cce.models.language_model import Reading

        class OneMask(MaskedModel):
            scoring = "one-mask"

            def readings(self, passage):
                ids = passage.ids
                for index, place in zip(passage.wanted, passage.places(passage.wanted)):
                    masked = (*ids[:place], self.profile.mask_token, *ids[place + 1 :])
                    yield [index], Reading(masked, [place], [ids[place]])
    """
    kinds = "models/huggingface/kinds"
    add(f"{kinds}/one.py", code, f"{kinds}/__init__.py", "KINDS", '"one": "one:OneMask",')
    options = ["-m", tiny("bert"), "--engine", "torch"]
    given = texts("the blue pomegranate")
    new = records(f"CCE_CACHE_DIR=own python -m cce surprisal {' '.join(options)}", as_jsonl(given))
    old = call("surprisal", *options, given=given)
    assert "scoring=one-mask" in new[0]["signature"]
    assert column(new, "surprisal")[:2] == pytest.approx(column(old, "surprisal")[:2], abs=1e-4)
    assert new[2]["surprisal"] != pytest.approx(old[2]["surprisal"], abs=0.01)


def test_a_format():
    code = """if True:
        import ast
        from cce.formats.destinations import write_lines
        from cce.formats.sources import Contents
        from cce.records.record import Record

        def write(records, options):
            lines = (f"{dict(each)}\\n".encode() for each in records)
            write_lines([b"REPR\\n", *lines], options.path)

        def read(source, shape, options):
            _, *lines = source.text_lines()
            return Contents.named(map(Record, map(ast.literal_eval, lines)), shape, options)
    """
    line = '"repr": Format("repr:read", "repr:write", (".repr",), (b"REPR",)),'
    add("formats/repr.py", code, "formats/registry.py", "FORMATS", line)
    output("python -m cce data sanc -o items.repr")
    assert Path("items.repr").read_text().startswith("REPR\n{'compound': 'beige apple'")
    assert output("python -m cce embed --list-texts < items.repr").startswith(
        "beige apple\nbeige\n"
    )


def test_a_figure():
    code = """if True:
        from cce.analysis.observations import scores_shape
        from cce.plots import style

        SHAPE = scores_shape()

        def data(records, options):
            return ({"cosine": record["cosine"]} for record in records)

        def draw(rows, options):
            figure, [axes] = style.panels(1, 4, 3)
            axes.hist(style.column(rows, "cosine"))
            return figure
    """
    add("plots/histogram.py", code, "plots/options.py", "KINDS", '"histogram": Kind("score", "x"),')
    scores = as_jsonl(call("score", given=call("compose", given=embedded(2, 2))))
    output("python -m cce plot histogram -o figure.png", scores)
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
