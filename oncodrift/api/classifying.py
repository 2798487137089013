"""A trained model: loading one, and classifying with it."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.calls import Calls
from oncodrift.api.data import Data, read_all, several
from oncodrift.api.labelling import Labels
from oncodrift.api.model_cards import ModelCard
from oncodrift.engine.model import Model
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.pretrained.model_file import ModelFile, bundled_files
from oncodrift.reports.style import count_of
from oncodrift.store.folder import MARKER, Folder
from oncodrift.store.packing import hash_of
from oncodrift.stream.answers import Answer
from oncodrift.stream.messages import Arrival, arrival_at
from oncodrift.stream.scoring import Scorer

if TYPE_CHECKING:
    import pandas as pd

    from oncodrift.api.origins import Origin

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
