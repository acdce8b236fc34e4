"""Schedules from users' files and from a scenario's [[schedule]] tables, and back to a file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bifmech.domain.columns import read_column, read_times
from bifmech.domain.lever import Lever
from bifmech.domain.units import Converted, convert, is_in
from bifmech.errors import InputError, located
from bifmech.files.numbers import parse_number, split_number
from bifmech.files.output import csv_text
from bifmech.files.tables import Sheet, key, read_table
from bifmech.simulation import dose_records
from bifmech.simulation.dosing import steps_for_doses
from bifmech.simulation.schedule import Schedule, Step, check_schedule


@dataclass(frozen=True)
class Prescription:
    """Checked steps, with what a cohort must know of how they were written.

    `named` are the levers that the steps set; the others stay at each member's own baseline. `dosed_per` has, for a
    dosed lever, the units that its doses were written in, "" being the lever's own.
    """

    steps: list[Step]
    named: Collection[str]
    dosed_per: Mapping[str, Collection[str]] = field(default_factory=dict)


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
    path: Path, levers: Sequence[Lever], horizon: float, time_unit: str, ignore: Collection[str] = ()
) -> Prescription:
    """Bare numbers are in the domain's units; a cell or a heading may name another."""
    own = ["start", "end", *(lever.name for lever in levers)]
    any_dosed = any(lever.interval for lever in levers)
    sheet = read_table(path, [*own, *(dose_records.COLUMNS if any_dosed else ())], ignore)
    readers = {lever.name: LevelReader(lever) for lever in levers}
    if dose_records.is_records(sheet, own):
        steps = dose_records.read_records(sheet, readers, levers, horizon, time_unit)
        return Prescription(steps, list(readers), {name: reader.dosed_per for name, reader in readers.items()})
    start = "time" if "time" in sheet.columns and "start" not in sheet.columns else "start"
    for name in sorted(sheet.columns.keys() - {start, *map(key, own)}):
        message = "belongs to dose records, which need TIME and AMT; remove it, or skip it with --ignore"
        raise sheet.error(message, column=sheet.headings[sheet.columns[name]])
    named = [lever for lever in levers if key(lever.name) in sheet.columns]
    sheet.require(start, *(lever.name for lever in named or levers[:1]))
    only_doses = bool(named) and all(lever.interval for lever in named)
    times = read_times(
        sheet, [start] if only_doses and "end" not in sheet.columns else [start, "end"], time_unit, time_unit
    )
    levels = {
        lever.name: read_column(sheet, lever.name, lever.dose_unit, lever.dose_unit, convert=readers[lever.name])
        for lever in named
    }
    steps = [
        Step(times[start][row], times.get("end", times[start])[row], {name: levels[name][row] for name in levels})
        for row in range(len(sheet.rows))
    ]
    with located(file=path):
        checked = _checked(steps, _row_names(sheet), levers, horizon, only_doses)
    return Prescription(checked, list(levels), {name: reader.dosed_per for name, reader in readers.items()})


def _row_names(sheet: Sheet) -> list[str]:
    return [f"row {number}" for number, _ in sheet.rows]


def _checked(
    steps: list[Step], places: list[str], levers: Sequence[Lever], horizon: float, only_doses: bool
) -> list[Step]:
    """Among doses, a row of no length is one dose."""
    if only_doses and any(step.start == step.end for step in steps):
        return steps_for_doses(steps, places, levers, horizon)
    return check_schedule(steps, levers, horizon, places)


def inline_schedule(tables: Any, levers: Sequence[Lever], horizon: float, time_unit: str) -> Prescription:
    """A scenario's [[schedule]] tables, whose times and doses carry units."""
    if not isinstance(tables, list) or not all(isinstance(t, dict) and {"start", "end"} <= t.keys() for t in tables):
        raise InputError("must be a file name, or [[schedule]] tables with start, end and lever levels", "schedule")
    readers = {lever.name: LevelReader(lever) for lever in levers}

    def read(name: str, value: Any) -> float:
        if value == 0 or name not in ("start", "end", *readers):  # check_schedule names what is no lever
            return 0.0
        return readers[name](value, readers[name].lever.dose_unit) if name in readers else convert(value, time_unit)

    steps, places = [], [f"schedule step {number}" for number in range(1, len(tables) + 1)]
    for table, place in zip(tables, places, strict=True):
        values = {}
        for name, value in table.items():
            with located(f"{place}, {name}"):
                values[name] = read(name, value)
        steps.append(Step(values.pop("start"), values.pop("end"), values))
    named = {name for step in steps for name in step.levers}
    dosed_per = {name: reader.dosed_per for name, reader in readers.items()}
    return Prescription(check_schedule(steps, levers, horizon, places), named, dosed_per)


def schedule_csv(schedule: Schedule, levers: Sequence[Lever]) -> str:
    names = [lever.name for lever in levers]
    rows = ([step.start, step.end, *(step.levers[name] for name in names)] for step in schedule)
    return csv_text(["start", "end", *names], rows)
