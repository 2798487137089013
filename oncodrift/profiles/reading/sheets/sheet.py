"""A sample sheet as columns of text, from a table or a GEO series matrix."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.genes import is_numbering
from oncodrift.profiles.reading.file_errors import naming_file
from oncodrift.profiles.reading.formats.archives import geo_sheet
from oncodrift.profiles.reading.options import DEFAULTS, ReadOptions
from oncodrift.profiles.reading.tables.cells import trimmed
from oncodrift.profiles.reading.tables.columns import dropped_columns, find_column
from oncodrift.profiles.reading.tables.headings import heading_key, names_an_id
from oncodrift.profiles.reading.tables.lines import PARQUET, read_rows
from oncodrift.profiles.reading.tables.numbers import is_empty

Columns = dict[str, list[str]]

UNKNOWN = ("unknown", "not reported", "not available", "[discrepancy]")
"""No time and no event, though as a label or covariate these are kept."""


@dataclass(frozen=True, slots=True)
class SampleSheet:
    """A table about samples, with every cell as text. ``origin`` names it in messages."""

    origin: str
    columns: Columns
    conflicts: dict[str, str] = field(default_factory=dict)
    """The columns in which several rows of one id differ, each with such an id."""
    dropped: tuple[str, ...] = ()

    @classmethod
    def of(cls, origin: str, columns: Columns, options: ReadOptions) -> "SampleSheet":
        """A sheet without the columns that the user drops."""
        names = list(columns)
        dropped = tuple(names[at] for at in dropped_columns(names, options.dropped()))
        if names and len(dropped) == len(names):
            raise InputError(f"--drop-column leaves no column of {origin}")
        return cls(origin, {n: c for n, c in columns.items() if n not in dropped}, {}, dropped)

    def has(self, heading: str) -> bool:
        return find_column(list(self.columns), heading, by_number=False) is not None

    def find(self, heading: str) -> str:
        """The column that the user means."""
        names = list(self.columns)
        position = find_column(names, heading, by_number=False)
        if position is None:
            raise InputError(f"{self.origin} has no column {heading}; it has {some(names, 30)}")
        return names[position]

    def usual(self, patterns: Sequence[str]) -> str | None:
        """The only column that fits a pattern. The patterns are tried in order."""
        for pattern in patterns:
            found = [name for name in self.columns if re.fullmatch(pattern, heading_key(name))]
            if len(found) == 1:
                return found[0]
        return None

    def cells(self, heading: str) -> list[str]:
        """A column with "" for each empty cell. A dash is one, unless the column has a plus."""
        cells = self.columns[heading]
        dash = "" if "+" in cells else "-"
        return ["" if is_empty(cell) or cell == dash else cell for cell in cells]

    def check_agreement(self, heading: str) -> None:
        if heading in self.conflicts:
            raise InputError(
                f"duplicate sample id: {some([self.conflicts[heading]])}, whose rows differ in "
                f"column {heading}; keep one row, or choose other ids with --sample-column"
            )


def is_row_numbers(cells: list[str]) -> bool:
    """Whether cells only count from 0 or 1, in any order. A total or a remark may follow."""
    numbers = [match[1] for cell in cells if (match := re.fullmatch(r"(0|[1-9]\d*)(\.0)?", cell))]
    if len(numbers) < max(2, len(cells) - 2) or len(set(numbers)) < len(numbers):
        return False
    return is_numbering(numbers) or sorted(numbers) in (["0", "1"], ["1", "2"])


def read_columns(path: Path, options: ReadOptions) -> Columns:
    """A sheet's cells as text, under their headings."""
    with naming_file(path):
        from_geo = None if path.suffix.lower() in PARQUET else geo_sheet(path)
        return from_geo or _columns(read_rows(path), options)


def read_sheet(path: Path, options: ReadOptions) -> SampleSheet:
    columns = read_columns(path, options)
    patients = path.with_name("data_clinical_patient.txt")
    if path.name == "data_clinical_sample.txt" and "PATIENT_ID" in columns and patients.exists():
        # cBioPortal keeps outcomes in a second sheet, by patient.
        about = read_sheet(patients, DEFAULTS).columns
        rows = {patient: row for row, patient in enumerate(about.get("PATIENT_ID", []))}
        columns = _pick(about, [rows.get(patient) for patient in columns["PATIENT_ID"]]) | columns
    return SampleSheet.of(str(path), columns, options)


def _columns(rows: list[list[str]], options: ReadOptions) -> Columns:
    header, *body = rows[_find_header(rows, options) :]
    body = [row for row in body if len(trimmed(row)) > 1 or not row[0].startswith("#")]
    if not body:
        raise InputError("it has a header and no rows")
    header = _with_unnamed_column(header, body)
    for row in body:
        if len(trimmed(row)) > len(header):
            raise InputError(f"the row of {some(row[:1])} has more cells than the header")
    headings = [heading.lstrip("#") or f"column {at + 1}" for at, heading in enumerate(header)]
    if repeated := [key for key, n in Counter(map(str.casefold, headings)).items() if n > 1]:
        raise InputError(f"two columns are called {some(repeated)}")
    return {
        name: [row[at] if at < len(row) else "" for row in body] for at, name in enumerate(headings)
    }


def _with_unnamed_column(header: list[str], body: list[list[str]]) -> list[str]:
    """A header that is one cell short is R's, which has none for the row names that come first."""
    named = trimmed(header)
    if any(len(row) <= len(named) for row in body):
        return named
    last = [row[len(named)] for row in body]
    if len(header) > len(named) and is_row_numbers(last):
        return [*named, ""]
    starts_with_ids = "sample_id" in named[:1] and not body[0][0].isdigit()
    return ["", *named] if any(last) and not starts_with_ids else named


def _find_header(rows: list[list[str]], options: ReadOptions) -> int:
    """The first row that names a known column, or else the first that is no title or remark."""
    known = {"sample_id", "label", *map(heading_key, options.sheet_headings())}
    top = list(enumerate(rows[:50]))
    plain = [(at, row) for at, row in top if not row[0].startswith("#")]
    named = [at for at, row in plain + top if known.intersection(map(heading_key, row))]
    wide = [at for at, row in plain if len(trimmed(row)) > 1]
    # A row that only groups the columns has gaps, and the headings stand below it.
    if len(wide) > 2 and "" in rows[wide[0]][1:] and any(map(names_an_id, rows[wide[1]])):
        wide = wide if any(map(names_an_id, rows[wide[0]])) else wide[1:]
    return (named or wide or [0])[0]


def _pick(columns: Columns, rows: Sequence[int | None]) -> Columns:
    return {
        name: ["" if row is None else cells[row] for row in rows] for name, cells in columns.items()
    }
