"""Schedules as users see them, and the timetables that they become."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.errors import InputError, suggest
from bifmech.kernels.arrays import Array
from bifmech.simulation.rules import Rule
from bifmech.simulation.timetable import Timetable

MAX_STEPS = 100_000
_ON_TIME = 1e-7  # of an interval
CROWDED = 0.75  # of an interval; doses closer than this are more than a little early
_SAME_TIME = 1e-12  # two levers' dosing times may differ by this share through rounding alone


@dataclass(frozen=True)
class Step:
    """Levels in [start, end), in the domain's units. A lever that is not named stays at baseline.

    A dose is given at `start`, and again after each interval. Only where the step before ends at `start` with the same
    dose, and was ended to change another lever, do its doses keep their times instead.

    Attributes:
        start: When the levels are set.
        end: When they return to baseline, unless another step starts then.
        levers: Each level, by its lever's name.

    >>> import bifmech
    >>> study = bifmech.load("tax-two-sectors")
    >>> study.simulate([Step(0, 8, {"tax_column": 0.8})]).lasting_effect
    'switches for good'
    """

    start: float
    end: float
    levers: Mapping[str, float]


Schedule: TypeAlias = Sequence[Step]


@dataclass(frozen=True)
class Strategy:
    """A schedule to show beside the plan, as the hook `bifmech_strategies` gives it.

    Attributes:
        name: What the comparison calls it.
        schedule: Its steps, or a rule.
        note: Shown beside its results.
        is_control: Whether a trial sets the other arms against it.

    >>> import bifmech
    >>> @bifmech.hookimpl
    ... def bifmech_strategies(study):
    ...     caps = {lever.name: lever.high for lever in study.levers}
    ...     yield Strategy("Flat out", [Step(0, study.settings.horizon, caps)])
    >>> next(bifmech_strategies(bifmech.load("tax-two-sectors"))).schedule
    [Step(start=0, end=20.0, levers={'tax_row': 0.8, 'tax_column': 0.8})]
    """

    name: str
    schedule: Schedule | Rule
    note: str = ""
    is_control: bool = False


def check_schedule(
    schedule: Schedule, levers: Sequence[Lever], horizon: float, places: Sequence[str] = (), origin: int = 0
) -> list[Step]:
    """The steps in order, each naming every lever. `places` says where each came from; time 0 was written `origin`."""
    if len(schedule) > MAX_STEPS:
        raise InputError(f"{len(schedule):,} steps is over the limit of {MAX_STEPS:,}")
    by_name = {lever.name: lever for lever in levers}
    placed = sorted(
        zip(schedule, places or [f"step {n + 1}" for n in range(len(schedule))], strict=True),
        key=lambda item: item[0].start,
    )
    for step, place in placed:
        if not 0 <= step.start < step.end:
            got = f"got {origin + step.start:g} and {origin + step.end:g}"
            raise InputError(f"needs {origin} <= start < end, where end is the first moment without it; {got}", place)
        if step.end > horizon * (1 + 1e-9):
            raise InputError(
                f"ends at {origin + step.end:g}, after the horizon of {origin + horizon:g}; "
                "shorten it or raise plan.horizon",
                place,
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
                f"starts at {origin + step.start:g} and overlaps {other}, which ends at {origin + earlier.end:g}; "
                "split them",
                place,
            )
    baseline = {lever.name: float(lever.baseline) for lever in levers}
    return [
        Step(float(s.start), float(min(s.end, horizon)), baseline | {n: float(v) for n, v in s.levers.items()})
        for s, _ in placed
    ]


def _phases(schedule: Schedule, lever: Lever) -> list[float]:
    """For each checked step, how long after a multiple of the lever's interval its doses fall."""
    phases: list[float] = []
    for earlier, step in zip([None, *schedule], schedule, strict=False):
        touches = earlier is not None and math.isclose(earlier.end, step.start, rel_tol=1e-12)
        if (
            earlier
            and touches
            and earlier.levers != step.levers
            and earlier.levers[lever.name] == step.levers[lever.name]
        ):
            phases.append(phases[-1])
            continue
        late = math.remainder(step.start, lever.interval) if lever.interval and step.levers[lever.name] else 0.0
        phases.append(late if abs(late) > _ON_TIME * (lever.interval or 0.0) else 0.0)
    return phases


