"""From the engine's count of samples to the ids and times that a lab goes by."""

import datetime
from collections.abc import Iterable

from oncodrift.store.entries import Called
from oncodrift.store.queries import Queries


def clock_time(moment: datetime.datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M %Z")


def last_arrival(journal: Queries) -> datetime.datetime | None:
    return next(
        (logged.received for _, logged in journal.at_positions([journal.last_position()])), None
    )


def landmarks(journal: Queries, positions: Iterable[int]) -> dict[int, str]:
    """Which sample stands at each position, and when it came."""
    found = {}
    for position, logged in journal.at_positions(positions):
        if isinstance(entry := logged.entry, Called):
            run = f" (run: {entry.details.run})" if entry.details.run else ""
            named, when = f"{entry.sample_id}{run}", clock_time(logged.received)
            found[position] = f"Sample {position:,} is {named}, received {when}."
    return found
