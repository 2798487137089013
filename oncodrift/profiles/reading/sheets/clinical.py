"""The cells of a sample sheet as labels, dates, outcomes and covariates."""

import datetime
import math
import re
from collections.abc import Sequence
from contextlib import suppress

from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.cohort import Sample
from oncodrift.profiles.labels import control_name, label_key
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.sheets.matching import JoinedSheet
from oncodrift.profiles.reading.sheets.outcomes import read_outcomes
from oncodrift.profiles.reading.sheets.sheet import SampleSheet
from oncodrift.profiles.reading.sheets.tcga import Barcode, apply_barcodes, read_barcode
from oncodrift.profiles.reading.tables.headings import heading_key
from oncodrift.profiles.reading.tables.numbers import column_mark, to_number

USUAL_HEADINGS = {
    "label": ("label", r"(.*_)?subtype|class|pam50(_call)?"),
    "source": ("source",),
    "patient": ("patient_?id",),
    "run": ("run",),
    "control": ("control",),
    "date": ("date",),
}
OWN_BARCODE = r"sample(_id|_barcode|_submitter_id)?|barcode"
DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)


def describe_samples(
    joined: JoinedSheet, sample_ids: Sequence[str], source: str, options: ReadOptions
) -> tuple[list[Sample], str | None, list[str]]:
    """The samples, how their outcomes were read if they have any, and notes for the user."""
    sheet = joined.sheet
    names, notes = _find_columns(sheet, options)
    blank = [""] * len(sample_ids)
    given = {part: sheet.cells(names[part]) if part in names else blank for part in USUAL_HEADINGS}
    typed = sheet.columns[names["label"]] if "label" in names else blank
    try:
        for name in names.values():
            sheet.check_agreement(name)
        dates = _dates(given["date"], options.date_format)
    except InputError as error:
        raise InputError(f"{sheet.origin}: {error}") from None
    outcomes = read_outcomes(sheet, sample_ids, options)
    others = [name for name in sheet.columns if name not in (*names.values(), *outcomes.columns)]
    if others and "label" not in names:
        notes.append(f"no labels; --label-column can choose from {some(others, 12)}")
    covariates = {name: _covariate(sheet.cells(name), options) for name in others}
    if differing := [name for name in others if name in sheet.conflicts]:
        notes.append(
            counted("columns that differ between the rows of a sample, there empty", differing)
        )
    samples = []
    for row, sample_id in enumerate(sample_ids):
        lab = options.source or given["source"][row] or source
        time, event = outcomes.pairs[row] or (None, None)
        samples.append(
            Sample(
                options.id_prefix.replace("{source}", lab) + sample_id,
                lab,
                _label(given["label"][row], typed[row], options),
                given["patient"][row] or None,
                given["run"][row] or None,
                dates[row],
                time,
                event,
                {name: column[row] for name, column in covariates.items() if column[row] != ""},
                control=control_name(given["control"][row]),
            )
        )
    by_patient = [
        key is not None and key.whole == key.patient for key in map(read_barcode, joined.keys)
    ]
    samples, about_normals = apply_barcodes(samples, _barcodes(joined, sample_ids), by_patient)
    return samples, outcomes.meaning, [*notes, *outcomes.notes, *about_normals]


def _label(cell: str, typed: str, options: ReadOptions) -> str | None:
    """A word such as None is an empty cell, unless the model has a class of that name."""
    claimed = (
        options.model_classes and label_key(typed, options.model_classes) and not label_key(typed)
    )
    return " ".join((typed if claimed else cell).split()) or None


def _barcodes(joined: JoinedSheet, sample_ids: Sequence[str]) -> list[Barcode | None]:
    """Each sample's TCGA barcode: its id or, where that is a file's, what the sheet has for it."""
    sheet = joined.sheet
    names = [n for n in sheet.columns if re.fullmatch(OWN_BARCODE, heading_key(n))]
    columns = [sample_ids, *(sheet.columns[name] for name in sorted(names)), joined.keys]
    return [next(filter(None, map(read_barcode, row)), None) for row in zip(*columns, strict=True)]


def _find_columns(sheet: SampleSheet, options: ReadOptions) -> tuple[dict[str, str], list[str]]:
    names, notes = {}, []
    for part, patterns in USUAL_HEADINGS.items():
        if chosen := options.sheet_columns()[part]:
            names[part] = sheet.find(chosen)
        elif found := sheet.usual(patterns):
            names[part] = found
            if not re.fullmatch(patterns[0], heading_key(found)):
                notes.append(f"{part} read from column {found}")
    return names, notes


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
        mark = column_mark(cells, options.decimal)
    except InputError:
        return list(cells)
    values: dict[str, float | str] = {}
    for cell in set(cells):
        number = None if re.match(r"0\d", cell) else to_number(cell, mark)
        values[cell] = number if number is not None and math.isfinite(number) else cell
    return [values[cell] for cell in cells]
