"""Answers and refusals as JSON."""

import msgspec
from fastapi import Response

from oncodrift.stream.refusals import status_of


class Refusal(msgspec.Struct, frozen=True, omit_defaults=True):
    """Why a message was not taken. In a batch, ``code`` is the status that it would have had."""

    error: str
    code: int | None = None


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def refuse(error: Exception) -> Response:
    response = reply(Refusal(str(error)[:1000]), status_of(error))
    if response.status_code in (429, 503):
        response.headers["Retry-After"] = "1"
    return response


def reply_to_each(results: list[object], *, batch: bool) -> Response:
    """The response to one message or a batch, in which 207 says that some were refused."""
    if not batch:
        return refuse(results[0]) if isinstance(results[0], Exception) else reply(results[0])
    shown = [
        Refusal(str(r)[:1000], status_of(r)) if isinstance(r, Exception) else r for r in results
    ]
    return reply(shown, 207 if any(isinstance(r, Refusal) for r in shown) else 200)
