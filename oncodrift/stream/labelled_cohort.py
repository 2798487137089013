"""A state's labelled samples, read back as a cohort."""

from itertools import islice
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from oncodrift.arrays import Ints
from oncodrift.errors import InputError
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.cohort import Cohort, Sample
from oncodrift.profiles.labels import unify_labels
from oncodrift.store.folder import Folder
from oncodrift.store.queries import reading

MOST_SAMPLES = 10_000


def labelled_cohort(path: Path, genes: tuple[str, ...]) -> tuple[Cohort, Ints]:
    """The latest labelled samples in their order of arrival, and the position of each.

    The labels are those that stand now. A service may hold the folder meanwhile.
    """
    with reading(Folder.existing(path)) as journal:
        labelled = (pair for pair in journal.arrivals() if pair[0].label and not pair[0].redundant)
        found = list(islice(labelled, MOST_SAMPLES))[::-1]
        if not found:
            raise InputError(f"{path} holds no labelled sample")
        values = np.empty((len(found), len(genes)), np.float32)
        index = GeneIndex(genes)
        for row, (_, profile) in enumerate(found):
            values[row] = journal.values(profile.seq, index)
        more = next(labelled, None)
    samples = tuple(Sample(h.sample_id, label=h.label, **asdict(p.details)) for h, p in found)
    notes = (f"Only the latest {MOST_SAMPLES:,} labelled samples are used.",) if more else ()
    cohort = Cohort(path.resolve().name, genes, samples, values, notes=notes)
    # The journal holds no word for unlabelled, so a label such as None is a class.
    classes = [label for label in {sample.label for sample in samples} if label]
    return unify_labels([cohort], classes)[0], np.array([p.record.position for _, p in found])
