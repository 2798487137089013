"""A model file's bytes: three lines of text, and then the numbers of its arrays.

    oncodrift model 1
    the SHA-256 of all that follows this line
    the contents as JSON, in which an array is its type and shape

The arrays follow in the order in which the JSON names them, little-endian and row by row. Nothing
is compressed, so a file never takes much more room in memory than on disk.
"""

import hashlib
import math
import re
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from oncodrift.errors import InputError
from oncodrift.pretrained.consistency import Inconsistent, check
from oncodrift.pretrained.schema import FORMAT, Contents, Stored

MOST_BYTES = 256 * 10**6
MOST_JSON_BYTES = 8 * 10**6
FIRST_LINE = re.compile(rb"oncodrift model ([1-9]\d{0,8})\r?\n")


class Array(Stored, frozen=True, kw_only=True):
    """What stands for an array in the JSON."""

    type: Literal["float32", "float64", "int64"]
    shape: Annotated[
        tuple[Annotated[int, Meta(ge=0, le=10**6)], ...], Meta(min_length=1, max_length=3)
    ]


def encode(contents: Contents) -> bytes:
    arrays: list[bytes] = []

    def set_aside(array: Any) -> Array:
        arrays.append(array.astype(array.dtype.newbyteorder("<")).tobytes())
        return Array(type=array.dtype.name, shape=array.shape)

    text = msgspec.json.encode(contents, enc_hook=set_aside)
    body = b"".join([text, b"\n", *arrays])
    return f"oncodrift model {FORMAT}\n{hashlib.sha256(body).hexdigest()}\n".encode() + body


def check_start(start: bytes, size: int, name: str) -> int:
    """Refuse a file by its first bytes and its size, or give the length of its first line."""
    if not (line := FIRST_LINE.match(start)):
        raise InputError(
            f"{name} is not a model file: those come from 'oncodrift export', and one that was "
            "compressed must be unpacked first"
        )
    if (format_ := int(line[1])) > FORMAT:
        raise InputError(
            f"{name} is in model format {format_}, and this release reads up to "
            f"{FORMAT}: upgrade oncodrift"
        )
    if size > MOST_BYTES:
        raise InputError(f"{name} is over the limit of {MOST_BYTES // 10**6} MB for a model file")
    return line.end()


def decode(data: bytes, name: str) -> Contents:
    """Read and check a file's bytes. ``name`` is what a refusal calls it."""
    first = check_start(data, len(data), name)
    start, view = first + 65, memoryview(data)
    if data[first:start] != f"{hashlib.sha256(view[start:]).hexdigest()}\n".encode():
        raise InputError(
            f"{name} is damaged or cut short, for it fails its checksum: copy it again"
        )
    end = data.find(b"\n", start, start + MOST_JSON_BYTES)
    if end < 0:
        limit = MOST_JSON_BYTES // 10**6
        raise InputError(f"{name} is not a valid model: its JSON does not end within {limit} MB")
    rest = view[end + 1 :]

    def take(_: type, described: object) -> Any:
        nonlocal rest
        array = msgspec.convert(described, Array)
        kind = np.dtype(array.type)
        size = math.prod(array.shape) * kind.itemsize
        if size > len(rest):
            raise ValueError("an array is larger than the file")
        cells, rest = np.frombuffer(rest[:size], kind.newbyteorder("<")), rest[size:]
        return cells.astype(kind).reshape(array.shape)

    try:
        contents = msgspec.json.decode(view[start:end], type=Contents, dec_hook=take)
        if len(rest):
            raise Inconsistent("bytes follow its last array")
        check(contents)
    except (msgspec.DecodeError, UnicodeError, RecursionError, Inconsistent) as error:
        cause = repr(str(error)[:200])[1:-1]
        raise InputError(f"{name} is not a valid model: {cause}") from None
    return contents
