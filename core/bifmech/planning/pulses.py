"""The family of schedules that the planner searches: one pulse for each way that a control can move.

A *control* is a lever, or several that are tied together. A pulse has four numbers (see `Pulse`), and those of all the
pulses are a schedule's *genes*: every level, then every start, every length and every lead. An island's
*support* says which pulses its members may use (see `families.py`).
"""

from typing import NamedTuple

import numpy as np

from bifmech.kernels.arrays import Array, plain
from bifmech.planning.pulse_kernels import SLIVER, add_pulse, fit_to_islands, fit_to_time, merge_slivers
from bifmech.planning.rounding import TIME_DIGITS, enactable, significant
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import run
from bifmech.simulation.timetable import Timetable

NEARLY_FULL = 0.995  # a level above it is the cap itself
_SLIVER_OF_SPAN = 0.02  # of a schedule's length; in a brief schedule, a step must be under this too to be a token
_FEW_SEGMENTS = 5  # running the empty ones among so few takes less time than dropping them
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
        longest_period: Of those; 0 if every level may change at any time.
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
        self.longest_period = float(self.period.max(initial=0))
        self.delayed = np.array([control.lever.lags for control in owners])
        # A loading dose helps a delayed lever. Under welfare, a level may be worth keeping after a hard push.
        self.has_lead = self.delayed | (problem.settings.objective == "welfare")
        places = self.split(np.arange(PARTS * len(self.moves)))
        self.by_ratio = np.concatenate([places.level, places.length])
        step = problem.settings.min_step
        self.latest = float(step * np.floor(self.horizon / step + _ON_TIME) if step else self.horizon)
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
        return np.asarray(pulse.length > np.maximum(last_digit, SLIVER * period))

    def repair(self, genes: Array, supports: Array, *, exploring: bool = True) -> Array:
        """Bring genes (genes, islands, n) within bounds, and within their islands' supports (pulses, islands)."""
        genes = np.array(genes, dtype=float, order="C")
        level, start, length, lead = self.split(genes)
        supports = np.ascontiguousarray(supports)
        fit_to_islands(level, length, supports, exploring)
        fit_to_time(start, length, lead, supports, self.has_lead, self.latest, self.at_once, self.longest_period)
        return genes

    def courses(self, genes: Array, *, rounded: bool = True) -> Timetable:
        """The schedules for repaired genes (genes, n); if `rounded`, to the digits that a person could enact."""
        level, start, length, lead = self.split(plain(genes))
        level = np.where(level > NEARLY_FULL, 1, level)
        start = start * (length > 0)  # an unused pulse adds no knots
        pulse = Pulse(level, start, length, lead)
        active = np.flatnonzero(length.any(axis=1))
        span = pulse.end.max(axis=0)
        at_any_time = not self.longest_period

        knots = self._knots(pulse, active)
        if at_any_time:
            shortest = np.minimum(_SLIVER_OF_SPAN * span, SLIVER * self.problem.model.pace)
            merge_slivers(knots, shortest)
        push = self._push(pulse, active, knots)

        for index, control in enumerate(self.problem.controls):
            if rounded or control.lever.is_discrete:
                push[index] = enactable(control, push[index])
        if rounded and at_any_time:
            rounded_knots = significant(knots, TIME_DIGITS, span).clip(0, self.horizon)
            knots = np.where(knots < self.horizon, rounded_knots, knots)
        table = Timetable(knots, self.problem.pushes(push))
        return table.compacted() if len(knots) - 1 > _FEW_SEGMENTS else table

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

    def _push(self, pulse: Pulse, active: Array, knots: Array) -> Array:
        """How far (controls, segments, n) the `active` pulses move each control between these knots."""
        push = np.zeros((len(self.problem.controls), len(knots) - 1, knots.shape[1]))
        for index in active:
            move = self.moves[index]
            own = Pulse._make(part[index] for part in pulse)
            period = float(self.period[index])
            add_pulse(own.level, own.start, own.length, own.lead, float(move.room), period, knots, push[move.control])
        return push


def _knots_around(edge: Array, period: float) -> list[Array]:
    """Where the level may change because of a pulse's edge: there, or at both ends of its period."""
    if not period:
        return [edge]
    opening = np.floor(edge / period + _ON_TIME) * period
    closing = np.ceil(edge / period - _ON_TIME) * period
    return [opening, closing]
