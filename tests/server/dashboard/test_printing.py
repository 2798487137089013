"""Reports and pages as Chromium prints them on A4."""

import datetime
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from oncodrift.engine.records import Call
from oncodrift.reports.confusion import confusion_chart
from oncodrift.reports.page import Section, Table
from oncodrift.reports.sample import SampleCall, sample_sections
from oncodrift.store.entries import Details
from tests.reports.streamed import write_report
from tests.server.dashboard.live import cohort_of, visit, watched

A4_WIDTH = round((210 - 2 * 12) / 25.4 * 96)
CLASSES = [f"B-ALL with fusion number {n}" for n in range(20)]


def sheets(page):
    return len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True)))


def open_file(page, path):
    page.home = path.as_uri()
    page.goto(page.home)


def test_a_stored_sample_prints_on_one_sheet_under_its_own_title(page, tmp_path):
    with watched(page, tmp_path) as site:
        site.send(cohort_of(80))
        visit(page, site, "sample?id=SYN000070")
        expect(page.locator(".bars").last).to_contain_text(re.compile("(high|low) [-+]"))
        expect(page).to_have_title("Sample SYN000070 · oncodrift")
        assert sheets(page) == 1


def test_each_sample_of_a_report_has_one_sheet_with_its_patient_date_and_notice(page, tmp_path):
    call = Call(
        top=CLASSES[0],
        confidence=0.05,
        status="unclassified",
        reason="no subtype fits well",
        coverage=1.0,
        model_version=3,
        probabilities=dict.fromkeys(CLASSES, 0.05),
    )
    details = Details(source="lab", patient_id="PT-7", date=datetime.date(2024, 5, 17))
    drivers = {f"GENE{n}": 1 / n for n in range(1, 11)}
    samples = [SampleCall(sample_id=n, details=details, call=call, drivers=drivers) for n in "ABC"]
    write_report(tmp_path / "calls.html", sample_sections(samples, CLASSES), paged=True)
    open_file(page, tmp_path / "calls.html")
    assert sheets(page) == 1 + len(samples)
    page.emulate_media(media="print")
    for sheet in page.locator("section").all()[1:]:
        expect(sheet).to_contain_text(re.compile("PT-7.*2024-05-17", re.S))
        expect(sheet.get_by_text("for research use")).to_be_visible()


@pytest.mark.parametrize(
    "row",
    [
        ["BCR-ABL1-like", 120, *["0.912 (0.85 to 0.97)"] * 6],
        [
            "LumA up",
            "GOBP_REGULATION_OF_MITOTIC_SISTER_CHROMATID_SEGREGATION",
            9,
            80,
            70,
            4.2,
            1e-9,
            1e-7,
        ],
    ],
    ids=["evaluate", "markers"],
)
def test_a_wide_table_keeps_its_last_column_on_paper(page, tmp_path, row):
    table = Table("Wide", ["Sensitivity"] * len(row), [row])
    write_report(tmp_path / "report.html", [Section("Wide", [table])])
    page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    open_file(page, tmp_path / "report.html")
    page.emulate_media(media="print")
    last = page.locator("td").last.bounding_box()
    assert last["x"] + last["width"] <= A4_WIDTH + 1


def test_long_names_with_one_beginning_each_get_their_own_axis_label(page, tmp_path):
    names = [f"Luminal breast carcinoma of type {kind}, intrinsic subtype" for kind in "ABCD"]
    chart = confusion_chart(np.eye(4), names)
    write_report(tmp_path / "report.html", [Section("Long", [chart])])
    page.set_viewport_size({"width": 560, "height": 800})
    open_file(page, tmp_path / "report.html")
    for axis in "xy":
        labels = page.locator(f".{axis}tick text:visible")
        expect(labels).to_have_count(4)
        assert len(set(labels.all_text_contents())) == 4
