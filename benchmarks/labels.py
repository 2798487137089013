"""Calls under the labels that labs really give: clean, wrong, few, skewed and corrected.

Usage: python -m benchmarks.labels SHARED [clean|wrong|selective|ranked|unsent|swaps|corrected ...]

Each figure is a mean over shuffles of a cohort, from a cold start.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.streams import (
    Stream,
    alarms,
    balanced,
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
from oncodrift.engine.records import Call, Record
from oncodrift.engine.summary import summarise

COHORTS = (
    "metabric",
    "scanb",
    "breast_parker",
    "breast_3platforms",
    "ball_stjude",
    "chiaretti",
    "yeoh",
    "golub_armstrong",
    "aml_3studies",
    "crc_nanostring",
    "ovarian_15studies",
    "tcga_6types",
)
SHUFFLES = range(5)
SCENARIO_SHUFFLES = range(3)
NOISY_SHUFFLES = range(10)
SCENARIO_GENES = 1200
"""The scenarios keep the most variable genes, which are chosen without labels."""

LEAST_CALLS = 20
Row = list[object]
Rows = Iterator[Row]


def mean_row(name: str, repeats: Sequence[Sequence[float | None]]) -> Row:
    columns = ([x for x in column if x is not None] for column in zip(*repeats, strict=True))
    return [name, *(share(np.array(column)) for column in columns)]


def clean_figures(stream: Stream) -> list[float | None]:
    calls = feed(start(stream), stream)
    right, sure = hits(calls, stream), called(calls)
    tops = np.array([call.top for call in calls], object)
    made = [right[sure & (tops == name)] for name in set(stream.labels)]
    lowest_ppv = min((float(m.mean()) for m in made if len(m) >= LEAST_CALLS), default=None)
    least_sure = min((call.confidence for call in calls if call.status == "called"), default=None)
    return [balanced(right, stream), share(sure), share(right[sure]), lowest_ppv, least_sure]


def clean(shared: Path, name: str) -> Row:
    [stream] = load(shared, name)
    return mean_row(name, [clean_figures(stream.shuffled(seed)) for seed in SHUFFLES])


@cache
def shuffled(shared: Path, name: str, seed: int) -> Stream:
    [stream] = load(shared, name)
    genes = np.sort(np.argsort(-stream.values.var(axis=0))[:SCENARIO_GENES])
    kept = tuple(stream.genes[gene] for gene in genes)
    return replace(stream, genes=kept, values=stream.values[:, genes]).shuffled(seed)


def after_warm_up(stream: Stream) -> slice:
    return slice(len(stream) // 4, None)


@cache
def with_clean_labels(shared: Path, name: str, seed: int) -> list[float | None]:
    stream = shuffled(shared, name, seed)
    return figures(feed(start(stream), stream), stream, after_warm_up(stream))


def figures(calls: Sequence[Call], stream: Stream, part: slice) -> list[float | None]:
    """Accuracy, the share called, and how many of those were right."""
    right, sure = hits(calls, stream)[part], called(calls)[part]
    return [share(right), share(sure), share(right[sure])]


def with_wrong_labels(stream: Stream, seed: int) -> list[float | None]:
    rng, part = np.random.default_rng([seed, 1]), after_warm_up(stream)
    drawn = rng.choice(sorted(set(stream.labels)), len(stream)).astype(object)
    labels = np.where(rng.random(len(stream)) < 0.1, drawn, stream.labels)
    engine, records, doubted = start(stream), [], []
    for profile, label in zip(stream.profiles(), labels, strict=True):
        records.append(engine.call(profile))
        engine.learn(profile, records[-1], label)
        doubted.append(engine.is_doubtful(records[-1]))
    wrong, marked = (labels != stream.labels)[part], np.array(doubted)[part]
    noisy = figures([record.call for record in records], stream, part)
    return [*noisy, share(marked[wrong]), share(marked[~wrong])]


def wrong(shared: Path, name: str) -> Row:
    repeats = [
        with_clean_labels(shared, name, seed)[:2]
        + with_wrong_labels(shuffled(shared, name, seed), seed)
        for seed in NOISY_SHUFFLES
    ]
    return mean_row(name, repeats)


def selective_figures(shared: Path, name: str, seed: int) -> list[float | None]:
    """Only the samples that were not called get a label. No audit sample does."""
    part = after_warm_up(stream := shuffled(shared, name, seed))
    engine, calls = start(stream), []
    for profile, label in zip(stream.profiles(), stream.labels, strict=True):
        calls.append((record := engine.call(profile)).call)
        if record.call.status != "called":
            engine.learn(profile, record, label)
    summary, truth = summarise(engine), float(hits(calls, stream).mean())
    overall, measured = summary.overall, summary.metrics
    inside = overall.low <= truth <= overall.high
    estimate = [measured.accuracy, truth, overall.value, abs(overall.value - truth), inside]
    return [measured.labels / len(stream), *figures(calls, stream, part), *estimate]


def selective(shared: Path, name: str) -> Row:
    return mean_row(name, [selective_figures(shared, name, seed) for seed in SCENARIO_SHUFFLES])


def accuracy_with_a_third(stream: Stream, part: slice, rank: Callable[[Record], float]) -> float:
    """After every third sample, the waiting sample that ranks highest gets its label."""
    engine, profiles, records, waiting = start(stream), stream.profiles(), [], []
    for place, profile in enumerate(profiles):
        records.append(engine.call(profile))
        waiting.append((rank(records[-1]), place))
        if place % 3 == 2:
            waiting.remove(best := max(waiting))
            engine.learn(profiles[best[1]], records[best[1]], stream.labels[best[1]])
    return float(hits([record.call for record in records], stream)[part].mean())


def ranked(shared: Path, name: str) -> Row:
    repeats = []
    for seed in SCENARIO_SHUFFLES:
        part = after_warm_up(stream := shuffled(shared, name, seed))
        ranks = (lambda record: record.value), (lambda record: record.position)
        thirds = [accuracy_with_a_third(stream, part, rank) for rank in ranks]
        repeats.append([with_clean_labels(shared, name, seed)[0], *thirds])
    return mean_row(name, repeats)


def unsent_figures(shared: Path, name: str, seed: int) -> list[float | None]:
    """A lab sends up to 90 labelled samples, none of the second commonest subtype, and then those.

    The share that is called as something else, beside that from the reference's own source.
    """
    stream = shuffled(shared, name, seed)
    stream = stream[stream.sources == max(set(stream.sources), key=list(stream.sources).count)]
    missing, half = stream.second_commonest(), min(len(stream) // 2, 600)
    engine, later = trained(stream[:half]), stream[half:]
    feed(engine, later[later.labels != missing][:90].sent_by("lab"))
    tested, miscalled = later[later.labels == missing], []
    for sent in (tested.sent_by("lab"), tested):
        calls = [engine.model.classify(profile) for profile in sent.profiles()]
        miscalled.append(share(called(calls) & ~hits(calls, sent)))
    return miscalled


def unsent(shared: Path, name: str) -> Row:
    return mean_row(name, [unsent_figures(shared, name, seed) for seed in SCENARIO_SHUFFLES])


def swaps(shared: Path, name: str) -> Row:
    """After a clean half, 4 of the next 50 samples get another subtype's label."""
    drifts = 0
    for seed in SCENARIO_SHUFFLES:
        stream, rng = shuffled(shared, name, seed)[:600], np.random.default_rng(seed)
        half = len(stream) // 100 * 50
        feed(engine := start(stream), stream[:half])
        engine.take_events()
        for _ in range(3):
            later, twin = stream[half + np.arange(50)], copy_of(engine)
            for place in rng.choice(50, 4, replace=False):
                later.labels[place] = rng.choice(sorted(set(stream.labels) - {later.labels[place]}))
            feed(twin, later)
            drifts += any(event.kind == "feature_drift" for event in alarms(twin))
    return [name, 3 * len(SCENARIO_SHUFFLES), drifts]


