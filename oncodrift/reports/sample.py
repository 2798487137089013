"""One sample's printable page: the call, and what stands behind it."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from oncodrift.engine.model import Model
from oncodrift.engine.records import Call
from oncodrift.monitoring.verdict import Tone
from oncodrift.profiles.alignment import GeneIndex
from oncodrift.profiles.labels import label_key
from oncodrift.reports.page import (
    Bar,
    Bars,
    Block,
    Cell,
    Columns,
    Figure,
    Figures,
    Headline,
    Link,
    Notice,
    Section,
    Swatch,
    Table,
    Text,
)
from oncodrift.reports.style import GREY, class_colours, count_of, percent, sentence
from oncodrift.store.entries import Details
from oncodrift.stream.answers import Answer
from oncodrift.stream.messages import Arrival

CALL_COLUMNS = ("Status", "Most probable", "Probability")


SHOWN_SUBTYPES = 8
"""More bars than this would push a sample onto a second sheet."""


class SampleCall(Struct, frozen=True, kw_only=True):
    """A sample with its call, as its page shows it.

    ``drivers`` are log odds by gene, ``levels`` those genes' z-scores among the learned samples,
    and ``drivers_note`` any caveat about them.
    """

    sample_id: str
    details: Details
    call: Call
    drivers: Mapping[str, float] = {}
    levels: Mapping[str, float] = {}
    drivers_note: str = ""
    label: str | None = None
    doubtful: bool = False
    received: str = ""


def sample_calls(
    arrivals: Sequence[Arrival],
    answers: Sequence[Answer],
    model: Model,
) -> list[SampleCall]:
    """The samples that ``model`` gave these answers for."""
    index, samples = GeneIndex(model.genes), []
    for arrival, answer in zip(arrivals, answers, strict=True):
        drivers, levels = answer.drivers or {}, {}
        if drivers:
            profile = arrival.details.profile(index.align(arrival.ids, arrival.values))
            levels = model.gene_levels(profile, drivers)
        samples.append(
            SampleCall(
                sample_id=arrival.sample_id,
                details=arrival.details,
                call=answer,
                drivers=drivers,
                levels=levels,
                label=answer.label,
            )
        )
    return samples


def sample_sections(
    samples: Sequence[SampleCall], classes: Sequence[str], place: str = "sample"
) -> list[Section]:
    """A list of the samples, if there are several, and then a page for each."""
    return with_index([sample_section(s, classes) for s in samples], samples, classes, place)


def with_index(
    pages: Sequence[Section],
    samples: Sequence[SampleCall],
    classes: Sequence[str],
    place: str = "sample",
) -> list[Section]:
    """The samples' pages, after a list that links to each, if there are several."""
    pages = [replace(page, place=f"{place}/{number}") for number, page in enumerate(pages, 1)]
    if len(pages) == 1:
        return pages
    known: dict[str, list[Cell]] = {
        "Label": [subtype_cell(sample.label, classes) for sample in samples],
        "Patient": [sample.details.patient_id for sample in samples],
        "Risk": [sample.call.risk_group for sample in samples],
    }
    known = {name: cells for name, cells in known.items() if any(cells)}
    rows = [
        [Link(sample.sample_id, page.place), *call_cells(sample.call, classes), *cells]
        for sample, page, *cells in zip(samples, pages, *known.values(), strict=True)
    ]
    table = Table(_tally(samples), ["Sample", *CALL_COLUMNS, *known], rows)
    return [Section("Calls", [table, Notice()]), *pages]


def _tally(samples: Sequence[SampleCall]) -> str:
    called = sum(sample.call.status == "called" for sample in samples)
    return f"{called:,} of {count_of(len(samples), 'sample')} called"


def subtype_cell(name: str | None, classes: Sequence[str]) -> Cell:
    return name and Swatch(name, class_colours(classes).get(name, GREY))


def call_cells(call: Call, classes: Sequence[str]) -> list[Cell]:
    return [call.status, subtype_cell(call.top, classes), percent(call.confidence, 1)]


