"""Where states end up under constant conditions, in any game.

No saddle divides the basins in general. A run has settled once it is inside a neighbourhood that a stable state
certainly attracts: a level set of the quadratic Lyapunov function `e' P e` of the linearised equations, on which
interval bounds on the Jacobian J show that `P J + J' P` is negative definite (Khalil, Nonlinear Systems, section 8.2).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.fates import CYCLING, PURE, UNDECIDED
from bifmech.kernels.record import Record
from bifmech.populations.cycles import KnownCycles
from bifmech.populations.motion import advanced, members, paces, periods
from bifmech.populations.rest_points import RestPoints, rest_points
from bifmech.populations.tape import decays, linearised, own_layout, slope_bounds

_WIDEST = 4.0  # the first half-width tried for a neighbourhood, in logits
_HALVINGS = 24
_ON_A_FACE = 600.0  # a logit this large stands for a share of 0 or 1
_NEAR_A_FACE = 1e-7  # in shares: without noise there is no neighbourhood in logits, so this near counts as there
_FIRST_WAIT = 4  # paces
_WAITS = 10  # each twice as long as the one before
_TRIED_FOR_CYCLES = 8  # of one member's runs at a time; a cycle that they show serves for the others
_CYCLES_FROM = 4  # waits, after which those still moving are checked for a cycle


def _neighbourhood(record: Record, coefficients: Array, state: Array, first: int) -> tuple[Array, int]:
    """A matrix Q such that the stable `state` attracts every `state + e` with `e' Q e <= 1`; NaN if none is shown.

    The widest is tried from its `first` halving on. Also returns the halving that served.
    """
    size = len(state)
    if not np.abs(state).max() < _ON_A_FACE:
        return np.full((size, size), np.nan), 0
    jacobian = linearised(record, coefficients[:, None], state[:, None])[1][0]
    weights = _lyapunov(jacobian / np.abs(jacobian).max())
    extent = np.sqrt(np.abs(np.diag(np.linalg.inv(weights))))  # of the level set at 1, along each axis
    for halving in range(first, _HALVINGS):
        radius = _WIDEST * 0.5**halving / extent.max()
        bounds = slope_bounds(record, coefficients, state - radius * extent, state + radius * extent)
        if not (np.isfinite(bounds.jacobian_low).all() and np.isfinite(bounds.jacobian_high).all()):
            continue
        middle = weights @ (bounds.jacobian_high + bounds.jacobian_low) / 2
        spread = np.abs(weights) @ (bounds.jacobian_high - bounds.jacobian_low) / 2
        if np.linalg.eigvalsh(middle + middle.T)[-1] + np.linalg.eigvalsh(spread + spread.T)[-1] < 0:
            return weights / radius**2, halving
    return np.full((size, size), np.nan), 0


def _lyapunov(jacobian: Array) -> Array:
    """The P with `P J + J' P = -I`, as a sum over powers of Cayley's transform, doubled each round (Smith, 1968)."""
    identity = np.eye(len(jacobian))
    resolvent = np.linalg.inv(identity - jacobian)
    power = resolvent @ (identity + jacobian)
    weights = 2 * resolvent.T @ resolvent
    for _ in range(60):
        weights = weights + power.T @ weights @ power
        power = power @ power
        if not 1e-8 < np.abs(power).max() < 1e8:
            break
    return np.asarray(weights)


