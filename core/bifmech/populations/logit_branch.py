"""Gambit's principal branch: the logit equilibria that start from uniform play, as all players cool together.

It is defined by McKelvey and Palfrey, "Quantal response equilibria for normal form games", 1995. A *precision* is one
over a temperature.

In a game with ties or symmetries, the branch may meet another. As in Gambit, it then turns off, as the branch of
a very slightly different game would. Which way is a convention, and Gambit's is followed.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from bifmech.errors import InputError
from bifmech.kernels.arrays import LARGEST, Array, all_within, numbers
from bifmech.populations.continuation import Curve, Kind, Point, corrected, crossing, favoured_arm, follow
from bifmech.populations.logit_equations import converge_on_logit

_PRECISION = -1  # its place among the unknowns
_TIE_BREAK = 1e-3  # how much each nudge exceeds the one before, so that no symmetry of a game cancels them
_MOST_TURNS = 1000  # at branch points; only a branch that rounding has led into a loop makes so many


@dataclass(frozen=True)
class LogitSpecialPoint:
    """A "fold" or a "branch point" at the precision `parameter`, which is known to within `precision`.

    `shares` has one array for each population.
    """

    parameter: float
    shares: list[Array]
    kind: Kind
    precision: float


@dataclass(frozen=True)
class LogitBranch:
    """Points in their order along the branch, so `precisions` (points,) falls for a while after a fold.

    `shares` has one array (actions, points) for each population.
    """

    precisions: Array
    shares: list[Array]
    special_points: list[LogitSpecialPoint]


def branch_from_uniform(
    tables: Sequence[ArrayLike], precisions: ArrayLike, ratios: ArrayLike | None = None
) -> list[list[Array]]:
    """The first equilibrium at each precision, along the branch from uniform play.

    Parameters
    ----------
    tables
        One array for each player, each indexed by every player's action. A single table is one population that plays
        itself, indexed `[own][other]...[other]`.
    precisions
        Values of 1 / T, from zero and in any order.
    ratios
        Each population's precision as a multiple of the common one; all one unless given.

    Returns
    -------
    For each precision, one array of shares for each population.

    Examples
    --------
    >>> [(row, column)] = branch_from_uniform([[[10, 0], [0, 5]], [[2, 0], [0, 4]]], [1.0])
    >>> column.round(4)
    array([0.8806, 0.1194])
    """
    game = _LogitGame(tables, ratios)
    targets = _from_zero(precisions, "precisions").ravel() * game.unit
    places = np.empty((len(targets), len(game.uniform)))
    steps = pairwise(game.points())
    before, after = next(steps)
    for index in targets.argsort():
        while after.place[_PRECISION] < targets[index]:
            before, after = next(steps)
        places[index] = crossing(game.curve, before, after, _PRECISION, targets[index])
    return [game.shares(place) for place in places]


def trace_from_uniform(tables: Sequence[ArrayLike], until: float, ratios: ArrayLike | None = None) -> LogitBranch:
    """The branch from uniform play, up to where its precision first reaches `until`.

    Parameters
    ----------
    tables, ratios
        As for `branch_from_uniform`.
    until
        The last precision.

    Returns
    -------
    The points of the branch, with its folds and branch points. A branch point at which an even number of directions
    turn singular together is passed without being listed.

    Examples
    --------
    >>> [point] = trace_from_uniform([[[1, 0], [0, 1]]], until=5).special_points
    >>> point.kind, round(point.parameter, 6)
    ('branch point', 2.0)
    """
    game = _LogitGame(tables, ratios)
    target = float(_from_zero(until, "until")) * game.unit
    places = []
    special_points = []
    for before, after in pairwise(game.points()):
        places.append(before.place)
        if before.kind:
            parameter = float(before.place[_PRECISION] / game.unit)
            shares = game.shares(before.place)
            special_points.append(LogitSpecialPoint(parameter, shares, before.kind, before.precision / game.unit))
        if after.place[_PRECISION] >= target:
            places.append(crossing(game.curve, before, after, _PRECISION, target))
            break
    columns = np.array(places).T
    return LogitBranch(columns[_PRECISION] / game.unit, game.shares(columns), special_points)


class _LogitGame:
    """Tables as the tracer takes them. Payoffs are counted in `unit`s, so that a trace is the same in any currency."""

    def __init__(self, tables: Sequence[ArrayLike], ratios: ArrayLike | None) -> None:
        own_first, seats = _seated([numbers(table, "tables") for table in tables])
        # Only the gaps between a player's own actions matter.
        gaps = np.array([(table - table[0]).ravel() for table in own_first])
        if ratios is not None:
            multiples = _from_zero(ratios, "ratios")
            if multiples.shape != (len(gaps),):
                raise InputError(f"must have one number for each of the {len(gaps)} populations", "ratios")
            gaps *= multiples[:, None]
        self.unit = float(np.abs(gaps).max()) or 1.0

        counts = [len(table) for table in own_first]
        starts = [0, *accumulate(counts)]
        self._blocks = [slice(start, end) for start, end in pairwise(starts)]
        self.uniform = np.zeros(starts[-1] + 1)
        for block, count in zip(self._blocks, counts, strict=True):
            self.uniform[block] = -math.log(count)
        converge = partial(converge_on_logit, gaps / self.unit, np.array(seats), np.array(starts))
        self.curve = Curve(converge, scales=lambda place: 1.0 + np.abs(place))

    def points(self) -> Iterator[Point]:
        """The branch, without end."""
        cooling = np.zeros(len(self.uniform))
        cooling[_PRECISION] = 1.0
        start = corrected(self.curve, self.uniform, cooling, reach=0.0)
        assert start, "at zero precision, uniform play is a regular solution of every game"
        furthest = 0.0
        for _ in range(_MOST_TURNS):
            yield start
            for point in follow(self.curve, start):
                furthest = max(furthest, point.place.item(_PRECISION))
                yield point
                if point.kind == "branch point" and (arm := favoured_arm(self.curve, point, self._nudge())):
                    start = arm
                    break
            else:
                break
        limit = furthest / self.unit
        raise InputError(
            f"the branch from uniform play is lost in rounding beyond 1/T = {limit:.6g}; "
            f"ask for a temperature above {1 / limit:.3g}"
        )

    def _nudge(self) -> Array:
        """What Gambit adds to the same equations at a branch point: amounts that alternate in sign."""
        numbered = np.arange(1, len(self.uniform))
        return np.asarray((-1.0) ** numbered * (1 + _TIE_BREAK * numbered))

    def shares(self, place: Array) -> list[Array]:
        """Each population's shares (actions, ...) at places (unknowns, ...)."""
        return [np.exp(place[block]) for block in self._blocks]


def _seated(tables: list[Array]) -> tuple[list[Array], list[list[int]]]:
    """Each table with its owner's action first, and the population that each of its axes then draws from."""
    shapes = [table.shape for table in tables]
    players = len(shapes[0]) if shapes else 0
    plays_itself = len(tables) == 1 and len(set(shapes[0])) == 1
    one_for_each = len(tables) == players and len(set(shapes)) == 1
    if players < 2 or 0 in shapes[0] or not (plays_itself or one_for_each):
        fix = "give one table for each player, each indexed by every player's action, or a single square table"
        raise InputError(f"shapes {shapes} are not those of a game; {fix}", "tables")
    if not all(all_within(table, -LARGEST, LARGEST) for table in tables):
        raise InputError("payoffs must be finite", "tables")
    if plays_itself:
        return tables, [[0] * players]
    seats = [[owner, *(other for other in range(players) if other != owner)] for owner in range(players)]
    return [table.transpose(order) for table, order in zip(tables, seats, strict=True)], seats


def _from_zero(value: ArrayLike, field: str) -> Array:
    array = numbers(value, field)
    if not all_within(array, 0.0, LARGEST):
        raise InputError("must be finite, and zero or more", field)
    return array
