"""The report on a stream. The dashboard shows the same sections, one at a time."""

from collections.abc import Sequence
from pathlib import Path

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.reports.accuracy import accuracy_section, source_section
from oncodrift.reports.alarms import alarm_section
from oncodrift.reports.health import headline
from oncodrift.reports.members import member_section
from oncodrift.reports.page import Figure, Figures, Section, write_report
from oncodrift.reports.panel import gene_section
from oncodrift.reports.progress import progress_blocks
from oncodrift.reports.style import percent
from oncodrift.reports.survival import survival_section


def write_stream_report(path: Path, summary: Summary, events: Sequence[Event]) -> None:
    write_report(path, "oncodrift stream report", stream_sections(summary, events))


def stream_sections(summary: Summary, events: Sequence[Event]) -> list[Section]:
    overview = [headline(summary, events), _figures(summary), *progress_blocks(summary, events)]
    return [
        Section("Overview", overview, "overview"),
        alarm_section(events, summary.classes),
        accuracy_section(summary, events),
        source_section(summary),
        gene_section(summary),
        member_section(summary),
        survival_section(summary.survival),
    ]


def called_figure(summary: Summary) -> Figure:
    calls, right = sum(summary.statuses.values()), summary.metrics.called_accuracy
    share = summary.statuses.get("called", 0) / calls if calls else None
    return Figure(
        "Given a call", percent(share), "" if right is None else f"{percent(right)} of calls right"
    )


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
            Figure("Balanced accuracy", balanced, "since the start"),
            called_figure(summary),
            Figure(
                "Model version", str(summary.model_version), f"{summary.settings.preset} preset"
            ),
        ]
    )
