"""``evaluate``, ``markers`` and ``survival``: analyses of a whole cohort."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import oncodrift
from oncodrift.api.arguments import LARGEST_SEED, check_output_folder
from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.shared_options import Config, Horizons, Stratify
from oncodrift.cli.terminal import progress_bar, say


@dataclass(frozen=True)
class ModelOptions:
    """The models to evaluate."""

    model: Annotated[
        list[str] | None,
        Option(
            help="ranball (the default), centroid, lvtrees, svm, the comparators logistic, forest "
            "and pls, or all. May be repeated."
        ),
    ] = None
    covariate: Annotated[
        list[str] | None,
        Option(help="A column for the centroid's probit scores, such as age. May be repeated."),
    ] = None
    adjust_batches: Annotated[
        bool, Option("--adjust-batches", help="Train the centroid on data adjusted by source.")
    ] = False


@dataclass(frozen=True)
class TrialOptions:
    """What the models are tested on."""

    folds: Annotated[int, Option(min=2, help="A patient's samples stay in one fold.")] = 5
    repeats: Annotated[int, Option(min=1, max=1000, help="Times to deal the folds anew.")] = 3
    test: Annotated[
        Path | None, Option(help="A cohort to test on, in place of cross-validation.")
    ] = None
    test_samples: Annotated[Path | None, Option(help="The test cohort's sample sheet.")] = None


def evaluate(
    cohort: Annotated[Path, Argument(help="A cohort with labels.")],
    out: Annotated[Path, Option(help="The folder for the predictions and the report.")],
    models: ModelOptions,
    design: TrialOptions,
    inputs: InputOptions,
    studies: Annotated[
        bool,
        Option(
            "--studies", help="Add RanBALL's studies of distances, dimensions and ensemble size."
        ),
    ] = False,
    map_weight: Annotated[
        float | None,
        Option(
            min=0.01, max=100, help="Mix the calls into the map; expression weighs this to their 1."
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, max=LARGEST_SEED)] = 0,
    config: Config = None,
) -> None:
    """Test batch models by repeated cross-validation, or on an outside cohort."""
    check_output_folder(out)
    with progress_bar("Fitting") as progress:
        result = oncodrift.evaluate(
            cohort,
            models=models.model or "ranball",
            covariates=models.covariate or (),
            adjust_batches=models.adjust_batches,
            studies=studies,
            map_weight=map_weight,
            seed=seed,
            progress=progress,
            **asdict(design),
            **asdict(inputs),
        )
    report = result.write(out)
    say(f"{result}\nIntervals are 95%. See {report}")


@dataclass(frozen=True)
class StudyOptions:
    """What counts as a marker."""

    fdr: Annotated[float, Option(help="The false-discovery rate.")] = 0.05
    fold_change: Annotated[
        float, Option(min=0, help="The least log2 fold change against the rest.")
    ] = 1.0
    control: Annotated[
        str | None, Option(help="The class to compare each other with, by Dunnett's test.")
    ] = None
    batch: Annotated[
        str | None,
        Option(help="The sheet's column of batches, or none. Default: the source, else the run."),
    ] = None
    smallest_class: Annotated[
        int, Option(min=2, help="Smaller classes stay out of the pairwise tests.")
    ] = 5
    gene_filter: Annotated[
        bool, Option(help="Drop faint and flat genes before the pairwise tests.")
    ] = True


def markers(
    out: Annotated[Path, Option(help="The folder for the tables and the report.")],
    options: StudyOptions,
    inputs: InputOptions,
    cohort: Annotated[Path | None, Argument(help="A cohort with labels.")] = None,
    state: Annotated[
        Path | None, Option(help="Use this state's labelled samples, and test its discoveries.")
    ] = None,
    gmt: Annotated[Path | None, Option(help="Gene sets to test the markers against.")] = None,
    gene: Annotated[
        list[str] | None, Option(help="A gene to plot, marker or not. May be repeated.")
    ] = None,
    adjusted: Annotated[
        Path | None, Option(help="A Parquet file for the log values after ComBat.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=LARGEST_SEED, help="For the map.")] = 0,
    config: Config = None,
) -> None:
    """Find differentially expressed genes, class-enhanced genes and biomarkers."""
    check_output_folder(out)
    result = oncodrift.find_markers(
        cohort,
        state=state,
        gene_sets=gmt,
        plot_genes=gene or (),
        seed=seed,
        **asdict(options),
        **asdict(inputs),
    )
    report = result.write(out)
    if adjusted:
        result.adjusted.T.to_parquet(adjusted)
    say(f"{result}\nSee {report}")


@dataclass(frozen=True)
class RiskOptions:
    """The risk model."""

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


def survival(
    cohort: Annotated[Path, Argument(help="A cohort whose sample sheet has time and event.")],
    out: Annotated[Path, Option(help="The folder for the tables and the report.")],
    model: RiskOptions,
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
    check_output_folder(out)
    with progress_bar("Shuffling") as progress:
        result = oncodrift.evaluate_survival(
            cohort,
            genes,
            state=state,
            rule=model.rule,
            screen=model.screen,
            covariates=model.covariate or (),
            stratify=model.stratify,
            horizons=model.horizon or None,
            folds=folds,
            permutations=permutations,
            seed=seed,
            progress=progress,
            **asdict(inputs),
        )
    report = result.write(out)
    say(f"{result}\nSee {report}")
