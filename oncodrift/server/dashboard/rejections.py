"""The latest messages that were refused, with their causes."""

from oncodrift.reports.page import Cell, Section, Table, Text
from oncodrift.reports.style import count_of, sentence
from oncodrift.server.dashboard.timeline import clock_time
from oncodrift.store.queries import Queries

SHOWN_REJECTIONS = 100


def rejection_section(journal: Queries) -> Section:
    rows: list[list[Cell]] = [
        [
            sentence(found.cause),
            found.sample_id,
            clock_time(found.received),
            found.via
            if found.offset is None
            else f"{found.via}, partition {found.partition}, offset {found.offset}",
        ]
        for found in journal.rejections(SHOWN_REJECTIONS)
    ]
    if not rows:
        return Section("Rejected messages", [Text("No message has been rejected.")])
    caption = f"The latest {len(rows)} of {count_of(journal.rejected(), 'message')}"
    note = "A rejected message is neither stored nor learned. Mend it and send it again."
    return Section(
        "Rejected messages", [Table(caption, ["Cause", "Sample", "Time", "Came by"], rows, note)]
    )
