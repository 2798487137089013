"""``classify``, ``explain`` and ``validate``: calls from models, which they leave as they are."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import oncodrift
from oncodrift.api.arguments import check_output_folder
from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.shared_options import Config
from oncodrift.cli.terminal import progress_bar, say
from oncodrift.errors import InputError

OPENINGS = {
    "--report": ("report", b"<!doctype html>"),
    "--checks": ("table of checks", b"sample_id,check,"),
}
"""By option: what it writes, and how such a file begins."""

State = Annotated[Path | None, Option(help="The folder from train, replay or serve.")]
Pretrained = Annotated[
    Path | None,
    Option(metavar="NAME|FILE", help="In place of a state: a bundled model or a model file."),
]


def classify(
    files: Annotated[list[Path], Argument(help="Expression files or folders.")],
    inputs: InputOptions,
    state: State = None,
    pretrained: Pretrained = None,
    genes: Annotated[
        int, Option(min=0, max=100, help="List this many of the genes that drove each call.")
    ] = 0,
    report: Annotated[
        Path | None, Option(help="Also write an HTML file with a sheet to sign for each sample.")
    ] = None,
    checks: Annotated[
        Path | None, Option(help="Also write each sample's checks of controls and identity as CSV.")
    ] = None,
    config: Config = None,
) -> None:
    """Print a call for each sample, as CSV. Nothing is learned or stored."""
    for option, file in (("--report", report), ("--checks", checks)):
        if file:
            _check_output_file(option, file)
    model = _one_model(state, pretrained)
    if report and not genes:
        calls = model.report(files, **asdict(inputs))
    else:
        calls = model.report(files, genes=genes, **asdict(inputs))
    if report:
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(calls.to_html(), "utf-8")
    if checks:
        calls.write_checks(checks)
    calls.write_csv(sys.stdout, genes=genes > 0)
    if calls.scores:
        say(str(calls))


def load_model(state: Path) -> "oncodrift.TrainedModel":
    with progress_bar("Rebuilding") as progress:
        return oncodrift.load(state, progress=progress)


def _models(states: Sequence[Path], pretrained: Sequence[Path]) -> "list[oncodrift.TrainedModel]":
    from oncodrift.api.classifying import load_file, load_state

    if not (states or pretrained):
        raise InputError(
            "name the model, with --state or --pretrained; 'oncodrift models' lists those bundled"
        )
    with progress_bar("Rebuilding") as progress:
        return [*(load_state(state, progress) for state in states), *map(load_file, pretrained)]


def _one_model(state: Path | None, pretrained: Path | None) -> "oncodrift.TrainedModel":
    if state and pretrained:
        from oncodrift.api.origins import started_from

        # One file of settings may name both, for the service and for these commands.
        if not started_from(state, pretrained):
            raise InputError(f"{state} did not start from {pretrained}: name one model, not both")
        pretrained = None
    return _models([state] if state else [], [pretrained] if pretrained else [])[0]


def _check_output_file(option: str, path: Path) -> None:
    """Refuse to replace anything but what the option wrote before.

    Whoever takes the option for a switch names an expression file after it.
    """
    what, opening = OPENINGS[option]
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(opening)) not in (b"", opening):
                raise InputError(f"{path} exists and is not a {what}: give {option} another file")
    check_output_folder(path.parent)


def explain(
    files: Annotated[list[Path], Argument(help="Expression files or folders.")],
    out: Annotated[Path, Option(help="The folder for the table and the report.")],
    inputs: InputOptions,
    state: Annotated[
        list[Path] | None, Option(help="A state's folder. Repeat it for each label column's model.")
    ] = None,
    pretrained: Annotated[
        list[Path] | None,
        Option(metavar="NAME|FILE", help="A bundled model or a model file. May be repeated."),
    ] = None,
    config: Config = None,
) -> None:
    """Report how near each sample is to each class, and the genes behind its call."""
    check_output_folder(out)
    models = _models(state or [], pretrained or [])
    report = oncodrift.explain(files, models, **asdict(inputs)).write(out)
    say(f"See {report}, which has a page for each sample.")


def validate(
    cohorts: Annotated[list[Path], Argument(help="Labelled folders or expression files.")],
    out: Annotated[Path, Option(help="The folder for the tables and the report.")],
    inputs: InputOptions,
    state: State = None,
    pretrained: Pretrained = None,
    seed: Annotated[int, Option(help="For the thinning of reads and genes.")] = 0,
    config: Config = None,
) -> None:
    """Score a locked model on labelled samples, before it goes live. Nothing is learned."""
    check_output_folder(out)
    model = _one_model(state, pretrained)
    with progress_bar("Thinning") as progress:
        result = oncodrift.validate(cohorts, model, seed=seed, progress=progress, **asdict(inputs))
    say(f"{result}\nSee {result.write(out)}")
