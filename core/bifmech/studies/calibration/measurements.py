"""A user's file of measurements, as series."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from bifmech.domain.columns import read_column, read_times
from bifmech.domain.lever import Lever
from bifmech.domain.scenario import Scenario
from bifmech.domain.units import factor
from bifmech.errors import InputError, located
from bifmech.files.cells import DATE, Cell, text_of
from bifmech.files.pages import read_pages
from bifmech.files.tables import Sheet, key, read_table
from bifmech.kernels.arrays import Array
from bifmech.studies.calibration.settings import CalibrateSettings, LeverColumn, Observed

_GAPS = ("", ".", "-", "\u2013", "na", "n/a", "#n/a", "nan", "null")  # as people, R, SAS and Excel write them
_BELOW = re.compile(r"\s*(<=?|\u2264)\s*")
_IN_BRACKETS = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")
_TIME_WORD = re.compile(r"(?<![a-z])(second|minute|hour|day|week|month|quarter|year)s?(?![a-z])")
_YEAR = re.compile(r"(?<![\d.])[12]\d{3}(?!\d)")
_TOP_ROWS = 50  # among which a header is looked for
_SHARE_NOISE = 0.5  # how far normal errors may take a measured share above 1
_ROUNDING = 1e-9  # share of its range by which a level may pass its bounds


@dataclass(frozen=True)
class Readings:
    """One value a row, and NaN in a gap. Where `censored`, the value is a limit that the truth lay below."""

    values: Array
    censored: Array
    trials: Array

    def take(self, rows: Array) -> "Readings":
        return Readings(self.values[rows], self.censored[rows], self.trials[rows])

    def only(self, kept: Array) -> "Readings":
        """With a gap wherever `kept` is false."""
        return Readings(np.where(kept, self.values, np.nan), self.censored & kept, self.trials)

    @property
    def exact(self) -> Array:
        return np.asarray(~np.isnan(self.values) & ~self.censored)


@dataclass(frozen=True)
class Series:
    """`times` count from its first row. `levels` are as the file has them, before any scale."""

    name: str
    times: Array
    levels: dict[str, Array]
    readings: list[Readings]  # in the order of `observe`

    def until(self, time: float) -> "Series":
        """The same rows, with nothing measured after this time."""
        return replace(self, readings=[one.only(self.times <= time) for one in self.readings])

    def filled_in(self, count: int) -> "Series":
        """With further rows, evenly spaced, in which nothing is measured or changed."""
        times = np.sort(np.append(self.times, np.setdiff1d(np.linspace(0, self.times[-1], count), self.times)))
        is_own = np.isin(times, self.times)
        rows = np.cumsum(is_own) - 1
        levels = {name: column[rows] for name, column in self.levels.items()}
        return Series(self.name, times, levels, [one.take(rows).only(is_own) for one in self.readings])


@dataclass(frozen=True)
class Group:
    """The series of one fit."""

    name: str
    series: list[Series]


def _without_unit(heading: str) -> tuple[str, str]:
    parts = _IN_BRACKETS.fullmatch(heading.strip())
    return (parts[1], parts[2].strip()) if parts else (heading, "")


def _sheet(path: Path, names: Collection[str]) -> Sheet:
    """The named columns, whatever others there are. A name may be a whole heading, with its unit."""
    wanted = set(map(key, names))
    with located(file=path):
        tops = [cells for page in read_pages(path) for _, cells in islice(page.rows, _TOP_ROWS)]
    texts = {text_of(cell) for cells in tops for cell in cells}
    others = [text for text in texts if wanted.isdisjoint([key(text), key(_without_unit(text)[0])])]
    sheet = read_table(path, names, others)
    sheet.require(*names)
    if not sheet.rows:
        raise sheet.error("has a header but no rows")
    units = {key(name): sheet.units[key(name)] or _without_unit(name)[1] for name in names}
    return replace(sheet, units=units)


def _is_gap(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in _GAPS


def _refuse(sheet: Sheet, wrong: Array, column: str, message: str) -> None:
    """Name the first row that is wrong, if any is."""
    if wrong.any():
        first = int(wrong.argmax())
        cell = sheet.texts(column)[first]
        raise sheet.error(f"is {f'{cell:.40}' or 'empty'}, {message}", sheet.rows[first][0], column)


def _gaps_as_zero(sheet: Sheet, column: str) -> tuple[Sheet, Array]:
    """The sheet with a number in each of this column's gaps, and where those are."""
    filled = sheet.with_cells(column, sheet.read(column, lambda cell: 0.0 if _is_gap(cell) else cell))
    return filled, np.array(sheet.read(column, _is_gap))


