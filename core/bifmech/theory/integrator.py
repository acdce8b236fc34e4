"""The one integrator: a Taylor method on SIMD lanes, which hands stiff stretches to an implicit step.

It solves `u' = p y + q - r u` and `v' = P x + Q - R v`, where x and y are the sigmoids of u and v. The six
coefficients come in pieces, each constant or a polynomial in the piece's own time, which runs from 0 to 1.
"""

import math
from functools import partial

import numpy as np

from bifmech.errors import InputError
from bifmech.theory.arrays import Array
from bifmech.theory.compiling import compiled
from bifmech.theory.lanes import (
    WIDTH,
    Lanes,
    Rows,
    both_shares,
    least,
    most,
    on_lanes,
    polynomial,
    repeat,
    rough_root,
)

TOLERANCE = 1e-9
TERMS = 7  # of a coefficient that varies in time
MAX_STEPS = 20_000_000  # in one piece
_MAX_SPAN = 1e20  # rate times duration; the highest Taylor term overflows not far beyond
_ORDER = 12
_BURST = 48  # Taylor steps between checks for stiffness
_PURE = 1e4  # a logit whose sigmoid is exactly 0 or 1
_U, _V, _TIME, _STEP, _TOLERANCE, _FIELD = range(6)  # rows of the work array


def _product(left: list[Lanes], right: list[Lanes], k: int) -> Lanes:
    """Term k of the product of two series. The newest terms come last, as they are the last to be ready."""
    terms = [left[j] * right[k - j] for j in range(min(k + 1, len(left)))]
    terms = terms[1:] + terms[:1]
    return sum(terms[1:], terms[0])


def _recentred(coefficients: list[Lanes], time: Lanes) -> list[Lanes]:
    shifted = list(coefficients)
    for done in range(len(shifted) - 1):
        for j in reversed(range(done, len(shifted) - 1)):
            shifted[j] = shifted[j] + time * shifted[j + 1]
    return shifted


