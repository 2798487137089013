"""``oncodrift forget``: erase withdrawn or swapped samples."""

from typing import Annotated

from typer import Argument

from oncodrift.cli.settings import Config, StateFolder
from oncodrift.cli.terminal import progress_bar, say


def forget(
    sample_ids: Annotated[list[str], Argument(help="The samples to erase.")],
    state: StateFolder,
    config: Config = None,
) -> None:
    """Erase samples from the journal and the snapshots, and rebuild the model without them."""
    from oncodrift.store.folder import Folder
    from oncodrift.stream.state import open_state

    with progress_bar("Rebuilding") as bar, open_state(Folder.existing(state).path, bar) as held:
        held.forget(*sample_ids)
    say(
        f"Erased. Model version {held.engine.model.version} was built without them. "
        "Backups and Kafka's topics keep their own copies."
    )
