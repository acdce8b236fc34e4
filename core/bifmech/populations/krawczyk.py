"""Kernels that find every rest point in a box by interval branch and prune, and prove that there are no more.

A box is narrowed by two maps that keep every rest point in it: `logit = drive / decay`, and Krawczyk's operator
(Krawczyk 1969; Neumaier 1990, chapter 5). If that gains little, it is halved. A box that has shrunk to a speck is
widened until the operator maps it into its own interior, which proves that it holds exactly one rest point (Rump 2010,
section 13). Widening lets the proof reach points on a plane of bisection, or on the edge of a stock's range.
"""

import math

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import compiled, inner
from bifmech.populations.enclosures import Enclosure, enclose
from bifmech.populations.halving import choose_cut, open_width
from bifmech.populations.intervals import (
    ONE,
    ZERO,
    Interval,
    add,
    at,
    dot,
    intersect,
    multiply,
    put,
    reciprocal,
    scale,
    subtract,
)
from bifmech.populations.tape_arrays import Tape

_WORTH_REPEATING = 0.7  # a box is narrowed again, not halved, if its sides shrank to this share on average
_LEAST_WIDENING = 1e-14  # relative; some tens of roundings
_WIDENINGS = 8  # Rump finds that a proof comes within a few or not at all
_MOST_FAILURES = 64  # so many specks without proof mean a fold or a continuum, where more work is wasted
_DEEPEST = 64  # halvings of one side, from any bound on a logit down to a speck


@inner
def _copy(source: Array, target: Array) -> None:
    """Both are (d, 2)."""
    for row in range(len(source)):
        put(target, row, at(source, row))


@inner
def _invert_middle(jacobian: Array, work: Array) -> bool:
    """Gauss-Jordan on the middle of `jacobian` (d, d, 2). The inverse is the right half of `work` (d, 2 d), if any."""
    size = len(jacobian)
    for row in range(size):
        for column in range(size):
            work[row, column] = (jacobian[row, column, 0] + jacobian[row, column, 1]) / 2
            work[row, size + column] = 1.0 if row == column else 0.0
            if not math.isfinite(work[row, column]):
                return False
    for step in range(size):
        best = step
        for row in range(step + 1, size):
            if abs(work[row, step]) > abs(work[best, step]):
                best = row
        pivot = work[best, step]
        for column in range(2 * size):
            entry = work[best, column] / pivot
            if not math.isfinite(entry):
                return False
            work[best, column] = work[step, column]
            work[step, column] = entry
        for row in range(size):
            if row != step:
                factor = work[row, step]
                for column in range(2 * size):
                    work[row, column] -= factor * work[step, column]
    return True


@inner
def _krawczyk(found: Enclosure, box: Array, work: Array, image: Array) -> bool:
    """Fill `image` (d, 2) with `c - Y f(c) + (I - Y J) (box - c)`, unless the middle of J has no inverse Y."""
    size = len(box)
    jacobian = found.jacobian
    if not _invert_middle(jacobian, work):
        return False
    for row in range(size):
        inverse_row = work[row, size:]
        step = ZERO
        for column in range(size):
            step = subtract(step, scale(inverse_row[column], at(found.centre_slopes, column)))
            residue = subtract(ONE if row == column else ZERO, dot(inverse_row, jacobian[:, column]))
            step = add(step, multiply(residue, subtract(at(box, column), at(found.centre, column))))
        put(image, row, add(at(found.centre, row), step))
    return True


@inner
def _narrow(found: Enclosure, box: Array, work: Array, image: Array) -> bool:
    """Shrink `box` (d, 2), over which `found` holds, around its rest points. False proves that it has none."""
    size = len(box)
    for row in range(size):
        if found.slopes[row, 0] > 0 or found.slopes[row, 1] < 0:
            return False
    for row in range(len(found.outputs) - size):
        decay = at(found.outputs, size + row)
        if decay[0] > 0 and not _cut_to(box, row, multiply(at(found.outputs, row), reciprocal(decay))):
            return False
    # The Jacobian holds between the old centre and all that is left of the box, which makes a smaller image.
    if _krawczyk(found, box, work, image):
        for row in range(size):
            if not _cut_to(box, row, at(image, row)):
                return False
    return True


