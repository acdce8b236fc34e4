"""Where the regime of the equilibria changes along a path, compiled, as NumPy's calls would outlast solving for them.

A *regime* is three equilibria, or a unique one below, on or above the loop gain's peak.
"""

import math

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import in_place, inner
from bifmech.theory.equilibria import LOWER, SADDLE

_THREE = 2  # a unique equilibrium is -1, 0 or 1, by its side of the peak
_ON_PEAK = 1e-9  # a bend smaller than this is rounding, as all along the middle branch of a symmetric game


@inner
def _regime(shares: Array, gains: Array, ty: Array, point: int) -> int:
    if not math.isnan(shares[0, point, SADDLE]):
        return _THREE
    x = shares[0, point, LOWER]
    y = shares[1, point, LOWER]
    game = point if gains.shape[1] > 1 else 0
    # The loop gain is a constant times x (1 - x) y (1 - y), so this is the slope of its logarithm in the row's logit u.
    dv_du = (gains[2, game] + gains[3, game]) / ty[point] * x * (1 - x)
    bend = (1 - 2 * x) + (1 - 2 * y) * dv_du
    return 1 if bend > _ON_PEAK else -1 if bend < -_ON_PEAK else 0


@in_place
def find_changes(shares: Array, gains: Array, ty: Array, values: Array, most: int, cells: Array) -> int:
    """Put in `cells` (n, 2) each cell of `values` (rows, points) across which the regime changes. Count them.

    `shares` (2, n, 3) are the equilibria at those n values, under diagonal forms (4, 1 or n) and `ty` (n,). More than
    `most` changes in a row are rounding that flickers. Following each would multiply them, so only the first is kept.
    """
    rows, points = values.shape
    count = 0
    for row in range(rows):
        first = count
        before = _regime(shares, gains, ty, row * points)
        for point in range(1, points):
            regime = _regime(shares, gains, ty, row * points + point)
            if regime != before:
                cells[count, 0] = values[row, point - 1]
                cells[count, 1] = values[row, point]
                count += 1
            before = regime
        if count - first > most:
            count = first + 1
    return count
