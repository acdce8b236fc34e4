"""The family of schedules that the planner searches: one pulse for each way that a control can move.

A *control* is a lever, or several that are tied together. A pulse has four numbers (see `Pulse`), and those of all the
pulses are a schedule's *genes*: every level, then every start, every length and every lead. An island's
*support* says which pulses its members may use (see `families.py`).
"""

from typing import NamedTuple

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.rounding import TIME_DIGITS, enactable, significant
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import run
from bifmech.simulation.timetable import Timetable

NEARLY_FULL = 0.995  # a level above it is the cap itself
_SLIVER = 0.04  # of a period or a pace; less would be a token step
_SLIVER_OF_SPAN = 0.02  # of a schedule's length; in a brief schedule, a step must be under this too to be a token
_FEW_SEGMENTS = 5  # running the empty ones among so few takes less time than dropping them
_SMALL_ISLAND = 3  # pulses; an island with no more is there to try them together
_LEAST_PARTNER = 0.05  # of the longest pulse, on such an island
_AT_REST = 1e-3  # in logits; a start so near a stable state is not going anywhere
_ON_TIME = 1e-9  # of a period; forgives the rounding of times such as 1/3
_DISTANCE_DECIMALS = 6  # moves that come equally near to this many keep their order, whatever the integrator's noise


class Pulse(NamedTuple):
    """Genes by name, each (pulses, ...). A pulse is at full strength for its `lead`, and then at its `level`."""

    level: Array  # as a share of the control's room
    start: Array
    length: Array  # the lead included
    lead: Array

    @property
    def end(self) -> Array:
        return np.asarray(self.start + self.length)

    def genes(self) -> Array:
        return np.concatenate(np.broadcast_arrays(*self))


PARTS = len(Pulse._fields)


class Move(NamedTuple):
    """One way that a control can move: `room` is its distance to the bound on that side, negative for down."""

    control: int
    room: float


def moves_of(problem: Problem) -> list[Move]:
    """By how near one pace at full strength comes to the target, an order that no name, unit or listing changes."""
    controls, model = problem.controls, problem.model
    moves = [Move(index, room) for index, one in enumerate(controls) for room in (one.up, one.down) if room]
    if problem.event:
        return moves
    push = np.zeros((len(controls), 1, len(moves)))  # a schedule of one segment for each move
    for column, move in enumerate(moves):
        push[move.control, 0, column] = move.room
    duration = min(model.pace, problem.settings.horizon)
    knots = np.array([[0.0], [duration]]).repeat(len(moves), axis=1)
    reached = run(model, Timetable(knots, problem.pushes(push)), washout=False).path[-1]
    with np.errstate(invalid="ignore"):  # a share of 0 or 1 in both has infinite logits
        gaps = np.nan_to_num(reached - model.target_state, posinf=0, neginf=0)
    # A population's logits are against its last action, and their spread is the same against any other.
    last_action = np.zeros(len(moves))
    spreads = [np.ptp(np.vstack([gaps[block], last_action]), axis=0) for block in model.layout.blocks]
    stock_gaps = np.abs(gaps[model.layout.free_shares :])
    distance = np.sum(spreads, axis=0) + stock_gaps.sum(axis=0)
    return [moves[index] for index in np.argsort(distance.round(_DISTANCE_DECIMALS), kind="stable")]


def _starts_at_rest(problem: Problem) -> bool:
    model = problem.model
    resting = model.landscape.stable[max(model.unaided[0], 0)]
    return (
        model.has_target and not model.system.drifts and bool(np.allclose(model.start, resting, rtol=0, atol=_AT_REST))
    )


