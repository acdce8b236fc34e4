"""The cycles that one set of equations has been seen to have, so that later runs need only come near one."""

from typing import Any

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.integrator import integrate
from bifmech.kernels.record import Record
from bifmech.populations.tape import own_layout

_SAMPLES = 8192  # of one turn; a state is on the cycle if it is as near to one of them as they are to each other


class KnownCycles:
    def __init__(self, record: Record, coefficients: Array) -> None:
        """`coefficients` is (C, 1)."""
        self.record = record
        self.coefficients = coefficients
        self._turns: list[tuple[Any, float]] = []  # a tree of each one's samples, and the widest gap between them

    def add(self, state: Array, period: float) -> None:
        """Remember the cycle through a state (d, 1)."""
        from scipy.spatial import KDTree  # slow to import, and most models have no cycle

        field = self.coefficients[:, None]
        path = integrate(self.record, state, field, np.full((_SAMPLES, 1), period / _SAMPLES))
        turn = own_layout(self.record).coordinates(path[:, :, 0].T).T
        self._turns.append((KDTree(turn), float(np.linalg.norm(np.diff(turn, axis=0), axis=1).max())))

    def hold(self, states: Array) -> Array:
        """Whether each state (d, m) is on one of them."""
        near = np.zeros(states.shape[1], dtype=bool)
        for tree, gap in self._turns:
            distance, _ = tree.query(own_layout(self.record).coordinates(states).T, distance_upper_bound=gap)
            near |= np.isfinite(distance)
        return near