@inner
def _cut_to(box: Array, row: int, bounds: Interval) -> bool:
    """Keep the part of a side of `box` (d, 2) that lies within `bounds`, and say whether there is any."""
    low, high = intersect(at(box, row), bounds)
    put(box, row, (low, high))
    return low <= high


@inner
def _prove(tape: Tape, coefficients: Array, found: Enclosure, box: Array, work: Array, image: Array) -> bool:
    """Widen `box` (d, 2) until it is proved to hold exactly one rest point, which then lies in `image` (d, 2)."""
    _copy(box, image)
    for _ in range(_WIDENINGS):
        for row in range(len(box)):
            low = min(box[row, 0], image[row, 0])
            high = max(box[row, 1], image[row, 1])
            margin = (high - low) / 2 + _LEAST_WIDENING * (1 + abs(low))
            put(box, row, (low - margin, high + margin))
        enclose(tape, coefficients, box, found)
        if not _krawczyk(found, box, work, image):
            return False
        if _is_inside(image, box):
            return True
    return False


@inner
def _is_inside(box: Array, outer: Array) -> bool:
    """Strictly; both are (d, 2)."""
    inside = True
    for row in range(len(box)):
        inside &= outer[row, 0] < box[row, 0] and box[row, 1] < outer[row, 1]
    return inside


@inner
def _meet(one: Array, other: Array) -> bool:
    """Both are (d, 2)."""
    meet = True
    for row in range(len(one)):
        meet &= one[row, 0] <= other[row, 1] and other[row, 0] <= one[row, 1]
    return meet


@compiled
def branch_and_prune(
    tape: Tape, coefficients: Array, regions: Array, budget: int, found: Enclosure, points: Array
) -> tuple[int, bool, int]:
    """Search `regions` (m, d, 2), looking at `budget` boxes at most. `points` (room, d, 2) gets a tight box around each
    proved rest point. Returns their number, whether it is proved that there is no other, and the budget that is left.
    """
    size = regions.shape[1]
    waiting = np.empty((len(regions) + _DEEPEST * size, size, 2))
    alone_in = np.empty((len(points), size, 2))  # for each point, a box that holds no other
    box = np.empty((size, 2))
    image = np.empty((size, 2))
    work = np.empty((size, 2 * size))
    widths = np.empty(size)
    scratch = np.empty((size, 2))
    depth = len(regions)
    for region in range(depth):
        _copy(regions[region], waiting[region])
    count = 0
    failures = 0
    while budget > 0 and 0 < depth < len(waiting) and count < len(points) and failures < _MOST_FAILURES:
        budget -= 1
        depth -= 1
        _copy(waiting[depth], box)
        for row in range(size):
            widths[row] = open_width(box, row)
        enclose(tape, coefficients, box, found)
        if not _narrow(found, box, work, image):
            continue

        open_sides = 0
        kept = 0.0
        for row in range(size):
            if open_width(box, row) > 0:
                open_sides += 1
                kept += open_width(box, row) / widths[row]

        if open_sides:
            _copy(box, waiting[depth])
            depth += 1
            if kept > _WORTH_REPEATING * open_sides:
                side, cut = choose_cut(tape.action_starts, found.jacobian, found.outputs[size:], box, image, scratch)
                _copy(box, waiting[depth])
                waiting[depth - 1, side, 0] = cut
                waiting[depth, side, 1] = cut
                depth += 1
        elif not _prove(tape, coefficients, found, box, work, image):
            failures += 1
        else:
            is_new = False  # widening may have reached a point outside
            for region in range(len(regions)):
                is_new |= _meet(image, regions[region])
            for known in range(count):
                if _meet(image, points[known]):
                    is_new = False
                    if not (_is_inside(image, alone_in[known]) or _is_inside(points[known], box)):
                        failures += 1  # the two may or may not be one point
            if is_new:
                _copy(image, points[count])
                _copy(box, alone_in[count])
                count += 1
    return count, depth == 0 and failures == 0, budget