def corrected_figures(shared: Path, name: str, seed: int) -> list[float | None]:
    """The labels of up to 100 samples are shifted by a row, and then all corrected."""
    stream = shuffled(shared, name, seed)
    count = min(len(stream) // 2, 100)
    sent, later = stream[:count], stream[count:][:500]
    feed(right := start(stream), sent)
    engine, pairs, shifted = start(stream), [], np.roll(sent.labels, 1)
    for profile, label in zip(sent.profiles(), shifted, strict=True):
        pairs.append((profile, engine.call(profile)))
        engine.learn(*pairs[-1], label)
    for pair, old, new in zip(pairs, shifted, sent.labels, strict=True):
        if old != new:
            engine.relabel(*pair, old, new, relearn=False)
    engine.relearn()
    made = ([each.model.classify(p) for p in later.profiles()] for each in (right, engine))
    return [figure for calls in made for figure in figures(calls, later, slice(None))[:2]]


def corrected(shared: Path, name: str) -> Row:
    return mean_row(name, [corrected_figures(shared, name, seed) for seed in SCENARIO_SHUFFLES])


PARTS: dict[str, tuple[Callable[[Path, str], Row], str, str]] = {
    "clean": (
        clean,
        "Clean labels, all genes",
        "Balanced accuracy|Called|Right|Lowest PPV|Lowest confidence",
    ),
    "wrong": (
        wrong,
        "A tenth of the labels drawn at random",
        "Clean: accuracy|called|Wrong: accuracy|called|right|Wrong labels doubted|Right ones",
    ),
    "selective": (
        selective,
        "Labels only for samples that were not called",
        "Labelled|Accuracy|Called|Right|Whole stream: measured|true|estimated|error|in interval",
    ),
    "ranked": (ranked, "Accuracy with a third of the labels", "All labels|By rank|Every third"),
    "unsent": (unsent, "Miscalls of a subtype that a lab has not sent", "That lab|The reference's"),
    "swaps": (swaps, "Four wrong labels in a window", "Runs|feature_drift"),
    "corrected": (
        corrected,
        "Shifted labels, corrected",
        "Right all along: accuracy|called|Corrected: accuracy|called",
    ),
}

if __name__ == "__main__":
    for chosen in sys.argv[2:] or PARTS:
        measure, title, headings = PARTS[chosen]
        rows = (measure(Path(sys.argv[1]), name) for name in COHORTS)
        print_table(title, ["Cohort", *headings.split("|")], rows)
