"""Reading the journal. Any number of readers may run beside the one writer."""

import datetime
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal, TypeVar, get_args

import msgspec
import numpy as np

from oncodrift.arrays import Values
from oncodrift.engine.records import Status
from oncodrift.store.entries import (
    Arrived,
    Counts,
    Entry,
    Held,
    Logged,
    Rejection,
    StoredEvent,
    Version,
)
from oncodrift.store.folder import Folder
from oncodrift.store.packing import Damaged

T = TypeVar("T")

LAST = 2**63 - 1
Only = Literal["", "unlabelled", "disputed", "called", "ambiguous", "unclassified"]
_ONLY = {"": "1", "unlabelled": "label IS NULL", "disputed": "label != top AND NOT reference"} | {
    status: f"status = '{status}' AND NOT reference" for status in get_args(Status)
}
_decode_entry = msgspec.json.Decoder(Entry).decode


class Queries:
    """Each query uses an index. Only a search that finds few samples has to pass over many."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.sql = connection

    def sample(self, sample_id: str) -> Held | None:
        found = self._bodies(Held, "samples WHERE sample_id = ?", sample_id)
        return found[0] if found else None

    def samples(
        self, text: str = "", only: Only = "", before: int = LAST, limit: int = 50
    ) -> list[Held]:
        """The latest first. ``text`` is part of the id, or the whole of another column.

        For the next page, ``before`` is the last one's ``profile.seq``.
        """
        tests, given = ["seq < ?", _ONLY[only]], list[object]([before])
        if text:
            whole = "? COLLATE NOCASE IN (source, run, patient_id, label, top)"
            tests.append(f"(instr(lower(sample_id), lower(?)) OR {whole})")
            given += text, text
        where = f"samples WHERE {' AND '.join(tests)} ORDER BY seq DESC LIMIT ?"
        return self._bodies(Held, where, *given, limit)

    def arrivals(self) -> Iterator[tuple[Held, Arrived]]:
        """Every sample that has its profile, the latest first."""
        before = LAST
        while page := self.samples(before=before, limit=1000):
            for held in page:
                if held.profile:
                    before = held.profile.seq
                    yield held, held.profile

    def at_positions(self, positions: Iterable[int]) -> Iterator[tuple[int, Logged]]:
        """The entry of the sample at each position, the latest first. One pass over an index."""
        step = "SELECT seq FROM samples WHERE seq < ? ORDER BY seq DESC LIMIT 1 OFFSET ?"
        seq, passed = LAST, self.totals().samples + 1
        for position in sorted({p for p in positions if 0 < p < passed}, reverse=True):
            (seq,) = self.sql.execute(step, (seq, passed - position - 1)).fetchone()
            passed = position
            yield position, next(self._logged("seq = ?", seq))

    def values(self, seq: int) -> Values:
        """A profile as it came, in the order of the state's genes."""
        found = self.sql.execute("SELECT checksum, floats FROM profiles WHERE seq = ?", (seq,))
        checksum, floats = found.fetchone() or (None, b"")
        if zlib.crc32(floats) != checksum:
            raise Damaged(f"the journal's entry {seq} is damaged: restore a backup")
        return np.frombuffer(floats, "<f4")

    def history(self, sample_id: str) -> list[Logged]:
        return sorted(self._logged("sample_id = ?", sample_id), key=lambda logged: logged.seq)

    def entries(self, after: int = 0) -> Iterator[Logged]:
        while page := list(self._logged("seq > ? ORDER BY seq LIMIT 1000", after)):
            yield from page
            after = page[-1].seq

    def changes(self, kind: str) -> list[Logged]:
        """The entries of a kind that concerns no one sample, such as ``rollback``."""
        return list(self._logged("sample_id IS NULL AND kind = ? ORDER BY seq", kind))

    def last_erasure(self) -> int:
        return max((logged.seq for logged in self.changes("forget")), default=0)

    def last_seq(self) -> int:
        return self._number("SELECT seq FROM sqlite_sequence WHERE name = 'entries'")

    def events(self, after: int = 0, limit: int = LAST) -> list[StoredEvent]:
        return self._bodies(StoredEvent, "events WHERE id > ? ORDER BY id LIMIT ?", after, limit)

    def latest_events(self, limit: int = 200, kind: str | None = None) -> list[StoredEvent]:
        """The latest first."""
        where, given = ("WHERE kind = ?", [kind]) if kind else ("", [])
        return self._bodies(StoredEvent, f"events {where} ORDER BY id DESC LIMIT ?", *given, limit)

    def event_counts(self) -> dict[str, int]:
        return dict(self.sql.execute("SELECT kind, count(*) FROM events GROUP BY kind"))

    def rejections(self, limit: int = 100) -> list[Rejection]:
        return self._bodies(Rejection, "rejections ORDER BY id DESC LIMIT ?", limit)

    def rejected(self) -> int:
        return self._number("SELECT seq FROM sqlite_sequence WHERE name = 'rejections'")

    def totals(self) -> Counts:
        return next(iter(self.counts("all")), Counts())

    def counts(self, scope: str, limit: int = 200) -> list[Counts]:
        """By ``source`` or by ``run``, the latest to appear first."""
        query = "SELECT * FROM counts WHERE scope = ? ORDER BY rowid DESC LIMIT ?"
        return [Counts(*row[1:]) for row in self.sql.execute(query, (scope, limit))]

    def versions(self) -> list[Version]:
        return self._bodies(Version, "versions ORDER BY version")

    def gene_list(self, digest: str) -> tuple[str, ...] | None:
        found = self._bodies(tuple[str, ...], "gene_lists WHERE hash = ?", digest)
        return found[0] if found else None

    def gene_lists(self) -> int:
        return self._number("SELECT count(*) FROM gene_lists")

    def offsets(self) -> dict[tuple[str, int], tuple[int, int]]:
        """The offset and timestamp of the last record taken from each topic's partition."""
        return {row[:2]: row[2:] for row in self.sql.execute("SELECT * FROM offsets")}

    def unsent(self, after: int, limit: int) -> list[tuple[int, str, str | None, bytes]]:
        query = "SELECT id, topic, key, body FROM outbox WHERE id > ? ORDER BY id LIMIT ?"
        return self.sql.execute(query, (after, limit)).fetchall()

    def backlog(self) -> int:
        """How many answers wait in the outbox."""
        first, last = (f"(SELECT {end}(id) FROM outbox)" for end in ("min", "max"))
        return self._number(f"SELECT {last} - {first} + 1")

    def identity(self) -> str:
        """Tells this state from any other, a restored copy of it included."""
        return str(self.sql.execute("SELECT id FROM identity").fetchone()[0])

    def _number(self, query: str) -> int:
        row = self.sql.execute(query).fetchone()
        return int(row[0] or 0) if row else 0

    def _bodies(self, kind: type[T], rest: str, *given: Any) -> list[T]:
        rows = self.sql.execute(f"SELECT body FROM {rest}", given).fetchall()
        return [msgspec.json.decode(body, type=kind) for (body,) in rows]

    def _logged(self, where: str, *given: Any) -> Iterator[Logged]:
        query = f"SELECT seq, received, body FROM entries WHERE {where}"
        for seq, received, body in self.sql.execute(query, given).fetchall():
            when = datetime.datetime.fromtimestamp(received, datetime.UTC)
            yield Logged(seq, when, _decode_entry(body))


@contextmanager
def explaining(folder: Folder) -> Iterator[None]:
    """Say what SQLite's failures mean to the owner of the folder."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"{folder.journal}: {error}") from error
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise Damaged(f"{folder.journal} is damaged ({error}): restore a backup") from error


@contextmanager
def reading(folder: Folder) -> Iterator[Queries]:
    """A view of the journal as it was last committed, for one thread."""
    address = f"{folder.journal.resolve().as_uri()}?mode=rw"
    with explaining(folder), closing(sqlite3.connect(address, uri=True)) as connection:
        connection.executescript("PRAGMA query_only = ON; BEGIN")
        yield Queries(connection)
