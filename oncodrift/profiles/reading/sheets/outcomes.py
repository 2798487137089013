"""Follow-up times and events: their columns, the unit of time, and which value is the event."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.sheets.sheet import SampleSheet
from oncodrift.profiles.reading.tables.headings import heading_words
from oncodrift.profiles.reading.tables.numbers import column_mark, to_number

MONTHS_IN = {"days": 1 / 30.4375, "weeks": 7 / 30.4375, "months": 1.0, "years": 12.0}
UNIT_WORDS = {
    "days": r"day|(^|_)dys?($|_)|_d$",
    "weeks": r"week|(^|_)wks?($|_)",
    "months": r"month|(^|_)(mos?|mons?|mths?)($|_)|_m$",
    "years": r"year|yrs($|_)|(^|_)yr($|_)|_y$",
}
LONGEST_MONTHS = 1200
UNIT_OPTION = "give --time-unit days, weeks, months or years"

TIME_HEADINGS = ("time", r"(time|os)_(days|weeks|months|years)")
EVENT_HEADINGS = ("event", "os_status")
# TCGA gives the dead a time in one column, and the living in another.
TO_DEATH = re.compile(r"(days|months)_to_death|death_days_to")
TO_LAST_CONTACT = re.compile(r"(days|months)_to_(last_)?(follow_?up|contact)|last_contact_days_to")
ABOUT_DEATH = re.compile(r"vital|dea(th|d)|deceased|surviv|^os($|_)|^(event|status)$")
OTHER_ENDPOINT = re.compile(
    r"(^|_)(pf[si]|df[si]|rfs|efs|dmfs|drfs|ttp)($|_)|relapse|recur|progress"
)
OF_NO_EVENT = re.compile(r"cens|cnsr|alive|living|surviv(ed|or|ing)|free$")
CODES = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n"), False),
}
"""These answer the question that the heading asks."""
WORDS = {
    **dict.fromkeys(("event", "dead", "deceased", "died", "death", "uncensored"), True),
    **dict.fromkeys(("censored", "alive", "living"), False),
}
"""These mean the same under any heading."""
UNKNOWN = ("unknown", "not reported", "not available", "[discrepancy]")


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
    events, event_values = _events(sheet, event, sample_ids, options)
    numbers = {name: _numbers(sheet.cells(name), sample_ids, options) for name in names}
    # The time of the event is the one that the censored lack.
    names = sorted(
        names,
        key=lambda name: (
            not TO_DEATH.search(heading_words(name)),
            sum(e is False and t is not None for e, t in zip(events, numbers[name], strict=True)),
        ),
    )
    units = _units(names, numbers, sample_ids, options)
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
    stated = options.time_unit or any(map(_unit_in, units))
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


def _numbers(
    cells: list[str], sample_ids: Sequence[str], options: ReadOptions
) -> list[float | None]:
    mark = column_mark(cells, options.decimal)
    times: list[float | None] = []
    for cell, sample_id in zip(cells, sample_ids, strict=True):
        known = bool(cell) and cell.casefold() not in UNKNOWN
        time = to_number(cell, mark) if known else None
        if known and time is None:
            raise InputError(f"the time of {some([sample_id])} is not a number")
        times.append(time)
    return times


def _unit_in(heading: str) -> str | None:
    """The unit that a heading states. That of "5 year survival" is no such statement."""
    key = re.sub(r"\d+_?(years?|yrs?|y|months?)(?![a-z])", "", heading_words(heading))
    found = [unit for unit, pattern in UNIT_WORDS.items() if re.search(pattern, key)]
    return found[0] if len(found) == 1 else None


def _units(
    names: list[str],
    numbers: dict[str, list[float | None]],
    sample_ids: Sequence[str],
    options: ReadOptions,
) -> dict[str, str]:
    """The unit of each column: the option's, or else its heading's, or else months if that fits."""
    shared = next(filter(None, map(_unit_in, names)), None)
    units = {name: options.time_unit or _unit_in(name) or shared or "months" for name in names}
    for name, unit in units.items():
        for time, sample_id in zip(numbers[name], sample_ids, strict=True):
            if time is not None and time * MONTHS_IN[unit] > LONGEST_MONTHS:
                raise InputError(
                    f"read as {unit}, the time of {some([sample_id])} is over a century; "
                    f"{UNIT_OPTION}"
                )
    times = [time for name in names for time in numbers[name] if time is not None and time >= 0]
    if times and not (options.time_unit or shared) and (likelier := _likelier_unit(times)):
        raise InputError(
            f"column {names[0]} states no unit, and its times, from {min(times):,g} to "
            f"{max(times):,g}, look more like {likelier} than months; {UNIT_OPTION}"
        )
    return units


def _likelier_unit(times: list[float]) -> str | None:
    """Few cohorts are followed for over thirty years, or all for under one."""
    whole = all(time == round(time) for time in times)
    if max(times) > (400 if whole else 600) or (len(times) > 2 and median(times) > 240):
        return "days"
    return "years" if len(times) >= 10 and max(times) <= 12 and not whole else None


def _spelling(cell: str) -> list[str]:
    """The ways to read a cell: ``1:DECEASED`` is itself, "deceased" and "1", and 1.0 is "1"."""
    text = re.sub(r"(?<=^\d)[.,]0+$", "", cell.casefold())
    code, colon, word = map(str.strip, text.partition(":"))
    return [text, word, code] if colon else [text]


def _events(
    sheet: SampleSheet, heading: str, sample_ids: Sequence[str], options: ReadOptions
) -> tuple[list[bool | None], list[str]]:
    """Whether each sample had the event, and the values that were read as it."""
    cells = ["" if cell.casefold() in UNKNOWN else cell for cell in sheet.cells(heading)]
    values = sorted(set(cells) - {""})
    if options.event_value is not None:
        meanings = _stated_events(values, str(options.event_value), heading)
    else:
        meanings = {}
        for value in values:
            meaning = _usual_event(value, heading, values)
            if meaning is None:
                raise InputError(
                    f"the event of {some([sample_ids[cells.index(value)]])} must be 1 or 0, yes or "
                    f"no, or dead or alive; or --event-value says which of {some(values, 8)} in "
                    f"column {heading} is the event"
                )
            meanings[value] = meaning
    events = [meanings.get(cell) for cell in cells]
    if options.event_value is None:
        _check_against_vital_status(sheet, heading, events)
    return events, [value for value in values if meanings[value]]


def _stated_events(values: list[str], stated: str, heading: str) -> dict[str, bool]:
    wanted = {_spelling(part.strip())[0] for part in (stated, *stated.split(","))}
    # A DataFrame's True and a file's 1 are the same answer.
    wanted |= {
        code for code in ("true", "false", "1", "0") if CODES[code] in map(CODES.get, wanted)
    }
    meanings = {value: not wanted.isdisjoint(_spelling(value)) for value in values}
    known_word = not wanted.isdisjoint(CODES | WORDS)
    if values and not any(meanings.values()) and (len(values) > 1 or not known_word):
        raise InputError(
            f"column {heading} never holds the --event-value {some([stated])}, "
            f"only {some(values, 8)}"
        )
    return meanings


def _usual_event(value: str, heading: str, values: list[str]) -> bool | None:
    spellings = _spelling(value)
    if word := next((spelling for spelling in spellings if spelling in WORDS), None):
        return WORDS[word]
    if OF_NO_EVENT.search(heading_words(heading)):
        raise InputError(
            f"the heading {heading} says that the column may mark those without the event; "
            f"--event-value says which of {some(values, 8)} is the event"
        )
    return CODES.get(spellings[-1])


def _check_against_vital_status(
    sheet: SampleSheet, heading: str, events: list[bool | None]
) -> None:
    """Refuse if another column says that the events are just the living."""
    for name, cells in sheet.columns.items():
        said = {
            (event, WORDS[word])
            for event, cell in zip(events, cells, strict=True)
            if event is not None and (word := cell.casefold().partition(" ")[0]) in WORDS
        }
        if said == {(True, False), (False, True)}:
            raise InputError(
                f"column {name} says that the samples with an event in column {heading} are the "
                "living; --event-value says which value is the event"
            )