class _Series:
    """Taylor terms of one population's logit and share, linked by `x' = x (1 - x) u'`."""

    def __init__(self, start: Lanes) -> None:
        share, other = both_shares(start)
        self.logit, self.share, self.spread, self.skew = [start], [share], [share * other], other - share
        self.slope: list[Lanes] = []

    def extend(self, slope: Lanes) -> None:
        self.slope.append(slope)
        k, share = len(self.slope), self.share
        self.logit.append(slope * (1 / k))
        share.append(_product(self.spread, self.slope, k - 1) * (1 / k))
        spread = self.skew * share[k]
        if cross := [share[j] * share[k - j] for j in range(1, (k + 1) // 2)]:
            spread = spread - 2.0 * sum(cross[1:], cross[0])
        self.spread.append(spread if k % 2 else spread - share[k // 2] * share[k // 2])

    def overshoot(self, step: Lanes) -> Lanes:
        """How many times too far the step moves the logit: a saturated share hides the rise ahead from its series."""
        motion: Lanes = step * polynomial([abs(term) for term in self.logit[1:4]], step)
        return motion / most(abs(self.logit[0]) - 30.0, 8.0)


def _taylor_steps(terms: int, work: Rows) -> None:
    def step(u: Lanes, v: Lanes, time: Lanes, _: Lanes) -> tuple[Lanes, ...]:
        field = [_recentred([work[_FIELD + c * terms + j] for j in range(terms)], time) for c in range(6)]
        row, column = _Series(u), _Series(v)
        for k in range(_ORDER):
            for own, other, (p, q, r) in ((row, column, field[:3]), (column, row, field[3:])):
                slope = _product(p, other.share, k) - _product(r, own.logit, k)
                own.extend(slope + q[k] if k < terms else slope)
        allowed = [work[_TOLERANCE] * most(0.1 * abs(start), 1.0) for start in (u, v)]
        size = 1.0 - time
        for k in (_ORDER - 1, _ORDER):
            # The last term may vanish by symmetry, so the one before it has a say too.
            weight = 1.0 if k == _ORDER else 0.1
            excess = most(abs(row.logit[k]) * allowed[1], abs(column.logit[k]) * allowed[0]) * weight + 1e-300
            size = least(size, rough_root(allowed[0] * allowed[1] / excess, k))
        size = size / most(most(row.overshoot(size), column.overshoot(size)), 1.0)
        later = time + size
        return later < 1.0, polynomial(row.logit, size), polynomial(column.logit, size), later, size

    state = [work[row] for row in (_U, _V, _TIME, _STEP)]
    work[_U], work[_V], work[_TIME], work[_STEP] = repeat(step, work[_TIME] < 1.0, state, _BURST)


_constant_steps = on_lanes(partial(_taylor_steps, 1))
_varying_steps = on_lanes(partial(_taylor_steps, TERMS))


@compiled
def _stiff_steps(work: Array, lane: int, terms: int, scratch: Array) -> None:
    """Extrapolated linearly implicit Euler steps on one lane, for as long as they outrun the Taylor steps."""
    u, v, time = work[_U, lane], work[_V, lane], work[_TIME, lane]
    field, us, vs = scratch[0], scratch[1], scratch[2]
    du_dv = dv_du = decay_u = decay_v = 0.0
    size = 8 * work[_STEP, lane]
    while time < 1 and size > 4 * work[_STEP, lane] and time + size > time:
        size = min(size, 1 - time)
        for level in range(6):
            a, b, h = u, v, size / (level + 2)
            for part in range(level + 2):
                for c in range(6):
                    field[c] = 0.0
                    for j in range(terms - 1, -1, -1):
                        field[c] = field[c] * (time + (part + 1) * h) + work[_FIELD + c * terms + j, lane]
                x, y = 1 / (1 + math.exp(-a)), 1 / (1 + math.exp(-b))
                if level + part == 0:
                    du_dv, dv_du, decay_u, decay_v = field[0] * y * (1 - y), field[3] * x * (1 - x), field[2], field[5]
                du, dv = h * (field[0] * y + field[1] - field[2] * a), h * (field[3] * x + field[4] - field[5] * b)
                determinant = (1 + h * decay_u) * (1 + h * decay_v) - h * h * du_dv * dv_du
                a += ((1 + h * decay_v) * du + h * du_dv * dv) / determinant
                b += ((1 + h * decay_u) * dv + h * dv_du * du) / determinant
            us[level], vs[level] = a, b
            for j in range(level - 1, -1, -1):
                us[j] = us[j + 1] + (us[j + 1] - us[j]) * (j + 2) / (level - j)
                vs[j] = vs[j + 1] + (vs[j + 1] - vs[j]) * (j + 2) / (level - j)
        # Over a long step the rounding of the slope adds up, and no shorter step would remove it.
        noise_u = 1e-13 * (abs(field[0]) + abs(field[1])) / (1 / size + decay_u)
        noise_v = 1e-13 * (abs(field[3]) + abs(field[4])) / (1 / size + decay_v)
        error = max(
            abs(us[0] - us[1]) / (work[_TOLERANCE, lane] * max(0.1 * abs(u), 1.0) + noise_u),
            abs(vs[0] - vs[1]) / (work[_TOLERANCE, lane] * max(0.1 * abs(v), 1.0) + noise_v),
        )
        leaps = abs(us[0] - u) > max(abs(u) - 30, 1.0) or abs(vs[0] - v) > max(abs(v) - 30, 1.0)
        # An implicit step longer than a saddle's escape time would glue the state to the saddle.
        # The saddle may appear during the step, so both of its ends are looked at.
        coupling_at_end = field[0] * y * (1 - y) * field[3] * x * (1 - x)
        glues_at_start = (1 / size + decay_u) * (1 / size + decay_v) < du_dv * dv_du
        glues = glues_at_start or (1 / size + field[2]) * (1 / size + field[5]) < coupling_at_end
        if leaps or glues or math.isnan(error):
            size *= 0.3
            continue
        if error <= 1:
            u, v, time = us[0], vs[0], time + size
        size *= min(5.0, max(0.2, 0.8 * error ** (-1 / 6)))
    work[_U, lane], work[_V, lane], work[_TIME, lane] = u, v, time


@compiled
def _integrate(start: Array, field: Array, durations: Array, keep: Array, tolerance: float, out: Array) -> bool:
    count, terms = out.shape[2], field.shape[2]
    work, scratch = np.empty((_FIELD + 6 * terms, WIDTH)), np.empty((3, 6))
    free = np.empty((2, WIDTH))
    for block in range(0, count, WIDTH):
        for lane in range(WIDTH):
            work[_TOLERANCE, lane] = tolerance
            for side in range(2):
                value = start[side, min(block + lane, start.shape[1] - 1)]
                # A pure share stays pure, so its equation is switched off.
                free[side, lane] = 0.0 if math.isinf(value) else 1.0
                work[side, lane] = math.copysign(_PURE, value) if math.isinf(value) else value
        kept = 0
        for piece in range(len(field)):
            largest = 0.0
            for lane in range(WIDTH):
                duration = durations[piece, min(block + lane, durations.shape[1] - 1)]
                member = min(block + lane, field.shape[3] - 1)
                work[_TIME, lane] = 0.0 if duration > 0 else 1.0
                for c in range(6):
                    scale = duration * free[c // 3, lane]
                    for j in range(terms):
                        work[_FIELD + c * terms + j, lane] = scale * field[piece, c, j, member]
                    largest += abs(work[_FIELD + c * terms, lane])
            if not largest < _MAX_SPAN:
                return False
            steps, going = 0, True
            while going:
                if terms == 1:
                    _constant_steps(work)
                else:
                    _varying_steps(work)
                going = False
                for lane in range(WIDTH):
                    if work[_TIME, lane] < 1:
                        going = True
                        if 1 - work[_TIME, lane] > 200 * work[_STEP, lane]:
                            _stiff_steps(work, lane, terms, scratch)
                steps += _BURST
                if steps > MAX_STEPS:
                    return False
            if keep[piece]:
                for lane in range(min(WIDTH, count - block)):
                    for side in range(2):
                        out[kept, side, block + lane] = work[side, lane] * (1.0 if free[side, lane] else np.inf)
                kept += 1
    return True


def integrate(
    start: Array, field: Array, durations: Array, keep: Array | None = None, tolerance: float = TOLERANCE
) -> Array:
    """Logits (kept pieces, 2, n) at the end of each piece, or of those that `keep` marks.

    `start` is (2, n), `field` (pieces, 6, 1 or TERMS, n) and `durations` (pieces, n); any of the three n may be 1.
    """
    keep = np.ones(len(field), dtype=np.bool_) if keep is None else keep
    sizes = (start.shape[1], field.shape[3], durations.shape[1])
    out = np.empty((np.count_nonzero(keep), 2, max(sizes) if min(sizes) else 0))
    arrays = (np.ascontiguousarray(array, dtype=float) for array in (start, field, durations))
    if not _integrate(*arrays, keep, tolerance, out):
        raise InputError(
            f"the run is too long for how fast the shares move (the limits are {MAX_STEPS:,} steps, and "
            f"{_MAX_SPAN:g} for rate times duration); shorten it, or scale the payoffs down"
        )
    return out
