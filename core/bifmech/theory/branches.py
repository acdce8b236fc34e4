"""Bifurcation diagrams along any parameter: every branch, its stability, and the folds.

No branch is continued from a starting point. `equilibria` finds every QRE at each value of the parameter, in slots
ordered by x, so between two folds each slot is one branch. Folds lie where the number of equilibria changes. For folds
and pitchforks, see Kuznetsov, Elements of Applied Bifurcation Theory, chapters 3 and 7.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array, Numbers, Point
from bifmech.theory.brackets import subdivide
from bifmech.theory.equilibria import LOWER, SADDLE, UPPER, qre_shares
from bifmech.theory.folds import Fold
from bifmech.theory.payoffs import Diagonal
from bifmech.theory.regimes import find_changes

Path: TypeAlias = Callable[[Array], tuple[Diagonal[Numbers], Numbers, Numbers]]  # a parameter to gains, T_x and T_y

_PARTS = 23  # to a bracket; its 24 values fill the lanes, and cost about as much as the calls around them
_ROUNDS = 11  # 23**11 is 1e15, which narrows any cell of a grid to rounding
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


def _solve(path: Path, values: Array) -> tuple[Array, Array, Array]:
    """Shares (2, n, 3) at `values` (n,), and the diagonal forms (4, 1 or n) and T_y (n,) there."""
    gains, tx, ty = path(values)
    packed = gains.packed()
    each_ty = np.full(len(values), ty, dtype=float)
    shares, _ = qre_shares(packed, np.array(tx, dtype=float, ndmin=1), each_ty)
    return shares, packed, each_ty


def find_folds(path: Path, grid: Array) -> list[Fold]:
    """The folds along a path, from narrowing every change of regime on an ascending grid down to rounding.

    An S-bend between two grid points still moves the equilibrium across the peak, so it is found however narrow.
    """
    brackets = _brackets(path, grid[None], most=len(grid))
    for _ in range(_ROUNDS):
        if all(math.isclose(left, right, rel_tol=_NARROW) for left, right in brackets.tolist()):
            break
        brackets = _brackets(path, subdivide(brackets, _PARTS), most=_MOST_CHANGES)
    folds: list[Fold] = []
    for bracket in brackets:
        is_repeat = bool(folds) and math.isclose(folds[-1].parameter, bracket[0])
        if not is_repeat and (fold := _fold_between(path, bracket)):
            folds.append(fold)
    return folds


def _brackets(path: Path, values: Array, most: int) -> Array:
    """The cells (k, 2) of `values` (rows, points) across which the regime changes; see `find_changes`."""
    brackets = np.empty((values.size, 2))
    count = find_changes(*_solve(path, values.ravel()), values, most, brackets)
    return brackets[:count]


def _states(shares: Array) -> list[Point]:
    """The one or three equilibria (x, y) in `shares` (2, 3)."""
    return [(x, y) for x, y in shares.T.tolist() if not math.isnan(x)]


def _distance(one: Point, other: Point) -> float:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]))


def _fold_between(path: Path, bracket: Array) -> Fold | None:
    """The fold in a narrow `bracket` (2,); None if both ends have the same number of equilibria."""
    shares, _, _ = _solve(path, bracket)
    fewer, three = sorted([_states(shares[:, 0]), _states(shares[:, 1])], key=len)
    if len(fewer) == len(three):
        return None
    [survivor] = fewer
    distances = [_distance(state, survivor) for state in three]
    x, y = three[SADDLE]
    if max(distances) < _SAME_STATE:
        return Fold(bracket.item(0), x, y, "pitchfork")
    vanishing_x, vanishing_y = three[UPPER if distances[LOWER] < distances[UPPER] else LOWER]
    return Fold(bracket.item(0), (x + vanishing_x) / 2, (y + vanishing_y) / 2)


def diagram(path: Path, low: float, high: float, folds: list[Fold], points: int) -> Diagram:
    """Sample the branches from `low` to `high` at about `points` values, given the path's folds in ascending order."""
    folds = [fold for fold in folds if low < fold.parameter < high]
    cuts = [low, *(fold.parameter for fold in folds), high]
    stretches = _stretches(cuts, points)
    shares = _solve(path, stretches.ravel())[0].reshape(2, *stretches.shape, 3)
    branches = []
    for index, stretch in enumerate(stretches):
        states = shares[:, index]  # (2, points, 3)
        is_unique = math.isnan(states[0, len(stretch) // 2, SADDLE])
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
    fractions = _chebyshev_fractions(max(points // (len(cuts) - 1), _FEWEST_POINTS))
    return np.array([left + (right - left) * fractions for left, right in pairwise(cuts)])


@lru_cache(maxsize=4)
def _chebyshev_fractions(count: int) -> Array:
    angles = np.arange(count) * (np.pi / 2 / (count - 1))
    return np.asarray(np.sin(angles) ** 2)


def _at_fold(fold: Fold, solved: Array, beside: Array) -> Array:
    """The states (2, 3) at a fold, slot for slot with those `beside` it (2, 3).

    All lie at the fold but the one that survives it, which is taken from those `solved` there (2, 3).
    """
    states = np.array([[fold.x] * 3, [fold.y] * 3])
    if fold.kind == "fold":
        states[:, _furthest(fold, beside)] = solved[:, _furthest(fold, solved)]
    return states


def _furthest(fold: Fold, shares: Array) -> int:
    """The slot of `shares` (2, 3) whose equilibrium is furthest from a fold."""
    distances = [_distance(state, fold.coordinates) for state in _states(shares)]
    return distances.index(max(distances))
