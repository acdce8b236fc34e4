"""Kernels that choose where to cut a box in two. The choice decides how fast a proof is, never whether it is right."""

import math

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import inner
from bifmech.populations.intervals import at, middle, put

_SPECK = 1e-9  # a side's relative width: far above rounding, and below the gap between any points that can be parted
_LIVE = 3.0  # a logit moves the shares mostly while it is this near to its largest rival's


@inner
def open_width(box: Array, row: int) -> float:
    """The width of a side of `box` (d, 2), or zero once it is a speck."""
    low, high = at(box, row)
    return float(high - low) if high - low > _SPECK * (1 + min(abs(low), abs(high))) else 0.0


@inner
def _live_part(action_starts: Array, box: Array, live: Array) -> None:
    """Fill `live` (d, 2) with the part of each side of `box` (d, 2) over which the shares change most."""
    for row in range(len(box)):
        put(live, row, at(box, row))
    for population in range(len(action_starts) - 1):
        start = action_starts[population] - population
        end = action_starts[population + 1] - population - 1
        for row in range(start, end):
            rival_low = 0.0
            rival_high = 0.0
            for rival in range(start, end):
                if rival != row:
                    rival_low = max(rival_low, box[rival, 0])
                    rival_high = max(rival_high, box[rival, 1])
            low, high = at(box, row)
            live[row, 0] = max(low, min(rival_low, high) - _LIVE)
            live[row, 1] = min(high, max(rival_high, low) + _LIVE)


@inner
def choose_cut(
    action_starts: Array, jacobian: Array, decays: Array, box: Array, live: Array, scratch: Array
) -> tuple[int, float]:
    """The side with the largest part in the drives' spread (after Kearfott and Novoa 1990), and where to cut it.

    `jacobian` (d, d, 2) and `decays` (free shares, 2) hold over `box` (d, 2). `live` and `scratch` are (d, 2) of room.
    """
    size = len(box)
    _live_part(action_starts, box, live)
    smears = scratch[:, 0]
    scores = scratch[:, 1]
    widest = 0
    for column in range(size):
        scores[column] = 0.0
        if open_width(box, column) > open_width(box, widest):
            widest = column
    for row in range(size):
        decay = middle(at(decays, row)) if row < len(decays) else 0.0
        spread = decay  # a drive that moves its logit by far less than one gets little say
        for column in range(size):
            own = decay if row == column else 0.0
            steepest = max(abs(jacobian[row, column, 0] + own), abs(jacobian[row, column, 1] + own))
            smears[column] = steepest * open_width(live, column)
            spread += smears[column]
        if not math.isfinite(spread):
            return widest, middle(at(box, widest))
        if spread > 0:
            for column in range(size):
                scores[column] += smears[column] / spread
    best = widest
    for column in range(size):
        if scores[column] > scores[best]:
            best = column
    return best, middle(at(live, best))
