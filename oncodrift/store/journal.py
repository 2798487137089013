"""Writing the journal. What one transaction holds is stored whole or not at all."""

import hashlib
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from msgspec.json import decode, encode

from oncodrift.arrays import Values
from oncodrift.engine.records import Event, Status
from oncodrift.store.entries import Entry, Rejection, StoredEvent, StoredSample, Version
from oncodrift.store.issued import SAVE_SAMPLE, columns_of, standard_columns
from oncodrift.store.queries import LAST, Queries
from oncodrift.store.schema import FOR_QUERIES, TABLES

KEPT_REJECTIONS = 1000
SPARE_BYTES = 2**20
PATIENCE = 30
"""Seconds to wait for one of SQLite's locks."""

NAMING_SAMPLES = ("entries", "samples", "standards", "rejections", "outbox")
"""The tables with a ``body`` that may say something of a sample."""


class Journal(Queries):
    """The journal, open for writing. One thread at a time may use it."""

    def __init__(self, file: Path | str, schema: str = TABLES + FOR_QUERIES) -> None:
        super().__init__(
            sqlite3.connect(file, timeout=PATIENCE, isolation_level=None, check_same_thread=False)
        )
        self._last_genes: tuple[tuple[str, ...], str] = (), ""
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
        """A transaction. One inside another fails by itself, and is stored with the outer one."""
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

    def save_profile(self, seq: int, ids: tuple[str, ...], values: Values) -> None:
        """Keep a profile as it came. Each list of gene ids is stored once."""
        last, digest = self._last_genes
        if ids is not last and ids != last:
            digest = hashlib.sha256(encode(ids)).hexdigest()[:32]
        self._last_genes, floats = (ids, digest), values.astype("<f4", copy=False).tobytes()
        if not self._number("SELECT 1 FROM sent_genes WHERE hash = ?", digest):
            self.sql.execute("INSERT INTO sent_genes VALUES (?, ?)", (digest, encode(ids)))
        row = seq, zlib.crc32(floats), floats, digest
        self.sql.execute("INSERT INTO profiles VALUES (?, ?, ?, ?)", row)

    def save_sample(self, sample: StoredSample) -> None:
        if sample.is_standard:
            query = "REPLACE INTO standards VALUES (?, ?, ?, ?, ?, ?, ?)"
            self.sql.execute(query, standard_columns(sample))
        else:
            self.sql.execute(SAVE_SAMPLE, columns_of(sample))

    def save_sketch(self, seq: int, source: str, spacing: float | None, sketch: bytes) -> None:
        self.sql.execute("INSERT INTO sketches VALUES (?, ?, ?, ?)", (seq, source, spacing, sketch))

    def count_call(self, status: Status) -> None:
        query = "INSERT INTO calls_issued VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1"
        self.sql.execute(query, (status,))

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

    def post(self, topic: str, key: str | None, answer: object) -> None:
        self.sql.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", (topic, key, encode(answer)))

    def drop_entry(self, seq: int) -> None:
        """Take back a message that waited for its profile, and so never reached the engine."""
        self.sql.execute("DELETE FROM entries WHERE seq = ?", (seq,))

    def drop_waiting(self, sample_id: str) -> None:
        """Take back all the labels and outcomes that waited for a profile."""
        query = "DELETE FROM entries WHERE sample_id = ? AND kind != 'profile'"
        self.sql.execute(query, (sample_id,))
        self.sql.execute("DELETE FROM samples WHERE sample_id = ?", (sample_id,))

    def erase(self, samples: Iterable[StoredSample]) -> None:
        """Delete samples, and leave no copy in the file. Call ``clear_log`` after the commit.

        SQLite zeroes what it deletes, but a row that once moved between pages may have left a
        copy behind. So the small tables are written anew. The large ones are only ever appended
        to, and their rows are blanked in place, which moves no other.
        """
        for sample in samples:
            for table in NAMING_SAMPLES:
                column = "key" if table == "outbox" else "sample_id"
                self.sql.execute(f"DELETE FROM {table} WHERE {column} = ?", (sample.sample_id,))
            if sample.profile:
                self._blank_profile(sample.profile.seq)
        self._rename_posted_events()
        query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"
        triggers = self.sql.execute(query).fetchall()
        for name, _ in triggers:
            self.sql.execute(f"DROP TRIGGER {name}")
        for table in (*NAMING_SAMPLES, "counts"):
            self.sql.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM {table} ORDER BY rowid")
            self.sql.execute(f"DELETE FROM {table}")
            self.sql.execute(f"INSERT INTO {table} SELECT * FROM kept")
            self.sql.execute("DROP TABLE kept")
        for _, definition in triggers:
            self.sql.execute(definition)

    def room_to_erase(self) -> int:
        """The bytes that an erasure may add to the log, with room for indexes and spare pages."""
        sizes = (self._number(f"SELECT sum(length(body)) FROM {table}") for table in NAMING_SAMPLES)
        return 3 * sum(sizes) + 2 * SPARE_BYTES

    def clear_log(self, patience: float = 0) -> bool:
        """Empty the write-ahead log. Say whether the readers let that happen in time."""
        self.sql.execute(f"PRAGMA busy_timeout = {int(1000 * patience)}")
        try:
            return not self._number("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.sql.execute(f"PRAGMA busy_timeout = {1000 * PATIENCE}")

    def check_room(self) -> None:
        """Raise unless the disk takes a write of about ten profiles."""
        with self.transaction():
            self.sql.execute(f"CREATE TABLE spare AS SELECT zeroblob({SPARE_BYTES})")
            self.sql.execute("DROP TABLE spare")

    def _sent_genes(self, digest: str) -> tuple[str, ...]:
        # Handing back the very tuple that came spares comparing its ids with the model's again.
        last, its_digest = self._last_genes
        return last if digest == its_digest else super()._sent_genes(digest)

    def _rename_posted_events(self) -> None:
        """An event that waits for Kafka must name only the samples that are still held."""
        query = "SELECT id, body FROM outbox WHERE topic = 'events'"
        for number, body in self.sql.execute(query).fetchall():
            if "positions" in (event := decode(body)):
                event["samples"] = self.sample_ids_at(event["positions"])
                self.sql.execute("UPDATE outbox SET body = ? WHERE id = ?", (encode(event), number))

    def _blank_profile(self, seq: int) -> None:
        (genes,) = self.sql.execute("SELECT genes FROM profiles WHERE seq = ?", (seq,)).fetchone()
        blank = "UPDATE profiles SET checksum = 0, floats = x'', genes = '' WHERE seq = ?"
        self.sql.execute(blank, (seq,))
        blank = "UPDATE sketches SET source = NULL, spacing = NULL, floats = x'' WHERE seq = ?"
        self.sql.execute(blank, (seq,))
        if not self._number("SELECT 1 FROM profiles WHERE genes = ?", genes):
            blank = "UPDATE sent_genes SET hash = NULL, body = x'' WHERE hash = ?"
            self.sql.execute(blank, (genes,))


class TransientJournal(Journal):
    """The journal of a replay that keeps no state. It touches no disk, and copies no profile."""

    def __init__(self) -> None:
        super().__init__(":memory:", TABLES)
        self._profiles: dict[int, tuple[tuple[str, ...], Values]] = {}
        self._samples: dict[str, StoredSample] = {}
        self._placed: dict[int, str] = {}
        self._runs: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._patients: dict[str, list[str]] = defaultdict(list)

    def save_profile(self, seq: int, ids: tuple[str, ...], values: Values) -> None:
        self._profiles[seq] = ids, values

    def sent(self, seq: int) -> tuple[tuple[str, ...], Values]:
        return self._profiles[seq]

    def save_sample(self, sample: StoredSample) -> None:
        self._samples[sample.sample_id] = sample
        if sample.is_standard:
            super().save_sample(sample)
        elif sample.profile and sample.profile.record.position not in self._placed:
            self._placed[sample.profile.record.position] = sample.sample_id
            details = sample.profile.details
            if details.run:
                self._runs[details.source, details.run].append(sample.sample_id)
            if details.patient_id:
                self._patients[details.patient_id].append(sample.sample_id)

    def save_sketch(self, seq: int, source: str, spacing: float | None, sketch: bytes) -> None:
        """Nothing will read it again."""

    def samples(self, before: int = LAST, limit: int = 50) -> list[StoredSample]:
        latest = map(self._samples.__getitem__, reversed(self._placed.values()))
        return list(islice((s for s in latest if s.profile and s.profile.seq < before), limit))

    def samples_of_run(self, source: str, run: str, limit: int = LAST) -> list[StoredSample]:
        return [self._samples[name] for name in self._runs.get((source, run), [])[:limit]]

    def samples_of_patient(self, patient_id: str, limit: int = 50) -> list[StoredSample]:
        return [self._samples[name] for name in self._patients.get(patient_id, [])[-limit:]]

    def sample_ids_at(self, positions: Iterable[int]) -> list[str]:
        return [self._placed[at] for at in sorted(positions) if at in self._placed]

    def sample(self, sample_id: str) -> StoredSample | None:
        return self._samples.get(sample_id)
