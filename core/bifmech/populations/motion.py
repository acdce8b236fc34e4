"""What a run does in the long run, seen from its motion alone: it comes to rest, repeats a cycle, or does neither."""

from collections.abc import Sequence

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.fates import LongAfter
from bifmech.kernels.integrator import integrate
from bifmech.kernels.record import Record
from bifmech.populations.tape import decays, linearised, own_layout

_FIRST_WAIT = 16  # paces
_WAITS = 7  # each twice as long as the one before
_LOOKS = np.diff(np.sqrt(np.arange(7) / 6))  # shares of a wait; uneven, so that no cycle hides between them
_STILL = 1e-8  # the change in any share over a wait, below which a state is at rest
_SAMPLES = 1024  # of the window in which a cycle is looked for
_TURNS = 60  # radians of the fastest rotation that the first window covers
_WINDOWS = 4  # each four times as long as the one before
_REPEATS = 2e-3  # of a cycle's size: how closely it must come back
_SMALLEST_CYCLE = 1e-4  # in shares


def members(coefficients: Array, chosen: Array) -> Array:
    """The chosen columns, unless one serves all."""
    return coefficients if coefficients.shape[1] == 1 else coefficients[:, chosen]


def advanced(record: Record, coefficients: Array, states: Array, wait: Array) -> Array:
    """States (d, n) after a wait (n,) under constant coefficients (C, n)."""
    return np.asarray(integrate(record, states, coefficients[:, None], wait[None])[0])


def paces(record: Record, coefficients: Array, background: Sequence[int] = ()) -> Array:
    """For each member, the time in which its slowest population forgets its past, or its slowest stock responds.

    A population with no noise forgets nothing, so the time in which its payoffs move it stands in. The stocks in
    `background` are left out.
    """
    middle = np.zeros((record.dimensions, 1))
    middle[len(record.decays) :] = 0.5
    slopes, jacobians = linearised(record, coefficients, middle)
    jacobians[:, : len(record.decays), len(record.decays) :] = 0  # a stock's range is no measure of a logit's speed
    rates = np.abs(slopes) + np.abs(jacobians).sum(axis=2).T
    forgetting = decays(record, coefficients, middle)
    rates[: len(forgetting)] = np.where(forgetting > 0, forgetting, rates[: len(forgetting)])
    rates[[len(forgetting) + stock for stock in background]] = 0
    slowest = rates.min(axis=0, where=rates > 0, initial=np.inf)
    return np.where(np.isfinite(slowest), 1 / slowest, 1.0)


def come_to_rest(record: Record, coefficients: Array, states: Array) -> LongAfter:
    """Run states (d, n) under constant coefficients (C, n) until they stop, or are seen to repeat themselves."""
    count = max(states.shape[1], coefficients.shape[1])
    states = np.array(np.broadcast_to(states, (record.dimensions, count)))
    pace = np.broadcast_to(paces(record, coefficients), count)
    layout, period, moving = own_layout(record), np.zeros(count), np.arange(count)
    for doubling in range(_WAITS):
        own = members(coefficients, moving)
        waits = _LOOKS[:, None] * _FIRST_WAIT * 2**doubling * pace[moving]
        path = integrate(record, states[:, moving], own[:, None], waits)
        shares = layout.coordinates(np.concatenate([states[None, :, moving], path]).swapaxes(0, 1))
        states[:, moving] = path[-1]
        has_moved = layout.distance(shares[:, 0], shares[:, -1]) > _STILL
        steps = np.diff(shares, axis=1)
        has_turned = ((steps.max(axis=1) > _STILL) & (steps.min(axis=1) < -_STILL)).any(axis=0)
        turning = moving[has_moved & has_turned]  # one that creeps past a fold is on no cycle
        moving = moving[has_moved]
        if doubling >= 2 and len(turning):  # by now most have settled, and cycles are costly to follow for long
            period[turning] = np.nan_to_num(periods(record, members(coefficients, turning), states[:, turning], 2))
            moving = moving[period[moving] == 0]
        if not len(moving):
            break
    period[moving] = np.nan
    return LongAfter(states, period)


def periods(record: Record, coefficients: Array, states: Array, windows: int = _WINDOWS) -> Array:
    """For each state (d, n), the period of the cycle that it is on; NaN if it is seen on none."""
    _, jacobians = linearised(record, coefficients, np.nan_to_num(states, posinf=700, neginf=-700))
    fastest = np.abs(np.linalg.eigvals(jacobians).imag).max(axis=1)
    window = _TURNS / np.maximum(fastest, 1 / paces(record, coefficients))
    layout, found = own_layout(record), np.full(states.shape[1], np.nan)
    for _ in range(windows):
        unknown = np.flatnonzero(np.isnan(found))
        own = members(coefficients, unknown)
        step = window[unknown] / _SAMPLES
        path = integrate(record, states[:, unknown], own[:, None], np.broadcast_to(step, (_SAMPLES, len(unknown))))
        shares = layout.coordinates(path.swapaxes(0, 1))
        found[unknown] = [_period(shares[:, :, member]) * step[member] for member in range(len(unknown))]
        window = 4 * window
        if not np.isnan(found).any():
            break
    return found


def _period(shares: Array) -> float:
    """In samples, of a path (d, samples) that comes back to where it was at its first crossing of a section.

    The section is the mean of the coordinate that swings most. A spiral that shrinks or grows does not come back.
    """
    swings = np.ptp(shares, axis=1)
    if swings.max() < _SMALLEST_CYCLE:
        return np.nan
    height = shares[swings.argmax()] - shares[swings.argmax()].mean()
    before = np.flatnonzero((height[:-1] < 0) & (height[1:] >= 0))
    part = height[before] / (height[before] - height[before + 1])
    crossings = shares[:, before] + part * (shares[:, before + 1] - shares[:, before])
    comes_back = np.abs(crossings[:, 1:] - crossings[:, :1]).max(axis=0) < _REPEATS * swings.max()
    returns = np.flatnonzero(comes_back) + 1
    half = shares.shape[1] // 2
    steady = (
        np.abs(np.ptp(shares[:, :half], axis=1) - np.ptp(shares[:, half:], axis=1)).max() < 10 * _REPEATS * swings.max()
    )
    if len(returns) < 2 or returns[-1] + returns[0] < len(before) or not steady:
        return np.nan
    times = before + part
    return float((times[returns[-1]] - times[0]) / round(returns[-1] / returns[0]))
