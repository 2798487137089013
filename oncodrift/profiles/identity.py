"""Which samples are of one patient, so that nobody is both learned from and tested on."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from oncodrift.arrays import Mask, Values
from oncodrift.profiles.cohort import Sample


def patient_of(sample: Sample) -> Hashable:
    """A key for the sample's patient. A sample with no patient id stands for itself."""
    return sample.patient_id or (sample.source, sample.sample_id)


def _fingerprint(values: Values) -> int:
    gaps = np.isnan(values)
    return hash((np.packbits(~gaps).tobytes().rstrip(b"\0"), values[~gaps].tobytes()))


@dataclass
class SeenPatients:
    """Patients who were met before, known by patient id, by sample id or by identical values.

    The values matter because a file that is copied gets another source, and often other ids. Set
    ``ids_span_sources`` where a sample id means one sample in every source, as it does in a state.
    """

    ids_span_sources: bool = False
    _marks: set[Hashable] = field(default_factory=set, repr=False)

    def add(self, sample: Sample, values: Values) -> None:
        self._marks.update(self._marks_of(sample, values))

    def among(self, samples: Sequence[Sample], values: Iterable[Values]) -> Mask:
        """Whether each sample's patient was seen, by it or by another of ``samples``.

        ``values`` has the genes in the order in which they were added.
        """
        seen = {
            patient_of(sample)
            for sample, profile in zip(samples, values, strict=True)
            if not self._marks.isdisjoint(self._marks_of(sample, profile))
        }
        return np.array([patient_of(sample) in seen for sample in samples], bool)

    def _marks_of(self, sample: Sample, values: Values) -> list[Hashable]:
        marks = [patient_of(sample), _fingerprint(values)]
        return [*marks, (sample.sample_id,)] if self.ids_span_sources else marks
