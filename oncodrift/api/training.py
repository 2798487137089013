"""Learning reference cohorts, and what `train` and `replay` share in setting up a learner."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, Progress, public
from oncodrift.api.classifying import TrainedModel
from oncodrift.api.data import INPUT_OPTIONS, Data, read_all, several
from oncodrift.api.lab_checks import CheckTable, read_gate
from oncodrift.api.labelling import Labels
from oncodrift.api.origins import Origin
from oncodrift.api.results import frame_of
from oncodrift.engine.fddes import Engine
from oncodrift.engine.model import Model
from oncodrift.engine.settings import Settings, make_settings
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.profiles.alignment import resolve
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.labels import class_key
from oncodrift.profiles.panels import PANELS
from oncodrift.profiles.reading import read_genes
from oncodrift.reports.style import count_of
from oncodrift.store.entries import Called
from oncodrift.store.folder import MARKER, Folder
from oncodrift.stream.configuring import configure, settings_from
from oncodrift.stream.learner import Learner
from oncodrift.stream.locking import set_gate
from oncodrift.stream.replay import check_reference, check_rows, in_order, learn_reference
from oncodrift.stream.state import open_learner

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

LISTED_DOUBTS = 20
SETTINGS = frozenset(Settings.__struct_fields__)
INDEPENDENT = ("window", "window_genes", "level", "memory", "seed")
"""Settings whose range depends on no other, so that they can be checked before a state is read."""


class DoubtfulRow(NamedTuple):
    """A doubtful label, with the class that the sample looks like and the label's probability."""

    sample_id: str
    label: str
    top: str
    probability: float


@public
def train(
    data: "Data | Sequence[Data]",
    labels: Labels = None,
    *,
    state: PathLike | None = None,
    pretrained: TrainedModel | PathLike | None = None,
    gate: "Data | Literal[False] | None" = None,
    progress: Progress | None = None,
    **options: Any,
) -> "ReferenceModel":
    """Learn labelled reference cohorts, each in a seeded shuffled order.

    Parameters
    ----------
    data
        A file, folder, DataFrame, AnnData or cohort, as for `read_cohort`, or a list of them.
    labels
        The subtypes, as for `read_cohort`.
    state
        A folder to keep the model in, for `load`, `replay` and ``oncodrift serve``. It is stored
        whole or not at all. Without it, nothing is written.
    pretrained
        A bundled model's name, a model file, or a model loaded from one, to start from. A state
        keeps the file, and needs it no more.
    gate
        A labelled cohort to lock. From then on, a new model serves only once it passes that cohort
        and the controls. False takes the gate down.
    progress
        Called with the number of samples learned, and their total.
    **options
        The input options, as for `read_cohort`, and the engine's settings, such as ``kb``,
        ``level``, ``panel``, ``gene_list`` and ``seed``.

    Returns
    -------
    ReferenceModel
        The model, fitted on all the samples, with its ``doubtful_labels``.

    Examples
    --------
    >>> import oncodrift
    >>> cohort = oncodrift.simulate(samples=60, genes=200, classes=3)
    >>> model = oncodrift.train(cohort.to_frame(), cohort.labels, source="lab-a", level=0.95)
    >>> len(model.classes)
    3
    """
    arguments.check_progress(progress)
    setup = Setup.of(state, options | {"labels": labels}, pretrained, gate)
    cohorts = setup.read(several(data), progress)
    setup.rehearse(cohorts, ())
    with open_learner(setup.state, progress) as learner:
        with learner.transaction():
            setup.configure(learner)
            learn_reference(learner, cohorts, progress)
        doubtful, origin = _doubtful_rows(learner), setup.origin(learner)
        held = (learner.journal.sample(s.sample_id) for cohort in cohorts for s in cohort.samples)
        CheckTable.of_held(learner.journal, held).warn()
        warn_if_held(learner)
    setup.warn_of_unknown_names(learner.engine)
    return ReferenceModel(learner.engine, setup.state, doubtful, origin)


def warn_if_held(learner: Learner) -> None:
    if learner.engine.last_good:
        why = (event.evidence["reason"] for event in learner.journal.latest_events(1, "model_held"))
        log.warning(
            "The gate holds the latest model back, and version %d serves: %s",
            learner.engine.model.version,
            next(why, "it does not pass"),
        )


