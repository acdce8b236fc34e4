"""Schedules as users see them: checked, read from files and written back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from bifmech.domain.columns import read_column
from bifmech.domain.lever import Lever
from bifmech.domain.units import Converted, convert
from bifmech.errors import InputError, located, suggest
from bifmech.files.output import csv_text
from bifmech.files.tables import key, read_table
from bifmech.simulation.timetable import Timetable

MAX_STEPS = 100_000


@dataclass(frozen=True)
class Step:
    """Levels in [start, end), in the domain's units. A lever that is not named stays at baseline."""

    start: float
    end: float
    levers: Mapping[str, float]


Schedule: TypeAlias = Sequence[Step]


@dataclass(frozen=True)
class Strategy:
    """A schedule to show beside the plan."""

    name: str
    schedule: Schedule
    note: str = ""


@dataclass(frozen=True)
class Dose:
    """One dose of a lever; `number` counts that lever's doses from 1."""

    time: float
    lever: str
    amount: float
    number: int


def doses(schedule: Schedule, levers: Sequence[Lever]) -> list[Dose]:
    """Every dose that a checked schedule gives, in order of time."""
    found = []
    for lever in levers:
        steps = [step for step in schedule if step.levers[lever.name]]
        given = [(time, step.levers[lever.name]) for step in steps for time in lever.dose_times(step.start, step.end)]
        found += [Dose(time, lever.name, amount, number) for number, (time, amount) in enumerate(given, 1)]
    return sorted(found, key=lambda dose: dose.time)


def check_schedule(
    schedule: Schedule, levers: Sequence[Lever], horizon: float, places: Sequence[str] = ()
) -> list[Step]:
    """The steps in order, each naming every lever. `places` says where each came from."""
    if len(schedule) > MAX_STEPS:
        raise InputError(f"{len(schedule):,} steps is over the limit of {MAX_STEPS:,}")
    by_name = {lever.name: lever for lever in levers}
    placed = sorted(
        zip(schedule, places or [f"step {n + 1}" for n in range(len(schedule))], strict=True),
        key=lambda item: item[0].start,
    )
    for step, place in placed:
        if not 0 <= step.start < step.end:
            raise InputError(f"needs 0 <= start < end; got {step.start:g} and {step.end:g}", place)
        if step.end > horizon * (1 + 1e-9):
            raise InputError(
                f"ends at {step.end:g}, after the horizon of {horizon:g}; shorten it or raise plan.horizon", place
            )
        for name, level in step.levers.items():
            if name not in by_name:
                raise InputError(f"'{name}' is not a lever; {suggest(name, by_name)}", place)
            lever = by_name[name]
            slack = 1e-9 * (lever.high - lever.low)
            if not lever.low - slack <= level <= lever.high + slack:
                bounds = f"{lever.show(lever.low)} to {lever.show(lever.high)}"
                raise InputError(
                    f"{name} is {lever.show(level)}, outside its bounds of {bounds}; change it or the bounds", place
                )
    for (earlier, other), (step, place) in pairwise(placed):
        if step.start < earlier.end * (1 - 1e-12):
            raise InputError(
                f"starts at {step.start:g} and overlaps {other}, which ends at {earlier.end:g}; split them", place
            )
    baseline = {lever.name: float(lever.baseline) for lever in levers}
    return [
        Step(float(s.start), float(min(s.end, horizon)), baseline | {n: float(v) for n, v in s.levers.items()})
        for s, _ in placed
    ]


def _column_units(levers: Sequence[Lever], time_unit: str) -> dict[str, str]:
    return {"start": time_unit, "end": time_unit} | {lever.name: lever.dose_unit for lever in levers}


def read_schedule(path: Path, levers: Sequence[Lever], horizon: float, time_unit: str) -> list[Step]:
    """Bare numbers are in the domain's units; a cell or a heading may name another."""
    units = _column_units(levers, time_unit)
    sheet = read_table(path, units)
    sheet.require("start", "end")
    sheet.allow_only(units)
    named = [lever.name for lever in levers if key(lever.name) in sheet.columns]
    if levers and not named:
        sheet.require(levers[0].name)

    columns = {name: read_column(sheet, name, units[name], bare=units[name]) for name in ("start", "end", *named)}
    steps = [
        Step(columns["start"][row], columns["end"][row], {name: columns[name][row] for name in named})
        for row in range(len(sheet.rows))
    ]
    with located(file=path):
        return check_schedule(steps, levers, horizon, [f"row {number}" for number, _ in sheet.rows])


def inline_schedule(tables: Any, levers: Sequence[Lever], horizon: float, time_unit: str) -> list[Step]:
    """A scenario's [[schedule]] tables, whose times and doses carry units."""
    if not isinstance(tables, list) or not all(isinstance(t, dict) and {"start", "end"} <= t.keys() for t in tables):
        raise InputError("must be a file name, or [[schedule]] tables with start, end and lever levels", "schedule")
    units = _column_units(levers, time_unit)
    steps, places = [], [f"schedule step {n + 1}" for n in range(len(tables))]
    for table, place in zip(tables, places, strict=True):
        values = {}
        for name, value in table.items():
            with located(f"{place}, {name}"):
                values[name] = convert(value, units[name]) if name in units and value != 0 else Converted(0)
        steps.append(Step(values.pop("start"), values.pop("end"), values))
    return check_schedule(steps, levers, horizon, places)


def schedule_csv(schedule: Schedule, levers: Sequence[Lever]) -> str:
    names = [lever.name for lever in levers]
    return csv_text(["start", "end", *names], ([s.start, s.end, *(s.levers[name] for name in names)] for s in schedule))


def to_timetable(schedules: Sequence[Schedule], levers: Sequence[Lever], horizon: float) -> Timetable:
    """Checked schedules, each from 0 to the horizon."""
    longest = max(map(len, schedules))
    knots = np.full((2 * longest + 2, len(schedules)), float(horizon))
    push = np.zeros((len(levers), 2 * longest + 1, len(schedules)))
    knots[0] = 0
    for column, schedule in enumerate(schedules):
        for index, step in enumerate(schedule):
            knots[2 * index + 1 : 2 * index + 3, column] = step.start, step.end
            push[:, 2 * index + 1, column] = [step.levers[lever.name] - lever.baseline for lever in levers]
    return Timetable(np.maximum.accumulate(knots), push)


def to_schedule(table: Timetable, levers: Sequence[Lever]) -> list[Step]:
    """The first schedule of a timetable, with equal neighbours merged and spells at baseline left out."""
    steps: list[Step] = []
    knots = [float(f"{knot:.14g}") + 0.0 for knot in table.knots[:, 0]]
    for (start, end), push in zip(pairwise(knots), table.push[:, :, 0].T, strict=True):
        used = [p != 0 and lever.applications(start, end) for p, lever in zip(push, levers, strict=True)]
        levels = {lever.name: float(f"{lever.baseline + p:.14g}") for p, lever in zip(push, levers, strict=True)}
        if steps and steps[-1].end == start and steps[-1].levers == levels:
            steps[-1] = Step(steps[-1].start, end, levels)
        elif end > start and any(used):
            steps.append(Step(start, end, levels))
    return steps
