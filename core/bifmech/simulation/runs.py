"""Runs timetables through a model's dynamics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bifmech.domain.checks import Moment
from bifmech.kernels.arrays import Array, Numbers
from bifmech.kernels.integrator import integrate
from bifmech.kernels.pieces import Coefficients, Pieces, fit_pieces
from bifmech.simulation.curves import Curve, node_places, running_weights
from bifmech.simulation.exposure import Acting, Exposure, exposures, washout_times, with_doses
from bifmech.simulation.model import Model
from bifmech.simulation.timetable import Timetable

_BLOCK = 3000  # segments times batch size fitted at once: bounds memory, and stays in the processor's cache


class Snapshot(NamedTuple):
    """All that a run needs to go on: the `states` (d, n), and how much of each lever is still `acting`."""

    states: Array
    acting: Acting

    def take(self, members: Array) -> "Snapshot":
        return Snapshot(
            self.states[:, members], [np.take(one, members, axis=-1) if np.ndim(one) else one for one in self.acting]
        )


@dataclass(frozen=True)
class Run:
    """Each segment of `table` is cut into equal `parts`, and `path` (segments * parts + 1, d, n) has the states."""

    model: Model
    table: Timetable
    exposures: list[Exposure]
    path: Array
    parts: int

    def at(self, time: Numbers) -> Array:
        """States (d, n) at a time that is a knot."""
        knot = (self.table.knots <= time).sum(axis=0) - 1
        return self.path[knot * self.parts, :, np.arange(self.path.shape[2])].T

    @cached_property
    def coordinates(self) -> Array:
        """`path` as shares and stocks, (d, points, n)."""
        return self.model.layout.coordinates(self.path.swapaxes(0, 1))

    def distance(self) -> Array:
        """From the target at every point, (points, n)."""
        return self.model.layout.distance(self.coordinates, self.model.target[:, None])

    @cached_property
    def _elapsed(self) -> Array:
        return np.asarray(np.diff(self.table.knots, axis=0)[:, None] * node_places(self.parts)[:, None])

    @cached_property
    def time(self) -> Array:
        """The time at every node, (segments, nodes, n)."""
        time = self.table.knots[:-1, None] + self._elapsed
        time[:, -1] = self.table.knots[1:]  # free of rounding
        return np.asarray(time)

    @property
    def path_time(self) -> Array:
        """The time at every point of `path`, (points, n)."""
        return np.vstack([self.time[:, :-1].reshape(-1, self.table.size), self.table.knots[-1]])

    @cached_property
    def nodes(self) -> Moment:
        """The levels, coordinates and time at every node. Each broadcasts to (segments, nodes, n)."""
        segments = len(self.table.knots) - 1
        places = self.parts * np.arange(segments)[:, None] + np.arange(self.parts + 1)
        pushes = [exposure.after(slice(None), self._elapsed) for exposure in self.exposures]
        return Moment(self.model.levels(pushes), self.coordinates[:, places], self.model.clock(self.time))

    @property
    def final(self) -> Snapshot:
        last_span = self.table.knots[-1] - self.table.knots[-2]
        return Snapshot(self.path[-1], [exposure.left(last_span) for exposure in self.exposures])

    def integral(self, values: Array, until: float = np.inf) -> Array:
        """The integral (n,) of values at the nodes, up to a time that is a knot."""
        widths = np.diff(np.minimum(self.table.knots, until), axis=0)
        return np.asarray(((running_weights(self.parts)[-1] @ values) * widths).sum(axis=0))

    def curve(self, values: Array) -> Curve:
        """Values at the nodes, of a run whose members share their knots."""
        return Curve(self.table.knots[:, 0], values)

    @cached_property
    def destination(self) -> Array:
        """Each run's fate once the levers are off: a stable state's slot, or one of `kernels.fates`."""
        return self.model.landscape.destination(self.path[-1])

    def lasts(self) -> Array:
        """Whether each run ends in the target's basin."""
        return np.asarray(self.destination == self.model.target_slot)


def run(model: Model, table: Timetable, *, parts: int = 1, washout: bool = True, start: Snapshot | None = None) -> Run:
    """Run from the model's start, or from another.

    With `washout`, go on until delayed levers have gone and the conditions have stopped drifting.
    """
    begin = start or Snapshot(model.start, [0.0] * len(model.levers))
    if model.delayed and washout:
        table = table.with_times(washout_times(model.levers, table)[:, None])
    if model.delayed:
        table = with_doses(model.levers, table)
    if model.system.drifts and washout:
        table = table.with_times(np.array([[model.horizon]]))
    acting = exposures(model.levers, table, begin.acting)
    spans = (table.knots[1:] - table.knots[:-1]) / parts
    size = max(model.size, table.size, begin.states.shape[1])
    path = np.empty((len(spans) * parts + 1, model.layout.dimensions, size))
    path[0] = begin.states
    if model.system.drifts or any(one.varies for one in acting):
        block = max(1, _BLOCK // (size * parts))
        for first in range(0, len(spans), block):
            segments = np.arange(first, min(first + block, len(spans)))
            pieces = varying_pieces(model, table, acting, segments, parts)
            reached = pieces.follow(model.record, path[first * parts], model.tolerance)
            path[first * parts + 1 : (first + block) * parts + 1] = reached
    else:
        record, field = model.equations(model.levels([one.begin.sum(axis=0) for one in acting]), 0.0, spans)
        path[1:] = integrate(record, begin.states, field, spans.repeat(parts, axis=0), model.tolerance)
    return Run(model, table, acting, path, parts)


def varying_pieces(
    model: Model, table: Timetable, acting: Sequence[Exposure], segments: Array, parts: int = 1
) -> Pieces:
    """For these neighbouring segments of a table, each cut into equal `parts`."""
    knots = table.knots[np.append(segments, segments[-1] + 1)]
    if (knots == knots[:, :1]).all():  # then each lever's decay is worked out once for all
        knots = knots[:, :1]
    begins, spans = knots[:-1], np.diff(knots, axis=0) / parts

    def field_at(pieces: Array, elapsed: Array) -> Coefficients:
        which, part = np.divmod(pieces, parts)
        since_knot = elapsed + (part[:, None] * spans[which])[:, None]
        pushes = [exposure.after(segments[which], since_knot) for exposure in acting]
        return model.coefficients(model.levels(pushes), begins[which, None] + since_knot, elapsed)

    return fit_pieces(field_at, spans.repeat(parts, axis=0), model.system.weigh, model.fit_tolerance)
