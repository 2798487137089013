"""The samples of an evaluation, with their classes, patients and folds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from oncodrift.arrays import Ints, Mask, Values
from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.identity import patient_of

MOST_CLASSES = 200


@dataclass(frozen=True, slots=True, eq=False)
class Trial:
    """Samples, and which of them train and test each model.

    ``codes`` index ``classes``, with -1 for no label. ``folds`` is repeats by samples: the fold
    in which a sample is tested, or -1 if it only ever trains.
    """

    values: Values
    samples: Sequence[Sample]
    classes: list[str]
    codes: Ints
    patients: Ints
    folds: Ints
    notes: list[str]

    @property
    def tested(self) -> Mask:
        return np.asarray(self.folds[0] >= 0)

    @property
    def scored(self) -> Mask:
        return self.tested & (self.codes >= 0)

    def splits(self, repeat: int = 0) -> list[tuple[Ints, Ints]]:
        folds = self.folds[repeat]
        return [
            (np.flatnonzero((folds != fold) & (self.codes >= 0)), np.flatnonzero(folds == fold))
            for fold in range(folds.max() + 1)
        ]


def make_trial(
    values: Values, samples: Sequence[Sample], training: slice, notes: list[str]
) -> Trial:
    """A trial with no folds yet. Only the ``training`` samples' classes can be learned."""
    learned = sorted({sample.label for sample in samples[training] if sample.label is not None})
    if not 2 <= len(learned) <= MOST_CLASSES:
        found = f"{len(learned)} ({some(learned)})" if learned else "no labelled sample"
        raise InputError(
            "; ".join([f"training needs 2 to {MOST_CLASSES} classes, and has {found}", *notes])
        )
    new = sorted({sample.label for sample in samples if sample.label is not None} - set(learned))
    if new:
        notes.append(counted("classes absent from training, whose samples count as wrong", new))
    code = {name: place for place, name in enumerate(learned + new)}
    patient: dict[Hashable, int] = {}
    return Trial(
        values,
        samples,
        learned + new,
        np.array([-1 if sample.label is None else code[sample.label] for sample in samples]),
        np.array([patient.setdefault(patient_of(sample), len(patient)) for sample in samples]),
        np.empty((0, len(samples)), np.int64),
        notes,
    )
