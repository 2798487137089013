"""A trained model, and its calls on new samples."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.data import Data, read_all, several
from oncodrift.api.lab_checks import CheckTable, journal_of
from oncodrift.api.labelling import Labels
from oncodrift.api.model_cards import ModelCard
from oncodrift.api.results import Result, frame_of
from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.evaluation.metrics import confusion_metrics
from oncodrift.phrases import counted, some
from oncodrift.pretrained.model_file import ModelFile, bundled_files
from oncodrift.profiles.labels import class_key
from oncodrift.reports.spreadsheet import save_csv, write_csv
from oncodrift.reports.style import count_of
from oncodrift.store.folder import MARKER, Folder
from oncodrift.store.packing import hash_of
from oncodrift.stream.answers import Answer, prediction_table
from oncodrift.stream.messages import Arrival, arrival_at
from oncodrift.stream.scoring import Scorer

if TYPE_CHECKING:
    import pandas as pd

    from oncodrift.api.origins import Origin
    from oncodrift.reports.page import Section

log = logging.getLogger(__name__)

MOST_GENES = 100
REPORTED_GENES = 10


class TrainedModel:
    """A model that calls subtypes. It comes from `train`, `load` or a replay, and never changes.

    Attributes
    ----------
    classes : tuple of str
        The subtypes that it can call.
    genes : tuple of str
        The genes that it reads.
    units : str or None
        Those of the samples that it learned. New samples are converted to them where they can be.
    version : int
        The ``model_version`` of its calls.
    state : Path or None
        The folder that it is kept in.
    card : ModelCard or None
        What its file says of it, if it came from one.

    Examples
    --------
    >>> import oncodrift
    >>> model = oncodrift.train(oncodrift.simulate(samples=60, genes=200, classes=2))
    >>> sorted(model.classes), len(model.genes)
    (['subtype-1', 'subtype-2'], 200)
    """

    def __init__(
        self,
        model: Model,
        state: Path | None = None,
        *,
        file: ModelFile | None = None,
        origin: "Origin | None" = None,
    ) -> None:
        if not isinstance(model, Model):
            raise InputError("a TrainedModel comes from oncodrift.train or oncodrift.load")
        self.engine_model = model
        self.classes, self.genes, self.units = model.classes, model.genes, model.units
        self.version, self.state = model.version, state
        self.file, self.origin = file, origin
        self.card = ModelCard(file) if file else None
        self._scorer = Scorer(model)

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of its model file, or else of the model as a state stores it."""
        if self.file:
            return self.file.hash
        return hash_of(self.engine_model)

    def __getstate__(self) -> dict[str, Any]:
        """A copy, which may be stored or sent, does not take the training samples along."""
        return vars(self) | {"origin": None}

    def __repr__(self) -> str:
        classes = f"{len(self.classes)} classes ({some(self.classes, 6)})"
        return f"<Model version {self.version}: {len(self.genes):,} genes, {classes}>"

    @public
    def classify(
        self,
        data: "Data | Sequence[Data]",
        labels: Labels = None,
        *,
        source: str | None = None,
        genes: int = 0,
        **options: Any,
    ) -> "pd.DataFrame":
        """Call each sample by itself. Nothing is learned or stored.

        Parameters
        ----------
        data
            A file, folder, DataFrame, AnnData or cohort, as for `read_cohort`, or a list of them.
        labels
            The known subtypes, as for `read_cohort`. They have no part in the calls.
        source
            The lab or platform. One that the model has met gets its own correction.
        genes
            Add the column ``genes``, with this many that did most for each call.
        **options
            As for `read_cohort`.

        Returns
        -------
        pandas.DataFrame
            A row for each sample, with the columns of a call. Trust ``top`` where ``status`` is
            ``called``; otherwise ``reason`` says why not.

        Examples
        --------
        >>> import oncodrift
        >>> cohort = oncodrift.simulate(samples=70, genes=200, classes=2)
        >>> calls = oncodrift.train(cohort[:60]).classify(cohort[60:])
        >>> list(calls.columns[:6])
        ['sample_id', 'source', 'label', 'top', 'confidence', 'status']
        """
        return self.report(data, labels, source=source, genes=genes, **options).predictions

    @public
    def report(
        self,
        data: "Data | Sequence[Data]",
        labels: Labels = None,
        *,
        source: str | None = None,
        genes: int = REPORTED_GENES,
        **options: Any,
    ) -> "Calls":
        """Make the calls of `classify`, with the genes behind them and a page for each sample.

        Parameters
        ----------
        data
            The samples, as for `classify`.
        labels
            The known subtypes, to score the calls against.
        source
            The lab or platform.
        genes
            How many genes to give for each call.
        **options
            As for `read_cohort`.

        Returns
        -------
        Calls
            With ``predictions``, ``drivers``, ``checks`` and, if samples have labels, ``scores``.

        Examples
        --------
        >>> import oncodrift
        >>> cohort = oncodrift.simulate(samples=70, genes=200, classes=2)
        >>> calls = oncodrift.train(cohort[:60]).report(cohort[60:], genes=3)
        >>> calls.drivers.shape
        (30, 4)
        """
        genes = arguments.whole_number("genes", genes, 0, MOST_GENES)
        options |= {"labels": labels, "source": source}
        cohorts = read_all(several(data), options, self.genes, self.units, self.classes)
        arrivals = [arrival_at(c, row) for c in cohorts for row in range(len(c.samples))]
        answers = [self._scorer.answer(arrival, genes) for arrival in arrivals]
        if self.engine_model.risk.main is not None:
            _note_withheld_risks(answers)
        calls = Calls(
            self.engine_model, arrivals, answers, self.state, self.file, with_genes=genes > 0
        )
        if len(arrivals) > 1 or any(map(_has_checks, arrivals)):
            calls._check_table.warn()
        return calls


