"""Who may talk to the service: its owner or the bearer of its token, from no other site."""

import hmac
import ipaddress
import secrets
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from oncodrift.store.files import replacing

Guard = Callable[[Request], Awaitable[None]]

TOKEN_FILE = "token"
PROXY_HEADERS = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"via")
NEEDS_TOKEN = (
    "send the service's token, as 'Authorization: Bearer TOKEN'. It is ONCODRIFT_TOKEN or, "
    f"if the service was given none, the file '{TOKEN_FILE}' in its state folder"
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def generated_token(folder: Path) -> str:
    """The token that a state keeps for a service that was given none. The first call makes it."""
    file = folder / TOKEN_FILE
    if not file.exists():
        with replacing(file) as out:
            out.write(secrets.token_hex(24).encode())
    return file.read_text().strip()


def make_guard(token: str | None, *, admit_owner: bool) -> Guard:
    """A dependency for the routes that hold or take data.

    It admits the bearer of the token. With ``admit_owner``, it also admits the user who runs the
    service, unless the request was relayed: a proxy of that user's speaks for other people.
    """

    def has_token(request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if not token or scheme.lower() != "bearer":
            return False
        return hmac.compare_digest(given.strip().encode("latin-1"), token.encode())

    def comes_from_owner(request: Request) -> bool:
        relayed = any(name.startswith(PROXY_HEADERS) for name, _ in request.scope["headers"])
        return getattr(request.state, "from_owner", False) and not relayed

    async def guard(request: Request) -> None:
        if not ((admit_owner and comes_from_owner(request)) or has_token(request)):
            raise HTTPException(401, NEEDS_TOKEN, {"WWW-Authenticate": "Bearer"})

    return guard


class SameSite:
    """Keeps other sites' pages from using a visitor's browser to reach the service.

    Such a page sends its own Origin, or, if it has pointed its name at this machine, its own
    Host. With ``any_host``, the token alone stops the second kind.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str], any_host: bool) -> None:
        self.app, self.any_host = app, any_host
        self.hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and (foreign := self._foreign(Headers(scope=scope))):
            cause = f"the {foreign} header names another site; --allow-host admits a proxy's name"
            app = JSONResponse({"error": cause}, 403)
        await app(scope, receive, send)

    def _foreign(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = _name_in(f"//{host}")
        if not (self.any_host or is_loopback(name) or name in self.hosts):
            return "Host"
        own = (None, f"http://{host}", f"https://{host}")
        return None if origin in own or _name_in(origin or "") in self.hosts else "Origin"


def _name_in(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if "@" in url else parts.hostname or ""