def sample_section(sample: SampleCall, classes: Sequence[str], *more: Block) -> Section:
    """One sheet. ``more`` goes before its notice."""
    call = sample.call
    blocks: list[Block] = [_headline(sample), _figures(sample)]
    if call.top is not None:
        charts = [_probability_chart(call.probabilities, classes)]
        if sample.drivers:
            charts.append(driver_chart(sample, call.top, classes))
        blocks.append(Columns(charts))
    if call.survival:
        chances = (f"{percent(p, 1)} at {months} months" for months, p in call.survival.items())
        blocks.append(Text(f"Estimated chance of no event: {', '.join(chances)}."))
    if call.risk_reason:
        withheld = "risk" if call.risk is None else "chance of survival"
        blocks.append(Text(f"No {withheld} was given: {call.risk_reason}."))
    return Section(f"Sample {sample.sample_id}", [*blocks, *more, Notice()])


def _probability_chart(probabilities: Mapping[str, float], classes: Sequence[str]) -> Bars:
    colours, ranked = class_colours(classes), sorted(probabilities.items(), key=lambda p: -p[1])
    if len(ranked) > SHOWN_SUBTYPES + 1:
        rest = [chance for _, chance in ranked[SHOWN_SUBTYPES:]]
        ranked[SHOWN_SUBTYPES:] = [(f"The other {len(rest)}", sum(rest))]
    bars = [Bar(name, p, percent(p, 1), colours.get(name, GREY)) for name, p in ranked]
    return Bars("Probability of each subtype", ("Subtype", "Probability"), bars)


def driver_chart(sample: SampleCall, top: str, classes: Sequence[str]) -> Bars:
    colour, most = class_colours(classes).get(top, GREY), max(sample.drivers.values(), default=1)
    bars = [
        Bar(gene, odds / most, f"{odds:+.3f}", colour, _level(sample.levels.get(gene)))
        for gene, odds in sample.drivers.items()
    ]
    note = (
        f"What each adds for {top} against the next subtype. Its level is in standard deviations "
        f"from the mean of the learned samples. {sample.drivers_note}"
    )
    columns = "Gene", "Level", "Log odds"
    return Bars(f"Genes that speak most for {top}", columns, bars, note.strip())


def _level(score: float | None) -> str:
    return "" if score is None else f"{'▲ high' if score > 0 else '▼ low'} {score:+.1f}"


def _headline(sample: SampleCall) -> Headline:
    call = sample.call
    verdicts: dict[str, tuple[Tone, str]] = {
        "called": ("good", f"Called {call.top}"),
        "ambiguous": ("warning", "Ambiguous: no single subtype is called"),
        "unclassified": ("warning", "Unclassified: no subtype is called"),
        "untrained": ("neutral", "Not called: the model was untrained"),
    }
    tone, title = verdicts[call.status]
    reasons = [sentence(call.reason)] if call.reason else []
    if call.status == "called":
        reasons.append(f"Its probability is {percent(call.confidence, 1)}.")
        if label_key(sample.label) not in (None, label_key(call.top)):
            tone = "bad"
            reasons.append(f"The label disagrees: it is {sample.label}.")
    elif call.top is not None:
        reasons.append(f"The most probable subtype is {call.top}, but do not rely on it.")
    return Headline(tone, title, reasons)


def _figures(sample: SampleCall) -> Figures:
    call, details = sample.call, sample.details
    hazard = "" if call.risk is None else f"log relative hazard {call.risk:+.2f}"
    date = details.date.isoformat() if details.date else "not given"
    run = f"run: {details.run}" if details.run else ""
    return Figures(
        [
            Figure("Patient", details.patient_id or "not given"),
            Figure("Date", date, sample.received and f"received {sample.received}"),
            Figure("Source", details.source or "unnamed", run),
            Figure("Label", sample.label or "none", "doubtful" if sample.doubtful else ""),
            Figure("Coverage", percent(call.coverage, 1), "of the model's genes"),
            Figure("Risk", call.risk_group or "none given", hazard),
            Figure("Model version", str(call.model_version)),
        ]
    )
