"""RanBALL as published, beside the same ensemble from scikit-learn's parts."""

from collections.abc import Iterator
from copy import deepcopy

from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import Cost, cost, figure, ratio, seconds
from benchmarks.stock import MEMBERS, stock_member, svc
from benchmarks.streams import Stream, print_table
from oncodrift.ensemble.ranball import RanBALL
from oncodrift.ensemble.ranball.projections import member_projections, sparse_projection

PAPER = 1743, 21_635, 20
MOST_TIMED, BATCH = 3500, 500


def compare(size: str, stream: Stream) -> Iterator[list[object]]:
    """One member of each peer is timed. Fitting it on fewer samples and scaling flatters it."""
    values, codes, ours, member = stream.values, stream.codes, RanBALL(), stock_member(svc())

    def fit() -> None:
        sparse_projection.cache_clear()
        member_projections.cache_clear()
        ours.fit(values, codes)

    def fit_peer(peer: Pipeline) -> float:
        spent = seconds(lambda: peer.fit(values[:MOST_TIMED], codes[:MOST_TIMED]))
        return spent * max(len(values) / MOST_TIMED, 1)

    def row(job: str, mine: Cost, peer: str, each: float) -> list[object]:
        theirs = figure(MEMBERS * each), ratio(MEMBERS * each, mine.seconds)
        return [size, job, figure(mine.seconds), f"{mine.megabytes:,}", f"`{peer}`", *theirs]

    fitting = cost(fit)
    yield row("Fit", fitting, "SVC", fit_peer(member))
    yield row("Fit", fitting, "LinearSVC", fit_peer(stock_member(LinearSVC())))
    # One member asked again and again would sit in the cache, as neither whole ensemble does.
    copies, one, batch = [deepcopy(member) for _ in range(MEMBERS)], values[:1], values[:BATCH]
    asked = seconds(lambda: [copy.predict_proba(one) for copy in copies], 50) / MEMBERS
    yield row("One sample", cost(lambda: ours.predict_proba(one), 50), "SVC", asked)
    asked = seconds(lambda: member.predict_proba(batch), 5)
    yield row("Batch", cost(lambda: ours.predict_proba(batch), 5), "SVC", asked)


def run(bench: Bench) -> None:
    cohorts = bench.cohorts(*PAPER)
    rows = (row for size, cohort in cohorts for row in compare(size, Stream.of(cohort)))
    print_table("RanBALL", ["Cohort", "Job", "s", "MB", "30 members", "Peer, s", "Faster"], rows)
