"""Theorem 5 under real bounds: the best state that levers left on can sustain, and the way there."""

from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from bifmech.kernels.arrays import Array, Coordinates, point
from bifmech.planning.evolution import Population, evolve
from bifmech.planning.rounding import LEVEL_DIGITS, enactable, significant
from bifmech.planning.search import SEED
from bifmech.simulation.appraisal import money_moved, present_value
from bifmech.simulation.long_run import Sustained, cycle_length, long_run, over_next_cycle
from bifmech.simulation.model import Model
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem, overspend
from bifmech.simulation.runs import run
from bifmech.simulation.schedule import to_schedule
from bifmech.simulation.timetable import Timetable

_LATTICE = 400  # levels tried first
_DOSED_LATTICE = 36  # fewer, as each takes a periodic orbit
_FAR = 8.0  # a logit near a corner of the states
_MOST_CORNERS = 16
_SEEDS = 40  # on each island; of those,
_FROM_LATTICE = 12  # this many hold the lattice's best levels,
_WEAKENED = 8  # and this many a part of the very best, in case a limit forbids it
_SAMPLES = 60  # panels, where a limit or the objective looks along the way
_SLACK = 3e-4  # of a floor or a budget of money, kept in hand for the error of the estimate
_STEP_PENALTY = 1e-3  # of the gain, for each change of level
_TIE_BREAK = 1e-3  # of the gain, for the full effort
_WORN_OFF = 0.1  # of a hold's gain; it is followed until so little is left,
_WELL_PAST = 1.5  # times as long,
_LEAST_AFTERMATH = 0.25  # and for this share of the horizon at least
_NEGLIGIBLE = 1e-9  # of welfare


@dataclass(frozen=True)
class Holding:
    """Pushes left on, and what they sustain in the long run; in a cycle, its mean."""

    push: Array
    state: Coordinates
    welfare: float
    value: float  # welfare net of running cost, signed so that more is better
    gain: float  # over the alternative, net of running cost
    share: float | None  # the gain, over the alternative's welfare
    period: float  # as in `Sustained`

    @classmethod
    def of(cls, push: Array, sustained: Sustained, member: int, alternative: float) -> "Holding":
        gain = float(sustained.value[member] - alternative)
        share = gain / abs(alternative) if alternative else None
        state, welfare = point(sustained.coordinates[:, member]), float(sustained.welfare[member])
        return cls(
            push[:, member],
            state,
            welfare,
            float(sustained.value[member]),
            gain,
            share,
            float(sustained.period[member]),
        )


def _worth_it(problem: Problem, gain: float, alternative: float) -> bool:
    negligible = _NEGLIGIBLE * np.nanmax(np.abs(problem.model.values), initial=abs(alternative))
    return bool(gain >= problem.settings.min_gain * abs(alternative) and gain > negligible)


def _lattice(problem: Problem) -> Array:
    """Pushes (levers, n) to try first, as they could be enacted."""
    push = problem.lattice(_DOSED_LATTICE if cycle_length(problem.levers) else _LATTICE)
    return problem.pushes(np.array([enactable(control, push[control.members[0]]) for control in problem.controls]))


def _far_states(model: Model) -> Array:
    """States (d, k) to try the levels from: near corners, with stocks half full, and the baseline's stable states."""
    layout = model.layout
    choices = [np.vstack([np.eye(count - 1), -np.ones(count - 1)]) * _FAR for count in layout.actions]
    stocks = np.full(len(layout.stocks), 0.5)
    corners = [np.concatenate([*corner, stocks]) for corner in islice(product(*choices), _MOST_CORNERS)]
    some_left_out = np.prod(layout.actions, dtype=float) > _MOST_CORNERS or layout.stocks
    known = [model.start[:, 0], *model.landscape.stable[: model.landscape.count[0], :, 0]] if some_left_out else []
    return np.array([*corners, *known]).T


def better_than_target(problem: Problem) -> Holding | None:
    """The best of a lattice of levels left on once the target is reached, if it beats the target."""
    model, push = problem.model, _lattice(problem)
    sustained = long_run(model, push, model.target_state)
    at_target = float(model.values[model.target_slot[0], 0])
    # Levels that tip the system into a better state's basin are a slow switch, and no way to improve on this target.
    fate = model.landscape.destination(model.layout.state(sustained.coordinates))
    stays = ~np.isin(fate, np.flatnonzero(model.values[:, 0] > at_target))
    best = Holding.of(push, sustained, int(np.where(stays, sustained.value, -np.inf).argmax()), at_target)
    return best if _worth_it(problem, best.gain, at_target) else None