def _doubtful_rows(learner: Learner) -> list[DoubtfulRow]:
    if not (doubted := learner.engine.doubtful_labels()):
        return []
    journal = learner.journal
    entries = (logged.entry for logged in journal.entries())
    samples = (journal.sample(entry.sample_id) for entry in entries if isinstance(entry, Called))
    ids = {s.profile.record.position: s.sample_id for s in samples if s and s.profile}
    return [DoubtfulRow(ids[d.position], d.label, d.top, d.probability) for d in doubted]


class ReferenceModel(TrainedModel):
    """The `TrainedModel` that `train` returns, which also tells about its training.

    Attributes
    ----------
    label_counts : dict
        How many labelled samples each class had.
    """

    def __init__(
        self,
        engine: Engine,
        state: Path | None,
        doubtful: Sequence[DoubtfulRow],
        origin: Origin | None,
    ) -> None:
        super().__init__(engine.last_good or engine.latest, state, origin=origin)
        self.label_counts = dict(engine.label_counts)
        self._settings, self._doubtful = engine.settings, doubtful

    @cached_property
    def doubtful_labels(self) -> "pd.DataFrame":
        """The labels that held-out calls make unlikely, the least likely first. Check them.

        Each has its ``sample_id``, its ``label``, the class that the model prefers in ``top``, and
        the ``probability`` that it leaves the label. They count for little in the model.
        """
        return frame_of(DoubtfulRow._fields, self._doubtful, ["probability"])

    def __repr__(self) -> str:
        doubts = f", {count_of(len(self._doubtful), 'doubtful label')}" if self._doubtful else ""
        return f"{super().__repr__()[:-1]}{doubts}>"

    def __str__(self) -> str:
        settings, labels = self._settings, sum(self.label_counts.values())
        sizes = ", ".join(f"{name} {count:,}" for name, count in self.label_counts.items())
        lines = [
            f"Model version {self.version} ({settings.kb}) is in {self.state or 'memory'}: "
            f"{len(self.genes):,} genes; {sizes}."
        ]
        if labels > settings.capacity:
            lines.append(
                f"It was fitted on {settings.capacity:,} of the {labels:,} labelled samples, "
                "rare classes first; --memory raises that."
            )
        if self._doubtful:
            lines.append(f"Doubtful labels, which count for little: {len(self._doubtful):,}")
        for sample_id, label, top, probability in self._doubtful[:LISTED_DOUBTS]:
            chance = "under 0.1%" if probability < 0.001 else f"{probability:.1%}"
            lines.append(f"  {some([sample_id])}: labelled {label} ({chance}), looks like {top}")
        if len(self._doubtful) > LISTED_DOUBTS:
            where = "'oncodrift review' lists" if self.state else "doubtful_labels has"
            lines.append(f"  ... {where} them all")
        return "\n".join(lines)


