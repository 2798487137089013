"""Each source as it is doing now, and its accuracy since the start."""

from collections.abc import Callable

from oncodrift.engine.summary import Summary
from oncodrift.monitoring.incidents import Incident, IncidentKind
from oncodrift.monitoring.verdict import SOURCE_LATELY, Health, tone_of
from oncodrift.reports.incident_list import incident_place
from oncodrift.reports.page import Block, Cell, Link, Section, Table, Text
from oncodrift.reports.style import percent, sentence

TROUBLES: dict[IncidentKind, str] = {
    "labels": "Labels contradict calls",
    "no_calls": "Gets no calls",
    "shift": "Shifted",
}


def _plain_name(source: str) -> Cell:
    return source or "(unnamed)"


def source_section(summary: Summary) -> Section:
    blocks = [*recent_blocks(summary.health), lifetime_table(summary)]
    return Section("Sources", blocks if summary.sources else [Text("None has sent.")], "sources")


def recent_table(health: Health, name_cell: Callable[[str], Cell] = _plain_name) -> Table:
    """Each source's state and recent figures. The sources in trouble come first."""
    troubles: dict[str | None, Incident] = {}
    for incident in health.incidents:
        if incident.ended is None and incident.source in health.sources:
            troubles.setdefault(incident.source, incident)
    rows: list[list[Cell]] = []
    for name in dict.fromkeys([*troubles, *health.sources]):
        source, state = health.sources[name or ""], "No incident of its own"
        trouble = troubles.get(name)
        link = trouble and Link(
            TROUBLES[trouble.kind], incident_place(trouble.number), tone_of(trouble)
        )
        shares = source.called, source.unclassified, source.usable, source.coverage
        right = f"{percent(source.accuracy)} of {source.labels}" if source.labels else percent(None)
        rows.append([name_cell(name or ""), link or state, *map(percent, shares), right])
    columns = ["Source", "State", "Called", "Unclassified", "Usable", "Coverage", "Labels agree"]
    note = (
        f"Of each source's last {SOURCE_LATELY} samples, labelled or not, and its last "
        f"{SOURCE_LATELY} labels. An unusable sample's label is kept, and not learned."
    )
    return Table("Each source lately", columns, rows, note)


def recent_blocks(health: Health, name_cell: Callable[[str], Cell] = _plain_name) -> list[Block]:
    """The recent figures, and for each source that misses many calls, why and what would help."""
    rows = [
        [
            name_cell(name),
            f"{source.refused} of {source.samples}",
            sentence(source.reason),
            source.remedy,
        ]
        for name, source in sorted(health.sources.items(), key=lambda pair: pair[1].called)
        if source.reason
    ]
    columns = ["Source", "Samples", "Commonest reason", "Next step"]
    reasons = [Table("Why samples got no call lately", columns, rows)] if rows else []
    return [recent_table(health, name_cell), *reasons] if health.sources else []


def lifetime_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = []
    for name, source in summary.sources.items():
        scores = source.metrics
        shares = (scores.balanced_accuracy, scores.accuracy)
        rows.append(
            [
                _plain_name(name),
                source.first_position,
                scores.labels,
                *(percent(share if scores.labels else None) for share in shares),
                "; ".join(f"{position:,}" for position in source.shifts[-5:]) or "never",
            ]
        )
    columns = ["Source", "First sample", "Labels scored", "Balanced accuracy", "Accuracy"]
    return Table("Accuracy since the start", [*columns, "Last shifted at sample"], rows)
