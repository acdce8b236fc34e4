"""Steps for stiff stretches: the linearly implicit Euler method, extrapolated.

See Hairer and Wanner, Solving Ordinary Differential Equations II, section IV.9. A step is made in 2, 3, ..., 7 equal
parts, each solving `(I - h J) change = h slope`, and the six results are extrapolated to parts of no length.
"""

import math
from collections.abc import Callable, Sequence

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import by_address, inner
from bifmech.kernels.lanes import WIDTH
from bifmech.kernels.machine_code import call
from bifmech.kernels.taylor import SATURATED, WorkRows, work_rows

STIFF_FROM = 200  # Taylor steps still to go, from which these steps are tried
_LEVELS = 6
_FIRST_STEP = 8  # times the Taylor step
_WORTH_IT = 4  # times the Taylor step; a shorter step is left to the Taylor method
_SHRINK = 0.3  # after a step that is unsafe, whatever its error
_ROUNDING = 1e-13  # of the terms of a slope
_SQUARINGS = 60
_SLOWEST_GROWTH = 1e-12  # of the fastest rate; slower growth is lost in rounding


@inner
def _total(values: Array) -> float:
    """Far quicker to compile than numba's `sum`."""
    total = 0.0
    for value in values:
        total += value
    return total


@inner
def _invert_shifted(jacobian: Array, shift: float, matrix: Array, inverse: Array) -> None:
    """The inverse of `shift I - jacobian`, by Gauss-Jordan elimination with row pivoting in `matrix` (d, d)."""
    size = len(matrix)
    for row in range(size):
        for column in range(size):
            matrix[row, column] = shift * (row == column) - jacobian[row, column]
            inverse[row, column] = row == column
    for done in range(size):
        pivot = done
        for row in range(done + 1, size):
            if abs(matrix[row, done]) > abs(matrix[pivot, done]):
                pivot = row
        scale = 1 / matrix[pivot, done]
        for column in range(size):
            matrix[pivot, column], matrix[done, column] = matrix[done, column], scale * matrix[pivot, column]
            inverse[pivot, column], inverse[done, column] = inverse[done, column], scale * inverse[pivot, column]
        for row in range(size):
            factor = matrix[row, done] if row != done else 0.0
            for column in range(size):
                matrix[row, column] -= factor * matrix[done, column]
                inverse[row, column] -= factor * inverse[done, column]


@inner
def _outgrows(jacobian: Array, rate: float, scratch: Array, power: Array) -> bool:
    """Whether some disturbance grows faster than `rate`. An implicit step of 1 / rate would damp it instead."""
    size = len(jacobian)
    fastest, bound = 0.0, -math.inf
    for row in range(size):
        spread = 0.0
        for column in range(size):
            spread += abs(jacobian[row, column])
        fastest = max(fastest, spread)
        bound = max(bound, spread - abs(jacobian[row, row]) + jacobian[row, row])
    if bound < rate:  # Gershgorin's discs settle it
        return False
    # Cayley's transform maps slower growth into the unit disc, so its powers die out exactly if there is none faster.
    _invert_shifted(jacobian, max(rate, _SLOWEST_GROWTH * fastest) + 2 * fastest, scratch, power)
    for row in range(size):
        for column in range(size):
            power[row, column] = 4 * fastest * power[row, column] - (row == column)
    for _ in range(_SQUARINGS):
        norm = 0.0
        for row in range(size):
            for column in range(size):
                entry = 0.0
                for middle in range(size):
                    entry += power[row, middle] * power[middle, column]
                scratch[row, column] = entry
                norm += abs(entry)
        if not 1 <= norm < 1e30:
            return not norm < 1
        power, scratch = scratch, power
    return True


@inner
def _leaps(before: Array, after: Array, actions: Array) -> bool:
    """Whether a logit moved against its population's leader by more than 1, other than while it is saturated."""
    first = 0
    for count in actions:
        leader_before = leader_after = 0.0  # the last action's
        for row in range(first, first + count - 1):
            if before[row] > leader_before:
                leader_before, leader_after = before[row], after[row]
        for row in range(first, first + count):
            is_last = row == first + count - 1
            gap_before = leader_before - (0.0 if is_last else before[row])
            gap_after = leader_after - (0.0 if is_last else after[row])
            if not abs(gap_after - gap_before) <= max(gap_before - SATURATED, 1.0):
                return True
        first += count - 1
    return False


@inner
def _jacobians(slopes: int, work: Array, rows: WorkRows, jacobian: Array) -> None:
    """`jacobian` (WIDTH, d, d) at each lane's state and time."""
    size = jacobian.shape[1]
    for column in range(size):
        for row in range(size):
            for lane in range(WIDTH):
                work[rows.direction + row, lane] = row == column
        call(slopes, work)
        for row in range(size):
            for lane in range(WIDTH):
                jacobian[lane, row, column] = work[rows.change + row, lane]