@dataclass(frozen=True)
class Setup:
    """A job's state, and its keywords sorted into settings, a gene list and input options."""

    state: Path | None
    settings: Mapping[str, Any]
    genes: tuple[str, ...]
    inputs: Mapping[str, Any]
    pretrained: ModelFile | None
    gate: Cohort | Literal[False] | None = None

    @classmethod
    def of(
        cls,
        state: PathLike | None,
        options: Mapping[str, Any],
        pretrained: TrainedModel | PathLike | None,
        gate: "Data | Literal[False] | None" = None,
    ) -> Self:
        arguments.check_keywords(options, INPUT_OPTIONS | SETTINGS | {"gene_list"})
        given = {name: value for name, value in options.items() if value is not None}
        settings = {name: arguments.plain(given[name]) for name in given if name in SETTINGS}
        if isinstance(settings.get("covariates"), str):
            settings["covariates"] = [settings["covariates"]]
        if "classes" in settings:
            settings["classes"] = _class_names(settings["classes"])
        if isinstance(absent := settings.get("absent"), dict):
            settings["absent"] = {s: arguments.names("absent", c) for s, c in absent.items()}
        if "panel" in settings:
            settings["panel"] = panel_genes(settings["panel"])
        if not isinstance(settings.get("risk", {}), Mapping):
            raise arguments.refuse("risk", "a dict of the risk model's settings", settings["risk"])
        check_ranges(settings)
        setup = cls(
            None if state is None else arguments.path("state", state),
            settings,
            state_genes(given.get("gene_list")),
            {name: value for name, value in given.items() if name in INPUT_OPTIONS},
            starting_model(pretrained, settings),
        )
        if gate is None:
            return setup
        return replace(setup, gate=read_gate(gate, setup.inputs, setup.model(None)))

    def read(self, data: Sequence[Data], progress: Progress | None) -> list[Cohort]:
        """Read cohorts with the state's genes and units in mind."""
        model = self.model(progress)
        classes = self.settings.get("classes", model.classes)
        return read_all(data, self.inputs, model.genes, model.units, classes)

    def model(self, progress: Progress | None) -> Model:
        """The model that the job starts from, without opening the state to write."""
        model = self.pretrained.model if self.pretrained else Model(genes=())
        if self.state and (folder := Folder(self.state)).path.exists():
            folder.check_usable()
            if not self._is_new and folder.marker().serving is not None:
                model = folder.model(progress)
        return model

    def rehearse(self, reference: Sequence[Cohort], stream: Sequence[Cohort]) -> None:
        """Refuse bad settings and cohorts in memory, so that they leave no empty state behind."""
        if self.state and self._is_new:
            with open_learner(None) as learner, learner.transaction():
                self.configure(learner)
                if reference:
                    check_reference(learner, reference)
                check_rows(learner, in_order([*reference, *stream]))

    def configure(self, learner: Learner) -> None:
        configure(learner, self.settings, self.genes, pretrained=self.pretrained)
        set_gate(learner, self.gate)

    def origin(self, learner: Learner) -> Origin | None:
        """Without a state, the model itself must keep what exporting and validating it need."""
        return None if self.state else Origin.of(learner.engine, learner.journal)

    def warn_of_unknown_names(self, engine: Engine) -> None:
        """A misspelled name in ``absent`` does nothing. It is no error, since it may yet come."""
        classes = set(map(class_key, engine.classes))
        for source in self.settings.get("absent", ()):
            unknown = [c for c in engine.settings.absent[source] if class_key(c) not in classes]
            if source not in engine.sources:
                log.warning("absent names the source %r, which has sent no sample", source)
            if unknown:
                log.warning("absent names classes that have no label: %s", some(unknown))

    @property
    def _is_new(self) -> bool:
        return self.state is None or not (self.state / MARKER).exists()


def starting_model(
    pretrained: TrainedModel | PathLike | None, settings: Mapping[str, Any]
) -> ModelFile | None:
    """The file that a stream is to start from. It is refused before a state is made for it."""
    if pretrained is None:
        return None
    if not isinstance(pretrained, TrainedModel):
        file = ModelFile.read(arguments.path("pretrained", pretrained))
    elif pretrained.file:
        file = pretrained.file
    else:
        raise InputError("a stream starts from a model file: write one with oncodrift.export")
    settings_from(file, settings)
    return file


def _class_names(classes: object) -> list[str]:
    if isinstance(classes, list) and all(isinstance(name, str | int) for name in classes):
        return list(map(str, classes))
    raise arguments.refuse("classes", "a list of labels", classes)


def check_ranges(settings: Mapping[str, Any]) -> None:
    make_settings({name: settings[name] for name in INDEPENDENT if name in settings})


def state_genes(gene_list: object) -> tuple[str, ...]:
    """The genes that a new state is to keep, under their current symbols."""
    return () if gene_list is None else resolve(listed_genes("gene_list", gene_list))


def panel_genes(panel: object) -> tuple[str, ...]:
    """The genes of a published panel, of a file or of a list."""
    if isinstance(panel, str):
        if (name := panel.lower()) == "none" or name in PANELS:
            return PANELS.get(name, ())
        if not Path(panel).is_file():
            raise InputError(
                f"the panel {panel!r} is no file, nor one of: {', '.join(PANELS)}, none"
            )
    return listed_genes("panel", panel)


def listed_genes(name: str, genes: object) -> tuple[str, ...]:
    if isinstance(genes, str | os.PathLike):
        return read_genes(arguments.path(name, genes))
    return tuple(arguments.names(name, genes))
