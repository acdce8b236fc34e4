"""The family of schedules that the planner searches: one pulse for each way that a control can move."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.rounding import TIME_DIGITS, enactable, significant
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import run
from bifmech.simulation.timetable import Timetable

LADDER = 3.0 ** -np.arange(17)  # levels, as shares of the cap, that show how weak a pulse may be
_NEARLY_FULL = 0.995  # a level above it is the cap itself
_SLIVER = 0.04  # of a period or a pace; less would be a token step,
_SLIVER_OF_SPAN = 0.02  # unless the whole schedule is that brief
_FEW_SEGMENTS = 5  # running the empty ones among so few takes less time than dropping them
_BRIEFEST = 0.03  # of the window, among the first pulses tried
_LEAST_PARTNER = 0.05  # of the longest pulse, on an island that is there to try its pulses together
_SNAP_TO_FULL = 0.1  # the share of trials that are moved to full strength,
_SNAP_TO_START = 0.05  # to time 0,
_SNAP_TO_PERIOD = 0.15  # and to whole periods
_SCATTERS = (0.02, 0.6)  # the least and the most that a neighbour differs by, as a share
_FEW_PULSES = 6  # up to this many, every three of them have an island too
_BLUR = (1e-4, 1e-2)  # the same, for schedules that are about to be rounded
_AT_REST = 1e-3  # in logits


class Shape(NamedTuple):
    """A view of genes, each part (pulses, ...). A pulse is at full strength for its `lead`, and then at its `level`."""

    level: Array  # as a share of the control's room
    start: Array
    length: Array
    lead: Array

    def genes(self) -> Array:
        return np.concatenate(np.broadcast_arrays(*self))


class Move(NamedTuple):
    """One way that a control can move: `room` is its distance to the bound on that side, negative for down."""

    control: int
    room: float


def _moves(problem: Problem) -> list[Move]:
    """By how near one pace at full strength comes to the target, an order that no name, unit or listing changes."""
    controls, model = problem.controls, problem.model
    moves = [Move(index, room) for index, one in enumerate(controls) for room in (one.up, one.down) if room]
    push = np.zeros((len(controls), 1, len(moves)))
    for column, move in enumerate(moves):
        push[move.control, 0, column] = move.room
    knots = np.array([[0.0], [min(model.pace, problem.settings.horizon)]]).repeat(len(moves), axis=1)
    reached = run(model, Timetable(knots, problem.pushes(push)), washout=False).path[-1]
    with np.errstate(invalid="ignore"):  # a pure share, in both
        gaps = np.nan_to_num(reached - model.target_state, posinf=0, neginf=0)
    # A population's logits are against its last action, and their spread is the same against any other.
    spreads = [np.ptp(np.vstack([gaps[block], np.zeros(len(moves))]), axis=0) for block in model.layout.blocks]
    distance = np.sum(spreads, axis=0) + np.abs(gaps[model.layout.free_shares :]).sum(axis=0)
    return [moves[index] for index in np.argsort(distance.round(6), kind="stable")]


class Pulses:
    """Turns genes (4 * pulses, n) into schedules.

    A control that changes only at set times takes a part of its level in a period that its pulse partly covers, which
    keeps the search continuous. An island's *support* (pulses, islands) says which pulses its members may use.
    """

    def __init__(self, problem: Problem, *, at_once: bool = False) -> None:
        self.problem = problem
        self.horizon = problem.settings.horizon
        self.moves = _moves(problem)
        owners = [problem.controls[move.control] for move in self.moves]
        self.period = np.array([control.period for control in owners])
        self.delayed = np.array([control.lever.half_life is not None for control in owners])
        # A loading dose helps a delayed lever. Under welfare, a level may be worth keeping after a hard push.
        self.has_lead = self.delayed | (problem.settings.objective == "welfare")
        places = self.shape(np.arange(len(Shape._fields) * len(self.moves)))
        self.by_ratio = np.concatenate([places.level, places.length])
        step = problem.settings.min_step
        self.latest = step * np.floor(self.horizon / step + 1e-9) if step else self.horizon
        model = problem.model
        resting = model.landscape.stable[max(model.unaided[0], 0)]
        at_rest = not model.system.drifts and np.allclose(model.start, resting, rtol=0, atol=_AT_REST)
        self.at_once = at_once or bool(at_rest)  # from rest, waiting changes nothing

    def shape(self, genes: Array) -> Shape:
        return Shape(*genes.reshape(len(Shape._fields), len(self.moves), *genes.shape[1:]))

    def in_use(self, genes: Array) -> Array:
        """Which pulses (pulses, ...) of repaired genes are long enough to survive the rounding."""
        _, start, length, _ = self.shape(genes)
        rounding = 10.0 ** (1 - TIME_DIGITS) * np.where(length > 0, start + length, 0).max(axis=0)
        sliver = _SLIVER * self.period.reshape(-1, *[1] * (length.ndim - 1))
        return np.asarray(length > np.maximum(rounding, sliver))

    def supports(self) -> Array:
        """The first islands: one for each small group of pulses, and last, one for all."""
        count = len(self.moves)
        sizes = [size for size in range(1, count) if size <= 2 or (size == 3 and count <= _FEW_PULSES)]
        groups = [group for size in (*sizes, count) for group in combinations(range(count), size)]
        return np.array([[move in group for group in groups] for move in range(count)])

    def ladder(self, window: float, supports: Array) -> Array:
        """Genes (genes, islands, len(LADDER)) for pulses that fill the window, ever weaker."""
        nothing = np.zeros((*supports.shape, len(LADDER)))
        return self.repair(Shape(nothing + LADDER, nothing, nothing + window, nothing).genes(), supports)

    def scatter(
        self, window: float, weakest: Array, count: int, supports: Array, generator: np.random.Generator
    ) -> Array:
        """Genes (genes, islands, count) within a window of time, with levels down to each island's `weakest`.

        Every third member is plain: all its pulses at once, and at full strength.
        """
        size = (*supports.shape, count)
        varied = np.arange(count) % 3 < 2
        longest = window * np.geomspace(_BRIEFEST, 1, count)
        length = longest * (1 - varied * generator.random(size) ** 2)
        start = varied * 1.3 * (longest - length) * generator.random(size)
        weakened = varied & (generator.random(count) < 0.5)
        level = np.where(weakened, weakest[:, None] ** generator.random(size), 1)
        leading = generator.random(size) < 0.3
        lead = leading * 0.3 * length * generator.random(size)
        return self.repair(Shape(level, start, length, lead).genes(), supports)

    def neighbours(self, best: Array, count: int, generator: np.random.Generator) -> tuple[Array, Array]:
        """Genes (genes, islands, count) around one schedule's, and their supports.

        The first island keeps its pulses, and holds the schedule itself. Each other adds, drops or swaps one.
        """
        used = self.in_use(best)
        flip = np.eye(len(used), dtype=bool)
        swaps = [flip[old] | flip[new] for old in np.flatnonzero(used) for new in np.flatnonzero(~used)]
        supports = np.array([used, *(used ^ change for change in (*flip, *swaps) if (used ^ change).any())]).T
        size = (*supports.shape, count)
        old = self.shape(best[:, None, None])
        span = (old.start + old.length)[used].max()
        scatter = np.geomspace(*_SCATTERS, count)

        def jittered(values: Array) -> Array:
            return np.asarray(values * np.exp(scatter * generator.standard_normal(size)))

        shift = scatter * span / 2 * generator.standard_normal(size)
        kept = Shape(jittered(old.level), old.start + shift, jittered(old.length), jittered(old.lead))
        length = span * _BRIEFEST ** generator.random(size)
        level = np.minimum(1, 10 * 0.003 ** generator.random(size))
        start = (1.4 * generator.random(size) - 0.2) * span
        if self.problem.settings.objective == "welfare":  # a pulse may also pay long after the switch
            start[:, :, ::4] = self.latest * generator.random(start[:, :, ::4].shape)
        fresh = Shape(level, start, length, length * generator.random(size) ** 4)
        # Half of the first island draws one of its pulses anew, which may change the order of the pulses.
        redrawn = np.zeros(size, dtype=bool)
        redrawn[generator.choice(np.flatnonzero(used), count // 2), 0, np.arange(count // 2) * 2 + 1] = True
        is_kept = np.tile(used[:, None, None] & ~redrawn, (len(Shape._fields), 1, 1))
        genes = self.repair(np.where(is_kept, kept.genes(), fresh.genes()), supports)
        genes[:, 0, 0] = best
        return genes, supports

    def blurred(self, best: Array, count: int, generator: np.random.Generator) -> Array:
        """Genes (genes, 1, count) so close to one schedule's that they differ in little but how they round."""
        level, start, length, lead = self.shape(best[:, None, None])
        factors = np.exp(np.geomspace(*_BLUR, count) * generator.standard_normal((4, *level.shape[:2], count)))
        level = np.where(level > _NEARLY_FULL, 1, level * factors[0])
        genes = Shape(level, start * factors[1], length * factors[2], lead * factors[3]).genes()
        genes[:, 0, 0] = best
        return self.repair(genes, self.in_use(best)[:, None])

    def repair(self, genes: Array, supports: Array) -> Array:
        """Bring genes (genes, islands, n) within bounds."""
        level, start, length, lead = self.shape(genes)
        allowed = supports[:, :, None]
        level = level.clip(0, 1)
        length = np.where(allowed & (level > 0), np.maximum(length, 0), 0)
        # On a small island no pulse may fade out, or its island would soon copy a smaller one.
        partnered = allowed & (level > 0) & (allowed.sum(axis=0) <= 3)
        length = np.maximum(length, partnered * _LEAST_PARTNER * length.max(axis=0))
        if self.at_once:
            wait = np.where(length > 0, start, start.max(axis=0)).min(axis=0)
            period = self.period.max()
            start = start - (np.floor(wait.clip(0) / period) * period if period else wait.clip(0))
        start = start.clip(0, self.latest) * allowed
        length = np.minimum(length, self.latest - start)
        lead = np.minimum(np.maximum(lead, 0), length) * self.has_lead[:, None, None]
        return np.concatenate([level, start, length, lead])

    def nudge(self, genes: Array, supports: Array, generator: np.random.Generator) -> Array:
        """Repair trials, and move some to shapes that often win: full strength, no wait, or whole periods."""
        level, start, length, lead = self.shape(genes)
        dice = generator.random(level.shape)
        to_full = dice < _SNAP_TO_FULL
        length[to_full] *= level[to_full].clip(0, 1)  # for the same effort
        level[to_full] = 1
        start[dice > 1 - _SNAP_TO_START] = 0
        if self.period.any():
            period = np.where(self.period > 0, self.period, np.nan)[:, None, None]
            for times in (start, length, lead):
                snapped = (generator.random(times.shape) < _SNAP_TO_PERIOD) & (period > 0)
                times[snapped] = (np.rint(times / period) * period)[snapped]
        return self.repair(genes, supports)

    def timetable(self, genes: Array, *, rounded: bool = True) -> Timetable:
        """The schedules; if `rounded`, to the digits that a person could enact."""
        level, start, length, lead = self.shape(genes)
        level = np.where(level > _NEARLY_FULL, 1, level)
        start = start * (length > 0)  # an unused pulse adds no knots
        end, lead_end = start + length, start + lead
        active = np.flatnonzero(length.any(axis=1))
        knots = [np.zeros(genes.shape[1]), np.full(genes.shape[1], self.horizon)]
        for pulse in active:
            edges = (start, end, lead_end) if self.has_lead[pulse] else (start, end)
            knots += [knot for edge in edges for knot in _knots_around(edge[pulse], self.period[pulse])]
        times = np.sort(np.minimum(knots, self.horizon), axis=0)
        span = end.max(axis=0)
        if not self.period.any():
            times = _without_slivers(times, np.minimum(_SLIVER_OF_SPAN * span, _SLIVER * self.problem.model.pace))
        middles = (times[1:] + times[:-1]) / 2
        push = np.zeros((len(self.problem.controls), *middles.shape))
        for pulse in active:
            strength = level[pulse] * _covered(middles, start[pulse], end[pulse], self.period[pulse])
            if self.has_lead[pulse]:
                strength += (1 - level[pulse]) * _covered(middles, start[pulse], lead_end[pulse], self.period[pulse])
            push[self.moves[pulse].control] += self.moves[pulse].room * strength
        for index, control in enumerate(self.problem.controls):
            if rounded or control.lever.increment:
                push[index] = enactable(control, push[index])
        if rounded and not self.period.any():
            times = np.where(times < self.horizon, significant(times, TIME_DIGITS, span).clip(0, self.horizon), times)
        table = Timetable(times, self.problem.pushes(push))
        return table.compacted() if len(middles) > _FEW_SEGMENTS else table


def _without_slivers(times: Array, shortest: Array) -> Array:
    """Sorted knots, each that follows the one before too closely moved onto it. The last stays."""
    too_close = np.diff(times[:-1], axis=0) < shortest
    merged = times.copy()
    merged[1:-1][too_close] = 0
    return np.maximum.accumulate(merged)


def _knots_around(edge: Array, period: float) -> list[Array]:
    """Where the level may change because of a pulse's edge: there, or at both ends of its period."""
    if not period:
        return [edge]
    return [np.floor(edge / period + 1e-9) * period, np.ceil(edge / period - 1e-9) * period]


def _covered(time: Array, start: Array, end: Array, period: float) -> Array:
    """Whether [start, end) covers each time or, with a period, what part of that time's period it covers."""
    if not period:
        return np.asarray((start <= time) & (time < end))
    opening = np.floor(time / period)
    part = np.minimum(end / period, opening + 1) - np.maximum(start / period, opening)
    return np.where(part < _SLIVER, 0, np.where(part > 1 - _SLIVER, 1, part))
