"""The barcodes of TCGA and TARGET, which name a sample's patient and its kind of tissue."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from oncodrift.phrases import counted
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.labels import label_key

BARCODE = re.compile(
    r"(?P<patient>TCGA[-._]\w\w[-._][^\W_]{4}|TARGET[-._]\d\d[-._][^\W_]{6})"
    r"(?P<sample>[-._](?P<tissue>\d\d)(?!\d).*)?",
    re.I,
)
LEVELS = (13, 8, 7, 4, 3, 0)
"""How much the barcodes of a plate, analyte, portion, vial and sample add to the patient's."""
NO_TUMOUR = range(10, 30)
"""Tissue codes from 10 to 19 are normal, and from 20 to 29 are controls."""


class Barcode(NamedTuple):
    """A barcode in capitals and with hyphens, whatever R made of it."""

    patient: str
    whole: str
    is_normal: bool

    def starts(self) -> list[str]:
        """Its own barcode and those of what it was taken from, up to the patient."""
        return [self.whole, *(self.whole[: len(self.patient) + level] for level in LEVELS)]


def read_barcode(given: str) -> Barcode | None:
    match = BARCODE.fullmatch(given)
    if not match:
        return None
    whole = re.sub(r"[._]", "-", given.upper())
    return Barcode(whole[: match.end("patient")], whole, int(match["tissue"] or 0) in NO_TUMOUR)


def apply_barcodes(
    samples: Sequence[Sample], barcodes: Sequence[Barcode | None], by_patient: Sequence[bool]
) -> tuple[list[Sample], list[str]]:
    """Give each sample its patient, and take the tumour's label and outcome from normal tissue.

    ``by_patient`` says which samples had no row of their own in the sheet. Normal tissue keeps
    only a label that is its own: sheets often repeat a patient's columns for every sample.
    """
    tumours: dict[str, set[str | None]] = {}
    for sample, barcode in zip(samples, barcodes, strict=True):
        if barcode and not barcode.is_normal:
            tumours.setdefault(barcode.patient, set()).add(label_key(sample.label))
    of_any_tumour: set[str | None] = set().union(*tumours.values())
    described, normals = [], []
    for sample, barcode, shared in zip(samples, barcodes, by_patient, strict=True):
        if barcode:
            sample = replace(sample, patient_id=sample.patient_id or barcode.patient)
        if barcode and barcode.is_normal:
            key = label_key(sample.label)
            differs = key not in tumours.get(barcode.patient, of_any_tumour)
            own = not shared and (differs or "normal" in (key or ""))
            sample = replace(sample, label=sample.label if own else None, time=None, event=None)
            normals.append(sample.sample_id)
        described.append(sample)
    what = "samples of normal tissue by their barcodes, given no tumour's label or outcome"
    return described, [counted(what, normals)] if normals else []
