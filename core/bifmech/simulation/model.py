"""A domain with its baseline equilibria, its start and its target."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bifmech.domain.checks import checked_conditions, checked_levers, checked_welfare
from bifmech.domain.declaration import Domain, Levels
from bifmech.kernels.arrays import Array, Numbers, logit, rows, sigmoid
from bifmech.theory.basins import SADDLE, Landscape


class Model:
    """One system or, where the domain's parameters are arrays of length `size`, that many."""

    def __init__(self, domain: Domain, start: Any, target: Any, size: int = 1) -> None:
        self.domain, self.size = domain, size
        self.levers = checked_levers(domain)
        self.baseline = self.levels([np.zeros(size)] * len(self.levers))
        self.landscape = self.landscape_at(self.baseline)
        self.delayed = any(lever.half_life is not None for lever in self.levers)
        # A unique equilibrium fills both outer slots, so that slots 0 and 2 are always the stable ones.
        found = self.landscape.logits
        self.stable = np.where(np.isnan(found[:, :, ::2]), found[:, :, :1], found[:, :, ::2]).transpose(2, 0, 1)
        self.values = self.value(self.baseline, *sigmoid(self.stable).transpose(1, 0, 2))
        if isinstance(start, str):
            self.start = self.at(self._slot(start))
        else:  # logits (2, n) from another model, or a scenario's two shares
            self.start = start if isinstance(start, np.ndarray) else logit(np.array(start))[:, None] + np.zeros(size)
        self._target = target
        self.unaided = self.landscape.destination(self.start)
        self.target_slot = self._slot(target)
        if target == "best":  # of two equally good states, the one that needs no push
            tied = np.isclose(self.values[0], self.values[1], rtol=1e-9, atol=0) & np.isin(self.unaided, (0, 2))
            self.target_slot = np.where(tied, self.unaided, self.target_slot)
        self.target = sigmoid(self.at(self.target_slot))

    def read_as(self, parameters: Mapping[str, object]) -> "Model":
        """The same system from the same state, with welfare counted under other parameters."""
        return Model(self.domain.model_copy(update=parameters), self.start, self._target, self.size)

    def _slot(self, place: Any) -> Array:
        if isinstance(place, str):
            second = (self.values[1] > self.values[0]) == (place == "best")
        else:
            distance = ((sigmoid(self.stable) - np.array(place)[:, None]) ** 2).sum(axis=1)
            second = distance[1] < distance[0]
        return np.asarray(2 * (second & self.landscape.bistable))

    def at(self, slot: Array) -> Array:
        """The logits (2, n) of each member's stable equilibrium in this slot."""
        return np.asarray(np.where(slot == 2, self.stable[1], self.stable[0]))

    def levels(self, pushes: Sequence[Numbers] | Array) -> dict[str, Numbers]:
        return {lever.name: lever.baseline + push for lever, push in zip(self.levers, pushes, strict=True)}

    def field(self, level: Levels, like: Array) -> Array:
        """The integrator's coefficients, in the shape of `like` and the members."""
        field = checked_conditions(self.domain, level)[1]
        return field if field.shape[1:] == np.broadcast(like, field[0]).shape else rows(*field, like)[:6]

    def landscape_at(self, level: Levels) -> Landscape:
        conditions = checked_conditions(self.domain, level)[0]
        speed = rows(*conditions.speed, np.zeros(self.size), *level.values())[:2]
        return Landscape.of(conditions.gains, conditions.temperature, speed)

    def welfare(self, level: Levels, x: Numbers, y: Numbers) -> Array:
        return np.asarray(checked_welfare(self.domain, level, x, y)[0])

    def value(self, level: Levels, x: Numbers, y: Numbers) -> Array:
        """Welfare net of running cost, signed so that more is better."""
        welfare, cost = checked_welfare(self.domain, level, x, y)
        return np.asarray((welfare if self.domain.maximise else -welfare) - cost)

    def settle(self, level: Levels, state: Array) -> Array:
        """The logits (2, n) that states come to rest at if this much of each lever stays on."""
        landscape = self.landscape_at(level)
        slots = landscape.destination(state)
        rest = np.broadcast_to(landscape.logits, (2, len(slots), 3))[:, np.arange(len(slots)), slots]
        if (pure := slots < 0).any():
            field = landscape.field
            reply = (field[0::3] * sigmoid(state)[::-1] + field[1::3]) / field[2::3]
            rest = np.where(pure, np.where(np.isinf(state), state, reply), rest)
        return np.asarray(rest)

    @cached_property
    def pace(self) -> float:
        """The time in which the slower population forgets its past."""
        return float(1 / self.landscape.field[2::3].min())

    @cached_property
    def usual_value(self) -> float:
        """The size of the differences in welfare that matter here, to make measures free of its unit."""
        return float(np.ptp(self.values) or np.abs(self.values).max() or 1.0)

    @property
    def gains_by_lingering(self) -> bool:
        """Whether the tipping point is better than either stable state, as it can be where welfare should be low."""
        at_saddle = self.landscape.shares()[:, :, SADDLE]
        return bool(self.landscape.bistable[0] and self.value(self.baseline, *at_saddle)[0] > self.values.max())

    def times(self, horizon: float, count: int) -> Array:
        """Sample times from 0 to the horizon, closer together early on, when things move."""
        times = np.geomspace(4 * self.pace, horizon + 4 * self.pace, count) - 4 * self.pace
        return np.concatenate([[0.0], times[1:-1], [horizon]])