def _numbers(sheet: Sheet, column: str) -> Array:
    filled, gaps = _gaps_as_zero(sheet, column)
    return np.where(gaps, np.nan, filled.numbers(column))


def _readings(sheet: Sheet, observed: Observed, is_share: bool) -> Readings:
    column = observed.column
    censored = np.array([bool(_BELOW.match(text)) for text in sheet.texts(column)])
    bare = sheet.read(column, lambda cell: _BELOW.sub("", cell, 1) if type(cell) is str else cell)
    values = _numbers(sheet.with_cells(column, bare), column)
    trials = np.ones(len(values))
    if observed.of is not None:
        trials = _numbers(sheet, observed.of)
        _refuse(sheet, np.isnan(trials) & ~np.isnan(values), observed.of, f"but {column} needs its total; fill it in")
        _refuse(sheet, (values < 0) | (values > trials), column, f"but must be from 0 to the row's {observed.of}")
        values = values / np.where(trials > 0, trials, np.nan)  # none of none says nothing
    if observed.limit is not None:
        censored |= values <= observed.limit
        values = np.maximum(values, observed.limit)
    if observed.error == "binomial":
        _refuse(sheet, censored, column, "but binomial errors need the count itself")
    elif observed.error == "logit-normal":
        fix = 'write a percentage with %, give a detection `limit`, or use error = "binomial"'
        _refuse(sheet, (values <= 0) | (values >= 1), column, f"but its share must be above 0 and below 1; {fix}")
    elif observed.error == "lognormal":
        fix = "write a detection limit such as <0.1, or give one as `limit`"
        _refuse(sheet, values <= 0, column, f"but lognormal errors need values above 0; {fix}")
    if is_share and observed.scale == 1:
        fix = f'for percentages, head the column "{column} (%)"; for counts, name the totals in `of`'
        _refuse(sheet, values > 1 + _SHARE_NOISE, column, f"which is no share; {fix}")
    return Readings(values, censored, trials)


def _levels(sheet: Sheet, mapped: LeverColumn, lever: Lever, following: Array) -> Array:
    """The level from each row to the `following` one of its series, which is -1 for a last row."""
    column = mapped.column
    is_last = following < 0
    sources = following if mapped.backward else np.arange(len(following))
    is_used = np.isin(np.arange(len(following)), sources[~is_last])
    filled, gaps = _gaps_as_zero(sheet, column)
    _refuse(sheet, gaps & is_used, column, f"but must give the level of {lever.name}; write 0 for none")
    if lever.dose_unit and mapped.scale == 1:
        levels = np.array(read_column(filled, column, lever.dose_unit, lever.dose_unit))
    else:
        levels = np.array(filled.numbers(column))
    if isinstance(mapped.scale, float):
        slack = _ROUNDING * (lever.high - lever.low)
        outside = (mapped.scale * levels < lever.low - slack) | (mapped.scale * levels > lever.high + slack)
        bounds = f"{lever.show(lever.low)} to {lever.show(lever.high)}"
        fault = f"which puts {lever.name} outside its bounds of {bounds}; change those, or the column's `scale`"
        _refuse(sheet, outside & is_used, column, fault)
    return np.where(is_last, 0.0, levels[sources])


