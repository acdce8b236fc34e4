"""Estimates, for whole batches, how well schedules keep a problem's limits and what they cost under its objective.

A *violation* is the sum of the amounts by which a schedule misses the goal and the limits, and 0 if it keeps them all.
The *margin* asks that it still meets the goal with each lever somewhat weaker or stronger; a *corner* is one such
choice, -1 or 1 for each lever and last for a rule's readings. Arrays are (n,), one entry a schedule, unless they say
otherwise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.search import STEP_PENALTY
from bifmech.simulation.appraisal import money_moved, present_value
from bifmech.simulation.goals import distance_from_tipping, first_at_or_below_zero
from bifmech.simulation.problem import Courses, Problem, overspend
from bifmech.simulation.runs import Run, run
from bifmech.simulation.timetable import Timetable
from bifmech.simulation.tracing import ROUGH, trace

Further: TypeAlias = Callable[[Courses], Array]

_PANELS = 7  # while the levers are on, and again after, at the least fineness
_AFTERMATH = 48  # paces that a run is followed for after the levers have gone
_EVEN_FOR = 4  # paces; panels are about evenly spaced for that long, and grow geometrically later
_HALF_LIVES_A_PACE = 4  # a lagging lever adds a pace for so many half-lives, so it is followed for 12 of them
_HAIR = 1e-3  # of the tolerance, kept in hand so that another integrator agrees
_SLACK = 1e-4  # of a floor or a budget of money, kept in hand for the error of the estimate
_LEVEL_SLACK_DIVISOR = 10  # a level to reach keeps that much less, as it is read off the states with no quadrature
_TIE_BREAK = 2e-3  # the most that effort weighs under the other objectives
_LEAST_SIZE = 1e-3  # of a measure's usual size, so that steps are still charged for where the measure is zero


def sampled_run(problem: Problem, table: Timetable, fineness: int) -> Run:
    """A run with nodes for Simpson's rule, closest together where things move: early on, and as the levers go."""
    model = problem.model
    panels = _PANELS * fineness
    last = table.last_active()
    even_for = _EVEN_FOR * model.pace
    progress = np.arange(1, panels)[:, None] / panels
    during = even_for * (1 + last / even_for) ** progress - even_for  # (panels - 1, n), between 0 and `last`
    slowest_lever = max((lever.longest_half_life for lever in problem.levers), default=0.0)
    aftermath = _AFTERMATH * (model.pace + slowest_lever / _HALF_LIVES_A_PACE)
    after = last + np.geomspace(model.pace / fineness, aftermath, panels)[:, None]  # (panels, n)
    table = table.with_times(np.vstack([during, after]))
    if intervals := [lever.interval for lever in problem.levers if lever.interval]:
        between_doses = np.arange(0, last.max(), min(intervals) / fineness)
        table = table.with_times(between_doses[:, None])
    return run(model, table, parts=2)


def _arrival(done: Run, tolerance: float) -> Array:
    """When each run comes within tolerance of the target to stay, between its nodes."""
    # Nearly straight in time, whether the state closes in exponentially or runs right up to the target.
    excess = np.log((done.distance() + tolerance) / (2 * tolerance))
    time = done.path_time  # (points, n), as is `excess`
    final = len(time) - 1
    last_outside = final - (excess[::-1] > 0).argmax(axis=0)
    first_inside = np.minimum(last_outside + 1, final)
    crossing = np.array([last_outside, first_inside])
    member = np.arange(done.table.size)
    return first_at_or_below_zero(time[crossing, member], excess[crossing, member])


