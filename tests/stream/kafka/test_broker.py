"""The service on real Apache Kafka."""

import re
import shutil
from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.crashes import crash_and_audit
from oncodrift.profiles.reading import DEMO
from oncodrift.server.service import open_service
from oncodrift.store.folder import Folder
from oncodrift.stream.kafka.producing import produce_all
from oncodrift.stream.kafka.publisher import Publisher
from oncodrift.stream.sending import parcels_of
from oncodrift.stream.state import open_state
from oncodrift.stream.workers import running
from tests import streams
from tests.malformed import malformed
from tests.services import (
    COMMAND,
    DOCKER,
    Child,
    Server,
    compose_services,
    free_ports,
    read_topic,
    send,
    topic_reader,
    wait_for,
)

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def test_a_first_start_on_full_topics_gives_the_calls_of_a_replay(tmp_path, broker, oncodrift):
    """Bad records among them are rejected with their causes, and change nothing."""
    data, cluster = streams.save(tmp_path / "cohort"), broker.cluster("backlog")
    oncodrift("replay", data, "--out", tmp_path, "--window", 20, "--label-delay", 4)
    replayed = streams.table((tmp_path / "predictions.csv").read_text())
    parcels, bad = list(parcels_of(streams.messages(label_delay=4))), malformed(1000)
    mixed = [(place / len(parcels), parcel) for place, parcel in enumerate(parcels)]
    mixed += [((place + 20) / 1020, parcel) for place, parcel in enumerate(bad)]
    produce_all(cluster, [parcel for _, parcel in sorted(mixed, key=lambda pair: pair[0])])
    with broker.learner(tmp_path, "backlog") as server:
        server.ready().reaches(samples=60, labels=60, rejected=1000, lag=0, unsent=0)
    calls, rejected = read_topic(cluster, "calls"), read_topic(cluster, "rejected")
    assert [(c["sample_id"], c["confidence"], c["risk"]) for c in calls] == [
        (r["sample_id"], *(float(r[n]) if r[n] else None for n in ("confidence", "risk")))
        for r in replayed
    ]
    assert len({(r["via"], r["offset"]) for r in rejected}) == len(rejected) == 1000
    assert len({r["cause"] for r in rejected}) > 15


def test_labels_far_ahead_of_their_profiles_wait_in_their_topic(tmp_path, broker):
    cluster, samples = broker.cluster("early"), streams.cohort().samples[:30]
    send(cluster, "labels", [{"sample_id": s.sample_id, "label": s.label} for s in samples])
    with broker.learner(tmp_path, "early", "--max-waiting", 5) as server:
        server.ready().reaches(waiting=5, lag=25, rejected=0)
        for codec, rows in zip(("lz4", "zstd", "snappy"), (0, 10, 20), strict=True):
            profiles = [streams.profile(row) for row in range(rows, rows + 10)]
            send(cluster, "profiles", profiles, compression_type=codec)
        server.reaches(samples=30, labels=30, waiting=0, lag=0, rejected=0)


def test_a_folder_put_back_from_a_copy_still_publishes_its_new_calls(tmp_path, broker):
    state, copy, cluster = tmp_path / "state", tmp_path / "copy", broker.cluster("copied")
    with open_state(state) as held:
        streams.start(held)
    shutil.copytree(state, copy)
    for rows in (range(3), range(3, 8)):
        shutil.rmtree(state)
        shutil.copytree(copy, state)
        with open_service(state, publishing=True) as service:
            service.submit_all([replace(streams.messages()[2 * r], label=None) for r in rows])
            with running([Publisher(cluster, service.loop, service.stored)]):
                published = read_topic(cluster, "calls", rows.stop)
    assert [call["sample_id"] for call in published] == [f"SYN{n:06}" for n in range(1, 9)]


def test_tls_and_sasl_carry_compact_profiles_and_refuse_a_wrong_password(
    tmp_path, broker, oncodrift, monkeypatch
):
    data = streams.save(tmp_path / "cohort", rows=range(5), label=[""] * 5)
    secure = (
        "--kafka",
        f"127.0.0.1:{broker.port + 2}",
        "--topic-prefix",
        "secure",
        "--kafka-user",
        "lab",
        "--kafka-mechanism",
        "PLAIN",
        "--kafka-ca",
        broker.certificate,
    )
    monkeypatch.setenv("ONCODRIFT_KAFKA_PASSWORD", "wrong")
    assert "user and password" in oncodrift("publish", data, *secure, status=2).err
    monkeypatch.setenv("ONCODRIFT_KAFKA_PASSWORD", broker.password)
    oncodrift("publish", data, *secure, "--binary")
    with Server(tmp_path / "log", "--state", tmp_path / "state", *secure) as server:
        server.ready().reaches(samples=5, rejected=0, unsent=0)
        assert broker.password not in server.log.read_text()
    assert len(read_topic(broker.cluster("secure"), "calls")) == 5


