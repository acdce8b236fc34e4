"""Proof that a state of a 2x2 game is out of reach: a box around the start that no allowed conditions lead out of.

Each logit moves towards its *pull*, which is its population's gain over its temperature. That is linear in the other
share, so a box is a trap if it holds the pulls at its own edges.
"""

import math

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import compiled

_MOST_ROUNDS = 200_000
_OVERSHOOT = 1e-9  # growing a little too far ends the iteration at a box that is strictly a trap
_SAME = 1e-6  # a target this near the box counts as within it


@compiled
def box_closes(gains: Array, start: Array, target: Array) -> bool:
    """Grow a box from the logits `start` (2,) until it holds its own pulls (True), or `target` (False).

    `gains` (4, corners) has the diagonal form over the temperatures, at each corner of the allowed conditions.
    """
    low, high = np.empty(2), np.empty(2)
    for side in range(2):  # numba takes far longer to compile `copy`
        low[side] = high[side] = start[side]
    for _ in range(_MOST_ROUNDS):
        grown = False
        for side in range(2):
            for edge in (low[1 - side], high[1 - side]):
                other = 1 / (1 + math.exp(-edge))
                for corner in range(gains.shape[1]):
                    pull = gains[2 * side, corner] * other - gains[2 * side + 1, corner] * (1 - other)
                    if not low[side] <= pull <= high[side]:
                        low[side] = min(low[side], pull - _OVERSHOOT * abs(pull))
                        high[side] = max(high[side], pull + _OVERSHOOT * abs(pull))
                        grown = True
        holds_target = True
        for side in range(2):
            holds_target &= low[side] - _SAME <= target[side] <= high[side] + _SAME
        if holds_target or not grown:
            return not holds_target
    return False
