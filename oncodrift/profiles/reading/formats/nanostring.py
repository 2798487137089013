"""NanoString's RCC files, and any table with its classes of probes."""

from dataclasses import replace
from pathlib import Path

from oncodrift.errors import InputError
from oncodrift.phrases import counted
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.options import ReadOptions
from oncodrift.profiles.reading.tables.cells import find_delimiter, split_cells
from oncodrift.profiles.reading.tables.delimited import parse_table
from oncodrift.profiles.reading.tables.grid import Grid
from oncodrift.profiles.reading.tables.lines import read_lines

GENE_CLASSES = ("endogenous", "housekeeping", "invariant")


def is_rcc(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".rcc")


def read_rcc(path: Path, options: ReadOptions) -> Grid:
    """The section of counts. The id that was typed into the instrument describes its column."""
    lines: list[str] = []
    for line in read_lines(path):
        lines.append(line)
        limits.check_sheet(len(lines), 0)
    tags = [line.strip(' \t,;"').lower() for line in lines]
    if "<code_summary>" not in tags or "</code_summary>" not in tags:
        raise InputError("it is cut short or no RCC file: it has no whole <Code_Summary> section")
    start, end = tags.index("<code_summary>") + 1, tags.index("</code_summary>")
    # Empty lines stand for the other sections, so that a message gives the right line.
    grid = parse_table(iter([""] * start + lines[start:end]), options)
    about = {}
    if "<sample_attributes>" in tags:
        delimiter = find_delimiter(lines[start:end][:20])
        rows = (split_cells(line, delimiter) for line in lines[tags.index("<sample_attributes>") :])
        sample = next((row[1] for row in rows if row[:1] == ["ID"] and row[1:]), "")
        about["rcc_id"] = [sample] * len(grid.columns)
    return replace(grid, container="NanoString RCC", about_columns=about)


def is_nanostring(grid: Grid) -> bool:
    return any(name.startswith(GENE_CLASSES) for name in _classes(grid))


def _classes(grid: Grid) -> list[str]:
    return [cell.lower() for cell in grid.text_under("codeclass", "code_class") or ()]


def without_controls(grid: Grid) -> Grid:
    """The rows of genes. The others count spiked-in controls and background."""
    classes = _classes(grid)
    if "endogenous1s" in classes:
        raise InputError(
            "it is a PlexSet lane, which holds eight samples and needs their calibration; "
            "export the counts from nSolver as a table"
        )
    kept = [row for row, name in enumerate(classes) if name.startswith(GENE_CLASSES)]
    controls = [grid.ids[row] for row in sorted(set(range(len(classes))) - set(kept))]
    notes = [counted("control probes, left out", controls)] if controls else []
    return replace(
        grid,
        ids=[grid.ids[row] for row in kept],
        values=grid.values[kept],
        text={name: [column[row] for row in kept] for name, column in grid.text.items()},
        notes=(*grid.notes, *notes),
    )