def _times(sheet: Sheet, settings: CalibrateSettings, unit: str) -> Array:
    """A heading such as Weeks names its unit as well as "time (week)" does."""
    bare = unit
    if word := _TIME_WORD.search(key(settings.time)):
        with suppress(InputError):
            bare = word[1] if factor(word[1], unit) else unit
    with located("calibrate.time_unit"):
        if settings.time_unit and factor(settings.time_unit, unit) is None:
            raise InputError(f"'{settings.time_unit}' cannot be converted to the domain's unit, {unit}")
    return np.array(read_times(sheet, [settings.time], unit, settings.time_unit or bare)[settings.time])


def _labels(sheet: Sheet, column: str | bool | None, otherwise: str) -> list[str]:
    if not isinstance(column, str):
        return [otherwise] * len(sheet.rows)
    labels = sheet.texts(column)
    _refuse(sheet, np.array([not label for label in labels]), column, "but must say what the row belongs to")
    return labels


def _refuse_disorder(sheet: Sheet, settings: CalibrateSettings, times: Array, rows: Array) -> None:
    column = settings.time
    backward = np.flatnonzero(np.diff(times[rows]) < 0)
    if len(backward):
        earlier, later = rows[backward[0]], rows[backward[0] + 1]
        texts = sheet.texts(column)
        fault = f"goes back to {texts[later]} from {texts[earlier]} in row {sheet.rows[earlier][0]}"
        fix = "correct it, sort the rows by time, or name the column that tells series apart in `series`"
        raise sheet.error(f"{fault}; {fix}", sheet.rows[later][0], column)
    if times[rows[-1]] == times[rows[0]]:
        raise sheet.error(
            "is the only time of its series; add later rows, or remove it", sheet.rows[rows[0]][0], column
        )


def _refuse_other_year(sheet: Sheet, column: str, first_row: int, scenario: Scenario) -> None:
    """A series' first row is the scenario's time 0, which `start_year` must not put in another year."""
    text, start_year = sheet.texts(column)[first_row], scenario.document.start_year
    year = _YEAR.search(text) if DATE.match(text) or scenario.domain.time_unit == "year" else None
    if year and int(year[0]) != start_year:
        fault = f"begins in {year[0]}, which becomes time 0, but start_year is {start_year}; make them agree"
        raise sheet.error(fault, sheet.rows[first_row][0], column)


def read_groups(scenario: Scenario, settings: CalibrateSettings, are_shares: Sequence[bool]) -> list[Group]:
    """The file's series, by the fit that they belong to. `are_shares` says which of `observe` are shares."""
    path = scenario.beside(settings.data)
    levers = {lever.name: lever for lever in scenario.levers}
    named = [settings.time, settings.series, settings.together, *(one.column for one in settings.levers.values())]
    named += [name for one in settings.observe.values() for name in (one.column, one.of)]
    sheet = _sheet(path, [name for name in dict.fromkeys(named) if isinstance(name, str)])
    labels = _labels(sheet, settings.series, path.stem)
    fits = _labels(sheet, settings.together, path.stem) if settings.together else labels
    rows_of: dict[tuple[str, str], list[int]] = {}
    for row, owner in enumerate(zip(fits, labels, strict=True)):
        rows_of.setdefault(owner, []).append(row)
    following = np.full(len(labels), -1)
    for listed in rows_of.values():
        following[listed[:-1]] = listed[1:]

    times = _times(sheet, settings, scenario.domain.time_unit)
    levels = {name: _levels(sheet, one, levers[name], following) for name, one in settings.levers.items()}
    readings = [_readings(sheet, *pair) for pair in zip(settings.observe.values(), are_shares, strict=True)]

    labels_repeat = max(Counter(label for _, label in rows_of).values()) > 1  # as wells do from plate to plate
    groups: dict[str, list[Series]] = {}
    for (fit, label), listed in rows_of.items():
        rows = np.array(listed)
        _refuse_disorder(sheet, settings, times, rows)
        if scenario.document.start_year:
            _refuse_other_year(sheet, settings.time, rows[0], scenario)
        series = Series(
            f"{fit} {label}" if labels_repeat else label,
            times[rows] - times[rows[0]],
            {name: column[rows] for name, column in levels.items()},
            [one.take(rows) for one in readings],
        )
        groups.setdefault(fit, []).append(series)
    return [Group(name, series) for name, series in groups.items()]
