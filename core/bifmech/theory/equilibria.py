"""Every quantal response equilibrium (QRE), complete by construction.

With payoffs divided by temperatures, a QRE is a fixed point of `u -> a y - b (1 - y)`, where `y` is the sigmoid of
`c x - d (1 - x)` and `x` that of `u`. The map's slope, the loop gain, has one peak. So where the map rises it is
convex and then concave, and Newton's method from either end closes in on the outermost fixed point without passing
it, or else leaves its side of the peak, which shows that there is none on that side. Two outer fixed points bracket
the saddle. Where the map falls there is one fixed point, bracketed by the map's range.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import compiled
from bifmech.kernels.lanes import WIDTH, Lanes, Rows, both_shares, least, most, on_lanes, repeat, where

# Results have three slots, ordered by x. A unique equilibrium is in the first, and the others are NaN.
LOWER = 0
SADDLE = 1
UPPER = 2
STABLE_SLOTS = slice(LOWER, None, UPPER - LOWER)  # as a slice, it picks them without a copy

_ROUNDING = 4e-16  # two units in the last place
_ITERATIONS = 2000  # enough to bisect the widest bracket down to rounding
_COLDEST = 1e-100  # of the payoffs; colder changes no digit, and would overflow the loop gain
_MERGED_WIDTH = 1e-4  # at a pitchfork, rounding moves the triple root by its cube root, somewhat less than this
_MERGED_GAIN = 1e-11  # a loop gain closer to 1 than this, between two such roots, shows no saddle
_SHRINKING = 0.7  # Newton's method is trusted while each step is at most this much of the last
_WIDEST_START = 4.0  # the first guess keeps a quarter of the bracket, or of this, from its ends
_STEEP = 1e3  # a loop gain from which the column's reply loses three digits

# Rows of the work array, after the four scaled payoffs.
_COUNT = 4  # of equilibria
_LOGITS = 5  # u in three slots, then v in three
_SHARES = 11  # likewise x and y


class Equilibrium(NamedTuple):
    """A quantal response equilibrium.

    Attributes:
        x: The share of the row's first action.
        y: The share of the column's first action.
        stable: Whether nearby states return to it.

    Example:
        >>> from bifmech import Game
        >>> Game([[1, 0], [0, 1]], [[1, 0], [0, 1]]).qre(1, 1)
        [Equilibrium(x=0.5, y=0.5, stable=True)]
    """

    x: float
    y: float
    stable: bool


@dataclass(frozen=True)
class EquilibriumGrid:
    """The equilibria at many temperatures; see `Game.qre_grid` for an example.

    Attributes:
        x: Shares of the row's first action, (..., 3), ascending and padded with NaN.
        y: The column's, likewise.
        stable: Whether each is stable, padded with False.
    """

    x: Array
    y: Array
    stable: Array


class _Response(NamedTuple):
    residual: Lanes
    gain: Lanes
    bend: Lanes  # positive below the gain's peak
    solved: Lanes
    v: Lanes
    x: Lanes
    y: Lanes


class _Map(NamedTuple):
    """The map of the opening argument: a_x / T_x, b_x / T_x, a_y / T_y and b_y / T_y."""

    a: Lanes
    b: Lanes
    c: Lanes
    d: Lanes

    def at(self, u: Lanes) -> _Response:
        a, b, c, d = self
        x, not_x = both_shares(u)
        v = c * x - d * not_x
        y, not_y = both_shares(v)
        dv_du = (c + d) * x * not_x
        du_dv = (a + b) * y * not_y
        residual = a * y - b * not_y - u
        noise = abs(u) + abs(a) * y + abs(b) * not_y + abs(du_dv) * (abs(c) * x + abs(d) * not_x)
        bend = not_x - x + (not_y - y) * dv_du
        return _Response(residual, dv_du * du_dv, bend, abs(residual) <= _ROUNDING * noise, v, x, y)

    def outer(self, start: Lanes, side: float, wanted: Lanes) -> list[Lanes]:
        """The fixed point below (side 1) or above (side -1) the peak, whether it exists, and the bend there."""

        def step(u: Lanes, *_: Lanes) -> tuple[Lanes, ...]:
            here = self.at(u)
            on_side = (here.gain < 1.0) & (side * here.bend > 0.0)
            change = here.residual / (1.0 - here.gain)
            found = here.solved | (on_side & (side * change <= _ROUNDING * abs(u)))
            going = on_side & ~found
            return going, where(going, u + change, u), found, here.bend

        return repeat(step, wanted, (start, wanted ^ wanted, start), _ITERATIONS)

    def inner(self, low: Lanes, high: Lanes, rising: Lanes, wanted: Lanes) -> Lanes:
        """The fixed point inside a bracket, by Newton's method with bisection as its guard."""

        def guess(u: Lanes) -> tuple[Lanes, ...]:
            # A steep fixed point repels the map, so it attracts the inverse.
            v = ((u + self.b) / (self.a - u)).call("log")
            back = ((v + self.d) / (self.c - v)).call("log")
            return wanted, where((back > low) & (back < high), back, u)

        def step(u: Lanes, low: Lanes, high: Lanes, last: Lanes) -> tuple[Lanes, ...]:
            here = self.at(u)
            above = (here.residual > 0.0) ^ rising
            low, high = where(above, u, low), where(above, high, u)
            change = here.residual / (1.0 - here.gain)
            trusted = (low <= u + change) & (u + change <= high) & (abs(change) < _SHRINKING * last)
            change = where(trusted, change, 0.5 * (low + high) - u)
            going = ~(here.solved & ((here.gain > 1.0) | ~rising)) & (abs(change) > _ROUNDING * abs(u))
            return going, where(going, u + change, u), low, high, where(trusted, abs(change), high - low)

        inset = 0.25 * least(high - low, _WIDEST_START)
        nearest_zero = most(least(low.like(0.0), high - inset), low + inset)
        (start,) = repeat(guess, wanted, (nearest_zero,), 1)
        return repeat(step, wanted, (start, low, high, 2.0 * (high - low)), _ITERATIONS)[0]


