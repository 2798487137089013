"""Which row of a sample sheet belongs to which sample."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from oncodrift.errors import InputError
from oncodrift.phrases import counted, some
from oncodrift.profiles.reading.file_names import sample_name
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.sheets.sheet import SampleSheet, is_row_numbers
from oncodrift.profiles.reading.sheets.tcga import read_barcode
from oncodrift.profiles.reading.tables.headings import ROW_NUMBER_HEADING, heading_key, names_an_id
from oncodrift.profiles.reading.tables.non_genes import CLINICAL_WORDS
from oncodrift.profiles.reading.tables.numbers import is_empty

# Ways to spell one id, the strictest first. Case and punctuation go because R's data frames
# rewrite them, but 007 is never 7.
SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda given: re.sub(r"^x(?=\d)", "", heading_key(sample_name(given.removesuffix(".0")))),
)
OF_SAMPLES = re.compile(r"(samples?|specimen|barcode)(_?(id|name|barcode))?")
SMALL_NUMBER = 1000
"""Numbers up to this, or to the sheet's length, match by chance: ages, grades, row numbers."""


@dataclass(frozen=True, slots=True)
class JoinedSheet:
    """A sheet with one row for each sample, in the samples' order."""

    sheet: SampleSheet
    keys: list[str]
    """Each sample's id as the sheet has it, or "" if it has no row."""
    column: str | None = None
    """The heading of those ids, or None if the sheet came with the matrix."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Candidate:
    """A column that holds the ids of some samples."""

    heading: str
    cells: list[str]
    keys: list[str]
    hits: int

    @property
    def is_small_numbers(self) -> bool:
        most = max(SMALL_NUMBER, 2 * len(self.cells))
        keys = (key.removesuffix(".0") for key in self.keys if key)
        return all(len(key) < 10 and key.isdecimal() and int(key) <= most for key in keys)

    @property
    def is_unnamed(self) -> bool:
        return bool(ROW_NUMBER_HEADING.fullmatch(heading_key(self.heading)))

    @property
    def may_be_chance(self) -> bool:
        """Whether these are numbers that nothing marks as ids."""
        if names_an_id(self.heading) or not self.is_small_numbers:
            return False
        return self.hits < len(self.keys) or is_row_numbers(self.cells)

    def disagrees_with(self, other: "_Candidate") -> bool:
        """Whether some sample's row by the other column is not its row by this one."""
        pairs = set(zip(self.cells, other.cells, strict=True))
        return any(
            all(pair) and pair not in pairs for pair in zip(self.keys, other.keys, strict=True)
        )


def listed_ids(sheet: SampleSheet | None, options: ReadOptions) -> set[str]:
    """What the sheet seems to have for sample ids, before the samples are known."""
    if sheet is None:
        return set()
    if options.sample_column:
        return set(sheet.columns[sheet.find(options.sample_column)])
    named = [cells for heading, cells in sheet.columns.items() if names_an_id(heading)]
    unnumbered = (cells for cells in sheet.columns.values() if not is_row_numbers(cells))
    return {cell for cells in named or [next(unnumbered, [])] for cell in cells}


def join_sheet(
    sheet: SampleSheet, sample_ids: list[str], own: dict[str, list[str]], options: ReadOptions
) -> JoinedSheet:
    """Join a sheet to the samples, or refuse if there is doubt which column has their ids.

    If the sheet knows none of the ids, it may know others in ``own``, the matrix's own columns.
    """
    notes: list[str] = []
    chosen = _choose_column(sheet, sample_ids, options)
    for heading, cells in own.items():
        if chosen is None and names_an_id(heading) and not is_row_numbers(cells):
            chosen = _choose_column(sheet, cells, options)
            notes = [f"the sheet was joined through the matrix's column {heading}"]
    if chosen is None:
        named = filter(names_an_id, sheet.columns)
        heading = options.sample_column or next(named, next(iter(sheet.columns)))
        raise InputError(
            f"{sheet.origin} matches no sample: its column {heading} has "
            f"{some(sheet.columns[sheet.find(heading)])}, and the samples are {some(sample_ids)}; "
            "--sample-column chooses another column of the sheet, and --id-column of the matrix"
        )
    if chosen.is_small_numbers and not options.sample_column and not _is_sample_id(chosen.heading):
        notes.append(f"sample ids read from column {chosen.heading}")
    if lacking := [given for given, key in zip(sample_ids, chosen.keys, strict=True) if not key]:
        notes.append(counted("samples without a row in the sheet, left unlabelled", lacking))
    used = set(chosen.keys) - {""}
    if spare := [given for given in dict.fromkeys(chosen.cells) if given not in used]:
        notes.append(counted("rows of the sheet without a sample", spare))
    return JoinedSheet(_in_sample_order(sheet, chosen), chosen.keys, chosen.heading, tuple(notes))