@inner
def _extrapolate(
    slopes: int,
    work: Array,
    rows: WorkRows,
    start: Array,
    time: Array,
    step: Array,
    jacobian: Array,
    results: Array,
    scratch: Array,
    inverse: Array,
) -> None:
    """One step of each lane from `start` (WIDTH, d). `results` (levels, WIDTH, d) ends up with the best first.

    `scratch` (d, d) and `inverse` (WIDTH, d, d) are room to work in.
    """
    size = start.shape[1]
    for level in range(_LEVELS):
        parts = level + 2
        for lane in range(WIDTH):
            if step[lane]:
                _invert_shifted(jacobian[lane], parts / step[lane], scratch, inverse[lane])
            for row in range(size):
                work[rows.state + row, lane] = start[lane, row]
        for part in range(parts):
            for lane in range(WIDTH):
                work[rows.time, lane] = time[lane] + (part + 1) * step[lane] / parts
            call(slopes, work)
            for lane in range(WIDTH):
                for row in range(size if step[lane] else 0):
                    for column in range(size):
                        work[rows.state + row, lane] += inverse[lane, row, column] * work[rows.slope + column, lane]
        for lane in range(WIDTH):
            for row in range(size):
                results[level, lane, row] = work[rows.state + row, lane]
                for lower in range(level - 1, -1, -1):  # Aitken and Neville's scheme
                    better = results[lower + 1, lane, row]
                    results[lower, lane, row] = better + (better - results[lower, lane, row]) * (lower + 2) / (
                        level - lower
                    )


@inner
def _error(start: Array, best: Array, second: Array, jacobian: Array, step: float, tolerance: float) -> float:
    """One lane's error, as a multiple of what is allowed."""
    error = 0.0
    for row in range(len(start)):
        # Over a long step the rounding of the slope adds up, and no shorter step would remove it.
        terms = 0.0
        for column in range(len(start)):
            terms += abs(jacobian[row, column]) * max(abs(start[column]), 4.0)
        noise = _ROUNDING * terms / (1 / step + abs(jacobian[row, row]))
        error = max(error, abs(best[row] - second[row]) / (tolerance * max(0.1 * abs(start[row]), 1.0) + noise))
    return error


def _stiff_steps(slopes: int, work_at: int, size: int, actions_at: int, populations: int) -> None:
    """Advance each lane that is far from the end of its piece, for as long as these steps outrun the Taylor steps.

    `work_at` points to the work array, and `actions_at` to each population's number of actions.
    """
    rows = work_rows(size)
    work = numba.carray(work_at, (rows.coefficients, WIDTH))  # only `slopes` reads the rows after these
    actions = numba.carray(actions_at, populations)
    state, time, step = np.empty((WIDTH, size)), np.empty(WIDTH), np.empty(WIDTH)
    inverse = np.empty((WIDTH, size, size))
    at_start, at_end = np.empty((WIDTH, size, size)), np.empty((WIDTH, size, size))
    results, scratch, power = np.empty((_LEVELS, WIDTH, size)), np.empty((size, size)), np.empty((size, size))
    for lane in range(WIDTH):
        for row in range(size):
            state[lane, row] = work[rows.state + row, lane]
        time[lane] = work[rows.time, lane]
        is_far = 1 - time[lane] > STIFF_FROM * work[rows.step, lane]
        step[lane] = _FIRST_STEP * work[rows.step, lane] if is_far else 0.0
    while _total(step):
        _jacobians(slopes, work, rows, at_start)
        _extrapolate(slopes, work, rows, state, time, step, at_start, results, scratch, inverse)
        _jacobians(slopes, work, rows, at_end)
        for lane in range(WIDTH):
            if step[lane]:
                best = results[0, lane]
                error = _error(
                    state[lane], best, results[1, lane], at_start[lane], step[lane], work[rows.tolerance, lane]
                )
                # A step that outlasts a saddle's escape time would glue the state to it. One may appear on the way.
                glues = _outgrows(at_start[lane], 1 / step[lane], scratch, power)
                glues = glues or _outgrows(at_end[lane], 1 / step[lane], scratch, power)
                if glues or not math.isfinite(error + _total(best)) or _leaps(state[lane], best, actions):
                    step[lane] *= _SHRINK
                else:
                    if error <= 1:
                        for row in range(size):
                            state[lane, row] = best[row]
                        time[lane] += step[lane]
                    step[lane] *= min(5.0, max(0.2, 0.8 * error ** (-1 / _LEVELS)))
                worth_it = step[lane] > _WORTH_IT * work[rows.step, lane] and time[lane] + step[lane] > time[lane]
                step[lane] = min(step[lane], 1 - time[lane]) if worth_it and time[lane] < 1 else 0.0
            work[rows.time, lane] = time[lane]
            for row in range(size):
                work[rows.state + row, lane] = state[lane, row]


_SIGNATURE = types.void(types.intp, types.CPointer(types.float64), types.intp, types.CPointer(types.intp), types.intp)
STIFF_STEPS = by_address(_stiff_steps, _SIGNATURE)


def _typed_call(
    _: Context, address: types.Type, slopes: types.Type, work: types.Array, size: types.Type, actions: types.Array
) -> tuple[Signature, Callable[..., ir.Value]]:
    """In compiled code, `call_stiff(address, slopes, work, size, actions)` runs STIFF_STEPS, given its address."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Sequence[ir.Value]) -> ir.Value:
        at, slopes_at, work_value, dimensions, actions_value = given
        work_array = context.make_array(work)(context, builder, work_value)
        actions_array = context.make_array(actions)(context, builder, actions_value)
        arguments = [slopes_at, work_array.data, dimensions, actions_array.data, actions_array.nitems]
        routine = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(at, routine.as_pointer()), arguments)
        return context.get_dummy_value()

    return types.void(address, slopes, work, size, actions), generate


call_stiff = intrinsic(_typed_call)
