"""What a state keeps about Kafka: how far it has read, what it missed, and what it has to send."""

import datetime
import sqlite3
import time
from typing import NamedTuple

import msgspec
from msgspec import Struct

TABLES = (
    "topic_ids (topic TEXT PRIMARY KEY, id TEXT NOT NULL)",
    "gaps (found REAL NOT NULL, topic TEXT NOT NULL, topic_id TEXT NOT NULL,"
    " partition INTEGER, first INTEGER, last INTEGER)",
    "published (topic_id TEXT NOT NULL, body BLOB NOT NULL)",
)
"""A service adds these when it first opens a state. The journal has the others from its start."""


class Taken(NamedTuple):
    """The last offset dealt with in a partition. ``timestamp`` is 0 if it held no message."""

    offset: int
    timestamp: int


class Unsent(NamedTuple):
    """An answer in the outbox. ``topic`` lacks the prefix."""

    id: int
    topic: str
    key: str | None
    body: bytes


class Gap(Struct, frozen=True, kw_only=True):
    """Offsets ``first`` to ``last``, which Kafka deleted before they were read.

    With no ``partition``, the whole topic was replaced, and what it lost cannot be known.
    """

    found: datetime.datetime
    topic: str
    partition: int | None = None
    first: int | None = None
    last: int | None = None


class GapTotals(NamedTuple):
    """How many gaps there are, the offsets in them, and the Unix time of the latest."""

    gaps: int = 0
    lost: int = 0
    latest: float = 0.0


class Published(Struct, frozen=True):
    """What a state knows of the calls topic.

    It has accounted for each partition up to ``ends``. The ``foreign`` stretches, each a
    partition with its start and end, hold calls that it has no record of having made.
    """

    ends: dict[int, int] = {}
    foreign: list[tuple[int, int, int]] = []


class Topics:
    """The journal's tables about Kafka. Changes belong inside a transaction of the journal."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection

    def add_tables(self) -> None:
        for table in TABLES:
            self._sql.execute(f"CREATE TABLE IF NOT EXISTS {table}")

    def identities(self) -> list[str]:
        """The id that the state was made with, and then a new one for each restore."""
        return [row[0] for row in self._sql.execute("SELECT id FROM identity ORDER BY rowid")]

    def has_used_kafka(self) -> bool:
        """Whether it has ever read a record or published an answer."""
        query = """
            SELECT EXISTS (SELECT 1 FROM offsets) OR EXISTS (
                SELECT 1 FROM sqlite_sequence WHERE name = 'outbox' AND seq > 0
                AND NOT EXISTS (SELECT 1 FROM outbox WHERE id = 1)
            )"""
        return bool(self._sql.execute(query).fetchone()[0])

    def topic_id(self, topic: str) -> str | None:
        """Kafka's id of the topic that the offsets belong to. Release 0.2.0 kept none."""
        row = self._sql.execute("SELECT id FROM topic_ids WHERE topic = ?", (topic,)).fetchone()
        return row[0] if row else None

    def set_topic_id(self, topic: str, topic_id: str) -> None:
        self._sql.execute("REPLACE INTO topic_ids VALUES (?, ?)", (topic, topic_id))

    def taken(self, topic: str) -> dict[int, Taken]:
        """By partition."""
        query = "SELECT partition, last, timestamp FROM offsets WHERE topic = ?"
        return {row[0]: Taken(*row[1:]) for row in self._sql.execute(query, (topic,))}

    def set_taken(self, topic: str, partition: int, taken: Taken) -> None:
        self._sql.execute("REPLACE INTO offsets VALUES (?, ?, ?, ?)", (topic, partition, *taken))

    def clear_taken(self, topic: str) -> None:
        self._sql.execute("DELETE FROM offsets WHERE topic = ?", (topic,))

    def add_gap(self, topic: str, partition: int | None = None, lost: range | None = None) -> None:
        first, last = (lost[0], lost[-1]) if lost else (None, None)
        row = time.time(), topic, self.topic_id(topic) or "", partition, first, last
        self._sql.execute("INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?)", row)

    def unreported(self, topic: str, partition: int, lost: range) -> list[range]:
        """The parts of ``lost`` that are in no gap yet."""
        query = """
            SELECT first, last + 1 FROM gaps WHERE topic = ? AND topic_id = ? AND partition = ?
            AND last >= ? AND first < ? ORDER BY first"""
        given = topic, self.topic_id(topic) or "", partition, lost.start, lost.stop
        parts, start = [], lost.start
        for first, end in self._sql.execute(query, given):
            parts.append(range(start, first))
            start = max(start, end)
        return [part for part in (*parts, range(start, lost.stop)) if part]

    def gaps(self, limit: int) -> list[Gap]:
        """The latest first."""
        query = "SELECT found, topic, partition, first, last FROM gaps ORDER BY rowid DESC LIMIT ?"
        return [
            Gap(
                found=datetime.datetime.fromtimestamp(found, datetime.UTC),
                topic=topic,
                partition=partition,
                first=first,
                last=last,
            )
            for found, topic, partition, first, last in self._sql.execute(query, (limit,))
        ]

    def gap_totals(self) -> GapTotals:
        query = "SELECT count(*), ifnull(sum(last - first + 1), 0), ifnull(max(found), 0) FROM gaps"
        return GapTotals(*self._sql.execute(query).fetchone())

    def unsent(self, after: int, limit: int) -> list[Unsent]:
        query = "SELECT id, topic, key, body FROM outbox WHERE id > ? ORDER BY id LIMIT ?"
        return [Unsent(*row) for row in self._sql.execute(query, (after, limit))]

    def unsent_calls(self, after: int) -> set[str]:
        """The samples whose calls are in the outbox."""
        query = "SELECT key FROM outbox WHERE id > ? AND topic = 'calls'"
        return {row[0] for row in self._sql.execute(query, (after,))}

    def backlog(self) -> int:
        """How many answers wait in the outbox, counting those erased from among them."""
        query = "SELECT (SELECT max(id) FROM outbox) - (SELECT min(id) FROM outbox) + 1"
        return int(self._sql.execute(query).fetchone()[0] or 0)

    def published(self, topic_id: str) -> Published:
        query = "SELECT body FROM published WHERE topic_id = ?"
        row = self._sql.execute(query, (topic_id,)).fetchone()
        return msgspec.json.decode(row[0], type=Published) if row else Published()

    def note_sent(self, until: int, topic_id: str, published: Published) -> None:
        """Drop the answers that Kafka has, and remember where they end."""
        self._sql.execute("DELETE FROM outbox WHERE id <= ?", (until,))
        self._sql.execute("DELETE FROM published")
        row = topic_id, msgspec.json.encode(published)
        self._sql.execute("INSERT INTO published VALUES (?, ?)", row)
