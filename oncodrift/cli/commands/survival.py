"""``oncodrift survival``: cross-validated risk for a cohort."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from oncodrift import __version__
from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.settings import Horizons, Stratify
from oncodrift.errors import InputError

if TYPE_CHECKING:
    from oncodrift.arrays import Ints
    from oncodrift.profiles.cohort import Cohort
    from oncodrift.survival.model import RiskSettings


@dataclass(frozen=True)
class ModelOptions:
    rule: Annotated[
        Literal["ridge", "paper"] | None,
        Option(help="One penalised model (the default), or the paper's sum of univariate fits."),
    ] = None
    screen: Annotated[
        bool | None,
        Option(help="Add the genes that prove prognostic, of all genes, inside each fold."),
    ] = None
    covariate: Annotated[
        list[str] | None, Option(help="A column of the sample sheet to add. May be repeated.")
    ] = None
    stratify: Stratify = None
    horizon: Horizons = None

    def over(self, settings: "RiskSettings") -> "RiskSettings":
        import msgspec

        chosen: dict[str, Any] = {
            "rule": self.rule,
            "screen": self.screen,
            "stratify": self.stratify,
            "covariates": tuple(self.covariate) if self.covariate else None,
            "horizons": tuple(self.horizon) if self.horizon else None,
        }
        given = {name: value for name, value in chosen.items() if value is not None}
        return type(settings)(**msgspec.structs.asdict(settings) | given)


def survival(
    cohort: Annotated[Path, Argument(help="A cohort whose sample sheet has time and event.")],
    out: Annotated[Path, Option(help="The folder for the tables and the report.")],
    model: ModelOptions,
    inputs: InputOptions,
    genes: Annotated[Path | None, Option(help="A file that lists the genes to use.")] = None,
    state: Annotated[
        Path | None,
        Option(help="Use this state's discovered genes, and also test its stored risk model."),
    ] = None,
    folds: Annotated[int, Option(min=2, max=100, help="Folds of the cross-validation.")] = 5,
    permutations: Annotated[
        int, Option(min=19, max=100_000, help="The most shuffles for the log-rank test.")
    ] = 199,
    seed: Annotated[int, Option(min=0, help="Deals the folds and the shuffles.")] = 0,
) -> None:
    """Test how well genes predict outcome, on patients that the model has not seen."""
    import msgspec
    from rich.console import Console

    from oncodrift.profiles.reading import read_genes
    from oncodrift.reports.page import write_report
    from oncodrift.reports.survival import survival_section
    from oncodrift.reports.survival_files import closing_lines, write_tables
    from oncodrift.survival.cohorts import training_set
    from oncodrift.survival.crossvalidation import cross_validate
    from oncodrift.survival.model import RiskSettings
    from oncodrift.survival.selection import screens_all_genes

    if genes and state:
        raise InputError("give --genes or --state, not both")
    if state:
        from oncodrift.stream.external_validation import check_stored
        from oncodrift.stream.state import read_engine

        engine = read_engine(state)
        settings = model.over(engine.settings.risk)
        wanted = [engine.model.genes[gene] for gene in engine.risk.panel]
        data = inputs.read(cohort, engine.model.genes, engine.model.units)
        stored = check_stored(state, engine.model, data, settings)
    else:
        settings, stored = model.over(RiskSettings(screen=False)), None
        wanted = list(read_genes(genes)) if genes else []
        data = inputs.read(cohort, wanted)
    if not wanted and not screens_all_genes(settings):
        raise InputError(
            "there are no genes to use: give --genes FILE, a --state that has discovered some, "
            "or --screen with the ridge rule"
        )
    samples, patients = training_set(data, _locate(wanted, data), settings)
    out.mkdir(parents=True, exist_ok=True)
    with Console(stderr=True).status("Cross-validating") as status:
        summary, given = cross_validate(
            patients,
            data.genes,
            settings,
            folds=folds,
            permutations=permutations,
            seed=seed,
            progress=lambda done: status.update(f"Shuffled {done} of {permutations} times"),
        )
    summary = msgspec.structs.replace(summary, stored=stored)
    left_out = len(data.samples) - len(samples)
    record = {"version": __version__, "folds": folds, "seed": seed, "samples_left_out": left_out}
    write_tables(out, summary, samples, given)
    (out / "summary.json").write_bytes(
        msgspec.json.format(msgspec.json.encode(record | {"survival": summary}))
    )
    write_report(out / "report.html", f"Survival in {data.name}", [survival_section(summary)])
    skipped = f"Left out {left_out} samples that have no usable outcome or repeat a patient."
    lines = [skipped] if left_out else []
    print(*lines, *closing_lines(summary), f"See {out / 'report.html'}", sep="\n", file=sys.stderr)


def _locate(wanted: Sequence[str], cohort: "Cohort") -> "Ints":
    """Each gene once, even if it is listed under two names."""
    import numpy as np

    from oncodrift.phrases import some
    from oncodrift.profiles.alignment import GeneIndex

    places = GeneIndex(cohort.genes).locate(wanted)
    absent = [gene for gene, place in zip(wanted, places, strict=True) if place < 0]
    if wanted and len(absent) == len(wanted):
        raise InputError(
            f"{cohort.name} has none of the genes ({some(wanted)}); it has {some(cohort.genes)}"
        )
    if absent:
        note = f"{len(absent)} of the {len(wanted)} genes are not in {cohort.name}: {some(absent)}"
        print(note, file=sys.stderr)
    return np.array(list(dict.fromkeys(places[places >= 0])), np.int64)
