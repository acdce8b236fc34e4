"""Payoff tables along a temperature that all populations share: every branch, or only the one from uniform play."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bifmech.kernels.arrays import Array, Point
from bifmech.kernels.record import Record
from bifmech.populations.diagrams import Branch, Diagram, SpecialPoint, diagram
from bifmech.populations.logit_branch import branch_from_uniform, trace_from_uniform
from bifmech.populations.tables import Tables

_MOST_WEIGHTS = 600  # of a record that is searched for equilibria; it takes about a second at this size


@dataclass(frozen=True)
class PopulationDiagram(Diagram):
    """The `branches` and `special_points` over a `span` of temperatures.

    If the game is too large to be `searched`, they are only those of the branch from uniform play.
    """

    span: Point
    searched: bool

    @property
    def special_points(self) -> list[SpecialPoint]:
        """Folds, branch points and onsets of cycles, from the coldest. As for a `Game`, `folds` has them too."""
        return self.folds


def is_searchable(tables: Tables) -> bool:
    return sum(tables.weights) <= _MOST_WEIGHTS


def _with_opponent(tables: Tables) -> list[Array]:
    """The tracer needs a second seat, so a lone chooser gets one that does not matter."""
    first = tables.tables[0]
    return list(tables.tables) if first.ndim > 1 else [np.outer(first, np.ones(len(first)))]


def shares_from_uniform(tables: Tables, temperatures: Array) -> list[Array]:
    """Each population's shares where the branch from uniform play first meets these temperatures (populations,)."""
    coldest = temperatures.min()
    return branch_from_uniform(_with_opponent(tables), [1 / coldest], coldest / temperatures)[0]


def cooling_diagram(tables: Tables, low: float, high: float) -> PopulationDiagram:
    """From temperature `low` to `high`, for tables in which every population has a choice, or none has."""

    def path(temperatures: Array) -> tuple[Record, Array]:
        return tables.record, tables.coefficients(np.tile(temperatures, (len(tables.tables), 1)))

    if not tables.layout.dimensions:
        found = Diagram([Branch(np.array([low, high]), np.empty((0, 2)), stable=True)], [])
    elif is_searchable(tables):
        found = diagram(path, tables.layout, low, high, geometric=True)
    else:
        found = _from_uniform(tables, low, high)
    return PopulationDiagram(found.branches, found.folds, (low, high), is_searchable(tables))


def _coordinates(shares: list[Array]) -> Array:
    return np.concatenate([own[:-1] for own in shares])


def _from_uniform(tables: Tables, low: float, high: float) -> Diagram:
    """The branch from uniform play, in stretches of one stability."""
    traced = trace_from_uniform(_with_opponent(tables), 1 / low)
    special_points = [
        SpecialPoint(
            1 / one.parameter, tuple(_coordinates(one.shares).tolist()), one.kind, one.precision / one.parameter**2
        )
        for one in traced.special_points
        if one.parameter * high >= 1
    ]
    within = traced.precisions * high >= 1
    within[-1] = True  # it lies at `low`, whatever rounding says
    temperatures = 1 / traced.precisions[within]
    shares = [own[:, within] for own in traced.shares]
    stable = _stability_along(tables, shares, temperatures)
    cuts = [0, *(np.flatnonzero(np.diff(stable)) + 1), len(stable)]
    coordinates = _coordinates(shares)
    branches = [
        Branch(temperatures[first : last + 1], coordinates[:, first : last + 1], bool(stable[first]))
        for first, last in pairwise(cuts)
    ]
    return Diagram(branches, sorted(special_points, key=lambda one: one.parameter))


def _stability_along(tables: Tables, shares: list[Array], temperatures: Array) -> Array:
    """Whether each point is stable, given shares (actions, points) and temperatures (points,)."""
    count = len(tables.tables)
    return np.array(
        [
            tables.is_stable([own[:, point] for own in shares], np.full(count, temperature))
            for point, temperature in enumerate(temperatures)
        ]
    )