@on_lanes
def _solve_lanes(work: Rows) -> None:
    """Read the scaled payoffs from the first four rows of `work` (17, WIDTH), and fill in the rest."""
    response = a, b, c, d = _Map(work[0], work[1], work[2], work[3])
    floor, ceiling = least(a, -b), most(a, -b)
    rising = (a + b) * (c + d) > 0.0
    low, has_low, low_bend = response.outer(floor, 1.0, rising)
    high, has_high, high_bend = response.outer(ceiling, -1.0, rising)
    pair = has_low & has_high
    # Both searches may end on one root: on one side of the peak, on the peak itself, or at a pitchfork.
    centre = 0.5 * (low + high)
    apart = (low_bend > 0.0) & (high_bend < 0.0)
    merged = pair & (~apart | ((high - low < _MERGED_WIDTH) & (response.at(centre).gain < 1.0 + _MERGED_GAIN)))
    three = pair & ~merged
    bracketed = three | ~(has_low | has_high)
    inner = response.inner(where(three, low, floor), where(three, high, ceiling), three, bracketed)
    first = where(merged, centre, where(has_low, low, where(has_high, high, inner)))
    work[_COUNT] = where(three, 3.0, 1.0)
    for slot, (u, steep) in enumerate([(first, bracketed & ~three), (inner, three), (high, None)]):
        point = response.at(u)
        v, y = point.v, point.y
        if steep is not None:
            v, y = _column_from_row(response, u, point, steep)
        work[_LOGITS + slot], work[_LOGITS + 3 + slot] = u, v
        work[_SHARES + slot], work[_SHARES + 3 + slot] = point.x, y


def _column_from_row(response: _Map, u: Lanes, point: _Response, wanted: Lanes) -> list[Lanes]:
    """Where the column's reply magnifies the rounding of x, read y off the row's equation instead."""
    a, b, c, d = response
    y, not_y = (u + b) / (a + b), (a - u) / (a + b)
    gain = abs((a + b) * (c + d)) * point.x * (1.0 - point.x) * y * not_y
    return repeat(lambda *_: (wanted, (y / not_y).call("log"), y), wanted & (gain > _STEEP), (point.v, point.y), 1)


@compiled
def _solve(gains: Array, tx: Array, ty: Array, first_row: int, values: Array, stable: Array) -> None:
    """Fill `values` (2, n, 3) from the work array's `first_row` on, and `stable` (n, 3). Inputs as for `qre_shares`."""
    work = np.empty((_SHARES + 6, WIDTH))
    count = len(stable)
    for block in range(0, count, WIDTH):
        for lane in range(WIDTH):
            point = min(block + lane, count - 1)
            game = min(point, gains.shape[1] - 1)
            for side in range(2):
                temperature = ty[min(point, len(ty) - 1)] if side else tx[min(point, len(tx) - 1)]
                a, b = gains[2 * side, game], gains[2 * side + 1, game]
                temperature = max(temperature, _COLDEST * max(abs(a), abs(b)))
                work[2 * side, lane], work[2 * side + 1, lane] = a / temperature, b / temperature
        _solve_lanes(work)
        for lane in range(min(WIDTH, count - block)):
            for slot in range(3):
                exists = slot < work[_COUNT, lane]
                values[0, block + lane, slot] = work[first_row + slot, lane] if exists else np.nan
                values[1, block + lane, slot] = work[first_row + 3 + slot, lane] if exists else np.nan
                stable[block + lane, slot] = exists and slot != SADDLE


@compiled
def _solve_one(gains: Array, tx: float, ty: float) -> tuple[float, ...]:
    values = np.empty((2, 1, 3))
    _solve(gains, np.full(1, tx), np.full(1, ty), np.int64(_SHARES), values, np.empty((1, 3), dtype=np.bool_))
    x, y = values[0, 0], values[1, 0]
    return x[0], y[0], x[1], y[1], x[2], y[2]


def qre_list(gains: Array, tx: float, ty: float) -> list[Equilibrium]:
    """One game's equilibria. Making the arrays in compiled code halves the time of so small a job."""
    x, y, saddle_x, saddle_y, last_x, last_y = _solve_one(gains, tx, ty)
    if saddle_x != saddle_x:  # NaN
        return [Equilibrium(x, y, True)]
    return [Equilibrium(x, y, True), Equilibrium(saddle_x, saddle_y, False), Equilibrium(last_x, last_y, True)]


def _run(gains: Array, tx: Array, ty: Array, first_row: int) -> tuple[Array, Array]:
    sizes = (gains.shape[1], len(tx), len(ty))
    count = max(sizes) if min(sizes) else 0
    values, stable = np.empty((2, count, 3)), np.empty((count, 3), dtype=np.bool_)
    _solve(gains, tx, ty, first_row, values, stable)
    return values, stable


def qre_shares(gains: Array, tx: Array, ty: Array) -> tuple[Array, Array]:
    """Shares (2, n, 3) and stability (n, 3) for diagonal forms (4, n) and temperatures (n,); any n may be 1."""
    return _run(gains, tx, ty, _SHARES)


def qre_logits(gains: Array, tx: Array, ty: Array) -> tuple[Array, Array]:
    """As `qre_shares`, in logits, which lose nothing where a share rounds to 1."""
    return _run(gains, tx, ty, _LOGITS)
