"""Samples of a subtype that the reference lacks.

Usage: python -m benchmarks.new_subtypes SHARED
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.streams import Stream, called, load, print_table, share, trained

LEAST_SAMPLES = 8
LOOK_ALIKES = ("BCR-ABL1", "Ph-like", "ETV6-RUNX1", "ETV6-RUNX1-like")
"""In ball_stjude. Each "-like" subtype is defined by having the other's expression."""


def cases(shared: Path) -> Iterator[tuple[str, str, Stream]]:
    """Each cohort, with each subtype that is left out of it in turn."""
    for name in ("yeoh", "chiaretti", "tcga_6types", "ball_stjude", "scanb"):
        stream = load(shared, name)[0].shuffled(0)
        for label, size in zip(*np.unique(stream.labels, return_counts=True), strict=True):
            look_alike = name == "ball_stjude" and label in LOOK_ALIKES
            continuum = name == "scanb" and label not in ("Basal", "Her2")
            if size >= LEAST_SAMPLES and not look_alike and not continuum:
                yield name, label, stream


def single_samples(shared: Path) -> Iterator[list[object]]:
    """A fifth of the other samples is held out, as known ones."""
    figures = []
    for name, label, stream in cases(shared):
        rest = stream[stream.labels != label]
        model, known = trained(rest[len(rest) // 5 :]).model, rest[: len(rest) // 5]
        shares = [
            share(called([each.classify(profile) for profile in part.profiles()]))
            for part in (stream[stream.labels == label], known)
            for each in (model, replace(model, usual_misfit=None))
        ]
        figures.append(shares)
        yield [name, label, *shares]
    yield ["Mean", "", *np.mean(figures, axis=0).tolist()]


if __name__ == "__main__":
    columns = ["Cohort", "Left out", "New", "without the check", "Known", "without the check"]
    print_table("Share of samples called", columns, single_samples(Path(sys.argv[1])))
