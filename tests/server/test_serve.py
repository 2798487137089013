"""The service as a process of its own."""

import json
import socket
import ssl
import subprocess
import sys

import httpx
import pytest

from oncodrift.store.folder import Folder
from oncodrift.stream.sending import parcels_of
from tests import streams
from tests.services import COMMAND, Server, free_ports, need, wait_for
from tests.tls import make_certificate


def test_a_kill_loses_nothing_and_sigterm_stops_cleanly(tmp_path, oncodrift):
    state, data = ("--state", tmp_path / "state"), streams.save(tmp_path / "lab", rows=[59])
    with Server(tmp_path / "log", *state) as server:
        batch = [streams.labelled(row) for row in range(12)]
        answers = server.ready().http.post("/v1/profiles", json=batch).json()
        assert "in use" in oncodrift("forget", "SYN000001", *state, status=2).err
        server.kill()
        assert server.start().ready().http.post("/v1/profiles", json=batch).json() == answers
        called = streams.table(oncodrift("classify", data, *state).out)[0]
        assert int(called["model_version"]) == server.status()["model_version"]
        with server.http.stream("GET", "/v1/events") as listening:
            sent = listening.iter_lines()
            assert any("new_class" in line for line in sent)
            assert server.stop() == 0
            list(sent)  # It would raise if the stream were cut off, and not ended.
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert lines[-1]["message"] == "stopped"
    assert {line["level"] for line in lines} == {"info"}
    assert "SYN0" not in server.log.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="sets another process's file size limit")
def test_a_full_disk_loses_nothing_that_was_acknowledged(tmp_path):
    import resource

    def allow(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, -1))

    def post(parcel):
        return server.http.post(f"/v1/{parcel.kind}", content=parcel.body)

    state, parcels = tmp_path / "state", list(parcels_of(streams.messages()))
    with Server(tmp_path / "log", "--state", state) as server:
        answers = [post(parcel).json() for parcel in server.ready() and parcels[:20]]
        allow((state / "journal.sqlite-wal").stat().st_size + 100_000)
        while (response := post(parcels[len(answers)])).is_success:
            answers.append(response.json())
        assert (response.status_code, server.readiness()) == (503, 503)
        assert server.http.post("/v1/classify", json=streams.profile(59)).json()["top"]
        allow(-1)
        answers += [post(parcel).json() for parcel in server.ready() and parcels[len(answers) : 60]]
        allow(20_000)
        assert server.stop() != 0  # No room for its closing snapshot.
        assert [
            post(parcel).json() for parcel in server.start().ready() and parcels[:60]
        ] == answers
        assert server.stop() == 0
    started, stream = streams.journalled(state)
    assert len(stream) == 90
    assert streams.same_model(Folder(state).model(), streams.undisturbed(started, stream)[1])


def test_a_frozen_service_answers_over_https_with_its_token(tmp_path, oncodrift):
    need("openssl")
    oncodrift("train", streams.save(tmp_path / "lab", rows=range(20)), "--state", tmp_path / "s")
    certificate, key = make_certificate(tmp_path)
    options = "--state", tmp_path / "s", "--frozen", "--tls-cert", certificate, "--tls-key", key
    with Server(tmp_path / "log", *options, env={"ONCODRIFT_TOKEN": "t" * 32}) as server:
        server.http = httpx.Client(
            base_url=server.url.replace("http", "https"),
            headers=server.http.headers,
            verify=ssl.create_default_context(cafile=certificate),
        )
        version = server.ready().status()["model_version"]
        server.http.post("/v1/profiles", json=[streams.labelled(row) for row in range(20, 40)])
        assert {"labels": 40, "model_version": version}.items() <= server.status().items()
        assert server.http.get("/v1/status", headers={"Authorization": ""}).status_code == 401


def test_a_scorer_waits_for_its_learner_follows_it_and_outlives_it(tmp_path):
    learner = Server(tmp_path / "learner", "--state", tmp_path / "state")
    with Server(tmp_path / "scorer", "--role", "scorer", "--learner", learner.url) as scorer:
        wait_for(lambda: scorer.readiness() == 503)
        assert scorer.http.post("/v1/classify", json=streams.profile(9)).status_code == 503
        with learner:
            listing, compact = parcels_of(streams.messages()[18:19], binary=True)
            learner.ready().http.post("/v1/gene-lists", content=listing.body)
            learner.http.post("/v1/profiles", json=[streams.labelled(row) for row in range(5)])
            request = {"content": compact.body, "headers": {"Content-Type": compact.media}}
            expected = learner.http.post("/v1/classify", **request).json()
            wait_for(lambda: scorer.http.post("/v1/classify", **request).json() == expected)
        assert scorer.http.post("/v1/classify", **request).json() == expected
        assert scorer.readiness() == 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--host", "0.0.0.0"), "needs a token"),
        (("--role", "scorer"), "--learner"),
        (("--kafka", "kafka://localhost"), "HOST:PORT"),
        (("--kafka", "localhost:1", "--kafka-user", "me"), "ONCODRIFT_KAFKA_PASSWORD"),
    ],
)
def test_a_service_that_would_be_unsafe_or_useless_does_not_start(
    oncodrift, tmp_path, options, cause
):
    assert cause in oncodrift("serve", "--state", tmp_path / "state", *options, status=2).err
    assert not (tmp_path / "state").exists()


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    with Server(tmp_path / "log", "--state", tmp_path / "state") as server:
        server.ready().http.post("/v1/profiles", json=[streams.labelled(row) for row in range(12)])
        # The stream of events never ends, which a fuzzer takes for a hang.
        arguments = (
            f"run {server.url}/openapi.json --checks {checks} --max-examples 15 --seed 1 "
            "--phases coverage,fuzzing --exclude-path /v1/events --generation-database none "
            "--request-timeout 120 --suppress-health-check all"
        )
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis as s; s()"]
        done = subprocess.run([*command, *arguments.split()], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout.decode()[-5000:]
        assert server.status()["rejected"] > 100
    assert '"level":"error"' not in server.log.read_text()


def test_a_port_in_use_and_a_missing_broker_are_named(tmp_path):
    def refusal(*words):
        done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True)
        assert done.returncode == 2
        return done.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = "--port", taken.getsockname()[1]
        assert "name another with --port" in refusal("serve", "--state", tmp_path / "s", *port)
    nowhere = "--kafka", f"127.0.0.1:{free_ports()}"
    assert "check that it runs" in refusal("publish", streams.save(tmp_path / "lab"), *nowhere)
