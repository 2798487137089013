"""Reading a Kafka record: its headers, its message, and the sample that it names."""

from typing import Any

from msgspec.structs import replace

from oncodrift.errors import InputError
from oncodrift.store.entries import Rejection
from oncodrift.stream.decoding import Names, names_in
from oncodrift.stream.learner import rejection_of
from oncodrift.stream.messages import MAX_NAME

KIND_HEADER, MEDIA_HEADER = "kind", "content-type"


def header(record: Any, name: str) -> str:
    found = (value for key, value in record.headers if key.lower() == name)
    return (next(found, None) or b"").decode("latin-1")


def content_of(record: Any) -> tuple[bytes, str]:
    """The record's message, and its media type."""
    if record.value is None:
        raise InputError(
            "the record is a tombstone, which changes nothing here: withdraw a label with a null "
            "label, or erase a sample with DELETE /v1/samples/ID"
        )
    return record.value, header(record, MEDIA_HEADER)


def names_of(record: Any) -> Names:
    """The ids in a record's message. If it has none that can be read, its key is the sample's."""
    names = names_in(record.value or b"", header(record, MEDIA_HEADER))
    key = (record.key or b"").decode(errors="replace")
    if names == Names() and 0 < len(key) <= MAX_NAME and key.isprintable():
        return Names(sample_id=key)
    return names


def rejection_for(record: Any, error: Exception) -> Rejection:
    """A rejection that says where the record is, and repeats none of its values."""
    rejection = rejection_of(error, record.topic, names_of(record).sample_id)
    return replace(rejection, partition=record.partition, offset=record.offset)
