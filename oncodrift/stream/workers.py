"""Threads that talk to something which may go away, and that wait for it to come back."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from oncodrift.errors import InputError

log = logging.getLogger(__name__)

RETRY_AFTER = 1.0
STOP_WITHIN = 3.0


class Barred(InputError):
    """A cause for which a worker must not go on, and which ends the service."""


class Worker:
    """A job that runs on its own thread, and starts again after a failure.

    ``problem`` is None while it works. ``lag`` counts the messages that it has yet to take.
    """

    name = "worker"
    passing: tuple[type[Exception], ...] = (OSError,)
    """The failures that are expected, and whose messages hold nothing private."""

    def __init__(self) -> None:
        self.problem: str | None = f"{self.name} is starting"
        self.barred: Barred | None = None
        self.lag = 0
        self.stopping = threading.Event()

    def session(self) -> None:
        """Connect, and work until ``stopping`` is set. After a failure it is called again."""
        raise NotImplementedError

    def working(self) -> None:
        if self.problem:
            log.info("%s is working", self.name)
        self.problem = None

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self.session()
            except Barred as refusal:
                self.problem, self.barred = str(refusal), refusal
                return
            except Exception as error:
                expected = isinstance(error, self.passing)
                cause = (expected and str(error)) or type(error).__name__
                if (problem := f"{self.name} is waiting: {cause}") != self.problem:
                    log.warning("%s", problem, exc_info=not expected)
                self.problem = problem
                self.stopping.wait(RETRY_AFTER)


def first_problem(workers: Sequence[Worker]) -> str | None:
    return next(filter(None, (worker.problem for worker in workers)), None)


@contextmanager
def running(workers: Sequence[Worker]) -> Iterator[None]:
    """Run each worker on a thread.

    At the end, one that is stuck on a dead peer is left behind: none holds anything unstored.
    """
    threads = [threading.Thread(target=w.run, name=w.name, daemon=True) for w in workers]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.stopping.set()
        for thread in threads:
            thread.join(STOP_WITHIN)
