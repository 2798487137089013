"""``oncodrift restore``: a state from a backup."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oncodrift.cli.settings import Config
from oncodrift.cli.terminal import progress_bar, say


def restore(
    file: Annotated[Path, Argument(help="A file from 'oncodrift backup'.")],
    state: Annotated[Path, Option(help="A new or empty folder.")],
    config: Config = None,
) -> None:
    """Check a backup and unpack it. It never overwrites a state."""
    from oncodrift.store.backups import restore_backup
    from oncodrift.store.folder import Folder
    from oncodrift.stream.state import open_state

    restore_backup(file, Folder(state))
    with progress_bar("Catching up") as progress, open_state(state, progress) as held:
        samples = held.journal.totals().samples
    say(f"{state} holds {samples:,} samples and model version {held.engine.model.version}.")
