"""Time each job beside its peer, and print the tables of docs/speed.md.

Needs the ``benchmarks`` extra. Kafka needs Java and Maven, the dashboard Chromium, and the
comparison with R needs sva, edgeR and limma.
"""

import argparse
import logging
import os
import platform
import tempfile
import warnings
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed.sizes import SIZES, Bench

JOBS = (
    "training",
    "replays",
    "selection",
    "ranball",
    "serving",
    "learning",
    "erasure",
    "channels",
    "commands",
    "model_files",
    "bounds",
    "reading",
    "statistics",
    "dashboard",
)
LIBRARIES = "numpy", "scikit-learn", "river", "mrmrs", "mrmr-selection", "fast-select", "fastapi"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("shared", type=Path, help="a folder that has cohorts/")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seed", type=int, default=101, help="of the synthetic cohorts")
    asked = parser.parse_args()
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    print(f"{os.cpu_count()} cores; Python {platform.python_version()}; {libraries}")
    warnings.simplefilter("ignore")  # The peers warn of deprecations and of slow convergence.
    logging.disable(logging.WARNING)  # What reading and the checks have to say of each cohort.
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(asked.shared, Path(scratch), tuple(asked.sizes), asked.seed)
        for job in asked.jobs:
            import_module(f"benchmarks.speed.{job}").run(bench)


if __name__ == "__main__":
    main()
