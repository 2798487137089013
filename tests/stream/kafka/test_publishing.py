"""One state publishes on a topic prefix: every call, and a second call for a sample as a repeat."""

import pytest
from kafka import KafkaAdminClient

from tests import streams
from tests.services import Server, read_topic, send, wait_for

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def refusal(server):
    with server:
        wait_for(lambda: server.process.poll() is not None, "the refusal")
    assert server.process.returncode == 2
    return server.log.read_text().splitlines()[-1]


def test_a_second_state_is_refused_unless_it_takes_over_from_a_stopped_one(tmp_path, broker):
    cluster = broker.cluster("shared")
    send(cluster, "profiles", [streams.profile(row) for row in range(3)])
    with broker.learner(tmp_path, "shared") as first:
        first.ready().reaches(samples=3, unsent=0)
        assert "another state" in refusal(broker.learner(tmp_path, "shared", state="second"))
        taker = broker.learner(tmp_path, "shared", "--take-over", state="second")
        assert "is running" in refusal(taker)
        send(cluster, "profiles", [streams.profile(3)])
        first.reaches(samples=4, unsent=0, ready=True)
    assert len(read_topic(cluster, "calls")) == 4
    with broker.learner(tmp_path, "shared", "--take-over", state="second") as second:
        second.ready().reaches(samples=4, unsent=0)
    assert "another state" in refusal(broker.learner(tmp_path, "shared"))
    assert [call.get("repeat") for call in read_topic(cluster, "calls")] == [None] * 4 + [True] * 4


def test_with_no_claim_the_state_that_made_the_calls_keeps_the_topics(tmp_path, broker):
    """Release 0.2.0 made no claim, and Kafka forgets one after a week."""
    cluster = broker.cluster("lapsed")
    with broker.learner(tmp_path, "lapsed") as first:
        first.ready().http.post("/v1/profiles", json=streams.profile(0))
        first.reaches(samples=1, unsent=0)
        assert first.stop() == 0
        with broker.admin() as admin:
            admin.delete_groups([cluster.topic("owner")])
        assert "another state" in refusal(broker.learner(tmp_path, "lapsed", state="second"))
        first.start().ready()


def test_calls_made_without_kafka_are_published_at_the_next_start_with_it(tmp_path, broker):
    with Server(tmp_path / "log", "--state", tmp_path / "state", "--window", 20) as alone:
        batch = [streams.labelled(row) for row in range(5)]
        answers = alone.ready().http.post("/v1/profiles", json=batch).json()
        assert alone.status()["unsent"] == 0
    with broker.learner(tmp_path, "later"):
        assert read_topic(broker.cluster("later"), "calls", 5) == answers


def test_after_a_restore_each_second_call_for_a_sample_is_marked(tmp_path, broker, oncodrift):
    cluster, backup = broker.cluster("restored"), tmp_path / "backup.zip"
    with broker.learner(tmp_path, "restored") as server:
        send(cluster, "profiles", [streams.labelled(row) for row in range(10)])
        server.ready().reaches(samples=10, unsent=0)
        oncodrift("backup", "--state", tmp_path / "state", backup)
        server.http.post("/v1/profiles", json=[streams.labelled(row) for row in range(10, 15)])
        send(cluster, "profiles", [streams.profile(row) for row in range(15, 20)])
        server.reaches(samples=20, unsent=0)
    oncodrift("restore", backup, "--state", tmp_path / "copy")
    with broker.learner(tmp_path, "restored", state="copy") as server:
        server.ready().reaches(samples=15, unsent=0)
        server.kill()
        # An HTTP client sends its samples again only after another restart, and one that is new.
        batch = [streams.labelled(row) for row in (*range(10, 15), 20)]
        server.start().ready().http.post("/v1/profiles", json=batch)
        server.reaches(samples=21, unsent=0)
    calls = read_topic(cluster, "calls")
    assert [call.get("repeat") for call in calls] == [None] * 20 + [True] * 10 + [None]
    assert len({call["sample_id"] for call in calls if "repeat" not in call}) == 21


def test_new_topics_get_the_replication_that_is_asked_for(tmp_path, broker, oncodrift):
    data = streams.save(tmp_path / "lab", rows=range(2))
    said = oncodrift("publish", data, *broker.options("two"), "--kafka-replication", 2, status=2)
    assert "cannot keep 2 copies of two.profiles" in said.err


@pytest.mark.parametrize(("brokers", "copies"), [(1, 1), (2, 2), (5, 3)])
def test_new_topics_get_three_copies_or_one_on_each_broker(broker, monkeypatch, brokers, copies):
    """The test's cluster has one broker, so it is made to claim more, and is asked for nothing."""
    asked = {}
    monkeypatch.setattr(KafkaAdminClient, "describe_cluster", lambda _: {"brokers": [0] * brokers})
    monkeypatch.setattr(KafkaAdminClient, "create_topics", lambda _, new, **__: asked.update(new))
    monkeypatch.setattr(KafkaAdminClient, "wait_for_topics", lambda *_: None)
    broker.cluster("copies").create_topics("labels")
    assert asked["copies.labels"]["replication_factor"] == copies
