"""Outcomes from a sample sheet: which columns hold them, and each sample's time and event."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.sheets.event_codes import read_events
from oncodrift.profiles.reading.sheets.sheet import SampleSheet
from oncodrift.profiles.reading.sheets.times import (
    MONTHS_IN,
    find_units,
    read_times,
    unit_in_heading,
)
from oncodrift.profiles.reading.tables.headings import heading_words

TIME_HEADINGS = ("time", r"(time|os)_(days|weeks|months|years)")
EVENT_HEADINGS = ("event", "os_status")
# TCGA gives the dead a time in one column, and the living in another.
TO_DEATH = re.compile(r"(days|months)_to_death|death_days_to")
TO_LAST_CONTACT = re.compile(r"(days|months)_to_(last_)?(follow_?up|contact)|last_contact_days_to")
ABOUT_DEATH = re.compile(r"vital|dea(th|d)|deceased|surviv|^os($|_)|^(event|status)$")
OTHER_ENDPOINT = re.compile(
    r"(^|_)(pf[si]|df[si]|rfs|efs|dmfs|drfs|ttp)($|_)|relapse|recur|progress"
)


@dataclass(frozen=True, slots=True)
class Outcomes:
    """Each sample's time in months and its event, or None, and how they were read."""

    pairs: list[tuple[float, bool] | None]
    columns: list[str] = field(default_factory=list)
    meaning: str | None = None
    notes: list[str] = field(default_factory=list)


def read_outcomes(sheet: SampleSheet, sample_ids: Sequence[str], options: ReadOptions) -> Outcomes:
    """``sheet`` has a row for each sample, in order."""
    none: list[tuple[float, bool] | None] = [None] * len(sample_ids)
    times, event = _find_columns(sheet, options)
    if not times or not event:
        found, lacking = (times[0], "event") if times else (event, "time")
        notes = [f"no outcomes: column {found} needs --{lacking}-column"] if found else []
        return Outcomes(none, notes=notes)
    try:
        return _read(sheet, times, event, sample_ids, options)
    except InputError as error:
        if options.time_column or options.event_column or heading_words(event) in EVENT_HEADINGS:
            raise InputError(f"{sheet.origin}: {error}") from None
        # Nobody asked for this outcome, so it must not stop a command that needs none.
        return Outcomes(none, notes=[f"no outcomes: {error}"])


def _find_columns(sheet: SampleSheet, options: ReadOptions) -> tuple[list[str], str | None]:
    """The one or two columns of times, and that of the events."""
    event = (
        sheet.find(options.event_column) if options.event_column else sheet.usual(EVENT_HEADINGS)
    )
    if not (stated := options.time_column):
        times = [name] if (name := sheet.usual(TIME_HEADINGS)) else []
    elif sheet.has(stated):
        times = [sheet.find(stated)]
    else:
        times = [sheet.find(part.strip()) for part in stated.split(",", 1)]
    pair = [_shortest(sheet, pattern) for pattern in (TO_DEATH, TO_LAST_CONTACT)]
    keys = map(heading_words, times)
    of_tcga = any(TO_DEATH.search(key) or TO_LAST_CONTACT.search(key) for key in keys)
    if not event and all(pair) and (of_tcga or not times):
        event = _shortest(sheet, re.compile("vital_status"))
    if event and all(pair) and ABOUT_DEATH.search(heading_words(event)):
        if not times:
            times = list(filter(None, pair))
        elif of_tcga and len(times) == 1:
            times += filter(None, [pair[bool(TO_DEATH.search(heading_words(times[0])))]])
    return times, event


def _shortest(sheet: SampleSheet, pattern: re.Pattern[str]) -> str | None:
    """Of the headings with this in them the plainest, as one that a paper added has a prefix."""
    found = [name for name in sheet.columns if pattern.search(heading_words(name))]
    return min(found, key=lambda name: (not any(sheet.cells(name)), len(name), name), default=None)


