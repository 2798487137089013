"""``train`` and ``replay``: cohorts into the engine."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import oncodrift
from oncodrift.api.arguments import check_output_folder
from oncodrift.cli.engine_options import EngineOptions
from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.shared_options import LabelDelay, Shuffle
from oncodrift.cli.terminal import progress_bar, say

METRICS = ("Accuracy", "Balanced accuracy", "Macro F1", "MCC")
BASELINES = {
    "knowledge_base": "Knowledge base alone",
    "majority_class": "Majority class",
    "previous_label": "Previous label",
}


def train(
    cohorts: Annotated[list[Path], Argument(help="Labelled folders or expression files.")],
    state: Annotated[Path, Option(help="The folder to keep the model in.")],
    options: EngineOptions,
    inputs: InputOptions,
) -> None:
    """Learn reference cohorts, for classify, replay and serve to go on from."""
    with progress_bar("Training") as progress:
        model = oncodrift.train(
            cohorts, state=state, progress=progress, **options.keywords(), **asdict(inputs)
        )
    say(str(model))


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
    check_output_folder(out)
    with progress_bar("Replaying") as progress:
        result = oncodrift.replay(
            cohorts,
            reference=reference or None,
            state=state,
            label_delay=label_delay,
            shuffle=shuffle,
            progress=progress,
            **options.keywords(),
            **asdict(inputs),
        )
    finish_replay(result, out)


def finish_replay(result: "oncodrift.Replay", out: Path) -> None:
    """Write a replay's files, and show its closing table."""
    from rich.console import Console
    from rich.table import Table

    report = result.write(out)
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    if labels := result.summary.metrics.labels:
        table = Table("", *METRICS, title=f"{labels:,} calls scored")
        for name, *scores in result.score_rows():
            table.add_row(BASELINES.get(name, name), *(f"{score:.3f}" for score in scores))
        console.print(table)
    facts = Table.grid(padding=(0, 2))
    for row in result.facts():
        facts.add_row(*row)
    console.print(facts)
    say(f"See {report}")
