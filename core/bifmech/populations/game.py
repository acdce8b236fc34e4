"""`PopulationGame`: the validating front of the methods for payoff tables of any shape."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bifmech.errors import InputError
from bifmech.kernels import arrays
from bifmech.kernels.arrays import Array, Point, numbers
from bifmech.kernels.fates import PURE
from bifmech.kernels.integrator import TOLERANCE
from bifmech.populations import play
from bifmech.populations.basins import Basins
from bifmech.populations.cooling import PopulationDiagram, cooling_diagram, is_searchable, shares_from_uniform
from bifmech.populations.play import PopulationTrajectory, Steps
from bifmech.populations.rest_points import rest_points
from bifmech.populations.results import Equilibria, PopulationEquilibrium
from bifmech.populations.tables import Tables

_SAME_SHARES = 1e-6  # unproved equilibria that agree so far in every share are one
_ORDER_DIGITS = 10  # coordinates that agree so far are tied, so that rounding does not decide the order
_COLDEST = 0.01  # of the largest payoff gap: where a diagram starts unless it is told


class PopulationGame:
    """A game of any number of populations and actions. Build one with `from_tables`.

    `tables` are its payoffs, `actions` has each population's number of actions, and `layout` converts coordinates,
    which are each population's shares except its last.

    Examples
    --------
    >>> market = PopulationGame.from_tables([[10, 5, -4], [4, 7, 2], [0, 2, 6]])
    >>> [one.stable for one in market.qre(1)]
    [True, False, True]
    """

    def __init__(self, tables: Tables) -> None:
        self.tables = tables.tables
        self.layout = tables.layout
        self.actions = tables.layout.actions
        self._whole = tables
        # A population with one action has no equation, so searches run on the game of the others.
        self._movers = np.flatnonzero(np.array(self.actions) > 1)
        self._moving = tables.cut_to(self.actions) if 0 < len(self._movers) < len(self.actions) else tables

    @classmethod
    def from_tables(cls, *tables: ArrayLike) -> Self:
        """A game from its payoffs.

        Parameters
        ----------
        tables
            One for each player, each indexed by every player's action. A single square table, `[own][other]`, is one
            population that plays itself; with more axes, it meets in groups of that many.

        Returns
        -------
        The game, which keeps a copy of the tables.

        Examples
        --------
        >>> PopulationGame.from_tables([[3, 0, 1], [0, 2, 1]], [[2, 0, 1], [0, 3, 1]]).actions
        (2, 3)
        """
        return cls(Tables.checked(tables, [f"table {number}" for number in range(1, len(tables) + 1)]))

    def __repr__(self) -> str:
        return f"PopulationGame(actions={self.actions}, players={self.tables[0].ndim})"

    def qre(self, *temperature: ArrayLike) -> Equilibria:
        """Every quantal response equilibrium, or all that were found where no proof could be had.

        Parameters
        ----------
        temperature
            Above zero: one for all, or one for each population, as separate arguments or one sequence.

        Returns
        -------
        A sequence whose items have `shares`, `coordinates`, `stable` and `welfare`. Its `complete` is true only if it
        is proved that there are no others. It holds the equilibrium that `from_uniform` gives.

        Examples
        --------
        >>> found = PopulationGame.from_tables(np.diag([12, 8, 5]), np.diag([3, 3.5, 4])).qre(0.8)
        >>> len(found), found.complete
        (7, True)
        """
        heat = self._temperatures(temperature)
        if not len(self._movers):
            return Equilibria((self._equilibrium([], stable=True),), complete=True)
        if not is_searchable(self._moving):
            return Equilibria((self.from_uniform(*temperature),), complete=False)
        found = rest_points(self._moving.record, self._moving.coefficients(heat[:, None])[:, 0])
        points = [
            self._equilibrium(self._moving.shares(state), stable=stable)
            for state, stable in zip(found.states.T, found.stable.tolist(), strict=True)
        ]
        if not found.complete:
            points = _distinct([*points, self.from_uniform(*temperature)])
        return Equilibria(tuple(points), found.complete)

    def from_uniform(self, *temperature: ArrayLike) -> PopulationEquilibrium:
        """Gambit's equilibrium: the first at this temperature on the branch that starts from uniform play.

        All populations cool together, in the ratio of their temperatures. The paper's `Game.principal` holds the
        column's temperature fixed instead, and may be another equilibrium.

        Parameters
        ----------
        temperature
            As for `qre`. Gambit's lambda is one over it.

        Returns
        -------
        One equilibrium, like an item of `qre`.

        Examples
        --------
        >>> PopulationGame.from_tables([[10, 0], [0, 5]], [[2, 0], [0, 4]]).from_uniform(1).coordinates.round(3)
        array([1.   , 0.881])
        """
        heat = self._temperatures(temperature)
        if not len(self._movers):
            return self._equilibrium([], stable=True)
        shares = shares_from_uniform(self._moving, heat)
        return self._equilibrium(shares, stable=self._moving.is_stable(shares, heat))

    def simulate(
        self, start: ArrayLike, steps: Steps, *, speed: ArrayLike = 1.0, samples: int = 1, tolerance: float = TOLERANCE
    ) -> PopulationTrajectory:
        """Run Eq. 2 from one start or n. An action that nobody plays at the start is never taken up.

        Parameters
        ----------
        start
            Coordinates, (d,) or (n, d).
        steps
            Each is `(duration, *temperatures)`, with one temperature for all or one for each population. A temperature
            is a number or n numbers; zero gives the replicator equation.
        speed
            One for all, or one for each population.
        samples
            The states to record in each step.
        tolerance
            Bounds each of the integrator's steps' error in the logits.

        Returns
        -------
        The `times`, the `states` at them, and the `end`, all in coordinates.

        Examples
        --------
        >>> PopulationGame.from_tables([[2.6, 3.5], [3.1, 3.0]]).simulate([0.1], [(100, 0)]).end.round(6)
        array([0.5])
        """
        speeds = self._for_each(numbers(speed, "speed"), "speed")
        if not ((speeds > 0) & (speeds < np.inf)).all():
            raise InputError("must be finite and above zero", "speed")
        times, states = play.simulate(self._whole, start, steps, speeds, samples, tolerance)
        names = (f"x{own}_{action}" for own, count in enumerate(self.actions, 1) for action in range(1, count))
        return PopulationTrajectory(times, states, tuple(names))

    def basin(self, start: ArrayLike, *temperature: ArrayLike) -> Array:
        """Where each start settles, at equal speeds.

        Parameters
        ----------
        start
            Coordinates, (d,) or (n, d).
        temperature
            As for `qre`.

        Returns
        -------
        For each start, the index in `qre(temperature)` of the equilibrium that it reaches. It is -1 for a start with a
        share of zero, -2 for one that cycles, and -3 for one that is undecided, as on the border between two basins.

        Examples
        --------
        >>> PopulationGame.from_tables([[1, 0], [0, 1]]).basin([[0.4], [0.6], [1.0]], 0.25)
        array([ 0,  2, -1])
        """
        heat = self._temperatures(temperature)
        first = numbers(start, "start")
        shares = play.starting_shares(self.layout, first)
        inside = np.concatenate(shares).min(axis=0) > 0
        reached = np.where(inside, 0, PURE)
        if len(self._movers) and inside.any():
            basins = Basins.of(self._moving.record, self._moving.coefficients(heat[:, None]))
            fates = basins.destination(play.logits_of([own[:, inside] for own in shares]))
            listed = [one.coordinates for one in self.qre(*temperature)]
            stable = self._moving.layout.coordinates(basins.stable[:, :, 0].T).T
            places = np.array([nearest(listed, coordinates)[0] for coordinates in stable])
            reached[inside] = np.where(fates < 0, fates, places[fates.clip(0)])
        return reached.reshape(first.shape[:-1])

    def bifurcation(self, span: Point | None = None) -> PopulationDiagram:
        """The branches of equilibria along a temperature that all populations share.

        Parameters
        ----------
        span
            The lowest and highest temperature. By default it runs from a hundredth of the largest payoff gap up to
            where there can be only one equilibrium.

        Returns
        -------
        `branches`, each with `parameter` (m,), `coordinates` (d, m) and `stable`; and `special_points`, each with its
        `kind` ("fold", "branch point" or "onset of cycles"), `parameter`, `coordinates` and `precision`. In a game too
        large to search, `searched` is false and there is only the branch from uniform play.

        Examples
        --------
        >>> [point] = PopulationGame.from_tables([[1, 0], [0, 1]]).bifurcation().special_points
        >>> point.kind, round(point.parameter, 6)
        ('branch point', 0.5)
        """
        gap = self._whole.largest_gap or 1.0
        # Each other player's shares move one's own by at most gap / T times as much, so above this they contract.
        hottest = gap * max(self.tables[0].ndim - 1, 1)
        ends = arrays.temperatures((_COLDEST * gap, hottest) if span is None else span, "span")
        if ends.shape != (2,) or ends[0] >= ends[1]:
            raise InputError("must be (low, high) with low below high", "span")
        return cooling_diagram(self._moving, float(ends[0]), float(ends[1]))

    def _for_each(self, values: Array, field: str) -> Array:
        count = len(self.actions)
        if values.shape not in ((), (1,), (count,)):
            each = f", or one for each of the {count} populations" if count > 1 else ", as there is one population"
            raise InputError(f"must be one number{each}; got {values.size}", field)
        return np.full(count, values)

    def _temperatures(self, given: Sequence[ArrayLike]) -> Array:
        """Those of the populations that have a choice."""
        heat = arrays.temperatures(given[0] if len(given) == 1 else np.array(given, dtype=object), "temperature")
        return np.asarray(self._for_each(heat, "temperature")[self._movers])

    def _equilibrium(self, moving: Sequence[Array], *, stable: bool) -> PopulationEquilibrium:
        """From the shares of the populations that have a choice."""
        in_turn = iter(moving)
        shares = tuple(next(in_turn) if count > 1 else np.ones(1) for count in self.actions)
        coordinates = np.concatenate([own[:-1] for own in shares])
        return PopulationEquilibrium(shares, coordinates, stable, self._whole.welfare(shares))


def _distinct(found: Sequence[PopulationEquilibrium]) -> list[PopulationEquilibrium]:
    """The first of each that was found more than once, in the order of their coordinates."""
    kept: list[PopulationEquilibrium] = []
    for one in found:
        _, distance = nearest([other.coordinates for other in kept], one.coordinates)
        if distance > _SAME_SHARES:
            kept.append(one)
    return sorted(kept, key=lambda one: tuple(one.coordinates.round(_ORDER_DIGITS)))


def nearest(candidates: Sequence[ArrayLike], coordinates: Array) -> tuple[int, float]:
    """The place of the candidate nearest to these coordinates, and how far it is; infinitely if there is none."""
    distances = [float(np.abs(np.asarray(one) - coordinates).max(initial=0.0)) for one in candidates] or [np.inf]
    return int(np.argmin(distances)), min(distances)
