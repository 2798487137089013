"""Markers: false discoveries among planted genes, and in real cohorts with shuffled labels.

Usage: python -m benchmarks.markers SHARED
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.classifiers import COHORTS
from benchmarks.streams import print_table
from oncodrift.biomarkers.study import CONTROL, DIFFERENTIAL, MarkerSettings, find_markers
from oncodrift.profiles.reading import read_cohort
from tests.planted import as_counts, cohort_of, planted


def discoveries(runs=10):
    """Five classes of 30, with 80 of 4,000 genes moved by 1.5 standard deviations in each."""
    rates = {}
    for seed in range(runs):
        logs, codes, truth = planted([30] * 5, 4000, 80, 1.5, seed)
        real = {
            DIFFERENTIAL: np.sign(truth - truth.mean(axis=0)),
            CONTROL: np.sign(truth - truth[0]),
        }
        for units, values in (("logs", logs), ("counts", as_counts(logs, seed))):
            study = find_markers(
                cohort_of(values, codes), MarkerSettings(control="c0", fold_change=0)
            )
            for kind, lists in study.lists.items():
                found = np.zeros_like(truth)
                found[:, [int(gene[1:]) for gene in study.data.genes]] = list(lists.values())
                sought = real[kind] if kind == CONTROL else truth
                false = np.mean((found != real.get(kind, truth))[found != 0])
                rates.setdefault((kind, units), []).append(
                    (false, np.mean((found == sought)[sought != 0]))
                )
    rows = (
        [f"{kind}, {units}", *np.mean(found, axis=0)]
        for (kind, units), found in sorted(rates.items())
    )
    columns = ["Synthetic, at an FDR of 0.05", "False discoveries", "Planted genes found"]
    print_table("Planted genes", columns, rows)


def listed(cohort, labels):
    samples = tuple(
        replace(s, label=label) for s, label in zip(cohort.samples, labels, strict=True)
    )
    study = find_markers(replace(cohort, samples=samples))
    return int(
        np.any([genes for lists in study.lists.values() for genes in lists.values()], axis=0).sum()
    )


def shuffles(folder, runs=10):
    def row(path):
        cohort, rng = read_cohort(path), np.random.default_rng(0)
        labels = [sample.label for sample in cohort.samples]
        counts = sorted(listed(cohort, rng.permutation(labels)) for _ in range(runs))
        return path.name, listed(cohort, labels), " ".join(map(str, counts))

    columns = ["Cohort", "Genes in any list", f"With shuffled labels, in {runs} runs"]
    print_table("Real cohorts", columns, (row(folder / "cohorts" / name) for name in COHORTS))


if __name__ == "__main__":
    discoveries()
    shuffles(Path(sys.argv[1]))
