"""Folds along one temperature, complete by construction, and their curves in the plane of both.

Along T_x a QRE satisfies `T_x = N(u) / u`, where N is the row's gain against the column's reply to u. Folds are the
zeros of `N - u N'`. Its slope `-u N''` changes sign only at 0 and at the peak of N', so those two points isolate them.
The curve is the paper's second form (Eq. 6 and 7), and each zero is found by Brent's method.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.theory.payoffs import Diagonal

BALANCED = 1e-14  # of a_x + b_x: a gain this small is the rounding of zero

_COLDEST = 1e-13  # of the column's gains; any colder, and its turn is narrower than the spacing of floats
_SATURATED = 60  # a logit beyond which a share is 0 or 1 to 26 digits, so N is flat
_CENTRED = 1e-9  # a peak this close to u = 0 is on it
_NEAR_ZERO = 1e-5  # for a smaller u, N / u cancels; at a fold it equals N', which does not
_CROSSING = 1e-26  # a change of sign between values whose product is smaller is rounding
_BESIDE_CUSP = 1e-8  # of T_y: a slice this close on each side draws the curves right up to a cusp
_ROOT_TOLERANCE = 1e-15  # rounding, for roots of size 1
_ROOT_ITERATIONS = 500  # a nearly vertical turn leaves Brent's method to bisect, and SciPy's 100 may not do

_Stretch: TypeAlias = tuple[bool, bool]  # of u: whether it lies above 0, and whether above the peak


@dataclass(frozen=True)
class Fold:
    """Where two equilibria meet and vanish or, at a pitchfork, three become one.

    Attributes:
        parameter: The value at which they do.
        x: The share of the row's first action there.
        y: The share of the column's first action there.
        kind: "fold" or "pitchfork".

    Example:
        >>> from bifmech import Game
        >>> Game([[1, 0], [0, 1]], [[1, 0], [0, 1]]).folds(ty=0.5)
        [Fold(parameter=0.5, x=0.5, y=0.5, kind='pitchfork')]
    """

    parameter: float
    x: float
    y: float
    kind: Literal["fold", "pitchfork"] = "fold"

    @property
    def coordinates(self) -> tuple[float, float]:
        """The state (x, y)."""
        return self.x, self.y

    @property
    def temperature(self) -> float:
        """The parameter, along a temperature."""
        return self.parameter


@dataclass(frozen=True)
class Cusp:
    """Where two fold curves meet and the bistable region closes; see `Game.fold_curves` for an example.

    Attributes:
        tx: The row's temperature there.
        ty: The column's.
        x: The share of the row's first action there.
        y: The column's.
    """

    tx: float
    ty: float
    x: float
    y: float


@dataclass(frozen=True)
class FoldCurves:
    """The border of the bistable region; see `Game.fold_curves` for an example.

    Attributes:
        curves: Arrays of rows (T_x, T_y), by ascending T_y.
        cusps: Where two of them meet.
    """

    curves: list[Array]
    cusps: list[Cusp]


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq  # slow to import, and planning never needs it

    return float(brentq(function, low, high, xtol=_ROOT_TOLERANCE, maxiter=_ROOT_ITERATIONS))


def _shares(log_odds: float) -> tuple[float, float]:
    """A share and its complement, each to full precision."""
    odds = math.exp(-abs(log_odds))
    small = odds / (1 + odds)
    large = 1 / (1 + odds)
    return (large, small) if log_odds > 0 else (small, large)


class _Reading(NamedTuple):
    gain: float  # N
    slope: float  # N'
    x: float
    y: float


class _RowGain:
    """N(u) at one T_y, on plain floats, which a scalar root finder calls many times faster than arrays.

    `N = a y - b (1 - y)`, where y is the sigmoid of `v = c x - d (1 - x)`, and x that of u.
    """

    def __init__(self, gains: Diagonal[float], ty: float) -> None:
        ty = max(ty, _COLDEST * max(abs(gains.a_y), abs(gains.b_y)))
        self.a: float = gains.a_x
        self.b: float = gains.b_x
        self.c: float = gains.a_y / ty
        self.d: float = gains.b_y / ty
        self.reach = _SATURATED + math.log1p(abs(self.c + self.d))  # every fold has |u| below it
        self.peak = _root(self.bend, -self.reach, self.reach)

    def at(self, u: float) -> _Reading:
        x, not_x = _shares(u)
        y, not_y = _shares(self.c * x - self.d * not_x)
        dv_du = (self.c + self.d) * x * not_x
        gain = self.a * y - self.b * not_y
        slope = (self.a + self.b) * y * not_y * dv_du
        return _Reading(gain, slope, x, y)

    def bend(self, u: float) -> float:
        """N'' / N', which is zero at the peak of N'."""
        x, not_x = _shares(u)
        y, not_y = _shares(self.c * x - self.d * not_x)
        dv_du = (self.c + self.d) * x * not_x
        return (not_x - x) + (not_y - y) * dv_du

    def turn(self, u: float) -> float:
        """N - u N', which is zero at a fold."""
        here = self.at(u)
        return here.gain - u * here.slope

    def folds(self) -> dict[_Stretch, Fold]:
        """The folds at a positive T_x; each stretch holds at most one."""
        centre = self.at(0.0)
        balanced = abs(centre.gain) <= BALANCED * abs(self.a + self.b)
        if balanced and abs(self.peak) < _CENTRED:
            return {(True, True): Fold(centre.slope, centre.x, centre.y, "pitchfork")}
        found = {}
        cuts = sorted({-self.reach, 0.0, self.peak, self.reach})
        turns = {cut: self.turn(cut) for cut in cuts}
        for low, high in pairwise(cuts):
            if balanced and 0 in (low, high):  # the zero is at 0, where branches cross and none ends
                continue
            if not (turns[low] < 0 < turns[high] or turns[high] < 0 < turns[low]):
                continue
            u = _root(self.turn, low, high)
            here = self.at(u)
            tx = here.gain / u if abs(u) > _NEAR_ZERO else here.slope
            if tx > 0:
                found[low >= 0, low >= self.peak] = Fold(tx, here.x, here.y)
        return found


