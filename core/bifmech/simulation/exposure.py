"""What reaches the game of each lever: its level at once, with a lag, or what is left of its doses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.kernels.arrays import Array, Numbers, rows
from bifmech.kernels.compiling import compiled
from bifmech.simulation.timetable import Timetable

_WASHOUT = np.array([1, 2, 3.5, 5, 7, 10, 14, 20, 30, 48])  # half-lives; after the last, 4e-15 is left


@dataclass(frozen=True)
class Exposure:
    """One lever's distance from baseline as the game feels it. In each segment it decays from `begin` to `rest`."""

    begin: Array
    rest: Array
    half_life: float | None

    def after(self, segments: Array | slice, elapsed: Array) -> Array:
        """`elapsed` is (segments, times, n), counted from each segment's start."""
        begin = self.begin[segments, None]
        if self.half_life is None:
            return begin
        rest = self.rest[segments, None]
        return np.asarray(rest + (begin - rest) * np.exp2(elapsed * (-1 / self.half_life)))


def with_doses(levers: Sequence[Lever], table: Timetable) -> Timetable:
    """The same schedules with a knot at every dose."""
    times = [_dose_times(table, index, lever.interval) for index, lever in enumerate(levers) if lever.interval]
    return table.with_times(np.concatenate(times)[:, None]) if times else table


def _dose_times(table: Timetable, index: int, interval: float) -> Array:
    """Every time at which any of the schedules may give a dose of the lever in this place."""
    given = table.push[index] != 0
    if not given.any():
        return np.zeros(0)
    starts, ends = table.knots[:-1][given], table.knots[1:][given]
    courses = np.array([[starts.min(), ends.max(), 0.0]])
    if table.phase is not None:
        courses = np.unique(np.column_stack([starts, ends, table.phase[index][given]]), axis=0)
    return np.concatenate(
        [
            phase + interval * np.arange(np.ceil((start - phase) / interval), (end - phase) / interval)
            for start, end, phase in courses
        ]
    )


def washout_times(levers: Sequence[Lever], table: Timetable) -> Array:
    """Times from the end of the schedules until every delayed lever has gone; none if no lever is delayed."""
    half_lives = [np.max(lever.half_life) for lever in levers if lever.half_life is not None]
    return np.asarray(table.last_active().max() + max(half_lives) * _WASHOUT) if half_lives else np.zeros(0)


@compiled
def _accumulate(dose: Array, decay: Array, inflow: Array, carried: Array) -> Array:
    """The amount acting as each segment begins. All are (segments, n), but `carried`, the amount at first, is (n,)."""
    begin = np.empty_like(dose)
    left = carried.copy()
    for segment in range(len(dose)):
        for member in range(len(left)):
            begin[segment, member] = left[member] + dose[segment, member]
            left[member] = begin[segment, member] * decay[segment, member] + inflow[segment, member]
    return begin


def exposures(levers: Sequence[Lever], table: Timetable, carried: Sequence[Numbers]) -> list[Exposure]:
    """`table` has a knot at every dose, and `carried` is how much of each lever acts just before its first knot."""
    start = table.knots[:-1]
    end = table.knots[1:]
    found = []
    for index, (lever, push, amount) in enumerate(zip(levers, table.push, carried, strict=True)):
        if lever.half_life is None:
            found.append(Exposure(push, push, None))
            continue
        dosed = lever.interval is not None
        rest = np.zeros_like(push) if dosed else push
        dose = push * table.applications(index, lever) if dosed else 0.0
        decay = np.exp2((start - end) / lever.half_life)
        doses, decays, inflows, amounts = rows(dose, decay, rest * (1 - decay), amount)
        found.append(Exposure(_accumulate(doses, decays, inflows, amounts[0]), rest, lever.half_life))
    return found
