import csv
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from oncodrift.reports.sheet import ModelFacts, Sheet, sheet_sections, stored_call
from oncodrift.reports.stream import stream_sections
from oncodrift.store.browsing import browse
from tests.browser import ALL_DRAWN
from tests.reports.streamed import FORMULA, MARKUP, write_report
from tests.server.dashboard.live import as_csv, cohort_of, downloaded, figure, live, visit, watched

COHORT = cohort_of(280, drift_at=200)
TEMPLATE = "%{x}<b>c</b>"


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """A drifting stream whose samples, genes, classes, source and runs look like code."""
    classes = {"subtype-1": MARKUP, "subtype-2": FORMULA, "subtype-3": TEMPLATE}
    ids = {278: MARKUP, 279: FORMULA}
    samples = tuple(
        replace(
            s, sample_id=ids.get(n, s.sample_id), label=classes[s.label], source=MARKUP, run=MARKUP
        )
        for n, s in enumerate(COHORT.samples)
    )
    genes = tuple(f"{(FORMULA, '<b>x</b>', MARKUP)[n % 3]}{n}" for n in range(len(COHORT.genes)))
    with live(tmp_path_factory.mktemp("state")) as site:
        site.cohort = replace(COHORT, samples=samples, genes=genes)
        site.send(site.cohort)
        yield site


def rows_in(page, button):
    return list(csv.reader(downloaded(page, button)[1].splitlines()))


def assert_all_is_text(page):
    page.wait_for_function(ALL_DRAWN)
    assert page.locator("main img, main b, main [onerror], main tspan[style*=bold]").count() == 0
    assert "&lt;" not in page.locator("main").text_content()


def test_a_stream_arrives_drifts_and_its_alarm_opens_by_keyboard(page, tmp_path):
    with watched(page, tmp_path) as site:
        visit(page, site)
        for start, stop, verdict in (
            (0, 0, "Waiting"),
            (0, 10, "Warming up"),
            (10, 190, "Healthy"),
        ):
            if stop:
                site.send(COHORT, start, stop)
            expect(page.locator(".verdict")).to_contain_text(verdict)
            expect(figure(page, "Samples")).to_have_text(str(stop))
        site.send(COHORT, 190, 230)
        expect(page.locator(".verdict")).to_contain_text("Drifting")
        site.send(COHORT, 230, 260)
        expect(page.locator(".headline").first).to_contain_text("GENE")
        expect(page.locator(".scatterlayer .point")).not_to_have_count(0)
        page.get_by_role("button", name="Alarm").press("Space")
        expect(page.locator(".scatterlayer .point")).to_have_count(0)

        page.locator(".headline a").first.press("Enter")
        expect(page.locator("#incidents details[open] summary")).to_contain_text("Drifting")
        page.get_by_role("link", name="The informative genes changed").press("Enter")
        alarm = page.locator("#alarms details[open]")
        expect(alarm.locator("summary")).to_be_focused()
        expect(alarm).to_contain_text("Expression by subtype, before and after")
        expect(alarm.get_by_role("button", name="subtype-2")).to_be_visible()
        site.send(COHORT, 260, 265)
        with page.expect_response("**/views/alarms*"):
            pass
        expect(alarm.locator("summary")).to_be_focused()
        page.keyboard.press("Enter")
        expect(alarm).to_have_count(0)


def test_an_id_with_the_marks_of_an_address_is_found_and_opened(page, tmp_path):
    odd = replace(COHORT.samples[3], sample_id="a/b?c&d #1 " + "x" * 150)
    with watched(page, tmp_path) as site:
        site.send(replace(COHORT, samples=(*COHORT.samples[:3], odd)))
        visit(page, site, "samples?show=all")
        expect(page.get_by_role("columnheader", name="Number")).to_be_in_viewport(ratio=1)
        page.get_by_role("searchbox").fill("c&d")
        page.keyboard.press("Enter")
        expect(page.locator("tbody tr")).to_have_count(1)
        page.get_by_role("link", name=odd.sample_id).press("Enter")
        expect(page.get_by_role("heading", name=f"Sample {odd.sample_id}")).to_be_visible()


def test_the_token_is_asked_for_and_never_put_in_an_address(page, tmp_path):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    with watched(page, tmp_path, token="open-sesame") as site:
        site.send(COHORT, 0, 5)
        visit(page, site, "sample?id=SYN000004")
        page.get_by_label("Access token").fill("a guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That token was not accepted.")
        expect(page.locator("#view")).to_be_empty()
        page.get_by_label("Access token").fill("open-sesame")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Sample SYN000004")).to_be_visible()
        page.reload()
        page.get_by_label("Your name").fill("AB")
        page.get_by_role("button", name="Save the label").click()
        expect(page.locator("#label output")).to_contain_text("Saved")
    assert not any("sesame" in address for address in addresses)


