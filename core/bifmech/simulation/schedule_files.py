"""Schedules from users' files and from a scenario's [[schedule]] tables, and back to a file."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bifmech.domain.columns import read_column, read_times, with_date_column, with_unit_column
from bifmech.domain.lever import Lever
from bifmech.domain.units import Converted, convert, is_in
from bifmech.errors import InputError, located
from bifmech.files.cells import DATE
from bifmech.files.numbers import parse_number, split_number
from bifmech.files.output import csv_text
from bifmech.files.tables import Sheet, key, read_table
from bifmech.simulation import dose_records
from bifmech.simulation.dosing import steps_for_doses
from bifmech.simulation.schedule import Schedule, Step, check_schedule, refuse_ambiguous_repeats, refuse_rest_days

_UNIT_COLUMNS = ("unit", "units", "dose unit", "dose units")
_CALENDAR_YEAR = re.compile(r"(19|2[01])\d\d([.,]\d+)?")
# Skipping a column with one of these words would run another schedule than the one meant.
_INSTEAD = {
    "freq|frequency|interval|every|regimen|schedule|sig|tau|repeats?|cycles?|daily|per|times": (
        "set how often a dose is given as its interval in the scenario, or write a row for each time"
    ),
    "dates?|dat[123]|datetime|time|timestamp|clock|hours?|days?|weeks?|months?|quarters?|years?|duration|stop|until": (
        "write each row's whole time in start and end, as dates, calendar years or numbers counted from 0"
    ),
    "route|form|formulation|infusion|bioavailability": "write the amounts that are absorbed, each as if given at once",
    "doses?|dosage|amount|strength|tablets?|quantity|qty|count|scale|factor|multiplier|currency": (
        "write each whole amount under its lever's name"
    ),
    "status|given|taken|missed|skipped|held": "keep only the rows that took place",
}


@dataclass(frozen=True)
class Prescription:
    """Checked steps, with what a cohort must know of how they were written.

    `named` are the levers that the steps set; the others stay at each member's own baseline. `dosed_per` has, for a
    dosed lever, the units that its doses were written in, "" being the lever's own. `charted` steps were built from
    single doses, whose times do not depend on a lever's interval.
    """

    steps: list[Step]
    named: Collection[str]
    dosed_per: Mapping[str, Collection[str]] = field(default_factory=dict)
    charted: bool = False


def as_planned(steps: list[Step], levers: Sequence[Lever]) -> Prescription:
    """A planner's schedule sets the levers that it moves, and doses each drug as the scenario does."""
    moved = [lever for lever in levers if any(step.levers[lever.name] != lever.baseline for step in steps)]
    return Prescription(steps, [lever.name for lever in moved], {lever.name: [lever.dosed_per] for lever in moved})


class LevelReader:
    """Converts one lever's levels as people write them, and notes the units that doses came in."""

    def __init__(self, lever: Lever) -> None:
        self.lever = lever
        self.dosed_per: set[str] = set()

    def __call__(self, value: Any, unit: str, decimal: str = "") -> Converted:
        number, written = split_number(value) if isinstance(value, str) else ("", "")
        if self.lever.interval is None:
            as_shown = number and self.lever.unit != "%" and key(written) == key(self.lever.unit)
            return Converted(parse_number(number, decimal)) if as_shown else convert(value, unit, decimal)
        for per, scale in self.lever.dose_scales.items():
            if written and is_in(f"1 {written}", per):
                if isinstance(scale, str):
                    raise InputError(f"'{value}' {scale}")
                return self._noted(per, Converted(f"{convert(value, per, decimal) * scale:.15g}"))
        return self._noted("", convert(value, unit, decimal))

    def _noted(self, per: str, dose: Converted) -> Converted:
        self.dosed_per |= {per} if dose else set()
        return dose


def read_schedule(
    path: Path,
    levers: Sequence[Lever],
    horizon: float,
    time_unit: str,
    ignore: Collection[str] = (),
    start_year: int | None = None,
) -> Prescription:
    """Bare numbers are in the domain's units; a cell or a heading may name another."""
    own = ["start", "end", *(lever.name for lever in levers)]
    any_dosed = any(lever.interval for lever in levers)
    for_doses = (*dose_records.COLUMNS, "date", *_UNIT_COLUMNS) if any_dosed else ()
    sheet = read_table(path, [*own, *for_doses], ignore, instead=_INSTEAD)
    sheet = _with_units(_with_dates(sheet, own), own, levers)
    readers = {lever.name: LevelReader(lever) for lever in levers}
    if dose_records.is_records(sheet, own):
        steps = dose_records.read_records(sheet, readers, levers, horizon, time_unit)
        return Prescription(steps, list(readers), _dosed_per(readers), charted=True)
    start = "time" if "time" in sheet.columns and "start" not in sheet.columns else "start"
    for name in sorted(sheet.columns.keys() - {start, *map(key, own)}):
        message = "belongs to dose records, which need TIME and AMT; write the doses that way, or remove the column"
        raise sheet.error(message, column=sheet.headings[sheet.columns[name]])
    named = [lever for lever in levers if key(lever.name) in sheet.columns]
    sheet.require(start, *(lever.name for lever in named or levers[:1]))
    only_doses = bool(named) and all(lever.interval for lever in named)
    times = read_times(
        sheet, [start] if only_doses and "end" not in sheet.columns else [start, "end"], time_unit, time_unit
    )
    origin = 0
    if sheet.rows and all(map(_CALENDAR_YEAR.fullmatch, sheet.texts(start))) and min(times[start]) >= horizon:
        if not (start_year and time_unit == "year"):
            fix = "count from 0, or write dates like 2027-01-01" + ", or set start_year" * (time_unit == "year")
            raise sheet.error(f"looks like calendar years, beyond the horizon of {horizon:g}; {fix}", column=start)
        origin = start_year
        times = {name: [_since(start_year, year) for year in years] for name, years in times.items()}
    elif start_year and sheet.rows and DATE.match(sheet.texts(start)[0]):
        fix = "write calendar years such as 2027.5" if time_unit == "year" else "count from 0"
        raise sheet.error(
            f"has dates, which count from the first of them rather than from start_year; {fix}", column=start
        )
    levels = {
        lever.name: read_column(sheet, lever.name, lever.dose_unit, lever.dose_unit, convert=readers[lever.name])
        for lever in named
    }
    steps = [
        Step(times[start][row], times.get("end", times[start])[row], {name: levels[name][row] for name in levels})
        for row in range(len(sheet.rows))
    ]
    charted = only_doses and any(step.start == step.end for step in steps)  # a row of no length is one dose
    with located(file=path):
        rows = _row_names(sheet)
        checked = (
            steps_for_doses(steps, rows, levers, horizon) if charted else _checked(steps, rows, levers, horizon, origin)
        )
    return Prescription(checked, list(levels), _dosed_per(readers), charted)


