"""A file of cells, told by its content to be a workbook or separated text."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from bifmech.errors import InputError
from bifmech.files.cells import Cell, Doubt, Page, Row
from bifmech.files.text import MAX_TABLE_BYTES, decode, read_bytes

_SEPARATORS = ",;\t| "  # in order of trust
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapper of a workbook with a password


def read_pages(path: Path) -> list[Page]:
    """Every visible sheet of a workbook, or a text split at each separator in turn."""
    content = read_bytes(path, MAX_TABLE_BYTES)
    if content.startswith(_OLD_OFFICE) or path.suffix.lower() == ".ods":
        raise InputError("is an xls or ods workbook, or has a password; save it as plain xlsx or CSV")
    if content.startswith(_ZIP):
        from bifmech.files.workbooks import read_workbook  # openpyxl is slow to import

        return read_workbook(content)
    text = decode(content, path) + "\n\n"  # so the last row is empty, unless a quotation is still open
    pages = []
    for separator in _SEPARATORS:
        doubts: list[Doubt] = []
        pages.append(Page(_rows(text, separator, doubts), doubts=doubts))
    return pages


def _rows(text: str, separator: str, doubts: list[Doubt]) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    cells: list[Cell] = []
    number = lines_read = 0
    try:
        for written in reader:
            number, lines_read = lines_read + 1, reader.line_num
            cells = [*map(str.strip, written)]
            if any(cells):
                yield number, cells
    except csv.Error as error:
        raise InputError(f"{error}; check its quotation marks", f"row {lines_read + 1}") from None
    if cells:
        doubts.append(Doubt(range(number, number + 1), None, f"row {number} opens a quotation mark; close it"))
