"""The HTTP server: its thread, its listening socket and its connections."""

import asyncio
import errno
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from oncodrift.errors import InputError
from oncodrift.server.peers import is_owner

MAX_CONNECTIONS = 1000
HEADERS_WITHIN = 10
UNREAD_WITHIN = 60
FINISH_WITHIN = 20


class Connection(HttpToolsProtocol):
    """uvicorn's HTTP connection, which also knows whose it is and cannot be held open unused.

    uvicorn limits only silence after a response. Here the next request's headers have a deadline,
    and in a full server the connection that has waited longest for them gives way to a new one.
    """

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Each request of the connection gets a copy of this, as ``request.state``.
        self.app_state = {"from_owner": is_owner(transport.get_extra_info("socket"))}
        if len(self.connections) >= MAX_CONNECTIONS:
            self._make_room()
        self._await_headers()

    def on_headers_complete(self) -> None:
        self._stop_waiting()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        if not (self.pipeline or self.transport.is_closing()):
            self._await_headers()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def _await_headers(self) -> None:
        self._deadline = self.loop.call_later(HEADERS_WITHIN, self._time_out)

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None

    def _time_out(self) -> None:
        self._stop_waiting()
        self.connections.discard(self)
        self.transport.close()  # What is left of a response is still sent.

    def _make_room(self) -> None:
        waiting = {
            other: other._deadline.when()
            for other in self.connections
            if isinstance(other, Connection) and other._deadline
        }
        if waiting:
            min(waiting, key=waiting.__getitem__)._time_out()


@contextmanager
def serving(
    app: FastAPI, host: str, port: int, certificate: Path | None = None, key: Path | None = None
) -> Iterator[str]:
    """Give the URL once it answers. Port 0 takes a free one. Leaving finishes the requests."""
    config = uvicorn.Config(
        app,
        http=Connection,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        lifespan="off",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=FINISH_WITHIN,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f"the TLS certificate or its key cannot be used: {error}") from None
    with _listen(host, port) as listener:
        server, port = uvicorn.Server(config), listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        while thread.is_alive() and not server.started:
            thread.join(0.01)
        try:
            name = f"[{host}]" if ":" in host else host
            yield f"{'https' if certificate else 'http'}://{name}:{port}"
        finally:
            app.state.closing.set()
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"port {port} of {host} is in use: name another with --port") from None
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":  # The kernel drops a client that has stopped reading its answer.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * UNREAD_WITHIN)
    return listener
