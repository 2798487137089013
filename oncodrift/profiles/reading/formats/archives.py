"""What GEO, the Broad's GCT and cBioPortal publish."""

from oncodrift.errors import InputError
from oncodrift.profiles.genes import Kind, known
from oncodrift.profiles.reading.formats.matrix import Matrix
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.headings import heading_key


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
    count = len(grid.columns)
    about = [(row[0].lower(), row[1 : count + 1]) for row in grid.comments if len(row) > count]
    sheet: dict[str, list[str]] = {}
    for mark, cells in about:
        if mark == "!sample_title":
            sheet["title"] = cells
        if mark.startswith("!sample_characteristics"):
            # A sample that lacks one characteristic has its later ones in other rows.
            for position, cell in enumerate(cells):
                name, colon, value = cell.partition(":")
                if colon:
                    sheet.setdefault(name.strip(), [""] * count)[position] = value.strip()
    platform = next((cells[0] for mark, cells in about if mark == "!sample_platform_id"), "probe")
    return Matrix(
        "GEO series matrix", grid.ids, grid.columns, grid.values.T, platform=platform, sheet=sheet
    )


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
