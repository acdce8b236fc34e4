"""The schedules that the search starts from, and the changes that it tries beside those of evolution.

Genes and supports are as in `pulses.py`.
The shares here only steer where the search looks. Each draw moves the generator on, so reordering them changes plans.
"""

import numpy as np
from numpy.random import Generator

from bifmech.kernels.arrays import Array
from bifmech.planning.evolution import Judge, Population
from bifmech.planning.families import Family, groups_around, groups_of
from bifmech.planning.pulses import NEARLY_FULL, PARTS, Pulse, Pulses
from bifmech.simulation.problem import Problem
from bifmech.simulation.schedule import Schedule, to_schedule
from bifmech.simulation.timetable import Timetable

_LADDER = 3.0 ** -np.arange(17)  # levels, as shares of the cap, that show how weak a pulse may be
_BRIEFEST = 0.03  # of the window or the span, so that new pulses range over a factor of about 30

# The first schedules.
_FIRST_WINDOW = 12  # paces within which the first pulses lie; most switches take fewer
_FIRST_PERIODS = 4  # added to that window, so that it holds several doses however slow they are
_WINDOW_GROWTH = 4  # from one window to the next, so that a few reach any horizon
_MANY_DOSES = 100  # in a window; from there on each run is slow
_SLOW_COUNT = 48  # so no more than this many are drawn for an island
_PLAIN_EVERY = 3  # one member in so many has all its pulses at once and at full strength, which often wins
_LATEST_START = 1.3  # of the time that a pulse leaves free; above 1, so that some follow the others
_WEAKENED = 0.5  # the share of the other members that are below full strength
_LEADING = 0.3  # the share of pulses that have a lead
_LONGEST_LEAD = 0.3  # of the pulse, as a lead is a brief opening push

# A schedule's neighbours.
_LEAST_SCATTER = 0.02  # the share by which the nearest differs, to refine the schedule
_MOST_SCATTER = 0.6  # and the furthest, to leave its ridge
_STRONGEST_DRAW = 10  # times the cap; the draw is cut off at the cap, which puts two new pulses in five there
_LEVEL_RANGE = 0.003  # the weakest draw over the strongest, so 3% of the cap
_EARLIEST_START = -0.2  # of the span, so that a new pulse may come before the old ones
_START_RANGE = 1.4  # of the span, so that it may come as far after them
_LATE_EVERY = 4  # under welfare one member in so many starts at any time, as a pulse may pay long after the switch
_LEAD_SKEW = 4  # the power of a uniform draw, which makes most leads brief

# Schedules that are about to be rounded.
_LEAST_BLUR = 1e-4  # about the last digit of a time
_MOST_BLUR = 1e-2  # about the last digit of a level

# The shares of trials that are moved to a form that evolution alone would only approach.
_SNAP_TO_FULL = 0.1
_SNAP_TO_START = 0.05
_SNAP_TO_PERIOD = 0.15


