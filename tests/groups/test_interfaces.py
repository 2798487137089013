"""Groups in Python, on the command line, and on the dashboard in Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import oncodrift as package
from tests.browser import ALL_DRAWN
from tests.groups.subtypes import GENES, NEW_SAMPLES, markers, stream, values_of
from tests.server.dashboard.live import forgive, visit, watched
from tests.streams import table


def test_python_lists_a_group_with_its_heat_map_and_names_it(state):
    found = package.list_groups(state)
    assert found.members["sample_id"].tolist() == NEW_SAMPLES
    raised = found.markers.query("change > 0")["gene"]
    assert set(raised) == set(found.table["up"][0].split(";")) <= set(GENES[markers("N")])
    [heat] = found.charts["The genes that mark group 1"].data
    members, known = heat.z[0][:10], heat.z[0][11:]
    assert (min(members) > 2, len(known), max(map(abs, known)) < 1) == (True, 3, True)
    model = package.name_group(state, 1, "Novel", members=NEW_SAMPLES[1:])
    frame = pd.DataFrame(values_of("NA", 5), ["new", "old"], GENES)
    assert model.classify(frame, source="lab")["top"].tolist() == ["Novel", "A"]
    assert (package.load(state).version, len(package.list_groups(state))) == (model.version, 0)


def test_the_command_lists_and_dismisses(oncodrift, state):
    [group] = table(oncodrift("groups", "--state", state).out)
    assert (group["group"], group["samples"]) == ("1", "10")
    assert table(oncodrift("groups", 1, "--dismiss", "--state", state).out) == []
    with pytest.raises(package.InputError, match="has been dismissed"):
        package.name_group(state, 1, "Novel")


def test_a_person_sees_a_group_picks_its_members_and_names_it(page, state):
    with watched(page, state) as site:
        visit(page, site)
        page.get_by_role("link", name="Group 1").click()
        expect(page.locator(".plot")).to_have_count(2)
        page.wait_for_function(ALL_DRAWN)
        heat, places = page.evaluate("[...document.querySelectorAll('.plot')].map((p) => p.data)")
        assert (heat[0]["type"], len(heat[0]["z"])) == ("heatmap", 20)
        assert (places[-1]["name"], places[-1]["text"]) == ("Group 1", NEW_SAMPLES)

        page.get_by_label(f"Pick {NEW_SAMPLES[0]}", exact=True).uncheck()
        page.get_by_label("Name of the subtype").fill(name := "<b>Novel</b>")
        stream(site.service, "N", "<i>late")
        expect(page.get_by_label("Pick <i>late0")).not_to_be_checked()
        page.get_by_role("button", name="Name 9 of 11 samples").click()
        expect(page.get_by_text(f"Group 1: named {name}, with 9 samples.")).to_be_visible()
        expect(page.locator("#naming")).to_be_hidden()
        assert name in site.service.model.classes
        assert site.client.get("/v1/groups").json()["decisions"][0]["samples"] == NEW_SAMPLES[1:]


def test_a_person_dismisses_a_group_after_a_refusal_and_a_cut_link(page, state):
    with watched(page, state) as site:
        visit(page, site, "groups?id=1")
        page.get_by_label("Pick every member").uncheck()
        page.get_by_label("Name of the subtype").fill("Novel")
        page.keyboard.press("Enter")
        expect(page.locator("#naming output")).to_contain_text("Not saved: no member is picked")
        page.route("**/dismiss", lambda route: route.abort(), times=1)
        for outcome in ("Sending it again is safe", "Group 1: dismissed."):
            page.get_by_role("button", name="Dismiss the group").click()
            page.get_by_role("button", name="Dismiss it for good").click()
            expect(page.get_by_text(outcome)).to_be_visible()
        assert site.service.groups == []
        forgive(page, "422|ERR_FAILED")
