"""Whole replays, as a command and in Python, beside the same work done with stock parts.

The stock pipelines would take hours. So each part is timed on a share of its work, and scaled to
the engine's own refits, windows and trees.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from mrmr import mrmr_classif
from river.tree import HoeffdingAdaptiveTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.speed.selection import WINDOW, by_mrmrs
from benchmarks.speed.sizes import STREAM, Bench
from benchmarks.speed.timing import command, figure, ratio, seconds
from benchmarks.stock import MEMBERS, stock_member, svc
from benchmarks.streams import Stream, print_table
from oncodrift.engine.fddes import Engine
from oncodrift.engine.knowledge import KB_GENES, TrainingSet
from oncodrift.ensemble.trees.member import Member
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.reading import read_cohort
from oncodrift.stream.configuring import configure
from oncodrift.stream.replay import in_order, replay
from oncodrift.stream.state import open_learner

TIMED_TREES = 20


@dataclass(frozen=True)
class Work:
    """A replay in Python, of a cohort in memory. ``refits`` has the samples in each refit."""

    seconds: float
    engine: Engine
    refits: list[int]


def in_python(cohort: Cohort, given: dict[str, str]) -> Work:
    refits, fit = [], TrainingSet.knowledge_base

    def counted(training: TrainingSet, settings: object, projected: bool = True) -> object:
        if projected:  # The peer is spared the fits that judge labels.
            refits.append(len(training.rows))
        return fit(training, settings, projected=projected)

    with (
        patch.object(TrainingSet, "knowledge_base", counted),
        threadpool_limits(1),
        open_learner(None) as learner,
    ):
        configure(learner, given, cohort.genes)
        return Work(seconds(lambda: replay(learner, in_order([cohort]))), learner.engine, refits)


def in_river(engine: Engine) -> float:
    """river's own trees test and train on the rows that the engine's did, as ready-made dicts."""

    def school(member: Member) -> float:
        tree = HoeffdingAdaptiveTreeClassifier(
            grace_period=100, delta=1e-5, leaf_prediction="nb", nb_threshold=10, seed=member.seed
        )
        pairs = [(dict(enumerate(x)), y) for x, y in zip(member.rows, member.labels, strict=True)]
        return seconds(lambda: [(tree.predict_one(x), tree.learn_one(x, y)) for x, y in pairs])

    pool = engine.learning.pool
    timed = pool.members[:: len(pool.members) // TIMED_TREES + 1]
    steps = sum(len(m.rows) for m in pool.members) + sum(m.samples for m in pool.retired)
    return sum(map(school, timed)) * steps / sum(len(m.rows) for m in timed) if timed else 0.0


def in_lifelines(cohort: Cohort) -> float:
    """One fit of 50 genes. The engine makes dozens."""
    table = pd.DataFrame(cohort.values[:2000, :50])
    table["time"] = [sample.time for sample in cohort.samples[:2000]]
    table["event"] = [sample.event for sample in cohort.samples[:2000]]
    table = table.astype(float).dropna()
    return seconds(lambda: CoxPHFitter(penalizer=0.1).fit(table, "time", "event"))


def stock_default(cohort: Cohort, work: Work) -> float:
    """Leaves out reading, ranks, source correction, alarms and reports."""
    stream, largest = Stream.of(cohort)[: max(work.refits)], max(work.refits)
    values, member = stream.values[:, stream.most_relevant(KB_GENES)], stock_member(svc())
    timed = [size for size in (20, 50, 200, 500, 1000) if size < largest] + [largest]
    fits = [seconds(lambda n=n: member.fit(values[:n], stream.labels[:n])) for n in timed]
    calls = seconds(lambda: member.predict_proba(values[:1]), 20) * len(cohort.samples)
    members = MEMBERS * (np.interp(work.refits, timed, fits).sum() + calls)
    selection = by_mrmrs(stream[:WINDOW])[0] * work.engine.learning.discovery.closed
    return members + selection + in_river(work.engine) + in_lifelines(cohort)


def in_mrmr_selection(cohort: Cohort, work: Work) -> float:
    """It holds a table of genes by genes, which at 60,000 would take 27 GB."""
    window = Stream.of(cohort)[: work.engine.learning.window]
    table = pd.DataFrame(window.values[:, : STREAM[1]])
    labels = pd.Series(window.labels)
    # The time of its worker processes would not be counted, so it gets none.
    spent = seconds(lambda: mrmr_classif(table, labels, 10, n_jobs=1, show_progress=False))
    return spent * len(window.genes) / table.shape[1] * work.engine.learning.discovery.closed


def compare(size: str, path: Path, out: Path) -> Iterator[list[object]]:
    cohort = read_cohort(path)
    for preset in ("default", "paper"):
        # The paper's window is longer than the small cohort, where no tree would ever start.
        given = {"preset": preset}
        if preset == "paper" and len(cohort.samples) < WINDOW:
            given["window"] = "50"
        options = [word for name, value in given.items() for word in (f"--{name}", value)]
        whole, work = command("replay", path, "--out", out, *options), in_python(cohort, given)
        if preset == "paper":
            theirs = in_river(work.engine) + in_mrmr_selection(cohort, work)
        else:
            theirs = stock_default(cohort, work)
        ours = figure(whole.seconds), f"{whole.megabytes:,}", figure(work.seconds)
        yield [size, preset, *ours, figure(theirs), ratio(theirs, whole.seconds)]


def run(bench: Bench) -> None:
    columns = ["Cohort", "Preset", "Command, s", "MB", "Python, s", "Peer, s", "Faster"]
    out = bench.scratch / "out"
    rows = (row for size, path in bench.folders() for row in compare(size, path, out))
    print_table("Replay", columns, rows)
