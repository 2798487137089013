"""The other commands as whole processes, and the two that have peers for their start-up."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.speed.sizes import Bench
from benchmarks.speed.timing import Cost, command, figure, process, ratio
from benchmarks.streams import print_table
from oncodrift.profiles.reading import read_cohort

STARTS = 7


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


def run(bench: Bench) -> None:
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
