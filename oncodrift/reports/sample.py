"""A sample's call and what stands behind it, as the pages about one sample show them."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from oncodrift.engine.model import Model
from oncodrift.engine.records import Call
from oncodrift.monitoring.verdict import Tone
from oncodrift.profiles.labels import label_key
from oncodrift.profiles.profile import Profile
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
    Strip,
    StripMark,
    Strips,
    Swatch,
    Table,
    Text,
)
from oncodrift.reports.style import (
    GREY,
    INK,
    PALE,
    class_colours,
    count_of,
    elided,
    percent,
    sentence,
)
from oncodrift.store.entries import Details

CALL_COLUMNS = ("Status", "Most probable", "Probability")


SHOWN_SUBTYPES, SHOWN_GENES = 8, 10
"""More rows than this would push a sample onto a second sheet."""

LONGEST_NAME = 48
"""Of a name in a chart or a side table. The sample's own names are never cut."""

LEAST_REACH, MOST_REACH = 2, 6
"""The genes' scale reaches so many standard deviations to either side."""


class SampleCall(Struct, frozen=True, kw_only=True):
    """A sample with its call, as its page shows it.

    ``drivers`` are log odds by gene, ``levels`` those genes' z-scores among the learned samples,
    ``subtype_levels`` each subtype's mean on that scale, and ``drivers_note`` any caveat.
    """

    sample_id: str
    details: Details
    call: Call
    drivers: Mapping[str, float] = {}
    levels: Mapping[str, float] = {}
    subtype_levels: Mapping[str, Mapping[str, float]] = {}
    drivers_note: str = ""
    label: str | None = None
    doubtful: bool = False
    reference: bool = False
    usable: bool = True
    called_at: str = ""


def with_drivers(
    sample: SampleCall, model: Model, profile: Profile, drivers: Mapping[str, float]
) -> SampleCall:
    """A sample with the first of the genes behind its call, and their levels in ``model``."""
    shown, means = dict(islice(drivers.items(), SHOWN_GENES)), {}
    if fitted := model.preprocessor.model:
        names = [model.classes[code] for code in fitted.codes]
        for gene in shown:
            at = model.genes.index(gene)
            levels = fitted.subtypes[:, at] / math.sqrt(1 + fitted.between[at])
            means[gene] = dict(zip(names, levels.tolist(), strict=True))
    own = model.gene_levels(profile, shown)
    return replace(sample, drivers=shown, levels=own, subtype_levels=means)


