"""``oncodrift classify``: calls from a stored model, which they leave as it is."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.settings import Config, StateFolder
from oncodrift.errors import InputError

REPORTED_GENES = 10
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
    from oncodrift.reports.spreadsheet import write_csv
    from oncodrift.store.folder import Folder
    from oncodrift.stream.answers import prediction_table
    from oncodrift.stream.messages import arrival_at
    from oncodrift.stream.scoring import Scorer

    if report:
        _make_room(report)
    model = Folder(state).model()
    if not model.genes:
        raise InputError(f"{state} has seen no profile yet, so it has no model")
    scorer, cohorts = Scorer(model), inputs.read_all(files, model.genes, model.units)
    arrivals = [arrival_at(c, row) for c in cohorts for row in range(len(c.samples))]
    drivers = genes or (REPORTED_GENES if report else 0)
    answers = [scorer.answer(arrival, drivers) for arrival in arrivals]
    if report:
        from oncodrift.reports.sample import sample_calls, write_sample_report

        write_sample_report(report, sample_calls(arrivals, answers), model.classes)
    write_csv(sys.stdout, *prediction_table(answers, model.classes, drivers=genes > 0))


def _make_room(report: Path) -> None:
    """Whoever takes ``--report`` for a switch names an expression file after it."""
    if report.is_file():
        with report.open("rb") as file:
            if file.read(len(DOCTYPE)) not in (b"", DOCTYPE):
                raise InputError(f"{report} exists and is not a report: give --report another file")
    report.parent.mkdir(parents=True, exist_ok=True)
