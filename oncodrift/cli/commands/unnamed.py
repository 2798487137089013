"""``oncodrift groups``: a state's unnamed groups, and the decision on one."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import oncodrift
from oncodrift.cli.shared_options import Config, StateFolder
from oncodrift.cli.terminal import progress_bar, say
from oncodrift.errors import InputError


def groups(
    state: StateFolder,
    group: Annotated[int | None, Argument(min=1, help="The group to name or dismiss.")] = None,
    name: Annotated[str | None, Option(help="Make the group a class with this name.")] = None,
    member: Annotated[
        list[str] | None, Option(help="A sample that gets the name. May be repeated. Default: all.")
    ] = None,
    dismiss: Annotated[bool, Option("--dismiss", help="The group is no subtype.")] = False,
    out: Annotated[
        Path | None, Option(file_okay=False, help="A folder for the members and the heat maps.")
    ] = None,
    config: Config = None,
) -> None:
    """List as CSV the groups of samples that may be of a new subtype, or name or dismiss one."""
    if (name is not None) + dismiss != (group is not None) or (member and name is None):
        raise InputError("to decide on a group, give its number with either --name or --dismiss")
    with progress_bar("Catching up") as progress:
        if group and name is not None:
            oncodrift.name_group(state, group, name, members=member or None, progress=progress)
        elif group:
            oncodrift.dismiss_group(state, group, progress=progress)
        found = oncodrift.list_groups(state, progress=progress)
    if group:
        say(f"Group {group} is dismissed." if dismiss else f"Group {group} is named {name}.")
    found.write_csv(sys.stdout)
    if out:
        say(f"See {found.write(out)}")
