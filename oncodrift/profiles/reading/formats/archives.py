"""What GEO, the Broad's GCT and cBioPortal publish."""

from collections.abc import Iterable
from itertools import islice, takewhile
from pathlib import Path

from oncodrift.errors import InputError
from oncodrift.profiles.genes import Kind, known
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.formats.matrix import Matrix
from oncodrift.profiles.reading.tables.cells import split_cells
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.headings import heading_key
from oncodrift.profiles.reading.tables.lines import read_lines

GEO_FIELDS = ("geo_accession", "title", "description", "source_name_ch1")


def archive_matrix(grid: Grid) -> Matrix | None:
    """None if the grid is from no archive."""
    marks = [row[0].lower() for row in grid.comments]
    if "!series_matrix_table_begin" in marks:
        if "!series_matrix_table_end" not in marks:
            raise InputError(
                "it is cut short: a GEO series matrix ends in !series_matrix_table_end"
            )
        return _geo(grid)
    if marks[:1] in (["#1.2"], ["#1.3"]):
        return _gct(grid)
    if heading_key(grid.corner) == "hugo_symbol":
        return _cbioportal(grid)
    return None


def _geo(grid: Grid) -> Matrix:
    about = [row for row in grid.comments if len(row) > len(grid.columns)]
    platform = next((row[1] for row in about if row[0].lower() == "!sample_platform_id"), "probe")
    sheet = _geo_columns(about, len(grid.columns), ("title",))
    return Matrix(
        "GEO series matrix", grid.ids, grid.columns, grid.values.T, platform=platform, sheet=sheet
    )


def geo_sheet(path: Path) -> dict[str, list[str]] | None:
    """What a GEO series matrix says about its samples, or None if the file is not one."""
    lines = (line.strip() for line in read_lines(path))
    rows = []
    for line in takewhile(lambda line: line.lstrip('"')[:1] in ("!", ""), lines):
        if line.lstrip('"').lower().startswith("!sample_"):
            rows.append(split_cells(line, "\t" if "\t" in line else ","))
            limits.check_sheet(len(rows), len(rows) * len(rows[0]))
    return _geo_columns(rows, max(map(len, rows)) - 1, GEO_FIELDS) if rows else None


def is_empty_series(path: Path) -> bool:
    """Whether a series matrix has no values, like those of RNA-seq, whose counts come apart."""
    table = (line for line in read_lines(path) if line.strip() and not line.startswith("!"))
    return len(list(islice(table, 2))) < 2


def _geo_columns(rows: list[list[str]], count: int, fields: Iterable[str]) -> dict[str, list[str]]:
    """The wanted fields, and each characteristic, such as ``subtype: Basal``, as a column."""
    sheet: dict[str, list[str]] = {}
    channels: dict[str, dict[str, list[str]]] = {}
    for mark, *cells in rows:
        field, cells = mark.lower().removeprefix("!sample_"), (cells + [""] * count)[:count]
        if field in fields:
            sheet[_unused(field, list(sheet))] = cells
        if not field.startswith("characteristics"):
            continue
        # A sample that lacks one characteristic has its later ones in other rows.
        for position, cell in enumerate(cells):
            name, colon, value = map(str.strip, cell.partition(":"))
            if colon:
                columns = channels.setdefault(field.rpartition("_")[2], {})
                taken = [other for other, values in columns.items() if values[position]]
                columns.setdefault(_unused(name, taken), [""] * count)[position] = value
    for channel, columns in channels.items():
        for name, cells in columns.items():
            sheet[_channel_heading(name, channel, channels)] = cells
    return sheet


def _unused(name: str, taken: list[str]) -> str:
    """The name, with a number if it is taken."""
    names = [name, *(f"{name}_{number}" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name not in taken)


def _channel_heading(name: str, channel: str, channels: dict[str, dict[str, list[str]]]) -> str:
    """Where both channels have a characteristic, the plain name is not the common reference's."""
    having = {other: columns[name] for other, columns in channels.items() if name in columns}
    varying = [other for other, cells in having.items() if len(set(filter(None, cells))) > 1]
    alike = all(cells == having[channel] for cells in having.values())
    return name if alike or varying == [channel] else f"{name}_{channel}"


def _gct(grid: Grid) -> Matrix:
    _, sizes, _, *about_samples = grid.comments
    if tuple(map(int, sizes[:2])) != grid.values.shape:
        rows, columns = grid.values.shape
        raise InputError(
            f"its second line promises {sizes[0]} genes and {sizes[1]} samples, "
            f"but it has {rows} and {columns}"
        )
    first, count = int(([*sizes, ""])[2] or 1) + 1, len(grid.columns)
    sheet = {row[0]: (row[first:] + [""] * count)[:count] for row in about_samples}
    return Matrix("GCT", grid.ids, grid.columns, grid.values.T, sheet=sheet)


def _cbioportal(grid: Grid) -> Matrix:
    """Symbols in these files are often old or empty, and the Entrez id then names the gene."""
    numbers = grid.text_under("entrez_gene_id") or grid.ids
    symbols, entrez = known(Kind.SYMBOL), known(Kind.ENTREZ)
    ids = [
        number if symbol.upper() not in symbols and number in entrez else symbol
        for symbol, number in zip(grid.ids, numbers, strict=True)
    ]
    return Matrix("cBioPortal", ids, grid.columns, grid.values.T)
