"""How well genes predict outcome, on patients that the risk model has not seen."""

import logging
import os
from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd

from oncodrift import __version__
from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.data import Data, read_one, without_controls
from oncodrift.api.results import Result, SummaryDict, frame_of, write_json
from oncodrift.arrays import Ints
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.panels import PANELS
from oncodrift.profiles.reading import read_genes
from oncodrift.reports.page import Section
from oncodrift.reports.spreadsheet import save_csv
from oncodrift.reports.survival import survival_section
from oncodrift.reports.survival_files import closing_lines, survival_tables
from oncodrift.store.folder import Folder
from oncodrift.stream.external_validation import check_stored
from oncodrift.survival.cohorts import training_set
from oncodrift.survival.crossvalidation import cross_validate
from oncodrift.survival.model import Risk, RiskSettings
from oncodrift.survival.selection import screens_all_genes
from oncodrift.survival.summary import RiskSummary

log = logging.getLogger(__name__)


@public
def evaluate_survival(
    data: Data,
    genes: PathLike | Sequence[str] | None = None,
    *,
    state: PathLike | None = None,
    rule: Literal["ridge", "paper"] | None = None,
    screen: bool | None = None,
    covariates: Sequence[str] = (),
    stratify: bool | None = None,
    horizons: float | Sequence[float] | None = None,
    folds: int = 5,
    permutations: int = 199,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Any,
) -> "SurvivalAnalysis":
    """Cross-validate a risk model of some genes.

    Parameters
    ----------
    data
        As for `read_cohort`, with a time and an event in its sample sheet.
    genes
        A gene, a list or a file of them, or the name of a published panel, such as ``"pam50"``.
    state
        In place of ``genes``: use those that this state discovered, with its risk settings, and
        also test its stored risk model.
    rule
        One penalised model (``"ridge"``, the default), or the paper's sum of univariate fits.
    screen
        Whether to add the genes that prove prognostic, of all genes, inside each fold.
    covariates
        Columns of the sample sheet to add to the model.
    stratify
        Whether each source has its own baseline hazard. By default it has.
    horizons
        The months to give survival at.
    folds
        Of the cross-validation.
    permutations
        The most shuffles of the outcomes for the log-rank test.
    seed
        For the folds and the shuffles.
    progress
        Called with the number of shuffles done, and their most.
    **options
        As for `read_cohort`.

    Returns
    -------
    SurvivalAnalysis
        With ``risks``, ``genes``, ``curves`` and ``summary``.

    Examples
    --------
    >>> import oncodrift
    >>> result = oncodrift.evaluate_survival(oncodrift.DEMO, ["ABL1", "CD34"], permutations=19)
    >>> len(result.risks), sorted(result.genes["gene"])
    (88, ['ABL1', 'CD34'])
    """
    folds = arguments.whole_number("folds", folds, 2, 100)
    permutations = arguments.whole_number("permutations", permutations, 19, 100_000)
    seed = arguments.whole_number("seed", seed, 0)
    arguments.check_progress(progress)
    chosen = {
        "rule": rule,
        "screen": screen,
        "covariates": arguments.names("covariates", covariates) or None,
        "stratify": stratify,
        "horizons": [horizons] if isinstance(horizons, Real) else horizons,
    }
    if genes is not None and state is not None:
        raise InputError("give --genes or --state, not both")
    if state is None:
        settings, stored = _laid_over(RiskSettings(screen=False), chosen), None
        wanted = _genes_of(genes)
        cohort = without_controls(read_one(data, options, wanted))
    else:
        folder = arguments.path("state", state)
        engine = Folder(folder).engine(progress)
        settings = _laid_over(engine.settings.risk, chosen)
        wanted = [engine.model.genes[gene] for gene in engine.risk.panel]
        cohort = without_controls(read_one(data, options, engine.model.genes, engine.model.units))
        stored = check_stored(folder, engine, cohort, settings)
    if not wanted and not screens_all_genes(settings):
        raise InputError(
            "there are no genes to use: give --genes FILE, a --state that has discovered some, "
            "or --screen with the ridge rule"
        )
    samples, patients = training_set(cohort, _locate(wanted, cohort), settings)
    summary, risks = cross_validate(
        patients,
        cohort.genes,
        settings,
        folds=folds,
        permutations=permutations,
        seed=seed,
        progress=lambda done: progress(done, permutations) if progress else None,
    )
    design = {"folds": folds, "seed": seed, "samples_left_out": len(cohort.samples) - len(samples)}
    summary = msgspec.structs.replace(summary, stored=stored)
    return SurvivalAnalysis(cohort.name, summary, samples, risks, design)


