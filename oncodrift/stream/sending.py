"""A cohort's messages as bytes, sent at a pace and in order, over HTTP or Kafka."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import httpx
import msgspec
from msgspec.structs import asdict

from oncodrift.errors import InputError
from oncodrift.stream.decoding import JSON, MSGPACK
from oncodrift.stream.messages import (
    MAX_MESSAGE,
    Arrival,
    GeneList,
    LabelMessage,
    OutcomeMessage,
    hash_genes,
)

PATIENCE = 120
"""Seconds to go on trying a service that has answered before."""


class Parcel(NamedTuple):
    """An encoded message. ``kind`` names its route or topic."""

    kind: str
    sample_id: str
    media: str
    body: bytes


def parcels_of(
    messages: Iterable[Arrival | LabelMessage | OutcomeMessage], *, binary: bool = False
) -> Iterator[Parcel]:
    """Encode messages. In the ``binary`` form, a gene list goes before its first profile."""
    ids, digest = (), ""
    for message in messages:
        if not isinstance(message, Arrival):
            kind = "labels" if isinstance(message, LabelMessage) else "outcomes"
            yield Parcel(kind, message.sample_id, JSON, msgspec.json.encode(message))
            continue
        if binary and message.ids is not ids:
            ids, digest = message.ids, hash_genes(message.ids)  # type: ignore[assignment]
            yield Parcel("gene-lists", "", JSON, msgspec.json.encode(GeneList(ids)))
        yield _profile(message, digest)


def _profile(arrival: Arrival, digest: str) -> Parcel:
    fields = asdict(arrival.details) | {"sample_id": arrival.sample_id, "label": arrival.label}
    if digest:
        fields |= {"gene_list": digest, "values": arrival.values.astype("<f4").tobytes()}
        media, body = MSGPACK, msgspec.msgpack.encode(fields)
    else:
        fields["genes"] = dict(zip(arrival.ids, arrival.values.tolist(), strict=True))
        media, body = JSON, msgspec.json.encode(fields)
    if len(body) > MAX_MESSAGE:
        raise InputError(f"{arrival.sample_id} is past the limit of {MAX_MESSAGE // 2**20} MiB")
    return Parcel("profiles", arrival.sample_id, media, body)


def paced(parcels: Iterable[Parcel], rate: float | None) -> Iterator[Parcel]:
    """At most ``rate`` profiles a second. A delay is not made up for with a burst."""
    due = 0.0
    for parcel in parcels:
        if rate and parcel.kind == "profiles":
            time.sleep(max(due - time.monotonic(), 0))
            due = max(due + 1 / rate, time.monotonic() + 0.5 / rate)
        yield parcel


def post_all(client: httpx.Client, parcels: Iterable[Parcel]) -> dict[str, str]:
    """Post the messages, and give the cause for each sample that was refused.

    Such a sample's later messages are not sent, since they could join another sample of the same
    id. A repeat has no effect, so failures are retried.
    """
    refusals: dict[str, str] = {}
    try:
        _check(client.get("/v1/status"))
    except httpx.HTTPError as error:
        raise InputError(f"no oncodrift service answers at {client.base_url}: {error}") from None
    for parcel in parcels:
        if parcel.sample_id not in refusals and (response := _post(client, parcel)).is_error:
            refusals[parcel.sample_id] = response.json()["error"]
    return refusals


def _check(response: httpx.Response) -> httpx.Response:
    if response.status_code == 401:
        raise InputError(
            "the service wants its token: give it as ONCODRIFT_TOKEN. If the service was given "
            "none, it is the file 'token' in its state folder"
        )
    final = response.status_code in (409, 413, 422, 500) and response.request.method == "POST"
    if not (response.is_success or (final and response.headers.get("content-type") == JSON)):
        raise httpx.HTTPError(f"it answers {response.status_code} {response.text[:200]}")
    return response


def _post(client: httpx.Client, parcel: Parcel) -> httpx.Response:
    deadline, headers = time.monotonic() + PATIENCE, {"Content-Type": parcel.media}
    while True:
        try:
            return _check(client.post(f"/v1/{parcel.kind}", content=parcel.body, headers=headers))
        except httpx.HTTPError as error:
            if time.monotonic() > deadline:
                raise InputError(
                    f"the service took nothing for {PATIENCE} s ({error}); "
                    "the same command goes on where this stopped"
                ) from None
            time.sleep(0.5)
