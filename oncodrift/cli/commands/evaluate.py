"""``oncodrift evaluate``: how well batch models call samples that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from oncodrift.cli.inputs import InputOptions
from oncodrift.cli.settings import Config
from oncodrift.errors import InputError

if TYPE_CHECKING:
    from oncodrift.ensemble.estimator import ProfileClassifier
    from oncodrift.evaluation.trial import Trial


@dataclass(frozen=True)
class ModelOptions:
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

    def estimators(self, seed: int) -> dict[str, "ProfileClassifier"]:
        from oncodrift.ensemble.models import MODEL_NAMES, make_estimator
        from oncodrift.evaluation.comparators import COMPARATOR_NAMES, Comparator

        known: Sequence[str] = (*MODEL_NAMES, *COMPARATOR_NAMES)
        asked = [
            name.strip().lower() for given in self.model or ["ranball"] for name in given.split(",")
        ]
        if unknown := [name for name in asked if name not in (*known, "all")]:
            raise InputError(
                f"there is no model {unknown[0]!r}; choose from {', '.join(known)}, all"
            )
        estimators = {
            name: make_estimator(name, seed)
            if name in MODEL_NAMES
            else Comparator(method=name, random_state=seed)
            for name in (known if "all" in asked else asked)
        }
        if self.covariate or self.adjust_batches:
            if "centroid" not in estimators:
                raise InputError("--covariate and --adjust-batches need --model centroid")
            estimators["centroid"].set_params(
                covariates=self.covariate or (), adjust_batches=self.adjust_batches
            )
        return estimators


@dataclass(frozen=True)
class TrialOptions:
    folds: Annotated[int, Option(min=2, help="A patient's samples stay in one fold.")] = 5
    repeats: Annotated[int, Option(min=1, max=1000, help="Times to deal the folds anew.")] = 3
    test: Annotated[
        Path | None, Option(help="A cohort to test on, in place of cross-validation.")
    ] = None
    test_samples: Annotated[Path | None, Option(help="The test cohort's sample sheet.")] = None

    def read(self, path: Path, inputs: InputOptions, seed: int) -> "Trial":
        from oncodrift.evaluation.crossvalidation import cross_validation
        from oncodrift.evaluation.outside import outside_test
        from oncodrift.profiles.labels import unify_labels

        if self.test_samples and not self.test:
            raise InputError("--test-samples needs --test")
        cohort = inputs.read(path)
        if self.test is None:
            return cross_validation(cohort, self.folds, self.repeats, seed)
        for_test = replace(inputs, samples=self.test_samples, source=None, expressed_in=None)
        return outside_test(
            *unify_labels([cohort, for_test.read(self.test, cohort.genes, cohort.units)])
        )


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
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    config: Config = None,
) -> None:
    """Test batch models by repeated cross-validation, or on an outside cohort."""
    from oncodrift.cli.terminal import progress_bar, say
    from oncodrift.evaluation.crossvalidation import hold_out
    from oncodrift.evaluation.studies import run_studies, study_dimensions
    from oncodrift.reports.evaluation import comparison_table, design_text, evaluation_sections
    from oncodrift.reports.evaluation_files import write_files
    from oncodrift.reports.evaluation_results import judge
    from oncodrift.reports.page import write_report

    estimators = models.estimators(seed)
    trial = design.read(cohort, inputs, seed)
    widths = study_dimensions(trial) if studies else []
    out.mkdir(parents=True, exist_ok=True)
    for note in trial.notes:
        say(note)
    steps, done = len(estimators) * len(trial.folds) * len(trial.splits()) + len(widths), count()
    with progress_bar("Fitting") as bar:

        def step() -> None:
            if bar:
                bar(next(done), steps)

        results = {
            name: judge(trial, hold_out(estimator, trial, step), seed)
            for name, estimator in estimators.items()
        }
        studied = run_studies(trial, seed, step) if studies else None
    write_files(out, trial, results, studied, seed)
    sections = evaluation_sections(trial, results, studied, map_weight, seed)
    write_report(
        out / "report.html", f"Evaluation on {(design.test or cohort).resolve().name}", sections
    )
    say(design_text(trial))
    for name, accuracy, balanced, *_ in comparison_table(results).rows:
        say(f"  {name:<9} accuracy {accuracy}, balanced {balanced}")
    say(f"Intervals are 95%. See {out / 'report.html'}")