def _has_checks(alone: Arrival) -> bool:
    details = alone.details
    return any((details.control, details.patient_id, details.run, details.covariates))


def _note_withheld_risks(answers: Sequence[Answer]) -> None:
    reasons = Counter(answer.risk_reason for answer in answers if answer.risk is None)
    if reasons:
        commonest = reasons.most_common(1)[0][0]
        log.warning("No risk for %s: %s", count_of(reasons.total(), "sample"), commonest)


@public
def load(state: PathLike, *, progress: Progress | None = None) -> TrainedModel:
    """Load a state's model, a model file or a bundled model.

    Parameters
    ----------
    state
        The folder from `train`, `replay` or ``oncodrift serve``, on which a service may be
        running; a file from `export`; or a name from `models`.
    progress
        If the model must be rebuilt from the journal, as after an upgrade, this is called with
        the number of entries done, and their total.

    Returns
    -------
    TrainedModel
        The model as it is now. It does not follow what the state learns later.

    Examples
    --------
    >>> import oncodrift
    >>> trained = oncodrift.train(oncodrift.simulate(samples=40, genes=100), state="state")
    >>> oncodrift.load("state").version == trained.version
    True
    >>> sorted(oncodrift.load("breast-intrinsic").classes)
    ['Basal', 'Her2', 'LumA', 'LumB', 'Normal']
    """
    path = arguments.path("state", state)
    arguments.check_progress(progress)
    if (path / MARKER).exists():
        return load_state(path, progress)
    if path.is_file() or str(path).lower() in bundled_files():
        return load_file(path)
    if not path.exists():
        names = ", ".join(bundled_files())
        raise InputError(f"{path} holds no state, and is no model file or bundled model ({names})")
    return load_state(path, progress)


def load_file(name: Path) -> TrainedModel:
    file = ModelFile.read(name)
    return TrainedModel(file.model, file=file)


def load_state(folder: Path, progress: Progress | None) -> TrainedModel:
    if folder.is_file() or (not folder.exists() and str(folder) in bundled_files()):
        raise InputError(f"{folder} holds no state: a model file or name goes after --pretrained")
    model = Folder(folder).model(progress)
    if not model.genes:
        raise InputError(f"{folder} has seen no profile yet, so it has no model")
    return TrainedModel(model, folder)


def as_model(model: "TrainedModel | PathLike") -> TrainedModel:
    return model if isinstance(model, TrainedModel) else load(model)


