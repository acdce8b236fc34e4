"""Where a state ends up under constant conditions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bifmech.kernels.arrays import Array, Numbers, logit, rows, sigmoid
from bifmech.kernels.integrator import integrate
from bifmech.theory.equilibria import qre_logits
from bifmech.theory.payoffs import EQ_2, Diagonal, Field

SADDLE, NOWHERE = 1, -1  # destinations other than the stable slots 0 and 2; a pure state reaches no QRE


@dataclass(frozen=True)
class Landscape:
    """The equilibria of n sets of conditions: `logits` is (2, n, 3), ordered by x, and `field` is (6, n)."""

    logits: Array
    field: Array

    @classmethod
    def of(cls, gains: Diagonal, temperature: Numbers, speed: Numbers) -> Self:
        values = rows(*gains, *temperature, *speed).reshape(8, -1)
        return cls(
            qre_logits(values[:4], values[4], values[5])[0], Diagonal(*values[:4]).field(values[4:6], values[6:])
        )

    @property
    def bistable(self) -> Array:
        return np.asarray(~np.isnan(self.logits[0, :, SADDLE]))

    @cached_property
    def way_out(self) -> tuple[Array, Array]:
        """Weights (2, n) on the shares for progress along the saddle's unstable direction, and their sum there."""
        (p_x, _, r_x, p_y, _, r_y), saddle = self.field, self.shares()[:, :, SADDLE]
        spread_x, spread_y = saddle * (1 - saddle)
        growth = np.sqrt((r_x - r_y) ** 2 / 4 + p_x * p_y * spread_x * spread_y) - (r_x + r_y) / 2
        weights = rows(np.abs(p_y) * spread_y, np.sign(p_x) * (growth + r_x))
        weights /= np.abs(weights).sum(axis=0)
        return weights, (weights * saddle).sum(axis=0)

    def take(self, members: Array) -> "Landscape":
        return self if self.field.shape[1] == 1 else Landscape(self.logits[:, members], self.field[:, members])

    def past_saddle(self, state: Array) -> tuple[Array, Array]:
        """Each logit's distance from the saddle, positive on the side of slot 2. `state` is (2, ..., n)."""
        saddle = self.logits[:, :, SADDLE]
        return state[0] - saddle[0], np.sign(self.field[0]) * (state[1] - saddle[1])

    def destination(self, state: Array) -> Array:
        """The slot that each state (2, m) converges to.

        With three equilibria each population pulls the other its way, so a state that is past the saddle in both
        shares never comes back. Every state off the separatrix gets there, on one side or the other.
        """
        count = max(state.shape[1], self.field.shape[1]) if state.size else 0
        state = state if state.shape[1] == count else np.broadcast_to(state, (2, count))
        slots = np.where(np.isinf(state).any(axis=0), NOWHERE, np.where(self.bistable, SADDLE, 0))
        open_ = np.flatnonzero(slots == SADDLE)
        state, landscape = state[:, open_], self.take(open_)
        for doubling in range(10):
            row, column = landscape.past_saddle(state)
            side = np.sign(np.sign(row) + np.sign(column)).astype(int)
            slots[open_] += side
            if side.all():
                break
            undecided = np.flatnonzero(side == 0)
            open_, state, landscape = open_[undecided], state[:, undecided], landscape.take(undecided)
            wait = 2.0**doubling * 4 / Field.of(landscape.field).decay.min(axis=0)
            state = integrate(EQ_2, state, landscape.field[None, :, None], wait[None])[0]
        return slots

    def separatrix(self, points: int = 201) -> Array:
        """Shares (points, 2) along the border of the two basins of one set of conditions; none if there is one basin.

        The border crosses each line parallel to the diagonal between the basins once, so bisection finds it.
        """
        if not self.bistable[0]:
            return np.empty((0, 2))
        offset = np.linspace(-1, 1, points + 2)[1:-1]
        first, last = np.maximum(offset, 0) + 1e-9, np.minimum(1 + offset, 1) - 1e-9

        def state(x: Array) -> Array:
            return rows(x, x - offset if self.field[0, 0] > 0 else 1 - x + offset)

        low, high = first, last
        for _ in range(34):
            middle = (low + high) / 2
            beyond = self.destination(logit(state(middle))) == 2
            low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
        return np.asarray(state((low + high) / 2).T[(low > first) & (high < last)])

    def shares(self) -> Array:
        return np.asarray(sigmoid(self.logits))
