"""The cells of a sample sheet as labels, dates, outcomes and covariates."""

import datetime
import math
import re
from collections.abc import Sequence
from contextlib import suppress

from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.labels import clean_label
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.sheets.sheet import SampleSheet
from oncodrift.profiles.reading.tables.headings import heading_key
from oncodrift.profiles.reading.tables.numbers import (
    MARKS,
    find_mark,
    is_empty,
    looks_numeric,
    to_number,
)

USUAL_HEADINGS = {
    "label": ("label", r"(.*_)?subtype|class|pam50(_call)?"),
    "source": ("source",),
    "patient": ("patient_?id",),
    "run": ("run",),
    "date": ("date",),
    "time": ("time", r"(time|os)_(days|weeks|months|years)"),
    "event": ("event", "os_status"),
}
MONTHS_IN = {"day": 1 / 30.4375, "week": 7 / 30.4375, "month": 1.0, "year": 12.0}
LONGEST_MONTHS = 1200
EVENTS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "event", "dead", "deceased", "died"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "censored", "alive", "living"), False),
}
DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)


def describe_samples(
    sheet: SampleSheet, sample_ids: Sequence[str], source: str, options: ReadOptions
) -> tuple[list[Sample], list[str]]:
    """``sheet`` has a row for each sample, in order. Also returns notes for the user."""
    names, notes = _find_columns(sheet, options)
    cells = {name: _blanked(column) for name, column in sheet.columns.items()}
    blank = [""] * len(sample_ids)
    given = {part: cells[names[part]] if part in names else blank for part in USUAL_HEADINGS}
    try:
        dates = _dates(given["date"], options.date_format)
        times = _months(given["time"], sample_ids, names.get("time", ""), options)
        events = [_event(*pair) for pair in zip(given["event"], sample_ids, strict=True)]
    except InputError as error:
        raise InputError(f"{sheet.origin}: {error}") from None
    others = {n: _covariate(c, options) for n, c in cells.items() if n not in names.values()}
    samples, halves, negative = [], [], []
    for row, sample_id in enumerate(sample_ids):
        time, event = times[row], events[row]
        if (time is None) != (event is None):
            time = event = None
            halves.append(sample_id)
        elif time is not None and time < 0:
            time = event = None
            negative.append(sample_id)
        lab = options.source or given["source"][row] or source
        samples.append(
            Sample(
                options.id_prefix.replace("{source}", lab) + sample_id,
                lab,
                clean_label(given["label"][row]),
                given["patient"][row] or None,
                given["run"][row] or None,
                dates[row],
                time,
                event,
                {name: column[row] for name, column in others.items() if column[row] != ""},
            )
        )
    if halves:
        notes.append(
            counted("samples with only one of time and event, left without outcome", halves)
        )
    if negative:
        notes.append(counted("samples with a negative time, left without outcome", negative))
    return samples, notes


def _blanked(cells: list[str]) -> list[str]:
    """A dash is an empty cell, except in a column that also has a plus."""
    dash = "" if "+" in cells else "-"
    return ["" if is_empty(cell) or cell == dash else cell for cell in cells]


def _find_columns(sheet: SampleSheet, options: ReadOptions) -> tuple[dict[str, str], list[str]]:
    names, notes = {}, []
    for part, patterns in USUAL_HEADINGS.items():
        if chosen := options.sheet_columns()[part]:
            names[part] = sheet.find(chosen)
            continue
        for pattern in patterns:
            found = [name for name in sheet.columns if re.fullmatch(pattern, heading_key(name))]
            if len(found) == 1:
                names[part] = found[0]
                notes += [f"{part} read from column {found[0]}"] if pattern != patterns[0] else []
                break
    if sheet.columns and "label" not in names:
        notes.append(f"no labels; --label-column can choose from {some(sheet.columns, 12)}")
    for part, other in (("time", "event"), ("event", "time")):
        if part in names and other not in names:
            notes.append(f"no outcomes: column {names.pop(part)} needs --{other}-column")
    return names, notes


def _mark(cells: list[str], options: ReadOptions) -> str | None:
    numbers = "\n".join(filter(looks_numeric, cells))
    return MARKS[options.decimal] or find_mark(numbers, ",")


def _months(
    cells: list[str], sample_ids: Sequence[str], heading: str, options: ReadOptions
) -> list[float | None]:
    said = options.time_unit or heading.casefold()
    unit = next((unit for unit in MONTHS_IN if unit in said), "month")
    mark = _mark(cells, options)
    months: list[float | None] = []
    for cell, sample_id in zip(cells, sample_ids, strict=True):
        time = to_number(cell, mark)
        if time is None:
            raise InputError(f"the time of {some([sample_id])} is not a number")
        if time * MONTHS_IN[unit] > LONGEST_MONTHS:
            raise InputError(
                f"read as {unit}s, the time of {some([sample_id])} is over a century; "
                "give --time-unit days, weeks, months or years"
            )
        months.append(time * MONTHS_IN[unit] if cell else None)
    return months


def _event(cell: str, sample_id: str) -> bool | None:
    word = re.sub(r"(?<=^[01])([.,]0+|\s*:.*)$", "", cell.casefold())
    if cell and word not in EVENTS:
        raise InputError(
            f"the event of {some([sample_id])} must be 1 or 0, true or false, yes or no, "
            "or 1:DECEASED or 0:LIVING"
        )
    return EVENTS.get(word)


def _dates(cells: list[str], chosen: str | None) -> list[datetime.date | None]:
    """One format must fit the whole column, and no other may read it differently."""
    days = {
        cell: cell if chosen else re.sub(r"[ T]\d\d?:\d\d.*", "", cell) for cell in cells if cell
    }
    readings = []
    for layout in [chosen] if chosen else DATE_FORMATS:
        with suppress(ValueError):
            dates = {c: datetime.datetime.strptime(day, layout).date() for c, day in days.items()}
            readings += [dates] if dates not in readings else []
    if len(readings) != 1:
        problem = "can be read day first or month first" if readings else "fit no one known format"
        raise InputError(
            f"the dates {problem}; write them as YYYY-MM-DD or give --date-format, such as %d/%m/%Y"
        )
    return [readings[0].get(cell) for cell in cells]


def _covariate(cells: list[str], options: ReadOptions) -> list[float | str]:
    """Numbers become floats, except codes with a leading zero and numbers of unclear form."""
    try:
        mark = _mark(cells, options)
    except InputError:
        return list(cells)
    values: dict[str, float | str] = {}
    for cell in set(cells):
        number = None if re.match(r"0\d", cell) else to_number(cell, mark)
        values[cell] = number if number is not None and math.isfinite(number) else cell
    return [values[cell] for cell in cells]
