"""Runs timetables through a model's dynamics."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bifmech.domain.declaration import Levels
from bifmech.simulation.model import Model
from bifmech.simulation.timetable import Timetable
from bifmech.theory.arrays import Array, Numbers, rows, sigmoid
from bifmech.theory.integrator import integrate
from bifmech.theory.lanes import compiled
from bifmech.theory.pieces import fit_pieces

_WASHOUT = np.array([1, 2, 3.5, 5, 7, 10, 14, 20, 30, 48])  # half-lives; after the last, 4e-15 is left
_BLOCK = 3000  # segments times batch size fitted at once: bounds memory, and stays in the processor's cache


@dataclass(frozen=True)
class Exposure:
    """What reaches the game of one lever: in each segment it decays from `begin` towards `rest`."""

    begin: Array
    rest: Array
    half_life: Numbers

    def after(self, segments: Array | slice, elapsed: Array) -> Array:
        """`elapsed` is (segments, times, n)."""
        begin, rest = self.begin[segments, None], self.rest[segments, None]
        return begin if self.half_life is None else rest + (begin - rest) * np.exp2(elapsed * (-1 / self.half_life))


@dataclass(frozen=True)
class Run:
    """`logits` (knots, 2, n) at every knot of `table`."""

    model: Model
    table: Timetable
    exposures: list[Exposure]
    logits: Array

    def index(self, time: Numbers) -> Array:
        return np.asarray((self.table.knots <= time).sum(axis=0) - 1)

    def at(self, time: Numbers) -> Array:
        """Logits (2, n) at a time that is a knot."""
        return self.logits[self.index(time), :, np.arange(self.logits.shape[2])].T

    @cached_property
    def shares(self) -> Array:
        return np.asarray(sigmoid(self.logits))

    @cached_property
    def ends(self) -> tuple[Levels, Array, Array]:
        """Levels reaching the game, x and y, each at both ends of every segment: (segments, 2, n)."""
        elapsed = np.diff(self.table.knots, axis=0)[:, None] * np.array([[0.0], [1.0]])
        x, y = np.stack([self.shares[:-1], self.shares[1:]]).transpose(2, 1, 0, 3)
        return self.model.levels([exposure.after(slice(None), elapsed) for exposure in self.exposures]), x, y

    def integral(self, values: Numbers, until: float, discount: float = 0.0, since: float = 0.0) -> Array:
        """Trapezoid integral of values at `ends`, between two times that are knots."""
        knots = np.clip(self.table.knots, since, until)
        weight = np.exp(-discount * np.stack([knots[:-1], knots[1:]], axis=1))
        return np.asarray(((values * weight).mean(axis=1) * np.diff(knots, axis=0)).sum(axis=0))

    def lasts(self) -> Array:
        """Whether each run ends in the target's basin."""
        return np.asarray(self.model.landscape.destination(self.logits[-1]) == self.model.target_slot)

    def arrival(self, tolerance: float, horizon: float) -> Array:
        """When each run comes within tolerance of the target to stay, between knots; infinite if not by the horizon."""
        knots = np.broadcast_to(self.table.knots, self.logits.shape[::2])
        excess = np.log(np.abs(self.shares - self.model.target).max(axis=1) / tolerance + 1e-300)
        outside = (excess > 0) & (knots <= horizon)
        last, columns = len(knots) - 1 - outside[::-1].argmax(axis=0), np.arange(knots.shape[1])
        following = np.minimum(last + 1, len(knots) - 1)
        before, after = knots[last, columns], knots[following, columns]
        part = excess[last, columns] / np.maximum(excess[last, columns] - excess[following, columns], 1e-300)
        crossing = np.where(before < horizon, before + (after - before) * np.clip(part, 0, 1), np.inf)
        return np.where(outside.any(axis=0), crossing, 0.0)


def _with_delays(model: Model, table: Timetable, washout: bool) -> Timetable:
    """Add a knot at every dose, and through the washout."""
    first, last, times = table.knots[0].min(), table.last_active().max(), []
    for lever, push in zip(model.levers, table.push, strict=True):
        if lever.interval is not None and push.any():
            times.append(lever.interval * np.arange(np.ceil(first / lever.interval), last / lever.interval))
    if washout:
        slowest = max((np.max(lever.half_life) for lever in model.levers if lever.half_life is not None), default=0.0)
        times.append(last + slowest * _WASHOUT)
    return table.with_times(np.concatenate(times)[:, None]) if times else table


@compiled
def _accumulate(terms: Array) -> Array:
    """The amount acting as each segment begins, from each one's dose, decay and inflow, and the amount at first."""
    begin = np.empty((terms.shape[1], terms.shape[2]))
    for segment in range(len(begin)):
        for member in range(begin.shape[1]):
            last = segment - 1
            left = (
                begin[last, member] * terms[1, last, member] + terms[2, last, member]
                if segment
                else terms[3, 0, member]
            )
            begin[segment, member] = left + terms[0, segment, member]
    return begin


def _exposures(model: Model, table: Timetable, carried: list[Numbers]) -> list[Exposure]:
    start, end = table.knots[:-1], table.knots[1:]
    exposures = []
    for lever, push, level in zip(model.levers, table.push, carried, strict=True):
        if lever.half_life is None:
            exposures.append(Exposure(push, push, None))
            continue
        decay = np.exp2((start - end) / lever.half_life)
        rest, dose = (push, 0 * push) if lever.interval is None else (0 * push, push * lever.applications(start, end))
        begin = _accumulate(rows(dose, decay, rest * (1 - decay), level))
        exposures.append(Exposure(begin, rest, lever.half_life))
    return exposures


def run(model: Model, table: Timetable, *, washout: bool = True, after: Run | None = None) -> Run:
    """Run from the model's start, or on from another run. With `washout`, go on until delayed levers have gone."""
    state = model.start if after is None else after.logits[-1]
    if not model.delayed:
        spans = np.diff(table.knots, axis=0)
        field = model.field(model.levels(table.push), spans).transpose(1, 0, 2)[:, :, None]
        path = integrate(state, field, spans)
        exposures = [Exposure(push, push, None) for push in table.push]
        return Run(model, table, exposures, np.concatenate([np.broadcast_to(state, (1, *path.shape[1:])), path]))
    table = _with_delays(model, table, washout)
    spans = np.diff(table.knots, axis=0)
    carried = [0.0 if after is None else after.ends[0][lever.name][-1, -1] - lever.baseline for lever in model.levers]
    exposures = _exposures(model, table, carried)

    def field_at(first: int, segments: Array, elapsed: Array) -> Array:
        return model.field(model.levels([exposure.after(first + segments, elapsed) for exposure in exposures]), elapsed)

    logits = np.empty((len(spans) + 1, 2, max(model.size, table.size)))
    logits[0], block = state, max(1, _BLOCK // logits.shape[2])
    for first in range(0, len(spans), block):
        pieces = fit_pieces(partial(field_at, first), spans[first : first + block])
        logits[first + 1 : first + 1 + block] = integrate(logits[first], *pieces)
    return Run(model, table, exposures, logits)