def test_with_two_scorers_killing_one_loses_no_request(tmp_path, broker, oncodrift):
    oncodrift("train", streams.save(tmp_path / "cohort"), "--state", tmp_path / "state")
    cluster, version = broker.cluster("scoring"), Folder(tmp_path / "state").model().version
    requests = [streams.profile(n % 60, request_id=f"r{n}") for n in range(3000)]
    with Server(tmp_path / "log", "--state", tmp_path / "state") as source:
        role = "--role", "scorer", "--learner", source.url, *broker.options("scoring")
        with (
            Server(tmp_path / "one", *role) as one,
            Server(tmp_path / "two", *role) as two,
            topic_reader(cluster, "classified") as answers,
        ):

            def has_answered(scorer):
                send(cluster, "classify", requests[:24])
                return "oncodrift_classified_total{" in scorer.ready().http.get("/metrics").text

            wait_for(lambda: has_answered(one) and has_answered(two), "both to share the topic")
            send(cluster, "classify", requests[:1500])
            one.kill()
            send(cluster, "classify", [*requests[1500:], b"{", {"request_id": "bad"}])
            wait_for(lambda: len({a["request_id"] for a in answers()}) == 3001, "every answer")
            found = {answer["request_id"]: answer for answer in answers()}
            assert found["r7"] == two.http.post("/v1/classify", json=requests[7]).json()
            assert found["r7"] == source.http.post("/v1/classify", json=requests[7]).json()
    assert "needs the field genes" in found.pop("bad")["error"]
    assert Counter(answer["model_version"] for answer in found.values()) == {version: 3000}
    assert len(read_topic(cluster, "rejected", 2)) >= 2


def test_the_commands_of_the_compose_file_work_together(tmp_path, broker):
    """Only addresses and paths differ, and the demo cohort comes faster."""
    services, port = compose_services(), free_ports(2)
    here = {
        "/state": tmp_path / "state",
        "/demo": DEMO,
        "0.0.0.0": "127.0.0.1",
        "2": 1000,
        "http://learner:8000": f"http://127.0.0.1:{port}",
    }
    env = services["learner"]["environment"] | {"ONCODRIFT_KAFKA": broker.address}

    def command(name, at=None):
        return [(here | {"8000": at}).get(word, word) for word in services[name]["command"]]

    with (
        Server(tmp_path / "one", *command("learner", port)[1:], port=port, env=env) as one,
        Server(tmp_path / "two", *command("scorer", port + 1)[1:], port=port + 1, env=env) as two,
        Child([*COMMAND, *command("publisher")], tmp_path / "three", env) as publisher,
    ):
        assert publisher.process.wait() == 0
        one.ready().reaches(samples=128, labels=128, lag=0, unsent=0)
        assert two.ready().http.post("/v1/classify", json={"genes": {"CD3D": 9}}).json()["top"]
        exposed = wait_for(lambda: "accuracy{" in (text := one.http.get("/metrics").text) and text)
    assert len(read_topic(broker.cluster("oncodrift"), "calls")) == 128
    watched = set(re.findall(r"oncodrift_\w+", (DOCKER / "alerts.yml").read_text()))
    assert watched <= {re.split("[ {]", line)[0] for line in exposed.splitlines()}


def test_the_service_is_not_ready_while_the_broker_is_away_and_then_catches_up(tmp_path, broker):
    with broker.learner(tmp_path, "away") as server:
        server.ready()
        broker.kill()
        try:
            wait_for(lambda: server.readiness() == 503, "not ready")
            assert "Kafka" in server.status()["problem"]
            answer = server.http.post("/v1/profiles", json=streams.profile(0)).json()
        finally:
            broker.start().ready()
        server.ready()
        send(broker.cluster("away"), "profiles", [streams.profile(1)])
        server.reaches(samples=2, unsent=0)
    calls = read_topic(broker.cluster("away"), "calls")
    assert (len(calls), calls[0]) == (2, answer)


def test_kills_and_a_broker_crash_lose_nothing_and_repeat_nothing(tmp_path, broker):
    checks = crash_and_audit(tmp_path, broker, streams.cohort(150), kills=5, broker_every=10)
    assert {check: found for check, (found, _) in checks.items()} == {
        check: expected for check, (_, expected) in checks.items()
    }
