"""Subtypes never learned, alone and as groups; their telling from batches; and mixtures.

Usage: python -m benchmarks.groups SHARED [single groups false batches catch-all mixtures cost]
"""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from msgspec import structs

from benchmarks.sources import other_protocol
from benchmarks.streams import (
    Stream,
    called,
    copy_of,
    feed,
    hits,
    load,
    print_table,
    share,
    start,
    trained,
)
from oncodrift.engine.fddes import Engine
from oncodrift.engine.learning import Learning
from oncodrift.engine.records import Event
from oncodrift.groups.mixtures import Mixtures
from oncodrift.stats.scale import could_be_logs

NEW_SAMPLES, FOUND_BY, PURE = 24, 12, 0.8
LEAST_SAMPLES, MIXTURES, SPLITS = 8, 200, 9
CASE_SPLITS, REPEATS = 5, 3
LOOK_ALIKES = ("BCR-ABL1", "Ph-like", "ETV6-RUNX1", "ETV6-RUNX1-like")
"""In ball_stjude. Each "-like" subtype is defined by having the other's expression."""

ORDINARY = ("yeoh", "chiaretti", "tcga_6types", "ball_stjude", "scanb", "metabric")
FURTHER = ("aml_3studies", "crc_nanostring", "ovarian_15studies", "breast_3platforms")

MERGED = (
    ("DUX4", "ZNF384", "MEF2D"),
    ("PAX5alt", "DUX4", "ZNF384"),
    ("KMT2A", "TCF3-PBX1", "MEF2D"),
)
Rows = Iterator[list[object]]