def test_a_file_is_chosen_or_dropped_and_a_bad_one_is_explained(page, named):
    visit(page, named, "classify")
    content = as_csv(named.cohort, [270, 271], [MARKUP, FORMULA])
    file = {"name": "two.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_label("Place on the map").check()
    page.get_by_role("button", name="Classify").press("Enter")
    expect(page.get_by_role("heading", name=f"Sample {MARKUP}")).to_be_attached()
    expect(page.get_by_role("button", name="From the file")).to_be_visible()
    assert_all_is_text(page)
    rows = rows_in(page, "Download the calls")
    assert [row[0] for row in rows] == ["sample_id", MARKUP, f"'{FORMULA}"]
    assert not any(cell.startswith("=") for row in rows for cell in row)

    carrying = (
        "() => { const d = new DataTransfer(); d.items.add(new File([''], 'e.csv')); return d; }"
    )
    page.dispatch_event("#upload", "drop", {"dataTransfer": page.evaluate_handle(carrying)})
    expect(page.locator("#upload output[data-tone=bad]")).to_contain_text("e.csv")
    expect(page.locator("#view")).to_be_empty()
    assert "422" in page.errors.pop()


def test_names_stay_text_in_every_view_and_fit_a_phone(page, named):
    named.client.post("/v1/profiles", json={"sample_id": MARKUP + "2", "genes": {MARKUP: 1}})
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, named)
    for link, heading, text in (
        ("Incidents", "Alarms", MARKUP),
        ("Accuracy", "Accuracy", TEMPLATE),
        ("Sources", "Sources", MARKUP),
        ("Runs", "Sequencing runs", MARKUP),
        ("Members", "Members", "Genes"),
        ("Survival", "Survival risk", "Months"),
        ("Map", "Map", MARKUP),
        ("Rejected", "Rejected messages", MARKUP),
        ("Genes", "Genes", "<b>x</b>"),
        ("Review list", "Review list", FORMULA),
        (MARKUP, f"Sample {MARKUP}", TEMPLATE),
    ):
        links = page.locator('nav a, td a[href^="#sample?"]')
        links.and_(page.get_by_role("link", name=link, exact=True)).press("Enter")
        expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
        if link == "Review list":
            page.locator("[name=show]").select_option("all")
        if link == "Incidents":
            page.locator("summary", has_text="informative genes").first.press("Enter")
        within = ".chart" if link in ("Incidents", "Accuracy", "Map", "Genes") else "section"
        expect(page.locator(within, has_text=text).first).to_be_visible()
        assert_all_is_text(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_link_keeps_the_focus_while_samples_arrive_and_pause_stops_them(page, tmp_path):
    with watched(page, tmp_path) as site:
        site.send(COHORT, 0, 3)
        visit(page, site, "samples?show=all")
        page.get_by_role("link", name="SYN000002").focus()
        site.send(COHORT, 3, 5)
        expect(page.locator("tbody tr")).to_have_count(5)
        expect(page.get_by_role("link", name="SYN000002")).to_be_focused()
        page.clock.install()
        page.get_by_role("button", name="Pause").click()
        expect(page.locator("#connection")).to_have_text("Paused")
        site.send(COHORT, 5, 6)
        page.clock.run_for(10_000)
        assert (
            page.evaluate(
                "fetch('healthz').then(() => document.querySelectorAll('tbody tr').length)"
            )
            == 5
        )
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("tbody tr")).to_have_count(6)


def test_report_files_work_offline(page, named, tmp_path):
    with named.service.journal() as journal:
        events, stored = (
            [event.plain() for event in journal.events()],
            [listed.stored for listed in browse(journal, "all", limit=3)],
        )
    summary = named.service.summary()
    write_report(tmp_path / "report.html", stream_sections(summary, events))
    page.context.set_offline(True)
    page.home = (tmp_path.as_uri(), "null/", "file:///")
    page.goto((tmp_path / "report.html").as_uri())
    page.locator(".headline a").first.click()
    page.get_by_role("link", name="The informative genes changed").click()
    expect(page.locator("details[open] .chart", has_text=MARKUP).first).to_be_visible()
    assert_all_is_text(page)
    buttons = page.locator(".modebar-btn").evaluate_all("all => all.map((b) => b.dataset.title)")
    assert len(set(buttons)) == 2, "only saving and resetting: nothing that shares a chart"
    with page.expect_download() as saved:
        page.locator(".modebar-btn").first.dispatch_event("click")
    assert saved.value.path().read_bytes().startswith(b"\x89PNG")
    genes = [row[0] for row in rows_in(page, "Download the panel")]
    assert any(gene.startswith(f"'{FORMULA}") for gene in genes)

    calls = [Sheet(sample=stored_call(h), model=ModelFacts(1, None, MARKUP)) for h in stored]
    write_report(tmp_path / "calls.html", sheet_sections(calls, summary.classes), paged=True)
    page.goto((tmp_path / "calls.html").as_uri())
    expect(page.get_by_role("heading", name=f"Sample {MARKUP}")).to_be_attached()
    assert_all_is_text(page)
