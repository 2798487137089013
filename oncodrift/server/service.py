"""A running learner, as the routes see it. Every method may be called from any thread."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from msgspec import Struct

from oncodrift import __version__
from oncodrift.engine.model import Model
from oncodrift.engine.summary import Summary, summarise
from oncodrift.store.entries import Counts
from oncodrift.store.queries import Queries, reading
from oncodrift.stream.answers import Answer, Receipt, Registered
from oncodrift.stream.configuring import configure
from oncodrift.stream.decoding import Decoder
from oncodrift.stream.learner import MAX_WAITING, rejection_of
from oncodrift.stream.loop import LearnerLoop
from oncodrift.stream.messages import Message
from oncodrift.stream.refusals import Busy, Unavailable
from oncodrift.stream.scoring import Scorer
from oncodrift.stream.state import State, open_state
from oncodrift.stream.workers import Worker, first_problem

log = logging.getLogger(__name__)

T = TypeVar("T")

RATE_OVER = 60
GLANCE_SHARE = 0.05
"""The most of the learner's time that one kind of look at the engine may take."""


class Status(Struct, frozen=True, kw_only=True):
    """``samples`` and ``labels`` are the counts held. ``waiting`` samples lack their profile.

    ``lag`` counts messages not yet taken, ``unsent`` the answers not yet in Kafka, and ``rate``
    the samples a second over the last minute. ``changes`` moves whenever the state does.
    """

    samples: int
    labels: int
    waiting: int
    rejected: int
    lag: int
    unsent: int
    rate: float
    model_version: int
    genes: int
    classes: tuple[str, ...]
    frozen: bool
    pinned: bool
    ready: bool
    problem: str | None
    changes: int
    version: str = __version__


class Glance(Generic[T]):
    """Something that only the learner's thread can work out, kept until the state changes."""

    def __init__(self, service: "Service", look: Callable[[State], T | None]) -> None:
        self._service, self._look = service, look
        self._value: T | None = None
        self._seen, self._next_at, self.renewals = -1, 0.0, 0
        self._pending: Future[None] | None = None

    def get(self, patience: float = 0) -> T | None:
        """Ask for a new one if it is stale, and give the latest that there is after waiting."""
        idle = self._pending is None or self._pending.done()
        if idle and self._seen != self._service.changes and time.monotonic() >= self._next_at:
            with suppress(Unavailable):
                self._pending = self._service.loop.submit(self._renew, alone=True)
        if self._pending and patience:
            wait([self._pending], patience)
        return self._value

    def _renew(self, state: State) -> None:
        self._seen, started = self._service.changes, time.thread_time()
        try:
            self._value = self._look(state)
        except Exception:
            log.exception("the state could not be summarised")
        self._next_at = time.monotonic() + min((time.thread_time() - started) / GLANCE_SHARE, 5)
        self.renewals += 1


class Service:
    def __init__(self, state: State) -> None:
        self.folder = state.folder
        self.scorer = Scorer(state.engine.model)
        self.decoder = Decoder(self.gene_list)
        self.workers: list[Worker] = []
        self.stored = threading.Event()
        """Set when the outbox has something to send."""
        self.changes = self.last_event = self._rejected = self._unsent = 0
        self._totals, self._frozen, self._pinned = Counts(), False, False
        self._progress: deque[tuple[float, int]] = deque(maxlen=RATE_OVER)
        self._summary = Glance(self, _summarise)
        self.loop = LearnerLoop(state, self._committed)

    @property
    def model(self) -> Model:
        return self.scorer.model

    def journal(self) -> AbstractContextManager[Queries]:
        return reading(self.folder)

    def gene_list(self, digest: str) -> tuple[str, ...] | None:
        with self.journal() as journal:
            return journal.gene_list(digest)

    def submit(self, message: Message) -> Future[Answer | Receipt | Registered]:
        return self.submit_all([message])[0]

    def submit_all(
        self, messages: Sequence[Message]
    ) -> list[Future[Answer | Receipt | Registered]]:
        """Each future is settled once its message is on the disk. A full queue takes none."""
        self.loop.check_room(len(messages))
        return [self.loop.submit(partial(State.take, message=message)) for message in messages]

    def note_rejection(self, error: Exception, via: str, sample_id: str | None) -> None:
        """Keep the cause for the dashboard, unless that would add to an overload."""
        rejection = rejection_of(error, via, sample_id)
        with suppress(Busy, Unavailable):
            self.loop.check_room(100)
            self.loop.submit(lambda state: state.journal.add_rejection(rejection))

    def summary(self, patience: float = 0) -> Summary | None:
        return self._summary.get(patience)

    def problem(self) -> str | None:
        return self.loop.problem or first_problem(self.workers)

    def status(self) -> Status:
        totals, model, problem = self._totals, self.model, self.problem()
        since, then = self._progress[0]
        return Status(
            samples=totals.samples,
            labels=totals.labelled,
            waiting=totals.waiting,
            rejected=self._rejected,
            lag=self.loop.queued + sum(worker.lag for worker in self.workers),
            unsent=self._unsent,
            rate=max(totals.samples - then, 0) / max(time.monotonic() - since, 1),
            model_version=model.version,
            genes=len(model.genes),
            classes=model.classes,
            frozen=self._frozen,
            pinned=self._pinned,
            ready=problem is None,
            problem=problem,
            changes=self.changes + self._rejected + self._summary.renewals,
        )

    def _committed(self, state: State) -> None:
        engine, journal, now = state.engine, state.journal, time.monotonic()
        self.scorer.swap(engine.model)
        self._frozen, self._pinned = engine.frozen, engine.pinned is not None
        self._totals, self._rejected = journal.totals(), journal.rejected()
        self.changes, self._unsent = journal.last_seq(), journal.backlog()
        self.last_event = max((event.id for event in journal.latest_events(1)), default=0)
        if not self._progress or now - self._progress[-1][0] >= 1:
            self._progress.append((now, self._totals.samples))
        if self._unsent:
            self.stored.set()


def _summarise(state: State) -> Summary | None:
    return summarise(state.engine) if state.engine.genes else None


@contextmanager
def open_service(
    path: Path,
    given: Mapping[str, Any] = {},
    genes: Sequence[str] = (),
    *,
    frozen: bool = False,
    posting: bool = False,
    max_waiting: int = MAX_WAITING,
) -> Iterator[Service]:
    """``given`` are the engine's settings. With ``posting``, answers are kept for Kafka."""
    with open_state(path) as state:
        with state.transaction():
            configure(state, given, genes, frozen=frozen)
        state.posting, state.max_waiting = posting, max_waiting
        service = Service(state)
        try:
            yield service
        finally:
            service.loop.stop()
