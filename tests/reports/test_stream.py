import csv
import io
import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncodrift.engine.records import Call, Event
from oncodrift.reports.accuracy import accuracy_section
from oncodrift.reports.alarm_list import SHOWN_ALARMS, alarm_section, alarms_among
from oncodrift.reports.page import Section, Text
from oncodrift.reports.panel import gene_section
from oncodrift.reports.progress import accuracy_chart
from oncodrift.reports.sample import (
    SampleCall,
    sample_section,
    subtype_cell,
)
from oncodrift.reports.sheet import ModelFacts, Sheet, sheet_sections
from oncodrift.reports.stream import stream_sections
from oncodrift.reports.style import class_colours, percent, short_names
from oncodrift.store.entries import Details
from tests.reports.streamed import FORMULA, drifting_stream, run_stream, steps_of, write_report

CLASSES = ["A", "B"]


def sections_in(path):
    return json.loads(re.search(r'id="sections">(.*?)</script>', path.read_text("utf-8"), re.S)[1])


def blocks_in(blocks):
    for block in blocks:
        yield block
        yield from blocks_in(block.get("blocks", ()))


def sample(status="called", label=None, confidence=0.97):
    call = Call(
        top="B",
        confidence=confidence,
        status=status,
        coverage=1.0,
        model_version=3,
        probabilities={"A": 1 - confidence, "B": confidence},
    )
    return SampleCall(
        sample_id="S1",
        details=Details(source="lab"),
        call=call,
        drivers={"ESR1": 0.4, "KRT5": 0.2},
        levels={"ESR1": 1.2, "KRT5": -0.8},
        subtype_levels={"ESR1": {"A": -1.0, "B": 1.0, "C": 0.0}},
        label=label,
    )


def sample_sections(samples, classes):
    model = ModelFacts(3, None, "")
    return sheet_sections([Sheet(sample=each, model=model) for each in samples], classes)


@pytest.mark.parametrize("stop", [5, 250, None])
def test_every_chart_names_its_axes_and_every_row_fits_its_table(tmp_path, stop):
    write_report(path := tmp_path / "report.html", stream_sections(*drifting_stream()[stop]))
    blocks = list(blocks_in(sections_in(path)))
    charts = [block for block in blocks if block.get("type") == "chart"]
    assert charts
    for chart in charts:
        assert all(chart["layout"][axis]["title"]["text"] for axis in ("xaxis", "yaxis"))
    for table in (block for block in blocks if block.get("type") == "table"):
        assert {len(row) for row in table["rows"]} == {len(table["columns"])}


@pytest.mark.parametrize(
    ("samples", "labelled", "settings"),
    [(0, True, {}), (1, True, {}), (40, False, {}), (60, True, {"preset": "paper", "window": 20})],
)
def test_a_stream_with_little_to_show_has_a_report(tmp_path, samples, labelled, settings):
    steps, genes = steps_of(60)
    steps = [(profile, label if labelled else None) for profile, label in steps[:samples]]
    write_report(
        path := tmp_path / "r.html", stream_sections(*run_stream(steps, genes, **settings)[None])
    )
    assert sections_in(path)[0]["blocks"][1]["figures"][0]["value"] == str(samples)


def test_the_accuracy_chart_ends_at_the_summarys_figures_and_marks_each_alarm():
    summary, events = drifting_stream()[None]
    traces = {trace["name"]: trace for trace in accuracy_chart(summary, events).data}
    assert traces["Recent"]["y"][-1] == round(summary.rolling.balanced_accuracy, 4)
    assert traces["Since the start"]["y"][-1] == round(summary.metrics.balanced_accuracy, 4)
    assert traces["Alarm"]["x"] == [alarm.position for alarm in alarms_among(events)] != []


def test_the_confusion_matrix_has_labels_in_rows():
    summary, events = drifting_stream()[None]
    shown = accuracy_section(summary, events).blocks[-2].blocks[0].data[0]
    recalls = [scores.recall for scores in summary.metrics.classes.values()]
    np.testing.assert_allclose(np.diagonal(shown["z"]), recalls, atol=1e-3)


def test_an_alarm_shows_expression_in_each_subtypes_own_colour():
    means = {"before": {"B": 1.0, "A": -1.0}, "after": {"B": 0.25}}
    facts = {"lost": ["ESR1"], "relevance": {"ESR1": {"before": 0.6, "after": 0.1}}}
    alarm = Event(
        kind="feature_drift", position=9, evidence=facts | {"expression": {"ESR1": means}}
    )
    chart = alarm_section([alarm], CLASSES).blocks[0].blocks[1].blocks[1]
    colours = class_colours(CLASSES)
    assert [
        (t["x"], t["marker"]["color"], "open" in t["marker"]["symbol"]) for t in chart.data
    ] == [
        ([-1.0], colours["A"], True),
        ([1.0], colours["B"], True),
        ([0.25], colours["B"], False),
    ]


