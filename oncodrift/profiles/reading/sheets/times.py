"""The follow-up times of a sample sheet, and their unit."""

import re
from collections.abc import Sequence
from statistics import median

from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.sheets.sheet import UNKNOWN, SampleSheet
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


def read_times(
    sheet: SampleSheet, heading: str, sample_ids: Sequence[str], options: ReadOptions
) -> list[float | None]:
    """A column's times in its own unit."""
    cells = sheet.cells(heading)
    # Among whole days, 1.071 may well be over a thousand.
    in_days = (options.time_unit or unit_in_heading(heading)) == "days"
    mark = column_mark(cells, options.decimal, mostly_whole=in_days)
    times: list[float | None] = []
    for cell, sample_id in zip(cells, sample_ids, strict=True):
        known = bool(cell) and cell.casefold() not in UNKNOWN
        time = to_number(cell, mark) if known else None
        if known and time is None:
            raise InputError(f"the time of {some([sample_id])} is not a number")
        times.append(time)
    return times


def unit_in_heading(heading: str) -> str | None:
    """The unit that a heading states. That of "5 year survival" is no such statement."""
    key = re.sub(r"\d+_?(years?|yrs?|y|months?)(?![a-z])", "", heading_words(heading))
    found = [unit for unit, pattern in UNIT_WORDS.items() if re.search(pattern, key)]
    return found[0] if len(found) == 1 else None


def find_units(
    names: list[str],
    numbers: dict[str, list[float | None]],
    sample_ids: Sequence[str],
    options: ReadOptions,
) -> dict[str, str]:
    """The unit of each column: the option's, or else its heading's, or else months if that fits."""
    shared = next(filter(None, map(unit_in_heading, names)), None)
    units = {
        name: options.time_unit or unit_in_heading(name) or shared or "months" for name in names
    }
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
