"""From the engine's count of samples to the ids and times that a lab goes by."""

import datetime
from collections.abc import Iterable

from oncodrift.store.entries import Called
from oncodrift.store.queries import LAST, Queries


def clock_time(moment: datetime.datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M %Z")


def last_arrival(journal: Queries) -> datetime.datetime | None:
    latest = journal.samples(limit=1)
    entries = journal.history(latest[0].sample_id) if latest else []
    return next((logged.received for logged in entries if isinstance(logged.entry, Called)), None)


def landmarks(journal: Queries, positions: Iterable[int]) -> dict[int, str]:
    """Which sample stands at each position, and when it came. One pass back over an index."""
    step = "SELECT seq FROM samples WHERE seq < ? ORDER BY seq DESC LIMIT 1 OFFSET ?"
    describe = (
        "SELECT s.sample_id, run, received FROM samples s JOIN entries USING (seq) WHERE seq = ?"
    )
    found, seq, passed = {}, LAST, journal.totals().samples + 1
    for position in sorted({p for p in positions if 0 < p < passed}, reverse=True):
        (seq,) = journal.sql.execute(step, (seq, passed - position - 1)).fetchone()
        passed = position
        sample_id, run, received = journal.sql.execute(describe, (seq,)).fetchone()
        when = clock_time(datetime.datetime.fromtimestamp(received, datetime.UTC))
        named = f"{sample_id} (run: {run})" if run else sample_id
        found[position] = f"Sample {position:,} is {named}, received {when}."
    return found
