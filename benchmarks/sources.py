"""New labs, platforms and protocols, and profiles that are no tumour's.

Usage: python -m benchmarks.sources SHARED
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.streams import (
    Stream,
    alarms,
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
from oncodrift.profiles.profile import Profile

SEEDS = range(5)
Rows = Iterator[list[object]]


def other_protocol(stream: Stream, seed: int) -> Stream:
    """A synthetic batch effect: each gene moves by about its own spread, and is rescaled."""
    rng, values = np.random.default_rng(seed), stream.values
    mean, spread = values.mean(axis=0), values.std(axis=0)
    gains = rng.lognormal(0, 0.2, len(mean))
    moved = mean + (values - mean) * gains + rng.normal(0, 1, len(mean)) * spread
    return replace(stream, values=moved.astype(np.float32))


def without(stream: Stream, genes: np.ndarray) -> Stream:
    values = stream.values.copy()
    values[:, genes] = np.nan
    return replace(stream, values=values).sent_by("partial")


def platform_pairs(shared: Path) -> Iterator[tuple[str, Stream, Stream]]:
    [both] = load(shared, "golub_armstrong")
    golub, armstrong = both[both.sources == "golub"], both[both.sources == "armstrong"]
    yield "golub to armstrong", golub, armstrong
    yield "armstrong to golub", armstrong, golub
    metabric, scanb = load(shared, "metabric", "scanb")
    yield "metabric to scanb", metabric, scanb.shuffled(0)
    yield "scanb to metabric", scanb, metabric[metabric.labels != "claudin-low"].shuffled(0)[:400]
    scanb = load(shared, "scanb")[0].shuffled(0)
    third = len(scanb.genes) // 3
    random = np.random.default_rng(0).permutation(len(scanb.genes))[:third]
    yield "scanb, a random third of genes missing", scanb[:250], without(scanb[250:], random)
    lowest = np.argsort(scanb.values.mean(axis=0))[:third]
    yield "scanb, the lowest third missing", scanb[:250], without(scanb[250:], lowest)


def new_platforms(shared: Path) -> Rows:
    for name, reference, other in platform_pairs(shared):
        engine, scored = trained(reference), other[20:]
        runs = {"`classify`": [engine.model.classify(profile) for profile in other.profiles()]}
        for labels in (0, 20):
            runs[f"{labels} labels"] = feed(copy_of(engine), other, labels)
        for mode, calls in runs.items():
            right, sure = hits(calls[20:], scored), called(calls[20:])
            yield [name, mode, share(right), share(sure), share(right[sure])]


def skewed_lab(shared: Path) -> Rows:
    """The lab sends 40 of scanb's 63 basal tumours and 10 others. The rest are the reference."""
    [scanb] = load(shared, "scanb")
    for name, protocol, labels in (
        ("same protocol, unlabelled", False, 0),
        ("another protocol, unlabelled", True, 0),
        ("another protocol, labelled", True, None),
    ):
        right = []
        for seed in SEEDS:
            stream = scanb.shuffled(seed)
            basal = stream.labels == "Basal"
            sent = np.where(basal, np.cumsum(basal) <= 40, np.cumsum(~basal) <= 10)
            lab = (other_protocol(stream, seed) if protocol else stream)[sent].shuffled(seed)
            right += [*hits(feed(trained(stream[~sent]), lab.sent_by("lab"), labels), lab)]
        yield [name, share(right)]


def silent_change(shared: Path) -> Rows:
    for name, before, after in (("scanb", 250, 150), ("metabric", 600, 300), ("yeoh", 140, 90)):
        waits, changed, unchanged = [], [], []
        for seed in SEEDS:
            stream = load(shared, name)[0].shuffled(seed)[: before + after]
            engine = trained(stream[:before])
            twin, later = copy_of(engine), stream[before:]
            unchanged += [*hits(feed(twin, later, 0), later)]
            changed += [*hits(feed(engine, other_protocol(stream, seed)[before:], 0), later)]
            waits += [e.position - before for e in alarms(engine) if e.kind == "source_shift"][:1]
        found = f"{len(waits)} of {len(SEEDS)}"
        yield [name, found, max(waits, default=None), share(changed), share(unchanged)]


def junk(shared: Path) -> Rows:
    rng = np.random.default_rng(0)
    for name in ("metabric", "scanb", "chiaretti", "yeoh", "golub_armstrong"):
        stream = load(shared, name)[0].shuffled(0)[:600]
        engine, real = start(stream), stream[-20:]
        feed(engine, stream[:-20])
        shape, floor = real.values.shape, real.values.min()
        kinds = (
            rng.normal(real.values.mean(), real.values.std(), shape),
            rng.permuted(real.values, axis=1),
            np.where(rng.random(shape) < 0.05, real.values, floor),
            real.values,
        )
        row: list[object] = [name]
        for values in kinds:
            profiles = map(Profile, values.astype(np.float32), real.sources)
            records = [engine.call(profile) for profile in profiles]
            row.append(sum(r.usable or r.call.status == "called" for r in records))
        yield row


def main(shared: Path) -> None:
    print_table(
        "Another platform, scored from its 21st sample on",
        ["Pair", "Use", "Accuracy", "Called", "Called and right"],
        new_platforms(shared),
    )
    print_table("A lab that sends 80% basal tumours", ["Lab", "Accuracy"], skewed_lab(shared))
    print_table(
        "A change of protocol under the same source name, with no labels",
        ["Cohort", "Alarms", "Longest wait, samples", "Accuracy after", "With no change"],
        silent_change(shared),
    )
    print_table(
        "Profiles called or taken for learning, of 20",
        ["Cohort", "Noise", "Genes shuffled", "5% of genes detected", "Real"],
        junk(shared),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
