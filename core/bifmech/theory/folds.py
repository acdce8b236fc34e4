"""Folds along one temperature, complete by construction, and their curves in the plane of both.

Along T_x a QRE satisfies `T_x = N(u) / u`, where N is the row's gain against the column's reply to u. Folds are the
zeros of `N - u N'`. Its slope `-u N''` changes sign only at 0 and at the peak of N', so those two points isolate them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.theory.payoffs import Diagonal


@dataclass(frozen=True)
class Fold:
    """Where two equilibria meet and vanish or, at a pitchfork, three become one."""

    parameter: float
    x: float
    y: float
    kind: Literal["fold", "pitchfork"] = "fold"

    @property
    def coordinates(self) -> tuple[float, float]:
        return self.x, self.y

    @property
    def temperature(self) -> float:
        """The parameter, along a temperature."""
        return self.parameter


@dataclass(frozen=True)
class Cusp:
    """Where two fold curves meet and the bistable region closes."""

    tx: float
    ty: float
    x: float
    y: float


@dataclass(frozen=True)
class FoldCurves:
    """The border of the bistable region: `curves` are arrays of rows (T_x, T_y)."""

    curves: list[Array]
    cusps: list[Cusp]


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq  # slow to import, and planning never needs it

    return float(brentq(function, low, high, xtol=1e-15, maxiter=500))


def _shares(log_odds: float) -> tuple[float, float]:
    odds = math.exp(-abs(log_odds))
    small, large = odds / (1 + odds), 1 / (1 + odds)
    return (large, small) if log_odds > 0 else (small, large)


class _RowGain:
    """N(u) at one T_y, on plain floats, which a scalar root finder calls many times faster than arrays."""

    def __init__(self, gains: Diagonal, ty: float) -> None:
        # Any colder, and the column's turn is narrower than the spacing of floats.
        ty = max(ty, 1e-13 * max(abs(gains.a_y), abs(gains.b_y)))
        self.a, self.b, self.c, self.d = gains.a_x, gains.b_x, gains.a_y / ty, gains.b_y / ty
        self.reach = 60 + math.log1p(abs(self.c + self.d))
        self.peak = _root(lambda u: self.at(u)[2], -self.reach, self.reach)

    def at(self, u: float) -> tuple[float, float, float, float, float]:
        """N, N', a number with the sign of N'' / N', x and y."""
        x, not_x = _shares(u)
        y, not_y = _shares(self.c * x - self.d * not_x)
        pull = (self.c + self.d) * x * not_x
        return self.a * y - self.b * not_y, (self.a + self.b) * y * not_y * pull, not_x - x + (not_y - y) * pull, x, y

    def turn(self, u: float) -> float:
        gain, slope, *_ = self.at(u)
        return gain - u * slope

    def folds(self) -> dict[tuple[bool, bool], Fold]:
        """Keyed by the side of 0, and of the peak, that they lie on."""
        gain, slope, _, x, y = self.at(0.0)
        balanced = abs(gain) <= 1e-14 * abs(self.a + self.b)
        if balanced and abs(self.peak) < 1e-9:
            return {(True, True): Fold(slope, x, y, "pitchfork")}
        found = {}
        for low, high in pairwise(sorted({-self.reach, 0.0, self.peak, self.reach})):
            # A balanced row has a zero at 0, where branches cross and none ends.
            if np.sign(self.turn(low)) * np.sign(self.turn(high)) < 0 and not (balanced and 0 in (low, high)):
                u = _root(self.turn, low, high)
                gain, slope, _, x, y = self.at(u)
                found[low >= 0, low >= self.peak] = Fold(gain / u if abs(u) > 1e-5 else slope, x, y)
        return {key: fold for key, fold in found.items() if fold.parameter > 0}


def can_fold(gains: Diagonal) -> bool:
    """Whether each population pulls the other the same way. Otherwise the QRE is always unique."""
    return bool(np.sign(gains.a_x + gains.b_x) * np.sign(gains.a_y + gains.b_y) > 0)


def folds_along_tx(gains: Diagonal, ty: float) -> list[Fold]:
    return sorted(_RowGain(gains, ty).folds().values(), key=lambda fold: fold.parameter) if can_fold(gains) else []


def folds_along_ty(gains: Diagonal, tx: float) -> list[Fold]:
    return [Fold(fold.parameter, fold.y, fold.x, fold.kind) for fold in folds_along_tx(gains.swapped(), tx)]


def fold_curves(gains: Diagonal, low: float, high: float, points: int) -> FoldCurves:
    """The folds at `points` values of T_y from low to high, and the cusps between them."""
    if not can_fold(gains):
        return FoldCurves([], [])

    def turn_at_peak(ty: float) -> float:
        row = _RowGain(gains, ty)
        return float(row.turn(row.peak) / (gains.a_x + gains.b_x))

    grid = [float(ty) for ty in np.union1d(np.geomspace(low, high, points // 2), np.linspace(low, high, points // 2))]
    cusps = []
    for (left, before), (right, after) in pairwise((ty, turn_at_peak(ty)) for ty in grid):
        if before * after < -1e-26:
            ty = _root(turn_at_peak, left, right)
            row = _RowGain(gains, ty)
            _, tx, _, x, y = row.at(row.peak)
            cusps.append(Cusp(tx, ty, x, y))
    grid = sorted(grid + [cusp.ty * (1 + nudge) for cusp in cusps for nudge in (-1e-8, 1e-8)])
    slices = [(ty, _RowGain(gains, ty).folds()) for ty in grid]
    curves = [
        np.array([(found[key].parameter, ty) for ty, found in run])
        for key in sorted({key for _, found in slices for key in found})
        for present, run in groupby(slices, key=lambda item: key in item[1])
        if present
    ]
    return FoldCurves(curves, cusps)
