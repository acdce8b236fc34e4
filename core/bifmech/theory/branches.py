"""Bifurcation diagrams along any parameter: every branch, its stability, and the folds.

No branch is continued from a starting point. `equilibria` finds every QRE at each value of the parameter, in slots
ordered by x, so between two folds each slot is one branch. Folds lie where the number of equilibria changes. For folds
and pitchforks, see Kuznetsov, Elements of Applied Bifurcation Theory, chapters 3 and 7.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array, Numbers, rows
from bifmech.theory.brackets import subdivide
from bifmech.theory.equilibria import LOWER, SADDLE, UPPER, qre_shares
from bifmech.theory.folds import Fold
from bifmech.theory.payoffs import Diagonal

Path: TypeAlias = Callable[[Array], tuple[Diagonal[Numbers], Numbers, Numbers]]  # a parameter to gains, T_x and T_y

_THREE = 2  # the regime with three equilibria; a unique one is -1, 0 or 1, by its side of the loop gain's peak
_ON_PEAK = 1e-9  # a bend smaller than this is rounding, as all along the middle branch of a symmetric game
_PARTS = 64  # to a bracket; solving this many values costs little more than solving one
_ROUNDS = 8  # 64**8 is 3e14, which narrows any cell of a grid to rounding
_NARROW = 1e-12  # of the parameter; the number of equilibria is no surer than this
_MOST_CHANGES = 4  # of regime in a bracket; an S-bend makes no more
_SAME_STATE = 1e-4  # in shares; the solver merges a pitchfork's three equilibria when they are about this close
_FEWEST_POINTS = 5  # on a branch, however many folds share the points


@dataclass(frozen=True)
class Branch:
    """A stretch of equilibria with one stability, between folds or the ends of the range; see `Diagram`.

    Attributes:
        parameter: Ascending values of the parameter, (points,).
        x: The share of the row's first action at each.
        y: The share of the column's first action at each.
        stable: Whether nearby states return to the branch.
    """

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
    """Every equilibrium along one parameter.

    Attributes:
        branches: From low values of the parameter to high, and by x between the same two folds.
        folds: Those inside the range, ascending.

    Example:
        >>> from bifmech import Game
        >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
        >>> found = game.bifurcation("both")
        >>> [branch.stable for branch in found.branches], len(found.folds)
        ([True, False, True, True], 1)
        >>> list(found.to_frame().columns)
        ['branch', 'parameter', 'x', 'y', 'stable']
    """

    branches: list[Branch]
    folds: list[Fold]

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each point of each branch."""
        import pandas as pd

        parts = [pd.DataFrame({"branch": index, **vars(branch)}) for index, branch in enumerate(self.branches)]
        return pd.concat(parts, ignore_index=True)


def _equilibria(gains: Diagonal[Numbers], tx: Numbers, ty: Numbers, values: Array) -> Array:
    """Shares (2, n, 3) under what a path gives for `values` (n,)."""
    each_tx, each_ty, _ = rows(tx, ty, values)
    shares, _ = qre_shares(gains.packed(), each_tx, each_ty)
    return shares


def _solve(path: Path, values: Array) -> tuple[Array, Array]:
    """Shares (2, n, 3), and the regime (n,), at `values` (n,)."""
    gains, tx, ty = path(values)
    shares = _equilibria(gains, tx, ty, values)
    x, y = shares[:, :, LOWER]
    # The loop gain is a constant times x (1 - x) y (1 - y), so this is the slope of its logarithm in the row's logit u.
    dv_du = (gains.a_y + gains.b_y) / ty * x * (1 - x)
    bend = (1 - 2 * x) + (1 - 2 * y) * dv_du
    side_of_peak = np.sign(bend) * (np.abs(bend) > _ON_PEAK)
    is_unique = np.isnan(shares[0, :, SADDLE])
    return shares, np.where(is_unique, side_of_peak, _THREE)


def find_folds(path: Path, grid: Array) -> list[Fold]:
    """The folds along a path, from narrowing every change of regime on an ascending grid down to rounding.

    An S-bend between two grid points still moves the equilibrium across the peak, so it is found however narrow.
    """
    low, high = _brackets(path, grid[None])
    for _ in range(_ROUNDS):
        size = np.maximum(np.abs(low), np.abs(high))
        if (high - low <= _NARROW * size).all():
            break
        low, high = _brackets(path, subdivide(low, high, _PARTS), most=_MOST_CHANGES)
    folds: list[Fold] = []
    for left, right in zip(low, high, strict=True):
        is_repeat = bool(folds) and math.isclose(folds[-1].parameter, left)
        if not is_repeat and (fold := _fold_between(path, left, right)):
            folds.append(fold)
    return folds


