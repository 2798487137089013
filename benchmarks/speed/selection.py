"""mRMR on one window, beside mrmrs and fast-select."""

from collections.abc import Iterator

import mrmrs
import numpy as np
import polars
from fast_select import mRMR

from benchmarks.speed.sizes import STREAM, Bench
from benchmarks.speed.timing import cost, figure, ratio, seconds
from benchmarks.streams import Stream, print_table
from oncodrift.detectors.mrmr import mrmr

WINDOW, TIMED_GENES = 200, 3000


def by_mrmrs(window: Stream) -> tuple[float, list[int]]:
    """Its seconds, and the columns that it chooses."""
    given = polars.DataFrame(window.values), polars.Series(window.codes), 10, "classification"
    chosen = [int(feature.name.split("_")[1]) for feature in mrmrs.mrmr(*given)]
    return seconds(lambda: mrmrs.mrmr(*given), 5), chosen


def by_fast_select(window: Stream) -> float:
    """It compares all pairs of genes, so scaling by their number flatters it."""
    values, codes = window.values[:, :TIMED_GENES], window.codes
    levels = np.digitize((values - values.mean(axis=0)) / values.std(axis=0), [-0.5, 0.5])
    mRMR(10, "MID", "cpu").fit(levels[:, :50], codes)  # It compiles on first use.
    spent = seconds(lambda: mRMR(10, "MID", "cpu").fit(levels, codes))
    return spent * len(window.genes) / TIMED_GENES


def compare(size: str, window: Stream) -> Iterator[list[object]]:
    values, codes, (quickest, chosen) = window.values, window.codes, by_mrmrs(window)
    same = len(set(chosen) & set(mrmr(values, codes, 10, "fcq")))
    for criterion, peer, theirs in (
        ("fcq", f"mrmrs ({same} of 10 genes the same)", quickest),
        ("mid", "fast-select, scaled", by_fast_select(window)),
    ):
        ours, peak = cost(lambda criterion=criterion: mrmr(values, codes, 10, criterion), 20)
        times = figure(1000 * ours), peak, peer, figure(1000 * theirs), ratio(theirs, ours)
        yield [size, f"`{criterion}`", *times]


def run(bench: Bench) -> None:
    cohorts = bench.cohorts(WINDOW, *STREAM[1:])
    rows = (row for size, cohort in cohorts for row in compare(size, Stream.of(cohort)))
    print_table("mRMR", ["Window", "Criterion", "ms", "MB", "Peer", "Peer, ms", "Faster"], rows)
