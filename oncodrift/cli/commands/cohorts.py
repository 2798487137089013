"""``inspect`` and ``simulate``: a look at a cohort, and a synthetic one to try things on."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import oncodrift
from oncodrift.cli.commands.calling import load_model
from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.terminal import say


def inspect(
    file: Annotated[Path, Argument(help="An expression file, or a cohort's folder.")],
    inputs: InputOptions,
    state: Annotated[Path | None, Option(help="A model whose coverage to report.")] = None,
) -> None:
    """Say what was understood of a file: format, genes, units, samples and what was left out."""
    from oncodrift.api.inspecting import findings

    model = load_model(state) if state else None
    for topic, finding in findings(file, model, asdict(inputs)):
        print(f"{topic:<12} {finding}")


def simulate(
    out: Annotated[Path, Option(file_okay=False, help="The folder to write the cohort to.")],
    samples: int = 1000,
    genes: int = 2000,
    classes: int = 4,
    drift_at: Annotated[
        int | None, Option(help="After this many samples, other genes mark the subtypes.")
    ] = None,
    pretrained: Annotated[
        Path | None,
        Option(metavar="NAME|FILE", help="Draw counts from this model's genes and classes."),
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Write a synthetic cohort, with its true marker genes."""
    cohort = oncodrift.simulate(
        samples, genes, classes, drift_at=drift_at, pretrained=pretrained, seed=seed, out=out
    )
    say(f"Wrote {samples:,} synthetic samples of {len(cohort.genes):,} genes to {out}")
