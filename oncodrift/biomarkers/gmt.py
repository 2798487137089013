"""Reading gene sets from a GMT file."""

from pathlib import Path

from oncodrift.errors import InputError


def read_gmt(path: Path) -> dict[str, list[str]]:
    """The gene sets of a GMT file, whose lines hold a name, a description and genes by tabs."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save the GMT file as that") from error
    sets: dict[str, list[str]] = {}
    for line in lines:
        name, *cells = (cell.strip().strip('"') for cell in line.split("\t"))
        if genes := [gene for gene in cells[1:] if gene]:
            sets.setdefault(name, []).extend(genes)
    if not sets:
        raise InputError(f"{path} has no line with a name, a description and genes between tabs")
    return sets
