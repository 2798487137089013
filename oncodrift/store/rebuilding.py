"""Learning a whole journal again on a thread of its own, while the journal goes on growing."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import closing

from oncodrift.store.migration import connect
from oncodrift.store.playback import Playback, Snapshot
from oncodrift.store.queries import Queries
from oncodrift.store.state_files import StateFiles


class Rebuild:
    """A replay of the journal that has been started. No rollback or erasure may be added to it."""

    def __init__(self, folder: StateFiles) -> None:
        self._cancelled = threading.Event()
        thread = ThreadPoolExecutor(1, "rebuild")
        self._replayed = thread.submit(self._replay, folder)
        thread.shutdown(wait=False)

    def wait(self, seconds: float) -> bool:
        """Say whether it has caught up with the journal within so many seconds."""
        return bool(wait([self._replayed], seconds).done)

    def finish(self, journal: Queries) -> Playback:
        """Wait for it, and play the entries that have come since it caught up."""
        seq, snapshot = self._replayed.result()
        (playback := Playback(journal, snapshot)).catch_up(seq)
        return playback

    def cancel(self) -> None:
        self._cancelled.set()
        wait([self._replayed])

    def _replay(self, folder: StateFiles) -> tuple[int, Snapshot]:
        # It opens no transaction, so it sees new entries and never keeps the log from clearing.
        with closing(connect(folder)) as connection:
            playback = Playback(Queries(connection))
            return playback.catch_up(0, self._check_cancelled), playback.snapshot

    def _check_cancelled(self, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise CancelledError
