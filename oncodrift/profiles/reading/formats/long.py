"""A long table, which has a row for each gene of each sample."""

import re

import numpy as np

from oncodrift.arrays import Ints, Values
from oncodrift.errors import InputError
from oncodrift.phrases import some
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.formats.matrix import Matrix
from oncodrift.profiles.reading.formats.pipelines import choose_measure
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.columns import find_column
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.headings import (
    ANNOTATION,
    GENE_HEADING,
    SAMPLE_HEADING,
    heading_key,
    share_of_genes,
)
from oncodrift.profiles.reading.tables.measures import Measure
from oncodrift.profiles.reading.tables.numbers import number_text

ABOUT_SAMPLES = re.compile(r"(^|_)(sample|specimen|barcode|aliquot)(_?(id|name|no|number))?$")
PARTS_OF_GENES = re.compile(r"exon|transcript|isoform|probe|feature|^tx|^bin|locus|accession")


def long_matrix(grid: Grid, options: ReadOptions) -> Matrix | None:
    """None unless one text column holds genes and another their samples."""
    narrow = len(grid.columns) <= limits.WIDEST_LONG_TABLE
    if not (grid.text and narrow) or share_of_genes(grid.columns) > 0.5:
        return None
    text = {grid.corner: grid.ids} | grid.text
    gene_heading = _gene_heading(text, grid, options)
    if gene_heading is None:
        return None
    genes = text.pop(gene_heading)
    sample_heading = _sample_heading(text, genes, grid, options)
    if sample_heading is None:
        return None
    sample_ids, samples = _numbered(text.pop(sample_heading))
    ids, rows = _numbered(genes)
    first_rows = np.unique(samples, return_index=True)[1]
    column, units = _value_column(grid, first_rows[samples], options)

    # A gene that comes again in a sample gets a column of its own, and is merged as in any file.
    repeats = _earlier_occurrences(samples * len(ids) + rows)
    slots, columns = np.unique(repeats * len(ids) + rows, return_inverse=True)
    limits.check_shape(len(sample_ids), len(slots))
    values = np.full((len(sample_ids), len(slots)), np.nan, np.float32)
    values[samples, columns] = grid.values[:, column]

    sheet, measures = {}, [Measure("", heading) for heading in grid.columns]
    for heading, cells in text.items():
        codes = _numbered(cells)[1]
        if len(ids) > 1 and (codes == codes[first_rows][samples]).all():
            sheet[heading] = [cells[row] for row in first_rows]
    for at, heading in enumerate(grid.columns):
        if (
            at != column
            and measures[at].rank is None
            and _same_as(grid.values[:, at], first_rows[samples])
        ):
            sheet[heading] = list(map(number_text, grid.values[first_rows, at]))
    kind = (
        f"{grid.container} long table of {gene_heading or 'genes'}, {sample_heading or 'samples'} "
        f"and {grid.columns[column] or 'values'}"
    )
    slot_ids = [ids[slot] for slot in (slots % len(ids)).tolist()]
    return Matrix(kind, slot_ids, sample_ids, values, units=units, sheet=sheet)


def _gene_heading(text: dict[str, list[str]], grid: Grid, options: ReadOptions) -> str | None:
    if options.id_column:
        return grid.corner
    headed = (name for name in text if GENE_HEADING.fullmatch(heading_key(name)))
    with_genes = (name for name, cells in text.items() if share_of_genes(cells) > 0.5)
    return next(headed, None) or next(with_genes, None)


def _sample_heading(
    text: dict[str, list[str]], genes: list[str], grid: Grid, options: ReadOptions
) -> str | None:
    """The column that the user or its heading names, or else the one that tells repeats apart."""
    names = list(text)
    stated = options.sample_column
    if stated and (chosen := find_column(names, stated, by_number=False)) is not None:
        return names[chosen]
    keys = {name: heading_key(name) for name in names}
    named = [n for n in names if SAMPLE_HEADING.fullmatch(keys[n]) or ABOUT_SAMPLES.search(keys[n])]
    if not named and len(grid.ids) > len(set(genes)) * 1.5 and _has_one_sample_of_values(grid):
        named = [
            name
            for name in names
            if not PARTS_OF_GENES.search(keys[name])
            and (keys[name] in ("run", "source") or not ANNOTATION.fullmatch(keys[name]))
            and len(set(zip(genes, text[name], strict=True))) > 0.9 * len(genes)
        ]
    counts = {name: len(set(text[name])) for name in named}
    # A patient may have several samples, so the finest column is the one. An id of the row is not.
    grouping = [name for name in named if counts[name] <= max(1, len(genes) / 1.5)]
    heading = max(grouping, key=lambda name: (counts[name], "sample" in keys[name]), default=None)
    if heading is not None and counts[heading] == 1 and not _has_one_sample_of_values(grid):
        return None
    return heading


def _has_one_sample_of_values(grid: Grid) -> bool:
    return len(grid.columns) == 1 or any(Measure("", c).rank is not None for c in grid.columns)


def _value_column(grid: Grid, first_rows: Ints, options: ReadOptions) -> tuple[int, str | None]:
    """The position and units of the values. ``first_rows`` has the first of each row's sample."""
    measures = [Measure("", heading) for heading in grid.columns]
    if known := [measure for measure in measures if measure.rank is not None]:
        heading, units = choose_measure(known, options)
        return grid.columns.index(heading), units
    positions = range(len(grid.columns))
    varying = [at for at in positions if not _same_as(grid.values[:, at], first_rows)]
    if len(varying) > 1:
        raise InputError(
            "it is a long table, with a row for each gene of each sample; --value-column says "
            f"which of {some((grid.columns[at] for at in varying), 8)} holds the expression"
        )
    return (varying or positions)[0], None


def _same_as(values: Values, rows: Ints) -> bool:
    return np.array_equal(values, values[rows], equal_nan=True)


def _numbered(cells: list[str]) -> tuple[list[str], Ints]:
    """The distinct cells in their order, and each cell's position among them."""
    positions = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    return list(positions), np.fromiter(map(positions.__getitem__, cells), np.int64, len(cells))


def _earlier_occurrences(keys: Ints) -> Ints:
    """For each key, how often it came before."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    counts = np.empty_like(keys)
    counts[order] = np.arange(len(keys)) - ordered.searchsorted(ordered)
    return counts
