"""Dates as people write them, and the calendar months between two."""

from calendar import monthrange
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from bifmech.errors import InputError

_DAY_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")
_EITHER_WAY = ("%Y/%m/%d", "%Y-%m-%d", "%Y-%m", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def _parse(text: str, forms: tuple[str, ...]) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    for clock in _CLOCKS:
        for form in (*forms, *_EITHER_WAY):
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
