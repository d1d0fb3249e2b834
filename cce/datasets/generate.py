"""Fresh minimal pairs in BlueHat's four conditions, which no model can have been trained on."""

import os
import random
import re
from collections.abc import Iterator, Sequence
from itertools import product

from cce.datasets.bluehat import stimulus
from cce.datasets.items import tidy
from cce.formats.sources import Source
from cce.messages import Error, quote
from cce.records.record import Record

ADJECTIVES = "beige brown crimson golden maroon orange purple silver turquoise violet".split()
NOUNS = "basket blanket bottle bucket candle helmet jacket kettle pillow wallet".split()
_FILLERS = {
    "other": "bench bowl box carpet cup curtain folder ladder mug stool suitcase towel".split(),
    "other_adjective": "black blue gray green red white yellow".split(),
    "shade": "color hue shade tint tone".split(),
    "quality": "cheerful elegant pleasant striking unusual".split(),
    "near": "behind beside near under by".split(),
}
# By the positions of the adjective and the noun: the combinatory context, its control, the probe.
# The two contexts have the same words at those positions; only what they say of them differs.
_TEMPLATES = {
    (4, 5): (
        "the look of our {adjective} {nouns} is quite {quality}.",
        "the {others} here are {adjective}, {nouns} {adjective2}, and {thirds} {adjective3}.",
        "these {adjective} {nouns}",
    ),
    (4, 6): (
        "we could see the {noun} was {adjective} all over.",
        "we could see a/an {noun}, a/an {adjective} {other}, and {thirds}.",
        "this {adjective} {noun}",
    ),
    (1, 5): (
        "that {adjective} {shade} of our {noun} looks {quality}.",
        "that {adjective} {other} {near} our {noun} looks {quality}.",
        "this {adjective} {noun}",
    ),
    (1, 6): (
        "our {noun} comes in a/an {quality} {adjective} {shade}.",
        "our {noun} sits {near} a/an {quality} {adjective} {other}.",
        "this {adjective} {noun}",
    ),
}
_VOWEL_SOUND = re.compile(
    r"(?!uni|us[aeiu]|ut[aeiou]|uk|eu|ewe|one$)[aeiou]|hour|hon[eo]|heir", re.IGNORECASE
)


def word_list(given: str | None) -> list[str]:
    """Words with commas between them, or the name of a file with one a line."""
    if given and (os.path.isfile(given) or "." in given):
        with Source(given) as source:
            given = ",".join(source.text_lines())
    return [word for part in (given or "").split(",") if (word := tidy(part))]


def _plural(noun: str) -> str:
    """A noun may bring its own plural, as in mouse/mice."""
    if "/" in noun:
        return noun.partition("/")[2]
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "z", "ch", "sh")) else "s")


def _fill(template: str, words: dict[str, str]) -> str:
    def article(match: re.Match[str]) -> str:
        return f"{'an' if _VOWEL_SOUND.match(match[1]) else 'a'} {match[1]}"

    return re.sub(r"a/an (\w+)", article, template.format(**words))


def _evenly(words: Sequence[str], count: int, draw: random.Random) -> list[int]:
    """Indexes of words in a random order, each as often as the others, give or take one."""
    order = draw.sample(range(len(words)), len(words))
    return draw.sample([order[n % len(words)] for n in range(count)], count)


def generate(adjectives: Sequence[str], nouns: Sequence[str], seed: int) -> Iterator[Record]:
    """One pair for each adjective, noun and condition."""
    for word in (*adjectives, *nouns):
        if not re.fullmatch(r"\w[\w'-]*(/\w[\w'-]*)?", word):
            raise Error(f"{quote(word)} is not a single word, which the fixed positions need")
    given = {part.lower() for word in (*adjectives, *nouns) for part in word.split("/")}
    fillers = {slot: [w for w in words if w not in given] for slot, words in _FILLERS.items()}
    fillers["other_adjective"] += [word for word in ADJECTIVES if word not in given][:2]
    if short := [slot for slot, words in fillers.items() if len(words) < 2]:
        raise Error(
            f"leave out two of these, which fill the templates: {' '.join(_FILLERS[short[0]])}"
        )
    cells = list(product(dict.fromkeys(adjectives), dict.fromkeys(nouns)))
    draw = random.Random(seed)
    line = 0
    for span, (*contexts, probe) in _TEMPLATES.items():
        drawn = {slot: _evenly(words, len(cells), draw) for slot, words in fillers.items()}
        for cell, (adjective, noun) in enumerate(cells):
            words = {slot: fillers[slot][drawn[slot][cell]] for slot in fillers}
            words |= {
                "adjective": adjective,
                "noun": noun.partition("/")[0],
                "nouns": _plural(noun),
                "others": _plural(words["other"]),
                "thirds": _plural(fillers["other"][drawn["other"][cell] - 1]),
                "adjective2": words["other_adjective"],
                "adjective3": fillers["other_adjective"][drawn["other_adjective"][cell] - 1],
            }
            for context in contexts:
                line += 1
                yield stimulus(
                    line, _fill(context, words), _fill(probe, words), span, "bluehat-generated"
                )