@dataclass(frozen=True)
class Judge:
    """Judges schedules or rules as they are, and at the margin's `corners` (levers + 1, corners).

    Estimates are made on a mesh that `fineness` multiplies. What is found with them is replayed before it counts.
    `further` gives the violation of anything else that a caller asks for.
    """

    problem: Problem
    corners: Array
    fineness: int = 1
    further: Further | None = None

    @cached_property
    def looks_along_the_way(self) -> bool:
        """Whether runs must be sampled between their knots. Otherwise the states at the knots say everything."""
        problem, settings = self.problem, self.problem.settings
        limits = (settings.welfare_floor, problem.money_budget, problem.level)
        return settings.objective != "effort" or self.fineness > 1 or any(one is not None for one in limits)

    @cached_property
    def _slack(self) -> float:
        return _SLACK * self.fineness

    @cached_property
    def _factors(self) -> Array:
        """Of each version (levers + 1, versions). One that is not run by itself goes first, as one batch is faster."""
        factors = self.problem.factors(self.corners, self.problem.settings.margin)
        return factors if self.looks_along_the_way else np.hstack([np.ones((len(factors), 1)), factors])

    @cached_property
    def _usual_effort(self) -> float:
        """That of every control at its bound for one pace."""
        rooms = np.array([[max(one.up, one.down, key=abs)] for one in self.problem.controls])
        table = Timetable(np.array([[0], [self.problem.model.pace]]), self.problem.pushes(rooms)[:, None])
        return float(self.problem.effort(table)[0])

    @cached_property
    def usual_measure(self) -> float:
        """The size of the objective's measure over one pace, which frees costs of their unit."""
        model = self.problem.model
        return model.pace * (1.0 if self.problem.settings.objective == "time" else model.usual_value)

    @cached_property
    def _idle_value(self) -> float:
        """The present value of doing nothing."""
        model, settings = self.problem.model, self.problem.settings
        idle = trace(model, self.problem.timetable([]), settings.discount_rate, _PANELS, ROUGH).idle
        return float(present_value(idle, model.value(idle.nodes), settings)[0])

    def __call__(self, courses: Courses, to_beat: Array) -> tuple[Array, Array]:
        """Each schedule's violation and cost, both free of units.

        The cheap checks come first. A schedule that cannot beat its `to_beat` is simulated no further, and its
        violation is infinite. `to_beat` is inf where the rival breaks a constraint, and -inf to skip a schedule.
        """
        problem = self.problem
        by_effort = problem.settings.objective == "effort"

        # What is known without a run.
        table = problem.enacted(courses)
        totals = problem.totals(table)
        effort = problem.weights @ totals / self._usual_effort
        violation = problem.excess_effort(totals)
        complexity = STEP_PENALTY * courses.changes()
        cost = effort * (1 + complexity)
        hopeful = cost <= to_beat if by_effort else to_beat > -np.inf

        if problem.caps_exposure and hopeful.any():
            violation[hopeful] += problem.excess_exposure(table.take(np.flatnonzero(hopeful)))

        # The schedule as it is.
        if self.looks_along_the_way and hopeful.any():
            chosen = np.flatnonzero(hopeful)
            done = sampled_run(problem, table.take(chosen), self.fineness)
            violation[chosen] += self._violation(done, self._shortfall(done))
            if not by_effort:
                cost[chosen] = self._cost(done, effort[chosen], complexity[chosen])
            rival_is_infeasible = to_beat == np.inf
            hopeful &= (cost <= to_beat) & ((violation == 0) | rival_is_infeasible)

        # Its weaker and stronger versions.
        if hopeful.any():
            chosen = np.flatnonzero(hopeful)
            shortfall, versions = self._at_the_margin(courses.take(chosen))
            violation[chosen] += shortfall
            if versions and not isinstance(courses, Timetable):
                # A rule that is cheap only when all goes exactly as planned is no cheap rule.
                cost[chosen] = np.maximum(cost[chosen], self._mean_cost(versions, complexity[chosen]))

        if self.further:
            hopeful &= (to_beat == np.inf) | ((cost <= to_beat) & (violation == 0))
        if self.further and hopeful.any():
            violation[hopeful] += self.further(courses.take(np.flatnonzero(hopeful)))
        violation[~hopeful] = np.inf
        return violation, cost

    def _mean_cost(self, versions: Run, complexity: Array) -> Array:
        """Over the versions (versions * n,) of each of n rules."""
        effort = self.problem.effort(versions.table) / self._usual_effort
        each = np.tile(complexity, len(effort) // len(complexity))
        by_effort = self.problem.settings.objective == "effort"
        cost = effort * (1 + each) if by_effort else self._cost(versions, effort, each)
        return np.asarray(cost.reshape(-1, len(complexity)).mean(axis=0))

    def _cost(self, done: Run, effort: Array, complexity: Array) -> Array:
        """The measure, made a little worse by each step and by effort, so that they settle near ties."""
        measure = self.measure(done) / self.usual_measure
        size = np.abs(measure) + _LEAST_SIZE
        tie_break = _TIE_BREAK * effort / (effort + 1)
        return np.asarray(measure + size * (complexity + tie_break))

    def measure(self, done: Run) -> Array:
        """The objective's own measure of sampled runs, signed so that less is better."""
        problem, settings = self.problem, self.problem.settings
        if settings.objective == "effort":
            return problem.effort(done.table)
        if settings.objective == "money":
            return money_moved(done, settings.horizon)
        if settings.objective == "time":
            return problem.level.estimate_first_met(done) if problem.level else _arrival(done, settings.tolerance)
        worth = present_value(done, problem.model.value(done.nodes), settings) - self._idle_value
        return problem.priced_effort(done.table) - worth

    def _shortfall(self, done: Run) -> Array:
        """Zero for runs that meet the goal, and above 1 for the others."""
        if self.problem.level is None:
            return distance_from_tipping(done)
        gap = self.problem.level.gap(done, self.problem.settings.horizon) + self._slack / _LEVEL_SLACK_DIVISOR
        return np.where(gap > 0, 1 + gap, 0.0)

    def _violation(self, done: Run, shortfall: Array) -> Array:
        """Of the limits that bind a schedule as it is, but not its weaker and stronger versions."""
        problem, settings = self.problem, self.problem.settings
        violation = shortfall + problem.breach(done, self._slack)
        if problem.hastens:  # it has no deadline, but levers left on to the horizon would be a hold
            violation += done.table.last_active() >= settings.horizon
        elif problem.level is None:
            # A run that tips must also be within tolerance of the target from the horizon on.
            distance = done.distance()  # (points, n)
            late_knots = done.table.knots >= settings.horizon
            late_points = late_knots.repeat(done.parts, axis=0)[: len(distance)]
            allowed = (1 - _HAIR * self.fineness) * settings.tolerance
            miss = (distance * late_points).max(axis=0) - allowed
            violation += np.maximum(miss, 0) * (shortfall == 0)
        if problem.money_budget is not None:
            violation += overspend(money_moved(done, settings.horizon) * (1 + self._slack), problem.money_budget)
        return np.asarray(violation)

    def _at_the_margin(self, courses: Courses) -> tuple[Array, Run | None]:
        """The shortfall summed over the corners, with the violation of any schedule not run yet; and those runs."""
        problem = self.problem
        count = courses.size
        factors = self._factors
        not_run_yet = not self.looks_along_the_way
        if not factors.size:
            return np.zeros(count), None
        if self.corners.size:
            copies = courses.take(np.tile(np.arange(count), factors.shape[1]))
            versions = problem.enacted(copies, factors.repeat(count, axis=1))
        else:
            versions = problem.enacted(courses)
        is_costed = not isinstance(courses, Timetable) and problem.settings.objective != "effort"
        done = (
            sampled_run(problem, versions, self.fineness)
            if problem.level or is_costed
            else run(problem.model, versions)
        )
        shortfall = self._shortfall(done)  # (versions * n,)
        if not_run_yet:
            shortfall[:count] = self._violation(done, shortfall)[:count]
        return shortfall.reshape(-1, count).sum(axis=0), done
