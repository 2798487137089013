"""``oncodrift replay``: cohorts through the engine, one sample at a time."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oncodrift.cli.engine_options import EngineOptions
from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.settings import LabelDelay, Shuffle


def replay(
    cohorts: Annotated[list[Path], Argument(help="Folders or expression files, in order.")],
    out: Annotated[
        Path, Option(file_okay=False, help="The folder for the calls, events, summary and report.")
    ],
    options: EngineOptions,
    inputs: InputOptions,
    state: Annotated[
        Path | None, Option(help="A folder to go on from, and to keep what is learned in.")
    ] = None,
    reference: Annotated[
        list[Path] | None, Option(help="A labelled cohort to learn first. May be repeated.")
    ] = None,
    label_delay: LabelDelay = 0,
    shuffle: Shuffle = False,
) -> None:
    """Call each sample from those before it, then learn from its label."""
    from oncodrift.cli.learning import read_for, replay_into

    options.check()
    read, known = read_for(state, inputs, [*(reference or ()), *cohorts]), len(reference or ())
    replay_into(
        out, read[known:], options, state=state, reference=read[:known], label_delay=label_delay,
        shuffle=shuffle,
    )  # fmt: skip
