"""The commands as whole processes, their start-up, and the same jobs called from Python."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import oncodrift
from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import Cost, command, figure, process, processor_time, ratio
from benchmarks.streams import print_table
from oncodrift.profiles.reading import read_cohort

STARTS = 7
REAL_COHORTS = "scanb", "metabric", "tcga_6types"


def save_first_sample(cohort: Path, file: Path) -> Path:
    read = read_cohort(cohort)
    pd.Series(read.values[0], pd.Index(read.genes, name="gene"), name="S1").to_csv(file)
    return file


def start_up(job: str, words: list[object], peer: str) -> list[object]:
    """They take turns, and the best of each counts."""
    turns = [(command(*words), process("-c", peer)) for _ in range(STARTS)]
    ours, theirs = map(min, zip(*turns, strict=True))
    times = figure(theirs.seconds), ratio(ours.seconds, theirs.seconds)
    return [job, figure(ours.seconds), ours.megabytes, f"`{peer}`", *times]


def costs(cohort: Path, folder: Path) -> Iterator[tuple[str, Cost]]:
    state, out = ("--state", folder / "state"), ("--out", folder / "out")
    lines = {
        "inspect": [cohort],
        "train": [cohort, *state],
        "classify": [cohort, *state],
        "evaluate --repeats 1": [cohort, *out],
        "markers": [cohort, *out],
        "survival --permutations 19": [cohort, *state, *out],
        "backup": [folder / "backup.zip", *state],
        "restore": [folder / "backup.zip", "--state", folder / "restored"],
    }
    for name, words in lines.items():
        yield name, command(*name.split(), *words)


def both_ways(path: Path, folder: Path) -> dict[str, str]:
    """Each job as a command, and from Python with the cohort in memory and no report."""
    cohort, one = read_cohort(path), save_first_sample(path, folder / "one.csv")
    state, out, models = ("--state", folder / path.name), ("--out", folder / "out"), []
    jobs = {
        "`train`": (["train", path, *state], lambda: models.append(oncodrift.train(cohort))),
        "`classify`, one sample": (
            ["classify", one, *state],
            lambda: models[0].classify(cohort[:1]),
        ),
        "`classify`, all": (["classify", path, *state], lambda: models[0].classify(cohort)),
        "`replay`": (["replay", path, *out], lambda: oncodrift.replay(cohort)),
        "`evaluate`, one repeat": (
            ["evaluate", path, *out, "--repeats", 1],
            lambda: oncodrift.evaluate(cohort, repeats=1),
        ),
        "`markers`": (["markers", path, *out], lambda: oncodrift.find_markers(cohort).differential),
    }
    return {"Samples x genes": "{:,} x {:,}".format(*cohort.values.shape)} | {
        job: f"{figure(command(*words).seconds)} / {figure(processor_time(call)[1])}"
        for job, (words, call) in jobs.items()
    }


def on_real_cohorts(bench: Bench) -> None:
    for name in oncodrift.__all__:
        getattr(oncodrift, name)  # A session pays for the imports once.
    table = {n: both_ways(bench.shared / "cohorts" / n, bench.scratch) for n in REAL_COHORTS}
    rows = [[job, *(cells[job] for cells in table.values())] for job in table[REAL_COHORTS[0]]]
    print_table("Processor seconds, as a command / from Python", ["Job", *table], rows)


def run(bench: Bench) -> None:
    if "real" in bench.sizes:
        on_real_cohorts(bench)
    starts, table = [start_up("`--help`", ["--help"], "import numpy")], {}
    folder = bench.scratch / "commands"
    for size, cohort in bench.folders():
        table[size] = dict(costs(cohort, folder))
        one = save_first_sample(cohort, folder / "one.csv")
        words = ["classify", one, "--state", folder / "state"]
        starts.append(start_up(f"`classify` of one sample, {size}", words, "import sklearn.svm"))
        shutil.rmtree(folder)
    print_table("Start-up", ["Job", "s", "MB", "Peer", "Peer, s", "Times the peer's"], starts)
    cells = [[f"{figure(s)} s, {mb:,} MB" for s, mb in each.values()] for each in table.values()]
    names = [f"`{name}`" for name in next(iter(table.values()))]
    print_table("Other commands", ["Command", *table], zip(names, *cells, strict=True))
