"""The two spellings of a vector, and records that hold vectors as JSON."""

from typing import Any

import numpy as np
import orjson
import pybase64
from numpy.typing import NDArray

from cce.messages import Error, quote
from cce.records import limits
from cce.records.fields import VECTOR_FIELDS
from cce.records.record import Record

Vector = NDArray[np.float32]


def to_base64(vector: Vector) -> str:
    """Of the vector's bytes, as little-endian float32."""
    return pybase64.b64encode_as_string(np.ascontiguousarray(vector, "<f4").data)


def parse_vector(value: Any) -> Vector:
    """A vector from base64 or from a list of numbers. A ValueError says what it is instead."""
    try:
        if isinstance(value, str):
            vector = np.frombuffer(pybase64.b64decode(value, validate=True), "<f4")
        else:
            with np.errstate(over="ignore"):
                vector = np.array(value, np.float32)
    except ValueError, TypeError, OverflowError:
        vector = np.zeros(0, np.float32)
    if vector.ndim != 1 or not vector.size:
        raise ValueError("is neither a list of numbers nor base64 of float32")
    if vector.size > limits.VECTOR_SIZE:
        raise ValueError(f"has more than {limits.VECTOR_SIZE:,} numbers")
    return vector


def parse_vectors(record: Record) -> Record:
    """Turn the record's vectors into arrays, in place."""
    for field in VECTOR_FIELDS:
        vectors = record.get(field)
        if isinstance(vectors, dict):
            for name, value in vectors.items():
                try:
                    vectors[name] = None if value is None else parse_vector(value)
                except ValueError as fault:
                    raise Error(f"{record.where}: {quote(f'{field}.{name}')} {fault}") from None
    return record


def dumps(value: object, vectors_as_lists: bool = False, option: int = 0) -> bytes:
    """As JSON, in which a vector is base64 or a list."""
    if vectors_as_lists:
        option |= orjson.OPT_SERIALIZE_NUMPY
    return orjson.dumps(value, default=to_base64, option=option)
