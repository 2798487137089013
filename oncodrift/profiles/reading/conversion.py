"""A cohort in the units that a model or the user wants, and RanBALL's filter of genes."""

from dataclasses import replace
from itertools import compress

import numpy as np

from oncodrift.arrays import Floats, Values
from oncodrift.errors import InputError
from oncodrift.phrases import counted
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.units import linear_scale, usual_units


def _per_million(
    profile: Values, given: str | None, wanted: str, lengths: Values | None
) -> Floats | None:
    """TPM_g = 10^6 (c_g / l_g) / sum_h (c_h / l_h), and CPM by the inverse."""
    values = linear_scale(profile) if given in ("counts", "tpm") else None
    if values is None:
        return None
    if given != wanted:
        if lengths is None:
            return None
        values = values / lengths if wanted == "tpm" else values * lengths
    return values * (1e6 / (np.nansum(values) or 1))


def _with_units(cohort: Cohort, values: Values, units: list[str | None]) -> Cohort:
    samples = tuple(replace(s, units=u) for s, u in zip(cohort.samples, units, strict=True))
    return replace(cohort, samples=samples, values=values, units=usual_units(units))


def _convert(cohort: Cohort, wanted: str | None) -> Cohort:
    """Each sample in the ``wanted`` family, where lengths and its own units allow that.

    A gene without a length becomes not measured in the samples that are converted.
    """
    units = [sample.units for sample in cohort.samples]
    rows = [row for row, given in enumerate(units) if {given, wanted} == {"counts", "tpm"}]
    if not rows or cohort.lengths is None or wanted is None:
        return cohort
    values = cohort.values.copy()
    for row in rows:
        converted = _per_million(values[row], units[row], wanted, cohort.lengths)
        if converted is not None:
            values[row], units[row] = converted, wanted
    return _with_units(cohort, values, units)


def _log_tpm(cohort: Cohort) -> Cohort:
    """RanBALL's log2(TPM + 1), from counts with lengths, or from FPKM or TPM."""
    values = np.empty_like(cohort.values)
    for row, sample in enumerate(cohort.samples):
        tpm = _per_million(cohort.values[row], sample.units, "tpm", cohort.lengths)
        if tpm is None:
            cause = (
                "counts need gene lengths: give a GTF or a table with --lengths"
                if sample.units == "counts" and cohort.lengths is None
                else "it must hold unlogged counts, CPM, TPM or FPKM; say which with --units"
            )
            raise InputError(f"cannot turn sample {sample.sample_id} into TPM: {cause}")
        values[row] = np.log2(tpm + 1)
    return _with_units(cohort, values, ["tpm"] * len(values))


def keep_expressed(cohort: Cohort, share: float) -> Cohort:
    """RanBALL's filter: the genes that are expressed in at least this share of the samples.

    A gene is expressed where it is above zero, or above the floor that a logarithm made of zero.
    The filter looks at every sample, so it is for a reference cohort and not for a stream.
    """
    floors = np.fmin.reduce(cohort.values, axis=1, keepdims=True, initial=0)
    kept = (cohort.values > floors).sum(axis=0) >= share * len(cohort.samples)
    if not kept.any():
        raise InputError(f"no gene of {cohort.name} is expressed in {share:.0%} of its samples")
    dropped = list(compress(cohort.genes, ~kept))
    return replace(
        cohort,
        genes=tuple(compress(cohort.genes, kept)),
        values=cohort.values.compress(kept, axis=1),
        lengths=None if cohort.lengths is None else cohort.lengths[kept],
        notes=(
            *cohort.notes,
            counted(f"genes expressed in under {share:.0%} of samples, left out", dropped),
        ),
    )


def in_wanted_units(cohort: Cohort, options: ReadOptions) -> Cohort:
    wanted = options.model_units
    converted = _log_tpm(cohort) if options.log_tpm else _convert(cohort, wanted)
    notes = list(cohort.notes)
    if converted.units != cohort.units and cohort.lengths is not None:
        notes.append(f"converted from {cohort.units} to {converted.units} with gene lengths")
        if lacking := [cohort.genes[i] for i in np.flatnonzero(np.isnan(cohort.lengths))]:
            notes.append(counted("genes without a length, read as not measured", lacking))
    if {converted.units, wanted} == {"counts", "tpm"}:
        remedy = "--lengths" if cohort.lengths is None else "values without a logarithm"
        notes.append(
            f"its units are {converted.units} and the model's are {wanted}, so it counts as "
            f"another source; with {remedy} it would be converted"
        )
    return replace(converted, notes=tuple(dict.fromkeys(notes)))