def with_index(
    pages: Sequence[Section],
    samples: Sequence[SampleCall],
    classes: Sequence[str],
    place: str = "sample",
    flags: Sequence[str] = (),
) -> list[Section]:
    """The samples' pages, after a list that links to each, if there are several."""
    pages = [replace(page, place=f"{place}/{number}") for number, page in enumerate(pages, 1)]
    if len(pages) == 1:
        return pages
    known: dict[str, list[Cell]] = {
        "Flags": [*flags],
        "Control": [sample.details.control for sample in samples],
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
    """A page with the call alone. ``more`` goes before its notice."""
    blocks: list[Block] = [
        sample_figures(sample),
        call_headline(sample),
        *call_blocks(sample, classes),
    ]
    return Section(f"Sample {sample.sample_id}", [*blocks, *more, Notice()])


def call_blocks(sample: SampleCall, classes: Sequence[str]) -> list[Block]:
    """The probabilities, the genes behind them, and the chance of survival."""
    call = sample.call
    blocks: list[Block] = []
    if call.top is not None:
        charts: list[Block] = [_probability_chart(call.probabilities, classes)]
        if sample.drivers:
            charts.append(driver_chart(sample, call.top, classes))
        blocks.append(Columns(charts))
    if call.survival:
        chances = (f"{percent(p, 1)} at {months} months" for months, p in call.survival.items())
        blocks.append(Text(f"Estimated chance of no event: {', '.join(chances)}."))
    if call.risk_reason:
        withheld = "risk" if call.risk is None else "chance of survival"
        blocks.append(Text(f"No {withheld} was given: {call.risk_reason}."))
    return blocks


def _probability_chart(probabilities: Mapping[str, float], classes: Sequence[str]) -> Bars:
    colours, ranked = class_colours(classes), sorted(probabilities.items(), key=lambda p: -p[1])
    if len(ranked) > SHOWN_SUBTYPES + 1:
        rest = [chance for _, chance in ranked[SHOWN_SUBTYPES:]]
        ranked[SHOWN_SUBTYPES:] = [(f"The other {len(rest)}", sum(rest))]
    bars = [
        Bar(elided(name, LONGEST_NAME), p, percent(p, 1), colours.get(name, GREY))
        for name, p in ranked
    ]
    return Bars("Probability of each subtype", ("Subtype", "Probability"), bars)


def runner_up(call: Call) -> str | None:
    others = (name for name in call.probabilities if name != call.top)
    return max(others, key=call.probabilities.__getitem__, default=None)


def driver_chart(sample: SampleCall, top: str, classes: Sequence[str]) -> Strips:
    """Each gene's level in the sample, on a line with its mean in every subtype."""
    colours = class_colours(classes)
    rival = runner_up(sample.call) if top == sample.call.top else sample.call.top
    key = {top: StripMark("●", colours.get(top, GREY))}
    key |= {rival: StripMark("○", colours.get(rival, GREY))} if rival else {}
    other, own = StripMark("|", PALE), StripMark("◆", INK)
    means = [level for gene in sample.subtype_levels.values() for level in gene.values()]
    reach = math.ceil(max(map(abs, [LEAST_REACH, *means, *sample.levels.values()])))
    reach = min(reach, MOST_REACH)

    def placed(mark: StripMark, level: float) -> StripMark:
        return replace(mark, at=round(min(max((level + reach) / (2 * reach), 0), 1), 3))

    strips = []
    for gene, odds in sample.drivers.items():
        level, usual = sample.levels.get(gene), sample.subtype_levels.get(gene, {})
        marks = [placed(other, mean) for name, mean in usual.items() if name not in key]
        marks += [placed(key[name], usual[name]) for name in reversed(key) if name in usual]
        marks += [] if level is None else [placed(own, level)]
        strips.append(Strip(elided(gene, LONGEST_NAME), _level(level), marks, f"{odds:+.3f}"))
    named = [("This sample", own), *((elided(name, LONGEST_NAME), key[name]) for name in key)]
    if any(name not in key for usual in sample.subtype_levels.values() for name in usual):
        named.append(("Other subtypes", other))
    note = (
        "Levels are in standard deviations from the mean of the learned samples, beside each "
        f"subtype's mean. Log odds are against the next subtype. {sample.drivers_note}"
    )
    columns = "Gene", "Level", f"From \N{MINUS SIGN}{reach} to +{reach}", "Log odds"
    title = f"Genes that speak most for {elided(top, LONGEST_NAME)}"
    return Strips(title, columns, named, strips, note.strip())


def _level(score: float | None) -> str:
    return "" if score is None else f"{'▲ high' if score > 0 else '▼ low'} {score:+.1f}"


def call_headline(sample: SampleCall) -> Headline:
    call = sample.call
    verdicts: dict[str, tuple[Tone, str]] = {
        "called": ("good", f"Called {call.top}"),
        "ambiguous": ("warning", "Ambiguous: no single subtype is called"),
        "unclassified": ("warning", "Unclassified: no subtype is called"),
        "untrained": ("neutral", "Not called: the model was untrained"),
    }
    tone, title = verdicts[call.status]
    reasons = [sentence(call.reason)] if call.reason else []
    second = ""
    if rival := runner_up(call):
        second = f" The runner-up is {rival}, at {percent(call.probabilities[rival], 1)}."
    if call.status == "called":
        reasons.append(f"Its probability is {percent(call.confidence, 1)}.{second}")
        if label_key(sample.label) not in (None, label_key(call.top)):
            tone = "bad"
            reasons.append(f"The label disagrees: it is {sample.label}.")
    elif call.top is not None:
        reasons.append(f"The most probable subtype is {call.top}, but do not rely on it.{second}")
    if sample.details.control:
        tone, title = "neutral", f"Control {sample.details.control}: no patient's result"
    return Headline(tone, title, reasons)


def sample_figures(sample: SampleCall) -> Figures:
    call, details = sample.call, sample.details
    date = details.date.isoformat() if details.date else "not given"
    figures = [
        Figure("Patient", details.patient_id or "not given"),
        Figure("Date", date, sample.called_at and f"called {sample.called_at}"),
        Figure("Run", details.run or "not given", f"source: {details.source or 'unnamed'}"),
        Figure("Label", sample.label or "none", "doubtful" if sample.doubtful else ""),
    ]
    if call.risk is not None:
        hazard = f"log relative hazard {call.risk:+.2f}"
        figures.append(Figure("Risk", call.risk_group or "no group", hazard))
    return Figures(figures)
