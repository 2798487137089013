"""The routes that take messages: journalled ones, and requests to classify."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from fastapi import APIRouter, Request, Response

from oncodrift.errors import InputError
from oncodrift.server.bodies import read_body, work_on
from oncodrift.server.replies import reply_to_each
from oncodrift.server.schemas import Schemas
from oncodrift.server.service import Service
from oncodrift.stream.answers import Answer, Receipt, Registered, ReviewReceipt
from oncodrift.stream.decoding import KINDS, Bytes, Decoder, names_in, split_batch
from oncodrift.stream.messages import ClassifyRequest
from oncodrift.stream.refusals import Busy, Fault
from oncodrift.stream.scoring import Scorer

T = TypeVar("T")

ROUTES = {
    "profiles": (Answer, "Call a profile, keep it, and learn its label"),
    "labels": (Receipt, "Give or correct a sample's subtype"),
    "outcomes": (Receipt, "Give or extend a sample's follow-up"),
    "reviews": (ReviewReceipt, "Confirm, relabel or dismiss a sample of the review list"),
    "gene-lists": (Registered, "Register the gene ids of compact profiles"),
}


def _each(parts: Sequence[Bytes], work: Callable[[Bytes], T]) -> list[T | InputError]:
    results: list[T | InputError] = []
    for part in parts:
        try:
            results.append(work(part))
        except InputError as refusal:
            results.append(refusal.with_traceback(None))
    return results


async def _read(request: Request) -> tuple[bytes, str, Sequence[Bytes], bool]:
    body, media = await read_body(request), request.headers.get("content-type", "")
    batch = await work_on(body, lambda: split_batch(body, media))
    return body, media, [body] if batch is None else batch, batch is not None


def add_classify(router: APIRouter, schemas: Schemas, scorer: Scorer, decoder: Decoder) -> None:
    @router.post("/v1/classify", **schemas.route(Answer, ClassifyRequest, batch=True))
    async def classify(request: Request) -> Response:
        """Call a profile with the current model. Nothing is kept or learned."""
        body, media, parts, batch = await _read(request)

        def answer(part: Bytes) -> Answer:
            return scorer.answer_request(*decoder.request(part, media))

        return reply_to_each([*await work_on(body, lambda: _each(parts, answer))], batch=batch)


def add_intake(router: APIRouter, schemas: Schemas, service: Service) -> None:
    for kind, (gives, summary) in ROUTES.items():
        router.post(
            f"/v1/{kind}",
            summary=summary,
            operation_id=f"post_{kind.replace('-', '_')}",
            description="The answer comes once the message is on the disk. A repeat gets the same.",
            **schemas.route(gives, KINDS[kind], batch=True),
        )(_journalling(service, kind))


def _journalling(service: Service, kind: str) -> Callable[[Request], Awaitable[Response]]:
    def note(error: object, part: Bytes, media: str) -> None:
        if isinstance(error, InputError | Fault) and not isinstance(error, Busy):
            service.note_rejection(error, f"/v1/{kind}", names_in(part, media).sample_id)

    async def route(request: Request) -> Response:
        service.loop.check_room()
        try:
            body, media, parts, batch = await _read(request)
        except InputError as error:
            note(error, b"", "")
            raise
        messages = await work_on(
            body, lambda: _each(parts, lambda part: service.decoder.message(kind, part, media))
        )
        sound = [message for message in messages if not isinstance(message, Exception)]
        pending = map(asyncio.wrap_future, service.submit_all(sound))
        stored = iter(await asyncio.gather(*pending, return_exceptions=True))
        results = [m if isinstance(m, Exception) else next(stored) for m in messages]
        for part, result in zip(parts, results, strict=True):
            note(result, part, media)
        return reply_to_each(list(results), batch=batch)

    return route