class _Holds:
    """A hold is one opening step and then constant levels.

    Genes (2 * controls + 1, n) are the pushes to hold, the pushes of the opening step, and that step's length.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.model = problem, problem.model
        self.horizon = problem.settings.horizon
        self.count = len(problem.controls)
        # Doses make welfare ripple, so "at the horizon" is the mean over the last whole cycle.
        cycle = cycle_length(problem.levers)
        self.last_cycle = cycle * max(np.floor(self.horizon / cycle + 1e-9) - 1, 0) if cycle else self.horizon
        self.longest_opening = min(self.horizon / 2, self.last_cycle)
        self.low = np.array([*[control.down for control in problem.controls] * 2, 0.0])
        self.high = np.array([*[control.up for control in problem.controls] * 2, self.longest_opening])
        strongest = np.where(self.high > 0, self.high, self.low)
        self.full_effort = problem.effort(self.timetable(strongest[:, None]))[0] or 1.0
        nothing = self.timetable(np.zeros((len(self.low), 1)))
        self.idle_by_horizon, self.idle = self.reached(nothing)
        self.idle_worth = self.along_the_way(nothing, self.idle)[1]

    def timetable(self, genes: Array) -> Timetable:
        controls = self.problem.controls
        held, opening, length = genes[: self.count], genes[self.count : -1], genes[-1]
        period = max(control.period for control in controls)
        length = np.floor(length / period) * period if period else significant(length, LEVEL_DIGITS)
        push = [enactable(control, np.array([opening[index], held[index]])) for index, control in enumerate(controls)]
        knots = np.array([np.zeros_like(length), length, np.full_like(length, self.horizon)])
        return Timetable(knots, self.problem.pushes(np.array(push)))

    def reached(self, table: Timetable) -> tuple[Sustained, Sustained]:
        """What holds have reached by the horizon, and in the long run."""
        push = table.push[:, -1]
        state = run(self.model, Timetable(np.minimum(table.knots, self.last_cycle), table.push), washout=False).final
        for_ever = long_run(self.model, push, state.states)
        return over_next_cycle(self.model, push, state, for_ever.period), for_ever

    def gain(self, by_horizon: Sustained, for_ever: Sustained) -> Array:
        """The lesser of the two gains over doing nothing."""
        return np.asarray(np.minimum(by_horizon.value - self.idle_by_horizon.value, for_ever.value - self.idle.value))

    def along_the_way(self, table: Timetable, for_ever: Sustained) -> tuple[Array, Array]:
        """The violation of a floor and a budget of money, and the present value, where the problem has any of them."""
        problem, settings = self.problem, self.problem.settings
        if settings.objective != "welfare" and settings.welfare_floor is None and problem.money_budget is None:
            return np.zeros(table.size), np.zeros(table.size)
        times = self.model.times(self.horizon, _SAMPLES)[:, None]
        done = run(self.model, table.with_times(times), parts=4, washout=False)
        money = money_moved(done, self.horizon) * (1 + _SLACK)
        violation = problem.breach(done, _SLACK) + overspend(money, problem.money_budget)
        worth = present_value(done, self.model.value(done.nodes), settings, for_ever.value)
        return violation, worth - problem.priced_effort(done.table)

    def judge(self, genes: Array, to_beat: Array) -> tuple[Array, Array]:
        problem, table = self.problem, self.timetable(genes)
        totals = problem.totals(table)
        by_horizon, for_ever = self.reached(table)
        gain = self.gain(by_horizon, for_ever)
        violation, worth = self.along_the_way(table, for_ever)
        holds_nothing = ~table.push[:, -1].any(axis=0)
        only_waits = (table.knots[1] > 0) & ~table.push[:, 0].any(axis=0)
        violation += problem.excess_effort(totals) + problem.excess_exposure(table) + holds_nothing + only_waits
        merit = gain
        if problem.settings.objective == "welfare":
            merit = (worth - self.idle_worth) / self.model.pace
            enough = problem.settings.min_gain * abs(self.idle.value[0])
            violation += np.maximum(enough - gain, 0) / self.model.usual_value
        charge = _STEP_PENALTY * table.changes() + _TIE_BREAK * (problem.weights @ totals) / self.full_effort
        cost = (np.abs(merit) * charge - merit) / self.model.usual_value
        chosen = np.flatnonzero((cost <= to_beat) & (violation == 0) & (gain > 0))
        if problem.settings.margin and len(chosen):
            violation[chosen] += self.lost_at_the_margin(table.take(chosen), gain[chosen])
        return violation, cost

    def lost_at_the_margin(self, table: Timetable, gain: Array) -> Array:
        """The best state to hold often lies on a fold, so half of the gain must survive weaker and stronger levers."""
        margin = self.problem.settings.margin
        factors = np.repeat([[1 - margin, 1 + margin]], table.size, axis=1).repeat(len(table.push), axis=0)
        copies = table.take(np.tile(np.arange(table.size), 2))
        versions = Timetable(copies.knots, self.problem.scaled(copies.push, factors))
        least = self.gain(*self.reached(versions)).reshape(2, -1).min(axis=0)
        return np.asarray(np.maximum(gain / 2 - least, 0) / self.model.usual_value)

    def seeds(self, best_first: Array, generator: np.random.Generator) -> Array:
        """Genes (genes, 2, _SEEDS), some of them holding the lattice's pushes (levers, n)."""
        low, high = self.low[:, None, None], self.high[:, None, None]
        genes = low + (high - low) * generator.uniform(-0.3, 1.3, (len(low), 2, _SEEDS))  # many land on a bound
        held = best_first[[control.members[0] for control in self.problem.controls]]
        genes[: self.count, :, :_FROM_LATTICE] = held[:, None, np.arange(_FROM_LATTICE) % held.shape[1]]
        genes[: self.count, :, -_WEAKENED:] = held[:, None, :1] * np.geomspace(0.02, 0.9, _WEAKENED)
        return self.repair(genes)

    def repair(self, genes: Array) -> Array:
        genes = genes.clip(self.low[:, None, None], self.high[:, None, None])
        genes[self.count :, 0] = 0  # the first island has no opening step
        return np.asarray(genes)


