"""Estimates, for whole batches, how well schedules keep a problem's limits and what they cost under its objective."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.search import STEP_PENALTY
from bifmech.simulation.appraisal import money_moved, present_value
from bifmech.simulation.goals import distance_from_tipping, first_at_or_below_zero
from bifmech.simulation.problem import Problem, overspend
from bifmech.simulation.runs import Run, run
from bifmech.simulation.timetable import Timetable
from bifmech.simulation.tracing import ROUGH, trace

_PANELS = 7  # while the levers are on, and again after, at the least fineness
_AFTERMATH = 48  # paces that a run is followed for after the levers have gone
_HAIR = 1e-3  # of the tolerance, kept in hand so that another integrator agrees
_SLACK = 1e-4  # of a floor, a level or a budget of money, kept in hand for the error of the estimate
_TIE_BREAK = 2e-3  # the most that effort weighs under the other objectives
_LEAST_SIZE = 1e-3  # of a measure's usual size, so that steps are still charged for where the measure is zero


def sampled_run(problem: Problem, table: Timetable, fineness: int) -> Run:
    """A run with nodes for Simpson's rule, closest together where things move: early on, and as the levers go."""
    model, panels = problem.model, _PANELS * fineness
    last = table.last_active()
    ease = 4 * model.pace
    during = ease * (1 + last / ease) ** (np.arange(1, panels)[:, None] / panels) - ease
    slowest_lever = max((lever.half_life or 0.0 for lever in problem.levers), default=0.0)
    after = last + np.geomspace(model.pace / fineness, _AFTERMATH * (model.pace + slowest_lever / 4), panels)[:, None]
    table = table.with_times(np.vstack([during, after]))
    if intervals := [lever.interval for lever in problem.levers if lever.interval]:
        table = table.with_times(np.arange(0, last.max(), min(intervals) / fineness)[:, None])
    return run(model, table, parts=2)


def _arrival(done: Run, tolerance: float) -> Array:
    """When each run comes within tolerance of the target to stay, between its nodes."""
    # Nearly straight in time, whether the state closes in exponentially or runs right up to the target.
    excess = np.log((done.distance() + tolerance) / (2 * tolerance))
    time, member = done.path_time, np.arange(done.table.size)
    outside = len(time) - 1 - (excess[::-1] > 0).argmax(axis=0)
    inside = np.minimum(outside + 1, len(time) - 1)
    last_two = np.array([outside, inside])
    return first_at_or_below_zero(time[last_two, member], excess[last_two, member])


@dataclass(frozen=True)
class Judge:
    """Judges schedules as they are, and at the margin's `corners` (levers, corners) of weaker and stronger levers.

    Estimates are made on a mesh that `fineness` multiplies. What is found with them is replayed before it counts.
    """

    problem: Problem
    corners: Array
    fineness: int = 1

    @cached_property
    def looks_along_the_way(self) -> bool:
        """Otherwise the states at the knots say everything."""
        problem, settings = self.problem, self.problem.settings
        limits = (settings.welfare_floor, problem.money_budget, problem.level)
        return settings.objective != "effort" or self.fineness > 1 or any(one is not None for one in limits)

    @cached_property
    def _slack(self) -> float:
        return _SLACK * self.fineness

    @cached_property
    def _usual_effort(self) -> float:
        """That of every control at its bound for one pace."""
        rooms = np.array([[max(one.up, one.down, key=abs)] for one in self.problem.controls])
        table = Timetable(np.array([[0], [self.problem.model.pace]]), self.problem.pushes(rooms)[:, None])
        return float(self.problem.effort(table)[0])

    @cached_property
    def usual_measure(self) -> float:
        model = self.problem.model
        return model.pace * (1.0 if self.problem.settings.objective == "time" else model.usual_value)

    @cached_property
    def _idle_value(self) -> float:
        model, settings = self.problem.model, self.problem.settings
        idle = trace(model, self.problem.timetable([]), settings.discount_rate, _PANELS, ROUGH).idle
        return float(present_value(idle, model.value(idle.nodes), settings)[0])

    def __call__(self, table: Timetable, to_beat: Array) -> tuple[Array, Array]:
        """Each schedule's violation and cost, both free of units. One that cannot win is not simulated further."""
        problem = self.problem
        totals = problem.totals(table)
        effort = problem.weights @ totals / self._usual_effort
        violation = problem.excess_effort(totals)
        complexity = STEP_PENALTY * table.changes()
        by_effort = problem.settings.objective == "effort"
        cost = effort * (1 + complexity)
        hopeful = cost <= to_beat if by_effort else to_beat > -np.inf
        if self.looks_along_the_way and len(chosen := np.flatnonzero(hopeful)):
            done = sampled_run(problem, table.take(chosen), self.fineness)
            violation[chosen] += self._violation(done, self._shortfall(done))
            if not by_effort:
                tie_break = _TIE_BREAK * effort / (effort + 1)
                measure = self.measure(done) / self.usual_measure
                size = np.abs(measure) + _LEAST_SIZE
                cost[chosen] = measure + size * (complexity + tie_break)[chosen]
            hopeful &= (cost <= to_beat) & ((violation == 0) | (to_beat == np.inf))
        if len(chosen := np.flatnonzero(hopeful)):
            violation[chosen] += self._at_the_margin(table.take(chosen))
        violation[~hopeful] = np.inf
        return violation, cost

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
        gap = self.problem.level.gap(done, self.problem.settings.horizon) + self._slack / 10
        return np.where(gap > 0, 1 + gap, 0.0)

    def _violation(self, done: Run, shortfall: Array) -> Array:
        """Of the limits that bind a schedule as it is, but not its weaker and stronger versions."""
        problem, settings = self.problem, self.problem.settings
        violation = shortfall + problem.breach(done, self._slack)
        if problem.level is None:
            distance = done.distance()
            from_horizon = (done.table.knots >= settings.horizon).repeat(done.parts, axis=0)[: len(distance)]
            miss = (distance * from_horizon).max(axis=0) - (1 - _HAIR * self.fineness) * settings.tolerance
            violation += np.maximum(miss, 0) * (shortfall == 0)
        if problem.money_budget is not None:
            violation += overspend(money_moved(done, settings.horizon) * (1 + self._slack), problem.money_budget)
        return np.asarray(violation)

    def _at_the_margin(self, table: Timetable) -> Array:
        """The shortfall summed over the corners, and the violation of any schedule that has not been run yet."""
        problem = self.problem
        factors = 1 + problem.settings.margin * self.corners
        if not self.looks_along_the_way:  # one batch is faster than two
            factors = np.hstack([np.ones((len(factors), 1)), factors])
        if not factors.size:
            return np.zeros(table.size)
        versions = table.take(np.tile(np.arange(table.size), factors.shape[1]))
        versions = problem.scaled(versions, factors.repeat(table.size, axis=1))
        done = sampled_run(problem, versions, self.fineness) if problem.level else run(problem.model, versions)
        shortfall = self._shortfall(done)
        if not self.looks_along_the_way:
            shortfall[: table.size] = self._violation(done, shortfall)[: table.size]
        return np.asarray(shortfall.reshape(-1, table.size).sum(axis=0))