class Schedules(Pulses, Family[Timetable]):
    """Pulses, as a family for the search."""

    def __init__(self, problem: Problem, *, at_once: bool = False) -> None:
        super().__init__(problem, at_once=at_once)
        self.parts = len(self.moves)
        self.is_plain = not (self.longest_period or self.has_lead.any()) and problem.settings.objective != "money"

    def stated(self, genes: Array) -> Schedule:
        return to_schedule(self.courses(genes[:, None]), self.problem.levers)

    def first_supports(self) -> Array:
        return groups_of(self.parts)

    def seeds(self, supports: Array, count: int, judge: Judge, generator: Generator) -> Population:
        """Scatter pulses over ever longer windows of time, until some work or the horizon is reached."""
        period = self.longest_period
        window = _FIRST_WINDOW * self.problem.model.pace + _FIRST_PERIODS * period
        while True:
            weakest = self._weakest_levels(min(window, self.horizon / 2), supports, judge)
            genes = self._scatter(min(window, self.horizon), weakest, count, supports, generator)
            population = Population.judged(genes, judge)
            if window >= self.horizon or population.any_feasible:
                return population
            window *= _WINDOW_GROWTH
            if self.delayed.any() and period > 0 and window > _MANY_DOSES * period:
                count = min(count, _SLOW_COUNT)

    def _weakest_levels(self, duration: float, supports: Array, judge: Judge) -> Array:
        """The least level (islands,) worth drawing, as a cap may be far above what is needed.

        It is one rung below the weakest that works for this duration, and at least two rungs below the cap.
        """
        zeros = np.zeros((*supports.shape, len(_LADDER)))
        rungs = Pulse(level=zeros + _LADDER, start=zeros, length=zeros + duration, lead=zeros)
        ladder = Population.judged(self.repair(rungs.genes(), supports), judge)
        one_rung = _LADDER[1]
        working = np.where(ladder.violation == 0, _LADDER, one_rung)
        return np.asarray(working.min(axis=1) * one_rung)

    def _scatter(self, window: float, weakest: Array, count: int, supports: Array, generator: Generator) -> Array:
        """`count` members an island, within a window of time and with levels down to `weakest` (islands,)."""
        size = (*supports.shape, count)
        varied = np.arange(1, count + 1) % _PLAIN_EVERY != 0
        longest = window * np.geomspace(_BRIEFEST, 1, count)
        shortened_by = varied * generator.random(size) ** 2
        length = longest * (1 - shortened_by)
        latest_start = varied * _LATEST_START * (longest - length)
        start = latest_start * generator.random(size)
        weakened = varied & (generator.random(count) < _WEAKENED)
        level = np.where(weakened, weakest[:, None] ** generator.random(size), 1)
        leading = generator.random(size) < _LEADING
        lead = leading * _LONGEST_LEAD * length * generator.random(size)
        return self.repair(Pulse(level, start, length, lead).genes(), supports)

    def neighbours(self, best: Array, count: int, generator: Generator) -> tuple[Array, Array]:
        used = self.in_use(best)
        supports = groups_around(used)
        size = (*supports.shape, count)
        old = self.split(best[:, None, None])
        span = old.end[used].max()
        jittered = _jittered(old, span, size, generator)
        fresh = self._fresh(span, size, generator)

        is_kept = np.broadcast_to(used[:, None, None], size).copy()
        # Half of the first island draws one of its pulses anew, which may change their order.
        odd_members = np.arange(1, count, 2)
        redrawn = generator.choice(np.flatnonzero(used), len(odd_members))
        is_kept[redrawn, 0, odd_members] = False

        genes = np.where(np.tile(is_kept, (PARTS, 1, 1)), jittered.genes(), fresh.genes())
        genes = self.repair(genes, supports)
        genes[:, 0, 0] = best
        return genes, supports

    def _fresh(self, span: float, size: tuple[int, ...], generator: Generator) -> Pulse:
        """New pulses (pulses, islands, members) to add to a schedule that lasts for `span`."""
        length = span * _BRIEFEST ** generator.random(size)
        level = np.minimum(1, _STRONGEST_DRAW * _LEVEL_RANGE ** generator.random(size))
        start = (_EARLIEST_START + _START_RANGE * generator.random(size)) * span
        if self.problem.settings.objective == "welfare":
            late = start[:, :, ::_LATE_EVERY]
            late[:] = self.latest * generator.random(late.shape)
        lead = length * generator.random(size) ** _LEAD_SKEW
        return Pulse(level, start, length, lead)

    def blurred(self, best: Array, count: int, generator: Generator) -> Array:
        old = self.split(best[:, None, None])
        blur = np.geomspace(_LEAST_BLUR, _MOST_BLUR, count)
        factor = self.split(np.exp(blur * generator.standard_normal((len(best), 1, count))))
        genes = Pulse(
            level=np.where(old.level > NEARLY_FULL, 1, old.level * factor.level),
            start=old.start * factor.start,
            length=old.length * factor.length,
            lead=old.lead * factor.lead,
        ).genes()
        genes[:, 0, 0] = best
        return self.in_form_of(best, genes)

    def in_form_of(self, best: Array, genes: Array) -> Array:
        return self.repair(genes, self.in_use(best)[:, None], exploring=False)

    def nudge(self, genes: Array, supports: Array, generator: Generator) -> Array:
        level, start, length, lead = self.split(genes)  # views, so writing to them writes to the genes
        dice = generator.random(level.shape)
        to_full = dice < _SNAP_TO_FULL
        length[to_full] *= level[to_full].clip(0, 1)  # for the same effort
        level[to_full] = 1
        start[dice > 1 - _SNAP_TO_START] = 0
        if self.longest_period:
            period = np.where(self.period > 0, self.period, np.nan)[:, None, None]
            for times in (start, length, lead):
                snapped = (generator.random(times.shape) < _SNAP_TO_PERIOD) & (period > 0)
                whole_periods = np.rint(times / period) * period
                times[snapped] = whole_periods[snapped]
        return self.repair(genes, supports)


def _jittered(old: Pulse, span: float, size: tuple[int, ...], generator: Generator) -> Pulse:
    """Copies (pulses, islands, members) of a schedule that lasts for `span`, each member further from it."""
    spread = np.geomspace(_LEAST_SCATTER, _MOST_SCATTER, size[-1])
    start = old.start + spread * span / 2 * generator.standard_normal(size)
    level = old.level * np.exp(spread * generator.standard_normal(size))
    length = old.length * np.exp(spread * generator.standard_normal(size))
    lead = old.lead * np.exp(spread * generator.standard_normal(size))
    return Pulse(level, start, length, lead)
