"""Writing the journal. What one transaction holds is stored whole or not at all."""

import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.json import encode

from oncodrift.arrays import Values
from oncodrift.engine.records import Event
from oncodrift.store.entries import Entry, Held, Rejection, StoredEvent, Version
from oncodrift.store.queries import Queries
from oncodrift.store.schema import FOR_QUERIES, TABLES

KEPT_REJECTIONS = 1000
SPARE_BYTES = 2**20

_COLUMNS = "seq, reference, source, run, patient_id, status, top, distance, label, body"
_PLACES = ", ".join(f"?{place}" for place in range(2, 12))
_SAVE_SAMPLE = (
    f"INSERT INTO samples (sample_id, {_COLUMNS}) VALUES (?1, {_PLACES}) "
    f"ON CONFLICT DO UPDATE SET ({_COLUMNS}) = ({_PLACES})"
)


class Journal(Queries):
    """One thread at a time may use it."""

    def __init__(self, file: Path | str, schema: str = TABLES + FOR_QUERIES) -> None:
        super().__init__(
            sqlite3.connect(file, timeout=30, isolation_level=None, check_same_thread=False)
        )
        try:
            # FULL syncs the log at each commit. Secure deletion overwrites what is erased.
            self.sql.executescript(
                "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
                "PRAGMA journal_size_limit = 67108864"
            )
            if not self._number("SELECT count(*) FROM sqlite_master"):
                self.sql.executescript(f"BEGIN; {schema} COMMIT")
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self.sql.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One inside another is undone by itself if it fails, and stored with the outer one."""
        nested = self.sql.in_transaction
        self.sql.execute("SAVEPOINT step" if nested else "BEGIN IMMEDIATE")
        try:
            yield
            self.sql.execute("RELEASE step" if nested else "COMMIT")
        except BaseException:
            if self.sql.in_transaction:  # A full disk may have ended it already.
                for undo in ("ROLLBACK TO step", "RELEASE step") if nested else ("ROLLBACK",):
                    self.sql.execute(undo)
            raise

    def append(self, entry: Entry) -> int:
        row = time.time(), entry.__struct_config__.tag, getattr(entry, "sample_id", None)
        query = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)"
        return self.sql.execute(query, (*row, encode(entry))).lastrowid or 0

    def save_values(self, seq: int, values: Values) -> None:
        floats = values.astype("<f4", copy=False).tobytes()
        self.sql.execute("INSERT INTO profiles VALUES (?, ?, ?)", (seq, zlib.crc32(floats), floats))

    def save_sample(self, held: Held) -> None:
        known: tuple[object, ...] = (None,) * 8
        if profile := held.profile:
            details, call = profile.details, profile.record.call
            known = profile.seq, profile.reference, details.source, details.run
            known += details.patient_id, call.status, call.top, profile.record.distance
        self.sql.execute(_SAVE_SAMPLE, (held.sample_id, *known, held.label, encode(held)))

    def add_event(self, event: Event) -> StoredEvent:
        number = self._number("SELECT max(id) FROM events") + 1
        stored = StoredEvent(number, event.kind, event.position, event.evidence)
        body = encode(stored, enc_hook=lambda number: number.tolist())
        self.sql.execute("INSERT INTO events VALUES (?, ?, ?)", (number, event.kind, body))
        return self.events(number - 1)[0]

    def add_rejection(self, rejection: Rejection) -> None:
        row = rejection.sample_id, encode(rejection)
        number = self.sql.execute("INSERT INTO rejections VALUES (NULL, ?, ?)", row).lastrowid
        self.sql.execute("DELETE FROM rejections WHERE id <= ? - ?", (number, KEPT_REJECTIONS))

    def add_gene_list(self, digest: str, genes: tuple[str, ...]) -> None:
        self.sql.execute("INSERT INTO gene_lists VALUES (?, ?)", (digest, encode(genes)))

    def set_versions(self, versions: Iterable[Version]) -> None:
        self.sql.execute("DELETE FROM versions")
        rows = [(version.version, encode(version)) for version in versions]
        self.sql.executemany("INSERT INTO versions VALUES (?, ?)", rows)

    def set_offset(self, topic: str, partition: int, offset: int, timestamp: int) -> None:
        row = topic, partition, offset, timestamp
        self.sql.execute("REPLACE INTO offsets VALUES (?, ?, ?, ?)", row)

    def post(self, topic: str, key: str | None, answer: object) -> None:
        self.sql.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", (topic, key, encode(answer)))

    def drop_sent(self, until: int) -> None:
        self.sql.execute("DELETE FROM outbox WHERE id <= ?", (until,))

    def erase(self, held: Held) -> None:
        for table in ("entries", "samples", "rejections"):
            self.sql.execute(f"DELETE FROM {table} WHERE sample_id = ?", (held.sample_id,))
        self.sql.execute("DELETE FROM outbox WHERE key = ?", (held.sample_id,))
        if held.profile:
            self.sql.execute("DELETE FROM profiles WHERE seq = ?", (held.profile.seq,))

    def scrub(self, scratch: Path) -> None:
        """Leave no copy of erased rows, in the log or in the unused parts of pages.

        SQLite rewrites the journal through a file in ``scratch``, and not in the system's /tmp.
        """
        quoted = str(scratch).replace("'", "''")
        self.sql.executescript(
            f"PRAGMA temp_store = FILE; PRAGMA temp_store_directory = '{quoted}'"
        )
        try:
            self.sql.execute("VACUUM")
        finally:
            self.sql.executescript("PRAGMA temp_store = MEMORY; PRAGMA temp_store_directory = ''")
        if self._number("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise OSError("a reader, such as a backup, keeps the journal's log from being cleared")

    def check_room(self) -> None:
        """Raise unless the disk takes a write of about ten profiles."""
        with self.transaction():
            self.sql.execute("INSERT INTO profiles VALUES (0, 0, zeroblob(?))", (SPARE_BYTES,))
            self.sql.execute("DELETE FROM profiles WHERE seq = 0")

    def take_new_identity(self) -> None:
        self.sql.execute("UPDATE identity SET id = lower(hex(randomblob(8)))")


class TransientJournal(Journal):
    """For a replay that keeps no state. It touches no disk, and copies no profile."""

    def __init__(self) -> None:
        super().__init__(":memory:", TABLES)
        self._values: dict[int, Values] = {}
        self._samples: dict[str, Held] = {}

    def save_values(self, seq: int, values: Values) -> None:
        self._values[seq] = values

    def values(self, seq: int) -> Values:
        return self._values[seq]

    def save_sample(self, held: Held) -> None:
        self._samples[held.sample_id] = held

    def sample(self, sample_id: str) -> Held | None:
        return self._samples.get(sample_id)
