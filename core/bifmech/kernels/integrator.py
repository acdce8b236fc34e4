"""The one integrator: a Taylor method on SIMD lanes, which hands stiff stretches to an implicit step.

It solves any `Record`. The coefficients come in pieces, each constant or a polynomial in the piece's own time, which
runs from 0 to 1.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, plain
from bifmech.kernels.compiling import compiled, inlined, inner
from bifmech.kernels.lanes import WIDTH
from bifmech.kernels.machine_code import Routines, call, routines
from bifmech.kernels.record import Record
from bifmech.kernels.stiff import STIFF_FROM, STIFF_STEPS, call_stiff
from bifmech.kernels.taylor import BURST, TERMS, work_rows

TOLERANCE = 1e-9
_ORDER = 12  # of the series; the best order grows with the digits that are asked for
_LOOSE = 1e-7  # from this tolerance on,
_LOOSE_ORDER = 8  # this one is faster
MAX_STEPS = 20_000_000  # in one piece
_PURE = 1e4  # a logit whose share is exactly 0 or 1

# How a kernel ends.
DONE = 0
_FAILED = 1
_NEEDS_STIFF = 2  # the stiff steps are needed, and their address is still 0


class Cuts(NamedTuple):
    """How segments are cut into pieces, where some coefficients vary within them.

    `segment` (pieces,) has each piece's own, and `keep` (pieces,) marks those whose end is wanted. `terms` (pieces,
    rows, n) has the TERMS terms of each coefficient that `varies`, in turn.
    """

    segment: Array
    keep: Array
    terms: Array
    varies: tuple[bool, ...]


# Nothing varies, each segment has as many pieces, and all are wanted.
EVENLY = Cuts(segment=np.empty(0, np.intp), keep=np.empty(0, np.bool_), terms=np.empty((0, 0, 1)), varies=())


@inlined
def _load(values: Array, block: int, work: Array, row: int) -> None:
    """Fill a row of `work` with a block of `values` (n,). The last value fills any lanes that are left."""
    if block + WIDTH <= len(values):
        own = values[block:]
        for lane in range(WIDTH):
            work[row, lane] = own[lane]
    else:
        for lane in range(WIDTH):
            work[row, lane] = values[min(block + lane, len(values) - 1)]


@inner
def _cross_piece(taylor_steps: int, slopes: int, stiff_steps: int, work: Array, dimensions: int, actions: Array) -> int:
    """Take every lane to the end of the piece in `work`. The first three arguments are addresses."""
    rows = work_rows(dimensions)
    for _ in range(MAX_STEPS // BURST):
        call(taylor_steps, work)
        going = stiff = False
        for lane in range(WIDTH):
            left = 1 - work[rows.time, lane]
            if not left <= 0:
                if not work[rows.step, lane] > 0:  # a term has overflowed
                    return _FAILED
                going = True
                stiff |= left > STIFF_FROM * work[rows.step, lane]
        if not going:
            return DONE
        if stiff:
            if not stiff_steps:
                return _NEEDS_STIFF
            call_stiff(stiff_steps, slopes, work, dimensions, actions)
    return _FAILED


@compiled
def integrate_in_kernel(
    taylor_steps: int,
    slopes: int,
    stiff_steps: int,
    actions: Array,
    start: Array,
    field: Array,
    durations: Array,
    segment_of: Array,
    keep: Array,
    terms: Array,
    tolerance: float,
    out: Array,
) -> int:
    """The arrays are as `integrate` and `Cuts` describe them. A lane past the end of the batch stays idle.

    The first three arguments are addresses. With 0 for the second and third, a stiff run is given up.
    """
    _, dimensions, count = out.shape
    rows = work_rows(dimensions)
    first_steady = rows.coefficients + terms.shape[1]
    work = np.zeros((first_steady + len(field), WIDTH))
    free = np.empty((dimensions, WIDTH))
    loaded = -1  # the segment whose steady coefficients are in `work`
    for block in range(0, count, WIDTH):
        if field.shape[2] > 1:
            loaded = -1
        for lane in range(WIDTH):
            work[rows.tolerance, lane] = tolerance
            for row in range(dimensions):
                value = start[row, min(block + lane, start.shape[1] - 1)]
                # A pure share stays pure, so its equation is switched off.
                free[row, lane] = 0.0 if math.isinf(value) else 1.0
                work[rows.state + row, lane] = math.copysign(_PURE, value) if math.isinf(value) else value
        kept = 0
        for piece in range(len(durations)):
            for lane in range(WIDTH):
                duration = durations[piece, min(block + lane, durations.shape[1] - 1)]
                work[rows.time, lane] = 0.0 if duration > 0 and block + lane < count else 1.0
                for row in range(dimensions):
                    work[rows.scale + row, lane] = duration * free[row, lane]
            for row in range(terms.shape[1]):
                _load(terms[piece, row], block, work, rows.coefficients + row)
            segment = segment_of[piece] if len(segment_of) else piece * field.shape[1] // len(durations)
            if segment != loaded:
                loaded = segment
                for row in range(len(field)):
                    _load(field[row, segment], block, work, first_steady + row)
            outcome = _cross_piece(taylor_steps, slopes, stiff_steps, work, dimensions, actions)
            if outcome != DONE:
                return outcome
            if not len(keep) or keep[piece]:
                for lane in range(min(WIDTH, count - block)):
                    for row in range(dimensions):
                        value = work[rows.state + row, lane]
                        if not math.isfinite(value):
                            return _FAILED
                        out[kept, row, block + lane] = value if free[row, lane] else value * math.inf
                kept += 1
    return DONE


@lru_cache(maxsize=64)
def prepared(record: Record, varies: tuple[bool, ...], tolerance: float) -> tuple[Routines, Array]:
    """What `integrate_in_kernel` needs of a record: its code, whose addresses last while it is held, and `actions`."""
    order = _ORDER if tolerance < _LOOSE else _LOOSE_ORDER
    return routines(record, varies, order), np.array(record.actions, dtype=np.intp)


def _fits(record: Record, start: Array, field: Array, pieces: int, cuts: Cuts) -> bool:
    steady, segments, _ = field.shape
    varying = sum(cuts.varies)
    if len(start) != record.dimensions or steady + varying != record.coefficients:
        return False
    if cuts is not EVENLY:
        return len(cuts.segment) == pieces and cuts.terms.shape[1] == TERMS * varying
    return pieces % segments == 0 if segments else pieces == 0


def integrate(
    record: Record, start: Array, field: Array, durations: Array, tolerance: float = TOLERANCE, cuts: Cuts = EVENLY
) -> Array:
    """States (pieces, d, n) at the end of each piece that is wanted.

    `start` is (d, n), and `durations` (pieces, n). `field` (coefficients, segments, n) has the coefficients that are
    steady within a segment, and `cuts` has any others. Any n may be 1.
    """
    if not _fits(record, start, field, len(durations), cuts):  # kernels do not check their indices
        raise ValueError(f"shapes {start.shape}, {field.shape} and {durations.shape} do not fit the record")
    code, actions = prepared(record, cuts.varies, tolerance)
    kept = len(durations) if cuts is EVENLY else np.count_nonzero(cuts.keep)
    sizes = (start.shape[1], field.shape[2], durations.shape[1], cuts.terms.shape[2])
    out = np.empty((kept, record.dimensions, 0 if 0 in sizes else max(sizes)))
    run = (plain(start), plain(field), plain(durations), cuts.segment, cuts.keep, cuts.terms, tolerance, out)
    outcome = integrate_in_kernel(code.taylor_steps, code.slopes, STIFF_STEPS.address or 0, actions, *run)
    if outcome == _NEEDS_STIFF:  # once in a process, and many never need them
        STIFF_STEPS.compile()
        outcome = integrate_in_kernel(code.taylor_steps, code.slopes, STIFF_STEPS.address, actions, *run)
    if outcome == _FAILED:
        raise InputError(
            f"the run is too long for how fast the state moves (the limits are {MAX_STEPS:,} steps, and about 1e25 for "
            "rate times duration), or it reaches a state where the equations have no value; shorten it, or scale the "
            "payoffs down"
        )
    return out
