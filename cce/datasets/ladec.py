"""LADEC (Gagné, Spalding and Schmidtke 2019), and novel pairings of its constituents."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cce.datasets.download import Remote, local_copy
from cce.datasets.items import ROLES, to_items
from cce.datasets.options import Splitting
from cce.formats.options import Input
from cce.formats.read import read_records
from cce.messages import Error
from cce.records.record import Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper

REMOTE = Remote(
    file="LADECv1-2019.csv",
    url="https://ualberta.scholaris.ca/bitstreams/61f74459-f332-4bbe-bf9f-92c97480f5c2/download",
    page="https://era.library.ualberta.ca/items/dc3b9033-14d0-48d7-b6fa-6398a30e61e4",
    terms="Gagné, Spalding and Schmidtke 2019; CC BY-NC 4.0",
    rows=8956,
)
# The norms of the compound study's tables 6 to 9.
NORMS = (
    *("ratingcmp", "ratingC1", "ratingC2", "Juhasz_tran", "st_c1_mean", "st_c2_mean"),
    *("LSAc1c2", "LSAc1stim", "LSAc2stim", "Zipfvalue"),
    *(f"{part}_SLlg10wf" for part in ("stim", "c1", "c2")),
    *(
        f"{norm}_{part}"
        for norm in (
            "concreteness",
            "valence",
            "sentimentprobpos",
            "sentimentprobneg",
            "sentimentratioposneg",
        )
        for part in ("stim", "c1", "c2")
    ),
)
_SHAPE = Shape(
    needs=(("stim", "c1", "c2", "correctParse"),),
    remedy=f"this is not LADEC, which is at {REMOTE.page}",
    names=NORMS,
    aliases={"compound": ("stim",)},
)


def _parses(source: Input) -> Iterator[Record]:
    return to_items(read_records(source, _SHAPE), Splitting(), Skipper())


def _located(source: Input, url: str | None) -> Input:
    if source.paths:
        return source
    path = local_copy(REMOTE, url, lambda file: sum(1 for _ in _parses(Input((file,)))))
    return replace(source, paths=(path,))


def _is_correct(parse: Record) -> bool:
    verdict = str(parse.get("correctParse")).strip().lower()
    if verdict not in ("yes", "no"):
        raise parse.error("correctParse must be yes or no")
    return verdict == "yes"


def ladec(source: Input, url: str | None, all_parses: bool, all_columns: bool) -> Iterator[Record]:
    """The correct parses with the study's norms, unless all of either are asked for."""
    kept = (*ROLES, *(["correctParse"] if all_parses else []), *NORMS)
    for parse in _parses(_located(source, url)):
        if all_parses or _is_correct(parse):
            fields = parse if all_columns else {name: parse.get(name) for name in kept}
            yield Record(fields).plus(dataset="ladec")


def novel_compounds(source: Input, url: str | None, count: int, seed: int) -> Iterator[Record]:
    """Pairings of a LADEC c1 with a c2 that are neither in LADEC nor known English words."""
    from wordfreq import get_frequency_dict

    parses = list(_parses(_located(source, url)))
    firsts, seconds = (
        sorted({parse[role] for parse in parses if _is_correct(parse)}) for role in ("c1", "c2")
    )
    taken = {parse[role].lower() for parse in parses for role in ROLES} | set(
        get_frequency_dict("en")
    )
    made = 0
    for index in np.random.default_rng(seed).permutation(len(firsts) * len(seconds)):
        c1, c2 = firsts[index // len(seconds)], seconds[index % len(seconds)]
        if (word := (c1 + c2).lower()) not in taken:
            taken.add(word)
            yield Record({"compound": c1 + c2, "c1": c1, "c2": c2, "dataset": "ladec-nc"})
            made += 1
            if made == count:
                return
    raise Error(f"these constituents make only {made:,} novel compounds; lower -n")