def _read(
    sheet: SampleSheet,
    names: list[str],
    event: str,
    sample_ids: Sequence[str],
    options: ReadOptions,
) -> Outcomes:
    for name in (*names, event):
        sheet.check_agreement(name)
    _check_one_endpoint(names[0], event, options)
    events, event_values = read_events(sheet, event, sample_ids, options)
    numbers = {name: read_times(sheet, name, sample_ids, options) for name in names}
    # The time of the event is the one that the censored lack.
    names = sorted(
        names,
        key=lambda name: (
            not TO_DEATH.search(heading_words(name)),
            sum(e is False and t is not None for e, t in zip(events, numbers[name], strict=True)),
        ),
    )
    units = find_units(names, numbers, sample_ids, options)
    pairs: list[tuple[float, bool] | None] = []
    halves, negative, guessed = [], [], []
    for row, (sample_id, happened) in enumerate(zip(sample_ids, events, strict=True)):
        usable = names if happened is not False else names[-1:]
        given = [(t, name) for name in usable if (t := numbers[name][row]) is not None]
        pairs.append(None)
        if not given or happened is None:
            halves += [sample_id] if given or happened is not None else []
        elif given[0][0] < 0:
            negative.append(sample_id)
        else:
            pairs[-1] = given[0][0] * MONTHS_IN[units[given[0][1]]], happened
            guessed += [sample_id] if happened and given[0][1] != names[0] else []
    _check_both_kinds(pairs, events, names)
    meaning = _meaning(pairs, units, event, event_values, options)
    plain = [heading_words(name) for name in (*names, event)] == ["time", "event"]
    problems = {
        "samples with only one of time and event, left without outcome": halves,
        "samples with a negative time, left without outcome": negative,
        f"events without a time in {names[0]}, put at the last follow-up": guessed,
    }
    notes = [counted(text, found) for text, found in problems.items() if found]
    return Outcomes(pairs, [*names, event], meaning, notes if plain else [meaning, *notes])


def _meaning(
    pairs: list[tuple[float, bool] | None],
    units: dict[str, str],
    event: str,
    event_values: list[str],
    options: ReadOptions,
) -> str:
    """Such as: event is 1 in column OS; time is OS.time, read as days: 92 to 1,071 days ..."""
    unit = next(iter(units.values()))
    stated = options.time_unit or any(map(unit_in_heading, units))
    text = (
        f"event is {some(event_values) or 'no value'} in column {event}; time is column "
        f"{' or else '.join(units)}, {'in' if stated else 'taken to be in'} {unit}"
    )
    if not (months := [pair[0] for pair in pairs if pair]):
        return text

    def span(unit: str) -> str:
        low, high = (round(time / MONTHS_IN[unit], 2) for time in (min(months), max(months)))
        return f"{low:,g} to {high:,g} {unit}"

    return f"{text}: {span(unit)}" + ("" if unit == "months" else f" ({span('months')})")


def _check_one_endpoint(time: str, event: str, options: ReadOptions) -> None:
    """A column of overall survival that was merely found must not be paired with a relapse."""
    for found, stated, option in (time, event, "time"), (event, time, "event"):
        guessed = not getattr(options, f"{option}_column") and heading_words(found).startswith(
            "os_"
        )
        if guessed and OTHER_ENDPOINT.search(heading_words(stated)):
            raise InputError(
                f"columns {time} and {event} seem to be of different outcomes; "
                f"give --{option}-column too"
            )


def _check_both_kinds(
    pairs: list[tuple[float, bool] | None], events: list[bool | None], names: list[str]
) -> None:
    kept = {pair[1] for pair in pairs if pair}
    if len(kept) == 1 and events.count(lacking := not kept.pop()) > 1:
        raise InputError(
            f"no sample {'with' if lacking else 'without'} an event has a time in column "
            f"{' or '.join(names)}; if theirs is in another, name both: --time-column FIRST,SECOND"
        )
