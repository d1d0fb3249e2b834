"""BlueHat (Rodriguez, Wang and Pylkkänen): minimal pairs of a context, each followed by a probe."""

import re
from collections.abc import Iterator

from cce.datasets.download import Remote, local_copy
from cce.formats.options import Input
from cce.formats.sources import Source
from cce.records.record import Record

REMOTE = Remote(
    file="bluehat_index.txt",
    url="https://raw.githubusercontent.com/wangshaonan/BlueHat/36c0c9db6efe24db4bb20f3e4ba1d498c97f9b74/bluehat_index.txt",
    page="https://github.com/wangshaonan/BlueHat",
    terms="Rodriguez, Wang and Pylkkänen; it states no licence",
    rows=800,
)
CONDITIONS = {
    (4, 5): "local-adj",
    (4, 6): "local-noun",
    (1, 5): "nonlocal-adj",
    (1, 6): "nonlocal-noun",
}
_PROBE_WORDS = 3


def stimulus(line: int, context: str, probe: str, span: tuple[int, int], dataset: str) -> Record:
    """Consecutive lines are a pair, the combinatory one first."""
    return Record().plus(
        line=line,
        context=context,
        probe=probe,
        span=list(span),
        pair=(line + 1) // 2,
        condition=CONDITIONS[span],
        combinatory=line % 2 == 1,
        dataset=dataset,
    )


def _read(path: str, encoding: str | None = None) -> list[Record]:
    stimuli: list[Record] = []
    with Source(path, encoding) as source:
        for number, line in enumerate(source.text_lines(), 1):
            if not (words := line.split()):
                continue
            span = next((s for s in CONDITIONS if list(map(str, s)) == words[-2:]), None)
            if span is None or len(words) <= span[1] + _PROBE_WORDS + 2:
                raise source.error(
                    "this is not a line of BlueHat: a text and two positions", number
                )
            context, probe = words[: -2 - _PROBE_WORDS], words[-2 - _PROBE_WORDS : -2]
            stimuli.append(
                stimulus(len(stimuli) + 1, " ".join(context), " ".join(probe), span, "bluehat")
            )
            if len(stimuli) % 2 == 0 and stimuli[-2]["span"] != stimuli[-1]["span"]:
                raise source.error(
                    "this line's positions differ from its pair's; is a line lost?", number
                )
        if not stimuli or len(stimuli) % 2:
            raise source.error("BlueHat's lines come in pairs, and the last pair is not whole")
    return stimuli


def bluehat(source: Input, url: str | None, as_published: bool) -> Iterator[Record]:
    """The 800 stimuli, from the user's copy or from a download."""
    path = (
        source.paths[0] if source.paths else local_copy(REMOTE, url, lambda file: len(_read(file)))
    )
    stimuli = _read(path, source.encoding)
    return map(_as_published, stimuli) if as_published else iter(stimuli)


def _as_published(record: Record) -> Record:
    """The text as the authors' program read it, with the two positions left on its end."""
    text = re.sub(r"[.,']", r" \g<0>", f"{record['context']} {record['probe']}")
    first, second = record["span"]
    # The local controls are lists, and the authors count a comma in each, even where it is missing.
    second += record["condition"].startswith("local") and not record["combinatory"]
    return record.without(["context", "probe"]).plus(
        text=f"{text} {first} {second}",
        span=[first, second],
        target=-3,
        reference=-5,
        dataset="bluehat-published",
    )
