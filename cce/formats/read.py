"""Records from the files named, or from standard input, in whatever format they come."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from cce.formats import jsonl
from cce.formats.options import Input
from cce.formats.sources import STDIN, Source
from cce.messages import Error, quote
from cce.records import parts
from cce.records.earlier import SIGNATURES
from cce.records.fields import stages_run
from cce.records.record import Record
from cce.records.shapes import Renamer, Shape
from cce.records.signature import Signature
from cce.records.vectors import parse_vectors

_COMMENTS = re.compile(r"\A(?:(?:#|//).*\s*)+")
_MAGIC = {b"\x89HDF\r\n\x1a\n": "h5", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
# The options that only some kinds of input have a use for.
_FORMAT_OPTIONS = {
    "columns": ("--columns", "tables and streams", ("table", "xlsx", "jsonl", "h5")),
    "decimal": ("--decimal", "tables", ("table", "xlsx")),
    "delimiter": ("--delimiter", "tables of text", ("table",)),
    "encoding": ("--encoding", "text", ("table", "list", "lines", "jsonl")),
    "header": ("--no-header", "tables and lists", ("table", "list", "lines", "xlsx")),
    "quotes": ("--quotes/--no-quotes", "tables and lists of text", ("table", "list", "lines")),
    "sheet": ("--sheet", "workbooks", ("xlsx",)),
}


def read_records(options: Input, shape: Shape = Shape()) -> Iterator[Record]:  # noqa: B008
    """The records of all the files, which have the shape's names for their columns."""
    return parts.whole(read_parts(options, shape), options.partial)


def read_parts(options: Input, shape: Shape) -> Iterator[Record]:
    """The same for a `Division`: any part of a run keeps its marks."""
    spellings: dict[tuple[str, str], str] = {}
    models: dict[str, object] = {}
    is_empty = True
    for record in _of_all_files(options, shape):
        is_empty = False
        for name in shape.conditions:
            _check_spelling(record, name, spellings)
        for name in SIGNATURES:
            if name in record and (content := Signature.of(record, name).model_content):
                # Copies of one model, under whatever paths, are one group.
                model = name.replace("signature", "model")
                record[model] = models.setdefault(content, record.get(model))
        yield record
    if is_empty:
        if options.paths in ((), (STDIN,)):
            raise Error("standard input holds no records; did the command before this one fail?")
        raise Error(f"{', '.join(options.paths)}: there are no records")


def _of_all_files(options: Input, shape: Shape) -> Iterator[Record]:
    paths = options.paths or (STDIN,)
    _refuse_repeats(paths)
    stems = Counter(map(_stem, paths))
    kinds = set()
    for number, path in enumerate(paths, 1):
        # Two files of one name, in different folders, are two data sets.
        dataset = None if path == STDIN else _stem(path) if stems[_stem(path)] == 1 else path
        with Source(path, options.encoding) as source:
            kind, records = _read(source, shape, options)
            kinds.add(kind)
            if number == len(paths) and kinds != {"empty"}:
                _refuse_unused(options, kinds)
            for record in records:
                if options.dataset is not None:
                    record["dataset"] = options.dataset
                elif dataset and record.get("dataset") is None and not stages_run(record):
                    record["dataset"] = dataset
                yield record


def _refuse_repeats(paths: Sequence[str]) -> None:
    seen: dict[tuple[int, int], str] = {}
    for path in paths if len(paths) > 1 else ():
        stat = os.stat(0 if path == STDIN else path)
        if (file := (stat.st_dev, stat.st_ino)) in seen:
            also = "" if seen[file] == path else f", the first time as {seen[file]}"
            raise Error(f"{path} is named twice{also}; its records would count twice")
        seen[file] = path


def _refuse_unused(options: Input, kinds: set[str]) -> None:
    for name, (option, what, usable) in _FORMAT_OPTIONS.items():
        if getattr(options, name) != getattr(Input(), name) and kinds.isdisjoint(usable):
            raise Error(f"{option} is for {what}, and the input has none")


def _check_spelling(record: Record, name: str, spellings: dict[tuple[str, str], str]) -> None:
    if isinstance(label := record.get(name), str):
        plain = " ".join(unicodedata.normalize("NFC", label).casefold().split())
        if (other := spellings.setdefault((name, plain), label)) != label:
            raise Error(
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


def _read(source: Source, shape: Shape, options: Input) -> tuple[str, Iterator[Record]]:
    """The kind of input that this is, and its records."""
    if not source.head:
        return "empty", iter(())
    kind = options.format or _detect(source)
    rename = Renamer(shape, options.columns)
    if kind == "jsonl":
        return kind, map(parse_vectors, map(rename, jsonl.read(source)))
    if kind == "h5":
        from cce.formats import hdf5

        return kind, map(rename, hdf5.read(source))
    if kind == "xlsx":
        from cce.formats.tables import workbook

        return kind, map(parse_vectors, workbook.read(source, shape, options))
    from cce.formats.tables import delimited

    kind, records = delimited.read(source, shape, options)
    return kind, map(parse_vectors, records)