@dataclass(frozen=True)
class Basins:
    """The stable states of n sets of coefficients (C, n), and their basins.

    `points` has each member's rest points. `stable` (slots, d, n) has the `count` (n,) stable ones, and then zeros.
    `neighbourhoods` is (slots, n, d, d).
    """

    record: Record
    coefficients: Array
    points: list[RestPoints]
    stable: Array
    count: Array
    neighbourhoods: Array
    pace: Array

    @classmethod
    def of(cls, record: Record, coefficients: Array) -> Self:
        columns = [np.ascontiguousarray(column) for column in coefficients.T]
        points = [rest_points(record, column) for column in columns]
        count = np.array([np.count_nonzero(found.stable) for found in points])
        slots, size = max(count.max(), 1), record.dimensions
        stable = np.zeros((slots, size, len(points)))
        neighbourhoods = np.full((slots, len(points), size, size), np.nan)
        halvings = [0] * slots  # members are alike, so each starts near where the one before succeeded
        for member, (column, found) in enumerate(zip(columns, points, strict=True)):
            for slot, state in enumerate(found.states.T[found.stable]):
                stable[slot, :, member] = state
                first = max(halvings[slot] - 1, 0)
                neighbourhoods[slot, member], halvings[slot] = _neighbourhood(record, column, state, first)
        return cls(record, coefficients, points, stable, count, neighbourhoods, paces(record, coefficients))

    def take(self, chosen: Array) -> "Basins":
        """The chosen members, unless one serves all."""
        if len(self.points) == 1:
            return self
        points = [self.points[member] for member in chosen]
        parts = self.stable[:, :, chosen], self.count[chosen], self.neighbourhoods[:, chosen], self.pace[chosen]
        return Basins(self.record, self.coefficients[:, chosen], points, *parts)

    def on_a_face(self, states: Array) -> Array:
        """Whether in each state (d, n) a population with no noise has lost an action."""
        decay = decays(self.record, self.coefficients, states.clip(-_ON_A_FACE, _ON_A_FACE))
        return np.asarray(((decay == 0) & (np.abs(states[: len(decay)]) >= _ON_A_FACE)).any(axis=0))

    def _settled_at(self, states: Array, member: Array) -> Array:
        """The slot whose neighbourhood holds each state (d, m) of these members, or UNDECIDED."""
        member = member[:1] * 0 if len(self.points) == 1 else member
        layout, slots = own_layout(self.record), np.full(states.shape[1], UNDECIDED)
        for slot, (stable, shape) in enumerate(zip(self.stable, self.neighbourhoods, strict=True)):
            uncertified = np.isnan(shape[member, 0, 0]) & (slot < self.count[member])
            with np.errstate(invalid="ignore"):  # a pure share is infinitely far away
                offset = (states - stable[:, member]).T
                inside = ((offset[:, None] @ shape[member])[:, 0] * offset).sum(axis=1) <= 1
            if uncertified.any():
                distance = layout.distance(layout.coordinates(states), layout.coordinates(stable[:, member]))
                inside |= uncertified & (distance < _NEAR_A_FACE)
            slots[inside] = slot
        return slots

    def destination(self, states: Array) -> Array:
        """The slot that each state (d, m) settles at, or else PURE, CYCLING or UNDECIDED."""
        count = max(states.shape[1], len(self.points)) if states.size else 0
        states = np.broadcast_to(states, (self.record.dimensions, count))
        pace = np.broadcast_to(self.pace, count)
        open_ = np.arange(count)
        slots = self._settled_at(states, open_)
        is_pure = np.isinf(states).any(axis=0)
        if np.abs(self.stable).max() < _ON_A_FACE:  # no stable state lies where those runs must stay
            slots[is_pure] = PURE
        for doubling in range(_WAITS):
            undecided = slots[open_] == UNDECIDED
            open_, states = open_[undecided], states[:, undecided]
            if not len(open_):
                break
            coefficients = members(self.coefficients, open_)
            states = advanced(self.record, coefficients, states, _FIRST_WAIT * 2**doubling * pace[open_])
            slots[open_] = self._settled_at(states, open_)
            moving = np.flatnonzero(slots[open_] == UNDECIDED)
            cycling = self._cycling(states[:, moving], open_[moving], search=doubling >= _CYCLES_FROM)
            slots[open_[moving[cycling]]] = CYCLING
        return np.where(is_pure & (slots == UNDECIDED), PURE, slots)

    @cached_property
    def _known_cycles(self) -> KnownCycles:
        return KnownCycles(self.record, self.coefficients)

    def _cycling(self, states: Array, member: Array, *, search: bool) -> Array:
        """Which states (d, m) of these members are on a cycle. Without `search`, only those seen before count."""
        alone = len(self.points) == 1
        cycling = self._known_cycles.hold(states) if alone else np.zeros(len(member), dtype=bool)
        unknown = np.flatnonzero(~cycling)
        if not (search and len(unknown)):
            return cycling
        tried = unknown[:_TRIED_FOR_CYCLES] if alone else unknown
        period = periods(self.record, members(self.coefficients, member[tried]), states[:, tried])
        cycling[tried] = ~np.isnan(period)
        if alone and cycling[tried].any():
            first = np.flatnonzero(cycling[tried])[0]
            self._known_cycles.add(states[:, tried[first], None], period[first])
            cycling |= self._known_cycles.hold(states)
        return cycling
