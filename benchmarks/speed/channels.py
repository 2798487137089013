"""One stream through each way in: the learner's processor time, and whether the calls agree."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import command, figure, peak_of, spent_by
from benchmarks.streams import print_table
from tests import streams
from tests.services import Broker, Server, read_topic, wait_for

DELAY = "--label-delay", 10
COMPARED = "sample_id", "top", "confidence", "status", "risk", "model_version"


def facts(call: dict[str, Any]) -> list[str]:
    return ["" if call[name] is None else str(call[name]) for name in COMPARED]


def publish(cohort: Path, server: Server, samples: int, *options: object) -> None:
    """Until the service has taken the last message."""
    command("publish", cohort, *DELAY, *options)
    wait_for(
        lambda: (now := server.status())["samples"] == samples and not now["lag"], patience=900
    )


def rows(
    cohort: Path, start: Sequence[str], broker: Broker, folder: Path
) -> Iterator[list[object]]:
    name = " from ".join([cohort.name, *start[1:]])
    spent, peak = command(
        "replay", cohort, *DELAY, *start, "--out", folder, "--state", folder / "state"
    )
    replayed = streams.table((folder / "predictions.csv").read_text())
    yield [name, "`replay --state`", figure(spent), peak, ""]
    for channel in ("HTTP", "Kafka"):
        for form, flags in (("JSON", []), ("compact", ["--binary"])):
            prefix = f"{channel}-{form}-{len(replayed)}"
            kafka = broker.options(prefix) if channel == "Kafka" else ()
            with Server(folder / "log", "--state", folder / prefix, *start, *kafka) as server:
                to = [*(kafka or ("--url", server.url)), *flags]
                publish(cohort, server.ready(), len(replayed), *to)
                spent = spent_by(server.process.pid)
                if kafka:
                    calls = read_topic(broker.cluster(prefix), "calls", len(replayed))
                else:
                    routes = (f"/v1/samples/{row['sample_id']}" for row in replayed)
                    calls = [server.http.get(route).json() for route in routes]
                peak = peak_of(server.process.pid)
            same = sum(facts(a) == facts(b) for a, b in zip(calls, replayed, strict=True))
            yield [name, f"{channel}, {form}", figure(spent), peak, f"{same:,} of {len(calls):,}"]


def run(bench: Bench) -> None:
    real = bench.shared / "cohorts"
    starts = {real / "metabric": (), real / "scanb": ("--pretrained", "breast-intrinsic")}
    if "paper" in bench.sizes:
        starts |= {path: () for _, path in replace(bench, sizes=("paper",)).folders()}
    with Broker(bench.scratch) as broker:
        broker.ready()
        found = (
            row
            for cohort, start in starts.items()
            for row in rows(cohort, start, broker, bench.scratch / f"through {cohort.name}")
        )
        print_table("One stream", ["Cohort", "Through", "s", "MB", "Calls as replayed"], found)
