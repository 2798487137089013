"""What was understood of a cohort's files, in words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from oncodrift.phrases import counted, some
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.cohort import Cohort
from oncodrift.profiles.genes import Kind, known
from oncodrift.profiles.reading.assembly import ReadResult
from oncodrift.stats.scale import could_be_logs

SAMPLES_SHOWN = 5
UNITS = {
    "counts": "counts or CPM",
    "tpm": "TPM or FPKM",
    "array": "array intensities",
    None: "cannot be told (array intensities, scaled or rounded values, or too few genes)",
}


def describe_result(
    result: ReadResult, model_genes: Sequence[str] = ()
) -> Iterator[tuple[str, str]]:
    """The lines of ``oncodrift inspect``: topics, each with what was found.

    Parameters
    ----------
    result
        What ``read_path`` or ``read_data`` gave.
    model_genes
        The genes of a model, whose coverage is then reported.

    Examples
    --------
    >>> from oncodrift.profiles.reading import DEMO, read_path
    >>> dict(describe_result(read_path(DEMO)))["outcomes"]
    '88, with 64 events'
    """
    cohort = result.cohort
    human = sum(gene.upper() in known(Kind.SYMBOL) for gene in cohort.genes)
    highest = np.fmax.reduce(cohort.values, axis=None)
    scale = "logarithms or other small values" if could_be_logs(highest) else "linear"
    yield "format", result.format
    yield "orientation", f"genes in {result.genes_in}"
    yield "id type", _tally(result.id_kinds.elements())
    yield "genes", f"{len(cohort.genes):,} ({some(cohort.genes)})"
    yield (
        "matched",
        f"{human:,} are known human genes; {len(cohort.genes) - human:,} keep their ids",
    )
    yield "dropped", f"{result.dropped:,} ids"
    yield "units", f"{UNITS[cohort.units]}; {scale}"
    yield "empty cells", f"{sum(int(np.isnan(profile).sum()) for profile in cohort.values):,}"
    yield from _samples(result)
    yield from _first_samples(result)
    if model_genes:
        yield from _coverage(cohort, GeneIndex(model_genes))
    yield from (("note", note) for note in cohort.notes if note != result.outcome)


def _tally(names: Iterable[str]) -> str:
    return some((f"{name} {count:,}" for name, count in Counter(names).most_common()), 30)


def _samples(result: ReadResult) -> Iterator[tuple[str, str]]:
    samples = result.cohort.samples
    yield "samples", f"{len(samples):,} ({some(sample.sample_id for sample in samples)})"
    yield "sources", _tally(sample.source for sample in samples)
    yield "labels", _tally(sample.label or "unlabelled" for sample in samples)
    if events := [sample.event for sample in samples if sample.event is not None]:
        yield "outcomes", f"{len(events):,}, with {sum(events):,} events"
    if result.outcome:
        yield "follow-up", result.outcome
    if covariates := dict.fromkeys(name for sample in samples for name in sample.covariates):
        yield "covariates", some(covariates, 30)


def _first_samples(result: ReadResult) -> Iterator[tuple[str, str]]:
    """A few samples as they were joined, to hold against the sheet."""
    joined, samples = result.joined, result.cohort.samples
    if joined is None or not (joined.column or joined.sheet.columns):
        return
    if joined.column:
        matched = len(joined.keys) - joined.keys.count("")
        yield "joined", f"{matched:,} of {len(samples):,} samples, by column {joined.column}"
    for number, (sample, key) in enumerate(
        zip(samples[:SAMPLES_SHOWN], joined.keys, strict=False), 1
    ):
        facts = [f"control {sample.control}" if sample.control else sample.label or "unlabelled"]
        if sample.time is not None:
            facts.append(f"{'event' if sample.event else 'censored'} at {sample.time:.1f} months")
        if sample.patient_id:
            facts.append(f"patient {sample.patient_id}")
        if key != sample.sample_id:
            facts.append(f"row {key}" if key else "no row")
        yield f"sample {number}", f"{some([sample.sample_id])}: {some(facts)}"


def _coverage(cohort: Cohort, index: GeneIndex) -> Iterator[tuple[str, str]]:
    found = set(index.locate(cohort.genes).tolist()) - {-1}
    share = f"{len(found):,} of the model's {len(index):,} genes ({len(found) / len(index):.1%})"
    yield "coverage", share
    if absent := [gene for position, gene in enumerate(index.genes) if position not in found]:
        yield "note", counted("genes of the model that are not here", absent)