def _since(start_year: int, year: float) -> float:
    """Twelve digits drop the subtraction's noise."""
    return float(f"{year - start_year:.12g}")


def _with_dates(sheet: Sheet, own: Collection[str]) -> Sheet:
    if "date" not in sheet.columns or "date" in map(key, own):
        return sheet
    if sheet.columns.keys() & {"start", "end"}:
        raise sheet.error("cannot stand beside start or end; write dates there, like 2027-01-31 08:00", column="date")
    return with_date_column(sheet)


def _with_units(sheet: Sheet, own: Collection[str], levers: Sequence[Lever]) -> Sheet:
    found = [name for name in _UNIT_COLUMNS if key(name) in sheet.columns and key(name) not in map(key, own)]
    if not found:
        return sheet
    drugs = [lever.name for lever in levers if lever.interval and key(lever.name) in sheet.columns]
    amounts = ["AMT"] if dose_records.is_records(sheet, own) else drugs
    if len(amounts) != 1 or len(found) > 1:
        message = "must be the only unit column, beside one drug or AMT; write each unit in its column's heading"
        raise sheet.error(f"{message}, in brackets, or after each number", column=found[0])
    return with_unit_column(sheet, amounts[0], found[0])


def _dosed_per(readers: Mapping[str, LevelReader]) -> dict[str, set[str]]:
    return {name: reader.dosed_per for name, reader in readers.items()}


def _row_names(sheet: Sheet) -> list[str]:
    return [f"row {number}" for number, _ in sheet.rows]


def _checked(
    steps: Schedule, places: Sequence[str], levers: Sequence[Lever], horizon: float, origin: int
) -> list[Step]:
    checked = check_schedule(steps, levers, horizon, places, origin)
    refuse_rest_days(steps, levers, places)
    place_at = {step.start: place for step, place in zip(steps, places, strict=True)}
    refuse_ambiguous_repeats(checked, levers, [place_at[step.start] for step in checked])
    return checked


def inline_schedule(
    tables: Any, levers: Sequence[Lever], horizon: float, time_unit: str, start_year: int | None
) -> Prescription:
    """A scenario's [[schedule]] tables, whose doses carry units, as do times that are no calendar years."""
    if not isinstance(tables, list) or not all(isinstance(t, dict) and {"start", "end"} <= t.keys() for t in tables):
        raise InputError("must be a file name, or [[schedule]] tables with start, end and lever levels", "schedule")
    readers = {lever.name: LevelReader(lever) for lever in levers}

    def read(name: str, value: Any) -> float:
        if value == 0 or name not in ("start", "end", *readers):  # check_schedule names what is no lever
            return 0.0
        if time_unit == "year" and name not in readers and _CALENDAR_YEAR.fullmatch(str(value)):
            if not start_year:
                raise InputError("looks like a calendar year; set start_year at the top, or count years from 0")
            return _since(start_year, convert(value))
        return readers[name](value, readers[name].lever.dose_unit) if name in readers else convert(value, time_unit)

    steps, places = [], [f"schedule step {number}" for number in range(1, len(tables) + 1)]
    for table, place in zip(tables, places, strict=True):
        values = {}
        for name, value in table.items():
            with located(f"{place}, {name}"):
                values[name] = read(name, value)
        steps.append(Step(values.pop("start"), values.pop("end"), values))
    named = {name for step in steps for name in step.levers}
    in_years = all(_CALENDAR_YEAR.fullmatch(str(table["end"])) for table in tables)
    origin = start_year if start_year and in_years else 0
    return Prescription(_checked(steps, places, levers, horizon, origin), named, _dosed_per(readers))


def schedule_csv(schedule: Schedule, levers: Sequence[Lever]) -> str:
    names = [lever.name for lever in levers]
    rows = ([step.start, step.end, *(step.levers[name] for name in names)] for step in schedule)
    return csv_text(["start", "end", *names], rows)
