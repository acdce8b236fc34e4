"""One step of Newton's method towards a curve, compiled because a trace takes hundreds on small matrices."""

import math

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import compiled


@compiled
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
def newton_step(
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
