"""``oncodrift rollback``: serve an earlier model."""

from typing import Annotated

from typer import Argument

from oncodrift.cli.settings import Config, StateFolder
from oncodrift.cli.terminal import say
from oncodrift.errors import InputError


def rollback(
    model_version: Annotated[
        str, Argument(metavar="VERSION", help="One from 'oncodrift versions', or 'latest'.")
    ],
    state: StateFolder,
    config: Config = None,
) -> None:
    """Make the calls with a retained model. Learning goes on, and issued calls stand."""
    from oncodrift.store.folder import Folder
    from oncodrift.stream.state import open_state

    if not (model_version == "latest" or model_version.isdecimal()):
        raise InputError(f"the version is a number or 'latest', not {model_version!r}")
    with open_state(Folder.existing(state).path) as held:
        held.pin(None if model_version == "latest" else int(model_version))
    until = ", until 'oncodrift rollback latest'" if held.engine.pinned else ", the latest"
    say(f"Calls come from model version {held.engine.model.version}{until}.")