def _laid_over(settings: RiskSettings, chosen: dict[str, Any]) -> RiskSettings:
    given = {name: arguments.plain(value) for name, value in chosen.items() if value is not None}
    try:
        merged = msgspec.convert(msgspec.structs.asdict(settings) | given, RiskSettings)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(f"bad setting: {error}".replace("$.", "")) from None
    return merged


def _genes_of(genes: object) -> Sequence[str]:
    if isinstance(genes, str) and genes.lower() in PANELS:
        return PANELS[genes.lower()]
    is_file = isinstance(genes, str) and (Path(genes).suffix or Path(genes).exists())
    if is_file or isinstance(genes, os.PathLike):
        return read_genes(arguments.path("genes", genes))
    return arguments.names("genes", genes)


def _locate(wanted: Sequence[str], cohort: Cohort) -> Ints:
    """The columns of the genes: each once, even if it is listed under two names."""
    places = GeneIndex(cohort.genes).locate(wanted)
    absent = [gene for gene, place in zip(wanted, places, strict=True) if place < 0]
    if wanted and len(absent) == len(wanted):
        raise InputError(
            f"{cohort.name} has none of the genes ({some(wanted)}); it has {some(cohort.genes)}"
        )
    if absent:
        log.warning(
            f"{len(absent)} of the {len(wanted)} genes are not in {cohort.name}: {some(absent)}"
        )
    return np.array(list(dict.fromkeys(places[places >= 0])), np.int64)


class SurvivalAnalysis(Result):
    """Cross-validated risks, and how they agree with the outcomes, from `evaluate_survival`."""

    def __init__(
        self,
        name: str,
        summary: RiskSummary,
        samples: Sequence[Sample],
        risks: Sequence[Risk],
        design: dict[str, int],
    ) -> None:
        self._title = f"Survival in {name}"
        self._summary, self._samples, self._risks, self._design = summary, samples, risks, design

    @cached_property
    def risks(self) -> pd.DataFrame:
        """Each patient's outcome, with the risk and survival from a model that had not seen it."""
        return self._frame("risks")

    @cached_property
    def genes(self) -> pd.DataFrame:
        """Each gene's own Cox model, and its ``weight`` in the risk model."""
        return self._frame("genes")

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The Kaplan-Meier curve of each risk group, with its 95% band."""
        return self._frame("curves")

    @cached_property
    def summary(self) -> SummaryDict:
        """All of ``summary.json``. Its ``survival.validation`` has the concordance and tests."""
        return SummaryDict.of(self._whole_summary())

    def __repr__(self) -> str:
        found = self._summary.validation
        score = f", concordance {found.concordance.value:.3f}" if found.concordance else ""
        return f"<{self._title}: {found.patients:,} patients, {found.events:,} events{score}>"

    def __str__(self) -> str:
        lines = list(closing_lines(self._summary))
        if left_out := self._design["samples_left_out"]:
            why = "that have no usable outcome or repeat a patient"
            lines.insert(0, f"Left out {left_out} samples {why}.")
        return "\n".join(lines)

    def _whole_summary(self) -> dict[str, Any]:
        return {"version": __version__, **self._design, "survival": self._summary}

    def _frame(self, name: str) -> pd.DataFrame:
        return frame_of(*survival_tables(self._summary, self._samples, self._risks)[name])

    def _make_sections(self) -> Sequence[Section]:
        return [survival_section(self._summary)]

    def _write_tables(self, folder: Path) -> None:
        for name, table in survival_tables(self._summary, self._samples, self._risks).items():
            save_csv(folder / f"{name}.csv", *table)
        write_json(folder / "summary.json", self._whole_summary())
