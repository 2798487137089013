"""Whatever happens to the input topics, no record is lost without a word, and the lag is true."""

import codecs
import json
import resource
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from kafka import TopicPartition

from tests import streams
from tests.services import Server, metrics_of, read_topic, send, wait_for

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def profiles(start, stop):
    return [streams.profile(row) for row in range(start, stop)]


def labels(start, stop):
    return [{"sample_id": f"later-{number}", "label": "A"} for number in range(start, stop)]


def delete_topic(broker, topic):
    with broker.admin() as admin:
        admin.delete_topics([topic])
        wait_for(lambda: topic not in admin.list_topics())


def expire(broker, topic, before, partition=0):
    """As retention does: the partition then starts at that offset."""
    with broker.admin() as admin:
        admin.delete_records({TopicPartition(topic, partition): before})


def send_in_transactions(cluster, name, messages):
    cluster.create_topics(name)
    with cluster.producer(transactional_id=cluster.topic("lab")) as producer:
        producer.init_transactions()
        for message in messages:
            producer.begin_transaction()
            producer.send(cluster.topic(name), json.dumps(message).encode())
            producer.commit_transaction()


def gaps_of(server):
    gaps = server.http.get("/v1/gaps").json()
    return [(gap["topic"].split(".")[1], gap["first"], gap["last"]) for gap in reversed(gaps)]


def test_a_topic_made_anew_under_a_connected_learner_is_read_from_its_start(tmp_path, broker):
    cluster = broker.cluster("anew")
    send(cluster, "profiles", profiles(0, 20))
    with broker.learner(tmp_path, "anew") as server:
        server.ready().reaches(samples=20, lag=0)
        server.process.send_signal(signal.SIGSTOP)  # So that it never sees the topic empty.
        delete_topic(broker, cluster.topic("profiles"))
        send(cluster, "profiles", profiles(20, 60))
        server.process.send_signal(signal.SIGCONT)
        server.reaches(samples=60, gaps=1, lost=0)
        assert gaps_of(server) == [("profiles", None, None)]
    assert "made anew" in server.log.read_text()


@pytest.mark.parametrize("ids", ["stored", "unknown"])
def test_a_topic_made_anew_for_transactions_is_read_from_its_start(tmp_path, broker, ids):
    """The stored offset is then a marker's. A state of release 0.2.0 has no topic ids."""
    cluster = broker.cluster(ids)
    send(cluster, "profiles", profiles(0, 20))
    send(cluster, "labels", labels(0, 3))
    with broker.learner(tmp_path, ids) as server:
        server.ready().reaches(samples=20, waiting=3)
        assert server.stop() == 0
        if ids == "unknown":
            with closing(sqlite3.connect(tmp_path / "state" / "journal.sqlite")) as journal:
                journal.executescript("DROP TABLE IF EXISTS topic_ids")
        delete_topic(broker, cluster.topic("profiles"))
        send_in_transactions(cluster, "profiles", profiles(20, 60))
        server.start().ready().reaches(samples=60, lag=0)
        assert gaps_of(server) == [("profiles", None, None)]


def test_records_deleted_while_the_learner_is_paused_are_reported_once(tmp_path, broker):
    cluster = broker.cluster("paused")
    send(cluster, "labels", labels(0, 3500))
    with broker.learner(tmp_path, "paused", "--max-waiting", 5) as server:
        server.ready().reaches(waiting=5, lag=3495)
        expire(broker, cluster.topic("labels"), 3400)
        server.reaches(gaps=1, rejected=1)
        ((_, first, last),) = gaps_of(server)
        assert (last, server.status()["lost"]) == (3399, 3400 - first)
        assert f"offsets {first} to 3399" in server.log.read_text()
        assert read_topic(cluster, "rejected", 1)[0]["offset"] == first
    # What it had fetched is gone with it, and is one more gap.
    with broker.learner(tmp_path, "paused") as server:
        server.ready().reaches(waiting=105, lost=3395, lag=0)
        assert gaps_of(server) == [("labels", first, 3399), ("labels", 5, first - 1)]
        found = metrics_of(server.http)
    assert (found["oncodrift_gaps_total",], found["oncodrift_lost_records_total",]) == (2, 3395)
    assert found["oncodrift_last_gap_timestamp_seconds",] == pytest.approx(time.time(), abs=3600)


