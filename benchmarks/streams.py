"""What the engine's benchmarks share: cohorts as streams, running them, and printing tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from oncodrift.arrays import Ints, Values
from oncodrift.engine.fddes import Engine
from oncodrift.engine.records import Call, Event
from oncodrift.engine.settings import make_settings
from oncodrift.profiles.alignment import GeneIndex, shared_genes
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.profile import Profile
from oncodrift.profiles.ranks import score_rows
from oncodrift.profiles.reading import read_cohort
from oncodrift.stats.class_moments import ClassMoments
from oncodrift.store.packing import from_bytes, to_bytes
from scripts.tcga_brca import tcga_brca

ALARMS = ("feature_drift", "source_shift", "accuracy_drop")


@dataclass(frozen=True)
class Stream:
    """Labelled samples in order. Index it as an array, and join two with ``+``."""

    genes: tuple[str, ...]
    values: Values
    labels: np.ndarray
    sources: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, genes: Sequence[str] | None = None) -> "Stream":
        genes = tuple(genes or cohort.genes)
        labels = np.array([sample.label or "" for sample in cohort.samples], object)
        sources = np.array([sample.source for sample in cohort.samples], object)
        values = GeneIndex(genes).align(cohort.genes, cohort.values)
        return cls(genes, values, labels, sources)[labels != ""]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Any) -> "Stream":
        return Stream(self.genes, self.values[rows], self.labels[rows], self.sources[rows])

    def __add__(self, other: "Stream") -> "Stream":
        parts = ("values", "labels", "sources")
        joined = (np.concatenate([getattr(self, part), getattr(other, part)]) for part in parts)
        return Stream(self.genes, *joined)

    def shuffled(self, seed: int | None) -> "Stream":
        return self if seed is None else self[np.random.default_rng(seed).permutation(len(self))]

    def sent_by(self, source: str) -> "Stream":
        return replace(self, sources=np.full(len(self), source, object))

    @property
    def codes(self) -> Ints:
        return np.unique(self.labels, return_inverse=True)[1]

    def second_commonest(self) -> str:
        names, sizes = np.unique(self.labels, return_counts=True)
        return names[np.argsort(-sizes)[1]]

    def scores(self) -> Values:
        return score_rows(self.values)

    def most_relevant(self, count: int) -> Ints:
        return np.argsort(-ClassMoments.fit(self.scores(), self.codes).relevance)[:count]

    def profiles(self) -> list[Profile]:
        return [Profile(*pair) for pair in zip(self.values, self.sources, strict=True)]


@cache
def cohort(shared: Path, name: str) -> Cohort:
    return tcga_brca() if name == "tcga" else read_cohort(shared / "cohorts" / name)


def load(shared: Path, *names: str) -> list[Stream]:
    """The cohorts, on the genes that they share."""
    cohorts = [cohort(shared, name) for name in names]
    return [Stream.of(one, shared_genes(cohorts)) for one in cohorts]


def start(stream: Stream, **settings: Any) -> Engine:
    return Engine.start(stream.genes, make_settings(settings))


def feed(engine: Engine, stream: Stream, labels: int | None = None, delay: int = 0) -> list[Call]:
    """Call each sample. The first ``labels`` of them are labelled, ``delay`` samples later."""
    profiles, records = stream.profiles(), []
    for place, profile in enumerate(profiles):
        records.append(engine.call(profile))
        if 0 <= (due := place - delay) < (len(stream) if labels is None else labels):
            engine.learn(profiles[due], records[due], stream.labels[due])
    return [record.call for record in records]


def trained(stream: Stream, **settings: Any) -> Engine:
    engine = start(stream, **settings)
    engine.begin_reference()
    feed(engine, stream.shuffled(0))
    engine.end_reference()
    engine.take_events()
    return engine


def copy_of(engine: Engine) -> Engine:
    return from_bytes(to_bytes(engine), Engine)


def alarms(engine: Engine) -> list[Event]:
    return [event for event in engine.take_events() if event.kind in ALARMS]


def hits(calls: Sequence[Call], stream: Stream) -> np.ndarray:
    return np.array([call.top for call in calls], object) == stream.labels


def called(calls: Sequence[Call]) -> np.ndarray:
    return np.array([call.status == "called" for call in calls])


def balanced(right: np.ndarray, stream: Stream) -> float:
    return float(np.mean([right[stream.labels == name].mean() for name in set(stream.labels)]))


def share(flags: np.ndarray) -> float | None:
    return float(np.mean(flags)) if len(flags) else None


def with_interval(figures: Sequence[float]) -> str:
    """The mean and its 95% t interval."""
    margin = stats.t.ppf(0.975, len(figures) - 1) * stats.sem(figures)
    return f"{np.mean(figures):.3f} ± {margin:.3f}"


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        cells = (f"{c:.3f}" if isinstance(c, float) else "" if c is None else str(c) for c in row)
        print(f"| {' | '.join(cells)} |", flush=True)
