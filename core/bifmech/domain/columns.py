"""Columns of a table as numbers in a unit."""

from collections.abc import Callable, Collection
from datetime import datetime
from math import isclose

from bifmech.domain import units
from bifmech.errors import InputError
from bifmech.files.cells import DATE, DURATION, Cell, text_of
from bifmech.files.dates import Dates, months_between
from bifmech.files.numbers import split_number
from bifmech.files.tables import Sheet

_SHORT_UNITS = ("min", "mins", "minute", "minutes", "s", "sec", "second", "seconds", "mm:ss")


def read_column(
    sheet: Sheet, name: str, unit: str, bare: str = "", convert: Callable[[str, str, str], float] = units.convert
) -> list[float]:
    """A column in `unit`. A cell without a unit takes its heading's, or else the `bare` one."""
    sheet.require(name)
    heading_unit = sheet.units[sheet.key(name)]

    def value(cell: Cell) -> float:
        text = repr(cell) if isinstance(cell, float) else cell
        number, written = split_number(text)
        if number and (not written or (written == "%" and heading_unit.startswith("%"))):
            text = f"{number} {heading_unit or bare}".strip()
        elif DURATION.fullmatch(text):
            text = _in_seconds(text, unit, heading_unit)
            return convert(text, unit, ".")
        elif DATE.match(text):
            raise InputError(f"'{text:.60}' is a date; write a number, in a cell that is not formatted as a date")
        return convert(text, unit, sheet.mark(cell))

    return sheet.read(name, value)


def _in_seconds(duration: str, unit: str, heading_unit: str) -> str:
    if units.factor("second", unit) is None:
        raise InputError(f"'{duration}' is a time, which this column is not; write a number")
    hours, minutes, *seconds = map(float, duration.split(":"))
    if not seconds and heading_unit.lower() in _SHORT_UNITS:
        raise InputError(f"'{duration}' may be hours or minutes; write hours:minutes:seconds")
    return f"{3600 * hours + 60 * minutes + sum(seconds)!r} second"


def read_times(sheet: Sheet, names: Collection[str], unit: str, bare: str = "") -> dict[str, list[float]]:
    """Columns of times in `unit`, as `read_column` gives them. Dates count from the earliest in these columns."""
    sheet.require(*names)
    places = [sheet.columns[sheet.key(name)] for name in names]
    texts = {cell for _, cells in sheet.rows for p in places if isinstance(cell := cells[p], str) and DATE.match(cell)}
    if not texts:
        return {name: read_column(sheet, name, unit, bare) for name in names}
    dates = Dates(texts)

    def moment(cell: Cell) -> datetime:
        if not isinstance(cell, str) or cell not in texts:
            raise InputError(f"'{text_of(cell):.60}' is not a date, as other times are; use only dates or only numbers")
        return dates[cell]

    columns = {name: sheet.read(name, moment) for name in names}
    moments = [found for column in columns.values() for found in column]
    if len({found.tzinfo is None for found in moments}) > 1:
        raise sheet.error("only some of its dates have a time zone; give one to all or to none")
    per_second = units.factor("second", unit)
    if per_second is None:
        raise sheet.error(f"has dates, but time is counted in {unit or 'steps'} here; write numbers")
    earliest = min(moments)
    # Years and months differ in length, so they are counted on the calendar.
    months_in_unit = units.factor(unit, "month") or 0.0
    by_calendar = isclose(months_in_unit, 1) or isclose(months_in_unit, 12)

    def elapsed(end: datetime) -> float:
        if by_calendar:
            return months_between(earliest, end) / round(months_in_unit)
        return float(f"{(end - earliest).total_seconds() * per_second:.15g}")

    return {name: [elapsed(found) for found in column] for name, column in columns.items()}
