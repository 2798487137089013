"""Reviewers' decisions through a real broker."""

import pytest

from tests import streams
from tests.services import read_topic, send, wait_for

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def test_decisions_share_the_labels_topic_and_last_through_a_kill(tmp_path, broker):
    cluster, profiles = broker.cluster("reviews"), [streams.profile(row) for row in range(3)]
    first, second, third = (profile["sample_id"] for profile in profiles)
    decisions = [
        {"sample_id": first, "action": "relabel", "label": "LumA", "reviewer": "AB"},
        {"sample_id": second, "action": "dismiss", "reviewer": "AB", "note": "Run it again"},
        {"sample_id": third, "action": "dismiss"},
    ]

    def listed(**query):
        found = server.http.get("/v1/review", params=query).json()["samples"]
        return {each["sample_id"]: (each["label"], each["last_note"]) for each in found}

    send(cluster, "profiles", profiles)
    with broker.learner(tmp_path, "reviews") as server:
        server.ready().reaches(samples=3)
        assert set(listed()) == {first, second, third}
        send(cluster, "labels", [*decisions[:2], *decisions], headers=[("kind", b"review")])
        wait_for(lambda: server.status()["rejected"])
        (refused,) = read_topic(cluster, "rejected", 1)
        assert (refused["sample_id"], refused["cause"]) == (third, "the field reviewer is missing")
    with broker.learner(tmp_path, "reviews") as server:
        server.ready()
        assert set(listed()) == {third}
        assert listed(reason="reviewed") == {first: ("LumA", ""), second: (None, "Run it again")}
        history = server.http.get(f"/v1/samples/{first}").json()["history"]
        assert [each["entry"]["kind"] for each in history] == ["profile", "label", "review"]
