"""Making a model file from an engine, without the figures that rest on too few patients."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from oncodrift import __version__
from oncodrift.engine.fddes import Engine
from oncodrift.engine.model import Model
from oncodrift.engine.preprocessing import KnownSource
from oncodrift.engine.training_data import TrainingSample, refitted_without, training_samples
from oncodrift.errors import InputError
from oncodrift.pretrained.conversion import contents_of
from oncodrift.pretrained.encoding import encode
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.pretrained.schema import LEAST_PATIENTS, About, Card, HeldOut
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.identity import patient_of
from oncodrift.profiles.sources import Correction

FOLDS = 5
NO_TREES = 5000
"""A window that no fold fills, since a file has no trees."""

FEW = f"under {LEAST_PATIENTS} patients"


@dataclass(frozen=True)
class History:
    """An engine, its samples by position, and the model file that it started from, if any."""

    engine: Engine
    samples: Mapping[int, Sample]
    parent: ModelFile | None = None

    def patient(self, sample: TrainingSample) -> Hashable:
        return patient_of(self.samples[sample.position])


def export_model(
    history: History,
    about: About,
    *,
    hide_sources: bool = False,
    cross_validate: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> ModelFile:
    """The model that makes the engine's calls, as a file. The same engine gives the same bytes."""
    engine, parent = history.engine, history.parent
    _check_method(engine)
    left_out = _never_exported(engine.model)
    engine, dropped = _without_small_classes(history)
    model = engine.model
    if gone := [name for name in dropped if name not in model.classes]:
        left_out.append(f"Classes of {FEW}, which it never calls: {', '.join(gone)}")
    if inherited := [name for name in dropped if name in model.classes]:
        left_out.append(f"What {FEW} added to the inherited classes: {', '.join(inherited)}")
    model, unlisted = _without_small_sources(model, history, hide=hide_sources)
    if unlisted:
        left_out.append(f"The corrections of sources of {FEW}: {unlisted:,}")
    samples = [sample for sample in training_samples(engine) if sample.position]
    patients = Counter(label for label, _ in {(s.label, history.patient(s)) for s in samples})
    if engine.pinned:  # The memory has gone on since.
        cross_validate = False
        patients &= Counter(dict(zip(model.classes, model.sizes, strict=True)))
    if parent:
        before = zip(parent.contents.classes, parent.contents.card.patients, strict=True)
        patients.update(dict(before))
    card = Card(
        about=about,
        patients=tuple(patients[name] for name in model.classes),
        held_out=_cross_validate(engine, history, progress) if cross_validate else None,
        left_out=tuple(left_out),
        started_from=parent.hash if parent else None,
        oncodrift=__version__,
    )
    return ModelFile(encode(contents_of(model, card)), "the exported model")


def _check_method(engine: Engine) -> None:
    settings = engine.settings
    if settings.preset != "default" or settings.kb not in ("ranball", "centroid", "svm"):
        raise InputError(
            "this model cannot be exported, since the leaves of its trees can hold single "
            "patients: train one with the default preset, and ranball, centroid or svm"
        )
    if engine.model.knowledge_base is None:
        raise InputError("there is no model to export, since no label has been learned")


def _never_exported(model: Model) -> list[str]:
    parts = []
    if trees := len(model.voters) - 1:
        parts.append(f"Trees that voted in the state, whose calls may therefore differ: {trees}")
    if model.groups:
        parts.append(f"Unnamed groups, whose members it may call as a class: {len(model.groups)}")
    if model.risk.main is not None:
        parts.append("The risk model, whose baseline holds the times of patients' events")
    return parts


def _without_small_classes(history: History) -> tuple[Engine, list[str]]:
    """Refit without them: the overall mean, less the other classes', would give theirs away."""
    engine, dropped = history.engine, list[str]()
    while small := _small_classes(engine, history, training_samples(engine)):
        if engine.pinned:
            raise InputError(
                f"the model that was rolled back to has classes of {FEW} ({', '.join(small)}), and "
                "cannot be refitted without them: end the rollback first"
            )
        # Samples that came since the last fit may have filled a class.
        small = _small_classes(engine, history, training_samples(engine), fitted=False)
        if len({*engine.model.classes} - {*small} | {*engine.inherited}) < 2:
            raise InputError(
                f"a model file needs two classes with trusted labels of {LEAST_PATIENTS} patients "
                f"or more, and these have fewer: {', '.join(small)}"
            )
        engine = refitted_without(engine, small)
        dropped += small
    if len(engine.model.classes) < 2:
        raise InputError("a model file needs two classes, and this model has learned one")
    return engine, dropped


