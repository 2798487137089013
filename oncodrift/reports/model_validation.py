"""The report of ``validate``: how a locked model did on a labelled cohort."""

from collections import defaultdict
from collections.abc import Sequence

from oncodrift.monitoring.verdict import Tone
from oncodrift.phrases import some
from oncodrift.pretrained.performance import Case
from oncodrift.pretrained.thinning import ASSUMED_READS, Thinned
from oncodrift.pretrained.validation import ValidationSummary
from oncodrift.reports.accuracy import SIDE_BY_SIDE_CLASSES, calibration_chart
from oncodrift.reports.confusion import confusion_chart
from oncodrift.reports.page import (
    Block,
    Cell,
    Chart,
    Columns,
    Figure,
    Figures,
    Headline,
    Section,
    Table,
    Text,
)
from oncodrift.reports.progress import SHARES
from oncodrift.reports.sample import subtype_cell
from oncodrift.reports.style import ALARM, GREY, INK, axes, count_of, percent
from oncodrift.stats.intervals import Estimate

MOST_LISTED = 100
_NO_READS = (
    "Reads were not thinned, since no counts, CPM, TPM or FPKM could be told from the values."
)

Named = Sequence[tuple[str, Case]]
"""Each sample's id and case."""


def validation_sections(summary: ValidationSummary, cases: Named) -> list[Section]:
    return [
        Section("Result", _result(summary), "result"),
        Section("By subtype", _by_subtype(summary), "subtypes"),
        Section("A patient's samples", _agreement(summary, cases), "patients"),
        Section("Fewer reads and genes", _thinning(summary), "thinning"),
        Section("Wrong calls", [_wrong_calls(summary, cases)], "wrong"),
    ]


def verdict(summary: ValidationSummary) -> tuple[Tone, str]:
    """Whether the calls were right as often as the model's level promises."""
    right, level = summary.overall.called_accuracy, percent(summary.model.level)
    if right is None:
        return "bad", "No sample was called"
    if right.high < summary.model.level:
        return "bad", f"Calls are right less often than the {level} that the model aims for"
    if right.low >= summary.model.level:
        return "good", f"Calls are right at least {level} of the time, as the model aims for"
    return "warning", f"These samples cannot tell whether calls are right {level} of the time"


def with_interval(estimate: Estimate | None) -> str:
    if estimate is None:
        return percent(None)
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def learned_note(summary: ValidationSummary) -> str:
    if summary.learned is None:
        return (
            "A model file names no patient, so samples that it learned cannot be left out: "
            "check that these are not among its data."
        )
    if not summary.learned:
        return "The model has learned none of these patients."
    return (
        f"Left out, as the model has learned their patients: {count_of(summary.learned, 'sample')}."
    )


def _figure(name: str, estimate: Estimate | None) -> Figure:
    if estimate is None:
        return Figure(name, percent(None))
    interval = f"95% interval: {percent(estimate.low, 1)} to {percent(estimate.high, 1)}"
    return Figure(name, percent(estimate.value, 1), interval)


def _result(summary: ValidationSummary) -> list[Block]:
    model, overall = summary.model, summary.overall
    reasons = [learned_note(summary)]
    if lacking := [name for name in summary.classes if name not in model.classes]:
        reasons.append(f"The model lacks these classes, so any call is wrong: {some(lacking)}.")
    if untested := [name for name, found in summary.classes.items() if not found.samples]:
        reasons.append(f"No sample tests these classes: {some(untested, 20)}.")
    rates = {name: found.sensitivity for name, found in summary.classes.items()}
    seldom = [name for name in model.classes if (rate := rates[name]) and rate.value < 0.5]
    if seldom:
        reasons.append(
            f"Under half the samples of these classes got their call: {some(seldom, 20)}."
        )
    scored = f"{count_of(summary.samples, 'sample')} of {count_of(summary.patients, 'patient')}"
    if summary.unlabelled:
        scored += f"; {summary.unlabelled:,} more have no label"
    statuses = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.items())
    facts: list[list[Cell]] = [
        ["Model", f"{model.name}, version {model.version}"],
        ["SHA-256", model.hash],
        ["It has", f"{len(model.classes)} classes and {model.genes:,} genes"],
        ["Cohort", ", ".join(summary.cohorts)],
        ["Scored", scored],
        ["Statuses", statuses],
    ]
    facts += [["Caveat", caveat] for caveat in model.caveats]
    figures = [
        _figure("Called", overall.called_share),
        _figure("Calls right", overall.called_accuracy),
        _figure("Most probable subtype right", overall.accuracy),
        Figure("Balanced accuracy", percent(summary.metrics.balanced_accuracy, 1)),
    ]
    note = "Each sample was called by itself, and the model learned nothing from any of them."
    return [
        Headline(*verdict(summary), reasons),
        Figures(figures),
        Table("What was validated", ["Item", "Value"], facts, note),
    ]


