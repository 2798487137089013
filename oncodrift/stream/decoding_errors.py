"""Why a message could not be decoded, in words for its sender. None quotes a value."""

import re
from typing import Any

import msgspec
from msgspec import Raw, Struct

from oncodrift.store.reasons import REASONS
from oncodrift.stream.messages import (
    MAX_COVARIATES,
    MAX_GENES,
    MAX_MONTHS,
    MAX_NAME,
    MAX_NOTE,
    GeneList,
)

_NAME = f"text of 1 to {MAX_NAME} characters"
_TEXT = f"text of at most {MAX_NAME} characters"
EXPECTED = {
    "sample_id": _NAME,
    "request_id": _NAME,
    "source": _TEXT,
    "patient_id": _TEXT,
    "run": _TEXT,
    "control": _TEXT,
    "label": _TEXT,
    "genes": "a map from each gene id to a number or null",
    "gene_list": "the hash that registering the list gave",
    "values": "bytes, which JSON carries as base64",
    "units": "counts, tpm, array or null",
    "date": "a day, written as 2024-05-31",
    "sex": "text, such as F or M",
    "covariates": f"a map from at most {MAX_COVARIATES:,} names to numbers or text",
    "drivers": "a whole number from 0 to 100",
    "revision": "a whole number, 0 or more",
    "time": f"a number of months from 0 to {MAX_MONTHS:,}",
    "event": "true or false",
    "action": "confirm, relabel or dismiss",
    "reviewer": _NAME,
    "note": f"text of at most {MAX_NOTE:,} characters",
    "reasons": f"a list of some of {', '.join(REASONS)}",
    "seen": _TEXT,
}
"""What each field of a message must be."""

OTHER_FORMS = {
    rb"\s*\Z": "is empty",
    rb"\xff\xfe|\xfe\xff|[\[{]\x00": "is UTF-16: send UTF-8",
    # Confluent's wire format: a zero, and the schema's id in four bytes.
    rb"\x00.{4}": "was written for a Schema Registry: send plain JSON or MessagePack",
    rb"\x1f\x8b": "is compressed with gzip: send it as it is",
    rb"[\x80-\x8f\xde\xdf]": "looks like MessagePack: give it the content-type application/msgpack",
}
"""What a message that is not JSON may be instead, by its first bytes."""

_NOT_FINITE = re.compile(rb":\s*-?(NaN|Infinity)\s*[,}]")


def unreadable(data: bytes, error: Exception, *, packed: bool) -> str:
    """The cause for bytes that are not JSON or, if ``packed``, not MessagePack."""
    if isinstance(error, RecursionError):
        return "the message is nested too deeply"
    if isinstance(error, UnicodeError):
        return "the message has text that is not UTF-8"
    if packed:
        return "the message is not valid MessagePack"
    if other := other_form(data):
        return other
    if _NOT_FINITE.search(data):
        return "JSON has no NaN or Infinity: send null for a missing value"
    return f"the message is not valid JSON: {str(error).removeprefix('JSON is malformed: ')}"


def other_form(data: bytes) -> str | None:
    found = (form for start, form in OTHER_FORMS.items() if re.match(start, data, re.DOTALL))
    return next((f"the message {form}" for form in found), None)


def wrong_field(data: bytes, kind: type[Struct], codec: Any) -> str:
    """The cause for a message that is no ``kind``, found by decoding its fields one at a time.

    ``codec`` is ``msgspec.json`` or ``msgspec.msgpack``.
    """
    try:
        given = codec.decode(data, type=dict[str, Raw])
    except msgspec.ValidationError:
        return other_form(data) or "a message must be an object with named fields"
    for field in msgspec.structs.fields(kind):
        if field.name not in given:
            if field.required:
                return f"the field {field.name} is missing"
            continue
        try:
            codec.decode(given[field.name], type=field.type)
        except msgspec.ValidationError:
            if kind is GeneList:
                return f"the field genes must be a list of 1 to {MAX_GENES:,} ids, each {_TEXT}"
            return f"the field {field.name} must be {EXPECTED.get(field.name, 'of another type')}"
    unknown = [name for name in given if name not in kind.__struct_fields__]
    if unknown and kind.__struct_config__.forbid_unknown_fields:
        return f"the field {unknown[0][:MAX_NAME]!r} is not known"
    return "a field is given twice"
