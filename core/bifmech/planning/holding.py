"""Theorem 5 under real bounds: the best state that levers left on can sustain, and the way there."""

from dataclasses import dataclass

import numpy as np

from bifmech.planning.evolution import Population, evolve
from bifmech.planning.pulses import enactable, significant
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import run
from bifmech.simulation.timetable import Timetable
from bifmech.theory.arrays import Array, Point, sigmoid


@dataclass(frozen=True)
class Holding:
    """Pushes left on, the state that they sustain, and its gain over the alternative, net of running cost."""

    push: Array
    state: Point
    gain: float
    share: float  # the gain, over the alternative's welfare


def _mean_levels(problem: Problem, push: Array) -> dict[str, Array]:
    """What reaches the game on average once these pushes have been on for long."""
    scale = [
        1.0 if lever.interval is None else lever.half_life / np.log(2) / lever.interval for lever in problem.levers
    ]
    return problem.model.levels(push * np.array(scale)[:, None])


def _worth_it(problem: Problem, gain: float, value: float) -> bool:
    return gain >= problem.settings.min_gain * abs(value) and gain > 1e-9 * np.abs(problem.model.values).max()


def better_than_target(problem: Problem) -> Holding | None:
    """The best of a lattice of levels left on once the target is reached, if it beats the target."""
    model, push = problem.model, problem.lattice(200)
    levels = _mean_levels(problem, push)
    x, y = sigmoid(model.settle(levels, model.at(model.target_slot)))
    value = float(model.value(model.baseline, *model.target)[0])
    gains = model.value(levels, x, y) - value
    best = gains.argmax()
    if not _worth_it(problem, gains[best], value):
        return None
    return Holding(push[:, best], (x[best], y[best]), gains[best], gains[best] / (abs(value) or np.nan))


class _Holds:
    """Genes (2 * controls + 1, n): the pushes to hold, the pushes of an opening step, and that step's length."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.model, self.horizon = problem, problem.model, problem.settings.horizon
        self.low = np.array([*[control.down for control in problem.controls] * 2, 0.0])[:, None, None]
        self.high = np.array([*[control.up for control in problem.controls] * 2, self.horizon / 2])[:, None, None]
        # Doses make welfare ripple, so it is averaged over the last interval.
        self.window = min(max(lever.interval or 1e-6 * self.horizon for lever in problem.levers), self.horizon)
        along = self.model.times(self.horizon, 2 if problem.settings.welfare_floor is None else 400)
        self.times = np.union1d(along, np.linspace(self.horizon - self.window, self.horizon, 7))[:, None]
        self.full_effort = problem.cost(self.timetable(np.where(self.high > 0, self.high, self.low)[:, 0]))[0]
        self.idle = self.values(self.timetable(np.zeros((len(self.low), 1))))[0]

    def timetable(self, genes: Array) -> Timetable:
        controls, period = self.problem.controls, max(control.period for control in self.problem.controls)
        length = np.rint(genes[-1] / period) * period if period else significant(genes[-1], 3)
        push = np.array([enactable(c, genes[[len(controls) + i, i]]) for i, c in enumerate(controls)])
        return Timetable(np.array([0 * length, length, 0 * length + self.horizon]), self.problem.pushes(push))

    def values(self, table: Timetable) -> tuple[Array, Array, Array]:
        """Value (2, n) at the horizon and in the long run, the long run's logits, and the breach of the floor."""
        done = run(self.model, table.with_times(self.times), washout=False)
        levels = _mean_levels(self.problem, table.push[:, -1])
        rest = self.model.settle(levels, done.logits[-1])
        by_horizon = done.integral(self.model.value(*done.ends), self.horizon, since=self.horizon - self.window)
        values = np.array([by_horizon / self.window, self.model.value(levels, *sigmoid(rest))])
        return values, rest, self.problem.breach(done) + np.zeros(table.size)

    def judge(self, genes: Array, bar: Array) -> tuple[Array, Array]:
        problem, table = self.problem, self.timetable(genes)
        effort, violation = problem.cost(table)
        values, _, breach = self.values(table)
        gain, scale = (values - self.idle).min(axis=0), abs(self.idle[1, 0]) or 1.0
        cost = -gain / scale + 2e-4 * table.changes() + 1e-4 * effort / (self.full_effort[0] or 1)
        violation += breach + ~table.push[:, -1].any(axis=0)
        # The best state to hold often lies on a fold, so half of the gain must survive the margin.
        chosen = np.flatnonzero((cost < bar) & (violation == 0) & (gain > 0))
        if problem.settings.margin and len(chosen):
            factors = 1 + problem.settings.margin * np.repeat([[-1, 1]], len(chosen), axis=1) * np.ones(
                (len(table.push), 1)
            )
            shaken = (self.values(problem.scaled(table.take(np.tile(chosen, 2)), factors))[0] - self.idle).min(axis=0)
            violation[chosen] += np.maximum(gain[chosen] / 2 - shaken.reshape(2, -1).min(axis=0), 0) / scale
        return violation, cost


def find_hold(problem: Problem) -> tuple[Timetable, Holding] | None:
    """The best levels to leave on, if they beat doing nothing both by the horizon and in the long run."""
    if not problem.controls:
        return None
    model, holds, lattice = problem.model, _Holds(problem), problem.lattice(400)
    idle, levels = holds.idle[1, 0], _mean_levels(problem, lattice)
    states = model.landscape_at(levels).shares()
    states = np.where(np.isnan(states), states[:, :, :1], states)[:, :, ::2].transpose(0, 2, 1)
    gains = (model.value(levels, *states) - idle).max(axis=0)
    if not _worth_it(problem, 2 * gains.max(), idle):
        return None
    generator, count = np.random.default_rng(0), len(problem.controls)
    genes = holds.low + (holds.high - holds.low) * generator.uniform(-0.3, 1.3, (len(holds.low), 2, 40)).clip(0, 1)
    leaders = [control.members[0] for control in problem.controls]
    genes[:count, :, :12] = lattice[leaders][:, None, np.resize(np.argsort(-gains), 12)]
    genes[:count, :, 12:20] = genes[:count, :, :1] * np.geomspace(0.02, 0.9, 8)
    opens = np.ones((len(holds.low), 2, 1))
    opens[count:, 0] = 0  # the first island has no opening step

    def repair(genes: Array) -> Array:
        return np.asarray(genes.clip(holds.low, holds.high) * opens)

    population = Population.judged(repair(genes), holds.judge).fittest(8 + 4 * count)
    best = evolve(population, holds.judge, repair, 8 + 12 * count, generator).ranked()
    table = holds.timetable(best.genes[:, 0, :1])
    values, rest, _ = holds.values(table)
    if best.violation[0, 0] > 0 or not _worth_it(problem, (values - holds.idle).min(), idle):
        return None
    gain, (x, y) = float(values[1, 0] - idle), sigmoid(rest[:, 0])
    return table, Holding(table.push[:, -1, 0], (x, y), gain, gain / (abs(idle) or np.nan))
