"""``classify`` and ``explain``: calls from stored models, which they leave as they are."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import oncodrift
from oncodrift.api.arguments import check_output_folder
from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.shared_options import Config, StateFolder
from oncodrift.cli.terminal import progress_bar, say
from oncodrift.errors import InputError

DOCTYPE = b"<!doctype html>"


def classify(
    files: Annotated[list[Path], Argument(help="Expression files or folders.")],
    state: StateFolder,
    inputs: InputOptions,
    genes: Annotated[
        int, Option(min=0, max=100, help="List this many of the genes that drove each call.")
    ] = 0,
    report: Annotated[
        Path | None, Option(help="Also write an HTML file with a printable page for each sample.")
    ] = None,
    config: Config = None,
) -> None:
    """Print a call for each sample, as CSV. Nothing is learned or stored."""
    if report:
        _check_report_file(report)
    model = load_model(state)
    if report and not genes:
        calls = model.report(files, **asdict(inputs))
    else:
        calls = model.report(files, genes=genes, **asdict(inputs))
    if report:
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(calls.to_html(), "utf-8")
    calls.write_csv(sys.stdout, genes=genes > 0)
    if calls.scores:
        say(str(calls))


def load_model(state: Path) -> "oncodrift.TrainedModel":
    with progress_bar("Rebuilding") as progress:
        return oncodrift.load(state, progress=progress)


def _check_report_file(report: Path) -> None:
    """Refuse to replace anything but a report.

    Whoever takes ``--report`` for a switch names an expression file after it.
    """
    if report.is_file():
        with report.open("rb") as file:
            if file.read(len(DOCTYPE)) not in (b"", DOCTYPE):
                raise InputError(f"{report} exists and is not a report: give --report another file")
    check_output_folder(report.parent)


def explain(
    files: Annotated[list[Path], Argument(help="Expression files or folders.")],
    state: Annotated[
        list[Path],
        Option(help="From train --model centroid. Repeat it for each label column's model."),
    ],
    out: Annotated[Path, Option(help="The folder for the table and the report.")],
    inputs: InputOptions,
    config: Config = None,
) -> None:
    """Report each sample's proximity and exclusivity in centroid models, side by side."""
    check_output_folder(out)
    report = oncodrift.explain(files, list(map(load_model, state)), **asdict(inputs)).write(out)
    say(f"See {report}, which has a page for each sample.")
