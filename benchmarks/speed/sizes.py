"""The cohorts that the jobs are timed on: a small real one, and three synthetic shapes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.timing import command
from benchmarks.streams import cohort
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.synthetic import simulate

SIZES = "real", "paper", "long", "wide"
REAL, LONGER, WIDEST = "chiaretti", 10, 60_000
STREAM = 3356, 17_345, 5
"""The samples, genes and classes of the FDD-ES paper's stream."""


@dataclass(frozen=True)
class Bench:
    shared: Path
    scratch: Path
    sizes: tuple[str, ...]
    seed: int

    def cohorts(self, samples: int, genes: int, classes: int) -> Iterator[tuple[str, Cohort]]:
        """Each size's name and cohort, given the paper's shape."""
        if "real" in self.sizes:
            yield REAL, cohort(self.shared, REAL)
        for name, shape in self._shapes(samples, genes):
            yield name, simulate(*shape, classes, seed=self.seed).cohort

    def folders(self) -> Iterator[tuple[str, Path]]:
        """The same for the paper's stream, as files that later jobs find again."""
        if "real" in self.sizes:
            yield REAL, self.shared / "cohorts" / REAL
        for name, (samples, genes) in self._shapes(*STREAM[:2]):
            yield name, self.simulated(samples, genes, STREAM[2])

    def simulated(self, samples: int, genes: int, classes: int) -> Path:
        """The folder of a synthetic cohort."""
        if not (path := self.scratch / f"{samples:,} x {genes:,}").exists():
            shape = "--samples", samples, "--genes", genes, "--classes", classes
            command("simulate", "--out", path, *shape, "--seed", self.seed)
        return path

    def _shapes(self, samples: int, genes: int) -> Iterator[tuple[str, tuple[int, int]]]:
        shapes = {
            "paper": (samples, genes),
            "long": (LONGER * samples, genes),
            "wide": (samples, WIDEST),
        }
        for size, shape in shapes.items():
            if size in self.sizes:
                yield "{:,} x {:,}".format(*shape), shape