def _by_subtype(summary: ValidationSummary) -> list[Block]:
    classes = list(summary.classes)
    rows = [
        [
            subtype_cell(name, classes),
            found.samples,
            *map(with_interval, (found.sensitivity, found.no_call_rate)),
            found.calls,
            *map(with_interval, (found.ppv, found.specificity, found.top_sensitivity)),
        ]
        for name, found in summary.classes.items()
    ]
    columns = ["Subtype", "Samples", "Sensitivity", "No call", "Calls", "PPV", "Specificity"]
    note = (
        "Sensitivity counts a sample with no call as missed. Most probable: the subtype came "
        "first, called or not. PPV depends on this cohort's mix of subtypes. The 95% intervals are "
        "Wilson's, and count each patient once."
    )
    table = Table("Each subtype's calls", [*columns, "Most probable"], rows, note)
    scores = summary.metrics
    charts = [confusion_chart(scores.confusion, classes), calibration_chart(scores)]
    return [table, *charts] if len(classes) > SIDE_BY_SIDE_CLASSES else [table, Columns(charts)]


def _agreement(summary: ValidationSummary, cases: Named) -> list[Block]:
    found = summary.agreement
    if not found.patients:
        return [Text("No patient has two samples here. The sheet's patient_id links them.")]
    figures = [
        _figure(f"One call, of {count_of(found.called_patients, 'patient')}", found.same_call),
        _figure(f"One most probable subtype, of {found.patients:,}", found.same_top),
    ]
    by_patient = defaultdict(list)
    for sample_id, case in cases:
        by_patient[case.patient].append((sample_id, case))
    differing = [own for own in by_patient.values() if len({c.call.top for _, c in own}) > 1]
    rows: list[list[Cell]] = [
        [str(case.patient), *_sample_cells(sample_id, case, summary), case.call.status]
        for own in differing[:MOST_LISTED]
        for sample_id, case in own
    ]
    text = "Calls are compared among patients with at least two called samples."
    columns = ["Patient", "Sample", "Label", "Most probable", "Confidence", "Status"]
    table = Table("Patients whose samples differ", columns, rows, _cut_short(len(differing)))
    return [Figures(figures), Text(text), *([table] if rows else [])]


def _thinning(summary: ValidationSummary) -> list[Block]:
    notes = {
        "reads": "Each read was kept by chance.",
        "genes": "Each sample kept a random share of the model's genes that it has.",
    }
    if summary.reads_assumed:
        notes["reads"] = (
            f"Normalised values do not tell their depth, so reads were drawn from them as if a "
            f"whole sample had {ASSUMED_READS // 10**6} million, whatever the genes' lengths."
        )
    parts = {what: [row for row in summary.thinning if row.what == what] for what in notes}
    blocks: list[Block] = [
        Columns([_thinning_chart(rows, notes[what]) for what, rows in parts.items() if rows]),
        *(_thinning_table(rows) for rows in parts.values() if rows),
    ]
    if not parts["reads"]:
        blocks.append(Text(_NO_READS))
    return blocks


def _thinning_chart(rows: Sequence[Thinned], note: str) -> Chart:
    lines = {
        "Calls right": ([row.called_accuracy for row in rows], INK, "solid"),
        "Most probable right": ([row.accuracy for row in rows], GREY, "dash"),
        "Called": ([row.called_share for row in rows], ALARM, "solid"),
    }
    kept, what = [row.share for row in rows], rows[0].what
    traces = [
        {
            "name": name,
            "x": kept,
            "y": [estimate and round(estimate.value, 3) for estimate in estimates],
            "mode": "lines+markers",
            "line": {"color": colour, "dash": dash},
            "cliponaxis": False,
        }
        for name, (estimates, colour, dash) in lines.items()
    ]
    ticks = {"tickvals": kept, "ticktext": list(map(percent, kept))}
    xaxis = {"type": "log", "autorange": "reversed", **ticks}
    layout = axes(f"{what.title()} kept", "Share of samples", xaxis=xaxis, yaxis=SHARES)
    return Chart(f"Fewer {what}", traces, layout, note, keyed=True)


def _thinning_table(rows: Sequence[Thinned]) -> Table:
    what = rows[0].what
    columns = ["Kept", f"Median {what}", "Called", "Calls right", "Most probable right"]
    cells: list[list[Cell]] = [
        [
            percent(row.share),
            f"{row.left:,}",
            *map(with_interval, (row.called_share, row.called_accuracy, row.accuracy)),
            *(percent(rate.value if rate else None) for rate in (row.same_top, row.changed_call)),
        ]
        for row in rows
    ]
    note = (
        "Same: the most probable subtype is the whole sample's. Call changed: both are called, "
        "as different subtypes."
    )
    caption = f"{count_of(rows[0].samples, 'sample')} with fewer {what}"
    return Table(caption, [*columns, "Same", "Call changed"], cells, note)


def _wrong_calls(summary: ValidationSummary, cases: Named) -> Block:
    wrong = [(name, case) for name, case in cases if case.label and case.called and not case.right]
    if not wrong:
        return Text("No called sample disagrees with its label.")
    wrong.sort(key=lambda named: -(named[1].call.confidence or 0))
    rows = [_sample_cells(sample_id, case, summary) for sample_id, case in wrong[:MOST_LISTED]]
    columns = ["Sample", "Label", "Call", "Confidence"]
    return Table(
        "Called against their labels, the surest first", columns, rows, _cut_short(len(wrong))
    )


def _sample_cells(sample_id: str, case: Case, summary: ValidationSummary) -> list[Cell]:
    classes = list(summary.classes)
    names = (name and subtype_cell(name, classes) for name in (case.label, case.call.top))
    return [sample_id, *names, percent(case.call.confidence)]


def _cut_short(count: int) -> str:
    if count <= MOST_LISTED:
        return ""
    return f"The first {MOST_LISTED} of {count:,}. predictions.csv has every sample."
