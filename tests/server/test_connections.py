"""Idle connections and listeners cost the service nothing that others need."""

import json
import resource
import socket
from contextlib import ExitStack

import pytest

from oncodrift.server import running
from oncodrift.store.queries import Queries
from tests import streams
from tests.services import client_of, wait_for


def dial(http, sent):
    connection = socket.create_connection((http.base_url.host, http.base_url.port), timeout=60)
    connection.sendall(sent)
    return connection


def test_a_thousand_unfinished_requests_do_not_keep_the_health_check_out(tmp_path):
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, 4096), most))
    with client_of(tmp_path) as http, ExitStack() as stack:
        for _ in range(1050):
            stack.enter_context(dial(http, b"GET /healthz HTTP/1.1\r\nHost: loc"))
        assert http.get("/healthz").status_code == 200


@pytest.mark.parametrize("first", [b"", b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"])
@pytest.mark.parametrize("unfinished", [b"\r\n", b"GET /healthz HTTP/1.1\r\nHost: loc"])
def test_headers_that_never_end_time_out(tmp_path, monkeypatch, first, unfinished):
    monkeypatch.setattr(running, "HEADERS_WITHIN", 0.5, raising=False)
    with client_of(tmp_path) as http, dial(http, first) as connection:
        while first and not connection.recv(1000).endswith(b"}"):
            pass
        connection.sendall(unfinished)
        assert connection.recv(1000) == b""


def test_a_client_that_never_reads_its_answers_loses_its_place(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "UNREAD_WITHIN", 1, raising=False)
    monkeypatch.setattr(running, "MAX_CONNECTIONS", 2)
    request = b"GET /dashboard/static/plotly.min.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with client_of(tmp_path) as http, dial(http, 10 * request) as connection:
        assert connection.recv(12).endswith(b"200")
        wait_for(lambda: http.get("/healthz").status_code == 200)


def test_listeners_share_their_reads_of_the_journal(tmp_path, monkeypatch):
    reads, events = [], Queries.events
    request = b"GET /v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n"

    def hear(listeners, label):
        for lines in listeners:
            next(line for line in lines if json.dumps(label).encode() in line)

    with client_of(tmp_path) as http, ExitStack() as stack:
        http.post("/v1/profiles", json=streams.profile(0, label="first"))
        connections = [stack.enter_context(dial(http, request)) for _ in range(100)]
        listeners = [stack.enter_context(each.makefile("rb")) for each in connections]
        hear(listeners, "first")
        monkeypatch.setattr(Queries, "events", lambda *given: reads.append(1) or events(*given))
        for row in range(1, 10):
            http.post("/v1/profiles", json=streams.profile(row))
        http.post("/v1/profiles", json=streams.profile(10, label="second"))
        hear(listeners, "second")
    assert len(reads) < 20