def test_a_partition_never_read_has_a_gap_and_one_read_to_its_marker_has_none(tmp_path, broker):
    cluster = broker.cluster("unread")
    send_in_transactions(cluster, "profiles", profiles(0, 2))
    with broker.learner(tmp_path, "unread") as server:
        server.ready().reaches(samples=2, lag=0)
        assert server.stop() == 0
        expire(broker, cluster.topic("profiles"), 4)
        send(cluster, "labels", labels(0, 300))
        expire(broker, cluster.topic("labels"), 290)
        server.start().ready().reaches(waiting=10, lost=290, lag=0)
        assert gaps_of(server) == [("labels", 0, 289)]


def test_requests_deleted_before_a_scorer_saw_them_are_reported(tmp_path, broker):
    cluster, topic = broker.cluster("expired"), "expired.classify"
    with broker.admin() as admin:
        admin.create_topics({topic: {"num_partitions": 1}}, wait_for_metadata=True)
    send(cluster, "classify", profiles(0, 10))
    expire(broker, topic, 7)
    with Server(tmp_path / "log", "--state", tmp_path / "state", *broker.options("expired")) as one:
        assert "offsets 0 to 6" in read_topic(cluster, "rejected", 1)[0]["cause"]
        assert len(read_topic(cluster, "classified", 3)) == 3
        assert metrics_of(one.http)["oncodrift_expired_requests_total",] == 7


def test_one_label_from_a_fast_clock_does_not_hold_the_others_back(tmp_path, broker):
    cluster, start = broker.cluster("clock"), int(1000 * time.time()) - 3_600_000
    stamps = [start + 1000 * row for row in range(60)]
    findings = [{"sample_id": s.sample_id, "label": s.label} for s in streams.cohort().samples]
    send(cluster, "profiles", profiles(0, 60), stamps=stamps)
    send(cluster, "labels", findings, stamps=[start + 600_000, *(s + 500 for s in stamps[1:])])
    with broker.learner(tmp_path, "clock") as server:
        server.ready().reaches(samples=60, labels=60, unsent=0)
    assert "untrained" not in {call["status"] for call in read_topic(cluster, "calls", 60)[20:]}


def test_the_lag_counts_records_behind_an_open_transaction(tmp_path, broker):
    cluster = broker.cluster("open")
    with (
        broker.learner(tmp_path, "open") as server,
        cluster.producer(transactional_id="open.lab", transaction_timeout_ms=600_000) as producer,
    ):
        server.ready()
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(cluster.topic("labels"), json.dumps(labels(0, 1)[0]).encode()).get(60)
        send(cluster, "labels", labels(1, 100))
        server.reaches(lag=100, waiting=0)
        producer.commit_transaction()
        server.reaches(lag=0, waiting=100)


def test_the_lag_keeps_rising_while_the_disk_is_full(tmp_path, broker):
    def allow(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, -1))

    cluster = broker.cluster("full")
    with broker.learner(tmp_path, "full") as server:
        server.ready()
        allow(10_000)
        send(cluster, "labels", labels(0, 19))
        wait_for(lambda: "stored" in (server.status()["problem"] or ""))
        send(cluster, "labels", labels(19, 1100))
        server.reaches(lag=1100, waiting=0)
        allow(-1)
        server.reaches(lag=0, waiting=1100, rejected=0)


def test_a_record_in_another_form_is_rejected_with_its_cause_and_its_key(tmp_path, broker):
    cluster, text = broker.cluster("forms"), json.dumps(streams.profile(0)).encode()
    bodies = [b"\0\0\0\0\x07" + text, None, codecs.BOM_UTF8 + text]
    send(cluster, "profiles", bodies, keys=[b"framed", b"buried", b"marked"])
    with broker.learner(tmp_path, "forms") as server:
        server.ready().reaches(samples=1, rejected=2, unsent=0)
    framed, buried = read_topic(cluster, "rejected", 2)
    assert (framed["sample_id"], "Schema Registry" in framed["cause"]) == ("framed", True)
    assert (buried["sample_id"], "tombstone" in buried["cause"]) == ("buried", True)
