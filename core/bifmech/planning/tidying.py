"""Takes out of a schedule every step, level and pause that it does no worse without."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bifmech.planning.audit import is_sound, measure
from bifmech.planning.judging import Judge
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.schedule import Schedule, Step, to_schedule

_SCREEN = 0.02  # a simpler schedule is replayed if its estimated violation and extra cost are below this share
_NO_WORSE = 1e-5  # of the measure


def pauses(schedule: Schedule) -> list[tuple[float, float]]:
    """The spells before the last step in which nothing is done."""
    ends = [0.0, *(step.end for step in schedule)]
    return [(end, step.start) for end, step in zip(ends, schedule, strict=False) if step.start > end]


def cut_out(problem: Problem, schedule: Schedule, start: float, end: float) -> list[Step] | None:
    """The schedule with this spell taken out and later steps brought forward; None if they would miss their times."""
    periods = np.array([control.period for control in problem.controls if control.period])
    shift = (end - start) / periods
    if not np.allclose(shift, np.rint(shift), rtol=0, atol=1e-9):
        return None

    def earlier(time: float) -> float:
        return float(f"{start + (time - end):.12g}") if time > end else start

    before = [step for step in schedule if step.end <= start]
    return before + [
        Step(earlier(step.start), earlier(step.end), step.levers) for step in schedule if step.start >= end
    ]


def _simpler(problem: Problem, schedule: Schedule) -> Iterator[Schedule | None]:
    for start, end in pauses(schedule):
        yield cut_out(problem, schedule, start, end)
    for control in problem.controls:
        off = {problem.levers[member].name: control.lever.baseline for member in control.members}
        without = [Step(step.start, step.end, {**step.levers, **off}) for step in schedule]
        yield without
        for index in range(len(schedule)):
            yield [*schedule[:index], without[index], *schedule[index + 1 :]]
    for step in schedule:
        yield [other for other in schedule if other is not step]
        yield cut_out(problem, schedule, step.start, step.end)


def tidied(problem: Problem, outcome: Outcome, judge: Judge) -> Outcome:
    """Simplify a sound schedule for as long as it stays sound and its measure does not suffer."""
    while True:
        candidates: list[list[Step]] = []
        for schedule in filter(None, _simpler(problem, outcome.schedule)):
            on_time = replace(problem.timetable(schedule), phase=None)  # what is left keeps its dosing times
            merged = to_schedule(on_time, problem.levers)
            if merged and merged != outcome.schedule and merged not in candidates:
                candidates.append(merged)
        if not candidates:
            return outcome
        table = problem.timetable(outcome.schedule, *candidates)
        violation, cost = judge(table, np.full(table.size, np.inf))
        promising = (violation < _SCREEN) & (cost <= cost[0] + _SCREEN * abs(cost[0]))
        replays = (replay(problem, candidates[index - 1]) for index in np.argsort(cost) if index and promising[index])
        bar = measure(problem, outcome) + _NO_WORSE * abs(measure(problem, outcome))
        simpler = next((one for one in replays if measure(problem, one) <= bar and is_sound(problem, one)), None)
        if simpler is None:
            return outcome
        outcome = simpler