def calls_frame(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> "pd.DataFrame":
    numbers = [name for name in columns if name in ("confidence", "risk")]
    numbers += [name for name in columns if name.startswith(("p_", "survival_"))]
    return frame_of(columns, rows, numbers)


class Calls(Result):
    """A model's calls on some samples, from `TrainedModel.report`."""

    _title = "oncodrift subtype calls"
    _paged = True

    def __init__(
        self,
        model: Model,
        arrivals: Sequence[Arrival],
        answers: Sequence[Answer],
        state: Path | None = None,
        file: ModelFile | None = None,
        *,
        with_genes: bool,
    ) -> None:
        self._model, self._arrivals, self._answers = model, arrivals, answers
        self._state, self._file, self._with_genes = state, file, with_genes

    @cached_property
    def predictions(self) -> "pd.DataFrame":
        """A row for each sample, with the columns of a call."""
        return calls_frame(*self._table(self._with_genes))

    @cached_property
    def checks(self) -> "pd.DataFrame":
        """For each ``sample_id``, each ``check`` with its ``outcome`` and ``reason``.

        Duplicates, a patient's samples and controls are judged among all the samples. They are
        here and not in a call's ``flags``, since a call is the same alone or in any file.
        """
        return self._check_table.frame()

    @cached_property
    def _check_table(self) -> CheckTable:
        return CheckTable.of_file(self._arrivals, self._answers, self._state)

    @cached_property
    def drivers(self) -> "pd.DataFrame":
        """For each ``sample_id``, each ``gene`` with the ``log_odds`` that it gave to ``top``."""
        rows = (
            (answer.sample_id, answer.top, gene, odds)
            for answer in self._answers
            for gene, odds in (answer.drivers or {}).items()
        )
        return frame_of(["sample_id", "top", "gene", "log_odds"], rows, ["log_odds"])

    @cached_property
    def scores(self) -> dict[str, float]:
        """How the calls agree with the labels, if there are any.

        It has the number of ``labels``, the ``accuracy``, ``balanced_accuracy``, ``macro_f1`` and
        ``mcc`` of ``top``, the ``called_share``, and ``called_accuracy`` if any was called.
        """
        labelled = [answer for answer in self._answers if answer.label is not None]
        if not labelled:
            return {}
        pairs = [
            (class_key(answer.label or ""), class_key(answer.top or "")) for answer in labelled
        ]
        keys = dict.fromkeys(key for pair in pairs for key in pair if key)
        codes = {key: code for code, key in enumerate([*keys, ""])}
        confusion = np.zeros((len(keys), len(codes)), np.int64)
        for label, top in pairs:
            confusion[codes[label], codes[top]] += 1
        called = (answer.status == "called" for answer in labelled)
        hits = [label == top for label, top in compress(pairs, called)]
        scores = {"labels": len(labelled), **confusion_metrics(confusion)}
        scores["called_share"] = len(hits) / len(labelled)
        if hits:
            scores["called_accuracy"] = sum(hits) / len(hits)
        return scores

    def __repr__(self) -> str:
        return f"<Calls: {self._called()}>"

    def __str__(self) -> str:
        if not (scores := self.scores):
            return f"{self._called()}."
        line = (
            f"Against {count_of(int(scores['labels']), 'label')}: "
            f"accuracy {scores['accuracy']:.3f}, balanced "
            f"{scores['balanced_accuracy']:.3f}; {scores['called_share']:.1%} called"
        )
        if "called_accuracy" in scores:
            line += f", {scores['called_accuracy']:.1%} of them right"
        known = {"", *map(class_key, self._model.classes)}
        labels = dict.fromkeys(answer.label or "" for answer in self._answers)
        if unknown := [label for label in labels if class_key(label) not in known]:
            line += f". {counted('Classes that the model lacks, which count as wrong', unknown)}"
        return f"{line}."

    def _called(self) -> str:
        called = sum(answer.status == "called" for answer in self._answers)
        return f"{called:,} of {count_of(len(self._answers), 'sample')} called"

    def _table(self, genes: bool) -> tuple[Sequence[str], Iterable[Sequence[object]]]:
        return prediction_table(self._answers, self._model.classes, drivers=genes)

    def write_csv(self, file: IO[str], *, genes: bool = False) -> None:
        """Write the predictions as the command prints them, with no cell that is a formula.

        Parameters
        ----------
        file
            An open text file.
        genes
            Whether to add the column ``genes``.
        """
        if not hasattr(file, "write"):
            raise arguments.refuse("file", "an open text file", file)
        write_csv(file, *self._table(arguments.flag("genes", genes)))

    def write_checks(self, file: PathLike) -> None:
        """Write `checks` as CSV, with no cell that is a formula.

        Parameters
        ----------
        file
            The file's path. Its folder is made if need be.
        """
        path = arguments.path("file", file)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._check_table.save(path)

    def _make_sections(self) -> "Sequence[Section]":
        from oncodrift.reports.sheet import file_sheets, model_facts, sheet_sections

        model, checks = self._model, self._check_table.results
        with journal_of(self._state) as journal:
            facts = model_facts(model, self._file, journal)
            sheets = file_sheets(self._arrivals, self._answers, checks, model, facts, journal)
        return sheet_sections(sheets, model.classes)

    def _write_tables(self, folder: Path) -> None:
        save_csv(folder / "predictions.csv", *self._table(self._with_genes))
        self._check_table.save(folder / "checks.csv")
