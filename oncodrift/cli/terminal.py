"""Messages and progress, on standard error so that standard output holds only results."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def say(message: str) -> None:
    print(message, file=sys.stderr)


class _Saying(logging.Handler):
    """It looks up standard error for each note, since a progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def notes_on_terminal() -> Iterator[None]:
    """Print what the API logs, such as the genes that reading dropped."""
    log, handler = logging.getLogger("oncodrift.api"), _Saying()
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None] | None]:
    """A function of the steps done and their total, which draws a bar. None off a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task(title)

    def step(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if done < total:
            bar.start()
        else:
            bar.stop()

    try:
        yield step
    finally:
        bar.stop()
