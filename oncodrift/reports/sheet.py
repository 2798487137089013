"""The report to sign: one A4 sheet for a sample, from a file or from a state."""

import datetime
import functools
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from oncodrift.checks.outcomes import FLAG_OF, Check, CheckResult
from oncodrift.engine.model import Model
from oncodrift.engine.records import Flag
from oncodrift.engine.status import FAULTS
from oncodrift.monitoring.verdict import Tone
from oncodrift.phrases import some
from oncodrift.pretrained.model_file import ModelFile
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.reports.page import (
    Block,
    Cell,
    Facts,
    Headline,
    Link,
    Notice,
    Section,
    Signature,
    Swatch,
    Table,
    Text,
)
from oncodrift.reports.review import REASON_NAMES, review_text
from oncodrift.reports.sample import (
    LONGEST_NAME,
    SampleCall,
    call_blocks,
    call_headline,
    sample_figures,
    subtype_cell,
    with_drivers,
    with_index,
)
from oncodrift.reports.style import count_of, elided, percent, sentence
from oncodrift.store.entries import Reviewed, StoredSample
from oncodrift.store.packing import hash_of
from oncodrift.store.playback import pretrained_of
from oncodrift.store.queries import Queries
from oncodrift.store.reasons import settled_reasons
from oncodrift.stream.answers import Answer
from oncodrift.stream.check_results import check_results
from oncodrift.stream.messages import Arrival
from oncodrift.stream.profile_checks import is_repeat

SHOWN_OTHERS, LONGEST_TEXT = 5, 400
"""What keeps a sheet to one page, in type that can still be read."""

CHECK_NAMES: dict[Check, str] = {
    "control": "Run's control",
    "duplicate": "Duplicate",
    "sex": "Sex",
    "patient": "Patient's samples",
}
OUTCOMES = {"passed": "✓ Passed", "flagged": "▲ Flagged", "not_made": "Not made"}

SampleLink = Callable[[str], Link | str]


class ModelFacts(Struct, frozen=True):
    """Which model it is, and what it learned from."""

    version: int
    hash: str | None
    reference: str


class Sheet(Struct, frozen=True, kw_only=True):
    """All that a sample's sheet says. ``others`` are its patient's, the latest first.

    ``settled`` are the flags that the ``review`` has dealt with.
    """

    sample: SampleCall
    model: ModelFacts
    checks: Sequence[CheckResult] = ()
    others: Sequence[SampleCall] = ()
    review: Reviewed | None = None
    settled: Sequence[str] = ()


def model_facts(
    model: Model, file: ModelFile | None = None, journal: Queries | None = None
) -> ModelFacts:
    """Of a model that came from a ``file``, or from a state with this ``journal``, or neither."""
    if file:
        return ModelFacts(model.version, file.hash, _card_text(file))
    sources = some(dict.fromkeys(known.source or "unnamed" for known in model.sources))
    learned = f"{count_of(sum(model.sizes), 'labelled sample')} from {sources}."
    return ModelFacts(model.version, hash_of(model), reference_of(journal) if journal else learned)


def reference_of(journal: Queries) -> str:
    """What a state was trained on."""
    said = []
    if first := _start_text(journal):
        said.append(f"The model file {first}")
    if trained := journal.totals().reference:
        sources = sorted(each.source for each in journal.counts("source") if each.reference)
        said.append(f"{count_of(trained, 'sample')} from {some(sources)}.")
    return " ".join(said) or "None: it has learned from the stream's labels alone."


_start_texts: dict[str, str] = {}


def _start_text(journal: Queries) -> str:
    """The model file that a stream began with. That never changes, and is slow to read."""
    if (state := journal.identity()) not in _start_texts:
        file = pretrained_of(journal)
        _start_texts[state] = f"{_card_text(file)} Its SHA-256 is {file.hash}." if file else ""
    return _start_texts[state]