def test_only_the_latest_alarms_are_listed_and_the_newest_is_first():
    facts = {"before": 0.9, "after": 0.5, "samples": 30}
    events = [Event(kind="accuracy_drop", position=n, evidence=facts) for n in range(1, 200)]
    *folds, note = alarm_section(events, CLASSES).blocks
    assert (len(folds), folds[0].title) == (SHOWN_ALARMS, "Accuracy fell at sample 199")
    assert str(SHOWN_ALARMS) in note.text


def test_the_panels_download_has_every_gene_and_no_formula():
    steps, genes = steps_of(60)
    summary, _ = run_stream(steps, [FORMULA + gene for gene in genes])[None]
    rows = list(csv.DictReader(io.StringIO(gene_section(summary).blocks[-1].content)))
    assert [row["gene"] for row in rows] == [f"'{entry.gene}" for entry in summary.panel] != []


@given(
    text=st.lists(st.sampled_from(["</script>", "<!--", "<script>", "\\", '"', "é"])).map("".join)
)
def test_any_text_comes_through_the_page_unchanged(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.html"
    write_report(path, [Section(text, [Text(text)])], text)
    assert sections_in(path)[0]["blocks"][0]["text"] == text
    assert "<!--" not in path.read_text("utf-8")


@pytest.mark.parametrize("status", ["ambiguous", "unclassified"])
def test_a_sample_that_is_not_called_has_no_subtype_in_its_verdict(status):
    verdict = sample_section(sample(status), CLASSES).blocks[1]
    assert verdict.tone == "warning"
    assert "B" not in verdict.title


def test_a_call_that_its_label_contradicts_is_flagged():
    labels = None, "B", "b", "A"
    tones = [sample_section(sample(label=label), CLASSES).blocks[1].tone for label in labels]
    assert tones == ["good", "good", "good", "bad"]


def test_a_probability_is_never_rounded_to_certainty():
    bars = sample_section(sample(confidence=0.99999), CLASSES).blocks[2].blocks[0].bars
    assert [(bar.name, bar.value) for bar in bars] == [("B", ">99.9%"), ("A", "<0.1%")]


def test_the_sample_report_is_small_and_links_to_a_page_for_each_sample(tmp_path):
    write_report(
        path := tmp_path / "calls.html",
        sample_sections([sample(), sample("ambiguous")], CLASSES),
        paged=True,
    )
    listing, *pages = sections_in(path)
    assert [row[0]["place"] for row in listing["blocks"][0]["rows"]] == [p["place"] for p in pages]
    assert len(pages) == 2
    assert path.stat().st_size < 50_000


def test_the_list_of_a_report_has_the_labels():
    table = sample_sections([sample(label="A"), sample()], CLASSES)[0].blocks[0]
    assert [row[table.columns.index("Label")] for row in table.rows] == [
        subtype_cell("A", CLASSES),
        None,
    ]


def test_each_gene_behind_a_call_is_high_or_low_beside_the_subtypes():
    genes = sample_section(sample(), CLASSES).blocks[2].blocks[1]
    assert [(strip.name, strip.remark) for strip in genes.strips] == [
        ("ESR1", "▲ high +1.2"),
        ("KRT5", "▼ low -0.8"),
    ]
    names = {mark.sign: name for name, mark in genes.key}
    places = {names[mark.sign]: mark.at for mark in genes.strips[0].marks}
    assert places == {"A": 0.25, "Other subtypes": 0.5, "B": 0.75, "This sample": 0.8}


@given(
    st.lists(
        st.lists(st.sampled_from(["run-" * 4, "a", "b"]), max_size=8).map("".join), unique=True
    )
)
def test_shortened_names_stay_apart_and_short(names):
    short = short_names(names)
    assert len(set(short)) == len(names)
    assert max(map(len, short), default=0) <= 36


@given(st.integers(1, 10_000))
def test_a_share_is_never_rounded_to_all_or_none(count):
    assert percent(count / (count + 1)) != "100%"
    assert percent(1 / (count + 1)) != "0%"


def test_the_estimate_for_all_samples_stands_beside_the_measured_figure():
    steps, genes = steps_of(150)
    summary, events = run_stream([*steps[:90], *((p, None) for p, _ in steps[90:])], genes)[None]
    estimated, measured = accuracy_section(summary, events).blocks[0].figures
    assert ("all 150" in estimated.name, estimated.value) == (
        True,
        percent(summary.overall.value, 1),
    )
    assert percent(summary.overall.low, 1) in estimated.note
    assert ("the 90" in measured.name, measured.value) == (
        True,
        percent(summary.metrics.accuracy, 1),
    )