def _is_sample_id(heading: str) -> bool:
    return heading_key(heading) == "sample_id"


def _choose_column(sheet: SampleSheet, ids: list[str], options: ReadOptions) -> _Candidate | None:
    stated = [sheet.find(options.sample_column)] if options.sample_column else []
    documented = _candidates(sheet, stated or list(filter(_is_sample_id, sheet.columns)), ids)
    if stated or (documented and 2 * documented[0].hits >= min(len(ids), len(documented[0].cells))):
        if documented and not stated:
            _check_numbers(sheet, documented[0], ids)
        return documented[0] if documented else None
    headings = [name for name in sheet.columns if _may_hold_ids(sheet, name)]
    if _are_tissue_barcodes(ids):
        # Such a sheet has a row for each tissue, and the patient's id could lead to another's.
        headings = [n for n in headings if _are_tissue_barcodes(sheet.columns[n])] or headings
    found = _candidates(sheet, headings, ids)
    if not found:
        return None
    sure = [candidate for candidate in found if not candidate.may_be_chance]
    if not sure:
        shown = some(candidate.heading for candidate in found)
        raise InputError(
            f"{sheet.origin}: the samples match only numbers that may be row numbers ({shown}); "
            "--sample-column names the column of sample ids"
        )
    most = max(candidate.hits for candidate in sure)

    def preference(candidate: _Candidate) -> tuple[bool, int, bool, bool, str]:
        # A sample's own row says more than its patient's.
        of_samples = OF_SAMPLES.fullmatch(heading_key(candidate.heading)) is not None
        exact = set(candidate.keys) <= set(ids)
        first = of_samples and 2 * candidate.hits > most and not candidate.is_small_numbers
        return first, candidate.hits, exact, names_an_id(candidate.heading), candidate.heading

    best = max(sure, key=preference)
    for other in found:
        ignored = other.may_be_chance and (other.is_unnamed or other.hits < best.hits)
        outranked = preference(best)[0] and not preference(other)[0]
        if not (ignored or outranked) and 2 * other.hits > best.hits and best.disagrees_with(other):
            names = sorted([best.heading, other.heading])
            raise InputError(
                f"{sheet.origin}: both {names[0]} and {names[1]} could hold the sample ids, and "
                "they give the samples different rows; --sample-column names the right one"
            )
    _check_numbers(sheet, best, ids)
    _check_not_a_count(sheet, best)
    return best


def _are_tissue_barcodes(cells: list[str]) -> bool:
    barcodes = [read_barcode(cell) for cell in cells[:50]]
    return all(barcode and barcode.whole != barcode.patient for barcode in barcodes)


def _may_hold_ids(sheet: SampleSheet, heading: str) -> bool:
    """Whether a column could hold ids. Unless it is headed so, it must seldom repeat itself."""
    if names_an_id(heading):
        return True
    cells = [cell for cell in sheet.columns[heading] if not is_empty(cell)]
    if "".join(cells).isdecimal():
        clinical = any(map(CLINICAL_WORDS.fullmatch, heading_key(heading).split("_")))
        return len(set(cells)) == len(cells) and not clinical
    return len(set(cells)) > 0.2 * len(cells) and heading_key(heading) != "label"


def _check_numbers(sheet: SampleSheet, chosen: _Candidate, ids: list[str]) -> None:
    """Numbers that overlap may still be two numberings, such as one from 0 and one from 1."""
    if not chosen.is_small_numbers or chosen.hits == len(ids):
        return
    shifted = len(ids) == len(chosen.cells) and is_row_numbers(ids) and is_row_numbers(chosen.cells)
    few = 2 * chosen.hits < min(len(ids), len(set(chosen.cells)))
    if shifted or (few and not _is_sample_id(chosen.heading)):
        raise InputError(
            f"{sheet.origin}: the numbers in column {chosen.heading} ({some(chosen.cells)}) match "
            f"only {chosen.hits:,} of the samples ({some(ids)}), and may be another numbering; "
            "--sample-column names the column of sample ids, and --id-column that of the matrix"
        )