def _card_text(file: ModelFile) -> str:
    card = file.contents.card
    data = textwrap.shorten(card.about.data.partition(". ")[0], 160, placeholder=" …")
    trained = f"{card.about.name} ({count_of(sum(card.patients), 'patient')})"
    return f"{trained}: {data.removesuffix('.')}." if data else f"{trained}."


def stored_call(sample: StoredSample) -> SampleCall:
    assert sample.profile, "only a sample with its profile has a call"
    return SampleCall(
        sample_id=sample.sample_id,
        details=sample.profile.details,
        call=sample.profile.record.call,
        label=sample.label,
        doubtful=sample.doubtful,
        reference=sample.profile.reference,
        usable=sample.profile.record.usable,
    )


def stored_sheet(
    journal: Queries, stored: StoredSample, sample: SampleCall, model: ModelFacts
) -> Sheet:
    """The sheet of a ``sample``, with what a state knows of it."""
    return Sheet(
        sample=replace(sample, label=stored.label or sample.label, doubtful=stored.doubtful),
        model=model,
        checks=check_results(journal, stored),
        others=_without(sample, _held_of_patient(journal, sample.details.patient_id)),
        review=stored.reviewed,
        settled=settled_reasons(stored),
    )


def file_sheets(
    arrivals: Sequence[Arrival],
    answers: Sequence[Answer],
    checks: Mapping[str, Sequence[CheckResult]],
    model: Model,
    facts: ModelFacts,
    journal: Queries | None = None,
) -> list[Sheet]:
    """The sheets of a file's samples, which ``model`` gave these answers for.

    One that the ``journal`` holds too has the flags, label and review that it has there.
    """
    index, today = GeneIndex(model.genes), datetime.date.today().isoformat()
    samples, by_patient = [], defaultdict[str | None, list[SampleCall]](list)
    for arrival, answer in zip(arrivals, answers, strict=True):
        name, details = arrival.sample_id, arrival.details
        sample = SampleCall(
            sample_id=name, details=details, call=answer, label=answer.label, called_at=today
        )
        profile = details.profile(index.align(arrival.ids, arrival.values))
        if answer.drivers:
            sample = with_drivers(sample, model, profile, answer.drivers)
        if answer.status != "called":
            sample = replace(sample, usable=model.assess(profile).cause not in FAULTS)
        samples.append(sample)
        by_patient[details.patient_id].append(sample)

    @functools.cache
    def of_patient(patient_id: str | None) -> list[SampleCall]:
        if not patient_id:
            return []
        held = _held_of_patient(journal, patient_id) if journal else []
        known = {each.sample_id for each in held}
        return [s for s in reversed(by_patient[patient_id]) if s.sample_id not in known] + held

    sheets = []
    for arrival, sample in zip(arrivals, samples, strict=True):
        sheet = Sheet(sample=sample, model=facts, checks=checks.get(sample.sample_id, ()))
        stored = journal.sample(sample.sample_id) if journal else None
        if journal and stored and stored.profile and is_repeat(arrival, stored.profile, journal):
            sheet = stored_sheet(journal, stored, sample, facts)
        others = _without(sample, of_patient(sample.details.patient_id))
        sheets.append(replace(sheet, others=others))
    return sheets


def _held_of_patient(journal: Queries, patient_id: str | None) -> list[SampleCall]:
    held = journal.samples_of_patient(patient_id) if patient_id else []
    return [stored_call(sample) for sample in reversed(held)]


def _without(sample: SampleCall, others: Iterable[SampleCall]) -> list[SampleCall]:
    return [other for other in others if other.sample_id != sample.sample_id]


def sheet_sections(
    sheets: Sequence[Sheet], classes: Sequence[str], place: str = "sample"
) -> list[Section]:
    """A list of the samples, if there are several, and then the sheet of each."""
    pages = [sheet_section(sheet, classes) for sheet in sheets]
    flags = ["; ".join(REASON_NAMES[flag] for flag in _flags(sheet)) for sheet in sheets]
    return with_index(pages, [sheet.sample for sheet in sheets], classes, place, flags)


