"""The one integrator: a Taylor method on SIMD lanes, which hands stiff stretches to an implicit step.

It solves any `Record`. The coefficients come in pieces, each constant or a polynomial in the piece's own time, which
runs from 0 to 1.
"""

import math
from functools import lru_cache

import numpy as np

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import compiled
from bifmech.kernels.lanes import WIDTH
from bifmech.kernels.machine_code import Routines, call, routines
from bifmech.kernels.record import Record
from bifmech.kernels.stiff import STIFF_FROM, stiff_steps
from bifmech.kernels.taylor import BURST, WorkRows

TOLERANCE = 1e-9
TERMS = 7  # of a coefficient that varies in time
MAX_STEPS = 20_000_000  # in one piece
_PURE = 1e4  # a logit whose share is exactly 0 or 1


@compiled
def _cross_piece(taylor_steps: int, slopes: int, work: Array, rows: WorkRows, actions: Array) -> bool:
    """Take every lane to the end of the piece in `work`; False if one cannot get there."""
    for _ in range(MAX_STEPS // BURST):
        call(taylor_steps, work)
        going = stiff = False
        for lane in range(WIDTH):
            left = 1 - work[rows.time, lane]
            if not left <= 0:
                if not work[rows.step, lane] > 0:  # a term has overflowed
                    return False
                going = True
                stiff |= left > STIFF_FROM * work[rows.step, lane]
        if not going:
            return True
        if stiff:
            stiff_steps(slopes, work, rows, actions)
    return False


@compiled
def _integrate(
    taylor_steps: int,
    slopes: int,
    rows: WorkRows,
    actions: Array,
    start: Array,
    field: Array,
    durations: Array,
    keep: Array,
    tolerance: float,
    out: Array,
) -> bool:
    """The arrays are as `integrate` describes them. A lane past the end of the batch stays idle."""
    dimensions, count = out.shape[1:]
    values = field.shape[1]
    work = np.zeros((rows.coefficients + values, WIDTH))
    free = np.empty((dimensions, WIDTH))
    for block in range(0, count, WIDTH):
        for lane in range(WIDTH):
            work[rows.tolerance, lane] = tolerance
            for row in range(dimensions):
                value = start[row, min(block + lane, start.shape[1] - 1)]
                # A pure share stays pure, so its equation is switched off.
                free[row, lane] = 0.0 if math.isinf(value) else 1.0
                work[rows.state + row, lane] = math.copysign(_PURE, value) if math.isinf(value) else value
        kept = 0
        for piece in range(len(field)):
            for lane in range(WIDTH):
                duration = durations[piece, min(block + lane, durations.shape[1] - 1)]
                work[rows.time, lane] = 0.0 if duration > 0 and block + lane < count else 1.0
                for row in range(dimensions):
                    work[rows.scale + row, lane] = duration * free[row, lane]
            if not block or len(field) > 1 or field.shape[2] > 1:  # otherwise they are there already
                for lane in range(WIDTH):
                    member = min(block + lane, field.shape[2] - 1)
                    for row in range(values):
                        work[rows.coefficients + row, lane] = field[piece, row, member]
            if not _cross_piece(taylor_steps, slopes, work, rows, actions):
                return False
            if keep[piece]:
                for lane in range(min(WIDTH, count - block)):
                    for row in range(dimensions):
                        value = work[rows.state + row, lane]
                        if not math.isfinite(value):
                            return False
                        out[kept, row, block + lane] = value if free[row, lane] else value * math.inf
                kept += 1
    return True


@compiled
def _integrate_flat(
    addresses: Array,
    actions: Array,
    start: Array,
    field: Array,
    durations: Array,
    keep: Array,
    tolerance: float,
    out: Array,
) -> bool:
    """Takes the two routines and the work array's rows in one array, which Python passes far faster than a tuple."""
    at = addresses[2:]
    rows = WorkRows(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8])
    return bool(_integrate(addresses[0], addresses[1], rows, actions, start, field, durations, keep, tolerance, out))


@lru_cache(maxsize=64)
def _prepared(record: Record, terms: int) -> tuple[Routines, Array, Array]:
    code = routines(record, terms)
    return code, np.array([code.taylor_steps, code.slopes, *WorkRows.of(record.dimensions)]), np.array(record.actions)


def integrate(
    record: Record,
    start: Array,
    field: Array,
    durations: Array,
    keep: Array | None = None,
    tolerance: float = TOLERANCE,
) -> Array:
    """States (kept pieces, d, n) at the end of each piece, or of those that `keep` marks.

    `start` is (d, n), `field` (pieces, coefficients, 1 or TERMS, n) and `durations` (pieces, n); any n may be 1.
    """
    pieces, coefficients, terms, members = field.shape
    if (len(start), coefficients) != (record.dimensions, record.coefficients) or len(durations) != pieces:
        raise ValueError(f"shapes {start.shape}, {field.shape} and {durations.shape} do not fit the record")
    _code, addresses, actions = _prepared(record, terms)  # holding the code keeps its addresses valid
    keep = np.ones(pieces, dtype=np.bool_) if keep is None else keep
    sizes = (start.shape[1], members, durations.shape[1])
    out = np.empty((np.count_nonzero(keep), record.dimensions, max(sizes) if min(sizes) else 0))
    by_row = field.reshape(pieces, coefficients * terms, members)
    arrays = (np.require(array, float, ("C", "W")) for array in (start, by_row, durations))
    if not _integrate_flat(addresses, actions, *arrays, keep, tolerance, out):
        raise InputError(
            f"the run is too long for how fast the state moves (the limits are {MAX_STEPS:,} steps, and about 1e25 for "
            "rate times duration), or it reaches a state where the equations have no value; shorten it, or scale the "
            "payoffs down"
        )
    return out
