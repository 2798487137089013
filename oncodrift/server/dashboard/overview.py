"""The first view: the verdict, the state of the service, and accuracy over time."""

from collections.abc import Sequence

from msgspec.structs import replace

from oncodrift.engine.records import Event
from oncodrift.engine.summary import Summary
from oncodrift.evaluation.progressive import ROLLING
from oncodrift.reports.health import headline, latest_onset
from oncodrift.reports.page import Block, Figure, Figures, Headline, Section, Text
from oncodrift.reports.progress import progress_blocks
from oncodrift.reports.stream import called_figure, outstanding_figure
from oncodrift.server.dashboard.timeline import clock_time, landmarks, last_arrival
from oncodrift.server.service import Status
from oncodrift.store.queries import Queries

HOW_TO_START = (
    "Send profiles to POST /v1/profiles or to the Kafka topic, or a whole cohort with "
    "oncodrift publish. This page follows them as they arrive."
)


def service_headline(
    summary: Summary | None, alarms: Sequence[Event], status: Status, journal: Queries
) -> Headline:
    if status.problem:
        return Headline("bad", "The service has a fault", [status.problem])
    if summary is None and status.samples:
        return Headline("neutral", "Catching up", ["The figures are being worked out."])
    found = headline(summary, alarms)
    reasons = list(found.reasons)
    if summary and alarms and f"sample {(onset := latest_onset(summary, alarms)):,}" in found.title:
        words = sum(isinstance(reason, str) for reason in reasons)
        reasons[words:words] = landmarks(journal, [onset]).values()
    if summary and status.samples - summary.samples > ROLLING:
        reasons.append(f"The figures are catching up: they stand at sample {summary.samples:,}.")
    if status.frozen:
        reasons.append("The model is frozen, so it does not adapt to a change.")
    elif status.pinned:
        reasons.append(f"Calls come from version {status.model_version}, after a rollback.")
    return replace(found, reasons=reasons)


def overview_section(
    health: Headline,
    summary: Summary | None,
    alarms: Sequence[Event],
    status: Status,
    journal: Queries,
) -> Section:
    last, trained = last_arrival(journal), journal.totals().reference
    mode = "frozen" if status.frozen else "rolled back" if status.pinned else "learning"
    figures = [
        Figure("Samples", f"{status.samples:,}", f"{trained:,} for training" if trained else ""),
        outstanding_figure(status.samples, status.labels),
        *([called_figure(summary)] if summary else []),
        Figure("Rate", _rate(status.rate), f"last: {clock_time(last)}" if last else ""),
        Figure("Lag", f"{status.lag:,}", "messages waiting"),
        Figure("Model version", str(status.model_version), mode),
    ]
    blocks: list[Block] = [health, Figures(figures)]
    blocks += (
        progress_blocks(summary, alarms) if summary and summary.statuses else [Text(HOW_TO_START)]
    )
    return Section("Overview", blocks)


def _rate(per_second: float) -> str:
    return f"{per_second:,.0f} a second" if per_second >= 1 else f"{60 * per_second:.0f} a minute"
