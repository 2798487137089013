"""A locked model's calls on a labelled cohort, scored as a lab would before going live."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.calls import calls_frame
from oncodrift.api.classifying import TrainedModel, as_model
from oncodrift.api.data import Data, read_all, several, without_controls
from oncodrift.api.lab_checks import CheckTable
from oncodrift.api.labelling import Labels
from oncodrift.api.origins import stored_patients
from oncodrift.api.results import Result, SummaryDict, frame_of, write_json
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.pretrained.performance import Case
from oncodrift.pretrained.thinning import Specimen, has_counts, thin
from oncodrift.pretrained.validation import ValidatedModel, ValidationSummary, summarise_validation
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.identity import patient_of
from oncodrift.profiles.labels import class_key
from oncodrift.reports.model_validation import (
    learned_note,
    validation_sections,
    verdict,
    with_interval,
)
from oncodrift.reports.page import Section
from oncodrift.reports.spreadsheet import save_csv
from oncodrift.reports.style import count_of
from oncodrift.stream.answers import Answer, prediction_table
from oncodrift.stream.messages import Arrival, arrival_at
from oncodrift.stream.scoring import Scorer

if TYPE_CHECKING:
    import pandas as pd

CLASS_FACTS = ("samples", "calls")
CLASS_RATES = ("sensitivity", "ppv", "no_call_rate", "specificity", "top_sensitivity")
THINNING_FACTS = ("what", "share", "left", "samples")
THINNING_RATES = ("accuracy", "called_share", "called_accuracy", "same_top", "changed_call")

Table = tuple[list[str], list[list[object]]]


@public
def validate(
    data: "Data | Sequence[Data]",
    model: TrainedModel | PathLike,
    labels: Labels = None,
    *,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Any,
) -> "ModelValidation":
    """Score a model on labelled samples, each called by itself as `TrainedModel.classify` does.

    Patients whom the model learned are left out, unless it comes from a file, which names none.

    Parameters
    ----------
    data
        A file, folder, DataFrame, AnnData or cohort, as for `read_cohort`, or a list of them.
    model
        A model, or what `load` takes: a state's folder, a model file or a bundled model's name.
    labels
        The subtypes, as for `read_cohort`.
    seed
        For the thinning of reads and genes.
    progress
        Called with the number of samples thinned, and their total.
    **options
        As for `read_cohort`.

    Returns
    -------
    ModelValidation
        With ``classes``, ``thinning``, ``predictions`` and ``summary``.

    Examples
    --------
    >>> import oncodrift
    >>> cohort = oncodrift.simulate(samples=70, genes=200, classes=2)
    >>> result = oncodrift.validate(cohort, oncodrift.train(cohort[:50]))
    >>> result.summary.samples, result.summary.learned
    (20, 50)
    """
    seed = arguments.whole_number("seed", seed, 0, arguments.LARGEST_SEED)
    arguments.check_progress(progress)
    model = as_model(model)
    if not model.engine_model.voters:
        raise InputError("there is no model to validate, since no label has been learned")
    options |= {"labels": labels}
    cohorts = read_all(several(data), options, model.genes, model.units, model.classes)
    given = [arrival_at(cohort, row) for cohort in cohorts for row in range(len(cohort))]
    cohorts = list(map(without_controls, cohorts))
    spellings = _spellings(cohorts, model.classes)
    rows, learned = _new_to(model, cohorts)
    scorer = Scorer(model.engine_model)
    arrivals = [arrival_at(cohort, row) for cohort, row in rows]
    answers = list(map(scorer.answer, arrivals))
    calls = {answer.sample_id: answer for answer in answers}
    all_calls = [calls.get(arrival.sample_id) or scorer.answer(arrival) for arrival in given]
    (checks := CheckTable.of_file(given, all_calls, model.state)).warn()
    cases = [
        Case(patient_of(cohort.samples[row]), spellings.get(answer.label), answer)
        for (cohort, row), answer in zip(rows, answers, strict=True)
    ]
    specimens = list(_specimens(arrivals, cases))
    summary = summarise_validation(
        _described(model),
        [cohort.name for cohort in cohorts],
        cases,
        thin(model.engine_model, specimens, seed, progress),
        learned=learned,
        reads_assumed=not all(has_counts(specimen.profile.values) for specimen in specimens),
        seed=seed,
    )
    return ModelValidation(summary, answers, cases, checks)


def _spellings(cohorts: Sequence[Cohort], classes: Sequence[str]) -> dict[str | None, str]:
    """Each label as the model spells it, if it has that class."""
    labels = dict.fromkeys(s.label for cohort in cohorts for s in cohort.samples if s.label)
    if not labels:
        raise InputError(
            "no sample has a label to validate against: name the sheet with --samples, and its "
            "column with --label-column"
        )
    known = {class_key(name): name for name in classes}
    if known.keys().isdisjoint(map(class_key, labels)):
        raise InputError(
            f"none of the labels ({some(labels)}) is a class of the model ({some(classes, 30)}): "
            "write them as the model does, or choose another column with --label-column"
        )
    return {label: known.get(class_key(label), label) for label in labels}


def _new_to(
    model: TrainedModel, cohorts: Sequence[Cohort]
) -> tuple[list[tuple[Cohort, int]], int | None]:
    """The samples of patients whom the model has not learned, and how many others there are."""
    rows = [(cohort, row) for cohort in cohorts for row in range(len(cohort))]
    if model.origin:
        seen = model.origin.learned
    elif model.state:
        seen = stored_patients(model.state, model.genes)
    else:
        return rows, None
    index = GeneIndex(model.genes)
    samples = [cohort.samples[row] for cohort, row in rows]
    values = (index.align(cohort.genes, cohort.values[row]) for cohort, row in rows)
    known = seen.among(samples, values)
    new = [place for place, learned in zip(rows, known, strict=True) if not learned]
    if not any(cohort.samples[row].label for cohort, row in new):
        raise InputError(
            "the model has learned every labelled sample here, going by patient ids, sample ids "
            "and values: validate it on other patients. If these only share their sample ids with "
            "its own, --id-prefix keeps them apart"
        )
    return new, len(rows) - len(new)


def _specimens(arrivals: Sequence[Arrival], cases: Sequence[Case]) -> Iterator[Specimen]:
    for arrival, case in zip(arrivals, cases, strict=True):
        if case.label is not None:
            yield Specimen(case, arrival.ids, arrival.details.profile(arrival.values))


def _described(model: TrainedModel) -> ValidatedModel:
    card = model.card
    return ValidatedModel(
        name=card.name if card else str(model.state or "in memory"),
        hash=model.hash,
        version=model.version,
        level=model.engine_model.level,
        classes=model.classes,
        genes=len(model.genes),
        caveats=card.caveats if card else (),
    )


def _table(records: Sequence[object], facts: Sequence[str], rates: Sequence[str]) -> Table:
    """Each rate takes three columns: its value, and the ends of its interval."""
    columns = [*facts, *(name + end for name in rates for end in ("", "_low", "_high"))]
    rows = []
    for record in records:
        row = [getattr(record, name) for name in facts]
        for rate in (getattr(record, name) for name in rates):
            row += [rate.value, rate.low, rate.high] if rate else [None] * 3
        rows.append(row)
    return columns, rows


class ModelValidation(Result):
    """How a locked model did on labelled samples, from `validate`.

    In the tables, each rate has its 95% interval in the columns that end in ``_low`` and ``_high``.
    """

    _title = "oncodrift validation report"

    def __init__(
        self,
        summary: ValidationSummary,
        answers: Sequence[Answer],
        cases: Sequence[Case],
        checks: CheckTable,
    ) -> None:
        self._checks = checks
        self._summary, self._answers, self._cases = summary, answers, cases

    @cached_property
    def summary(self) -> SummaryDict:
        """All the figures, with the model's ``hash``, the calibration and patients' agreement."""
        return SummaryDict.of(self._summary)

    @cached_property
    def classes(self) -> "pd.DataFrame":
        """Each class's ``sensitivity``, ``ppv``, ``no_call_rate`` and ``specificity``."""
        columns, rows = self._class_table()
        return frame_of(columns, rows, columns[1 + len(CLASS_FACTS) :])

    @cached_property
    def thinning(self) -> "pd.DataFrame":
        """The calls' scores when the samples keep a ``share`` of their reads or genes."""
        columns, rows = self._thinning_table()
        return frame_of(columns, rows, columns[len(THINNING_FACTS) :])

    @cached_property
    def predictions(self) -> "pd.DataFrame":
        """A row for each sample that was not left out, with the columns of a call."""
        return calls_frame(*prediction_table(self._answers, self._summary.model.classes))

    @cached_property
    def checks(self) -> "pd.DataFrame":
        """For each ``sample_id``, each ``check`` with its ``outcome`` and ``reason``."""
        return self._checks.frame()

    def __repr__(self) -> str:
        summary = self._summary
        return f"<ModelValidation: {summary.model.name} on {count_of(summary.samples, 'sample')}>"

    def __str__(self) -> str:
        summary, overall = self._summary, self._summary.overall
        return (
            f"{verdict(summary)[1]}.\n"
            f"Of {count_of(summary.samples, 'sample')}: "
            f"called {with_interval(overall.called_share)}, "
            f"calls right {with_interval(overall.called_accuracy)}, "
            f"accuracy {with_interval(overall.accuracy)}.\n"
            f"{learned_note(summary)}\nThe model's SHA-256: {summary.model.hash}"
        )

    def _class_table(self) -> Table:
        found = self._summary.classes
        columns, rows = _table(list(found.values()), CLASS_FACTS, CLASS_RATES)
        return ["class", *columns], [[name, *row] for name, row in zip(found, rows, strict=True)]

    def _thinning_table(self) -> Table:
        return _table(self._summary.thinning, THINNING_FACTS, THINNING_RATES)

    def _make_sections(self) -> Sequence[Section]:
        ids = [answer.sample_id or "" for answer in self._answers]
        return validation_sections(self._summary, list(zip(ids, self._cases, strict=True)))

    def _write_tables(self, folder: Path) -> None:
        classes = self._summary.model.classes
        save_csv(folder / "predictions.csv", *prediction_table(self._answers, classes))
        save_csv(folder / "classes.csv", *self._class_table())
        save_csv(folder / "thinning.csv", *self._thinning_table())
        self._checks.save(folder / "checks.csv")
        write_json(folder / "summary.json", self._summary)
