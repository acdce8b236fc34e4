"""Times as calendar dates, for a scenario that names the year in which it starts."""

from datetime import date, timedelta

from bifmech.domain.units import factor
from bifmech.errors import InputError

_LAST_YEAR = 9998  # that dates can be written for
_ON_TIME = 1e-9  # of a year
_DAYS_A_YEAR = 365.25


def check_calendar(start_year: int, time_unit: str, horizon: float) -> None:
    try:
        years_each = factor(time_unit, "year")
    except InputError:
        years_each = None
    if years_each is None:
        raise InputError(f"needs time that a calendar can show, but this domain counts {time_unit}s; remove it")
    if start_year + horizon * years_each > _LAST_YEAR:
        raise InputError(f"puts the horizon past the year {_LAST_YEAR}; remove it, or shorten plan.horizon")


def _date(start_year: int, time: float, time_unit: str) -> date:
    """To the nearest day. Years and months are the calendar's own, and shorter units are counted in days."""
    years = time * (factor(time_unit, "year") or 1.0)
    if time_unit not in ("year", "quarter", "month"):
        return date(start_year, 1, 1) + timedelta(days=round(years * _DAYS_A_YEAR))
    months, part = divmod(12 * years + _ON_TIME, 1)

    def first_of(month: int) -> date:
        return date(start_year + month // 12, month % 12 + 1, 1)

    opening = first_of(int(months))
    return opening + timedelta(days=round(part * (first_of(int(months) + 1) - opening).days))


def show_dates(start_year: int, start: float, end: float, time_unit: str) -> str:
    """A step's first and last day, or its first and last year where it covers whole ones."""
    first = _date(start_year, start, time_unit)
    last = max(first, _date(start_year, end, time_unit) - timedelta(days=1))
    if (first.month, first.day, last.month, last.day) != (1, 1, 12, 31):
        return f"{first.isoformat()} to {last.isoformat()}"
    return f"{first.year}" if first.year == last.year else f"{first.year} to the end of {last.year}"
