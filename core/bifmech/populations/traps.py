"""Proof that a state is out of reach: a box around the start on whose every face the motion points inward.

Such a box is never left (Nagumo's condition). The slopes on a face are bounded by interval arithmetic, for each of the
sets of coefficients that the levers' bounds give. A box is (d, 2): each row's low and high edge.
"""

import math

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import in_place, inner
from bifmech.kernels.record import Record
from bifmech.populations.enclosures import Enclosure, empty_enclosure, enclose
from bifmech.populations.intervals import at, exactly, put
from bifmech.populations.tape_arrays import Tape, tape_of

_MOST_SWEEPS = 2000  # over all faces, before the attempt is given up
_MOST_WORK = 20_000_000  # the same for large models, in operations bounded
_OVERSHOOT = 2e-3  # of a face's last move, and of at least _LEAST_MOVE, so that the growth ends at a strict trap
_LEAST_MOVE = 1e-2
_STOCK_MOVE = 0.004  # of a stock's range
_SAME = 1e-6  # a target this near the box counts as within it
_SLICES = 8  # of a face along its widest side, where its bounds alone do not show that the motion points inward
_LOW = 0
_HIGH = 1


@inner
def _needed(tape: Tape, coefficients: Array, face: Array, row: int, side: int, found: Enclosure) -> float:
    """How far a part of a face must move outward; zero or less if the motion there points inward."""
    dimensions = len(face)
    enclose(tape, coefficients, face, found)
    for is_smooth in found.smooth:
        if not is_smooth:
            return np.inf
    outward = 1.0 if side == _HIGH else -1.0
    points_inward = outward * found.slopes[row, side] <= 0
    is_stock = dimensions + row >= len(tape.outputs)
    if is_stock:
        return 0.0 if points_inward else _STOCK_MOVE
    least_decay, most_decay = at(found.outputs, dimensions + row)
    if not least_decay > 0:  # with no noise, nothing holds a logit back
        return 0.0 if points_inward else np.inf
    # A logit moves towards its drive over its decay.
    drive = outward * found.outputs[row, side]
    return float(max(drive / least_decay, drive / most_decay) - outward * face[row, side])


@inner
def _face_move(
    tape: Tape, coefficients: Array, box: Array, row: int, side: int, face: Array, found: Enclosure
) -> float:
    widest = 0
    for other in range(len(box)):
        put(face, other, exactly(box[row, side]) if other == row else at(box, other))
        if face[other, _HIGH] - face[other, _LOW] > face[widest, _HIGH] - face[widest, _LOW]:
            widest = other
    if _needed(tape, coefficients, face, row, side, found) <= 0:
        return 0.0
    low, high = at(face, widest)
    width = (high - low) / _SLICES
    move = 0.0
    for part in range(_SLICES):
        end = high if part == _SLICES - 1 else low + (part + 1) * width  # rounding must leave no gap
        put(face, widest, (low + part * width, end))
        needed = _needed(tape, coefficients, face, row, side, found)
        if not needed <= move:
            move = needed if math.isfinite(needed) else np.inf
    return move


@in_place
def _grow(tape: Tape, coefficients: Array, box: Array, face: Array, found: Enclosure) -> bool:
    """Move out each face that the motion may cross, until one has no end; False if there was none. `face` is room."""
    free_shares = len(tape.outputs) - len(box)
    grown = False
    for row in range(len(box)):
        for side in (_LOW, _HIGH):
            outward = 1.0 if side == _HIGH else -1.0
            if row >= free_shares and outward * (box[row, side] - side) >= 0:
                continue  # a stock at its bound, which its domain declares that it never passes
            move = _face_move(tape, coefficients, box, row, side, face, found)
            if move > 0:
                box[row, side] += outward * (move + _OVERSHOOT * max(move, _LEAST_MOVE))
                if row >= free_shares:
                    box[row, side] = min(max(box[row, side], 0.0), 1.0)
                grown = True
            if move == np.inf:
                return True
    return grown


def is_trapped(record: Record, corners: Array, start: Array, target: Array) -> bool:
    """Whether a box is found that holds `start` (d,) but not `target` (d,), and that no `corners` (C, k) leave."""
    tape = tape_of(record)
    columns = [np.ascontiguousarray(column) for column in np.unique(corners, axis=1).T]
    rooms = [empty_enclosure(tape, column, record.dimensions) for column in columns]
    box = np.column_stack([start, start])
    work_of_a_sweep = len(columns) * 2 * record.dimensions * _SLICES * len(record.operations)
    for _ in range(min(_MOST_SWEEPS, _MOST_WORK // work_of_a_sweep + 1)):
        grown = False
        for column, room in zip(columns, rooms, strict=True):
            holds_target = (box[:, _LOW] - _SAME <= target) & (target <= box[:, _HIGH] + _SAME)
            if holds_target.all() or not np.isfinite(box).all():
                return False
            grown |= _grow(tape, column, box, np.empty_like(box), room)
        if not grown:
            return True
    return False
