"""The one table reader, for CSV as people and spreadsheets save it, and for xlsx."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeAlias, TypeVar

from bifmech.errors import InputError, suggest
from bifmech.files.numbers import decimal_mark, parse_number, split_number
from bifmech.files.text import MAX_TABLE_BYTES, read_bytes, read_text

Cell: TypeAlias = str | float
Row: TypeAlias = tuple[int, list[Cell]]  # its number in the file, and its cells
T = TypeVar("T")

MAX_ROWS = 1_000_000
_HEADER_WITHIN = 50  # rows
_NOT_DATA = re.compile(r"# |(grand )?(totals?|sum|mean|average):?$", re.IGNORECASE)  # a comment, or a summary row
_UNIT = re.compile(r"(.+?)\s*[(\[]([^\])]*[^\d\])][^\])]*)[\])]")


def key(name: object) -> str:
    """A name without its case, spacing or accents' encoding."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", str(name)).strip().lstrip("'").casefold())


def _workbook(path: Path) -> Iterator[Iterator[Row]]:
    import openpyxl

    content = io.BytesIO(read_bytes(path, MAX_TABLE_BYTES))
    try:
        if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > 2 * MAX_TABLE_BYTES:
            raise InputError(f"unpacks to more than the limit of {2 * MAX_TABLE_BYTES // 1_000_000} MB", file=str(path))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
            sheets = openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets
            grids = [list(islice(sheet.values, MAX_ROWS + 2 * _HEADER_WITHIN)) for sheet in sheets]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(
            f"is not a readable xlsx workbook ({error}); save it again as xlsx or CSV", file=str(path)
        ) from None
    for grid in grids:
        yield (
            (number, [float(c) if type(c) in (int, float) else "" if c is None else str(c).strip() for c in cells])
            for number, cells in enumerate(grid, 1)
        )


def _delimited(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{error}; check its quotation marks", f"row {reader.line_num}", str(path)) from None


def readings(path: Path) -> Iterator[Iterator[Row]]:
    """Each way to read the file, without empty rows: every sheet of a workbook, or every separator of a text."""
    if path.suffix.lower() in (".xls", ".ods"):
        raise InputError("this kind of workbook is not read; save it as xlsx or CSV", file=str(path))
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        ways = _workbook(path)
    else:
        text = read_text(path, MAX_TABLE_BYTES)
        ways = (_delimited(path, text, delimiter) for delimiter in ",;\t| ")
    for way in ways:
        yield (row for row in way if any(cell != "" for cell in row[1]))


@dataclass(frozen=True)
class Sheet:
    """The rows under a header. `columns` and `units` give, by `key`, a column's place and its heading's unit."""

    path: Path
    headings: list[str]
    columns: dict[str, int]
    units: dict[str, str]
    rows: list[Row]

    @cached_property
    def decimal(self) -> str:
        return decimal_mark(cell for _, cells in self.rows for cell in cells if isinstance(cell, str))

    def error(self, message: str, row: int | None = None, column: str = "") -> InputError:
        place = [f"row {row}"] * (row is not None) + [f"column {column}"] * bool(column)
        return InputError(message, ", ".join(place), str(self.path))

    def require(self, *names: str) -> None:
        for name in names:
            if key(name) not in self.columns:
                raise self.error(f"is missing; the header has {', '.join(filter(None, self.headings))}", column=name)

    def allow_only(self, names: Collection[str]) -> None:
        """Other columns may hold remarks, but one of numbers is more likely misspelt than meant to be ignored."""
        for name in sorted(self.columns.keys() - {key(name) for name in names}):
            cells, heading = self.texts(name), self.headings[self.columns[name]]
            if any(cells) and all(split_number(cell)[0] for cell in cells if cell):
                raise self.error(f"is not known; {suggest(heading, names)}", column=heading)

    def read(self, name: str, convert: Callable[[Cell], T]) -> list[T]:
        """One column, converted; an error names the row."""
        self.require(name)
        place, values = self.columns[key(name)], []
        for number, cells in self.rows:
            try:
                values.append(convert(cells[place]))
            except InputError as error:
                raise self.error(error.message, number, name) from None
        return values

    def numbers(self, name: str) -> list[float]:
        scale = 100 if self.units.get(key(name)) == "%" else 1
        return self.read(
            name,
            lambda cell: (
                cell / scale
                if isinstance(cell, float)
                else parse_number(cell, self.decimal) / (1 if "%" in cell else scale)
            ),
        )

    def texts(self, name: str) -> list[str]:
        return self.read(name, lambda cell: f"{cell:.15g}" if isinstance(cell, float) else cell)


def _heading(cell: Cell, known: set[str]) -> tuple[str, str]:
    with_unit = None if key(cell) in known else _UNIT.fullmatch(str(cell))
    return (key(with_unit[1]), with_unit[2].strip()) if with_unit else (key(cell), "")


def find_table(path: Path, names: Collection[str]) -> Sheet | None:
    """The table under the row that has most of these column names, whatever stands above it."""
    known = {key(name) for name in names}
    best: tuple[int, list[Cell], list[Row], Iterator[Row]] | None = None
    for way in readings(path):
        top = list(islice(way, _HEADER_WITHIN))
        for index, (_, cells) in enumerate(top):
            score = len({_heading(cell, known)[0] for cell in cells} & known)
            if score > (best[0] if best else 0):
                best = score, cells, top[index + 1 :], way
    if best is None:
        return None
    _, header, first, rest = best
    sheet = Sheet(path, [str(cell) for cell in header], {}, {}, [])
    for place, (name, unit) in enumerate(_heading(cell, known) for cell in header):
        if name in sheet.columns:
            raise sheet.error("appears twice; keep one", column=sheet.headings[place])
        if name:
            sheet.columns[name], sheet.units[name] = place, unit
    width = max(sheet.columns.values()) + 1
    for number, cells in (*first, *islice(rest, MAX_ROWS)):
        if any(cell != "" for cell in cells[width:]):
            raise sheet.error(
                "has more cells than the header; with decimal commas, separate cells by semicolons", number
            )
        if cells != header and not _NOT_DATA.match(str(cells[0])):
            sheet.rows.append((number, cells + [""] * (width - len(cells))))
    if len(sheet.rows) > MAX_ROWS:
        raise sheet.error(f"has more rows than the limit of {MAX_ROWS:,}")
    return sheet


def read_table(path: Path, names: Collection[str]) -> Sheet:
    if sheet := find_table(path, names):
        return sheet
    raise InputError(f"has no header row; expected columns among {', '.join(islice(names, 14))}", file=str(path))
