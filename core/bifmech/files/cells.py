"""The cells of a table, as a text file or a workbook gives them."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from bifmech.errors import InputError
from bifmech.files.numbers import split_number

Cell: TypeAlias = str | float
Row: TypeAlias = tuple[int, list[Cell]]  # its number in the file, and its cells

MAX_ROWS = 1_000_000
UNCOMPUTED = "=?"  # stands for a formula that has no value
DURATION = re.compile(r"(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
DATE = re.compile(
    r"\d{4}-\d\d$|\d{1,4}([-/.])\d\d?\1\d{1,4}(?![\d.])|\d\d?[ -][a-z]{3,9}[ -]\d{4}|[a-z]{3,9} \d\d?, \d{4}"
    r"|\d\d?[ /-]?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ /-]?\d\d",
    re.IGNORECASE,
)
_UNIT = re.compile(r"([^\W\d]|[%/])\S*( \S+ \S+)?")  # "mg", "%" or "mg per kg"
_COMMENT = re.compile(r"#(?![\s\d.,]+$|[A-Z/0]+[!?]$|N/A$)")  # neither "# 1" nor an error such as #REF!


class Shown(str):
    """A workbook's number with the unit that its format shows, such as 80%. Its decimal mark is a point."""


@dataclass(frozen=True)
class Doubt:
    """Cells that cannot be taken at face value. `places` count columns from 0; None is the whole row."""

    rows: range
    places: range | None
    message: str


@dataclass(frozen=True)
class Page:
    """A visible sheet, or a text split at one separator, without its empty rows. Only a sheet has a title."""

    rows: Iterable[Row]
    title: str = ""
    doubts: list[Doubt] = field(default_factory=list)

    def check(self, rows: Sequence[Row], places: Collection[int]) -> None:
        """Refuse if any of these rows has a doubtful cell in one of these columns."""
        for doubt in self.doubts:
            at = bisect_left(rows, doubt.rows.start, key=lambda row: row[0])
            in_rows = at < len(rows) and rows[at][0] in doubt.rows
            if in_rows and (doubt.places is None or any(place in doubt.places for place in places)):
                raise InputError(doubt.message, self.title and f"sheet '{self.title}'")


def text_of(cell: Cell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else cell


def kind(cell: Cell) -> Literal["number", "date", "text"]:
    """What a cell looks like. A number may have a unit."""
    if isinstance(cell, float) or cell == UNCOMPUTED or DURATION.fullmatch(cell):
        return "number"
    if DATE.match(cell):
        return "date"
    number, rest = split_number(cell)
    return "number" if number and (not rest or _UNIT.fullmatch(rest)) else "text"


def is_comment(cells: Sequence[Cell]) -> bool:
    """A row that begins with # and holds no data."""
    first = cells[0]
    return isinstance(first, str) and bool(_COMMENT.match(first)) and all(kind(cell) != "number" for cell in cells)
