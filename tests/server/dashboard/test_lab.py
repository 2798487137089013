"""The run of docs/lab.md in Chromium and over HTTP: its page, the review list and the sheets."""

import csv
import io
import re
import shutil
from contextlib import chdir
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import oncodrift
from oncodrift.store.entries import Reviewed
from tests.browser import ALL_DRAWN
from tests.checks.lab import TRADED
from tests.manual import FENCED, section
from tests.reports.streamed import FORMULA, MARKUP
from tests.server.dashboard.live import cohort_of, downloaded, figure, live, visit, watched
from tests.server.dashboard.test_printing import sheets
from tests.services import metrics_of

SOURCE = "our-lab"
FAILED = {f"S6{place}" for place in range(10)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The page's files, and a state that has taken them."""
    folder = tmp_path_factory.mktemp("lab")
    with chdir(folder):
        exec("\n".join(re.search(FENCED, section("lab.md"))[2].splitlines()[1:-1]), {})
    oncodrift.train(folder / "reference.csv", source=SOURCE, state=folder / "state")
    with live(folder / "state", frozen=True) as site:
        for name in ("earlier.csv", "run-6.csv"):
            site.send(oncodrift.read_cohort(folder / name, source=SOURCE))
    return folder


@pytest.fixture
def site(folder, tmp_path):
    with live(shutil.copytree(folder / "state", tmp_path / "state"), frozen=True) as site:
        yield site


@pytest.fixture
def tab(site, page):
    """A page that leaves before the service stops."""
    yield page
    page.goto("about:blank")


def listed(site, **query):
    found = site.client.get("/v1/review", params=query).raise_for_status().json()
    return {each["sample_id"]: each["reasons"] for each in found["samples"]}


def reviews_of(site, sample_id):
    with site.service.journal() as journal:
        entries = [each.entry for each in journal.history(sample_id)]
    return [(e.action, e.reviewer, e.note, e.label) for e in entries if isinstance(e, Reviewed)]


def shows(page, sample_id):
    expect(page.get_by_role("heading", name=f"Sample {sample_id}", exact=True)).to_be_visible()


def send_profile(site, folder, like, **fields):
    values = oncodrift.read_cohort(folder / "earlier.csv").to_frame().loc[like]
    profile = {"source": SOURCE, "genes": values.astype(float).to_dict(), **fields}
    return site.client.post("/v1/profiles", json=profile).raise_for_status().json()


def test_the_list_has_each_fault_with_its_reason_and_can_be_cut_and_paged(site):
    found, answer = listed(site), site.client.get("/v1/review", params={"limit": 0}).json()
    assert [(name, reasons[:2]) for name, reasons in found.items()][:4] == [
        ("S61", ["control_failed", "duplicate"]),
        ("S64", ["control_failed", "sex_mismatch"]),
        ("S62", ["control_failed", "patient_discordant"]),
        ("S63", ["control_failed", "disputed"]),
    ]
    assert set(listed(site, reason="control_failed")) == set(listed(site, run="run-6")) == FAILED
    assert [*listed(site, reason="duplicate", run="run-1", source=SOURCE)] == ["S15"]
    assert listed(site, source="another") == {}
    assert [*listed(site, offset=2, limit=3)] == [*found][2:5]
    assert (answer["total"], answer["counts"]["duplicate"]) == (len(found), 2)
    metrics = metrics_of(site.client)
    assert metrics["oncodrift_review_list_length",] == len(found)
    assert metrics["oncodrift_review_samples", "control_failed"] == 10
    assert site.client.get("/v1/review", params={"reason": "other"}).status_code == 422


def test_decisions_over_http_stand_or_fall_singly(site):
    sound = {"sample_id": "S60", "action": "dismiss", "reviewer": " A  B ", "note": "two\nlines"}
    faults = {
        "reviewer is blank": {"reviewer": " "},
        "confirm, relabel or dismiss": {"action": "approve"},
        "at most 2,000": {"note": "n" * 2001},
        "list of some of": {"reasons": ["other"]},
        "is a control": {"sample_id": "C6"},
        "no profile": {"sample_id": "nobody"},
    }
    batch = [sound, sound, *(sound | fault for fault in faults.values())]
    first, again, *refused = site.client.post("/v1/reviews", json=batch).json()
    assert (first["reasons"], first["repeat"], again["repeat"]) == ([], False, True)
    assert all(words in each["error"] for words, each in zip(faults, refused, strict=True))
    assert reviews_of(site, "S60") == [("dismiss", "A B", "two lines", None)]


def test_a_new_flag_of_the_same_kind_brings_a_reviewed_sample_back(site, folder):
    site.client.post("/v1/reviews", json={"sample_id": "S15", "action": "dismiss", "reviewer": "A"})
    assert "S15" not in listed(site)
    send_profile(site, folder, "S15", sample_id="third", patient_id="P-third")
    assert listed(site)["S15"] == ["duplicate"]


def test_the_overview_leads_to_the_failed_run_its_chart_and_its_samples(tab, site):
    visit(tab, site)
    expect(tab.locator(".headline").first).to_contain_text("Control failed: 10 samples")
    tab.get_by_role("link", name="Runs").click()
    expect(tab.get_by_role("link", name="Passed")).to_have_count(4)
    expect(tab.locator(".table", has_text="Failed controls")).to_contain_text("swapped")
    tab.get_by_role("link", name="Failed").click()
    expect(tab.locator(".verdict")).to_contain_text("The control failed")
    expect(figure(tab, "To review")).to_have_text("10")
    tab.wait_for_function(ALL_DRAWN)
    traces = {each["name"]: each for each in tab.locator(".plot").evaluate("(plot) => plot.data")}
    assert (traces["Failed"]["x"], traces["This run"]["x"]) == ([5], [5])
    assert traces["Control"]["y"][4] < traces["Limit"]["y"][5] < traces["Control"]["y"][5]
    names = tab.locator("section", has_text="Its samples").locator("td:first-child")
    assert set(names.all_text_contents()) == FAILED
    tab.set_viewport_size({"width": 375, "height": 700})
    tab.get_by_role("link", name="S62").click()
    shows(tab, "S62")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    tab.get_by_role("link", name="Back to the list").click()
    tab.get_by_role("link", name="C6").click()
    expect(tab.locator(".verdict")).to_contain_text("Control pool-a")
    expect(tab.locator("#label")).to_be_hidden()


def test_a_sex_mismatch_leads_to_its_evidence(tab, site):
    visit(tab, site)
    tab.get_by_role("link", name="Sex mismatch: 1 sample").click()
    tab.get_by_role("link", name="S64").click()
    expect(tab.locator("#advice")).to_contain_text("Check the request form")
    evidence = "It is stated male, but looks female: XIST is expressed, and Y is silent"
    expect(tab.locator("tr", has_text=evidence)).to_contain_text("Flagged")


def test_the_overview_says_why_the_gate_holds_a_model_back(page, tmp_path):
    cohort = cohort_of(70)
    oncodrift.train(cohort[:45], state=tmp_path / "state", gate=cohort[45:])
    given = cohort.labels[:45]
    wrong = [{"sample_id": name, "label": TRADED.get(s, s)} for name, s in given.items()]
    with watched(page, tmp_path / "state") as site:
        site.client.post("/v1/labels", json=wrong).raise_for_status()
        visit(page, site)
        held = page.locator(".headline", has_text="The gate is holding a new model back")
        expect(held).to_contain_text("of the 25 locked samples right")
        page.get_by_role("link", name="Incidents").click()
        expect(page.locator(".table", has_text="The gate")).to_contain_text("was held back")


def test_a_reviewer_works_through_a_list_by_keyboard(tab, site):
    press, write = tab.keyboard.press, tab.keyboard.type
    first, second, third, fourth, *_ = listed(site)
    visit(tab, site, "samples")
    expect(tab.get_by_role("link", name=first)).to_be_visible()
    write("jjk\n")
    shows(tab, first)
    press("d")
    expect(tab.get_by_label("Your name")).to_be_focused()
    write("Dr C. D.\nnRun it again\nd")
    shows(tab, second)
    expect(tab.locator("#edits")).to_contain_text(f"Dismissed {first}.")
    expect(tab.locator("[name=note]")).to_be_empty()
    press("n"), press("ArrowUp"), press("Escape"), press("c")
    shows(tab, third)
    call = site.client.get(f"/v1/samples/{third}").json()
    write(f"r{call['top']}\n")
    shows(tab, fourth)
    press("Control+d"), press("b")
    expect(tab.locator("tbody a").first).to_have_text(fourth)
    top = site.client.get(f"/v1/samples/{second}").json()["top"]
    assert [reviews_of(site, each) for each in (first, second, third, fourth)] == [
        [("dismiss", "Dr C. D.", "Run it again", None)],
        [("confirm", "Dr C. D.", "Run it again", top)],
        [("relabel", "Dr C. D.", "", call["top"])],
        [],
    ]


def test_the_last_decision_leads_back_to_the_filtered_list(tab, site):
    visit(tab, site, "samples")
    tab.get_by_role("link", name="Duplicate: 2").click()
    expect(tab.locator("tbody tr")).to_have_count(2)
    tab.locator("[name=run]").select_option("run-1")
    expect(tab.locator("tbody tr")).to_have_count(1)
    tab.get_by_role("link", name="S15").click()
    tab.get_by_label("Your name").fill("AB")
    tab.get_by_role("button", name="Dismiss").click()
    expect(tab.get_by_text("No sample is in this list.")).to_be_visible()
    tab.locator("[name=show]").select_option("reviewed")
    expect(tab.locator("tbody tr")).to_contain_text("Dismissed by AB")


def test_a_flag_that_the_reviewer_has_not_seen_is_not_dismissed(tab, site, folder):
    visit(tab, site, "samples?show=duplicate&run=run-1")
    tab.get_by_role("link", name="S15").click()
    tab.get_by_label("Your name").fill("AB")
    with tab.expect_response("**/views/sample*"):
        tab.get_by_role("button", name="Pause").click()
    send_profile(site, folder, "S20", sample_id="C1b", control="pool-a", run="run-1")
    tab.get_by_role("button", name="Dismiss").click()
    expect(tab.locator("#label output")).to_contain_text("it stays on the list")
    expect(tab.locator("#advice li")).to_have_text([re.compile("Control failed")])


def test_names_and_notes_stay_text_on_the_page_and_in_the_export(tab, site, folder):
    send_profile(site, folder, "S20", sample_id=FORMULA, patient_id=MARKUP, run=FORMULA)
    send_profile(site, folder, "C1", sample_id=MARKUP, control=MARKUP, run=FORMULA)
    decision = {"sample_id": FORMULA, "action": "dismiss", "reviewer": FORMULA, "note": MARKUP}
    site.client.post("/v1/reviews", json=decision).raise_for_status()
    for place in (
        f"sample?{urlencode({'id': FORMULA})}",
        f"run?{urlencode({'source': SOURCE, 'run': FORMULA})}",
        "samples?show=reviewed",
    ):
        visit(tab, site, place)
        expect(tab.locator("#view")).to_contain_text(MARKUP)
        assert tab.locator("main img, main b, main [onerror]").count() == 0
    text = downloaded(tab, "Download the list")[1]
    (row,) = csv.DictReader(io.StringIO(text))
    assert {row[name] for name in ("sample_id", "run", "last_reviewer")} == {f"'{FORMULA}"}
    query = {"reason": "reviewed", "format": "csv"}
    assert site.client.get("/v1/review", params=query).text == text


def test_the_sheet_is_the_same_from_a_file_and_from_the_dashboard(tab, site, folder, tmp_path):
    def printed():
        tab.emulate_media(media="print")
        text = tab.locator("section:has(h2:text-is('Sample S62'))").inner_text()
        tab.emulate_media(media="null")
        return re.sub(r"called \d{4}-.*", "called DATE", text)

    decision = {"sample_id": "S62", "action": "dismiss", "reviewer": "AB", "note": "New biopsy"}
    site.client.post("/v1/reviews", json=decision).raise_for_status()
    visit(tab, site, "sample?id=S62")
    shows(tab, "S62")
    shown, model = printed(), oncodrift.load(site.service.folder.path)
    assert sheets(tab) == 1
    for part in (
        *("P10", "run-6", "2026-03-06", "The runner-up is", "control C6", "S10", "high +", "low -"),
        *(model.hash, "200 samples from our-lab", "by AB: New biopsy", "Signature", "research use"),
    ):
        assert part in shown
    report = model.report(folder / "run-6.csv", source=SOURCE).write(tmp_path / "out")
    tab.home = site.url, report.as_uri()
    tab.goto(report.as_uri())
    assert (printed(), sheets(tab)) == (shown, 1 + 11)


def test_a_sheet_names_the_model_that_made_its_call_after_that_is_gone(folder, tmp_path):
    made_by = oncodrift.load(folder / "state")
    with live(shutil.copytree(folder / "state", tmp_path / "state")) as site:
        site.client.delete("/v1/samples/S20").raise_for_status()
        assert site.service.model.version != made_by.version
        blocks = site.view("sample", id="S30")["sections"][0]["blocks"]
    facts = dict(next(block["facts"] for block in blocks if block["type"] == "facts"))
    assert facts["Model"] == f"Version {made_by.version}, SHA-256 {made_by.hash}"
    assert "from the present model" in str(blocks)
