"""The system's questions, answered by the exact theory of 2x2 games."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from bifmech.domain.checks import checked_conditions
from bifmech.domain.declaration import Domain, Levels
from bifmech.kernels.arrays import Array, Numbers, Point, rows, sigmoid
from bifmech.kernels.fates import PURE, UNDECIDED, LongAfter
from bifmech.kernels.record import Record
from bifmech.simulation.systems.base import Diagram, Landscape, System
from bifmech.simulation.systems.paper import Paper
from bifmech.theory import basins
from bifmech.theory.branches import diagram, find_folds
from bifmech.theory.payoffs import EQ_2, Diagonal, Field, lasting_error
from bifmech.theory.traps import box_closes

_FOLD_GRID = 1000
_BRANCH_POINTS = 300
_SLOTS = np.array([0, UNDECIDED, 1, PURE])  # by the theory's destinations: lower, saddle, upper, and -1 for nowhere


class _Landscape(Landscape):
    def __init__(self, exact: basins.Landscape) -> None:
        self.exact = exact
        lower, _, upper = exact.logits.transpose(2, 0, 1)
        self.stable = np.array([lower, np.where(exact.bistable, upper, lower)])
        self.count = 1 + exact.bistable
        self.complete = np.ones(len(self.count), dtype=bool)
        self.pace = 1 / Field.of(exact.field).decay.min(axis=0)
        self.fastest = float(np.abs(exact.field).max())

    def unstable(self) -> Array:
        return self.exact.logits[:, 0, basins.SADDLE, None] if self.exact.bistable[0] else np.zeros((2, 0))

    def destination(self, states: Array) -> Array:
        return _SLOTS[self.exact.destination(states)]

    def is_pure(self, states: Array) -> Array:
        return np.zeros(states.shape[1], dtype=bool)  # its temperatures are above zero

    def shortfall(self, coordinates: Array, slot: Array) -> Array:
        """By the furthest progress along the saddle's way out."""
        (on_x, on_y), at_saddle = self.exact.way_out
        x, y = coordinates
        progress = np.where(slot == 1, 1, -1) * (on_x * x + on_y * y - at_saddle)
        return np.asarray(2 - progress.max(axis=0))

    def take(self, members: Array) -> "_Landscape":
        return _Landscape(self.exact.take(members))


class TwoByTwo(System):
    def __init__(self, domain: Domain, size: int) -> None:
        super().__init__(domain, size)
        self.paper = Paper(domain)

    def for_members(self, domain: Any, size: int) -> Self:
        return type(self)(domain, size)

    def equations(self, level: Levels, time: Numbers, like: Array) -> tuple[Record, Array]:
        field = checked_conditions(self.domain, level)[1]
        return EQ_2, field if field.shape[1:] == np.broadcast(like, field[0]).shape else rows(*field, like)[:-1]

    def weigh(self, pieces: Array, spans: Array) -> Array:
        return lasting_error(pieces, spans)

    def _exact(self, level: Levels) -> basins.Landscape:
        conditions = checked_conditions(self.domain, level)[0]
        speed = rows(*conditions.speed, np.zeros(self.size), *level.values())[:2]
        return basins.Landscape.of(conditions.gains, conditions.temperature, speed)

    def landscape(self, level: Levels, time: float) -> Landscape:
        return _Landscape(self._exact(level))

    def settle(self, level: Levels, time: float, states: Array) -> LongAfter:
        exact = self._exact(level)
        reached = exact.destination(states)
        count = len(reached)
        rest = np.broadcast_to(exact.logits, (2, count, 3))[:, np.arange(count), reached]
        if (pure := reached == basins.NOWHERE).any():
            # A pure share stays as it is, and the other population comes to its reply to that.
            field = Field.of(exact.field)
            reply = (field.pull * sigmoid(states)[::-1] + field.offset) / field.decay
            rest = np.where(pure, np.where(np.isinf(states), states, reply), rest)
        return LongAfter(rest, np.zeros(count))

    def is_trapped(self, corners: Levels, start: Array, target: Array) -> bool:
        conditions = checked_conditions(self.domain, corners)[0]
        (a_x, b_x, a_y, b_y), (tx, ty) = conditions.gains, conditions.temperature
        pulls = rows(a_x / tx, b_x / tx, a_y / ty, b_y / ty).reshape(4, -1)
        return bool(box_closes(pulls, start.copy(), target.copy()))

    def diagram(self, levels_at: Callable[[Array], Levels], time: float, span: Point) -> Diagram:
        def path(values: Array) -> tuple[Diagonal[Numbers], Numbers, Numbers]:
            conditions = checked_conditions(self.domain, levels_at(values))[0]
            return conditions.gains, conditions.temperature[0], conditions.temperature[1]

        return diagram(path, *span, find_folds(path, np.linspace(*span, _FOLD_GRID)), _BRANCH_POINTS)
