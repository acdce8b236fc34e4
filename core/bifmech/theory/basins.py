"""Where a state ends up under constant conditions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bifmech.kernels.arrays import Array, Numbers, logit, rows, sigmoid
from bifmech.kernels.integrator import integrate
from bifmech.theory.brackets import narrow
from bifmech.theory.equilibria import LOWER, SADDLE, UPPER, qre_logits
from bifmech.theory.payoffs import EQ_2, Diagonal, Field, Pair

__all__ = ["NOWHERE", "SADDLE", "Landscape"]

NOWHERE = -1  # the destination of a pure state, which reaches no QRE; others are slots of the equilibria

_FIRST_WAIT = 4  # in memories (1 / decay) of the slower population; most states have taken a side by then
_DOUBLINGS = 10  # of the wait; a state that outlasts them all counts as on the separatrix
_EDGE = 1e-9  # keeps the separatrix's search off the pure states
_BISECTIONS = 34  # which place it to 6e-11


@dataclass(frozen=True)
class Landscape:
    """The equilibria of n sets of conditions: `logits` is (2, n, 3), ordered by x, and `field` is (6, n)."""

    logits: Array
    field: Array

    @classmethod
    def of(cls, gains: Diagonal[Numbers], temperature: Pair, speed: Pair) -> Self:
        """From gains, temperatures and speeds that broadcast to n sets."""
        a_x, b_x, a_y, b_y, tx, ty, row_speed, column_speed = rows(*gains, *temperature, *speed).reshape(8, -1)
        logits, _ = qre_logits(np.array([a_x, b_x, a_y, b_y]), tx, ty)
        return cls(logits, Diagonal(a_x, b_x, a_y, b_y).field((tx, ty), (row_speed, column_speed)))

    @cached_property
    def _parts(self) -> Field:
        return Field.of(self.field)

    @cached_property
    def _direction_of_y(self) -> Array:
        """Along which it pulls x up."""
        return np.asarray(np.sign(self._parts.pull[0]))

    @cached_property
    def bistable(self) -> Array:
        """Whether each set has three equilibria, (n,)."""
        return np.asarray(~np.isnan(self.logits[0, :, SADDLE]))

    @cached_property
    def way_out(self) -> tuple[Array, Array]:
        """Weights (2, n) on the shares for progress along the saddle's unstable direction, and their sum there."""
        pull_x, pull_y = self._parts.pull
        decay_x, decay_y = self._parts.decay
        saddle = self.shares()[:, :, SADDLE]
        spread_x, spread_y = saddle * (1 - saddle)  # dx/du and dy/dv
        # The Jacobian in logits is [[-decay_x, pull_x spread_y], [pull_y spread_x, -decay_y]].
        # `growth` is its positive eigenvalue, and the weights are its left eigenvector, over the spreads.
        coupling = pull_x * pull_y * spread_x * spread_y
        growth = np.sqrt((decay_x - decay_y) ** 2 / 4 + coupling) - (decay_x + decay_y) / 2
        weights = rows(np.abs(pull_y) * spread_y, np.sign(pull_x) * (growth + decay_x))
        weights /= np.abs(weights).sum(axis=0)
        return weights, (weights * saddle).sum(axis=0)

    def take(self, members: Array) -> "Landscape":
        """The sets with these indices; a single set stands for every member."""
        return self if self.field.shape[1] == 1 else Landscape(self.logits[:, members], self.field[:, members])

    def past_saddle(self, state: Array) -> tuple[Array, Array]:
        """Each logit's distance from the saddle, positive on the side of UPPER. `state` is (2, ..., n)."""
        saddle = self.logits[:, :, SADDLE]
        return state[0] - saddle[0], self._direction_of_y * (state[1] - saddle[1])

    def destination(self, state: Array) -> Array:
        """The slot that each state (2, m) converges to.

        With three equilibria each population pulls the other its way, so a state that is past the saddle in both
        shares never comes back. Every state off the separatrix gets there, on one side or the other. (The flow is
        monotone: Smith, Monotone Dynamical Systems, 1995, chapter 3.)
        """
        count = max(state.shape[1], self.field.shape[1]) if state.size else 0
        state = state if state.shape[1] == count else np.broadcast_to(state, (2, count))
        slots = np.where(self.bistable, SADDLE, LOWER)  # SADDLE, until a state takes a side
        slots = np.where(np.isinf(state).any(axis=0), NOWHERE, slots)
        waiting = np.flatnonzero(slots == SADDLE)
        state = state.take(waiting, axis=1)
        landscape = self.take(waiting)
        for doubling in range(_DOUBLINGS):
            row, column = landscape.past_saddle(state)
            side = np.sign(np.sign(row) + np.sign(column)).astype(int)  # 0 while the two disagree
            slots[waiting] = SADDLE + side  # LOWER or UPPER
            if side.all():
                break
            undecided = np.flatnonzero(side == 0)
            waiting = waiting[undecided]
            state = state[:, undecided]
            landscape = landscape.take(undecided)
            wait = 2.0**doubling * _FIRST_WAIT / landscape._parts.decay.min(axis=0)
            (state,) = integrate(EQ_2, state, landscape.field[:, None], wait[None])
        return slots

    def separatrix(self, points: int = 201) -> Array:
        """Shares (points, 2) along the border of the two basins of one set of conditions; none if there is one basin.

        The border crosses each line parallel to the diagonal between the basins once, so bisection finds it.
        """
        if not self.bistable[0]:
            return np.empty((0, 2))
        offset = np.linspace(-1, 1, points + 2)[1:-1]  # of each line from the diagonal
        first = np.maximum(offset, 0) + _EDGE  # the x at which it enters the square
        last = np.minimum(1 + offset, 1) - _EDGE
        rising = self._parts.pull[0, 0] > 0  # whether the stable states lie along y = x, or along y = 1 - x

        def on_lines(x: Array) -> Array:
            return rows(x, x - offset if rising else 1 - x + offset)

        def short_of_upper(x: Array) -> Array:
            slots = self.destination(logit(on_lines(x.ravel())))
            return np.asarray(slots != UPPER).reshape(x.shape)

        low, high = narrow(short_of_upper, first, last, parts=2, rounds=_BISECTIONS)
        crosses = (low > first) & (high < last)  # other lines lie wholly in one basin
        return np.asarray(on_lines((low + high) / 2).T[crosses])

    def shares(self) -> Array:
        """The equilibria as shares, (2, n, 3)."""
        return sigmoid(self.logits)
