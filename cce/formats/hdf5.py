"""Reading HDF5 that has one dataset a field, with one row a record."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import h5py
import numpy as np
import orjson

from cce.formats import jsonl
from cce.formats.options import Input
from cce.formats.sources import Contents, Source
from cce.messages import first_line, quote
from cce.records import limits
from cce.records.fields import VECTOR_FIELDS, Path, put
from cce.records.record import Record
from cce.records.shapes import Shape

FORMAT_VERSION = 1
_BLOCK = 512


def read(source: Source, shape: Shape, options: Input) -> Contents:
    """The records of a file that cce wrote, or of one that is laid out like it."""
    return Contents.named(_rows(source), shape, options)


def _rows(source: Source) -> Iterator[Record]:
    file = source.rewound()
    size = file.seek(0, 2)
    try:
        with h5py.File(file, "r") as h5:
            if h5.attrs.get("cce_format", FORMAT_VERSION) > FORMAT_VERSION:
                raise source.error("a later release of cce wrote this file; upgrade to read it")
            _check_end(source, size)
            datasets = dict(_datasets(h5, (), source))
            total = _count_rows(datasets, size, source)
            for start in range(0, total, _BLOCK):
                columns = [_decode(data, path, start) for path, data in datasets.items()]
                for row, values in enumerate(zip(*columns, strict=True), start + 1):
                    record = Record((), f"{source.name}, row {row}")
                    for path, value in zip(datasets, values, strict=True):
                        put(record, path, value)
                    yield record
    except (OSError, ValueError, TypeError, KeyError, RuntimeError, OverflowError) as error:
        raise source.error(f"the HDF5 data is cut short or damaged ({first_line(error)})") from None


def _check_end(source: Source, size: int) -> None:
    """HDF5 ignores what follows the end that its superblock gives: a second file, say."""
    offset = {0: 40, 1: 44}.get(source.head[8], 28)
    end = int.from_bytes(source.head[offset : offset + 8], "little")
    if end < size:
        file = source.rewound()
        file.seek(end)
        if source.head[:8] in file.read(4096):
            raise source.error("HDF5 files cannot be joined with cat; name each file instead")


def _datasets(group: h5py.Group, path: Path, source: Source) -> Iterator[tuple[Path, h5py.Dataset]]:
    if len(path) > limits.NESTING or len(group) > limits.COLUMNS:
        raise source.error(f"it is nested over {limits.NESTING} deep, or has too many datasets")
    for name in group:
        member = group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None
        inner = (*path, "" if name == "%" else unquote(name))
        is_group = isinstance(member, h5py.Group) and h5py.h5o.get_info(member.id).rc == 1
        if is_group:
            yield from _datasets(member, inner, source)
        elif isinstance(member, h5py.Dataset) and not (member.is_virtual or member.external):
            yield inner, member
        else:
            raise source.error(f"{quote('/'.join(inner))} is a link, which cce does not follow")


def _count_rows(datasets: dict[Path, h5py.Dataset], file_size: int, source: Source) -> int:
    lengths = {data.shape[0] if data.ndim in (1, 2) else -1 for data in datasets.values()}
    if len(lengths) > 1 or -1 in lengths:
        raise source.error("every dataset must have one row a record, and one or two dimensions")
    if any(data.ndim == 2 and data.shape[1] > limits.VECTOR_SIZE for data in datasets.values()):
        raise source.error(f"a vector has more than {limits.VECTOR_SIZE:,} numbers")
    if limits.expands_too_far(file_size, sum(data.nbytes for data in datasets.values())):
        raise source.error(limits.TOO_EXPANDED)
    return lengths.pop() if lengths else 0


def _decode(dataset: h5py.Dataset, path: Path, start: int) -> list[Any]:
    rows = slice(start, start + _BLOCK)
    kind = dataset.attrs.get("type")
    if h5py.check_string_dtype(dataset.dtype):
        texts = dataset.asstr("utf-8")[rows].tolist()
        values = [orjson.loads(text) if kind == "json" else text or None for text in texts]
        if jsonl.is_too_deep(values):
            raise ValueError(f"a value is nested more than {limits.NESTING} deep")
        return values
    if dataset.dtype.kind not in "biuf":
        raise ValueError(f"{dataset.name} holds neither numbers nor text")
    block = dataset[rows]
    if block.ndim == 2 and path[0] in VECTOR_FIELDS:
        block = block.astype(np.float32, copy=False)
        return [None if row[0] != row[0] and np.isnan(row).all() else row for row in block]
    cast: Any = {"int": int, "bool": bool}.get(kind, lambda value: value)
    return [cast(value) if value == value else None for value in block.tolist()]
