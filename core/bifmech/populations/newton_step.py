"""Newton's method towards a curve, and steps along one, compiled because a trace takes hundreds on small matrices."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numba.extending import register_jitable

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import compiled, in_place, inner

_System = TypeVar("_System")

TOLERANCE = 1e-7  # Newton's last move, in units of the scales; the error that it leaves is about its square
_ITERATIONS = 8  # a guess that needs more is too poor to trust
_CONTRACTION = 0.5  # each move must be at most this share of the one before, or it may end on another curve


@inner
def _eliminate(system: Array) -> float:
    """Solve [matrix | right sides] (n, n + k) in place, with partial pivoting. Gives the determinant's sign.

    The pivots are left on the diagonal.
    """
    size, width = system.shape
    sign = 1.0
    for column in range(size):
        best = column
        for row in range(column + 1, size):
            if abs(system[row, column]) > abs(system[best, column]):
                best = row
        if best != column:
            sign = -sign
            for entry in range(column, width):
                system[best, entry], system[column, entry] = system[column, entry], system[best, entry]
        if system[column, column] < 0:
            sign = -sign
        pivot_row = system[column, column + 1 :]
        for row in range(column + 1, size):
            factor = system[row, column] / system[column, column]
            if factor != 0:
                target = system[row, column + 1 :]
                for entry in range(len(target)):
                    target[entry] -= factor * pivot_row[entry]
    for side in range(size, width):
        for row in range(size - 1, -1, -1):
            rest = system[row, side]
            for column in range(row + 1, size):
                rest -= system[row, column] * system[column, side]
            system[row, side] = rest / system[row, row]
    return sign


@compiled
def _newton_step(
    residual: Array, jacobian: Array, heading: Array, scales: Array, place: Array, tangent: Array
) -> tuple[float, float, float]:
    """Move `place` towards the curve at right angles to `heading`, and fill in the curve's unit `tangent`.

    `residual` is (n,), `jacobian` (n, n + 1) and the rest (n + 1,). Lengths and angles are in units of `scales`. Gives
    the length of the move, which is NaN or infinite at a singular point, and the sign and the log size of
    det [jacobian; tangent].
    """
    size = len(place)
    last = size - 1
    for_move = size
    for_tangent = size + 1
    system = np.zeros((size, size + 2))
    for row in range(last):
        for column in range(size):
            system[row, column] = jacobian[row, column] * scales[column]
        system[row, for_move] = -residual[row]
    for column in range(size):
        system[last, column] = heading[column] / scales[column]
    system[last, for_tangent] = 1.0
    orientation = _eliminate(system)

    move_squared = 0.0
    tangent_squared = 0.0
    log_determinant = 0.0
    for row in range(size):
        move_squared += system[row, for_move] * system[row, for_move]
        tangent_squared += system[row, for_tangent] * system[row, for_tangent]
        log_determinant += math.log(abs(system[row, row]) / scales[row])
    # The last row was the heading. These make it the tangent, as a share of the parameter's scale.
    log_determinant += math.log(math.sqrt(tangent_squared) * scales[last])
    for row in range(size):
        place[row] += system[row, for_move] * scales[row]
        tangent[row] = system[row, for_tangent] * scales[row] / math.sqrt(tangent_squared)
    return math.sqrt(move_squared), orientation, log_determinant


@register_jitable(error_model="numpy")  # type: ignore[untyped-decorator]
def converge(
    fill: Callable[[_System, Array, Array, Array], None],
    system: _System,
    heading: Array,
    scales: Array,
    reach: float,
    place: Array,
    tangent: Array,
    jacobian: Array,
) -> tuple[bool, float, float]:
    """Take `place` to the curve whose equations `fill(system, place, residual, jacobian)` gives; see `_newton_step`.

    Gives whether it arrived, with a first move no longer than `reach` and moves that shrank quickly; and then the sign
    and log size of the determinant. It runs as Python, or within a kernel if `fill` is compiled too.
    """
    residual = np.empty(len(jacobian))
    allowed = reach + TOLERANCE
    for _ in range(_ITERATIONS):
        fill(system, place, residual, jacobian)
        move, orientation, log_determinant = _newton_step(residual, jacobian, heading, scales, place, tangent)
        if not move <= allowed:
            break
        if move < TOLERANCE:
            return True, orientation, log_determinant
        allowed = _CONTRACTION * move + TOLERANCE
    return False, 0.0, 0.0


@in_place
def angle(earlier: Array, later: Array, scales: Array) -> float:
    """Between two directions in units of `scales`, in which the later one has length one."""
    product = squared = 0.0
    for row in range(len(scales)):
        part = earlier[row] / scales[row]
        product += part * later[row] / scales[row]
        squared += part * part
    return math.acos(max(min(product / math.sqrt(squared), 1.0), -1.0))


@in_place
def step_along(place: Array, tangent: Array, scales: Array, length: float, longest: float, ahead: Array) -> float:
    """Fill in the place `ahead` by `length`, or less if an unknown would move over `longest`. Gives that length."""
    for row in range(len(place)):
        length = min(length, longest * scales[row] / abs(tangent[row]))
    for row in range(len(place)):
        ahead[row] = place[row] + length * tangent[row]
    return length
