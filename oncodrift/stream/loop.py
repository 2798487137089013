"""The one thread that drives a state. Jobs that arrive together share a commit."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from oncodrift.errors import InputError
from oncodrift.store.packing import Damaged
from oncodrift.store.queries import STORAGE_FAILURES
from oncodrift.stream.refusals import Busy, Fault, Unavailable
from oncodrift.stream.state import State

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_QUEUED = 5000
COMMIT_WITHIN = 0.1
RETRY_AFTER = 1.0
IDLE_AFTER = 0.5
"""Seconds without a job, after which the state's upkeep is seen to anyway."""


@dataclass(frozen=True, slots=True)
class Job:
    """Work for the learner's thread. One that runs ``alone`` opens its own transactions."""

    work: Callable[[State], Any]
    alone: bool = False
    future: Future[Any] = field(default_factory=Future)


def attempt(state: State, work: Callable[[State], T]) -> T | InputError | Fault:
    """Do the work whole or not at all, so that no message can stop or spoil the stream."""
    if state.lost:
        state.recover()
    try:
        with state.transaction():
            return work(state)
    except STORAGE_FAILURES:
        raise
    except Damaged as error:
        log.error("%s", error)
        return Fault(str(error))
    except InputError as refusal:
        return refusal.with_traceback(None)
    except Exception as error:
        log.exception("the engine failed on a message, which is undone")
        return Fault(f"the engine failed on this message ({type(error).__name__}); see the log")


class LearnerLoop:
    """A queue of jobs, and the thread that runs them on a state.

    ``committed`` is called on that thread whenever the engine and the journal agree anew.
    ``problem`` says why nothing can be stored, for as long as that lasts. Only jobs may use
    the ``state``'s journal and engine.
    """

    def __init__(self, state: State, committed: Callable[[State], None]) -> None:
        self.problem: str | None = None
        self.state, self._committed = state, committed
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._put_back: list[Job | None] = []
        self._admission, self._open, self._retry_at = threading.Lock(), True, 0.0
        self._thread = threading.Thread(target=self._run, name="learner", daemon=True)
        committed(state)
        self._thread.start()

    @property
    def queued(self) -> int:
        return self._jobs.qsize()

    def check_room(self, jobs: int = 1) -> None:
        if self.problem:
            raise Unavailable(self.problem)
        if self.queued + jobs > MAX_QUEUED:
            raise Busy(f"{self.queued:,} messages are waiting to be learned: send it again later")

    def submit(self, work: Callable[[State], T], *, alone: bool = False) -> Future[T]:
        """The future is settled once the work is on the disk. Call ``check_room`` first."""
        with self._admission:
            if not self._open:
                raise Unavailable("the service is stopping")
            self._jobs.put(job := Job(work, alone))
        return job.future

    def stop(self) -> None:
        """Finish what was submitted."""
        with self._admission:
            self._open = False
            self._jobs.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            try:
                job = self._next(IDLE_AFTER)
            except queue.Empty:
                job = Job(lambda _: None, alone=True)
            if job is None:
                return
            self._serve(job)

    def _next(self, timeout: float) -> Job | None:
        while True:
            job = self._put_back.pop() if self._put_back else self._jobs.get(timeout > 0, timeout)
            if job is None or job.future.running() or job.future.set_running_or_notify_cancel():
                return job

    def _serve(self, first: Job) -> None:
        jobs, results = [first], list[Any]()
        try:
            self._mend()
            results = [self._run_alone(first)] if first.alone else self._run_together(jobs)
            if self.state.lost:
                self.state.recover()
            self.state.tend()
            self._committed(self.state)
        except Exception as error:  # noqa: BLE001  # The thread outlives whatever goes wrong.
            self._fail(error)
            results = results or [Unavailable(self.problem) for _ in jobs]
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, Exception):
                job.future.set_exception(result)
            else:
                job.future.set_result(result)
        if not self.problem:
            self._save()

    def _run_alone(self, job: Job) -> Any:
        try:
            return job.work(self.state)
        except (InputError, Unavailable) as refusal:
            return refusal

    def _run_together(self, jobs: list[Job]) -> list[Any]:
        deadline = time.monotonic() + COMMIT_WITHIN
        with self.state.transaction():
            results = [attempt(self.state, jobs[0].work)]
            while time.monotonic() < deadline and (job := self._companion()):
                jobs.append(job)
                results.append(attempt(self.state, job.work))
        return results

    def _companion(self) -> Job | None:
        try:
            job = self._next(0)
        except queue.Empty:
            return None
        if job is None or job.alone:
            self._put_back.append(job)
            return None
        return job

    def _save(self) -> None:
        """The journal has it all, so a snapshot that fails costs only a slower restart."""
        if time.monotonic() >= self._retry_at:
            try:
                self.state.save()
            except Exception:
                log.exception("the model or a snapshot could not be saved")
                self._retry_at = time.monotonic() + 10 * RETRY_AFTER

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, Unavailable):
            known = isinstance(error, (*STORAGE_FAILURES, Damaged))
            problem = f"nothing can be stored: {error if known else type(error).__name__}"
            if problem != self.problem:
                log.error("%s", problem, exc_info=None if known else error)
            self.problem, self._retry_at = problem, time.monotonic() + RETRY_AFTER

    def _mend(self) -> None:
        if self.problem:
            if time.monotonic() < self._retry_at:
                raise Unavailable(self.problem)
            self.state.journal.check_room()
            self.state.settle()
            self.problem = None
            log.warning("the journal takes messages again")
