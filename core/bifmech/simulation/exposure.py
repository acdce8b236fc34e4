"""What reaches the game of each lever: its level at once, with a lag, or what is in the body of its doses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.kernels.arrays import Array, Numbers, rows
from bifmech.kernels.compiling import compiled
from bifmech.simulation.timetable import Timetable

Acting: TypeAlias = Sequence[Numbers]  # for each lever, how much is in each of its modes, (modes, n)

_WASHOUT = np.array([1, 2, 3.5, 5, 7, 10, 14, 20, 30, 48])  # half-lives; after the last, 4e-15 is left
_PEAK_PLACES = 9  # in a bracket; each round leaves a quarter of it
_PEAK_ROUNDS = 6


@dataclass(frozen=True)
class Exposure:
    """One lever's distance from baseline as the game feels it: a sum of modes.

    In each segment, each mode decays from `begin` to `rest` (modes, segments, n) at its one of the `rates` (modes, n).
    A lever that acts at once has one mode, and no rates.
    """

    begin: Array
    rest: Array
    rates: Array | None

    @property
    def varies(self) -> bool:
        return self.rates is not None and bool(np.any(self.begin != self.rest))

    def _mode(self, mode: int, segments: Array | slice, elapsed: Array) -> Array:
        begin, rest = self.begin[mode, segments, None], self.rest[mode, segments, None]
        return begin if self.rates is None else np.asarray(rest + (begin - rest) * np.exp(elapsed * -self.rates[mode]))

    def after(self, segments: Array | slice, elapsed: Array) -> Array:
        """`elapsed` is (segments, times, n), counted from each segment's start."""
        if len(self.begin) == 1:
            return self._mode(0, segments, elapsed)
        # Modes of both signs cancel just after an oral dose, and rounding must not leave less than nothing.
        return np.asarray(np.maximum(sum(self._mode(mode, segments, elapsed) for mode in range(len(self.begin))), 0))

    def left(self, last_span: Array) -> Array:
        """Each mode (modes, n) at the end of the last segment, which lasts for `last_span` (n,)."""
        return np.array([self._mode(mode, slice(-1, None), last_span)[0, 0] for mode in range(len(self.begin))])

    def peak(self, spans: Array) -> Array:
        """The most (n,) that acts in segments of these lengths (segments, n), each of which has one peak at most."""
        places = np.linspace(0, 1, _PEAK_PLACES)[:, None]
        low, high = np.zeros_like(spans[:, None]), spans[:, None]
        for _ in range(_PEAK_ROUNDS if len(self.begin) > 1 else 1):
            elapsed = low + places * (high - low)
            values = self.after(slice(None), elapsed)
            best = values.argmax(axis=1, keepdims=True)
            low = np.take_along_axis(elapsed, np.maximum(best - 1, 0), axis=1)
            high = np.take_along_axis(elapsed, np.minimum(best + 1, _PEAK_PLACES - 1), axis=1)
        return np.asarray(values.max(axis=(0, 1)))


def with_doses(levers: Sequence[Lever], table: Timetable) -> Timetable:
    """The same schedules with a knot at every dose, and at the end of every infusion."""
    times = []
    for index, lever in enumerate(levers):
        if lever.interval:
            times.append(doses := _dose_times(table, index, lever, lever.interval))
            if lever.kinetics and lever.kinetics.infusion:
                times.append(np.minimum(doses + lever.kinetics.infusion, table.knots[-1].max()))
    return table.with_times(np.concatenate(times)[:, None]) if times else table


def _dose_times(table: Timetable, index: int, lever: Lever, interval: float) -> Array:
    """Every time at which any of the schedules may give a dose of the lever in this place."""
    given = table.push[index] != 0
    if not given.any():
        return np.zeros(0)
    starts, ends = table.knots[:-1][given], table.knots[1:][given]
    courses = np.array([[starts.min(), ends.max(), 0.0]])
    if table.phase is not None:
        courses = np.unique(np.column_stack([starts, ends, table.phase[index][given]]), axis=0)
    return np.concatenate([phase + interval * lever.due(start - phase, end - phase) for start, end, phase in courses])


def washout_times(levers: Sequence[Lever], table: Timetable) -> Array:
    """Times from the end of the schedules until every delayed lever has gone; none if no lever is delayed."""
    if not any(lever.lags for lever in levers):
        return np.zeros(0)
    last_infusion = max((lever.kinetics.infusion or 0.0 for lever in levers if lever.kinetics), default=0.0)
    return np.asarray(
        table.last_active().max() + last_infusion + max(lever.longest_half_life for lever in levers) * _WASHOUT
    )


@compiled
def _accumulate(jump: Array, decay: Array, rest: Array, carried: Array) -> Array:
    """Each mode as each segment begins. All are (modes, segments, n), but only `carried`'s first segment counts."""
    begin = np.empty(jump.shape)
    for mode in range(jump.shape[0]):
        for member in range(jump.shape[2]):
            begin[mode, 0, member] = carried[mode, 0, member] + jump[mode, 0, member]
        for segment in range(1, jump.shape[1]):
            for member in range(jump.shape[2]):
                before = mode, segment - 1, member
                left = rest[before] + (begin[before] - rest[before]) * decay[before]
                begin[mode, segment, member] = left + jump[mode, segment, member]
    return begin


@compiled
def _infusing(knots: Array, dose: Array, duration: float) -> Array:
    """The rate (segments, n) at which doses flow in, each for `duration` from its segment's start."""
    rate = np.zeros(dose.shape)
    for member in range(dose.shape[1]):
        for first in range(dose.shape[0]):
            segment = first
            while dose[first, member] and segment < dose.shape[0]:
                if (knots[segment, member] + knots[segment + 1, member]) / 2 > knots[first, member] + duration:
                    break
                rate[segment, member] += dose[first, member] / duration
                segment += 1
    return rate


def _exposure(lever: Lever, push: Array, knots: Array, dose: Array | None, carried: Numbers) -> Exposure:
    weights, rates = (part[:, None] for part in lever.modes)  # (modes, 1, n)
    jump: Numbers = 0.0
    rest: Numbers = 0.0
    if dose is None:
        rest = push
    elif lever.kinetics and lever.kinetics.infusion:
        rest = (
            weights
            / rates
            * _infusing(np.ascontiguousarray(knots), np.ascontiguousarray(dose), lever.kinetics.infusion)
        )
    else:
        jump = weights * dose
    decay = np.exp(rates * (knots[:-1] - knots[1:]))
    jumps, decays, rests, first = rows(jump, decay, rest, np.atleast_2d(carried)[:, None])
    return Exposure(_accumulate(jumps, decays, rests, first), rests, rates[:, 0])


def exposures(levers: Sequence[Lever], table: Timetable, carried: Acting) -> list[Exposure]:
    """`table` has the knots of `with_doses`, and `carried` is what acts just before its first knot."""
    found = []
    for index, (lever, push, amount) in enumerate(zip(levers, table.push, carried, strict=True)):
        if lever.lags:
            dose = push * table.applications(index, lever) if lever.interval else None
            found.append(_exposure(lever, push, table.knots, dose, amount))
        else:
            found.append(Exposure(push[None], push[None], None))
    return found


def peak_exposures(levers: Sequence[Lever], table: Timetable) -> Array:
    """The most (levers, n) that each schedule ever has acting of each lever."""
    table = with_doses(levers, table.with_times(washout_times(levers, table)[:1, None]))
    spans = np.diff(table.knots, axis=0)
    return np.array([exposure.peak(spans) for exposure in exposures(levers, table, [0.0] * len(levers))])
