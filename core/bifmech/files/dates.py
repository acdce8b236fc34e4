"""Dates as people write them, and the calendar months between two."""

import re
from calendar import monthrange
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, time

from bifmech.errors import InputError

_DAY_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")
_EITHER_WAY = ("%Y/%m/%d", "%Y-%m-%d", "%Y-%m", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_COMPACT = ("%d-%b-%y", "%d %b %y", "%d%b%Y")  # as Excel and SAS write them
_TIMES_OF_DAY = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%I %p", "%I%p")
_CLOCKS = ("", *(f" {form}" for form in _TIMES_OF_DAY))
_FISCAL_YEAR = re.compile(
    r"FY ?\d.*|(19|20)\d\d ?([/\u2013] ?\d\d|[-/\u2013] ?\d{4}|- ?(1[3-9]|[2-9]\d))",  # 2027-12 is a month
    re.IGNORECASE,
)
_TWO_SHORT_YEARS = re.compile(r"(\d\d)/(\d\d)")


def time_of_day(text: str) -> time | None:
    """What a text such as 20:00 or 8 PM says, if it is a time of day."""
    if ":" in text or text.lower().endswith(("am", "pm")):  # spares columns of numbers the slow parsing
        for form in _TIMES_OF_DAY:
            with suppress(ValueError):
                return datetime.strptime(text, form).time()
    return None


def is_fiscal_year(text: str) -> bool:
    """Whether a text looks like 2027/28, 27/28 or FY27."""
    if short := _TWO_SHORT_YEARS.fullmatch(text):
        return int(short[2]) == int(short[1]) + 1
    return bool(_FISCAL_YEAR.fullmatch(text))


def _parse(text: str, forms: tuple[str, ...]) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    for clock in _CLOCKS:
        for form in (*forms, *_EITHER_WAY, *_COMPACT):
            with suppress(ValueError):
                return datetime.strptime(text, form + clock)
    return None


class Dates:
    """The dates of one file. One such as 25/01/2027 settles the order of day and month for all."""

    def __init__(self, texts: Collection[str]) -> None:
        readings = [{text: _parse(text, forms) for text in texts} for forms in (_DAY_FIRST, _MONTH_FIRST)]
        self._readings = [reading for reading in readings if all(reading.values())] or readings

    def __getitem__(self, text: str) -> datetime:
        found = {reading[text] for reading in self._readings}
        if len(found) > 1:
            raise InputError(f"'{text}' may have the day or the month first; write dates as year-month-day")
        if (only := found.pop()) is None:
            raise InputError(f"'{text:.60}' is not a date that bifmech reads; write it like 2027-01-31 08:00")
        return only


def _months_later(start: datetime, months: int) -> datetime:
    years, month = divmod(start.month - 1 + months, 12)
    days = monthrange(start.year + years, month + 1)[1]
    return start.replace(year=start.year + years, month=month + 1, day=min(start.day, days))


def months_between(start: datetime, end: datetime) -> float:
    """Whole calendar months, and the share that has passed of the next."""
    months = 12 * (end.year - start.year) + end.month - start.month
    if _months_later(start, months) > end:
        months -= 1
    begun = _months_later(start, months)
    return months + (end - begun).total_seconds() / (86_400 * monthrange(begun.year, begun.month)[1])
