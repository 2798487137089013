"""One sample's printable page: the call, and what stands behind it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from oncodrift.engine.records import Call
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
    Section,
    Swatch,
    Table,
    Text,
    Tone,
    write_report,
)
from oncodrift.reports.style import GREY, class_colours, count_of, percent, sentence
from oncodrift.stream.answers import Answer
from oncodrift.stream.messages import Arrival

CALL_COLUMNS = ("Status", "Most probable", "Probability")


class SampleCall(Struct, frozen=True, kw_only=True):
    """``drivers`` are log odds by gene, and ``drivers_note`` is any caveat about them."""

    sample_id: str
    source: str
    call: Call
    drivers: Mapping[str, float] = {}
    drivers_note: str = ""
    label: str | None = None
    run: str | None = None


def sample_calls(arrivals: Sequence[Arrival], answers: Sequence[Answer]) -> list[SampleCall]:
    return [
        SampleCall(
            sample_id=arrival.sample_id, source=answer.source, call=answer,
            drivers=answer.drivers or {}, label=answer.label, run=arrival.details.run,
        )
        for arrival, answer in zip(arrivals, answers, strict=True)
    ]  # fmt: skip


def write_sample_report(path: Path, samples: Sequence[SampleCall], classes: Sequence[str]) -> None:
    write_report(path, "oncodrift subtype calls", sample_sections(samples, classes), paged=True)


def sample_sections(
    samples: Sequence[SampleCall], classes: Sequence[str], place: str = "sample"
) -> list[Section]:
    """A list of the samples, if there are several, and then a page for each."""
    pages = [sample_section(s, classes, f"{place}/{n}") for n, s in enumerate(samples, 1)]
    if len(pages) == 1:
        return pages
    rows = [
        [Link(s.sample_id, page.place), *call_cells(s.call, classes), s.call.risk_group]
        for s, page in zip(samples, pages, strict=True)
    ]
    return [
        Section("Calls", [Table(_tally(samples), ["Sample", *CALL_COLUMNS, "Risk"], rows)]),
        *pages,
    ]


def _tally(samples: Sequence[SampleCall]) -> str:
    called = sum(sample.call.status == "called" for sample in samples)
    return f"{called:,} of {count_of(len(samples), 'sample')} called"


def subtype_cell(name: str | None, classes: Sequence[str]) -> Cell:
    return name and Swatch(name, class_colours(classes).get(name, GREY))


def call_cells(call: Call, classes: Sequence[str]) -> list[Cell]:
    return [call.status, subtype_cell(call.top, classes), _probability(call.confidence)]


def sample_section(sample: SampleCall, classes: Sequence[str], place: str = "") -> Section:
    call = sample.call
    blocks: list[Block] = [_headline(sample), _figures(sample)]
    if call.top is not None:
        charts = [_probability_chart(call.probabilities, classes)]
        if sample.drivers:
            charts.append(driver_chart(sample.drivers, call.top, classes, sample.drivers_note))
        blocks.append(Columns(charts))
    if call.survival:
        chances = (f"{_probability(p)} at {months} months" for months, p in call.survival.items())
        blocks.append(Text(f"Estimated chance of no event: {', '.join(chances)}."))
    elif call.risk is None and call.risk_reason:
        blocks.append(Text(f"No risk was given: {call.risk_reason}."))
    return Section(f"Sample {sample.sample_id}", blocks, place)


def _probability_chart(probabilities: Mapping[str, float], classes: Sequence[str]) -> Bars:
    colours = class_colours(classes)
    bars = [
        Bar(name, chance, _probability(chance), colours.get(name, GREY))
        for name, chance in sorted(probabilities.items(), key=lambda pair: -pair[1])
    ]
    return Bars("Probability of each subtype", ("Subtype", "Probability"), bars)


def driver_chart(
    drivers: Mapping[str, float], top: str, classes: Sequence[str], note: str = ""
) -> Bars:
    colour, most = class_colours(classes).get(top, GREY), max(drivers.values(), default=1)
    bars = [Bar(gene, odds / most, f"{odds:+.3f}", colour) for gene, odds in drivers.items()]
    note = f"What each adds for {top} against the next subtype, by being high or low. {note}"
    return Bars(f"Genes that speak most for {top}", ("Gene", "Log odds"), bars, note.strip())


def _probability(chance: float | None) -> str:
    """Rounding must not turn a likely subtype into a certain one."""
    if chance is not None and not 0.001 <= chance <= 0.999:
        return "<0.1%" if chance < 0.5 else ">99.9%"
    return percent(chance, 1)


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
        reasons.append(f"Its probability is {_probability(call.confidence)}.")
        if label_key(sample.label) not in (None, label_key(call.top)):
            tone = "bad"
            reasons.append(f"The label disagrees: it is {sample.label}.")
    elif call.top is not None:
        reasons.append(f"The most probable subtype is {call.top}, but do not rely on it.")
    return Headline(tone, title, reasons)


def _figures(sample: SampleCall) -> Figures:
    call = sample.call
    hazard = "" if call.risk is None else f"log relative hazard {call.risk:+.2f}"
    return Figures(
        [
            Figure("Label", sample.label or "none"),
            Figure(
                "Source", sample.source or "unnamed", f"run: {sample.run}" if sample.run else ""
            ),
            Figure("Coverage", percent(call.coverage, 1), "of the model's genes"),
            Figure("Risk", call.risk_group or "none given", hazard),
            Figure("Model version", str(call.model_version)),
        ]
    )
