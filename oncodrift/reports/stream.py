"""The report on a stream. The dashboard shows the same sections, one at a time."""

from collections.abc import Sequence

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.reports.accuracy import accuracy_section
from oncodrift.reports.alarm_list import alarm_section
from oncodrift.reports.controls import failure_blocks, gate_blocks, levey_jennings
from oncodrift.reports.headline import verdict_blocks
from oncodrift.reports.incident_list import incident_section
from oncodrift.reports.members import member_section
from oncodrift.reports.page import Block, Figure, Figures, Headline, Link, Section, Table
from oncodrift.reports.panel import gene_section
from oncodrift.reports.progress import progress_blocks
from oncodrift.reports.review import REASON_NAMES
from oncodrift.reports.source_health import source_section
from oncodrift.reports.style import count_of, percent, sentence
from oncodrift.reports.survival import survival_section
from oncodrift.store.entries import StoredSample

SHOWN_FLAGGED = 200


def stream_sections(
    summary: Summary,
    events: Sequence[Event],
    listed: Sequence[StoredSample] = (),
    controls: Sequence[Sequence[StoredSample]] = (),
) -> list[Section]:
    """``listed`` are the samples to review, and ``controls`` has a series for each material."""
    health = summary.health
    overview = verdict_blocks(health.verdict, health)
    flagged = [sample for sample in listed if sample.flags]
    checks = [*_flag_blocks(flagged), *failure_blocks(events), *map(levey_jennings, controls)]
    checks += gate_blocks(events)
    if flagged:
        count = count_of(len(flagged), "sample")
        overview.insert(
            0, Headline("bad", f"Flagged: {count}", [Link("See which, and why", "checks")])
        )
    overview += [_figures(summary), *progress_blocks(summary, events)]
    return [
        Section("Overview", overview, "overview"),
        *([Section("Controls and flags", checks, "checks")] if checks else []),
        source_section(summary),
        incident_section(health),
        alarm_section(events, summary.classes, health.incidents),
        accuracy_section(summary, events),
        gene_section(summary),
        member_section(summary),
        survival_section(summary.survival),
    ]


def _flag_blocks(flagged: Sequence[StoredSample]) -> list[Block]:
    rows = [
        [sample.sample_id, REASON_NAMES[each.flag], sentence(each.reason)]
        for sample in flagged[:SHOWN_FLAGGED]
        for each in sample.flags
    ]
    note = f"These are the first {SHOWN_FLAGGED}." if len(flagged) > SHOWN_FLAGGED else ""
    return [Table("Flagged samples", ["Sample", "Flag", "Evidence"], rows, note)] if rows else []


def called_figure(summary: Summary) -> Figure:
    calls, right = sum(summary.statuses.values()), summary.metrics.called_accuracy
    share = summary.statuses.get("called", 0) / calls if calls else None
    note = "since the start" + ("" if right is None else f"; {percent(right)} of them right")
    return Figure("Given a call", percent(share), note)


def overall_figures(summary: Summary) -> list[Figure]:
    """The accuracy of all calls. It is an estimate while any of them lacks its label."""
    if (overall := summary.overall) is None or summary.health.verdict.state == "warming_up":
        return []
    if overall.low == overall.high:
        return [Figure("Accuracy", percent(overall.value), "measured on all samples")]
    interval = f"{percent(overall.low)} to {percent(overall.high)}"
    return [Figure("Estimated accuracy", percent(overall.value), f"all samples: {interval}")]


def outstanding_figure(samples: int, labels: int) -> Figure:
    return Figure("Labels outstanding", f"{samples - labels:,}", f"{labels:,} received")


def _figures(summary: Summary) -> Figures:
    calls, scores = sum(summary.statuses.values()), summary.metrics
    balanced = percent(scores.balanced_accuracy if scores.labels else None, 1)
    reference = summary.samples - calls
    return Figures(
        [
            Figure(
                "Samples", f"{calls:,}", f"after {reference:,} for training" if reference else ""
            ),
            outstanding_figure(calls, scores.labels),
            Figure("Balanced accuracy", balanced, "of the labelled samples"),
            *overall_figures(summary),
            called_figure(summary),
            Figure(
                "Model version", str(summary.model_version), f"{summary.settings.preset} preset"
            ),
        ]
    )
