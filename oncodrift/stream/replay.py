"""Cohorts as a stream of messages, and the feeding of those to a learner."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from oncodrift.engine.fddes import MAX_CLASSES, MAX_SOURCES, Engine
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.store.entries import Details, Reference
from oncodrift.store.playback import Progress
from oncodrift.stream.answers import Answer
from oncodrift.stream.learner import Learner
from oncodrift.stream.messages import Arrival, LabelMessage, OutcomeMessage, arrival_at
from oncodrift.survival.followup import reveal_outcomes, usable_time

COMMIT_EVERY = 100

Row = tuple[Cohort, int]


def in_order(cohorts: Sequence[Cohort], shuffle: int | None = None) -> list[Row]:
    """One cohort after another. ``shuffle`` is the seed for an order within each."""
    rng, rows = np.random.default_rng(shuffle), []
    for cohort in cohorts:
        size = len(cohort.samples)
        order = range(size) if shuffle is None else rng.permutation(size).tolist()
        rows += [(cohort, row) for row in order]
    return rows


def messages_of(
    rows: Sequence[Row], label_delay: int = 0, *, reference: bool = False
) -> Iterator[Arrival | LabelMessage | OutcomeMessage]:
    """A label follows the call of the sample ``label_delay`` later, or the end of the stream.

    Outcomes come as they became known. Those of a ``reference`` cohort are known in full.
    """
    samples = [cohort.samples[row] for cohort, row in rows]
    due = _late_messages(samples, label_delay, reference=reference)
    for called, (cohort, row) in enumerate(rows, 1):
        yield arrival_at(cohort, row, labelled=not label_delay)
        yield from due.pop(called, ())


def _late_messages(
    samples: Sequence[Sample], label_delay: int, *, reference: bool
) -> dict[int, list[LabelMessage | OutcomeMessage]]:
    """What is told once so many samples have been called."""
    due: dict[int, list[LabelMessage | OutcomeMessage]] = defaultdict(list)
    for called, sample in enumerate(samples, 1):
        if label_delay and sample.label:
            label = LabelMessage(sample.sample_id, sample.label, source=sample.source)
            due[min(called + label_delay, len(samples))].append(label)
    if reference:
        reveals = [(n + 1, n, s.time, bool(s.event)) for n, s in enumerate(samples)]
    else:
        reveals = [*reveal_outcomes(samples)]
    for after, place, time, event in reveals:
        if time is not None and usable_time(time):
            sample = samples[place]
            due[after].append(OutcomeMessage(sample.sample_id, time, event, source=sample.source))
    return due


def check_rows(learner: Learner, rows: Sequence[Row]) -> int:
    """Refuse a cohort before any of it is learned. Say how many of its samples are held."""
    held, cohorts = 0, dict[Cohort, None]()
    for cohort, row in rows:
        sample = cohort.samples[row]
        known = learner.journal.sample(sample.sample_id)
        held += bool(known and known.profile)
        if known or cohort not in cohorts:
            cohorts[cohort] = None
            learner.check(arrival_at(cohort, row))
    samples = [cohort.samples[row] for cohort, row in rows]
    _check_genes(list(cohorts))
    _check_limits(learner.engine, samples)
    _check_covariates(learner, samples)
    return held


def _check_genes(cohorts: Sequence[Cohort]) -> None:
    before: set[str] = set()
    for cohort in cohorts:
        genes = {gene.upper() for gene in cohort.genes}
        if before and before.isdisjoint(genes):
            raise InputError(
                f"{cohort.name} ({some(cohort.genes)}) shares no gene with the cohorts before it "
                f"({some(cohorts[0].genes)}); probes and transcripts need --gene-map"
            )
        before |= genes


def _check_covariates(learner: Learner, samples: Sequence[Sample]) -> None:
    if not (wanted := learner.engine.settings.covariates):
        return
    latest = islice(learner.journal.arrivals(), learner.engine.settings.capacity)
    given: Iterator[Sample | Details] = chain(samples, (stored.details for _, stored in latest))
    found = {name.casefold() for each in given for name in each.covariates}
    if missing := [name for name in wanted if name.casefold() not in found]:
        raise InputError(
            f"no sample has the covariate {missing[0]!r}: is it a column of the sheet?"
        )


def _check_limits(engine: Engine, samples: Sequence[Sample]) -> None:
    classes = {engine.check_label(sample.label) for sample in samples} - {None}
    sources = {sample.source for sample in samples}
    for name, found, limit in (
        ("classes", {*engine.classes, *classes}, MAX_CLASSES),
        ("sources", {*engine.sources, *sources}, MAX_SOURCES),
    ):
        if len(found) > limit:
            raise InputError(
                f"there are {len(found):,} {name}, past the limit of {limit}: "
                "is the right column of the sample sheet being read?"
            )


def replay(
    learner: Learner, rows: Sequence[Row], label_delay: int = 0, progress: Progress | None = None
) -> list[Answer]:
    """A replay that was cut short goes on where it stopped: what is held is not learned again."""
    answers: list[Answer] = []
    messages = messages_of(rows, label_delay)
    while batch := list(islice(messages, COMMIT_EVERY)):
        with learner.transaction():
            for message in batch:
                if isinstance(answer := learner.take(message), Answer):
                    answers.append(answer)
                    if progress:
                        progress(len(answers), len(rows))
        learner.save()
    learner.relearn()
    return answers


def check_reference(learner: Learner, cohorts: Sequence[Cohort]) -> bool:
    """Refuse cohorts that cannot be a reference. Say whether all their samples are held already."""
    rows = in_order(cohorts)
    labels = {learner.engine.check_label(cohort.samples[row].label) for cohort, row in rows}
    if len(labels.union(learner.engine.classes) - {None}) < 2:
        raise InputError(
            "a reference needs labelled samples of at least two classes: give a sample sheet "
            "with --samples, or name its column of subtypes with --label-column"
        )
    totals, complete = learner.journal.totals(), check_rows(learner, rows) == len(rows)
    if totals.samples > totals.reference and not complete:
        raise InputError("this state has made calls, so it takes no reference: use a new --state")
    return complete


def learn_reference(
    learner: Learner, cohorts: Sequence[Cohort], progress: Progress | None = None
) -> None:
    """Learn labelled cohorts whole, in a seeded order. The caller makes it one transaction."""
    complete, totals = check_reference(learner, cohorts), learner.journal.totals()
    if totals.samples > totals.reference:
        return
    rows = in_order(cohorts, learner.engine.settings.seed)
    # Controls keep the order of their runs.
    rows = [(cohort, row) for cohort, row in rows if not cohort.samples[row].control]
    rows += [(cohort, row) for cohort, row in in_order(cohorts) if cohort.samples[row].control]
    if not complete:
        learner.enter(Reference(begins=True))
    changes, done = learner.changes, 0
    for message in messages_of(rows, reference=True):
        learner.take(message)
        if progress and isinstance(message, Arrival):
            progress(done := done + 1, len(rows))
    if learner.changes != changes:
        learner.enter(Reference(begins=False))
