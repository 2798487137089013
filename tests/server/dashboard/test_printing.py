"""Reports and pages as Chromium prints them on A4."""

import datetime
import re
from typing import get_args

import numpy as np
import pytest
from playwright.sync_api import expect

from oncodrift.checks.outcomes import Check, CheckResult
from oncodrift.engine.records import Call
from oncodrift.reports.confusion import confusion_chart
from oncodrift.reports.page import Section, Table
from oncodrift.reports.sample import SampleCall
from oncodrift.reports.sheet import ModelFacts, Sheet, sheet_sections
from oncodrift.store.entries import Details, Reviewed
from tests.reports.streamed import write_report
from tests.server.dashboard.live import cohort_of, visit, watched

A4_WIDTH = round((210 - 2 * 12) / 25.4 * 96)


def sheets(page):
    return len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True)))


def open_file(page, path):
    page.home = path.as_uri()
    page.goto(page.home)


def test_a_stored_sample_prints_on_one_sheet_under_its_own_title(page, tmp_path):
    with watched(page, tmp_path) as site:
        site.send(cohort_of(80))
        visit(page, site, "sample?id=SYN000070")
        expect(page.locator(".strips")).to_contain_text(re.compile("(high|low) [-+]"))
        expect(page).to_have_title("Sample SYN000070 · oncodrift")
        assert sheets(page) == 1


def sheet_of(name, text, others):
    """A sheet with every flag, whose names and evidence are all ``text``."""
    classes = [f"{text}{n}" for n in range(20)]
    call = Call(
        top=classes[0],
        confidence=0.05,
        status="unclassified",
        reason=f"both {classes[0]} and {classes[1]} fit",
        coverage=1.0,
        model_version=3,
        probabilities=dict.fromkeys(classes, 0.05),
        flags=("mixture",),
        risk=0.3,
        risk_group="high",
        survival={"12": 0.9, "60": 0.5},
    )
    date = datetime.date(2024, 5, 17)
    genes = [f"{text[:30]}{n}" for n in range(10)]
    sample = SampleCall(
        sample_id=name + text,
        details=Details(source=text, run=text, patient_id=f"PT-7 {text}", date=date),
        call=call,
        label=classes[2],
        drivers=dict.fromkeys(genes, 0.5),
        levels=dict.fromkeys(genes, 9.0),
        subtype_levels={gene: {c: n / 5 - 2 for n, c in enumerate(classes)} for gene in genes},
    )
    return Sheet(
        sample=sample,
        model=ModelFacts(3, "0" * 64, text * 3),
        checks=[CheckResult(check, "flagged", text * 10) for check in get_args(Check)],
        others=[sample] * others,
        review=Reviewed(name, "confirm", text, text * 10, classes[2], (), 0, ""),
    )


def test_each_sample_has_one_sheet_however_long_its_names_and_many_its_flags(page, tmp_path):
    texts = "lab", "B-ALL with a kinase fusion, ABL class ", "long words " * 18, "W" * 198
    crowded = [sheet_of(name, text, 50) for name, text in zip("ABCD", texts, strict=True)]
    _, *sections = sheet_sections(crowded, [*crowded[0].sample.call.probabilities])
    write_report(tmp_path / "calls.html", sections, paged=True)
    page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    open_file(page, tmp_path / "calls.html")
    assert sheets(page) == len(crowded)
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_WIDTH
    for sheet in page.locator("section").all():
        expect(sheet).to_contain_text(re.compile("PT-7.*2024-05-17.*45 earlier samples", re.S))
        expect(sheet.get_by_text("Signature")).to_be_visible()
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
