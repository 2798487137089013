"""Reading the journal. Any number of readers may run beside the one writer."""

import datetime
import functools
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import msgspec
import numpy as np

from oncodrift.arrays import Values
from oncodrift.engine.records import Event
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.store.entries import (
    Counts,
    Entry,
    Logged,
    Rejection,
    StoredEvent,
    StoredProfile,
    StoredSample,
    Version,
)
from oncodrift.store.issued import SampleRow
from oncodrift.store.migration import CUT_TO_THE_MODEL, connect_upgraded
from oncodrift.store.packing import Damaged
from oncodrift.store.reasons import BITS
from oncodrift.store.state_files import StateFiles

T = TypeVar("T")

LAST = 2**63 - 1
KEPT_GENE_LISTS = 16
STORAGE_FAILURES = (sqlite3.Error, OSError, MemoryError)
"""What a full disk or memory raises. It is no fault of the message in hand."""

_decode_entry = msgspec.json.Decoder(Entry).decode


class Queries:
    """A view of the journal. No query's cost grows with the number of samples."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.sql = connection
        self._cached_genes = functools.lru_cache(KEPT_GENE_LISTS)(self._read_sent_genes)

    def sample(self, sample_id: str) -> StoredSample | None:
        found = self._samples_where("sample_id = ?", sample_id)
        found = found or self._standards_where("sample_id = ?", sample_id)
        return found[0] if found else None

    def samples(self, before: int = LAST, limit: int = 50) -> list[StoredSample]:
        """A page of samples, the latest first. The next is ``before`` the last ``profile.seq``."""
        return self._samples_where("seq < ? ORDER BY seq DESC LIMIT ?", before, limit)

    def samples_of_run(self, source: str, run: str, limit: int = LAST) -> list[StoredSample]:
        """A run's samples without its controls, in their order of arrival."""
        return self._samples_where(
            "source = ? AND run = ? ORDER BY seq LIMIT ?", source, run, limit
        )

    def samples_of_patient(self, patient_id: str, limit: int = 50) -> list[StoredSample]:
        """A patient's latest samples from any source, in their order of arrival."""
        where = "patient_id = ? ORDER BY seq DESC LIMIT ?"
        return self._samples_where(where, patient_id, limit)[::-1]

    def sample_entered(self, seq: int) -> StoredSample | None:
        """The sample that an entry is about, unless it has been erased."""
        found = self.sql.execute("SELECT sample_id FROM entries WHERE seq = ?", (seq,)).fetchone()
        return self.sample(found[0]) if found else None

    def linked_samples(self) -> list[StoredSample]:
        """Those that may name another sample. This reads every row, as only an erasure needs to."""
        where, keys = "instr(body, ?) OR instr(body, ?)", (b'"other":', b'"copy_of":')
        return self._samples_where(where, *keys) + self._standards_where(where, *keys)

    def sketches(self, limit: int) -> Iterator[tuple[int, str, float | None, bytes]]:
        """The latest profiles' entries, sources, spacings and sketches, in their order."""
        first = self._number("SELECT seq FROM sketches ORDER BY seq DESC LIMIT 1 OFFSET ?", limit)
        return self.sql.execute(
            "SELECT * FROM sketches WHERE seq > ? AND source NOT NULL", (first,)
        )

    def controls_of_run(self, source: str, run: str, outcome: str = "%") -> list[StoredSample]:
        where = "source = ? AND run = ? AND outcome LIKE ? ORDER BY +seq"
        return self._standards_where(where, source, run, outcome)

    def baseline(self, source: str, material: str, runs: int) -> list[StoredSample]:
        """A source's first controls of one material that did not fail."""
        where = "source = ? AND material = ? AND outcome != 'failed' ORDER BY seq LIMIT ?"
        return self._standards_where(where, source, material, runs)

    def good_controls(self, until: int, limit: int) -> list[StoredSample]:
        """Of each source and material, the latest control that had passed by an entry."""
        latest = (
            "SELECT max(seq) FROM standards WHERE outcome = 'passed' AND seq <= ? "
            "GROUP BY source, material"
        )
        return self._standards_where(f"seq IN ({latest}) ORDER BY seq DESC LIMIT ?", until, limit)

    def control_series(self, source: str, material: str, limit: int = 100) -> list[StoredSample]:
        """A source's latest controls of one material, in their order of arrival."""
        where = "source = ? AND material = ? ORDER BY seq DESC LIMIT ?"
        return self._standards_where(where, source, material, limit)[::-1]

    def controls_around(
        self, control: StoredProfile, earlier: int, later: int
    ) -> list[StoredSample]:
        """A control among so many earlier and later runs of its material, in their order."""
        where = "source = ? AND material = ? AND seq"
        place = control.details.source, control.details.control, control.seq
        before = self._standards_where(f"{where} < ? ORDER BY seq DESC LIMIT ?", *place, earlier)
        after = self._standards_where(f"{where} >= ? ORDER BY seq LIMIT ?", *place, later + 1)
        return before[::-1] + after

    def materials(self) -> list[tuple[str, str]]:
        """Each source with each control material that it has run."""
        query = "SELECT DISTINCT source, material FROM standards WHERE material IS NOT NULL"
        return sorted(self.sql.execute(query))

    def doubted(self) -> list[StoredSample]:
        """The samples whose labels are doubtful, whether or not they have been reviewed."""
        bits = BITS["doubtful"] | BITS["reviewed"]
        marks = f"SELECT marks FROM mark_counts WHERE marks & {bits}"
        found = self._samples_where(f"marks IN ({marks})")
        return [sample for sample in found if sample.doubtful]

    def arrivals(self) -> Iterator[tuple[StoredSample, StoredProfile]]:
        """Every sample that has its profile, the latest first."""
        before = LAST
        while page := self.samples(before=before, limit=1000):
            for sample in page:
                if sample.profile:
                    before = sample.profile.seq
                    yield sample, sample.profile

    def at_positions(self, positions: Iterable[int]) -> Iterator[tuple[int, Logged]]:
        """The entry of the sample at each position, the latest first. An erased one has none."""
        where = "seq = (SELECT seq FROM samples WHERE position = ?)"
        for position in sorted(set(positions), reverse=True):
            for logged in self._logged(where, position):
                yield position, logged

    def sample_ids_at(self, positions: Iterable[int]) -> list[str]:
        """The samples at those positions, the earliest first. An erased one is left out."""
        query = "SELECT sample_id FROM samples WHERE position IN (SELECT value FROM json_each(?))"
        listed = msgspec.json.encode(list(positions)).decode()
        return [name for (name,) in self.sql.execute(f"{query} ORDER BY position", (listed,))]

    def samples_at(self, positions: Iterable[int]) -> list[StoredSample]:
        return [sample for name in self.sample_ids_at(positions) if (sample := self.sample(name))]

    def last_position(self) -> int:
        """The position of the latest sample that is held."""
        return self._number("SELECT max(position) FROM samples")

    def sent(self, seq: int) -> tuple[tuple[str, ...], Values]:
        """A profile as it came: its gene ids and their values."""
        query = "SELECT checksum, floats, genes FROM profiles WHERE seq = ?"
        checksum, floats, genes = self.sql.execute(query, (seq,)).fetchone() or (None, b"", "")
        if zlib.crc32(floats) != checksum or not genes:
            raise Damaged(f"the journal's entry {seq} is damaged: restore a backup")
        return self._sent_genes(genes), np.frombuffer(floats, "<f4")

    def is_cut(self, seq: int) -> bool:
        """Whether a profile was stored in format 1, and so has only the genes of its model."""
        query = "SELECT genes = ? FROM profiles WHERE seq = ?"
        return bool(self._number(query, CUT_TO_THE_MODEL, seq))

    def values(self, seq: int, index: GeneIndex) -> Values:
        """A profile's values in the order of a model's genes, with NaN for those that it lacks."""
        return index.arrange(*self.sent(seq))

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
        return self._events("WHERE id > ? ORDER BY id LIMIT ?", after, limit)

    def latest_events(self, limit: int = 200, kind: str | None = None) -> list[StoredEvent]:
        """The latest first."""
        where, given = ("WHERE kind = ?", [kind]) if kind else ("", [])
        return self._events(f"{where} ORDER BY id DESC LIMIT ?", *given, limit)

    def events_of(self, kinds: Iterable[str], limit: int) -> list[Event]:
        """The latest ``limit`` of each kind, in the order in which they were raised."""
        found = [event for kind in kinds for event in self.latest_events(limit, kind)]
        return [event.plain() for event in sorted(found, key=lambda event: event.id)]

    def event_counts(self) -> dict[str, int]:
        return dict(self.sql.execute("SELECT kind, count(*) FROM events GROUP BY kind"))

    def calls_issued(self) -> dict[str, int]:
        """How many calls have had each status, outside a reference. Erasure lowers none."""
        return dict(self.sql.execute("SELECT status, count FROM calls_issued"))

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

    def identity(self) -> str:
        """The id that tells this state from any other, a restored copy of it included."""
        return str(self.sql.execute("SELECT id FROM identity ORDER BY rowid DESC").fetchone()[0])

    def _sent_genes(self, digest: str) -> tuple[str, ...]:
        return self._cached_genes(digest)

    def _read_sent_genes(self, digest: str) -> tuple[str, ...]:
        if not (found := self._bodies(tuple[str, ...], "sent_genes WHERE hash = ?", digest)):
            raise Damaged("the journal has lost the gene ids of a profile: restore a backup")
        return found[0]

    def _events(self, rest: str, *given: Any) -> list[StoredEvent]:
        """Evidence is stored with positions and read with ids, so it names no erased sample."""
        events = self._bodies(StoredEvent, f"events {rest}", *given)
        for facts in (event.evidence for event in events if "positions" in event.evidence):
            facts["samples"] = self.sample_ids_at(facts["positions"])
        return events

    def _samples_where(self, where: str, *given: Any) -> list[StoredSample]:
        return [row.sample() for row in self._bodies(SampleRow, f"samples WHERE {where}", *given)]

    def _standards_where(self, where: str, *given: Any) -> list[StoredSample]:
        return [row.sample() for row in self._bodies(SampleRow, f"standards WHERE {where}", *given)]

    def _number(self, query: str, *given: Any) -> int:
        row = self.sql.execute(query, given).fetchone()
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
def explaining(folder: StateFiles) -> Iterator[None]:
    """Say what SQLite's failures mean to the owner of the folder."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"{folder.journal}: {error}") from error
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise Damaged(f"{folder.journal} is damaged ({error}): restore a backup") from error


@contextmanager
def reading(folder: StateFiles) -> Iterator[Queries]:
    """A view of the journal as it was last committed, for one thread."""
    with explaining(folder), closing(connect_upgraded(folder)) as connection:
        connection.executescript("PRAGMA query_only = ON; BEGIN")
        yield Queries(connection)
