"""A sample sheet: its columns, and which of its rows belongs to which sample."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.reading.file_errors import naming_file
from oncodrift.profiles.reading.file_names import sample_name
from oncodrift.profiles.reading.formats.matrix import check_sample_ids
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.cells import trimmed
from oncodrift.profiles.reading.tables.headings import SAMPLE_HEADING, heading_key
from oncodrift.profiles.reading.tables.lines import read_rows

Columns = dict[str, list[str]]

# Ways to spell one id, the strictest first. Case and punctuation go because R's data frames
# rewrite them, but 007 is never 7.
SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda given: re.sub(r"^x(?=\d)", "", heading_key(sample_name(given))),
)
TCGA_LENGTHS = (25, 20, 19, 16, 15, 12)
TCGA_BARCODE = re.compile(r"tcga_\w\w_\w{4}")


@dataclass(frozen=True, slots=True)
class SampleSheet:
    origin: str
    columns: Columns

    def find(self, heading: str) -> str:
        """The column that the user means."""
        keys = {heading_key(name): name for name in self.columns}
        if heading in self.columns or heading_key(heading) in keys:
            return heading if heading in self.columns else keys[heading_key(heading)]
        raise InputError(f"{self.origin} has no column {heading}; it has {some(self.columns, 30)}")

    def id_columns(self, options: ReadOptions) -> list[str]:
        """The columns that may hold the sample ids, the likeliest first."""
        if options.sample_column:
            return [self.find(options.sample_column)]
        exact = [name for name in self.columns if heading_key(name) == "sample_id"]
        named = [name for name in self.columns if SAMPLE_HEADING.fullmatch(heading_key(name))]
        words = [n for n, cells in self.columns.items() if not "".join(cells[:20]).isdigit()]
        files = [name for name in self.columns if heading_key(name) == "file_name"]
        return list(
            dict.fromkeys([*exact, *files] if exact else [*named, next(iter(self.columns)), *words])
        )


def read_sheet(path: Path, options: ReadOptions) -> SampleSheet:
    with naming_file(path):
        columns = _columns(read_rows(path), options)
    patients = path.with_name("data_clinical_patient.txt")
    if path.name == "data_clinical_sample.txt" and "PATIENT_ID" in columns and patients.exists():
        # cBioPortal keeps outcomes in a second sheet, by patient.
        about = read_sheet(patients, ReadOptions()).columns
        rows = {patient: row for row, patient in enumerate(about.get("PATIENT_ID", []))}
        columns = _pick(about, [rows.get(patient) for patient in columns["PATIENT_ID"]]) | columns
    return SampleSheet(str(path), columns)


def _columns(rows: list[list[str]], options: ReadOptions) -> Columns:
    header, *body = rows[_find_header(rows, options) :]
    body = [row for row in body if len(trimmed(row)) > 1 or not row[0].startswith("#")]
    if not body:
        raise InputError("it has a header and no rows")
    header = trimmed(header)
    if all(len(row) > len(header) for row in body) and any(row[len(header)] for row in body):
        header = header if "sample_id" in header[:1] and not body[0][0].isdigit() else ["", *header]
    for row in body:
        if len(trimmed(row)) > len(header):
            raise InputError(f"the row of {some(row[:1])} has more cells than the header")
    headings = [heading.lstrip("#") or f"column {at + 1}" for at, heading in enumerate(header)]
    if repeated := [key for key, n in Counter(map(str.casefold, headings)).items() if n > 1]:
        raise InputError(f"two columns are called {some(repeated)}")
    return {
        name: [row[at] if at < len(row) else "" for row in body] for at, name in enumerate(headings)
    }


def _find_header(rows: list[list[str]], options: ReadOptions) -> int:
    """The first row that names a known column, or else the first that is no title or remark."""
    known = {"sample_id", "label", *(heading_key(n) for n in options.sheet_columns().values() if n)}
    top = list(enumerate(rows[:50]))
    plain = [(at, row) for at, row in top if not row[0].startswith("#")]
    named = [at for at, row in plain + top if known.intersection(map(heading_key, row))]
    wide = [at for at, row in plain if len(trimmed(row)) > 1]
    return (named or wide or [0])[0]


def _pick(columns: Columns, rows: Sequence[int | None]) -> Columns:
    return {
        name: ["" if row is None else cells[row] for row in rows] for name, cells in columns.items()
    }


def _match(sample_ids: Sequence[str], listed: list[str]) -> list[int | None]:
    """Each sample's row. A looser spelling counts only where it is unique on both sides."""
    rows: list[int | None] = [None] * len(sample_ids)
    for spell in SPELLINGS:
        if None not in rows:
            break
        ours, theirs = list(map(spell, sample_ids)), list(map(spell, listed))
        counts = Counter(ours) + Counter(theirs)
        found = {key: row for row, key in enumerate(theirs) if key and counts[key] == 2}
        rows = [found.get(key) if row is None else row for key, row in zip(ours, rows, strict=True)]
    # A TCGA barcode starts with those of its patient, its sample, its vial and so on.
    barcodes = {heading_key(given): row for row, given in enumerate(listed)}
    for at, key in enumerate(map(heading_key, sample_ids)):
        if rows[at] is None and TCGA_BARCODE.match(key):
            starts = (key[:length] for length in TCGA_LENGTHS)
            rows[at] = next((barcodes[start] for start in starts if start in barcodes), None)
    return rows


def rows_for(
    sheet: SampleSheet, sample_ids: Sequence[str], options: ReadOptions
) -> tuple[SampleSheet, list[str]]:
    """The sheet in the order of the samples and without its id column, and what did not match."""
    names = sheet.id_columns(options)
    ours = set(sample_ids)
    name = max(names, key=lambda name: len(ours.intersection(sheet.columns[name])))
    if ours.isdisjoint(sheet.columns[name]):
        name = max(names, key=lambda name: -_match(sample_ids, sheet.columns[name]).count(None))
    listed = sheet.columns[name]
    with naming_file(Path(sheet.origin)):
        check_sample_ids([given for given in listed if given])
    rows = _match(sample_ids, listed)
    if rows.count(None) == len(rows):
        raise InputError(
            f"{sheet.origin} matches no sample: its column {name} has {some(listed)}, and the "
            f"samples are {some(sample_ids)}; --sample-column chooses another column"
        )
    notes = []
    if lacking := [given for given, row in zip(sample_ids, rows, strict=True) if row is None]:
        notes.append(counted("samples without a row in the sheet, left unlabelled", lacking))
    matched = set(rows)
    if spare := [given for row, given in enumerate(listed) if row not in matched]:
        notes.append(counted("rows of the sheet without a sample", spare))
    kept = {n: c for n, c in sheet.columns.items() if n != name or heading_key(n) == "patient_id"}
    return SampleSheet(sheet.origin, _pick(kept, rows)), notes
