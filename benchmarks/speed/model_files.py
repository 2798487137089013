"""A model's way from a reference to another lab: export, validate, stream, and review."""

import shutil
from http.client import HTTPConnection
from pathlib import Path

import oncodrift
from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import command, elapsed, figure, processor_time
from benchmarks.streams import print_table
from tests.services import Server

COHORTS = "scanb", "ball_stjude", "ovarian_15studies"
WIDE = 300, 40_000, 3
ROUTES = "/v1/review", "/v1/groups", "/v1/controls"
REQUESTS = 20


def both_ways(path: Path, folder: Path) -> dict[str, str]:
    """Each job as a command, and from Python with the cohort in memory and no report."""
    cohort, file, again = oncodrift.read_cohort(path), folder / "model", folder / "again"
    reference, state, out = folder / "reference", folder / "state", ("--out", folder / "out")
    model, pretrained = oncodrift.train(cohort, state=reference), ("--pretrained", file)
    jobs = {
        "`export`": (
            ["export", file, "--state", reference],
            lambda: oncodrift.export(again, model),
        ),
        "`classify --pretrained`": (
            ["classify", path, *pretrained],
            lambda: oncodrift.load(file).classify(cohort),
        ),
        "`validate`": (
            ["validate", path, *pretrained, *out],
            lambda: oncodrift.validate(cohort, file),
        ),
        "`replay --pretrained`": (
            ["replay", path, *pretrained, *out, "--state", state],
            lambda: oncodrift.replay(cohort, pretrained=file),
        ),
        "`review`": (["review", "--state", state], lambda: oncodrift.review(state)),
        "`groups`": (["groups", "--state", state], lambda: oncodrift.list_groups(state)),
    }
    sources = len({sample.source for sample in cohort.samples})
    cells = {
        "Samples x genes": "{:,} x {:,}".format(*cohort.values.shape),
        "Classes, sources": f"{len(model.classes)}, {sources}",
    }
    for job, (words, call) in jobs.items():
        cells[job] = f"{figure(command(*words).seconds)} / {figure(processor_time(call)[1])}"
    return cells | over_http(state, folder)


def over_http(state: Path, folder: Path) -> dict[str, str]:
    with Server(folder / "log", "--state", state) as server:
        link = HTTPConnection("127.0.0.1", server.ready().port)

        def get(route: str) -> None:
            link.request("GET", route)
            response = link.getresponse()
            assert (response.read(), response.status)[1] == 200

        best = {r: min(elapsed(lambda r=r: get(r)) for _ in range(REQUESTS)) for r in ROUTES}
    return {f"`GET {route}`": f"{figure(1000 * spent)} ms" for route, spent in best.items()}


def run(bench: Bench) -> None:
    paths = {name: bench.shared / "cohorts" / name for name in COHORTS}
    paths["synthetic"], folder, table = bench.simulated(*WIDE), bench.scratch / "model files", {}
    for name in oncodrift.__all__:
        getattr(oncodrift, name)  # A session pays for the imports once.
    for name, path in paths.items():
        table[name] = both_ways(path, folder)
        shutil.rmtree(folder)
    rows = [[job, *(cells[job] for cells in table.values())] for job in table["synthetic"]]
    print_table("Processor seconds, as a command / from Python", ["Job", *table], rows)
