"""A learner that lasts: it recovers from its folder, rolls back, and erases samples."""

import functools
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from oncodrift.engine.model import Model
from oncodrift.store.cache import Cache, writing
from oncodrift.store.entries import Forgot, Pinned, StoredSample
from oncodrift.store.folder import Folder
from oncodrift.store.journal import Journal, TransientJournal
from oncodrift.store.packing import Damaged, hash_of
from oncodrift.store.playback import Progress
from oncodrift.store.queries import STORAGE_FAILURES
from oncodrift.store.rebuilding import Rebuild
from oncodrift.stream.learner import Learner
from oncodrift.stream.refusals import Unavailable, Unknown

log = logging.getLogger(__name__)

RELEARN_AFTER, RELEARN_WITHIN = 1.0, 15.0
"""Seconds from the last correction to the refit, and from the first, should more keep coming."""
READERS_WITHIN = 2.0
"""Seconds that an erasure waits for readers, such as a backup, to let go of the journal's log."""


class State(Learner):
    """A learner with a folder. ``lost`` is set while the engine is at odds with the journal."""

    def __init__(self, folder: Folder, journal: Journal, progress: Progress | None = None) -> None:
        super().__init__(journal)
        self.folder, self.progress = folder, progress
        self.lost = True
        self._cache = Cache(folder, journal)
        self._rebuild: Rebuild | None = None
        self._outdated_at: float | None = None
        self._relearn_failed_at: float | None = None
        self._log_is_clear = False
        self._hash_of = functools.lru_cache(1)(hash_of)

    @property
    def rebuilding(self) -> bool:
        """Whether calls still come from a model that has learned from an erased sample."""
        return self._rebuild is not None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.lost:
            self.recover()
        changes, started = self.changes, time.perf_counter()
        try:
            with super().transaction():
                yield
        except BaseException:
            self.lost |= self.changes != changes
            raise
        if self.changes != changes and not self.journal.sql.in_transaction:
            self._cache.unsaved_work += time.perf_counter() - started

    def model_hash(self, model: Model) -> str:
        return self._hash_of(model)

    def recover(self) -> None:
        """Make the engine what the journal says that it is."""
        self.stop_rebuild()
        self.checker.reset()
        self.playback, self.lost = self._cache.recover(self.progress), False

    def settle(self) -> None:
        """Recover, and finish whatever an erasure or a correction has left to do."""
        if self.lost:
            self.recover()
        self._finish_rebuild()
        self.relearn()
        self.save(fully=not self.folder.snapshots.numbers())

    def relearn(self) -> None:
        """Refit after corrections. If the engine fails at it, the next correction tries again."""
        if self._relearn_failed_at != self.corrected_at:
            try:
                super().relearn()
            except STORAGE_FAILURES:
                raise
            except Exception:
                log.exception("the engine failed to refit, and goes on with its last model")
                self._relearn_failed_at = self.corrected_at
                self.recover()

    def tend(self) -> None:
        """Between transactions: take over a rebuilt engine, and refit once corrections pause."""
        if self._rebuild and self._rebuild.wait(0):
            self._finish_rebuild()
        now = time.monotonic()
        if not self.playback.owes_refit:
            self._outdated_at = None
        elif self._outdated_at is None:
            self._outdated_at = now
        elif now >= min(self.corrected_at + RELEARN_AFTER, self._outdated_at + RELEARN_WITHIN):
            self.relearn()
            self._outdated_at = None

    def save(self, *, fully: bool = False) -> None:
        """Between transactions: store a new model, and a snapshot when one is due."""
        if not self._log_is_clear:
            self._log_is_clear = self.journal.clear_log()
        if not (self.lost or self.rebuilding):
            self._cache.save(self.playback.snapshot, fully=fully)

    def pin(self, version: int | None) -> None:
        """Make the calls with a retained model, or with None, the latest again."""
        self._finish_rebuild()
        self.save()
        entry = Pinned(None)
        if version is not None:
            kept = {found.version: found.seq for found in self.journal.versions()}
            if version not in kept:
                listed = ", ".join(map(str, kept))
                raise Unknown(f"model version {version} is not retained; these are: {listed}")
            entry, model = Pinned(version, kept[version]), self._retained_model(version)
            self.playback.pinnable = {entry.at: model}
        with self.transaction():
            self.enter(entry)
        self.save(fully=True)

    def forget(self, *sample_ids: str, patience: float | None = None) -> None:
        """Erase samples, and learn everything else again if any of them had been called.

        With ``patience``, it waits that many seconds for the new model at most. The rebuild then
        goes on beside the stream, and ``tend`` takes it over.
        """
        samples = [self._held(sample_id) for sample_id in dict.fromkeys(sample_ids)]
        self._check_room_to_erase()
        called = any(sample.profile for sample in samples)
        with self.transaction():
            self.checker.release(samples)
            self.journal.erase(samples)
            if called:
                self._append_forgot()
                self.journal.set_versions([])
        if called:
            self.stop_rebuild()
            self.lost = True
            self._cache.clear()
        self._log_is_clear = False
        try:
            self._log_is_clear = self.journal.clear_log(READERS_WITHIN)
            if called and patience is not None:
                self._rebuild, self.lost = Rebuild(self.folder), False
            if patience is None or (self._rebuild and self._rebuild.wait(patience)):
                self.settle()
        except STORAGE_FAILURES as error:
            log.warning("the samples are erased, but the new model cannot be saved: %s", error)
        if not self._log_is_clear:
            log.warning("the journal's log keeps a copy of what was erased until it can be cleared")

    def stop_rebuild(self) -> None:
        """Give up a rebuild. The next recovery does it."""
        if self._rebuild:
            self._rebuild.cancel()
            self._rebuild, self.lost = None, True

    def _held(self, sample_id: str) -> StoredSample:
        if (sample := self.journal.sample(sample_id)) is None:
            raise Unknown(f"the state holds no sample {sample_id!r}")
        return sample

    def _check_room_to_erase(self) -> None:
        needed, free = self.journal.room_to_erase(), shutil.disk_usage(self.folder.path).free
        if free < needed:
            raise Unavailable(
                f"nothing was erased: it needs {needed / 1e6:,.0f} MB of free space beside the "
                f"journal, and there are {free / 1e6:,.0f} MB"
            )

    def _append_forgot(self) -> None:
        self.journal.append(Forgot(self.engine.latest.version, self.playback.snapshot.position))

    def _finish_rebuild(self) -> None:
        """Wait for the rebuild, play the last entries, and let its engine replace the old one."""
        if (rebuild := self._rebuild) is None:
            return
        # The old engine may have given out more versions meanwhile.
        forgot = self.journal.changes("forget")[-1].entry
        if isinstance(forgot, Forgot) and forgot.version != self.engine.latest.version:
            with self.journal.transaction():
                self._append_forgot()
        self._rebuild, self.lost = None, True
        self.playback, self.lost = rebuild.finish(self.journal), False
        self._cache.unsaved_work = float("inf")

    def _retained_model(self, version: int) -> Model:
        try:
            return self.folder.models.load(version, Model)
        except (Damaged, FileNotFoundError):
            self.folder.models.file(version).unlink(missing_ok=True)
            self.recover()
            return self.folder.models.load(version, Model)


@contextmanager
def open_state(path: Path, progress: Progress | None = None) -> Iterator[State]:
    """Hold a state, new or old, for writing. A clean close leaves a snapshot."""
    folder = Folder(path)
    with folder.locked(), writing(folder) as journal:
        state = State(folder, journal, progress)
        state.recover()
        try:
            state.settle()
        except STORAGE_FAILURES as error:
            log.warning("the model and snapshot cannot be saved: %s", error)
            if state.lost:
                state.recover()
        try:
            yield state
            if not (state.lost or state.rebuilding):
                state.relearn()
                state.save(fully=True)
        finally:
            state.stop_rebuild()


@contextmanager
def open_learner(path: Path | None, progress: Progress | None = None) -> Iterator[Learner]:
    """A state, or with no path a learner that writes nothing anywhere."""
    if path is None:
        with closing(TransientJournal()) as journal:
            yield Learner(journal)
    else:
        with open_state(path, progress) as state:
            yield state