def can_fold(gains: Diagonal[float]) -> bool:
    """Whether each population pulls the other the same way. Otherwise the QRE is always unique."""
    pulls = (gains.a_x + gains.b_x, gains.a_y + gains.b_y)
    return bool(min(pulls) > 0 or max(pulls) < 0)


def folds_along_tx(gains: Diagonal[float], ty: float) -> list[Fold]:
    """The folds in T_x at one T_y, ascending."""
    if not can_fold(gains):
        return []
    return sorted(_RowGain(gains, ty).folds().values(), key=lambda fold: fold.parameter)


def folds_along_ty(gains: Diagonal[float], tx: float) -> list[Fold]:
    """The folds in T_y at one T_x, ascending: those of the game with the populations exchanged."""
    exchanged = folds_along_tx(gains.swapped(), tx)
    return [Fold(fold.parameter, x=fold.y, y=fold.x, kind=fold.kind) for fold in exchanged]


def fold_curves(gains: Diagonal[float], low: float, high: float, points: int) -> FoldCurves:
    """The folds at `points` values of T_y from low to high, and the cusps between them."""
    if not can_fold(gains):
        return FoldCurves([], [])
    # Half the points suit a logarithmic axis, and half a linear one.
    grid = np.union1d(np.geomspace(low, high, points // 2), np.linspace(low, high, points // 2)).tolist()
    cusps = _cusps(gains, grid)
    for cusp in cusps:
        grid += [cusp.ty * (1 - _BESIDE_CUSP), cusp.ty * (1 + _BESIDE_CUSP)]
    slices = [(ty, _RowGain(gains, ty).folds()) for ty in sorted(grid)]
    # A curve is the fold of one stretch, over a run of slices that all have it.
    curves = []
    for stretch in sorted({stretch for _, folds in slices for stretch in folds}):
        along = [(folds[stretch].parameter, ty) if stretch in folds else None for ty, folds in slices]
        curves += [np.array(list(run)) for exists, run in groupby(along, key=bool) if exists]
    return FoldCurves(curves, cusps)


def _cusps(gains: Diagonal[float], grid: list[float]) -> list[Cusp]:
    """The cusps between ascending values of T_y: where `N - u N'` is zero at the peak that parts two folds."""

    def turn_at_peak(ty: float) -> float:
        row = _RowGain(gains, ty)
        return row.turn(row.peak) / (row.a + row.b)

    turns = {ty: turn_at_peak(ty) for ty in grid}
    cusps = []
    for left, right in pairwise(grid):
        if turns[left] * turns[right] < -_CROSSING:
            ty = _root(turn_at_peak, left, right)
            row = _RowGain(gains, ty)
            peak = row.at(row.peak)
            cusps.append(Cusp(tx=peak.slope, ty=ty, x=peak.x, y=peak.y))
    return cusps