def split(stream: Stream) -> tuple[Stream, Stream]:
    """Seven tenths as the reference, and the rest."""
    return stream[: 7 * len(stream) // 10], stream[7 * len(stream) // 10 :]


@cache
def stream_of(shared: Path, name: str) -> Stream:
    return load(shared, name)[0]


def cases(shared: Path) -> Iterator[tuple[str, str]]:
    """Each cohort, with each subtype that is left out of it in turn."""
    for name in ("yeoh", "chiaretti", "tcga_6types", "ball_stjude", "scanb"):
        for label, size in sorted(Counter(stream_of(shared, name).labels).items()):
            look_alike = name == "ball_stjude" and label in LOOK_ALIKES
            continuum = name == "scanb" and label not in ("Basal", "Her2")
            if size >= LEAST_SAMPLES and not look_alike and not continuum:
                yield name, label


@cache
def reference(shared: Path, name: str, left_out: str, seed: int) -> Engine:
    stream = stream_of(shared, name).shuffled(seed)[:1000]
    return trained(split(stream[stream.labels != left_out])[0])


def parts(
    shared: Path, name: str, left_out: str = "", seed: int = 0
) -> tuple[Engine, Stream, Stream]:
    """A trained engine, samples of known subtypes that it has not seen, and those of the new."""
    stream = stream_of(shared, name).shuffled(seed)[:1000]
    new = stream.labels == left_out
    engine = copy_of(reference(shared, name, left_out, seed))
    return engine, split(stream[~new])[1], stream[new]


def shares_called(engine: Engine, known: Stream, new: Stream) -> list[float | None]:
    """Of the new subtype and of the known, with the checks and without."""
    unchecked = structs.replace(engine.model, usual_misfit=None, mixture_limit=None)
    return [
        share(called([model.classify(profile) for profile in part.profiles()]))
        for part in (new, known)
        for model in (engine.model, unchecked)
    ]


def single_samples(shared: Path) -> Rows:
    figures = []
    for name, label in cases(shared):
        splits = [shares_called(*parts(shared, name, label, seed)) for seed in range(CASE_SPLITS)]
        figures.append(np.mean(splits, axis=0).tolist())
        yield [name, label, *figures[-1]]
    yield ["Mean", "", *np.mean(figures, axis=0).tolist()]


def of_kind(events: Sequence[Event], kind: str) -> list[Event]:
    return [event for event in events if event.kind == kind]


def outcome(engine: Engine, stream: Stream, label: str) -> list[object]:
    """Stream with no labels. Give the new sample by which its group was raised, and more."""
    first, new = engine.position + 1, stream.labels == label
    sure, events = called(feed(engine, stream, 0)), engine.take_events()
    found = purity = None
    for event in of_kind(events, "new_group"):
        final = next((g for g in engine.groups() if g.group == event.evidence["group"]), None)
        if (
            final
            and found is None
            and (pure := new[np.array(final.positions) - first].mean()) > 0.5
        ):
            found, purity = int(new[: event.position - first + 1].sum()), float(pure)
    shifts = len(of_kind(events, "source_shift"))
    return [found, purity, share(sure[new][10:]), share(sure[~new]), shifts]


def left_out(shared: Path, arrangement: str, seed: int = 0) -> Rows:
    rows = []
    for name, label in cases(shared):
        engine, known, new = parts(shared, name, label, seed)
        if arrangement == "scattered":
            stream = (known + new[:NEW_SAMPLES]).shuffled(1)
        elif arrangement == "run":
            [(source, _)] = Counter(known.sources).most_common(1)
            run = new[new.sources == source][:NEW_SAMPLES]
            stream = known[: len(known) // 2] + run + known[len(known) // 2 :]
        else:
            new = new[:NEW_SAMPLES]
            stream = (known[: len(new) // 4] + new).shuffled(1).sent_by("new lab")
        rows.append(outcome(engine, stream, label))
        yield [name, label, *rows[-1]]
    found = sum(row[0] is not None and row[0] <= FOUND_BY and row[1] >= PURE for row in rows)
    means = np.nanmean(np.array(rows, float), axis=0).tolist()
    yield ["All", f"{found} found", *means[:-1], sum(row[-1] for row in rows)]


def false_groups(shared: Path, names: Sequence[str]) -> Rows:
    """Nothing is left out. Three shuffles have labels for their first third, and one for all."""
    totals = np.zeros(2, int)
    for name in names:
        counts = np.zeros(2, int)
        for seed in range(4):
            stream = stream_of(shared, name).shuffled(seed)[:900]
            engine = start(stream)
            feed(engine, stream, len(stream) // 3 if seed else None)
            counts += len(stream), len(of_kind(engine.take_events(), "new_group"))
        totals += counts
        yield [name, *counts.tolist()]
    yield ["All", *totals.tolist()]


def cost(shared: Path) -> Rows:
    """CPU seconds of a stream, the least of three, with the watch and the test for mixtures off."""

    def seconds(stream: Stream, labels: int | None) -> float:
        started = time.process_time()
        feed(start(stream), stream, labels)
        return time.process_time() - started

    for name in ("chiaretti", "ball_stjude", "scanb", "metabric"):
        stream = stream_of(shared, name).shuffled(0)[:900]
        for labels in (None, len(stream) // 3):
            on, off = [], []
            for _ in range(REPEATS):
                on.append(seconds(stream, labels))
                with (
                    patch.object(Learning, "grouping", None),
                    patch.object(Mixtures, "mixing", lambda *_: None),
                ):
                    off.append(seconds(stream, labels))
            yield [name, "a third" if labels else "all", min(off), min(on), min(on) / min(off)]


def batches(shared: Path) -> Rows:
    """A synthetic change of protocol, under the source's old name and under a new one."""
    for name in ORDINARY:
        row: list[object] = [name]
        for renamed in (False, True):
            shifts = raised = left = 0
            right: list[bool] = []
            for seed in range(5):
                engine, known, _ = parts(shared, name)
                known = known[known.sources == known.sources[0]].shuffled(seed)[:80]
                moved = other_protocol(known, seed)
                moved = moved.sent_by("new lab") if renamed else moved
                right += [*hits(feed(engine, moved, 0), moved)]
                events = engine.take_events()
                shifts += bool(of_kind(events, "source_shift"))
                raised += len(of_kind(events, "new_group"))
                left += len(engine.groups())
            row += [*[shifts] * (not renamed), raised, left, share(right)]
        yield row


def catch_all(shared: Path) -> Rows:
    stream = stream_of(shared, "ball_stjude").shuffled(0)
    for merged in MERGED:
        labels = np.where(np.isin(stream.labels, merged), "B-other", stream.labels)
        engine, found = start(stream), []
        feed(engine, replace(stream, labels=labels))
        for group in engine.groups():
            names, sizes = np.unique(
                stream.labels[np.array(group.positions) - 1], return_counts=True
            )
            found.append(f"{names[sizes.argmax()]}, {sizes.max()} of {sizes.sum()}")
        yield [", ".join(merged), "; ".join(found)]


def mixed(stream: Stream, first: np.ndarray, second: np.ndarray) -> Stream:
    """Half of each library, on the linear scale."""
    logs = could_be_logs(stream.values.max())
    linear = 2**stream.values if logs else stream.values
    size = linear.sum(axis=1, keepdims=True)
    values = (linear[first] + linear[second] * size[first] / size[second]) / 2
    return replace(stream[first], values=np.log2(values) if logs else values)


def mixture_outcomes(shared: Path, name: str, seed: int) -> tuple[np.ndarray, list[bool]]:
    """For each mixture: flagged, both named, called, and of distinct subtypes. And pure flags."""
    engine, known, _ = parts(shared, name, seed=seed)
    pairs = np.random.default_rng(0).integers(len(known), size=(2000, 2))
    labels, sources = known.labels[pairs], known.sources[pairs]
    usable = (labels[:, 0] != labels[:, 1]) & (sources[:, 0] == sources[:, 1])
    pairs, labels = pairs[usable][:MIXTURES], labels[usable][:MIXTURES]
    sizes, outcomes = Counter(stream_of(shared, name).labels), []
    for profile, pair in zip(mixed(known, *pairs.T).profiles(), labels, strict=True):
        call = engine.model.classify(profile)
        named = any(f"both {a} and {b}:" in (call.reason or "") for a, b in (pair, pair[::-1]))
        distinct = all(sizes[label] >= LEAST_SAMPLES and "-like" not in label for label in pair)
        outcomes.append(["mixture" in call.flags, named, call.status == "called", distinct])
    pure = ["mixture" in engine.model.classify(profile).flags for profile in known.profiles()]
    return np.array(outcomes), pure


def mixtures(shared: Path, names: Sequence[str] = ORDINARY) -> Rows:
    """Pairs of held-out samples of two subtypes and one source, over several splits."""
    for name in names:
        found, pure = zip(*(mixture_outcomes(shared, name, s) for s in range(SPLITS)), strict=True)
        outcomes, flagged = np.vstack(found), share(np.concatenate(pure))
        yield [name, *outcomes[:, :3].mean(axis=0).tolist(), flagged]
        if name == "ball_stjude":
            distinct = outcomes[outcomes[:, 3], :3].mean(axis=0).tolist()
            yield ["its subtypes of 8 or more, without the -like", *distinct, None]


def tables(shared: Path) -> dict[str, list[tuple[str, list[str], Rows]]]:
    """By the name that asks for them. No row is worked out until it is printed."""
    case, after = ["Cohort", "Left out"], ["Groups raised", "left open", "Accuracy"]
    alone = [*case, "New called", "without the checks", "Known called", "without the checks"]
    found = [*case, "Found by", "Pure", "Called after 10", "Known called", "Shifts"]
    shifts = ["Cohort", "Shifts found, of 5", *after, *(f"New source: {c}" for c in after)]
    flags = ["Cohort", "Flagged", "Both named", "Called", "Pure samples flagged"]
    counts = ["Cohort", "Samples", "Groups"]
    return {
        "single": [("One sample of a subtype left out", alone, single_samples(shared))],
        "groups": [
            (f"A subtype left out: {arrangement}", found, left_out(shared, arrangement))
            for arrangement in ("scattered", "run", "new source")
        ],
        "false": [("Nothing left out", counts, false_groups(shared, ORDINARY + FURTHER))],
        "batches": [("A change of protocol", shifts, batches(shared))],
        "catch-all": [("Subtypes merged as B-other", ["Merged", "Groups"], catch_all(shared))],
        "mixtures": [("Half-and-half mixtures", flags, mixtures(shared))],
        "cost": [("CPU seconds", ["Cohort", "Labels", "Off", "On", "Ratio"], cost(shared))],
    }


if __name__ == "__main__":
    named = tables(Path(sys.argv[1]))
    for part in sys.argv[2:] or named:
        for table in named[part]:
            print_table(*table)
