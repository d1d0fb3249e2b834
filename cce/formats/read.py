"""Records from the files named, or from standard input, in whatever format they come."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from cce.formats.options import Input
from cce.formats.registry import FORMATS, function
from cce.formats.sources import STDIN, Contents, Source
from cce.messages import Error, quote
from cce.records.earlier import SIGNATURES
from cce.records.fields import stages_run
from cce.records.intake import plain, row_name, to_record
from cce.records.record import Record
from cce.records.shapes import Renamer, Shape
from cce.records.signature import Signature
from cce.records.spellings import Spellings

_COMMENTS = re.compile(r"\A(?:(?:#|//).*\s*)+")
# The options that only some kinds of input have a use for.
_IS_FOR = {
    "columns": "tables and streams",
    "decimal": "tables in files",
    "delimiter": "tables of text",
    "encoding": "files of text",
    "header": "tables and lists in files",
    "input_format": "files",
    "quotes": "tables and lists of text",
    "sheet": "workbooks",
}


def read_records(options: Input, shape: Shape = Shape()) -> Iterator[Record]:  # noqa: B008
    """The records of all the files or rows, which have the shape's names for their columns."""
    spellings = Spellings(shape.conditions)
    models: dict[str, object] = {}
    is_empty = True
    for record in (_of_all_files if options.rows is None else _of_rows)(options, shape):
        is_empty = False
        if options.dataset is not None:
            record["dataset"] = options.dataset
        spellings.see(record)
        for name in SIGNATURES:
            if name in record and (content := Signature.of(record, name).model_content):
                # Copies of one model, under whatever paths, are one group.
                model = name.replace("signature", "model")
                record[model] = models.setdefault(content, record.get(model))
        yield record
    if is_empty:
        if options.rows is not None:
            raise Error("there are no records")
        if options.paths in ((), (STDIN,)):
            raise Error("standard input holds no records; did the command before this one fail?")
        raise Error(f"{', '.join(options.paths)}: there are no records")


def _of_all_files(options: Input, shape: Shape) -> Iterator[Record]:
    paths = options.paths or (STDIN,)
    _refuse_repeats(paths)
    stems = Counter(map(_stem, paths))
    uses = []
    for number, path in enumerate(paths, 1):
        # Two files of one name, in different folders, are two data sets.
        dataset = None if path == STDIN else _stem(path) if stems[_stem(path)] == 1 else path
        with Source(path, options.encoding) as source:
            records, options_used = _read(source, shape, options)
            uses += [] if options_used is None else [options_used]
            if number == len(paths) and uses:
                _refuse_unused(options, {"input_format"}.union(*uses))
            for record in records:
                if dataset and record.get("dataset") is None and not stages_run(record):
                    record["dataset"] = dataset
                yield record


def _of_rows(options: Input, shape: Shape) -> Iterator[Record]:
    rename = Renamer(shape, options.columns)
    for number, row in enumerate(() if options.rows is None else options.rows, 1):
        if number == 1:
            _refuse_unused(options, {"columns"} if isinstance(row, Mapping) else set())
        if isinstance(row, Mapping):
            yield rename(to_record(row, row_name(number)))
        elif not isinstance(row, str) and plain(row) is not None:
            raise Error(f"entry {number}: {quote(row)} is neither a text nor a mapping of fields")
        elif shape.line_field:
            yield to_record({shape.line_field: row}, f"entry {number}")
        else:
            raise Error(f"entry {number}: a plain text cannot be read here; {shape.remedy}")


def _refuse_repeats(paths: Sequence[str]) -> None:
    seen: dict[tuple[int, int], str] = {}
    for path in paths if len(paths) > 1 else ():
        stat = os.stat(0 if path == STDIN else path)
        if (file := (stat.st_dev, stat.st_ino)) in seen:
            also = "" if seen[file] == path else f", the first time as {seen[file]}"
            raise Error(f"{path} is named twice{also}; its records would count twice")
        seen[file] = path


def _refuse_unused(options: Input, used: set[str]) -> None:
    for keyword in sorted(options.given & _IS_FOR.keys() - used):
        flag = "--no-quotes" if options.quotes is False and keyword == "quotes" else None
        flag = flag or Input.declarations()[keyword].flag
        raise Error(f"{flag} is for {_IS_FOR[keyword]}, and the input has none")


def _stem(path: str) -> str:
    return PurePath(path.removesuffix(".gz")).stem


def _detect(source: Source) -> str:
    for name, each in FORMATS.items():
        if source.head.startswith(each.magic):
            return name
    opening = "".join(_COMMENTS.sub("", source.opening())[:200].split())
    if_text = "; if it is plain text, use --input-format lines"
    if opening.startswith(('[{"', '["', '[["')):
        raise source.error(
            f"this is one JSON array; `jq -rc '.[]'` turns it into one entry a line{if_text}"
        )
    if opening.startswith("```"):
        raise source.error(f"this opens with a Markdown code fence; remove the fences{if_text}")
    is_jsonl = opening.startswith(('{"', "{}")) or opening == "{"
    return "jsonl" if is_jsonl else "csv"  # whose reader takes any other text too


def _read(source: Source, shape: Shape, options: Input) -> Contents:
    if not source.head:
        return Contents((), None)
    read = function(FORMATS[options.format or _detect(source)].reader)
    contents: Contents = read(source, shape, options)
    return contents
