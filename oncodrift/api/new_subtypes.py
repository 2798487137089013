"""Groups of samples that may be of a new subtype: listing, naming and dismissing them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.classifying import TrainedModel
from oncodrift.api.results import Result, frame_of
from oncodrift.engine.fddes import Engine
from oncodrift.errors import InputError
from oncodrift.reports.group_pages import (
    MEMBER_COLUMNS,
    NO_GROUP,
    GroupEvidence,
    group_brief,
    group_title,
    groups_section,
)
from oncodrift.reports.page import Section
from oncodrift.reports.spreadsheet import save_csv, write_csv
from oncodrift.reports.style import count_of
from oncodrift.store.folder import Folder
from oncodrift.store.queries import Queries, reading
from oncodrift.stream import naming
from oncodrift.stream.messages import MAX_NAME
from oncodrift.stream.state import open_state

if TYPE_CHECKING:
    import pandas as pd

GROUP_COLUMNS = ("group", "samples", "nearest", "inside", "likeness", "may_be_batch", "noticed_at")
Table = tuple[Sequence[str], list[Sequence[object]]]


class Groups(Result):
    """The groups that wait to be named or dismissed, from `list_groups` or a replay.

    Its report has a heat map of each, and ``len`` gives their number.
    """

    _title = "oncodrift unnamed groups"

    def __init__(self, engine: Engine, journal: Queries) -> None:
        self._groups = [GroupEvidence.of(g, journal, engine.latest) for g in engine.groups()]

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each ``group``, with its size, ``nearest`` subtype and markers."""
        return frame_of(*self._overview(), ["likeness"])

    @cached_property
    def members(self) -> "pd.DataFrame":
        """A row for each member, with its ``group`` and the call that it got."""
        return frame_of(*self._members())

    @cached_property
    def markers(self) -> "pd.DataFrame":
        """Each ``group``'s marker ``gene``, and its ``change`` in standard deviations."""
        groups = (evidence.summary for evidence in self._groups)
        rows = ((g.group, *marker) for g in groups for marker in (g.up | g.down).items())
        return frame_of(["group", "gene", "change"], rows, ["change"])

    def facts(self) -> list[tuple[str, str]]:
        """A named line for each group."""
        return [(group_title(each.summary), group_brief(each.summary)) for each in self._groups]

    def __len__(self) -> int:
        return len(self._groups)

    def __repr__(self) -> str:
        members = sum(len(evidence.members) for evidence in self._groups)
        return f"<Groups: {count_of(len(self), 'group')}, {count_of(members, 'sample')}>"

    def __str__(self) -> str:
        return "\n".join(f"{name}: {fact}" for name, fact in self.facts()) or NO_GROUP

    def write_csv(self, file: IO[str]) -> None:
        """Write ``table`` as the command prints it, with no cell that is a formula.

        Parameters
        ----------
        file
            An open text file.
        """
        if not hasattr(file, "write"):
            raise arguments.refuse("file", "an open text file", file)
        write_csv(file, *self._overview())

    def _overview(self) -> Table:
        rows: list[Sequence[object]] = []
        for group in (evidence.summary for evidence in self._groups):
            facts = group.nearest, group.inside, group.likeness, group.may_be_batch
            lists = map(";".join, (group.sources, group.up, group.down))
            rows.append([group.group, len(group.positions), *facts, group.noticed_at, *lists])
        return [*GROUP_COLUMNS, "sources", "up", "down"], rows

    def _members(self) -> Table:
        rows: list[Sequence[object]] = [
            [each.summary.group, *row] for each in self._groups for row in each.member_rows()
        ]
        return ["group", *MEMBER_COLUMNS], rows

    def _make_sections(self) -> Sequence[Section]:
        return [groups_section(self._groups)]

    def _write_tables(self, folder: Path) -> None:
        save_csv(folder / "groups.csv", *self._overview())
        save_csv(folder / "group_members.csv", *self._members())


@public
def list_groups(state: PathLike, *, progress: Progress | None = None) -> Groups:
    """List a state's unnamed groups. It works while a service holds the state.

    Parameters
    ----------
    state
        The state's folder.
    progress
        Called with how much of the journal has been learned again, and its total.

    Returns
    -------
    Groups
        With ``table``, ``members``, ``markers`` and a report.

    Examples
    --------
    >>> import oncodrift
    >>> model = oncodrift.train(oncodrift.simulate(samples=30, genes=50), state="state")
    >>> oncodrift.list_groups("state")
    <Groups: 0 groups, 0 samples>
    """
    arguments.check_progress(progress)
    engine = (folder := Folder.existing(arguments.path("state", state))).engine(progress)
    with reading(folder) as journal:
        return Groups(engine, journal)


@public
def name_group(
    state: PathLike,
    group: int,
    name: str,
    *,
    members: Sequence[str] | None = None,
    progress: Progress | None = None,
) -> TrainedModel:
    """Make a group a class: its members get the name as their label, and the model learns it.

    Parameters
    ----------
    state
        The state's folder. While a service holds it, use the service's route instead.
    group
        The group's number, from `list_groups`.
    name
        The new subtype, or a known one if that is what the members are.
    members
        The ids of the members that get the name. By default they all do.
    progress
        Called with how much of the journal has been learned again, and its total.

    Returns
    -------
    TrainedModel
        The model that now makes the state's calls.

    Examples
    --------
    >>> import oncodrift
    >>> cohort = oncodrift.read_cohort(oncodrift.DEMO)[:70]
    >>> labels = cohort.labels.replace("T-ALL", None)
    >>> len(oncodrift.replay(cohort, labels, state="state").groups)
    1
    >>> "T-ALL" in oncodrift.name_group("state", 1, "T-ALL").classes
    True
    """
    number = arguments.whole_number("group", group, 1)
    if not isinstance(name, str):
        raise arguments.refuse("name", "text", name)
    if len(name) > MAX_NAME:
        raise InputError(f"the name is past the limit of {MAX_NAME} characters")
    picked = None if members is None else arguments.names("members", members)
    arguments.check_progress(progress)
    folder = Folder.existing(arguments.path("state", state)).path
    with open_state(folder, progress) as held, held.transaction():
        naming.name_group(held, number, name, picked)
    return TrainedModel(held.engine.model, folder)


@public
def dismiss_group(state: PathLike, group: int, *, progress: Progress | None = None) -> TrainedModel:
    """Say that a group is no subtype. Samples like its members are then called as any others.

    Parameters
    ----------
    state
        The state's folder. While a service holds it, use the service's route instead.
    group
        The group's number, from `list_groups`. It is not raised again.
    progress
        Called with how much of the journal has been learned again, and its total.

    Returns
    -------
    TrainedModel
        The model that now makes the state's calls.

    Examples
    --------
    >>> import oncodrift
    >>> cohort = oncodrift.read_cohort(oncodrift.DEMO)[:70]
    >>> result = oncodrift.replay(cohort, cohort.labels.replace("T-ALL", None), state="state")
    >>> model = oncodrift.dismiss_group("state", 1)
    >>> len(result.groups), len(oncodrift.list_groups("state"))
    (1, 0)
    """
    number = arguments.whole_number("group", group, 1)
    arguments.check_progress(progress)
    folder = Folder.existing(arguments.path("state", state)).path
    with open_state(folder, progress) as held, held.transaction():
        naming.dismiss_group(held, number)
    return TrainedModel(held.engine.model, folder)
