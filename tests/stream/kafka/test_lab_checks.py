"""A lab's checks on real Apache Kafka."""

import pytest

import oncodrift
from oncodrift.stream.kafka.producing import produce_all
from oncodrift.stream.sending import parcels_of
from tests.checks import lab
from tests.checks.test_interfaces import HISTORY, ISSUED, RUN
from tests.services import read_topic, send

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def test_flags_and_a_failed_control_reach_the_topics_across_a_kill(tmp_path, broker):
    cluster = broker.cluster("checks")
    for arrivals, samples in ((HISTORY + RUN[:2], 32), (RUN[2:], 34)):
        produce_all(cluster, parcels_of(arrivals, binary=True))
        with broker.learner(tmp_path, "checks") as server:
            server.ready().reaches(samples=samples, lag=0, unsent=0)
    assert [";".join(call["flags"]) for call in read_topic(cluster, "calls", 40)[35:]] == ISSUED
    (event,) = [e for e in read_topic(cluster, "events") if e["kind"] == "control_failed"]
    assert (event["run"], event["samples"]) == ("R5", ["S30", "S31"])


def test_the_gate_holds_a_model_back_and_says_so_on_the_events_topic(tmp_path, broker):
    cluster, rows = broker.cluster("gate"), range(40)
    reference = lab.save(tmp_path / "reference", [*map(lab.patient, rows)])
    locked = lab.save(tmp_path / "locked", [*map(lab.patient, range(150, 175))])
    good = oncodrift.train(reference, state=tmp_path / "state", gate=locked, window=20)
    traded = {f"S{row}": lab.TRADED.get(lab.label(row), lab.label(row)) for row in rows}
    send(cluster, "labels", [{"sample_id": name, "label": s} for name, s in traded.items()])
    with broker.learner(tmp_path, "gate") as server:
        server.ready().reaches(held=True)
        send(cluster, "profiles", [lab.message(lab.patient(50, labelled=False))])
        server.reaches(samples=41, unsent=0)
    (call,) = read_topic(cluster, "calls", 1)
    (event,) = [e for e in read_topic(cluster, "events") if e["kind"] == "model_held"]
    assert (call["top"], call["model_version"]) == (lab.label(50), good.version)
    assert event["serving"] == good.version
