"""Moves a schedule's times and levels to numbers that a person would choose, where that costs next to nothing."""

import math
from dataclasses import dataclass

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.audit import is_sound, measure
from bifmech.planning.judging import Judge
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.schedule import to_schedule
from bifmech.simulation.timetable import Timetable

_AFFORDABLE = 4e-3  # of the measure: with the search's own error, still well within 1% of the best
_LEVEL_DIGITS = 2
_PARTS = (1, 1 / 2, 1 / 10, 1 / 100)  # of the schedule's order of magnitude, as steps of time
_CALENDAR_PARTS = {"year": 1 / 12, "day": 1 / 24}  # stand in for a tenth of one unit, in a schedule of under ten
_SPREADS = np.repeat([0.5, 1.5, 4], 64)  # in steps, of the candidates on each grid
_TYPED_DIGITS = 14  # drop the noise of multiplying a step


@dataclass(frozen=True)
class _Numbers:
    """A schedule's free `times`, and its free `levels`, each with where (levers, segments) it is set."""

    problem: Problem
    table: Timetable
    times: Array
    levels: list[tuple[float, Array]]

    @classmethod
    def of(cls, outcome: Outcome) -> "_Numbers":
        problem = outcome.problem
        table = problem.timetable(outcome.schedule)
        knots = np.unique(table.knots)
        is_free = not any(control.period for control in problem.controls)
        levels = []
        for control in (one for one in problem.controls if not one.lever.is_discrete):
            for push in set(table.push[control.members].ravel().tolist()) - {0, control.down, control.up}:
                where = np.zeros(table.push.shape[:2], dtype=bool)
                where[control.members] = table.push[control.members, :, 0] == push
                levels.append((push, where))
        times = knots[(knots > 0) & (knots < problem.settings.horizon) & is_free]
        return cls(problem, table, times, sorted(levels, key=lambda level: level[0]))

    def time_steps(self) -> list[float]:
        """The coarsest first."""
        if not len(self.times):
            return [1.0]
        magnitude = 10.0 ** math.floor(math.log10(self.times[-1]))
        calendar = _CALENDAR_PARTS.get(self.problem.units["time"], 0.1) if magnitude <= 1 else 0.1
        return [calendar if math.isclose(magnitude * part, 0.1) else magnitude * part for part in _PARTS]

    def tables(self, values: Array) -> Timetable:
        """With these times and then levels, (numbers, n)."""
        many = self.table.take(np.zeros(values.shape[1], dtype=int))
        times, levels = np.split(values, [len(self.times)])
        for old, new in zip(self.times, times, strict=True):
            many.knots[self.table.knots[:, 0] == old] = new.clip(0, self.problem.settings.horizon)
        for (_, where), new in zip(self.levels, levels, strict=True):
            many.push[where] = new
        push = self.problem.scaled(many.push, np.ones((len(many.push), 1)))
        return Timetable(np.maximum.accumulate(many.knots), push, many.phase)


def _on_grid(numbers: _Numbers, judge: Judge, time_step: float, to_beat: float) -> Timetable | None:
    """The best found with times in such steps and levels to two digits, if its estimate is below `to_beat`."""
    levels = np.array([push for push, _ in numbers.levels])
    level_steps = 10.0 ** (np.floor(np.log10(np.abs(levels))) + 1 - _LEVEL_DIGITS)
    steps = np.append(np.full(len(numbers.times), time_step), level_steps)[:, None]
    exact = np.append(numbers.times, levels)[:, None] / steps
    drawn = exact + _SPREADS * np.random.default_rng(0).standard_normal((len(exact), len(_SPREADS)))
    values = steps * np.unique(np.rint(np.hstack([exact, np.ceil(exact), drawn])), axis=1)
    violation, cost = judge(numbers.tables(values), np.full(values.shape[1], to_beat))
    cost = np.where(violation == 0, cost, np.inf)
    if cost.min() > to_beat:
        return None
    return numbers.tables(np.array([[float(f"{value:.{_TYPED_DIGITS}g}")] for value in values[:, cost.argmin()]]))


def in_round_numbers(outcome: Outcome, judge: Judge) -> Outcome:
    """The sound schedule in the roundest numbers whose measure is about as good. With no margin, the optimum stays."""
    problem = outcome.problem
    if outcome.rule or not outcome.schedule or not problem.settings.margin:
        return outcome
    numbers = _Numbers.of(outcome)
    if not len(numbers.times) + len(numbers.levels):
        return outcome
    own_cost = judge(numbers.table, np.array([np.inf]))[1][0]
    own_measure = measure(problem, outcome)
    for time_step in numbers.time_steps():
        table = _on_grid(numbers, judge, time_step, own_cost + _AFFORDABLE * abs(own_cost))
        if table is None:
            continue
        rounder = replay(problem, to_schedule(table, problem.levers))
        if measure(problem, rounder) <= own_measure + _AFFORDABLE * abs(own_measure) and is_sound(problem, rounder):
            return rounder
    return outcome
