"""Naming and dismissing through a real service, across restarts, rebuilds and erasure."""

import shutil

import pytest

from oncodrift.store.folder import Folder
from tests.groups.subtypes import GENES, NEW_SAMPLES, markers, stream, values_of
from tests.server.dashboard.live import live
from tests.streams import same_model


def listed(site):
    return site.client.get("/v1/groups").raise_for_status().json()


def calls_on(site, subtypes):
    bodies = [
        {"source": "lab", "genes": dict(zip(GENES, values.tolist(), strict=True))}
        for values in values_of(subtypes, 5)
    ]
    return site.client.post("/v1/classify", json=bodies).raise_for_status().json()


def group_events(site):
    with site.service.journal() as journal:
        return [event.flat() for event in journal.latest_events(kind="new_group")]


def test_a_group_is_listed_and_raised_with_its_samples_and_markers(state):
    with live(state) as site:
        [group], [event] = listed(site)["groups"], group_events(site)
    assert (group["group"], group["samples"], event["samples"]) == (1, NEW_SAMPLES, NEW_SAMPLES[:6])
    assert set(group["up"]) <= set(GENES[markers("N")])
    assert (len(event["up"]), len(event["down"]), event["nearest"] in "ABC") == (10, 10, True)


def test_the_picked_members_become_a_class_that_a_rebuild_keeps(state):
    with live(state) as site:
        asked = {"name": "Novel", "members": NEW_SAMPLES[:-2]}
        decision = site.client.post("/v1/groups/1/name", json=asked).raise_for_status().json()
        assert (decision["name"], decision["samples"]) == ("Novel", NEW_SAMPLES[:-2])
        assert listed(site) == {"groups": [], "decisions": [decision]}
        labels = [site.client.get(f"/v1/samples/{name}").json()["label"] for name in NEW_SAMPLES]
        assert labels == ["Novel"] * 8 + [None] * 2
        calls = calls_on(site, "NNNNNABC")
        assert [call["top"] for call in calls] == ["Novel"] * 5 + [*"ABC"]
        assert sum(call["status"] == "called" for call in calls[:5]) >= 4
        assert site.client.post("/v1/groups/1/name", json=asked).json() == decision
        assert site.client.post("/v1/groups/1/name", json={"name": "Else"}).status_code == 409
        assert site.client.post("/v1/groups/1/dismiss").status_code == 409
        assert site.service.status().health.tone not in ("warning", "bad")
        model = site.service.model
    shutil.rmtree(Folder(state).snapshots.file(0).parent)
    with live(state) as site:
        assert same_model(site.service.model, model)
        assert listed(site) == {"groups": [], "decisions": [decision]}


@pytest.mark.parametrize(
    ("number", "body", "status", "cause"),
    [
        (1, {"name": "Novel", "members": [NEW_SAMPLES[0], "s0"]}, 409, "in group 1: s0"),
        (1, {"name": "Novel", "members": []}, 422, "no member is picked"),
        (1, {"name": "Novel", "member": NEW_SAMPLES[:3]}, 422, "member"),
        (1, {"name": " "}, 422, "means no label"),
        (1, {}, 422, "name"),
        (2, {"name": "Novel"}, 404, "no group 2"),
    ],
)
def test_a_refused_naming_changes_nothing(state, number, body, status, cause):
    with live(state) as site:
        before = site.service.status().changes, listed(site)
        response = site.client.post(f"/v1/groups/{number}/name", json=body)
        assert (response.status_code, cause in response.json()["error"]) == (status, True)
        assert (site.service.status().changes, listed(site)) == before


def test_a_dismissal_outlasts_an_erasure_that_delays_the_group(state):
    with live(state) as site:
        decision = site.client.post("/v1/groups/1/dismiss").raise_for_status().json()
        assert (decision["name"], decision["samples"]) == (None, NEW_SAMPLES)
        assert site.client.post("/v1/groups/1/dismiss").json() == decision
        for name in NEW_SAMPLES[:5]:  # Five are left, and they make a group only with the next.
            site.client.delete(f"/v1/samples/{name}").raise_for_status()
        stream(site.service, "NABC" * 8, "later")
        assert listed(site) == {
            "groups": [],
            "decisions": [decision | {"samples": NEW_SAMPLES[5:]}],
        }
        assert len(group_events(site)) == 1
        assert calls_on(site, "N")[0]["group"] is None


def test_a_name_outlasts_an_erasure_and_no_file_keeps_the_erased_id(state):
    with live(state) as site:
        stream(site.service, "OABC" * 8, "patient-")
        site.client.post("/v1/groups/1/name", json={"name": "Novel"}).raise_for_status()
        assert "patient-12" in group_events(site)[0]["samples"]
        for name in (NEW_SAMPLES[0], "patient-12"):
            site.client.delete(f"/v1/samples/{name}").raise_for_status()
        assert calls_on(site, "N")[0]["top"] == "Novel"
        assert [group["group"] for group in listed(site)["groups"]] == [2]
        assert listed(site)["decisions"][0]["samples"] == NEW_SAMPLES[1:]
    files = [file for file in state.rglob("*") if file.is_file()]
    assert [file.name for file in files if b"patient-12" in file.read_bytes()] == []


def test_a_group_keeps_its_number_when_an_erasure_undoes_the_one_before(state):
    with live(state) as site:
        stream(site.service, "OABC" * 8, "o")
        site.service.loop.submit(lambda held: held.forget(*NEW_SAMPLES), alone=True).result()
        stream(site.service, "PABC" * 8, "p")
        groups = {group["group"]: group["samples"][0] for group in listed(site)["groups"]}
    assert groups == {2: "o0", 3: "p0"}


def test_a_group_inside_a_catch_all_class_is_named_out_of_it(state):
    with live(state) as site:
        site.client.post("/v1/groups/1/dismiss").raise_for_status()
        stream(site.service, "OP" * 12, "other", labels=["B-other"] * 24)
        group = listed(site)["groups"][0]
        assert (group["inside"], len(group["samples"])) == ("B-other", 12)
        site.client.post(f"/v1/groups/{group['group']}/name", json={"name": "Novel"})
        wanted = ["Novel", "B-other"] if "other0" in group["samples"] else ["B-other", "Novel"]
        assert [call["top"] for call in calls_on(site, "OP")] == wanted
