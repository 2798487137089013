"""Serving an app from a thread of its own."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from oncodrift.errors import InputError

MAX_CONNECTIONS = 1000
FINISH_WITHIN = 20


@contextmanager
def serving(
    app: FastAPI, host: str, port: int, certificate: Path | None = None, key: Path | None = None
) -> Iterator[str]:
    """Give the URL once it answers. Port 0 takes a free one. Leaving finishes the requests."""
    config = uvicorn.Config(
        app, log_config=None, access_log=False, server_header=False, proxy_headers=False, ws="none",
        lifespan="off", limit_concurrency=MAX_CONNECTIONS, timeout_graceful_shutdown=FINISH_WITHIN,
        ssl_certfile=certificate, ssl_keyfile=key,
    )  # fmt: skip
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
    return listener
