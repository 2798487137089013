"""Snapshots and retained models. They save replaying the journal, which can rebuild them all."""

import datetime
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from oncodrift.engine.fddes import Engine
from oncodrift.engine.model import Model
from oncodrift.store.entries import Relearned, Version
from oncodrift.store.journal import Journal
from oncodrift.store.migration import upgrade
from oncodrift.store.packing import Damaged, Stale, is_current
from oncodrift.store.playback import Playback, Progress, Snapshot, rollbacks
from oncodrift.store.queries import STORAGE_FAILURES, Queries, explaining, reading
from oncodrift.store.state_files import InUse, StateFiles

log = logging.getLogger(__name__)

RECENT_VERSIONS = 10
SNAPSHOT_AFTER = 4.0
"""Seconds of learning, and so about the most that a restart has to do again."""
SNAPSHOT_SHARE = 0.2
"""The most of the learner's time that writing snapshots may take."""


class Cache:
    """The snapshots and models of a folder whose lock is held.

    ``unsaved_work`` is the seconds of learning since the last snapshot.
    """

    def __init__(self, folder: StateFiles, journal: Journal) -> None:
        self.folder, self.journal = folder, journal
        self.unsaved_work = self._snapshot_cost = 0.0
        self._snapshot_seq = 0
        self._saved: tuple[Model, Model] | None = None

    def recover(self, progress: Progress | None = None) -> Playback:
        """Replay from the latest snapshot that will do, and rebuild the models that are lacking."""
        folder, journal = self.folder, self.journal
        last, erased, versions = journal.last_seq(), journal.last_erasure(), journal.versions()
        numbers = folder.snapshots.numbers()
        if max(numbers, default=0) > last or (folder.marker().serving is not None and not last):
            raise Damaged(f"{folder.journal} is older than the files beside it: restore a backup")
        stale = {seq for seq in numbers if not is_current(folder.snapshots.file(seq))}
        if stale and stale == set(numbers):
            log.warning(
                "another version of oncodrift wrote %s: rebuilding its models from the journal",
                folder.path,
            )
        folder.snapshots.keep_only({seq for seq in numbers if seq >= erased} - stale)
        sound = {v.version for v in versions if is_current(folder.models.file(v.version))}
        folder.models.keep_only(sound)
        until = min((v.seq for v in versions if v.version not in sound), default=last)

        def retain(model: Model) -> None:
            if model.version not in sound:
                with suppress(OSError):  # A full disk must not keep the service from starting.
                    folder.models.save(model.version, model)

        self._snapshot_seq, snapshot = _latest_snapshot(folder, journal, until)
        playback, started = Playback(journal, snapshot), time.perf_counter()
        playback.catch_up(self._snapshot_seq, progress, retain)
        self.unsaved_work, self._saved = time.perf_counter() - started, None
        return playback

    def save(self, snapshot: Snapshot, *, fully: bool = False) -> None:
        """Between transactions: store a new model, and a snapshot when one is due."""
        if not (seq := self.journal.last_seq()):
            return
        self._save_models(snapshot, seq)
        due = self.unsaved_work > max(SNAPSHOT_AFTER, self._snapshot_cost / SNAPSHOT_SHARE)
        if seq != self._snapshot_seq and (fully or due):
            started, self.unsaved_work = time.perf_counter(), 0.0
            self.folder.snapshots.save(seq, snapshot)
            self.folder.snapshots.keep_only({self._snapshot_seq, seq})
            self._snapshot_seq, self._snapshot_cost = seq, time.perf_counter() - started

    def clear(self) -> None:
        self.folder.snapshots.keep_only(set())
        self.folder.models.keep_only(set())
        self._snapshot_seq, self._saved = 0, None

    def _save_models(self, snapshot: Snapshot, seq: int) -> None:
        engine = snapshot.engine
        if self._saved == (engine.latest, engine.model):
            return
        versions = {v.version: v for v in self.journal.versions()}
        for model in {engine.latest, engine.model} - set(self._saved or ()):
            at = rollbacks(self.journal)[-1][1] if model is engine.pinned else seq
            if snapshot.gate and model is engine.last_good:
                at = snapshot.gate.passed_at
            self.folder.models.save(model.version, model)
            if model.genes and model.version not in versions:
                versions[model.version] = self._describe(model, at)
        kept = retained(versions) | {engine.latest.version, engine.model.version}
        with self.journal.transaction():
            self.journal.set_versions(v for v in versions.values() if v.version in kept)
        self.folder.serve(engine.model.version)
        self.folder.models.keep_only(kept)
        self._saved = engine.latest, engine.model

    def _describe(self, model: Model, seq: int) -> Version:
        totals, now = self.journal.totals(), datetime.datetime.now(datetime.UTC)
        return Version(model.version, seq, now, totals.samples, totals.labelled, model.classes)


@contextmanager
def writing(folder: StateFiles) -> Iterator[Journal]:
    """Open the journal of a folder whose lock is held, in the present format."""
    with explaining(folder):
        upgrade(folder)
        with closing(Journal(folder.journal)) as journal:
            yield journal


def renew_cache(folder: StateFiles, progress: Progress | None = None) -> Engine:
    """Rebuild the engine for a command that only reads, and leave it for the next if possible."""
    with suppress(InUse, OSError), folder.locked_by_reader(), writing(folder) as journal:
        cache = Cache(folder, journal)
        playback = cache.recover(progress)
        try:
            if playback.owes_refit:
                with journal.transaction():
                    playback.apply(Relearned())
                    playback.examine(journal.append(Relearned()))
                    for event in playback.engine.take_events():
                        journal.add_event(event)
            cache.save(playback.snapshot, fully=True)
        except STORAGE_FAILURES as error:
            log.warning("the rebuilt model cannot be saved: %s", error)
        return playback.engine
    return read_engine(folder, progress)


def read_engine(folder: StateFiles, progress: Progress | None = None) -> Engine:
    """The engine as of the journal's last entry. It writes no snapshot and no model."""
    with reading(folder) as view:
        seq, snapshot = _latest_snapshot(folder, view, view.last_seq())
        (playback := Playback(view, snapshot)).catch_up(seq, progress)
        if playback.owes_refit:
            playback.apply(Relearned())
            playback.examine(view.last_seq())
    return playback.engine


def retained(versions: Iterable[int]) -> set[int]:
    """The versions to keep: the recent ones, and then the oldest in each doubling of age.

    >>> sorted(retained(range(1, 101)))[:5]
    [1, 37, 69, 85, 91]
    """
    newest_first = sorted(versions, reverse=True)
    older = {(newest_first[0] - v).bit_length(): v for v in newest_first[RECENT_VERSIONS:]}
    return {*newest_first[:RECENT_VERSIONS], *older.values()}


def _latest_snapshot(
    folder: StateFiles, journal: Queries, until: int
) -> tuple[int, Snapshot | None]:
    """The latest snapshot up to an entry that can be played on from, and its own entry.

    One from before an erasure holds the erased sample. One from between a model and the rollback
    to it lacks that model.
    """
    erased, pins = journal.last_erasure(), rollbacks(journal)
    for seq in reversed(folder.snapshots.numbers()):
        if erased <= seq <= until and not any(at < seq < entered for entered, at in pins):
            try:
                return seq, folder.snapshots.load(seq, Snapshot)
            except (Stale, FileNotFoundError):
                continue
            except Damaged as error:
                log.warning("%s; rebuilding it from the journal", error)
    return 0, None
