"""Takes out of a schedule every step, level and pause that it does no worse without, and likewise tidies a rule."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np

from bifmech.planning.audit import is_sound, measure
from bifmech.planning.judging import Judge
from bifmech.planning.rounding import rounded_up
from bifmech.simulation.conditions import Condition
from bifmech.simulation.enacting import Rules
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.rules import Clause, Rule
from bifmech.simulation.schedule import Schedule, Step, to_schedule

_SCREEN = 0.02  # a simpler schedule is replayed if its estimated violation and extra cost are below this share
_NO_WORSE = 1e-5  # of the measure; so small a loss is worth a simpler schedule
_ROUND_SHARES = [twentieths / 20 for twentieths in range(1, 20)]
_ON_TIME = 1e-9  # of a period; forgives the rounding of times such as 1/3


def pauses(schedule: Schedule) -> list[tuple[float, float]]:
    """The spells before the last step in which nothing is done."""
    ends = [0.0, *(step.end for step in schedule)]
    return [(end, step.start) for end, step in zip(ends, schedule, strict=False) if step.start > end]


def cut_out(problem: Problem, schedule: Schedule, start: float, end: float) -> list[Step] | None:
    """The schedule with this spell taken out and later steps brought forward; None if they would miss their times."""
    periods = np.array([control.period for control in problem.controls if control.period])
    shift = (end - start) / periods
    if not np.allclose(shift, np.rint(shift), rtol=0, atol=_ON_TIME):
        return None

    def earlier(time: float) -> float:
        # Twelve digits drop the subtraction's noise.
        return float(f"{start + (time - end):.12g}") if time > end else start

    before = [step for step in schedule if step.end <= start]
    after = [Step(earlier(step.start), earlier(step.end), step.levers) for step in schedule if step.start >= end]
    return before + after


def _ended_on_arrival(problem: Problem, outcome: Outcome) -> Schedule | None:
    """Under the objective `time`, what follows the arrival costs nothing, so the search has little reason to stop."""
    if problem.settings.objective != "time" or not outcome.goal_time:
        return None
    period = max(control.period for control in problem.controls)
    end = period * math.ceil(outcome.goal_time / period) if period else rounded_up(outcome.goal_time)
    return [Step(step.start, min(step.end, end), step.levers) for step in outcome.schedule if step.start < end]


def _simpler(problem: Problem, outcome: Outcome) -> Iterator[Schedule | None]:
    """The schedule ended sooner; without a pause; without a control, throughout or in one step; and without a step."""
    schedule = outcome.schedule
    yield _ended_on_arrival(problem, outcome)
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


def _merged(problem: Problem, schedule: Schedule) -> list[Step]:
    on_time = replace(problem.timetable(schedule), phase=None)  # what is left keeps its dosing times
    return to_schedule(on_time, problem.levers)


def _candidates(problem: Problem, outcome: Outcome) -> list[list[Step]]:
    """The distinct simpler schedules that still do something, with equal neighbouring steps merged."""
    candidates = [_merged(problem, outcome.schedule)]  # its times may round, but that makes it no simpler
    for simpler in filter(None, _simpler(problem, outcome)):
        merged = _merged(problem, simpler)
        if merged and merged not in candidates:
            candidates.append(merged)
    return candidates[1:]


def _simplified_once(problem: Problem, outcome: Outcome, judge: Judge) -> Outcome | None:
    """The simpler schedule with the best estimate whose replay is sound and no worse; None if there is none."""
    candidates = _candidates(problem, outcome)
    if not candidates:
        return None
    schedules = [outcome.schedule, *candidates]
    violation, cost = judge(problem.timetable(*schedules), np.full(len(schedules), np.inf))
    own_cost = cost[0]
    promising = (violation < _SCREEN) & (cost <= own_cost + _SCREEN * abs(own_cost))
    promising[0] = False  # the schedule itself
    own_measure = measure(problem, outcome)
    bar = own_measure + _NO_WORSE * abs(own_measure)
    for index in np.argsort(cost):
        if promising[index]:
            simpler = replay(problem, schedules[index])
            if measure(problem, simpler) <= bar and is_sound(problem, simpler):
                return simpler
    return None


def _further_stops(clause: Clause) -> Iterator[Clause]:
    """The clause with its stop at each further round share, nearest first."""
    until = clause.until
    if until is None or not until.gauge.is_share:
        return
    further = [level for level in _ROUND_SHARES if (level > until.level if until.above else level < until.level)]
    for level in sorted(further, reverse=not until.above):
        moved = replace(until, level=level)
        yield replace(clause, until=moved, resume=moved.opposite() if clause.is_while else clause.resume)


def _joined(rule: Rule) -> Rule:
    """The same rule, with one clause for each set of conditions."""
    levers: dict[tuple[Condition | None, ...], dict[str, float]] = {}
    for clause in rule.clauses:
        levers.setdefault((clause.when, clause.until, clause.resume), {}).update(clause.levers)
    return replace(rule, clauses=tuple(Clause(levels, *conditions) for conditions, levels in levers.items()))


def _plainer_rule(problem: Problem, outcome: Outcome, rule: Rule) -> Outcome | None:
    """The first plainer rule that is sound, and comes to the same schedule when readings are exact.

    It has a clause or a wait less, or else a further stop, which pays for longer where things go more slowly than the
    model says.
    """

    def with_clause(place: int, *clause: Clause) -> Rule:
        return replace(rule, clauses=(*rule.clauses[:place], *clause, *rule.clauses[place + 1 :]))

    def is_same(other: Rule) -> bool:
        return to_schedule(problem.enacted(Rules.of(other, problem.levers)), problem.levers) == outcome.schedule

    def candidates() -> Iterator[Rule]:
        for place, clause in enumerate(rule.clauses):
            if len(rule.clauses) > 1:
                yield from filter(is_same, [with_clause(place)])
            if clause.when:
                yield from filter(is_same, [with_clause(place, replace(clause, when=None))])
            further = (with_clause(place, moved) for moved in _further_stops(clause))
            yield from reversed(list(takewhile(is_same, further)))
        if len(_joined(rule).clauses) < len(rule.clauses):
            yield from filter(is_same, [_joined(rule)])

    others = (replace(outcome, rule=other) for other in candidates())
    return next((other for other in others if is_sound(problem, other)), None)


def tidied(problem: Problem, outcome: Outcome, judge: Judge) -> Outcome:
    """Simplify a sound schedule or rule for as long as it stays sound and its measure does not suffer."""
    while True:
        rule = outcome.rule
        simpler = _plainer_rule(problem, outcome, rule) if rule else _simplified_once(problem, outcome, judge)
        if simpler is None or (judge.further and judge.further(simpler.courses).any()):
            return outcome
        outcome = simpler