def _small_classes(
    engine: Engine, history: History, samples: list[TrainingSample], *, fitted: bool = True
) -> list[str]:
    """Those whose mean rests on too few patients: as it was ``fitted``, or as it would be now."""
    small = []
    for name, size in zip(engine.model.classes, engine.model.sizes, strict=True):
        own = [sample for sample in samples if sample.label == name]
        trusted = [sample for sample in own if not sample.doubtful][: size if fitted else None]
        patients = {history.patient(sample) for sample in trusted if sample.position}
        only_inherited = name in engine.inherited and not any(sample.position for sample in own)
        if len(patients) < LEAST_PATIENTS and not only_inherited:
            small.append(name)
    return small


def _without_small_sources(model: Model, history: History, *, hide: bool) -> tuple[Model, int]:
    """The model without the sources of few patients, and how many those are.

    Such a source's correction is close to their profiles, and its name may be that of their file.
    """
    patients = defaultdict(set)
    for sample in history.samples.values():
        patients[sample.source].add(patient_of(sample))
    inherited = {s.name for s in history.parent.contents.sources} if history.parent else set()
    kept = [
        source
        for source in model.sources
        if source.profiles >= LEAST_PATIENTS
        and (len(patients[source.source]) >= LEAST_PATIENTS or source.source in inherited)
    ]
    unlisted = len(model.sources) - len(kept)
    names = {source.source: source.source for source in kept}
    if hide:
        names = {name: f"source-{number}" for number, name in enumerate(names, 1)}
    kept = [replace(source, source=names[source.source]) for source in kept]
    if not any(source.correction.uncertainty is None for source in kept):
        kept.insert(0, _reference_source(model))
    absent = {names[name]: lacking for name, lacking in model.absent.items() if name in names}
    preprocessor = model.preprocessor.with_sources(tuple(kept))
    return replace(model, preprocessor=preprocessor, absent=absent), unlisted


def _reference_source(model: Model) -> KnownSource:
    """The model's own scale, in place of the source that set it."""
    return KnownSource(
        source="reference",
        segment=0,
        units=model.units,
        genes=max((source.genes for source in model.sources), default=len(model.genes)),
        profiles=sum(model.sizes),
        correction=Correction.identity(len(model.genes)),
        usual=None,
    )


def _cross_validate(
    engine: Engine, history: History, progress: Callable[[int, int], None] | None
) -> HeldOut | None:
    """Train as ``train`` would on four fifths of the patients, and classify the others."""
    samples = [s for s in training_samples(engine) if s.position and s.current]
    patients = dict.fromkeys(map(history.patient, sorted(samples, key=lambda s: s.label)))
    if len(patients) < 2 * FOLDS:
        return None
    fold_of = {patient: number % FOLDS for number, patient in enumerate(patients)}
    classes, settings = engine.model.classes, replace(engine.settings, window=NO_TREES)
    columns = {name: code for code, name in enumerate([*classes, None])}
    top, called = np.zeros((2, len(classes), len(columns)), np.int64)
    for fold in range(FOLDS):
        if history.parent:
            trained = Engine.start_from(history.parent.model, settings)
            trained.widen(engine.genes)
        else:
            trained = Engine.start(engine.genes, settings)
        trained.begin_reference()
        for sample in samples:
            if fold_of[history.patient(sample)] != fold:
                trained.learn(sample.profile, trained.call(sample.profile), sample.label)
        trained.end_reference()
        for sample in samples:
            if fold_of[history.patient(sample)] == fold:
                call = trained.model.classify(sample.profile)
                cell = columns[sample.label], columns[call.top]
                top[cell] += 1
                called[cell] += call.status == "called"
        if progress:
            progress(fold + 1, FOLDS)
    return HeldOut(
        folds=FOLDS,
        top=tuple(map(tuple, top.tolist())),
        called=tuple(map(tuple, called[:, :-1].tolist())),
    )
