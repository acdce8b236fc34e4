"""One run of Eq. 2 with nothing unusual about it, in one compiled call, since each call from Python outlasts the run.

It has one start with no pure share, and steps of three numbers above zero; and it is not stiff. Whatever else is asked
for, bad input included, is left to `dynamics`, which calls the same kernels one by one.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from bifmech.kernels.arrays import Array, Point
from bifmech.kernels.compiling import compiled
from bifmech.kernels.integrator import DONE, EVENLY, integrate_in_kernel, prepared
from bifmech.kernels.machine_code import Routines
from bifmech.theory.conversions import fill_field, fill_logits, fill_states
from bifmech.theory.payoffs import EQ_2

_MOST_SEGMENTS = 10_000  # beyond them, the calls from Python no longer show
_LISTS = (tuple, list)
_COEFFICIENTS = EQ_2.coefficients
_ACTIONS = np.array(EQ_2.actions)
_NO_SEGMENTS = EVENLY.segment
_NO_MARKS = EVENLY.keep
_NO_TERMS = EVENLY.terms
_SIGNATURE = "(intp, f8[:, ::1], f8, f8, f8[:, ::1], boolean, f8, f8, f8, f8[::1], f8[:, ::1])"


@compiled
def _run(
    taylor_steps: int,
    gains: Array,
    x: float,
    y: float,
    steps: Array,
    learning: bool,
    row_rate: float,
    column_rate: float,
    tolerance: float,
    times: Array,
    states: Array,
) -> bool:
    """Fill `times` (1 + segments,) and `states` (1 + segments, 2) under `steps` (k, 3), if the run is ordinary."""
    if not (0 < x < 1 and 0 < y < 1):
        return False
    for number in steps.flat:
        if not 0 < number < math.inf:
            return False

    segments = len(times) - 1
    samples = segments // len(steps)
    durations = np.empty((segments, 1))
    times[0] = 0.0
    for segment in range(segments):
        durations[segment, 0] = steps[segment // samples, 0] / samples
        times[segment + 1] = times[segment] + durations[segment, 0]
    field = np.empty((_COEFFICIENTS, len(steps), 1))
    fill_field(gains, steps[:, 1:, None, None], row_rate, column_rate, learning, field[:, :, None])

    start = states[:1]
    start[0, 0] = x
    start[0, 1] = y
    logits = np.empty((1 + segments, 2, 1))
    fill_logits(start, logits[0])
    path = logits[1:]
    outcome = integrate_in_kernel(
        taylor_steps, 0, 0, _ACTIONS, logits[0], field, durations, _NO_SEGMENTS, _NO_MARKS, _NO_TERMS, tolerance, path
    )
    fill_states(start, path, states[:, None])
    return bool(outcome == DONE)


@lru_cache(maxsize=16)
def _code(tolerance: float) -> tuple[Callable[..., bool], Routines]:
    """`_run` for its one signature, which saves working out the types at each call, and the code that it calls."""
    routines, _ = prepared(EQ_2, (), tolerance)
    return _run.compile(_SIGNATURE), routines


def ordinary_run(
    gains: Array, start: Any, steps: object, learning: bool, rates: Point, samples: int, tolerance: float
) -> tuple[Array, Array] | None:
    """The times and the states, or None if the run is not ordinary. A batch of one start gives a batch."""
    if isinstance(start, np.ndarray) and start.size == 2:
        start = start.tolist()  # far quicker to unpack
    if not isinstance(start, _LISTS):
        return None
    is_batch = len(start) == 1
    try:
        x, y = start[0] if is_batch else start
        table = np.array(steps, float, order="C")
        count, entries = table.shape
    except (TypeError, ValueError, OverflowError):
        return None
    segments = count * samples
    is_plain = isinstance(x, float) and isinstance(y, float) and entries == 3
    if not (is_plain and 0 < segments <= _MOST_SEGMENTS):
        return None
    times = np.empty(1 + segments)
    states = np.empty((1 + segments, 2))
    row_rate, column_rate = rates
    run, routines = _code(tolerance)
    if not run(routines.taylor_steps, gains, x, y, table, learning, row_rate, column_rate, tolerance, times, states):
        return None
    return times, (states[:, None] if is_batch else states)
