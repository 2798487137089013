"""With no token given, only the user who runs the service gets in."""

import json
import os
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from oncodrift.server import peers
from oncodrift.server.peers import peer_user
from tests import streams
from tests.services import Server, client_of, wait_for

STRANGER = 54321
# It loads what it needs before it changes user, since the stranger may be unable to read Python.
CLIENT = """
import encodings.idna, http.client, json, os, sys
user, host, port, token, requests = json.loads(sys.argv[1])
os.setuid(user)
connection = http.client.HTTPConnection(host, port)
headers = {"Host": "localhost", "Authorization": "Bearer " + token}
for method, path, body in requests:
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    response.read()
    print(response.status)
"""
LOOPBACKS = [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux names the peer")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def statuses(user, host, port, requests, token=""):
    command = [sys.executable, "-c", CLIENT, json.dumps([user, host, port, token, requests])]
    return [int(status) for status in subprocess.check_output(command).split()]


@as_root
@pytest.mark.parametrize(("listening", "dialled"), LOOPBACKS)
def test_another_user_can_neither_read_nor_change_anything(tmp_path, listening, dialled):
    label = json.dumps({"sample_id": "SYN000001", "label": "other", "revision": 1})
    requests = [
        ("GET", "/v1/samples/SYN000001", None),
        ("GET", "/dashboard/views/samples", None),
        ("GET", "/metrics", None),
        ("POST", "/v1/labels", label),
        ("DELETE", "/v1/samples/SYN000001", None),
    ]
    with client_of(tmp_path, host=listening) as http:
        http.post("/v1/profiles", json=streams.labelled(0)).raise_for_status()
        before, address = http.get("/v1/samples/SYN000001").json(), (dialled, http.base_url.port)
        assert statuses(STRANGER, *address, requests) == [401] * 5
        assert statuses(STRANGER, *address, [("GET", "/readyz", None)]) == [200]
        assert http.get("/v1/samples/SYN000001").json() == before
        assert statuses(os.geteuid(), *address, requests[:1]) == [200]
        token = (tmp_path / "token").read_text()
        assert statuses(STRANGER, *address, requests[2:], token) == [200] * 3


@contextmanager
def connected(listening="127.0.0.1", dialled="127.0.0.1"):
    """A listener, a client of it, and the listener's end of that connection."""
    family = socket.AF_INET6 if ":" in listening else socket.AF_INET
    with socket.socket(family) as listener:
        listener.bind((listening, 0))
        listener.listen()
        with (
            socket.create_connection((dialled, listener.getsockname()[1])) as client,
            listener.accept()[0] as accepted,
        ):
            yield listener, client, accepted


@pytest.mark.parametrize("ends", [*LOOPBACKS, ("::ffff:127.0.0.1", "127.0.0.1")])
def test_a_peer_is_known_until_it_closes(ends):
    """Linux lists a closed socket as root's, which would admit anyone to a service run by root."""
    with connected(*ends) as (_, client, accepted):
        assert peer_user(accepted) == os.geteuid()
        client.shutdown(socket.SHUT_WR)
        assert peer_user(accepted) == os.geteuid()
        client.close()
        assert peer_user(accepted) is None


def test_a_later_connection_from_the_same_port_does_not_vouch_for_an_earlier_one():
    with connected() as (listener, client, accepted):
        ends = client.getsockname(), listener.getsockname()

        class Remembered:
            """As an event loop gives a socket: with the addresses that it had when it was new."""

            getpeername, getsockname = (lambda: ends[0]), (lambda: ends[1])
            getsockopt = accepted.getsockopt

        assert peer_user(Remembered) == os.geteuid()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
        with socket.create_connection(ends[1], source_address=ends[0]), listener.accept()[0] as new:
            assert (peer_user(Remembered), peer_user(new)) == (None, os.geteuid())


@pytest.mark.parametrize("header", ["Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"])
def test_a_request_that_the_owners_proxy_relays_needs_the_token(tmp_path, header):
    with client_of(tmp_path) as http:
        assert http.get("/v1/status", headers={header: "192.0.2.1"}).status_code == 401


def test_where_the_peer_is_unknown_only_the_generated_token_admits(tmp_path, monkeypatch):
    assert peers.can_tell_owner()
    monkeypatch.setattr(peers, "_NETLINK_SOCK_DIAG", 31)  # As a kernel that lacks it.
    assert not peers.can_tell_owner()
    with client_of(tmp_path) as http:
        refusal = http.get("/v1/status")
        assert (refusal.status_code, "state folder" in refusal.text) == (401, True)
    bearer = {"Authorization": f"Bearer {(tmp_path / 'token').read_text()}"}
    assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
    with client_of(tmp_path) as http:
        assert http.get("/v1/status", headers=bearer).status_code == 200


def test_behind_a_proxy_even_the_owner_needs_the_token_and_the_log_says_where_it_is(tmp_path):
    file, options = tmp_path / "state" / "token", ("--allow-host", "proxy.example")
    with Server(tmp_path / "log", "--state", tmp_path / "state", *options) as server:
        assert server.ready().http.get("/v1/status").status_code == 401
        bearer = {"Authorization": f"Bearer {file.read_text()}"}
        assert httpx.get(f"{server.url}/v1/status", headers=bearer).status_code == 200
        wait_for(lambda: str(file) in server.log.read_text())
    assert file.read_text() not in server.log.read_text()
