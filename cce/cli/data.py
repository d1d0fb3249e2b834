from collections.abc import Iterable
from typing import Any

import click

from cce.cli import stream_options
from cce.cli.base import Name, command, only_for, option, refuse_typed
from cce.formats.options import Input, Output

# Each data set, with the parameters that it reads.
_DATA_SETS = {
    "ladec": ("file", "url", "encoding", "all_parses", "all_columns"),
    "ladec-nc": ("file", "url", "encoding", "count", "seed"),
    "sanc": (),
    "paraphrases": ("seed",),
    "bluehat": ("file", "url", "encoding", "as_published"),
    "bluehat --generate": ("generate", "adjectives", "nouns", "seed"),
}


@command()
@click.argument(
    "name", type=Name("data set", [name for name in _DATA_SETS if " " not in name]), metavar="NAME"
)
@click.argument("file", required=False, type=click.Path(dir_okay=False))
@option(
    "--all-parses", is_flag=True, help="ladec: also the wrong parses, as the compound study has it."
)
@option("--all-columns", is_flag=True, help="ladec: every column, not only the study's 28 norms.")
@option(
    "-n",
    "count",
    type=click.IntRange(1),
    default=10_000,
    show_default=True,
    metavar="N",
    help="ladec-nc: how many.",
)
@option("--as-published", is_flag=True, help="bluehat: the text as its authors' program read it.")
@option("--generate", is_flag=True, help="bluehat: new pairs in the same conditions, with no file.")
@option("--adjectives", metavar="A,B|FILE", help="With --generate: your own adjectives.")
@option(
    "--nouns",
    metavar="A,B|FILE",
    help="With --generate: your own nouns; write mouse/mice for a plural.",
)
@option("--url", metavar="URL", help="Download from this mirror.")
@stream_options.encoding
@stream_options.seed
@stream_options.writes
def data(name: str, file: str | None, output: Output, **given: Any) -> None:
    """Write the items or the stimuli of one of the two studies.

    \b
    Examples:
      cce data sanc | cce check
      cce data ladec LADECv1-2019.csv --all-parses -o ladec.jsonl
      cce data bluehat --generate --nouns cup,vase,knife/knives

    \b
    ladec        8,372 English compounds with norms (CC BY-NC 4.0)
    ladec-nc     novel pairings of their constituents
    sanc         25 adjectives by 25 nouns; built in
    paraphrases  12 colors by 25 nouns, with other wordings; built in
    bluehat      400 minimal pairs of a context and a probe

    Without FILE, LADEC and BlueHat are downloaded, once.
    """
    from cce.datasets import bluehat, generate, ladec, sanc
    from cce.formats.write import write_records
    from cce.records.record import Record

    if name == "bluehat" and given["generate"]:
        name = "bluehat --generate"
    only_for(name, _DATA_SETS)
    if file:
        refuse_typed(["url"], "does not apply with a FILE")
    source = Input((file,) if file else (), encoding=given["encoding"])
    url, seed = given["url"], given["seed"]
    records: Iterable[Record]
    match name:
        case "ladec":
            records = ladec.ladec(source, url, given["all_parses"], given["all_columns"])
        case "ladec-nc":
            records = ladec.novel_compounds(source, url, given["count"], seed)
        case "sanc":
            records = sanc.sanc()
        case "paraphrases":
            records = sanc.paraphrases(seed)
        case "bluehat":
            records = bluehat.bluehat(source, url, given["as_published"])
        case _:
            adjectives = generate.word_list(given["adjectives"]) or generate.ADJECTIVES
            records = generate.generate(
                adjectives, generate.word_list(given["nouns"]) or generate.NOUNS, seed
            )
    write_records(records, output)
