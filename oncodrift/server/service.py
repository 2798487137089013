"""A running learner, as the routes see it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from oncodrift import __version__
from oncodrift.engine.model import Model
from oncodrift.engine.summary import Summary, summarise
from oncodrift.monitoring.verdict import Verdict, fault_verdict
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.profiles.cohort import Cohort
from oncodrift.store.entries import Counts
from oncodrift.store.playback import Progress
from oncodrift.store.queries import Queries, reading
from oncodrift.store.topics import GapTotals, Topics
from oncodrift.stream.answers import Reply
from oncodrift.stream.configuring import configure
from oncodrift.stream.decoding import Decoder
from oncodrift.stream.learner import MAX_WAITING, rejection_of
from oncodrift.stream.locking import set_gate
from oncodrift.stream.loop import IDLE_AFTER, LearnerLoop
from oncodrift.stream.messages import Message
from oncodrift.stream.refusals import Busy, Unavailable
from oncodrift.stream.scoring import Scorer
from oncodrift.stream.state import State, open_state
from oncodrift.stream.workers import Worker, first_problem

log = logging.getLogger(__name__)

RATE_OVER = 60
STUCK_AFTER = 30
SUMMARY_SHARE = 0.05
"""The most of the learner's time that summarising the engine may take."""
LOG_PROGRESS_EVERY = 5.0


class ServiceStatus(Struct, frozen=True, kw_only=True):
    """The service at a glance.

    ``samples`` and ``labels`` are the counts held, and ``waiting`` samples lack their profile.
    ``lag`` counts the messages not yet taken, ``unsent`` the answers not yet in Kafka, and ``rate``
    the samples a second over the last minute. ``gaps`` counts the times that Kafka lost records
    before they were read, and ``lost`` the offsets in those gaps. While it is ``rebuilding``,
    calls come from a model that learned from an erased sample. ``busy_for`` is the seconds that
    the learner has spent on its present job. ``changes`` moves whenever the state does.
    """

    samples: int
    labels: int
    waiting: int
    rejected: int
    lag: int
    unsent: int
    gaps: int
    lost: int
    rate: float
    model_version: int
    genes: int
    classes: tuple[str, ...]
    frozen: bool
    pinned: bool
    held: bool
    rebuilding: bool
    busy_for: float
    ready: bool
    problem: str | None
    health: Verdict
    changes: int
    version: str = __version__


class SummaryCache:
    """The engine's summary, which only the learner's thread can make, kept until it is stale."""

    def __init__(self, service: "Service") -> None:
        self._service = service
        self._summary: Summary | None = None
        self._seen, self._next_at, self.renewals = -1, 0.0, 0
        self._pending: Future[None] | None = None

    def get(self, patience: float = 0) -> Summary | None:
        """Ask for a new one if it is stale, and give the latest that there is after waiting."""
        idle = self._pending is None or self._pending.done()
        if idle and self._seen != self._service.changes and time.monotonic() >= self._next_at:
            with suppress(Unavailable):
                self._pending = self._service.loop.submit(self._renew, alone=True)
        if self._pending and patience:
            wait([self._pending], patience)
        return self._summary

    def expire(self) -> None:
        """The engine has been replaced, with no new entry in the journal."""
        self._seen = -1

    def _renew(self, state: State) -> None:
        self._seen, started = self._service.changes, time.thread_time()
        try:
            self._summary = summarise(state.engine) if state.engine.genes else None
        except Exception:
            log.exception("the state could not be summarised")
        self._next_at = time.monotonic() + min((time.thread_time() - started) / SUMMARY_SHARE, 5)
        self.renewals += 1


