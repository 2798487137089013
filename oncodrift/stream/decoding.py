"""Decoding JSON and MessagePack into checked messages. No error quotes a value of a profile."""

import codecs
import functools
import itertools
import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import UNSET, Raw, Struct
from msgspec.structs import replace

from oncodrift.arrays import Values
from oncodrift.errors import InputError
from oncodrift.profiles.labels import control_name
from oncodrift.profiles.units import guess_units
from oncodrift.store.entries import Details
from oncodrift.stream.decoding_errors import unreadable, wrong_field
from oncodrift.stream.messages import (
    DEFAULT_SOURCE,
    MAX_BATCH,
    MAX_GENES,
    MAX_MESSAGE,
    Arrival,
    ClassifyRequest,
    Expression,
    GeneList,
    LabelMessage,
    Message,
    Name,
    OutcomeMessage,
    ProfileMessage,
    ReviewMessage,
)
from oncodrift.stream.refusals import TooLarge

T = TypeVar("T", bound=Struct)
Bytes = bytes | bytearray | Raw

JSON, MSGPACK = "application/json", "application/msgpack"
KINDS: dict[
    str, type[ProfileMessage | LabelMessage | OutcomeMessage | ReviewMessage | GeneList]
] = {
    "profiles": ProfileMessage,
    "labels": LabelMessage,
    "outcomes": OutcomeMessage,
    "reviews": ReviewMessage,
    "gene-lists": GeneList,
}
KEPT_LISTS = 16
SMALL_BATCH = 2**20

_JSON_ARRAY, _MSGPACK_ARRAY = re.compile(rb"\s*\["), re.compile(rb"[\x90-\x9f\xdc\xdd]")
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class Names(Struct, frozen=True):
    """What can be told of a message that was refused."""

    sample_id: Name | None = None
    request_id: Name | None = None


def _codec(media: str) -> Any:
    return msgspec.msgpack if "msgpack" in media else msgspec.json


def decode_one(part: Bytes, kind: type[T], media: str) -> T:
    """One message of JSON or MessagePack, or a refusal that names its fault."""
    if len(part) > MAX_MESSAGE:
        raise TooLarge(f"the message is past the limit of {MAX_MESSAGE // 2**20} MiB")
    data, codec = bytes(part).removeprefix(codecs.BOM_UTF8), _codec(media)
    try:
        try:
            message: T = codec.decode(data, type=kind)
        except msgspec.ValidationError:
            raise InputError(wrong_field(data, kind, codec)) from None
    except _UNREADABLE as error:
        raise InputError(unreadable(data, error, packed=codec is msgspec.msgpack)) from None
    return message


def split_batch(body: bytes, media: str) -> list[Raw] | None:
    """The messages of an array, still encoded, or None if this is no array."""
    data, codec = body.removeprefix(codecs.BOM_UTF8), _codec(media)
    packed = codec is msgspec.msgpack
    if not (_MSGPACK_ARRAY if packed else _JSON_ARRAY).match(data):
        return None
    too_many = TooLarge(f"a batch is an array of at most {MAX_BATCH} messages, each an object")
    try:
        if len(data) > SMALL_BATCH and not _has_few_objects(data, codec):
            raise too_many
        parts: list[Raw] = codec.decode(data, type=list[Raw])
    except _UNREADABLE as error:
        raise InputError(unreadable(data, error, packed=packed)) from None
    if len(parts) > MAX_BATCH:
        raise too_many
    return parts


def _has_few_objects(array: bytes, codec: Any) -> bool:
    """Stops at the first item too many. Listing millions of them first would take gigabytes."""
    count = itertools.count(1)

    class Counted(Struct):
        def __post_init__(self) -> None:
            if next(count) > MAX_BATCH:
                raise ValueError

    try:
        codec.decode(array, type=list[Counted])
    except msgspec.ValidationError:
        return False
    return True


def names_in(data: Bytes, media: str) -> Names:
    try:
        return decode_one(data, Names, media)
    except InputError:
        return Names()


