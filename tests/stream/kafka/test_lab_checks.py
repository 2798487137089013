"""A lab's checks on real Apache Kafka."""

import pytest

from oncodrift.stream.kafka.producing import produce_all
from oncodrift.stream.sending import parcels_of
from tests.checks.test_interfaces import HISTORY, ISSUED, RUN
from tests.services import read_topic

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