def find_hold(problem: Problem) -> tuple[Outcome, Holding] | None:
    """The best levels to leave on, if they beat doing nothing both by the horizon and in the long run."""
    if not problem.controls:
        return None
    holds, lattice = _Holds(problem), _lattice(problem)
    idle = float(holds.idle.value[0])
    far = _far_states(problem.model)
    starts = far.shape[1]
    from_anywhere = long_run(problem.model, np.tile(lattice, starts), far.repeat(lattice.shape[1], axis=1))
    hoped = from_anywhere.value.reshape(starts, -1).max(axis=0) - idle
    if not _worth_it(problem, 2 * hoped.max(), idle):  # twice, as the best level may lie between the lattice's
        return None
    generator = np.random.default_rng(SEED)
    seeds = holds.seeds(lattice[:, np.argsort(-hoped)], generator)
    population = Population.judged(seeds, holds.judge).fittest(min(8 + 8 * holds.count, _SEEDS))
    best = evolve(population, holds.judge, holds.repair, 8 + 20 * holds.count, generator).ranked()
    table = holds.timetable(best.genes[:, 0, :1])
    by_horizon, for_ever = holds.reached(table)
    if not best.any_feasible or not _worth_it(problem, holds.gain(by_horizon, for_ever)[0], idle):
        return None
    outcome = replay(problem, to_schedule(table, problem.levers))
    return None if outcome.over_limits else (outcome, Holding.of(table.push[:, -1], for_ever, 0, idle))


def followed_past(hold: Outcome) -> Problem:
    """The hold's problem with a horizon by which most of its gain has worn off, if that is not very far."""
    horizon = hold.problem.settings.horizon
    aftermath = _WELL_PAST * ((hold.wears_off(_WORN_OFF) or np.inf) - horizon)
    return hold.problem.changed(horizon=horizon + float(np.clip(aftermath, _LEAST_AFTERMATH * horizon, horizon)))