class Decoder:
    """Turns the body of a request or a record into a message.

    ``find_list`` gives the genes that were registered under a hash, or None.
    """

    def __init__(self, find_list: Callable[[str], tuple[str, ...] | None]) -> None:
        @functools.lru_cache(KEPT_LISTS)
        def registered(digest: str) -> tuple[str, ...]:
            if (genes := find_list(digest)) is None:
                raise InputError(f"the gene list {digest!r} has not been registered")
            return genes

        self._registered = registered

    def message(self, kind: str, data: Bytes, media: str = JSON) -> Message:
        found = decode_one(data, KINDS[kind], media)
        if isinstance(found, GeneList):
            if not "".join(found.genes).isprintable():
                raise InputError("a gene id has a character that cannot be printed")
            return found
        sample_id = _tidy(found.sample_id, "sample_id")
        if sample_id is None:
            raise InputError("sample_id is blank")
        if isinstance(found, ProfileMessage):
            return self._arrival(found, sample_id)
        _tidy(" ".join((getattr(found, "label", None) or "").split()), "label")
        if isinstance(found, ReviewMessage):
            found = _tidy_review(found)
        return replace(found, sample_id=sample_id)

    def request(self, data: Bytes, media: str = JSON) -> tuple[ClassifyRequest, Arrival]:
        found = decode_one(data, ClassifyRequest, media)
        return found, self._arrival(found, found.sample_id or "")

    def _arrival(self, found: Expression, sample_id: str) -> Arrival:
        ids, values = self._expression(found)
        if not np.isfinite(values).all():
            if np.isinf(values).any():
                gene = ids[np.isinf(values).argmax()][:50]
                raise InputError(f"the value of {gene!r} is infinite, or too large for float32")
            if np.isnan(values).all():
                raise InputError("every value of the profile is missing")
        covariates: dict[str, Any] = {
            name: value if isinstance(value, str) else float(value)
            for name, value in ({"sex": found.sex} | found.covariates).items()
            if value is not None
        }
        control = control_name(_tidy(found.control, "control"))
        details = Details(
            source=_tidy(found.source, "source") or DEFAULT_SOURCE,
            patient_id=None if control else _tidy(found.patient_id, "patient_id"),
            run=_tidy(found.run, "run"),
            date=found.date,
            covariates=covariates,
            units=guess_units(values) if found.units is UNSET else found.units,
            control=control,
        )
        label = _tidy(" ".join((found.label or "").split()), "label")
        return Arrival(sample_id, details, ids, values, None if control else label)

    def _expression(self, found: Expression) -> tuple[tuple[str, ...], Values]:
        if found.genes and not (found.gene_list or found.values):
            if len(found.genes) > MAX_GENES:
                raise TooLarge(f"the profile is past the limit of {MAX_GENES:,} genes")
            given = np.fromiter(found.genes.values(), np.float64, len(found.genes))
            with np.errstate(over="ignore"):
                return tuple(found.genes), given.astype(np.float32)
        if found.genes or not found.gene_list:
            raise InputError("a profile needs the field genes, or else gene_list and values")
        ids = self._registered(found.gene_list)
        if len(found.values) != 4 * len(ids):
            raise InputError(
                f"the field values has {len(found.values):,} bytes, and the gene list needs "
                f"{4 * len(ids):,}: a little-endian float32 for each gene"
            )
        return ids, np.frombuffer(found.values, "<f4")


def _tidy_review(review: ReviewMessage) -> ReviewMessage:
    if (reviewer := _tidy(" ".join(review.reviewer.split()), "reviewer")) is None:
        raise InputError("reviewer is blank: give the name of the person who decided")
    note = _tidy(" ".join(review.note.split()), "note") or ""
    return replace(review, reviewer=reviewer, note=note)


def _tidy(text: str | None, field: str) -> str | None:
    """Stray spaces would keep a label from its profile, or split a source in two."""
    text = (text or "").strip()
    if not text.isprintable():
        raise InputError(f"{field} has a character that cannot be printed")
    return text or None