def sheet_section(
    sheet: Sheet, classes: Sequence[str], *more: Block, link: SampleLink = str
) -> Section:
    """One sheet. ``more`` follows the call's charts, and ``link`` makes the cell of another id."""
    sample = sheet.sample
    blocks: list[Block] = [
        sample_figures(sample),
        _headline(sheet),
        _checks_table(sheet),
        *call_blocks(sample, classes),
        *more,
        *_other_samples(sheet, classes, link),
        _record(sheet),
        Signature(),
        Notice(),
    ]
    return Section(f"Sample {sample.sample_id}", blocks)


def _flags(sheet: Sheet) -> list[Flag]:
    flagged = {each.check for each in sheet.checks if each.outcome == "flagged"}
    found = [flag for check, flag in FLAG_OF.items() if check in flagged]
    return [*found, *(flag for flag in sheet.sample.call.flags if flag == "mixture")]


def _headline(sheet: Sheet) -> Headline:
    """The call. One with a flag is never shown as all being well."""
    headline = call_headline(sheet.sample)
    if not (flags := _flags(sheet)):
        return headline
    unsettled = any(flag not in sheet.settled for flag in flags)
    tone: Tone = "bad" if unsettled or headline.tone == "bad" else "warning"
    names = "; ".join(REASON_NAMES[flag].lower() for flag in flags)
    said = f"Flags: {names}. {'Do not rely on it before a review' if unsettled else 'Reviewed'}."
    return Headline(tone, f"Flagged. {headline.title}", [said, *headline.reasons])


def _checks_table(sheet: Sheet) -> Table:
    call = sheet.sample.call
    rows: list[list[Cell]] = [
        [name, OUTCOMES[each.outcome], _clipped(sentence(each.reason.removesuffix(".")))]
        for check, name in CHECK_NAMES.items()
        for each in sheet.checks
        if each.check == check
    ]
    measured = f"It has {percent(call.coverage, 1)} of the model's genes."
    if "mixture" in call.flags:
        quality = [OUTCOMES["flagged"], f"It may be a mixture of two subtypes. {measured}"]
    elif not sheet.sample.usable:
        quality = ["▲ Failed", f"It cannot be used as a tumour's profile. {measured}"]
    else:
        quality = [OUTCOMES["not_made" if call.status == "untrained" else "passed"], measured]
    rows.append(["Profile quality", *quality])
    return Table("Flags and quality checks", ["Check", "Result", "Evidence"], rows)


def _other_samples(sheet: Sheet, classes: Sequence[str], link: SampleLink) -> list[Block]:
    if not sheet.others:
        known = sheet.sample.details.patient_id
        return [Text("No other sample of this patient is known.")] if known else []
    rows: list[list[Cell]] = []
    for other in sheet.others[:SHOWN_OTHERS]:
        call, details = other.call, other.details
        status: Cell = "training" if other.reference else call.status
        if status == "called":
            status = subtype_cell(call.top, classes)
        date = details.date.isoformat() if details.date else None
        label = subtype_cell(other.label, classes) or "none"
        cells = [link(other.sample_id), date, details.source, details.run, status, label]
        rows.append([*map(_short_cell, cells)])
    left = len(sheet.others) - SHOWN_OTHERS
    note = f"Not shown: {count_of(left, 'earlier sample')}." if left > 0 else ""
    columns = ["Sample", "Date", "Source", "Run", "Call", "Label"]
    return [Table("The patient's other samples", columns, rows, note)]


def _short_cell(cell: Cell) -> Cell:
    if isinstance(cell, Link | Swatch):
        return replace(cell, text=elided(cell.text, LONGEST_NAME))
    return elided(cell, LONGEST_NAME) if isinstance(cell, str) else cell


def _record(sheet: Sheet) -> Facts:
    model = sheet.model
    facts = [
        ("Model", f"Version {model.version}, SHA-256 {model.hash or 'not recorded'}"),
        ("Reference", _clipped(model.reference)),
    ]
    if sheet.review:
        facts.append(("Review", _clipped(review_text(sheet.review))))
    return Facts(facts)


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 1]}…"
