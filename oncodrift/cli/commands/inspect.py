"""``oncodrift inspect``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oncodrift.cli.inputs import InputOptions


def inspect(
    file: Annotated[Path, Argument(help="An expression file, or a cohort's folder.")],
    inputs: InputOptions,
    state: Annotated[Path | None, Option(help="A model whose coverage to report.")] = None,
) -> None:
    """Say what was understood of a file: format, genes, units, samples and what was left out."""
    from oncodrift.profiles.reading import describe_result
    from oncodrift.store.folder import Folder

    model = Folder(state).model() if state else None
    genes, units = (model.genes, model.units) if model else ((), None)
    for topic, finding in describe_result(inputs.understand(file, genes, units), genes):
        print(f"{topic:<12} {finding}")
