"""The search for the best temporary schedule that switches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from bifmech.planning.evolution import Population, evolve
from bifmech.planning.pulses import LADDER, Pulses
from bifmech.simulation.problem import Problem, distance_from_tipping
from bifmech.simulation.runs import run
from bifmech.simulation.timetable import Timetable
from bifmech.theory.arrays import Array, Numbers, sigmoid

# Takes a timetable and the cost that each schedule must beat; returns each one's violation and cost.
Assess: TypeAlias = Callable[[Timetable, Array], tuple[Array, Array]]

STEP_PENALTY = 1e-3  # each further step must save this share, so that schedules stay simple
_TIE_BREAK = 2e-3  # the weight of effort under other objectives
_SAMPLES = 48  # of a run, where the objective or a constraint looks along the way
_SCATTER, _MEMBERS, _ISLANDS, _HEAT, _GENERATIONS = 96, 48, 4, 10, 60


def search(pulses: Pulses, assess: Assess, *, first_feasible: bool = False, breadth: float = 1.0) -> Population:
    """Every schedule that the search ends with, best first. The seed is fixed: the same input gives the same plan.

    `breadth` scales the number of schedules tried.
    """
    generator, horizon = np.random.default_rng(0), pulses.horizon

    def judge(genes: Array, bar: Array) -> tuple[Array, Array]:
        return assess(pulses.timetable(genes), bar)

    supports = pulses.supports()
    breadth *= 2 if supports.shape[1] == 1 else 1  # a lone island has no other to fall back on
    window = 12 * pulses.problem.model.pace + 4 * pulses.period.max()
    while True:
        # A cap may be far above what is needed, so first see how weak a pulse can be and still work.
        works = Population.judged(pulses.ladder(min(window, horizon / 2), supports), judge).violation == 0
        weakest = np.where(works, LADDER, 0.3).min(axis=1) / 3
        seeds = pulses.scatter(min(window, horizon), weakest, int(breadth * _SCATTER), supports, generator)
        population = Population.judged(seeds, judge)
        if window >= horizon or not population.violation.all():
            break
        window *= 4
        if pulses.delayed.any() and window > 100 * pulses.period.max() > 0:  # each run now has hundreds of doses
            breadth = min(breadth, 0.5)

    def improved(population: Population, supports: Array, generations: int) -> Population:
        nudge = partial(pulses.nudge, supports=supports, generator=generator)
        return evolve(population, judge, nudge, generations, generator, first_feasible, pulses.scales)

    members = int(breadth * _MEMBERS)
    population = population.fittest(members)
    if supports.shape[1] > _ISLANDS:
        # Keep the islands that lead after a short heat, and the last, which may use every pulse.
        population = improved(population, supports, _HEAT).fittest(members)
        kept = np.append(np.lexsort((population.cost[:-1, 0], population.violation[:-1, 0]))[: _ISLANDS - 1], -1)
        population, supports = population.islands(kept), supports[:, kept]
    return improved(population, supports, _GENERATIONS * (1 + (len(pulses.moves) > 2))).ranked()


@dataclass
class _Switching:
    """Judges schedules by the problem's objective, nominally and at the margin's `corners` (levers, corners)."""

    problem: Problem
    corners: Array

    def __post_init__(self) -> None:
        settings, model = self.problem.settings, self.problem.model
        self.sampled = settings.objective != "effort" or settings.welfare_floor is not None
        self.times = model.times(settings.horizon, _SAMPLES)[:, None]
        rooms = self.problem.pushes(np.array([[max(c.up, -c.down)] for c in self.problem.controls]))
        self.usual_cost = self.problem.cost(Timetable(np.array([[0], [model.pace]]), rooms[:, None]))[0][0]
        self.usual_value = (np.ptp(model.values) or np.abs(model.values).max() or 1.0) * model.pace

    def __call__(self, table: Timetable, bar: Array) -> tuple[Array, Array]:
        problem, settings = self.problem, self.problem.settings
        effort, violation = problem.cost(table)
        steps = STEP_PENALTY * table.changes()
        cost = effort * (1 + steps)
        hopeful = cost < bar if settings.objective == "effort" else bar > -np.inf
        violation[~hopeful] = np.inf
        if len(chosen := np.flatnonzero(hopeful)):
            shortfall, objective = self._simulate(table, chosen)
            violation[chosen] += shortfall
            if objective is not None:
                cost[chosen] = objective + (steps + _TIE_BREAK * effort / self.usual_cost)[chosen]
        return violation, cost

    def _simulate(self, table: Timetable, chosen: Array) -> tuple[Array, Numbers]:
        problem, settings, model, count = self.problem, self.problem.settings, self.problem.model, len(chosen)
        versions = table.take(np.tile(chosen, 1 + self.corners.shape[1]))
        if self.corners.size:
            factors = np.hstack([np.ones((len(self.corners), 1)), 1 + settings.margin * self.corners])
            versions = problem.scaled(versions, np.repeat(factors, count, axis=1))
        done = run(model, versions.with_times(self.times) if self.sampled else versions)
        tipping = distance_from_tipping(done).reshape(-1, count)
        miss = np.abs(sigmoid(done.at(settings.horizon)[:, :count]) - model.target).max(axis=0)
        # A hair inside the tolerance, so that another integrator agrees.
        shortfall = np.maximum(miss - 0.999 * settings.tolerance, 0) * (tipping[0] == 0) + tipping.sum(axis=0)
        if settings.welfare_floor is not None:
            shortfall += problem.breach(done)[:count]
        if settings.objective == "time":
            return shortfall, np.log(
                done.arrival(settings.tolerance, settings.horizon)[:count].clip(1e-300, settings.horizon)
            )
        if settings.objective == "welfare":
            idle = model.values.max() * done.integral(1.0, settings.horizon, settings.discount_rate)
            return shortfall, (idle - problem.net_value(done))[:count] / self.usual_value
        return shortfall, None


def holds_up(problem: Problem, table: Timetable) -> bool:
    """Replay one schedule finely against everything but the margin."""
    settings, model = problem.settings, problem.model
    done = run(
        model, table.with_times(model.times(settings.horizon, 2 if settings.welfare_floor is None else 2000)[:, None])
    )
    near = np.abs(sigmoid(done.at(settings.horizon)) - model.target).max() <= settings.tolerance
    return bool(near and done.lasts()[0] and np.all(problem.breach(done) == 0))


def find_switch(problem: Problem, *, first_feasible: bool = False, breadth: float = 1.0) -> Timetable | None:
    """The best schedule found that meets every constraint, the margin included.

    Most combinations of weaker and stronger levers never bind. So the search starts with all levers weaker, and is
    repeated with each other combination that its answer fails; likewise with a floor that it grazes between samples.
    """
    if not problem.controls:
        return None
    pulses = Pulses(problem)
    margin, floor, aim = problem.settings.margin, problem.settings.welfare_floor, problem
    corners = -np.ones((len(problem.levers), int(margin > 0)))
    for attempt in range(6):
        best = search(pulses, _Switching(aim, corners), first_feasible=first_feasible, breadth=breadth)
        found = [pulses.timetable(best.genes[:, 0, [place]]) for place in (0, 3, 15) if best.violation[0, place] == 0]
        if not found:
            return None
        sound = next((table for table in found if holds_up(problem, table)), None)
        if sound is None:
            if floor is None:
                return None
            lift = 2e-4 * 3**attempt * np.ptp(problem.model.values)
            aim = problem.changed(welfare_floor=floor + (lift if problem.model.domain.maximise else -lift))
            continue
        failed = ~problem.survives(sound, np.array([margin]))[0] if margin else np.zeros(0, dtype=bool)
        if not failed.any():
            return sound
        corners = np.hstack([corners, problem.margin_corners(sound)[:, failed][:, : 2**attempt]])
    return None


def most_robust(problem: Problem, found: Timetable) -> Timetable:
    """Given a schedule that switches, the cheapest found with the largest margin that any reaches."""
    pulses, asked = Pulses(problem), problem.settings.margin
    # The schedule that comes closest to tipping at the margin asked is seldom far from the most robust.
    closest = search(pulses, _Switching(problem, -np.ones((len(problem.levers), 1))), breadth=0.5)
    rival = pulses.timetable(closest.genes[:, 0, :1])
    if not problem.cost(rival)[1][0] and holds_up(problem, rival):
        found = max(found, rival, key=problem.margin_reached)
    low, high, step = problem.margin_reached(found), asked, max(0.02 * asked, 1e-3)
    resolution = step
    while high - low > resolution:
        trial = round(min(low + step, (low + high) / 2), 4)
        if better := find_switch(problem.changed(margin=trial), first_feasible=True):
            found, low, step = better, max(trial, problem.margin_reached(better)), 3 * step
        else:
            high = trial - 1e-4
    return find_switch(problem.changed(margin=min(low, asked))) or found
