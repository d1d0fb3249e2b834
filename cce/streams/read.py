"""Records from the files named, or from standard input, in whatever format they come."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from cce.messages import CceError, quote
from cce.streams import jsonl, signature
from cce.streams.fields import stages_run
from cce.streams.options import Input
from cce.streams.records import Record
from cce.streams.shapes import Renamer, Shape
from cce.streams.sources import STDIN, Source

_COMMENTS = re.compile(r"\A(?:(?:#|//).*\s*)+")
_MAGIC = {b"\x89HDF\r\n\x1a\n": "h5", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}


def read_records(options: Input, shape: Shape = Shape()) -> Iterator[Record]:  # noqa: B008
    paths = options.paths or (STDIN,)
    stems = Counter(map(_stem, set(paths)))
    is_empty = True
    names: dict[str, object] = {}
    spellings: dict[tuple[str, str], str] = {}
    for path in paths:
        # Two files of one name, in different folders, are two data sets.
        dataset = None if path == STDIN else _stem(path) if stems[_stem(path)] == 1 else path
        with Source(path, options.encoding) as source:
            for record in _read(source, shape, options):
                is_empty = False
                for name in shape.conditions:
                    _check_spelling(record, name, spellings)
                if options.dataset is not None:
                    record["dataset"] = options.dataset
                elif dataset and record.get("dataset") is None and not stages_run(record):
                    record["dataset"] = dataset
                if isinstance(signed := record.get("signature"), str) and (
                    content := signature.model_content(signed)
                ):  # copies of one model, under whatever paths, are one group
                    record["model"] = names.setdefault(content, record.get("model"))
                yield record
    if is_empty:
        if paths == (STDIN,):
            raise CceError("standard input holds no records; did the command before this one fail?")
        raise CceError(f"{', '.join(paths)}: there are no records")


def _check_spelling(record: Record, name: str, spellings: dict[tuple[str, str], str]) -> None:
    if isinstance(label := record.get(name), str):
        plain = " ".join(unicodedata.normalize("NFC", label).casefold().split())
        if (other := spellings.setdefault((name, plain), label)) != label:
            raise CceError(
                f"{record.where}: {quote(name)} is {quote(label)} here and {quote(other)} above; "
                "spell one condition one way, or give two conditions names that differ more"
            )


def _stem(path: str) -> str:
    return PurePath(path.removesuffix(".gz")).stem


def _detect(source: Source) -> str | None:
    for magic, name in _MAGIC.items():
        if source.head.startswith(magic):
            return name
    opening = "".join(_COMMENTS.sub("", source.opening())[:200].split())
    plain = "; if it is plain text, use --input-format lines"
    if opening.startswith(('[{"', '["', '[["')):
        raise source.error(
            f"this is one JSON array; `jq -rc '.[]'` turns it into one entry a line{plain}"
        )
    if opening.startswith("```"):
        raise source.error(f"this opens with a Markdown code fence; remove the fences{plain}")
    return "jsonl" if opening.startswith(('{"', "{}")) or opening == "{" else None


def _read(source: Source, shape: Shape, options: Input) -> Iterator[Record]:
    if not source.head:
        return iter(())
    kind = options.format or _detect(source)
    rename = Renamer(shape, options.columns)
    if kind == "jsonl":
        return map(jsonl.parse_vectors, map(rename, jsonl.read(source)))
    if kind == "h5":
        from cce.streams import hdf5

        return map(rename, hdf5.read(source))
    if kind == "xlsx":
        from cce.streams import workbook

        return map(jsonl.parse_vectors, workbook.read(source, shape, options))
    from cce.streams import delimited

    return map(jsonl.parse_vectors, delimited.read(source, shape, options))
