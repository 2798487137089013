"""``train`` as a whole command beside stock RanBALL, and a table's calls beside a loop's."""

import shutil
from collections.abc import Iterator

import oncodrift
from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import command, figure, processor_time, ratio, seconds
from benchmarks.stock import MEMBERS, stock_member, svc
from benchmarks.streams import print_table

SAMPLES, GENES, CLASSES = 1600, 19_000, 8
TURNS = 3
TABLE, LOOPED, LEARNED = 1000, 100, 300


def train(bench: Bench) -> list[object]:
    """They take turns, and the best of each counts. One of the peer's members is timed."""
    path, state = bench.simulated(SAMPLES, GENES, CLASSES), bench.scratch / "trained"
    cohort, ours, theirs = oncodrift.read_cohort(path), [], []
    for _ in range(TURNS):
        ours.append(command("train", path, "--state", state))
        shutil.rmtree(state)
        theirs.append(seconds(lambda: stock_member(svc()).fit(cohort.values, cohort.labels)))
    (spent, peak), peer = min(ours), MEMBERS * min(theirs)
    return [path.name, figure(spent), f"{peak:,}", figure(peer), ratio(peer, spent)]


def tables(bench: Bench) -> Iterator[list[object]]:
    """The loop is timed on a tenth of the samples, whose calls must be the table's to the bit."""
    for genes in (500, 5000, GENES):
        cohort = oncodrift.simulate(samples=LEARNED + TABLE, genes=genes, seed=bench.seed)
        model, frame = oncodrift.train(cohort[:LEARNED]), cohort[LEARNED:].to_frame()

        def classify(rows: slice, model=model, frame=frame, source=cohort.samples[0].source):
            return model.classify(frame.iloc[rows], source=source)

        classify(slice(1))
        whole, at_once = processor_time(lambda: classify(slice(None)))
        alone, loop = processor_time(lambda: [classify(slice(i, i + 1)) for i in range(LOOPED)])
        rows = whole.astype(str).to_numpy()
        same = sum((a.astype(str).to_numpy() == b).all() for a, b in zip(alone, rows, strict=False))
        loop *= TABLE / LOOPED
        times = figure(at_once), figure(loop), ratio(loop, at_once)
        yield [f"{genes:,}", *times, f"{same} of {LOOPED}"]


def run(bench: Bench) -> None:
    print_table("Train", ["Cohort", "Command, s", "MB", "Peer, s", "Faster"], [train(bench)])
    columns = ["Genes", "One DataFrame, s", "A loop, s", "Faster", "Same calls"]
    print_table(f"Classifying {TABLE:,} samples", columns, tables(bench))
