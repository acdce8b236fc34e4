"""Estimates, for whole batches, how long schedules and rules put off an event, and whether they avert it for good."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.judging import sampled_run
from bifmech.simulation.appraisal import money_moved
from bifmech.simulation.enacting import enact, watch
from bifmech.simulation.events import Event, Stopwatch
from bifmech.simulation.exposure import washout_times
from bifmech.simulation.problem import Courses, Problem, overspend
from bifmech.simulation.runs import run
from bifmech.simulation.timetable import Timetable
from bifmech.simulation.tracing import settling_times

_STEP_PENALTY = 2e-4  # of the time, for each change of level; small, as containment needs many
_TIE_BREAK = 1e-3  # of the time, for the effort of every control at its bound throughout
_ON_AVERAGE = 0.05  # the weight of the mean time beside the worst, so that nothing is given away for free
_SLACK = 3e-4  # of a floor or a budget of money, kept in hand for the error of the estimate
_FINENESS = 4  # of the runs that show those
_WHILE_ON = 24  # samples of a schedule that is to avert the event
_STILL = 1e-6  # of the event's level; a reading that closes in by more in the end has not come to rest


@dataclass(frozen=True)
class Trials:
    """Errors to try a course under: `corners` (levers + 1, k) of the margin.

    `turns` (reviews, k) multiplies the error in a rule's reading at each review. With one row, the error is steady.
    """

    corners: Array
    turns: Array

    @classmethod
    def steady(cls, corners: Array) -> "Trials":
        return cls(corners, np.ones((1, corners.shape[1])))

    def take(self, columns: Array) -> "Trials":
        return Trials(self.corners[:, columns], self.turns[:, columns])

    def __add__(self, other: "Trials") -> "Trials":
        reviews = max(len(self.turns), len(other.turns))
        turns = [np.broadcast_to(one.turns, (reviews, one.turns.shape[1])) for one in (self, other)]
        return Trials(np.hstack([self.corners, other.corners]), np.hstack(turns))

    def versions(self, problem: Problem, courses: Courses) -> tuple[Courses, Array]:
        """Every course in each trial, trial by trial, and the factors (reviews, n) on its readings."""
        factors = problem.factors(self.corners, problem.settings.margin)
        copies = courses.take(np.tile(np.arange(courses.size), factors.shape[1]))
        misread = 1 + (factors[-1] - 1) * self.turns
        return problem.off_by(copies, factors.repeat(courses.size, axis=1)), misread.repeat(courses.size, axis=1)


def timed(
    problem: Problem, event: Event, courses: Courses, trials: Trials, *, wary: bool = False
) -> tuple[Timetable, Array]:
    """The schedules that come about, as `Trials.versions` orders them, and when (k, n) each comes to the event."""
    model, horizon = problem.model.roughly(), problem.settings.horizon
    versions, misread = trials.versions(problem, courses)
    stopwatch = Stopwatch(model, event, versions.size)
    if isinstance(versions, Timetable):
        watch(model, versions, horizon, stopwatch)
    else:
        versions = enact(model, versions, horizon, misread, stopwatch, wary=wary)
    return versions, stopwatch.times.reshape(-1, courses.size)


def as_is(problem: Problem) -> Trials:
    """The one trial in which nothing is off."""
    return Trials.steady(np.zeros((len(problem.levers) + 1, 1)))


def over_limits(problem: Problem, table: Timetable) -> Array:
    """By how much each schedule goes past the limits on spending, exposure and welfare."""
    violation = problem.excess_effort(problem.totals(table)) + problem.excess_exposure(table)
    if problem.settings.welfare_floor is not None or problem.money_budget is not None:
        done = sampled_run(problem, table.merged(), _FINENESS)
        money = money_moved(done, problem.settings.horizon) * (1 + _SLACK)
        violation += problem.breach(done, _SLACK) + overspend(money, problem.money_budget)
    return np.asarray(violation)


@dataclass(frozen=True)
class DelayJudge:
    """The later the event in the worst of the `trials`, the better; then, the less effort."""

    problem: Problem
    event: Event
    trials: Trials

    @cached_property
    def _full_effort(self) -> float:
        problem = self.problem
        rooms = np.array([[max(one.up, one.down, key=abs)] for one in problem.controls])
        table = Timetable(np.array([[0], [problem.settings.horizon]]), problem.pushes(rooms)[:, None])
        return float(problem.effort(table)[0]) or 1.0

    def __call__(self, courses: Courses, to_beat: Array) -> tuple[Array, Array]:
        problem = self.problem
        violation, cost = np.full((2, courses.size), np.inf)
        wanted = np.flatnonzero(to_beat > -np.inf)
        if not len(wanted):
            return violation, cost
        courses = courses.take(wanted)
        trials = self.trials
        has_errors = bool(trials.corners.any())
        # A rule's levels keep within any cap on exposure by themselves.
        is_limited = problem.limits_totals or (problem.caps_exposure and isinstance(courses, Timetable))
        if is_limited and has_errors:  # limits bind the schedule as it is
            trials = as_is(problem) + trials
        versions, times = timed(problem, self.event, courses, trials, wary=has_errors)
        first = versions.take(slice(courses.size))
        violation[wanted] = over_limits(problem, first) if is_limited else 0.0
        shares = np.minimum(times / problem.settings.horizon, 1)
        put_off = (1 - _ON_AVERAGE) * shares.min(axis=0) + _ON_AVERAGE * shares.mean(axis=0)
        charge = _STEP_PENALTY * courses.changes() + _TIE_BREAK * problem.effort(first) / self._full_effort
        cost[wanted] = -put_off * (1 - charge)
        return violation, cost


def short_of_averting(problem: Problem, event: Event, table: Timetable) -> Array:
    """0 for a schedule after which the event never comes; otherwise above 1, and the less the later it does."""
    model = problem.model
    last = table.last_active()
    gone = washout_times(model.levers, table).max(initial=problem.settings.horizon)
    table = table.with_times(last * np.linspace(0, 1, _WHILE_ON)[1:-1, None])
    table = table.with_times(np.append(model.times(gone, _WHILE_ON), gone + settling_times(model, 0.0))[:, None])
    done = run(model, table)
    stopwatch = Stopwatch(model, event, table.size)
    stopwatch.see(done.path_time[:-1], done.coordinates[:, :-1])
    room_before = stopwatch.room
    stopwatch.see(done.path_time[-2:], done.coordinates[:, -2:])
    stays_away = np.isinf(stopwatch.times) & (stopwatch.room > room_before - _STILL)
    delay_left = 1 / (1 + np.minimum(stopwatch.times, done.path_time[-1]) / problem.settings.horizon)
    return np.where(stays_away | np.isfinite(stopwatch.cured), 0.0, 1 + delay_left)


@dataclass(frozen=True)
class AvertJudge:
    """The least effort after which the event never comes, in any of the `trials`."""

    problem: Problem
    event: Event
    trials: Trials
    step_penalty: float

    def __call__(self, table: Timetable, to_beat: Array) -> tuple[Array, Array]:
        problem = self.problem
        cost = problem.effort(table) * (1 + self.step_penalty * table.changes())
        violation = np.full(table.size, np.inf)
        if len(hopeful := np.flatnonzero(cost <= to_beat)):
            chosen = table.take(hopeful)
            versions = problem.enacted(self.trials.versions(problem, chosen)[0])
            shortfall = short_of_averting(problem, self.event, versions).reshape(-1, chosen.size).sum(axis=0)
            violation[hopeful] = shortfall + over_limits(problem, chosen)
        return violation, cost