class Service:
    """A state with the thread that drives it. Every method may be called from any thread."""

    def __init__(self, state: State, *, publishing: bool = False) -> None:
        self.folder = state.folder
        self.scorer = Scorer(state.engine.model)
        self.decoder = Decoder(self.gene_list)
        self.workers: list[Worker] = []
        self.stored = threading.Event()
        """Set when the outbox has something to send."""
        self.changes = self.last_event = self._rejected = self._unsent = 0
        self.gaps, self._totals = GapTotals(), Counts()
        self.rebuilding = self._frozen = self._pinned = self._held = False
        self._publishing = publishing
        self._progress: deque[tuple[float, int]] = deque(maxlen=RATE_OVER)
        self._summary = SummaryCache(self)
        self.loop = LearnerLoop(state, self._committed)

    @property
    def model(self) -> Model:
        return self.scorer.model

    def journal(self) -> AbstractContextManager[Queries]:
        return reading(self.folder)

    def gene_list(self, digest: str) -> tuple[str, ...] | None:
        with self.journal() as journal:
            return journal.gene_list(digest)

    def submit(self, message: Message) -> Future[Reply]:
        return self.submit_all([message])[0]

    def submit_all(self, messages: Sequence[Message]) -> list[Future[Reply]]:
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

    def status(self) -> ServiceStatus:
        totals, model, problem = self._totals, self.model, self.problem()
        since, then = self._progress[0]
        # An idle learner also commits, every so often.
        since_commit = time.monotonic() - self._committed_at
        busy_for = 0 if self.loop.problem else max(round(since_commit - IDLE_AFTER, 1), 0)
        fault = problem
        if busy_for > STUCK_AFTER:
            fault = f"the learner has been busy with one job for {busy_for:.0f} seconds"
        return ServiceStatus(
            samples=totals.samples,
            labels=totals.labelled,
            waiting=totals.waiting,
            rejected=self._rejected,
            lag=self.loop.queued + sum(worker.lag for worker in self.workers),
            unsent=self._unsent,
            gaps=self.gaps.gaps,
            lost=self.gaps.lost,
            rate=max(totals.samples - then, 0) / max(time.monotonic() - since, 1),
            model_version=model.version,
            genes=len(model.genes),
            classes=model.classes,
            frozen=self._frozen,
            pinned=self._pinned,
            held=self._held,
            rebuilding=self.rebuilding,
            busy_for=busy_for,
            ready=problem is None,
            problem=problem,
            health=fault_verdict(fault) if fault else self.verdict,
            changes=self.changes + self._rejected + self._summary.renewals,
        )

    def _committed(self, state: State) -> None:
        engine, journal, now = state.engine, state.journal, time.monotonic()
        self.scorer.swap(engine.model)
        self.verdict, self.groups = engine.verdict(), engine.groups()
        self._frozen, self._pinned = engine.frozen, engine.pinned is not None
        self._held = engine.last_good is not None
        self._totals, self._rejected = journal.totals(), journal.rejected()
        topics = Topics(journal.sql)
        self._unsent = topics.backlog() if self._publishing else 0
        self.changes, self.gaps, self._committed_at = journal.last_seq(), topics.gap_totals(), now
        if self.rebuilding and not state.rebuilding:
            self._summary.expire()
        self.rebuilding = state.rebuilding
        self.last_event = max((event.id for event in journal.latest_events(1)), default=0)
        if not self._progress or now - self._progress[-1][0] >= 1:
            self._progress.append((now, self._totals.samples))
        if self._unsent:
            self.stored.set()


def _progress_log() -> Progress:
    """Logs how far a rebuild has come, if it takes long enough to wonder."""
    due = time.monotonic() + LOG_PROGRESS_EVERY

    def report(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_PROGRESS_EVERY
            log.info("rebuilding the model", extra={"facts": {"done": done, "total": total}})

    return report


@contextmanager
def open_service(
    path: Path,
    given: Mapping[str, Any] = {},
    genes: Sequence[str] = (),
    *,
    frozen: bool = False,
    pretrained: ModelFile | None = None,
    gate: Cohort | Literal[False] | None = None,
    publishing: bool = False,
    max_waiting: int = MAX_WAITING,
) -> Iterator[Service]:
    """Run a state as a service, with the engine's settings that are ``given``.

    Its answers are always kept for Kafka, so that a later start can publish them. They count as
    unsent only while it is ``publishing``.
    """
    with open_state(path, _progress_log()) as state:
        with state.transaction():
            configure(state, given, genes, frozen=frozen, pretrained=pretrained)
            set_gate(state, gate)
            Topics(state.journal.sql).add_tables()
        state.posting, state.max_waiting = True, max_waiting
        service = Service(state, publishing=publishing)
        try:
            yield service
        finally:
            service.loop.stop()
