"""``oncodrift train``: a state from reference cohorts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oncodrift.cli.engine_options import EngineOptions
from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.terminal import progress_bar, say


def train(
    cohorts: Annotated[list[Path], Argument(help="Labelled folders or expression files.")],
    state: Annotated[Path, Option(help="The folder to keep the model in.")],
    options: EngineOptions,
    inputs: InputOptions,
) -> None:
    """Learn reference cohorts, for classify, replay and serve to go on from."""
    from oncodrift.cli.learning import prepare, read_for
    from oncodrift.stream.replay import learn_reference
    from oncodrift.stream.state import open_state

    options.check()
    read = read_for(state, inputs, cohorts)
    with progress_bar("Training") as progress, open_state(state, progress) as learner:
        with learner.transaction():
            prepare(learner, options, read)
            learn_reference(learner, read, progress)
        engine = learner.engine
    sizes = ", ".join(f"{name} {count:,}" for name, count in engine.label_counts.items())
    say(
        f"Model version {engine.latest.version} ({engine.settings.kb}) is in {state}: "
        f"{len(engine.latest.genes):,} genes; {sizes}."
    )
    if (labels := sum(engine.label_counts.values())) > engine.settings.capacity:
        say(
            f"It was fitted on {engine.settings.capacity:,} of the {labels:,} labelled samples, "
            "rare classes first; --memory raises that."
        )