def _check_not_a_count(sheet: SampleSheet, chosen: _Candidate) -> None:
    """A bare ID from 1 up is likely to count the rows, if another column is headed as their ids."""
    if heading_key(chosen.heading) != "id" or not is_row_numbers(chosen.cells):
        return
    for heading, cells in sheet.columns.items():
        if names_an_id(heading) and cells != chosen.cells and len(set(cells)) == len(cells):
            raise InputError(
                f"{sheet.origin}: the samples match column {chosen.heading}, which may be row "
                f"numbers, and not column {heading}; --sample-column names the column of sample ids"
            )


def _candidates(sheet: SampleSheet, headings: list[str], ids: list[str]) -> list[_Candidate]:
    ours = set(ids)
    # Where some column has every id as it is, the others need not be tried in other spellings.
    exact = any(ours.issubset(sheet.columns[heading]) for heading in headings)
    found = []
    for heading in headings:
        cells = sheet.columns[heading]
        keys = _match(ids, cells, loosely=not exact)
        if hits := len(keys) - keys.count(""):
            found.append(_Candidate(heading, cells, keys, hits))
    return found


def _match(ids: Sequence[str], cells: list[str], loosely: bool) -> list[str]:
    """The cell for each id, or "". A looser spelling must be unique on both sides."""
    listed = [cell for cell in dict.fromkeys(cells) if cell]
    ours = list(dict.fromkeys(ids))
    found: dict[str, str] = {}
    for spell in SPELLINGS if loosely else SPELLINGS[:1]:
        if len(found) < len(ours):
            mine, theirs = list(map(spell, ours)), list(map(spell, listed))
            counts = Counter(mine) + Counter(theirs)
            unique = {
                k: cell for k, cell in zip(theirs, listed, strict=True) if k and counts[k] == 2
            }
            found = {i: unique[k] for i, k in zip(ours, mine, strict=True) if k in unique} | found
    if loosely and len(found) < len(ours):
        found = _match_barcodes(ours, listed) | found
    return [found.get(given, "") for given in ids]


def _match_barcodes(ids: list[str], cells: list[str]) -> dict[str, str]:
    """The cell for each TCGA barcode: its longest start, or else the only one that it starts."""
    ours = {given: barcode for given in ids if (barcode := read_barcode(given))}
    theirs = {barcode: cell for cell in cells if ours and (barcode := read_barcode(cell))}
    whole = {barcode.whole: cell for barcode, cell in theirs.items()}
    longer: dict[str, set[str]] = {}
    for barcode, cell in theirs.items():
        for start in set(barcode.starts()) - {barcode.patient}:
            longer.setdefault(start, set()).add(cell)
    found = {}
    for given, barcode in ours.items():
        finer = list(longer.get(barcode.whole, ()))
        matches = [whole[start] for start in barcode.starts() if start in whole]
        if matches or len(finer) == 1:
            found[given] = (matches or finer)[0]
    return found


def _in_sample_order(sheet: SampleSheet, chosen: _Candidate) -> SampleSheet:
    """Without the ids and row numbers. Several rows of one id, as GDC has, become one."""
    kept = {
        name: cells
        for name, cells in sheet.columns.items()
        if (name != chosen.heading or heading_key(name) == "patient_id")
        and not (ROW_NUMBER_HEADING.fullmatch(heading_key(name)) and is_row_numbers(cells))
    }
    rows: dict[str, list[int]] = {key: [] for key in chosen.keys}
    for row, cell in enumerate(chosen.cells):
        if cell and cell in rows:
            rows[cell].append(row)
    columns, conflicts = {}, {}
    for name, cells in kept.items():
        merged = {key: cells[found[0]] if found else "" for key, found in rows.items()}
        for key, found in rows.items():
            if len(found) > 1:
                filled = sorted({cells[row] for row in found if not is_empty(cells[row])})
                agree = len(set(map(str.casefold, filled))) == 1
                merged[key] = filled[0] if agree else ""
                if filled and not agree:
                    conflicts[name] = key
        columns[name] = [merged[key] for key in chosen.keys]
    return SampleSheet(sheet.origin, columns, conflicts, sheet.dropped)
