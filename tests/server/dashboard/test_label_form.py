"""The list and the label form in Chromium, on slow and cut links and with two users."""

import csv
import io

import pytest
from playwright.sync_api import expect

from oncodrift.store.entries import Labelled
from tests.reports.streamed import other_label
from tests.server.dashboard.live import (
    cohort_of,
    downloaded,
    figure,
    forgive,
    held_back,
    live,
    visit,
    without_labels,
)

WHOLE = cohort_of(180)
LABEL = "**/dashboard/review"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """From the 120th on, the samples have no label. Each test takes its own from ``spare``."""
    with live(tmp_path_factory.mktemp("state")) as site:
        site.send(without_labels(WHOLE, 120))
        site.spare = iter(WHOLE.samples[120:])
        yield site


def label_of(site, sample):
    return site.client.get(f"/v1/samples/{sample.sample_id}").json()["label"]


def open_sample(page, site, sample):
    visit(page, site, f"sample?id={sample.sample_id}")
    expect(page.get_by_role("heading", name=f"Sample {sample.sample_id}")).to_be_visible()
    page.get_by_label("Your name").fill("AB")


def save(page, label):
    page.locator("[name=known]").select_option(label=label)
    page.get_by_role("button", name="Save the label").press("Enter")


def result(page):
    return page.locator("#label output")


def test_a_label_is_entered_corrected_and_withdrawn(page, site):
    open_sample(page, site, sample := next(site.spare))
    for choice, label in (("subtype-1",) * 2, ("A new subtype…", "Rare"), ("No label", None)):
        save(page, choice)
        if label == "Rare":
            page.get_by_label("Name of the new subtype").fill(label)
            page.keyboard.press("Enter")
        expect(figure(page, "Label")).to_have_text(label or "none")
        expect(result(page)).to_contain_text(f"Saved {f'“{label}”' if label else 'no label'}")
        assert label_of(site, sample) == label


def test_on_a_slow_link_a_save_stays_with_its_sample(page, site):
    first, second = next(site.spare), next(site.spare)
    open_sample(page, site, first)
    with held_back(page, LABEL) as next_request:
        save(page, first.label)
        expect(result(page)).to_have_text(f"Saving “{first.label}” for {first.sample_id}…")
        open_sample(page, site, second)
        expect(page.locator("#edits")).to_contain_text(
            f"Saving “{first.label}” for {first.sample_id}"
        )
        next_request().continue_()
        expect(page.locator("#edits")).to_contain_text(
            f"Saved “{first.label}” for {first.sample_id}"
        )
    expect(result(page)).to_be_empty()
    expect(page.locator("[name=known]")).to_have_value("")
    assert (label_of(site, first), label_of(site, second)) == (first.label, None)


@pytest.mark.parametrize("arrived", [False, True])
def test_on_a_cut_link_nothing_is_claimed_and_sending_again_is_safe(page, site, arrived):
    open_sample(page, site, sample := next(site.spare))
    with held_back(page, LABEL) as next_request:
        save(page, sample.label)
        request = next_request()
        page.get_by_role("link", name="Rejected").click()
        if arrived:
            request.fetch()
        request.abort()
    expect(page.locator("#edits [data-tone=bad]")).to_contain_text(
        f"not known whether “{sample.label}” for {sample.sample_id} was saved"
    )
    assert label_of(site, sample) == (sample.label if arrived else None)
    page.get_by_role("button", name="Send again").click()
    expect(page.locator("#edits")).to_contain_text(f"Saved “{sample.label}”")
    with site.service.journal() as journal:
        assert sum(isinstance(e.entry, Labelled) for e in journal.history(sample.sample_id)) == 1
    forgive(page, "net::ERR_FAILED")


@pytest.mark.parametrize("paused", [False, True])
def test_a_second_users_label_stands_until_the_first_saves_again(page, browser, site, paused):
    open_sample(page, site, sample := next(site.spare))
    mine, theirs = sample.label, other_label(sample.label)
    page.locator("[name=known]").select_option(mine)
    if paused:
        with page.expect_response("**/views/sample*"):
            page.get_by_role("button", name="Pause").click()
    with browser.new_context() as second_user:
        open_sample(other := second_user.new_page(), site, sample)
        save(other, theirs)
        expect(result(other)).to_contain_text("Saved")
    if paused:
        page.get_by_role("button", name="Save the label").click()
    expect(result(page)).to_contain_text(f"“{theirs}”, and that stands")
    expect(page.locator("[name=known]")).to_have_value(mine)
    assert label_of(site, sample) == theirs
    page.get_by_role("button", name="Save the label").click()
    expect(result(page)).to_contain_text(f"Saved “{mine}”")
    assert label_of(site, sample) == mine


def test_a_list_keeps_its_place_leads_to_the_next_and_marks_what_was_seen(page, site):
    page.set_viewport_size({"width": 1000, "height": 450})
    visit(page, site, "samples")
    page.locator("[name=show]").select_option(label="All samples (180)")
    expect(page.locator("tbody a").first).to_have_text("SYN000180")
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("tbody a").first).to_have_text("SYN000155")
    assert page.evaluate("scrollY") == 0

    page.get_by_role("link", name="SYN000133").focus()
    scrolled = page.evaluate("scrollY")
    for back in (page.go_back, page.get_by_role("link", name="Back to the list").click):
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Sample SYN000133")).to_be_visible()
        if back != page.go_back:
            page.get_by_role("link", name="Next sample").click()
            expect(page.get_by_role("heading", name="Sample SYN000132")).to_be_visible()
        back()
        expect(page.get_by_role("link", name="SYN000133")).to_be_focused()
        assert page.evaluate("scrollY") == scrolled > 0
    page.reload()
    expect(page.locator("tr.seen td:first-child a")).to_have_text(["SYN000133", "SYN000132"])

    name, text = downloaded(page, "Download the list")
    assert (name, len([*csv.DictReader(io.StringIO(text))])) == ("samples-all.csv", 180)