def dose_times(schedule: Schedule, lever: Lever) -> list[list[float]]:
    """For each checked step, when it gives this lever's doses; never, if the lever is not dosed."""
    found = []
    for step, phase in zip(schedule, _phases(schedule, lever), strict=True):
        interval = lever.interval if step.levers[lever.name] else None
        due = lever.due(step.start - phase, step.end - phase).tolist() if interval else []
        found.append([float(f"{phase + slot * interval:.14g}") for slot in due])
    return found


def refuse_ambiguous_repeats(schedule: Schedule, levers: Sequence[Lever], places: Sequence[str]) -> None:
    """Among several drugs, a checked step that repeats the last may mean a new dose of each, or only of those due."""
    drugs = [lever for lever in levers if lever.interval and any(step.levers[lever.name] for step in schedule)]
    if len(drugs) <= 1:
        return
    for drug in drugs:
        least_gap = (CROWDED - _ON_TIME) * (drug.interval or 0.0)
        last_dose = -math.inf
        for index, times in enumerate(dose_times(schedule, drug)):
            if not times:
                continue
            gap, last_dose = times[0] - last_dose, times[-1]
            if gap >= least_gap:
                continue
            earlier, step = schedule[index - 1], schedule[index]
            if earlier.levers == step.levers and math.isclose(earlier.end, step.start, rel_tol=_SAME_TIME):
                raise InputError(
                    f"repeats {places[index - 1]}, so it would give {drug.name} again after {gap:g}, though its "
                    f"interval is {drug.interval:g}; merge the rows, or write 0 where no dose is meant",
                    places[index],
                )


def refuse_rest_days(rows: Schedule, levers: Sequence[Lever], places: Sequence[str]) -> None:
    """A row whose every dose a cycle would leave out was surely meant to be given. One of no length is one dose."""
    for row, place in zip(rows, places, strict=True):
        for lever in (one for one in levers if one.interval and len(one.cycle) > 1 and row.levers.get(one.name)):
            phase = math.remainder(row.start, lever.interval or 0.0)
            end = row.end if row.end > row.start else row.start + (lever.interval or 0.0) / 2
            if not len(lever.due(row.start - phase, end - phase)):
                raise InputError(f"gives {lever.name} only when its cycle rests; move it, or remove the cycle", place)


def to_timetable(schedules: Sequence[Schedule], levers: Sequence[Lever], horizon: float) -> Timetable:
    """Checked schedules, each from 0 to the horizon. Every step follows a spell at baseline, which may be empty."""
    longest = max(map(len, schedules))
    knots = np.full((2 * longest + 2, len(schedules)), float(horizon))
    knots[0] = 0
    push = np.zeros((len(levers), 2 * longest + 1, len(schedules)))
    phase = np.zeros_like(push)
    for column, schedule in enumerate(schedules):
        of_steps = slice(1, 2 * len(schedule), 2)
        knots[1 : 2 * len(schedule) + 1, column] = [time for step in schedule for time in (step.start, step.end)]
        for row, lever in enumerate(levers):
            push[row, of_steps, column] = [step.levers[lever.name] - lever.baseline for step in schedule]
            phase[row, of_steps, column] = _phases(schedule, lever) if lever.interval else 0.0
    return Timetable(np.maximum.accumulate(knots), push, phase if phase.any() else None)


def to_schedule(table: Timetable, levers: Sequence[Lever]) -> list[Step]:
    """The first schedule of a timetable with no phase, its equal neighbours merged and spells at baseline left out.

    A new dose takes effect at the next dosing time, so that is where its step is made to start.
    """
    knots = table.knots[:, 0]
    effective = [_next_dosing_times(knots, lever) for lever in levers]
    edges = sorted({float(f"{time:.14g}") + 0.0 for times in effective for time in times})
    steps: list[Step] = []
    for start, end in pairwise(edges):
        segments = [np.searchsorted(times, (start + end) / 2) - 1 for times in effective]
        pushes = [push[at, 0] if at >= 0 else 0.0 for push, at in zip(table.push, segments, strict=True)]
        levels = {
            lever.name: float(f"{lever.baseline + push:.14g}") for lever, push in zip(levers, pushes, strict=True)
        }
        if steps and steps[-1].end == start and (steps[-1].levers == levels or end - start < _SAME_TIME * end):
            steps[-1] = Step(steps[-1].start, end, steps[-1].levers)
        elif any(pushes):
            steps.append(Step(start, end, levels))
    return steps


def _next_dosing_times(knots: Array, lever: Lever) -> Array:
    if lever.interval is None:
        return knots
    return np.asarray(np.minimum(lever.interval * lever.slot(knots), knots[-1]))
