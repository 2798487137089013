"""The partitions of the input topics as one stream, in the order of their timestamps."""

import itertools
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

MOST_RECORDS, MOST_BYTES = 2000, 8 * 2**20
CLOCK_TOLERANCE = 60
"""Seconds by which a record may be stamped ahead of this machine's clock and still be believed."""


@dataclass
class PartitionBuffer:
    """A partition's records that are fetched and not yet taken.

    ``position`` is the next offset to fetch, and ``stored`` the next that the journal lacks.
    ``unfetched`` counts the offsets that could be fetched now. A ``blocked`` buffer cannot give
    its first record.
    """

    kind: str
    position: int
    stored: int
    records: deque[Any] = field(default_factory=deque)
    times: deque[int] = field(default_factory=deque)
    size: int = 0
    unfetched: int = 0
    blocked: bool = False

    @property
    def full(self) -> bool:
        return len(self.records) >= MOST_RECORDS or self.size >= MOST_BYTES

    @property
    def awaited(self) -> bool:
        """Whether its turn depends on a record still in the broker: the next, or its witness."""
        return self.unfetched > 0 and len(self.records) < 2 and not self.full

    def add(self, records: list[Any]) -> None:
        """Append records, and work out when each was sent.

        A label that is taken early waits for its profile, but one that is taken late leaves calls
        untrained. So a label or an outcome counts as sent no later than any record behind it, and
        as due at once if it is stamped in the future.
        """
        self.records.extend(records)
        self.size += sum(len(record.value or b"") for record in records)
        self.times.extend(record.timestamp for record in records)
        if self.kind != "profiles":
            future = 1000 * (time.time() + CLOCK_TOLERANCE)
            backwards = itertools.accumulate(reversed(self.times), min)
            self.times = deque(sent if sent < future else 0 for sent in backwards)
            self.times.reverse()

    def drop_first(self) -> None:
        self.times.popleft()
        self.size -= len(self.records.popleft().value or b"")


def earliest(buffers: Iterable[PartitionBuffer]) -> PartitionBuffer | None:
    """The buffer whose record comes next, or None while an earlier one may still be on its way.

    So a backlog is learned in the order in which it was sent, and not a topic at a time.
    """
    ready = []
    for buffer in buffers:
        if buffer.awaited:
            return None
        if buffer.records and not buffer.blocked:
            ready.append(buffer)
    return min(ready, key=lambda buffer: buffer.times[0], default=None)
