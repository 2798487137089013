"""``export`` and ``models``: writing a model file, and reading its card."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import oncodrift
from oncodrift.cli.shared_options import Config, StateFolder
from oncodrift.cli.terminal import progress_bar, say


def export(
    file: Annotated[Path, Argument(help="The model file to write, such as ours.oncodrift.")],
    state: StateFolder,
    card: Annotated[
        Path | None,
        Option(help="A TOML file of its name, description, data, platform, licence and caveats."),
    ] = None,
    hide_sources: Annotated[
        bool, Option("--hide-sources", help="Number the sources, in place of naming them.")
    ] = False,
    config: Config = None,
) -> None:
    """Write a state's model as one file, with no sample id or profile, to pass on."""
    with progress_bar("Cross-validating") as progress:
        written = oncodrift.export(
            file, state, card=card, hide_sources=hide_sources, progress=progress
        )
    print(written)
    say(
        f"\nWrote {file}. Whoever has both it and a patient's profile can often tell whether that "
        "patient was learned: read docs/models.md#privacy before you publish it."
    )


def models(
    model: Annotated[
        Path | None, Argument(metavar="[NAME|FILE]", help="The model whose card to print.")
    ] = None,
) -> None:
    """List the bundled models, or print a model's card."""
    from oncodrift.api.model_cards import ModelCard
    from oncodrift.api.model_files import bundled_rows
    from oncodrift.pretrained.model_file import ModelFile

    if model:
        print(ModelCard(ModelFile.read(model)))
        return
    for name, classes, patients, genes, description in bundled_rows():
        print(f"{name}\n  {description}\n  {classes}; {patients:,} patients, {genes:,} genes")
    say("'oncodrift models NAME' prints a card, and --pretrained NAME uses the model.")
