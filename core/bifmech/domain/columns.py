"""Columns of a table as numbers in a unit."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime, time
from itertools import pairwise
from math import isclose

from bifmech.domain import units
from bifmech.errors import InputError
from bifmech.files.cells import DATE, DURATION, Cell, Shown, text_of
from bifmech.files.dates import Dates, is_fiscal_year, months_between, time_of_day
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


def with_unit_column(sheet: Sheet, name: str, unit_column: str) -> Sheet:
    """The sheet with each row's unit moved behind its number in the column `name`."""
    heading_unit = sheet.units[sheet.key(name)]
    cells = sheet.read(name, lambda cell: cell)
    joined: list[Cell] = []
    for (row, _), cell, unit in zip(sheet.rows, cells, sheet.texts(unit_column), strict=True):
        number, written = split_number(text_of(cell))
        stated = written or heading_unit
        is_amount = bool(number.strip("0.,"))
        if is_amount and stated and unit and stated.casefold() != unit.casefold():
            raise sheet.error(f"says '{unit:.40}', but {name} is in {stated}; keep one unit", row, unit_column)
        if not is_amount or stated:
            joined.append(cell)
        elif not unit[:1].isalpha():
            raise sheet.error(f"must be the unit of this row's {name}; fill it in", row, unit_column)
        else:
            text = f"{number} {unit}"
            joined.append(text if type(cell) is str else Shown(text))
    return sheet.with_cells(name, joined).without(unit_column)


def with_date_column(sheet: Sheet) -> Sheet:
    """The sheet with its column `date` joined to the times of day in `time`, or else taken as `time`."""
    if "time" not in sheet.columns:
        sheet.read("date", _date_text)
        columns = sheet.columns | {"time": sheet.columns["date"]}
        return replace(sheet, columns=columns, units=sheet.units | {"time": ""}).without("date")
    dates = Dates(set(sheet.read("date", _date_text)))

    def day(cell: Cell) -> datetime:
        found = dates[text_of(cell)]
        if found.time() != time.min:
            raise InputError(f"'{cell}' has a time of day, as the column time does; keep one")
        return found

    def clock(cell: Cell) -> time:
        found = time_of_day(text_of(cell))
        if found is None:
            raise InputError(f"'{text_of(cell):.60}' is not a time of day; beside a date, write it like 08:00")
        return found

    pairs = zip(sheet.read("date", day), sheet.read("time", clock), strict=True)
    moments = [datetime.combine(date, hour, date.tzinfo).isoformat() for date, hour in pairs]
    return sheet.with_cells("time", moments).without("date")


def _date_text(cell: Cell) -> str:
    text = text_of(cell)
    if not DATE.match(text):
        raise InputError(f"'{text:.60}' is not a date; write one in every row, like 2027-01-31")
    return text


def _plain_time(cell: Cell) -> Cell:
    """The cell, with a time such as 8 PM on the 24-hour clock."""
    text = text_of(cell)
    if is_fiscal_year(text):
        raise InputError(f"'{text:.60}' looks like a fiscal year; write a date, or a decimal number counted from 0")
    clock = None if DURATION.fullmatch(text) else time_of_day(text)
    return cell if clock is None else clock.isoformat()


def refuse_backward_clocks(sheet: Sheet, names: Collection[str]) -> None:
    """A time of day before the one above it, or before its row's start, may be on the next day or out of order."""
    columns = [
        [(row, name, time_of_day(text)) for (row, _), text in zip(sheet.rows, sheet.texts(name), strict=True)]
        for name in names
    ]
    rows = zip(*columns, strict=True)
    for line in (*columns, *rows):
        clocks = [(row, name, clock) for row, name, clock in line if clock is not None]
        for (_, _, earlier), (row, name, later) in pairwise(clocks):
            if later < earlier:
                message = f"goes back from {earlier:%H:%M} to {later:%H:%M}, so its day is not known"
                raise sheet.error(f"{message}; write dates too, like 2027-01-31 08:00", row, name)


def read_times(sheet: Sheet, names: Collection[str], unit: str, bare: str = "") -> dict[str, list[float]]:
    """Columns of times in `unit`, as `read_column` gives them. Dates count from the earliest in these columns."""
    sheet.require(*names)
    for name in names:
        sheet = sheet.with_cells(name, sheet.read(name, _plain_time))
    refuse_backward_clocks(sheet, names)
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
