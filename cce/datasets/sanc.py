"""The compound study's simple adjective-noun compositions (its table 3), and their paraphrases."""

import random
from collections.abc import Iterator

from cce.records.record import Record

ADJECTIVES = {
    "color": "beige black blue brown green magenta maroon pink purple red white yellow".split(),
    "material": "glass iron metal plastic rubber steel wooden".split(),
    "size/shape": "big large round short small tall".split(),
}
NOUNS = (
    "apple ball banana book bottle box cat chair cup dog dress fish flower fork glass pants papaya "
    "phone plate rock shirt spoon table tree watermelon"
).split()


def _item(adjective: str, noun: str) -> Record:
    return Record({"compound": f"{adjective} {noun}", "c1": adjective, "c2": noun})


def sanc() -> Iterator[Record]:
    """Each of the 25 adjectives before each of the 25 nouns."""
    for category, adjectives in ADJECTIVES.items():
        for adjective in adjectives:
            for noun in NOUNS:
                yield _item(adjective, noun).plus(category=category, dataset="sanc")


def paraphrases(seed: int) -> Iterator[Record]:
    """Each colour with each noun, and other wordings of it. `seed` draws the unrelated one."""
    draw = random.Random(seed)
    for color in ADJECTIVES["color"]:
        for noun in NOUNS:
            other_color = draw.choice([other for other in ADJECTIVES["color"] if other != color])
            other_noun = draw.choice([other for other in NOUNS if other != noun])
            alternatives = {
                "colored": f"{color}-colored {noun}",
                "is_colored": f"{noun} is {color}-colored",
                "color_of": f"color of {noun} is {color}",
                "unrelated": f"color of {other_noun} is {other_color}",
            }
            yield _item(color, noun).plus(alternatives=alternatives, dataset="paraphrases")
