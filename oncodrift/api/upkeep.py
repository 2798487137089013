"""Looking after a state: backups, model versions and erasure.

The learner is imported where it is used, since it loads river and a backup does not need it.
"""

import datetime
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.results import frame_of
from oncodrift.errors import InputError
from oncodrift.store.backups import restore_backup, write_backup
from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading

if TYPE_CHECKING:
    import pandas as pd

VERSION_COLUMNS = ("version", "created", "samples", "labels", "classes", "serving")


@public
def backup(state: PathLike, file: PathLike) -> int:
    """Copy a state, as of one moment, into one file. It works while a service holds the state.

    Parameters
    ----------
    state
        The state's folder.
    file
        The zip file to write. It holds patient data, and replaces only an earlier backup.

    Returns
    -------
    int
        The number of samples in the backup.

    Examples
    --------
    >>> import oncodrift
    >>> model = oncodrift.train(oncodrift.simulate(samples=30, genes=50), state="state")
    >>> oncodrift.backup("state", "monday.zip")
    30
    """
    return write_backup(_existing(state), arguments.path("file", file))


@public
def restore(file: PathLike, state: PathLike, *, progress: Progress | None = None) -> int:
    """Check a backup and unpack it. It never overwrites a state.

    Parameters
    ----------
    file
        From `backup`.
    state
        A new or empty folder.
    progress
        Called with how much of the journal has been learned again, and its total.

    Returns
    -------
    int
        The number of samples in the state.

    Examples
    --------
    >>> import oncodrift
    >>> model = oncodrift.train(oncodrift.simulate(samples=30, genes=50), state="state")
    >>> oncodrift.backup("state", "monday.zip"), oncodrift.restore("monday.zip", "copy")
    (30, 30)
    """
    from oncodrift.stream.state import open_state

    source, folder = arguments.path("file", file), arguments.path("state", state)
    arguments.check_progress(progress)
    source.stat()  # A missing file then makes no folder.
    restore_backup(source, Folder(folder))
    with open_state(folder, progress) as held:
        return held.journal.totals().samples


@public
def versions(state: PathLike) -> "pd.DataFrame":
    """List the models that a state retains. It works while a service holds the state.

    Parameters
    ----------
    state
        The state's folder.

    Returns
    -------
    pandas.DataFrame
        Each ``version``, when it was ``created``, its counts of ``samples``, ``labels`` and
        ``classes``, and whether it is ``serving``.

    Examples
    --------
    >>> import oncodrift
    >>> model = oncodrift.train(oncodrift.simulate(samples=30, genes=50), state="state")
    >>> oncodrift.versions("state")[["samples", "serving"]]
       samples  serving
    0       30     True
    """
    return frame_of(VERSION_COLUMNS, version_rows(state))


def version_rows(state: PathLike) -> list[tuple[int, datetime.datetime, int, int, int, bool]]:
    """The rows of `versions`, for a command that need not load pandas."""
    folder = _existing(state)
    with reading(folder) as journal:
        retained, serving = journal.versions(), folder.marker().serving
    return [
        (v.version, v.created, v.samples, v.labels, len(v.classes), v.version == serving)
        for v in retained
    ]


@public
def rollback(
    state: PathLike, version: int | Literal["latest"], *, progress: Progress | None = None
) -> int:
    """Make a state's calls with a retained model. Learning goes on, and issued calls stand.

    Parameters
    ----------
    state
        The state's folder. While a service holds it, use the service's route instead.
    version
        One from `versions`, or ``"latest"`` to end a rollback.
    progress
        Called with how much of the journal has been learned again, and its total.

    Returns
    -------
    int
        The version that now makes the calls.

    Examples
    --------
    >>> import oncodrift
    >>> cohort = oncodrift.simulate(samples=60, genes=50)
    >>> first = oncodrift.train(cohort[:30], state="state")
    >>> second = oncodrift.train(cohort[30:], state="state")
    >>> oncodrift.rollback("state", first.version) == oncodrift.load("state").version
    True
    """
    from oncodrift.stream.state import open_state

    if isinstance(version, str) and version != "latest":
        raise InputError(f"the version is a number or 'latest', not {version!r}")
    pinned = None if isinstance(version, str) else arguments.whole_number("version", version, 0)
    arguments.check_progress(progress)
    with open_state(_existing(state).path, progress) as held:
        held.pin(pinned)
    return held.engine.model.version


@public
def forget(
    state: PathLike, sample_ids: str | Sequence[str], *, progress: Progress | None = None
) -> int:
    """Erase samples from a state, and rebuild its model without them.

    Backups and Kafka's topics keep their own copies.

    Parameters
    ----------
    state
        The state's folder. While a service holds it, use the service's route instead.
    sample_ids
        The samples to erase. If one is unknown, none is erased.
    progress
        Called with how much of the journal has been learned again, and its total.

    Returns
    -------
    int
        The version of the rebuilt model.

    Examples
    --------
    >>> import oncodrift
    >>> model = oncodrift.train(oncodrift.simulate(samples=30, genes=50), state="state")
    >>> version = oncodrift.forget("state", ["SYN000001", "SYN000002"])
    >>> oncodrift.versions("state")["samples"].tolist()
    [28]
    """
    from oncodrift.stream.state import open_state

    if not (erased := arguments.names("sample_ids", sample_ids)):
        raise InputError("sample_ids is empty")
    arguments.check_progress(progress)
    with open_state(_existing(state).path, progress) as held:
        held.forget(*erased)
    return held.engine.model.version


def serving_version(state: PathLike) -> int:
    """The version of the model that makes a state's calls: 0 if it has learned nothing."""
    return _existing(state).marker().serving or 0


def _existing(state: PathLike) -> Folder:
    return Folder.existing(arguments.path("state", state))