class Pulses:
    """Turns genes (4 * pulses, n) into schedules.

    A control that changes only at set times takes a part of its level in a period that its pulse partly covers, which
    keeps the search continuous.

    Attributes:
        moves: One for each pulse.
        period: (pulses,): the level changes only at multiples of it; 0 for any time.
        delayed: (pulses,): whether the lever reaches the game with a lag.
        has_lead: (pulses,): whether the pulse may open at full strength.
        by_ratio: The places in the genes of the levels and lengths, which evolve by ratios.
        latest: The time by which every pulse ends.
        at_once: Whether the first pulse must start without a wait.
    """

    def __init__(self, problem: Problem, *, at_once: bool = False) -> None:
        self.problem = problem
        self.horizon = problem.settings.horizon
        self.moves = moves_of(problem)
        owners = [problem.controls[move.control] for move in self.moves]
        self.period = np.array([control.period for control in owners])
        self.delayed = np.array([control.lever.lags for control in owners])
        # A loading dose helps a delayed lever. Under welfare, a level may be worth keeping after a hard push.
        self.has_lead = self.delayed | (problem.settings.objective == "welfare")
        places = self.split(np.arange(PARTS * len(self.moves)))
        self.by_ratio = np.concatenate([places.level, places.length])
        step = problem.settings.min_step
        self.latest = step * np.floor(self.horizon / step + _ON_TIME) if step else self.horizon
        self.at_once = at_once or _starts_at_rest(problem)  # from rest, waiting changes nothing

    def split(self, genes: Array) -> Pulse:
        """Genes (genes, ...) by name."""
        return Pulse(*genes.reshape(PARTS, len(self.moves), *genes.shape[1:]))

    def in_use(self, genes: Array) -> Array:
        """Which pulses (pulses, ...) of repaired genes are long enough to survive the rounding."""
        pulse = self.split(genes)
        span = np.where(pulse.length > 0, pulse.end, 0).max(axis=0)
        last_digit = 10.0 ** (1 - TIME_DIGITS) * span
        period = np.expand_dims(self.period, tuple(range(1, genes.ndim)))
        return np.asarray(pulse.length > np.maximum(last_digit, _SLIVER * period))

    def repair(self, genes: Array, supports: Array, *, exploring: bool = True) -> Array:
        """Bring genes (genes, islands, n) within bounds, and within their islands' supports (pulses, islands)."""
        level, start, length, lead = self.split(genes)
        allowed = supports[:, :, None]
        level = level.clip(0, 1)
        is_on = allowed & (level > 0)
        length = np.where(is_on, np.maximum(length, 0), 0)
        if exploring:  # no pulse of a small island may fade out, or that island would soon copy a smaller one
            partnered = is_on & (allowed.sum(axis=0) <= _SMALL_ISLAND)
            length = np.maximum(length, partnered * _LEAST_PARTNER * length.max(axis=0))
        if self.at_once:
            start = start - self._wait(start, length)
        start = start.clip(0, self.latest) * allowed
        length = np.minimum(length, self.latest - start)
        lead = np.minimum(np.maximum(lead, 0), length) * self.has_lead[:, None, None]
        return np.concatenate([level, start, length, lead])

    def _wait(self, start: Array, length: Array) -> Array:
        """The time (islands, n) before each schedule's first pulse, in whole periods where there are any."""
        first_start = np.where(length > 0, start, start.max(axis=0)).min(axis=0)
        wait = first_start.clip(0)
        period = self.period.max()
        return np.asarray(np.floor(wait / period) * period if period else wait)

    def courses(self, genes: Array, *, rounded: bool = True) -> Timetable:
        """The schedules for genes (genes, n); if `rounded`, to the digits that a person could enact."""
        level, start, length, lead = self.split(genes)
        level = np.where(level > NEARLY_FULL, 1, level)
        start = start * (length > 0)  # an unused pulse adds no knots
        pulse = Pulse(level, start, length, lead)
        active = np.flatnonzero(length.any(axis=1))
        span = pulse.end.max(axis=0)
        at_any_time = not self.period.any()

        knots = self._knots(pulse, active)
        if at_any_time:
            shortest = np.minimum(_SLIVER_OF_SPAN * span, _SLIVER * self.problem.model.pace)
            knots = _without_slivers(knots, shortest)
        middles = (knots[1:] + knots[:-1]) / 2
        push = self._push(pulse, active, middles)

        for index, control in enumerate(self.problem.controls):
            if rounded or control.lever.is_discrete:
                push[index] = enactable(control, push[index])
        if rounded and at_any_time:
            rounded_knots = significant(knots, TIME_DIGITS, span).clip(0, self.horizon)
            knots = np.where(knots < self.horizon, rounded_knots, knots)
        table = Timetable(knots, self.problem.pushes(push))
        return table.compacted() if len(middles) > _FEW_SEGMENTS else table

    def _knots(self, pulse: Pulse, active: Array) -> Array:
        """The times (knots, n), from 0 to the horizon, at which the `active` pulses may change a level."""
        count = pulse.start.shape[1]
        end = pulse.end
        knots = [np.zeros(count), np.full(count, self.horizon)]
        for index in active:
            edges = [pulse.start[index], end[index]]
            if self.has_lead[index]:
                edges.append(pulse.start[index] + pulse.lead[index])
            for edge in edges:
                knots += _knots_around(edge, self.period[index])
        return np.sort(np.minimum(knots, self.horizon), axis=0)

    def _push(self, pulse: Pulse, active: Array, times: Array) -> Array:
        """How far (controls, segments, n) the `active` pulses move each control, at a time in each segment."""
        push = np.zeros((len(self.problem.controls), *times.shape))
        end = pulse.end
        for index in active:
            level = pulse.level[index]
            start = pulse.start[index]
            period = self.period[index]
            strength = level * _covered(times, start, end[index], period)
            if self.has_lead[index]:
                strength += (1 - level) * _covered(times, start, start + pulse.lead[index], period)
            move = self.moves[index]
            push[move.control] += move.room * strength
        return push


def _without_slivers(knots: Array, shortest: Array) -> Array:
    """Sorted knots (knots, n), each that follows the one before too closely moved onto it. The last stays."""
    too_close = np.diff(knots[:-1], axis=0) < shortest
    merged = knots.copy()
    inner = merged[1:-1]
    inner[too_close] = 0  # the running maximum then raises it to the knot before
    return np.maximum.accumulate(merged)


def _knots_around(edge: Array, period: float) -> list[Array]:
    """Where the level may change because of a pulse's edge: there, or at both ends of its period."""
    if not period:
        return [edge]
    opening = np.floor(edge / period + _ON_TIME) * period
    closing = np.ceil(edge / period - _ON_TIME) * period
    return [opening, closing]


def _covered(time: Array, start: Array, end: Array, period: float) -> Array:
    """Whether [start, end) covers each time or, with a period, what part of that time's period it covers."""
    if not period:
        return np.asarray((start <= time) & (time < end))
    opening = np.floor(time / period)  # in periods
    part = np.minimum(end / period, opening + 1) - np.maximum(start / period, opening)
    part = np.where(part > 1 - _SLIVER, 1, part)
    return np.where(part < _SLIVER, 0, part)
