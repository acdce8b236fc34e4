"""The rest points of a record along a parameter, as a curve that the tracer can follow.

The unknowns are every action's log share, then each stock as a share of its range, and last the parameter's *position*
from 0 to 1. Logits would not do: when a last action is hardly played, the others' logits are all huge, and yet their
small differences decide the shares.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.layout import Layout
from bifmech.kernels.record import Record
from bifmech.populations.continuation import Curve
from bifmech.populations.newton_step import converge
from bifmech.populations.tape import decays, linearised

Path: TypeAlias = Callable[[Array], tuple[Record, Array]]  # parameter values (m,) to a record and coefficients (C, m)

POSITION = -1  # its place among the unknowns

_DIFFERENCE = 1e-7  # in position, for the derivative by it; about the root of the rounding error
_LOG_SCALE = 0.5  # added to a log share's size to give its scale, so that a step moves no share by over 0.2
_RANGE_SCALE = 0.3  # of stocks and the position, so that a step moves them by under a tenth of their range
_STAND_IN = 1e-6  # of the largest payoff gap: the temperature that stands in for zero
_STAND_IN_ERROR = 1e-4  # in position: a generous estimate of how far the stand-in moves a special point
_ABSENT = -300.0  # a lower log share is how `rest_points` writes a missing action


class RestCurve:
    """The `curve` of rest points for parameter values from `low` to `high`.

    A population without noise has rest points on the faces of its simplex, where log shares are infinite. So if one is
    without noise at any of the positions `probed`, it gets a `stand_in` decay, whose rest points lie beside its Nash
    equilibria.
    """

    def __init__(self, path: Path, layout: Layout, low: float, high: float, geometric: bool, probed: Array) -> None:
        self.path = path
        self.layout = layout
        self._low = low
        self._high = high
        self._geometric = geometric
        self._actions = sum(layout.actions)
        self._unknowns = self._actions + len(layout.stocks) + 1
        self.bounded = range(self._actions, self._unknowns)  # the unknowns that must stay between 0 and 1

        population_of = np.repeat(np.arange(len(layout.actions)), layout.actions)
        self._members = (population_of == np.arange(len(layout.actions))[:, None]).astype(float)
        self._lasts = np.cumsum(layout.actions) - 1
        self._free = np.delete(np.arange(self._unknowns - 1), self._lasts)  # the unknown that each state comes from
        self._to_state = np.eye(self._unknowns - 1)[self._free]
        logits = np.arange(layout.free_shares)
        self._to_state[logits, self._lasts[population_of[self._free[logits]]]] = -1.0

        self.stand_in = self._stand_in(probed)
        self.stand_in_error = _STAND_IN_ERROR if self.stand_in.any() else 0.0
        self.curve = Curve(partial(converge, RestCurve._fill, self), self._scales, self._eigenvalues)

    def values(self, positions: Array) -> Array:
        """The parameter at positions, never outside its range."""
        if self._geometric:
            values = self._low ** (1 - positions) * self._high**positions
        else:
            values = self._low * (1 - positions) + self._high * positions
        return np.asarray(np.minimum(np.maximum(values, self._low), self._high))

    def coordinates(self, places: Array) -> Array:
        """Coordinates (d, m) at places (unknowns, m)."""
        states = self._to_state @ places[:POSITION]
        states[self.layout.free_shares :] = states[self.layout.free_shares :].clip(0, 1)
        return self.layout.coordinates(states)

    def place(self, state: Array, position: float) -> Array:
        """The unknowns of a state (d,). Actions that it lacks get the log shares at which the stand-in holds them."""
        place = np.zeros(self._unknowns)
        place[self._free] = state
        place[POSITION] = position
        gaps = np.zeros(self._unknowns)
        stand_in = np.zeros(self._unknowns)
        if self.stand_in.any():
            record, coefficients = self.path(self.values(np.array([position])))
            gaps[self._free] = linearised(record, coefficients, state[:, None])[0][:, 0]
            stand_in[self._free] = self.stand_in
        for members in self._members:
            actions = np.flatnonzero(members)
            logs = place[actions] - np.logaddexp.reduce(place[actions])
            if decay := stand_in[actions].max():
                shortfalls = gaps[actions] - gaps[actions][logs.argmax()]
                logs = np.where(logs < _ABSENT, shortfalls / decay, logs)
            place[actions] = logs
        return place

    def equations(self, places: Array) -> tuple[Array, Array]:
        """Residuals (m, n) and Jacobians (m, n, n + 1) at places (n + 1, m): the slopes, and then the sums of shares.

        Beyond the parameter's range, the slopes go on in a straight line.
        """
        count = places.shape[1]
        dimensions = self.layout.dimensions
        inside = np.minimum(np.maximum(places[POSITION], 0.0), 1.0)
        shift = np.copysign(_DIFFERENCE, 0.5 - inside)
        record, coefficients = self.path(self.values(np.concatenate([inside, inside + shift])))
        states = self._to_state @ places[:POSITION]
        both_slopes, by_state = linearised(record, coefficients, np.concatenate([states, states], axis=1))
        slopes = both_slopes[:, :count]
        by_position = (both_slopes[:, count:] - slopes) / shift
        slopes = slopes + (places[POSITION] - inside) * by_position - self.stand_in[:, None] * states

        shares = np.exp(places[: self._actions])
        residuals = np.concatenate([slopes, self._members @ shares - 1]).T
        jacobians = np.zeros((count, self._unknowns - 1, self._unknowns))
        jacobians[:, :dimensions, :POSITION] = (by_state[:count] - np.diag(self.stand_in)) @ self._to_state
        jacobians[:, :dimensions, POSITION] = by_position.T
        jacobians[:, dimensions:, : self._actions] = self._members * shares.T[:, None]
        return residuals, jacobians

    def _fill(self, place: Array, residual: Array, jacobian: Array) -> None:
        residuals, jacobians = self.equations(place[:, None])
        residual[:] = residuals[0]
        jacobian[:] = jacobians[0]

    def _scales(self, place: Array) -> Array:
        scales = _LOG_SCALE + np.abs(place)
        scales[self._actions :] = _RANGE_SCALE
        return np.asarray(scales)

    def _eigenvalues(self, jacobian: Array) -> Array:
        """Those of the slopes' derivatives by the state."""
        return np.linalg.eigvals(jacobian[: self.layout.dimensions, self._free])

    def _stand_in(self, positions: Array) -> Array:
        """For each dimension, the decay to add."""
        record, coefficients = self.path(self.values(positions))
        middle = np.zeros((self.layout.dimensions, 1))
        middle[self.layout.free_shares :] = 0.5
        slopes, jacobians = linearised(record, coefficients, middle)
        rates = np.abs(slopes) + np.abs(jacobians).sum(axis=2).T
        is_noiseless = (decays(record, coefficients, middle) == 0).any(axis=1)
        stand_in = np.zeros(self.layout.dimensions)
        for block in self.layout.blocks:
            if is_noiseless[block].any():
                stand_in[block] = _STAND_IN * (np.median(rates[block].max(axis=0)) or 1.0)
        return stand_in
