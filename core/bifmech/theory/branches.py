"""Bifurcation diagrams along any parameter: every branch, its stability, and the folds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array, Numbers, rows
from bifmech.theory.equilibria import qre_shares
from bifmech.theory.folds import Fold
from bifmech.theory.payoffs import Diagonal

Path: TypeAlias = Callable[[Array], tuple[Diagonal, Numbers, Numbers]]  # parameter values to gains, T_x and T_y

_PARTS = np.linspace(0, 1, 65)
_THREE = 2  # the regime with three equilibria; a unique one is -1, 0 or 1, by its side of the loop gain's peak


@dataclass(frozen=True)
class Branch:
    """A stretch of equilibria with one stability, between folds or the ends of the range."""

    parameter: Array
    x: Array
    y: Array
    stable: bool

    @property
    def coordinates(self) -> Array:
        """Shares (2, points)."""
        return np.array([self.x, self.y])


@dataclass(frozen=True)
class Diagram:
    branches: list[Branch]
    folds: list[Fold]

    def to_frame(self) -> Any:
        import pandas as pd

        parts = [pd.DataFrame({"branch": index, **vars(branch)}) for index, branch in enumerate(self.branches)]
        return pd.concat(parts, ignore_index=True)


def _shares(path: Path, values: Array) -> tuple[Array, Diagonal, Numbers]:
    gains, tx, ty = path(values)
    heat = rows(tx, ty, values)
    return qre_shares(gains.packed(), heat[0], heat[1])[0], gains, ty


def _solve(path: Path, values: Array) -> tuple[Array, Array]:
    """Shares (2, n, 3), and the regime at each value."""
    shares, gains, ty = _shares(path, values)
    x, y = shares[:, :, 0]
    bend = 1 - 2 * x + (1 - 2 * y) * (gains.a_y + gains.b_y) / ty * x * (1 - x)
    return shares, np.where(np.isnan(shares[0, :, 1]), np.sign(bend) * (np.abs(bend) > 1e-9), _THREE)


def find_folds(path: Path, grid: Array) -> list[Fold]:
    """Narrow every change of regime on the grid down to rounding.

    An S-bend between two grid points still moves the equilibrium across the peak, so it is found however narrow.
    """
    values = grid[None]
    for _ in range(9):
        regime = _solve(path, values.ravel())[1].reshape(values.shape)
        changes = regime[:, 1:] != regime[:, :-1]
        if values.shape[1] == len(_PARTS):
            # More changes than an S-bend makes are rounding that flickers; following each would multiply them.
            counted = changes.cumsum(axis=1)
            changes &= (counted == 1) | (counted[:, -1:] <= 4)
        bracket, cell = np.nonzero(changes)
        low, high = values[bracket, cell], values[bracket, cell + 1]
        if (high - low <= 1e-12 * np.maximum(np.abs(low), np.abs(high))).all():
            break
        values = low[:, None] * (1 - _PARTS) + high[:, None] * _PARTS
    folds: list[Fold] = []
    for ends in zip(low, high, strict=True):
        shares, regime = _solve(path, np.array(ends))
        if np.count_nonzero(regime == _THREE) != 1 or (folds and math.isclose(folds[-1].parameter, ends[0])):
            continue
        three, survivor = shares[:, np.argmax(regime)], shares[:, np.argmin(regime), :1]
        gaps = np.abs(three - survivor).max(axis=0)
        if gaps.max() < 1e-4:
            folds.append(Fold(float(ends[0]), float(three[0, 1]), float(three[1, 1]), "pitchfork"))
        else:
            x, y = (three[:, 1:] if gaps[0] < gaps[2] else three[:, :2]).mean(axis=1)
            folds.append(Fold(float(ends[0]), float(x), float(y)))
    return folds


def diagram(path: Path, low: float, high: float, folds: list[Fold], points: int) -> Diagram:
    """Sample the branches between the folds, most densely beside them, where they turn."""
    folds = [fold for fold in folds if low < fold.parameter < high]
    cuts = [low, *(fold.parameter for fold in folds), high]
    spacing = np.sin(np.arange(count := max(points // (len(cuts) - 1), 5)) * (np.pi / 2 / (count - 1))) ** 2
    values = np.array([left + (right - left) * spacing for left, right in pairwise(cuts)])
    shares = _shares(path, values.ravel())[0].reshape(2, *values.shape, 3)
    branches = []
    for index, stretch in enumerate(values):
        states = shares[:, index]
        slots = 1 if np.isnan(states[0, len(stretch) // 2, 1]) else 3
        # At a fold, rounding decides the count; put the known state there instead.
        for end, beside, at in ((0, 1, index - 1), (-1, -2, index)):
            if 0 <= at < len(folds):
                states[:, end] = _at_fold(folds[at], states[:, end], states[:, beside])
        branches += [Branch(stretch, states[0, :, slot], states[1, :, slot], slot != 1) for slot in range(slots)]
    return Diagram(branches, folds)


def _at_fold(fold: Fold, solved: Array, beside: Array) -> Array:
    """The (2, 3) states at a fold, slot for slot with those beside it."""
    states = np.array([[fold.x] * 3, [fold.y] * 3])
    if fold.kind == "fold":
        survivor, source = np.fmax(np.abs(np.array([beside, solved]) - states).max(axis=1), -1).argmax(axis=1)
        states[:, survivor] = solved[:, source]
    return states
