"""Messages and progress, on standard error so that standard output holds only results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def say(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None] | None]:
    """It appears at the first step, and only on a terminal."""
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
        bar.start() if done < total else bar.stop()

    try:
        yield step
    finally:
        bar.stop()
