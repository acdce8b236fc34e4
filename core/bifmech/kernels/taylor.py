"""The two routines that are compiled for each record: a burst of Taylor steps, and one look at the slopes.

Both work on WIDTH runs at once, through one work array whose rows `WorkRows` names. Time runs from 0 to 1 over a piece.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import count
from typing import NamedTuple

from bifmech.kernels.compiling import inner
from bifmech.kernels.lanes import Lanes, Rows, least, most, polynomial, repeat, rough_root
from bifmech.kernels.record import Record
from bifmech.kernels.series import Expansion, Series

TERMS = 7  # of a coefficient that varies in time
BURST = 48  # Taylor steps between checks for stiffness
SATURATED = 30.0  # a logit beyond which a share is too small to show in any series
_SAFE_MOTION = 8.0  # of a logit in one step, wherever it is
_RELATIVE_FROM = 10.0  # above this size, a logit's error is measured relative to it


class WorkRows(NamedTuple):
    """Where each part of the work array starts. The parts from `state` to `change` have one row a dimension."""

    time: int
    step: int  # the length of the last Taylor step
    tolerance: int
    state: int
    scale: int  # the piece's duration, or 0 for a pure share, whose equation is switched off
    direction: int
    slope: int
    change: int  # of the slope, along `direction`
    coefficients: int  # the terms of each that varies in turn, and then the steady ones


@inner
def work_rows(dimensions: int) -> WorkRows:
    state = 3  # after the three single rows
    scale = state + dimensions
    direction = scale + dimensions
    slope = direction + dimensions
    change = slope + dimensions
    coefficients = change + dimensions
    return WorkRows(0, 1, 2, state, scale, direction, slope, change, coefficients)


def _coefficients(record: Record, varies: Sequence[bool], work: Rows, time: Lanes) -> list[Series]:
    """Each coefficient's series about this time. With no `varies`, all are steady."""
    first = work_rows(record.dimensions).coefficients
    varying_rows = count(first)
    steady_rows = count(first + TERMS * sum(varies))
    found = []
    for is_varying in varies or [False] * record.coefficients:
        series = [work[next(varying_rows)] for _ in range(TERMS)] if is_varying else [work[next(steady_rows)]]
        for done in range(len(series) - 1):  # repeated synthetic division
            for term in reversed(range(done, len(series) - 1)):
                series[term] = series[term] + time * series[term + 1]
        found.append(series)
    return found


def _accurate_step(state: Sequence[Series], tolerance: Lanes, longest: Lanes) -> Lanes:
    """The step at which the last terms of the series are as large as the error allowed."""
    per_error = [1.0 / (tolerance * most(abs(series[0]) * (1 / _RELATIVE_FROM), 1.0)) for series in state]
    # The last term may vanish by symmetry, so the one before it has a say too.
    last = len(state[0]) - 1
    for order, weight in ((last - 1, 0.1), (last, 1.0)):
        excess = reduce(most, [abs(series[order]) * scale for series, scale in zip(state, per_error, strict=True)])
        longest = least(longest, rough_root(1.0 / (excess * weight + 1e-300), order))
    return longest


def _overshoot(logits: Sequence[Series], step: Lanes) -> Lanes:
    """How many times too far a step moves one population's logits: a saturated share hides its rise from its series."""
    motion = reduce(most, [step * polynomial([abs(term) for term in series[1:4]], step) for series in logits])
    best = logits[0][0].like(0.0)
    second = best.like(-1e300)
    for series in logits:
        second = most(second, least(best, series[0]))
        best = most(best, series[0])
    closing: Lanes = motion if len(logits) == 1 else 2.0 * motion  # two logits may move towards each other
    return closing / most(best - second - SATURATED, _SAFE_MOTION)


def taylor_steps(record: Record, varies: Sequence[bool], work: Rows, order: int) -> None:
    """Up to BURST steps of each run that has not reached the end of its piece."""
    rows, dimensions = work_rows(record.dimensions), range(record.dimensions)

    def step(time: Lanes, _: Lanes, *state: Lanes) -> tuple[Lanes, ...]:
        expansion = Expansion(record, state, _coefficients(record, varies, work, time))
        scales = [work[rows.scale + dimension] for dimension in dimensions]
        for _term in range(order):
            expansion.extend([slope * scale for slope, scale in zip(expansion.next_slopes(), scales, strict=True)])
        size = _accurate_step(expansion.state, work[rows.tolerance], 1.0 - time)
        overshoot, first = size.like(1.0), 0
        for actions in record.actions:
            overshoot = most(overshoot, _overshoot(expansion.state[first : first + actions - 1], size))
            first += actions - 1
        size = size / overshoot
        return time + size < 1.0, time + size, size, *(polynomial(series, size) for series in expansion.state)

    changing = [rows.time, rows.step, *(rows.state + dimension for dimension in dimensions)]
    results = repeat(step, work[rows.time] < 1.0, [work[row] for row in changing], BURST)
    for row, lanes in zip(changing, results, strict=True):
        work[row] = lanes


def slopes(record: Record, varies: Sequence[bool], work: Rows) -> None:
    """Each run's slope at its state and time, and the slope's derivative along `direction`."""
    rows, dimensions = work_rows(record.dimensions), range(record.dimensions)
    now = [series[:1] for series in _coefficients(record, varies, work, work[rows.time])]
    expansion = Expansion(record, [work[rows.state + dimension] for dimension in dimensions], now)
    values = expansion.next_slopes()
    expansion.extend([work[rows.direction + dimension] for dimension in dimensions])
    changes = expansion.next_slopes()
    for dimension in dimensions:
        work[rows.slope + dimension] = values[dimension] * work[rows.scale + dimension]
        work[rows.change + dimension] = changes[dimension] * work[rows.scale + dimension]
