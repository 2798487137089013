"""A worksheet of Excel or ODS as tab-separated lines."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from oncodrift.errors import InputError
from oncodrift.profiles.reading import limits
from oncodrift.profiles.reading.tables.cells import cell_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def worksheet_lines(path: Path, name: str | None) -> Iterator[str]:
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    size = path.stat().st_size
    if path.suffix.lower() != ".xls":
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_compression(unpacked, size)
        if unpacked > limits.LARGEST_WORKBOOK:
            raise InputError("it unpacks to more than the limit of 1 GiB; save it as CSV")
    try:
        with CalamineWorkbook.from_path(path) as book:
            if name is not None and name not in book.sheet_names:
                raise InputError(f"it has no worksheet {name}, only {', '.join(book.sheet_names)}")
            first = max(book.sheets_metadata, key=lambda s: s.visible == SheetVisibleEnum.Visible)
            sheet = book.get_sheet_by_name(name or first.name, load_merged_cells=False)
            rows = sheet.to_python(preserve_errors=True)
    except CalamineError as error:
        raise InputError(f"it cannot be read as a workbook ({error})") from None
    # The rows above the first filled one count, so that a message gives the row that Excel shows.
    yield from [""] * (sheet.start or (0, 0))[0]
    for row in rows:
        yield "\t".join(_quoted(c.value if isinstance(c, CellError) else c) for c in row)


def _quoted(value: object) -> str:
    text = cell_text(value)
    if isinstance(value, str):
        return '"' + " ".join(text.split()).replace('"', '""') + '"'
    return text
