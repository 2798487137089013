"""Unnamed groups, their telling from batches, and mixtures.

Usage: python -m benchmarks.groups SHARED
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.new_subtypes import cases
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
from oncodrift.engine.records import Event
from oncodrift.stats.scale import could_be_logs

NEW_SAMPLES, FOUND_BY, PURE = 24, 12, 0.8
ORDINARY = ("yeoh", "chiaretti", "tcga_6types", "ball_stjude", "scanb", "metabric")
FURTHER = ("ovarian_15studies", "aml_3studies", "breast_3platforms", "crc_nanostring")
"""No constant was chosen on these."""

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
def reference(shared: Path, name: str, left_out: str = "") -> Engine:
    stream = load(shared, name)[0].shuffled(0)[:1000]
    return trained(split(stream[stream.labels != left_out])[0])


def parts(shared: Path, name: str, left_out: str = "") -> tuple[Engine, Stream, Stream]:
    """A trained engine, samples of known subtypes that it has not seen, and those of the new."""
    stream = load(shared, name)[0].shuffled(0)[:1000]
    new = stream.labels == left_out
    engine = copy_of(reference(shared, name, left_out))
    return engine, split(stream[~new])[1], stream[new][:NEW_SAMPLES]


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


def left_out(shared: Path, arrangement: str) -> Rows:
    rows = []
    for name, label, _ in cases(shared):
        engine, known, new = parts(shared, name, label)
        if arrangement == "scattered":
            stream = (known + new).shuffled(1)
        elif arrangement == "run":
            new = new.sent_by(max(set(known.sources), key=list(known.sources).count))
            new = new if len(set(known.sources)) == 1 else _of_source(shared, name, label, new)
            stream = known[: len(known) // 2] + new + known[len(known) // 2 :]
        else:
            stream = (known[: len(new) // 4] + new).shuffled(1).sent_by("new lab")
        rows.append(outcome(engine, stream, label))
        yield [name, label, *rows[-1]]
    found = sum(row[0] is not None and row[0] <= FOUND_BY and row[1] >= PURE for row in rows)
    means = np.nanmean(np.array(rows, float), axis=0).tolist()
    yield ["All", f"{found} found", *means[:-1], sum(row[-1] for row in rows)]


def _of_source(shared: Path, name: str, label: str, new: Stream) -> Stream:
    """A run comes from one source, so take the subtype's samples that it really sent."""
    stream = load(shared, name)[0].shuffled(0)
    return stream[(stream.labels == label) & (stream.sources == new.sources[0])][:NEW_SAMPLES]


def false_groups(shared: Path, names: Sequence[str]) -> Rows:
    """Nothing is left out. The first third of a shuffled cohort is labelled, and the rest not."""
    for name in names:
        samples = groups = 0
        for seed in range(2):
            stream = load(shared, name)[0].shuffled(seed)[:900]
            engine = start(stream)
            feed(engine, stream, len(stream) // 3)
            samples += len(stream)
            groups += len(of_kind(engine.take_events(), "new_group"))
        yield [name, samples, groups]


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
    stream = load(shared, "ball_stjude")[0].shuffled(0)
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


def mixtures(shared: Path) -> Rows:
    for name in ORDINARY:
        engine, known, _ = parts(shared, name)
        pairs = np.random.default_rng(0).integers(len(known), size=(2000, 2))
        labels, sources = known.labels[pairs], known.sources[pairs]
        usable = (labels[:, 0] != labels[:, 1]) & (sources[:, 0] == sources[:, 1])
        pairs, labels = pairs[usable][:300], labels[usable][:300]
        calls = [engine.model.classify(p) for p in mixed(known, *pairs.T).profiles()]
        pure = [engine.model.classify(profile) for profile in known.profiles()]
        named = [
            any(f"both {a} and {b}:" in (call.reason or "") for a, b in (pair, pair[::-1]))
            for call, pair in zip(calls, labels, strict=True)
        ]
        flagged = [share(["mixture" in call.flags for call in each]) for each in (calls, pure)]
        yield [name, flagged[0], share(named), share(called(calls)), flagged[1]]


def main(shared: Path) -> None:
    columns = [
        "Cohort",
        "Left out",
        "Found by",
        "Pure",
        "Called after 10",
        "Known called",
        "Shifts",
    ]
    for arrangement in ("scattered", "run", "new source"):
        print_table(f"A subtype left out: {arrangement}", columns, left_out(shared, arrangement))
    columns = ["Cohort", "Samples", "Groups"]
    print_table("Nothing left out", columns, false_groups(shared, ORDINARY + FURTHER))
    columns = ["Groups raised", "left open", "Accuracy"]
    columns = ["Cohort", "Shifts found, of 5", *columns, *(f"New source: {c}" for c in columns)]
    print_table("A change of protocol", columns, batches(shared))
    print_table("Subtypes merged as B-other", ["Merged", "Groups"], catch_all(shared))
    columns = ["Cohort", "Flagged", "Both named", "Called", "Pure samples flagged"]
    print_table("Half-and-half mixtures", columns, mixtures(shared))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
