"""``oncodrift backup``: a state as one file."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from oncodrift.cli.settings import Config, StateFolder
from oncodrift.cli.terminal import say


def backup(
    file: Annotated[Path, Argument(help="The zip file to write. It holds patient data.")],
    state: StateFolder,
    config: Config = None,
) -> None:
    """Copy a state as of one moment. It works while a service holds the folder."""
    from oncodrift.store.backups import write_backup
    from oncodrift.store.folder import Folder

    samples = write_backup(Folder.existing(state), file)
    say(f"{file} holds {samples:,} samples.")
