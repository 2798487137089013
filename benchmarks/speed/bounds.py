"""Whether time and state level off in a long stream."""

from collections.abc import Iterator

from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import figure, seconds
from benchmarks.streams import Stream, feed, print_table, start
from oncodrift.profiles.synthetic import simulate
from oncodrift.store.packing import to_bytes

SAMPLES, GENES, STEP = 50_000, 1000, 10_000


def run(bench: Bench) -> None:
    stream = Stream.of(simulate(SAMPLES, GENES, 5, SAMPLES // 2, bench.seed).cohort)
    engine = start(stream)

    def rows() -> Iterator[list[object]]:
        for end in range(STEP, SAMPLES + 1, STEP):
            spent = seconds(lambda end=end: feed(engine, stream[end - STEP : end]))
            engine.take_events()
            yield [f"{end:,}", figure(1000 * spent / STEP), figure(len(to_bytes(engine)) / 1e6)]

    print_table("A long stream", ["Samples", "ms a sample", "State, MB"], rows())
