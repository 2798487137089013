"""The first view: the verdict, the state of the service and its sources, and accuracy over time."""

from collections.abc import Iterator, Sequence

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.evaluation.progressive import ROLLING
from oncodrift.reports.headline import verdict_blocks
from oncodrift.reports.page import Figure, Figures, Section, Text
from oncodrift.reports.progress import progress_blocks
from oncodrift.reports.source_health import recent_table
from oncodrift.reports.stream import called_figure, outstanding_figure, overall_figures
from oncodrift.reports.style import count_of
from oncodrift.server.dashboard.run_view import lab_warnings
from oncodrift.server.dashboard.source_view import samples_link
from oncodrift.server.dashboard.timeline import clock_time, landmarks, last_arrival
from oncodrift.server.service import ServiceStatus
from oncodrift.store.browsing import list_sizes
from oncodrift.store.queries import Queries

HOW_TO_START = (
    "Send profiles to POST /v1/profiles or to the Kafka topic, or a whole cohort with "
    "oncodrift publish. This page follows them as they arrive."
)


def overview_section(
    summary: Summary | None, alarms: Sequence[Event], status: ServiceStatus, journal: Queries
) -> Section:
    """The overview.

    The verdict is that of the status. The figures under it may be a moment older.
    """
    health = summary.health if summary else None
    onset = landmarks(journal, [status.health.began or 0])
    blocks = lab_warnings(journal, held=status.held)
    blocks += verdict_blocks(status.health, health, onset, *_remarks(summary, status))
    blocks.append(_figures(summary, status, journal))
    if health and len(health.sources) > 1:
        blocks.append(recent_table(health, samples_link))
    if summary and summary.statuses:
        blocks += progress_blocks(summary, alarms)
    elif status.health.state == "waiting":
        blocks.append(Text(HOW_TO_START))
    return Section("Overview", blocks)


def _remarks(summary: Summary | None, status: ServiceStatus) -> Iterator[str]:
    if status.samples - (worked_out := summary.samples if summary else 0) > ROLLING:
        yield f"The figures below are catching up: they stand at sample {worked_out:,}."
    if status.rebuilding:
        yield "A sample was erased, and the model is being rebuilt without it."
    if status.lost:
        yield f"Kafka deleted {count_of(status.lost, 'message')} unread: see Rejected."
    if status.frozen and "frozen" not in status.health.remedy:
        yield "The model is frozen, so it does not adapt to a change."
    elif status.pinned:
        yield f"Calls come from version {status.model_version}, after a rollback."


def _figures(summary: Summary | None, status: ServiceStatus, journal: Queries) -> Figures:
    last, trained = last_arrival(journal), journal.totals().reference
    modes = {"frozen": status.frozen, "rolled back": status.pinned, "held at the gate": status.held}
    mode = next((name for name, holds in modes.items() if holds), "learning")
    return Figures(
        [
            Figure(
                "Samples", f"{status.samples:,}", f"{trained:,} for training" if trained else ""
            ),
            outstanding_figure(status.samples, status.labels),
            *([*overall_figures(summary), called_figure(summary)] if summary else []),
            Figure("To review", f"{list_sizes(journal)['review']:,}"),
            Figure("Rate", _rate(status.rate), f"last: {clock_time(last)}" if last else ""),
            Figure("Lag", f"{status.lag:,}", "messages waiting"),
            Figure("Model version", str(status.model_version), mode),
        ]
    )


def _rate(per_second: float) -> str:
    return f"{per_second:,.0f} / s" if per_second >= 1 else f"{60 * per_second:.0f} / min"
