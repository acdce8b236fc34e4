"""Runs timetables through a model's dynamics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bifmech.domain.declaration import Levels
from bifmech.kernels.arrays import Array, Numbers, sigmoid
from bifmech.kernels.integrator import integrate
from bifmech.kernels.pieces import fit_pieces
from bifmech.simulation.curves import Curve, node_places, running_weights
from bifmech.simulation.exposure import Exposure, exposures, washout_times, with_doses
from bifmech.simulation.model import Model
from bifmech.simulation.timetable import Timetable
from bifmech.theory.payoffs import EQ_2, lasting_error

_BLOCK = 3000  # segments times batch size fitted at once: bounds memory, and stays in the processor's cache


class State(NamedTuple):
    """All that a run needs to go on: the `logits` (2, n), and how much of each lever is still `acting`."""

    logits: Array
    acting: Sequence[Numbers]


class Nodes(NamedTuple):
    """The arguments of a domain's welfare at every node of a run. All broadcast to (segments, nodes, n)."""

    level: Levels
    x: Array
    y: Array


@dataclass(frozen=True)
class Run:
    """Each segment of `table` is cut into equal `parts`, and `path` (segments * parts + 1, 2, n) has the logits."""

    model: Model
    table: Timetable
    exposures: list[Exposure]
    path: Array
    parts: int

    def at(self, time: Numbers) -> Array:
        """Logits (2, n) at a time that is a knot."""
        knot = (self.table.knots <= time).sum(axis=0) - 1
        return self.path[knot * self.parts, :, np.arange(self.path.shape[2])].T

    @cached_property
    def shares(self) -> Array:
        """`path` as shares."""
        return np.asarray(sigmoid(self.path))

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
    def nodes(self) -> Nodes:
        segments = len(self.table.knots) - 1
        places = self.parts * np.arange(segments)[:, None] + np.arange(self.parts + 1)
        pushes = [exposure.after(slice(None), self._elapsed) for exposure in self.exposures]
        return Nodes(self.model.levels(pushes), self.shares[places, 0], self.shares[places, 1])

    @property
    def final(self) -> State:
        last = slice(-1, None)
        acting = [exposure.after(last, self._elapsed[last])[0, -1] for exposure in self.exposures]
        return State(self.path[-1], acting)

    def integral(self, values: Array, until: float = np.inf) -> Array:
        """The integral (n,) of values at the nodes, up to a time that is a knot."""
        widths = np.diff(np.minimum(self.table.knots, until), axis=0)
        return np.asarray(((running_weights(self.parts)[-1] @ values) * widths).sum(axis=0))

    def curve(self, values: Array) -> Curve:
        """Values at the nodes, of a run whose members share their knots."""
        return Curve(self.table.knots[:, 0], values)

    def lasts(self) -> Array:
        """Whether each run ends in the target's basin."""
        return np.asarray(self.model.landscape.destination(self.path[-1]) == self.model.target_slot)


def run(model: Model, table: Timetable, *, parts: int = 1, washout: bool = True, start: State | None = None) -> Run:
    """Run from the model's start, or from another. With `washout`, go on until delayed levers have gone."""
    state = start or State(model.start, [0.0] * len(model.levers))
    if model.delayed:
        table = with_doses(model.levers, table)
    if model.delayed and washout:
        table = table.with_times(washout_times(model.levers, table)[:, None])
    acting = exposures(model.levers, table, state.acting)
    spans = np.diff(table.knots, axis=0) / parts
    path = np.empty((len(spans) * parts + 1, 2, max(model.size, table.size, state.logits.shape[1])))
    path[0] = state.logits
    if model.delayed and any(np.any(one.begin != one.rest) for one in acting):
        block = max(1, _BLOCK // (path.shape[2] * parts))
        for first in range(0, len(spans), block):
            segments = np.arange(first, min(first + block, len(spans)))
            pieces = varying_pieces(model, acting, segments, spans[segments], parts)
            path[first * parts + 1 : (first + block) * parts + 1] = integrate(EQ_2, path[first * parts], *pieces)
    else:
        field = model.field(model.levels([one.begin for one in acting]), spans)
        by_piece = field.swapaxes(0, 1)[:, :, None]
        path[1:] = integrate(EQ_2, state.logits, by_piece.repeat(parts, axis=0), spans.repeat(parts, axis=0))
    return Run(model, table, acting, path, parts)


def varying_pieces(
    model: Model, acting: Sequence[Exposure], segments: Array, spans: Array, parts: int = 1
) -> tuple[Array, Array, Array]:
    """The integrator's field, durations and marks for these segments, each cut into `parts` of length `spans`."""

    def field_at(pieces: Array, elapsed: Array) -> Array:
        which, part = np.divmod(pieces, parts)
        since_knot = elapsed + (part[:, None] * spans[which])[:, None]
        pushes = [exposure.after(segments[which], since_knot) for exposure in acting]
        return model.field(model.levels(pushes), elapsed)

    return fit_pieces(field_at, spans.repeat(parts, axis=0), lasting_error)