def _brackets(path: Path, values: Array, most: int | None = None) -> tuple[Array, Array]:
    """The low and high ends of the cells of `values` (rows, points) across which the regime changes.

    More than `most` changes in a row are rounding that flickers. Following each would multiply them, so only the first
    is kept.
    """
    _, regimes = _solve(path, values.ravel())
    regimes = regimes.reshape(values.shape)
    changes = regimes[:, 1:] != regimes[:, :-1]
    if most is not None:
        so_far = changes.cumsum(axis=1)
        in_all = so_far[:, -1:]
        changes &= (so_far == 1) | (in_all <= most)
    row, cell = np.nonzero(changes)
    return values[row, cell], values[row, cell + 1]


def _fold_between(path: Path, left: float, right: float) -> Fold | None:
    """The fold in a narrow bracket; None if both ends have the same number of equilibria."""
    shares, regimes = _solve(path, np.array([left, right]))
    if np.count_nonzero(regimes == _THREE) != 1:
        return None
    three = shares[:, regimes.argmax()]  # (2, 3), at the end that has three
    survivor = shares[:, regimes.argmin(), LOWER]  # (2,), at the other end
    distances = np.abs(three - survivor[:, None]).max(axis=0)
    if distances.max() < _SAME_STATE:
        x, y = three[:, SADDLE]
        return Fold(float(left), float(x), float(y), "pitchfork")
    vanishing = UPPER if distances[LOWER] < distances[UPPER] else LOWER
    x, y = (three[:, SADDLE] + three[:, vanishing]) / 2
    return Fold(float(left), float(x), float(y))


def diagram(path: Path, low: float, high: float, folds: list[Fold], points: int) -> Diagram:
    """Sample the branches from `low` to `high` at about `points` values, given the path's folds in ascending order."""
    folds = [fold for fold in folds if low < fold.parameter < high]
    cuts = [low, *(fold.parameter for fold in folds), high]
    stretches = _stretches(cuts, points)
    values = stretches.ravel()
    shares = _equilibria(*path(values), values).reshape(2, *stretches.shape, 3)
    branches = []
    for index, stretch in enumerate(stretches):
        states = shares[:, index]  # (2, points, 3)
        is_unique = np.isnan(states[0, len(stretch) // 2, SADDLE])
        # At a fold, rounding decides the count; put the known state there instead.
        if index > 0:
            states[:, 0] = _at_fold(folds[index - 1], solved=states[:, 0], beside=states[:, 1])
        if index < len(folds):
            states[:, -1] = _at_fold(folds[index], solved=states[:, -1], beside=states[:, -2])
        for slot in [LOWER] if is_unique else [LOWER, SADDLE, UPPER]:
            branches.append(Branch(stretch, states[0, :, slot], states[1, :, slot], stable=slot != SADDLE))
    return Diagram(branches, folds)


def _stretches(cuts: list[float], points: int) -> Array:
    """Values (stretches, points each) from each cut to the next.

    Beside a fold a branch moves as the square root of the distance, so Chebyshev's spacing draws it in even steps.
    """
    count = max(points // (len(cuts) - 1), _FEWEST_POINTS)
    angles = np.arange(count) * (np.pi / 2 / (count - 1))
    fractions = np.sin(angles) ** 2
    return np.array([left + (right - left) * fractions for left, right in pairwise(cuts)])


def _at_fold(fold: Fold, solved: Array, beside: Array) -> Array:
    """The states (2, 3) at a fold, slot for slot with those `beside` it (2, 3).

    All lie at the fold but the one that survives it, which is taken from those `solved` there (2, 3).
    """
    states = np.array([[fold.x] * 3, [fold.y] * 3])
    if fold.kind == "fold":
        distances = np.abs(np.array([beside, solved]) - states).max(axis=1)
        distances[np.isnan(distances)] = -1  # an empty slot is never the furthest
        furthest_beside, furthest_solved = distances.argmax(axis=1)
        states[:, furthest_beside] = solved[:, furthest_solved]
    return states
