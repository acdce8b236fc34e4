"""What the search asks of a family of candidates, be they schedules or rules.

A candidate is a column of *genes*, and is made of *parts*, such as pulses. The search keeps candidates on *islands*,
and an island's *support* is a column that says what form its members may take. Genes are (genes, islands, members),
one candidate's are (genes,), and supports are (rows, islands).
"""

from abc import ABC, abstractmethod
from itertools import combinations
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

from bifmech.kernels.arrays import Array
from bifmech.planning.evolution import Judge, Population
from bifmech.simulation.problem import Courses, Problem
from bifmech.simulation.rules import Rule
from bifmech.simulation.schedule import Schedule

Batch = TypeVar("Batch", bound=Courses)

_FEW_PARTS = 6  # up to this many, every three of them have an island too
_MANY_PARTS = 10  # with more, there are too many pairs to give each an island


class Family(ABC, Generic[Batch]):
    """Turns genes into something to simulate, and proposes genes.

    Attributes:
        parts: How many a candidate may have.
        by_ratio: The places of the genes that evolve by ratios.
        is_plain: Whether the first islands surely cover every good form of two parts.
    """

    problem: Problem
    parts: int
    by_ratio: Array
    is_plain: bool = False

    @abstractmethod
    def courses(self, genes: Array, *, rounded: bool = True) -> Batch:
        """The candidates for genes (genes, n); if `rounded`, to the digits that a person could enact."""

    @abstractmethod
    def stated(self, genes: Array) -> Schedule | Rule:
        """One candidate as users see it."""

    @abstractmethod
    def in_use(self, genes: Array) -> Array:
        """Which parts (parts, ...) of repaired genes do anything."""

    @abstractmethod
    def first_supports(self) -> Array:
        """The islands to start with. The last one may use every part."""

    @abstractmethod
    def seeds(self, supports: Array, count: int, judge: Judge, generator: Generator) -> Population:
        """The first members: `count` an island, or fewer if each is slow to judge."""

    @abstractmethod
    def neighbours(self, best: Array, count: int, generator: Generator) -> tuple[Array, Array]:
        """The genes of `count` members an island around one candidate, and the islands' supports.

        The first island keeps its form, and holds the candidate itself.
        """

    @abstractmethod
    def nudge(self, genes: Array, supports: Array, generator: Generator) -> Array:
        """Bring trials within bounds and supports, and move some to forms that often win. It may overwrite them."""

    @abstractmethod
    def blurred(self, best: Array, count: int, generator: Generator) -> Array:
        """One island of `count` members, so close to one candidate that they differ in little but how they round."""

    @abstractmethod
    def in_form_of(self, best: Array, genes: Array) -> Array:
        """One island of trials, brought within bounds and to the form of one candidate."""


def groups_of(count: int) -> Array:
    """Which parts (parts, groups) each small group has, and last, a group of all. Parts are listed best first."""
    groups: list[tuple[int, ...]] = [(part,) for part in range(count if count > 1 else 0)]
    if count > _MANY_PARTS:
        groups += [tuple(range(size)) for size in range(2, count)]
    else:
        sizes = [size for size in ((2, 3) if count <= _FEW_PARTS else (2,)) if size < count]
        groups += [group for size in sizes for group in combinations(range(count), size)]
    return np.array([[part in group for group in (*groups, range(count))] for part in range(count)])


def groups_around(used: Array) -> Array:
    """The parts in use (parts,), and then each set with one added, dropped or swapped, except the empty set."""
    flips = np.eye(len(used), dtype=bool)
    swaps = [flips[old] | flips[new] for old in np.flatnonzero(used) for new in np.flatnonzero(~used)]
    changed = [used ^ change for change in (*flips, *(swaps if len(used) <= _MANY_PARTS else ()))]
    return np.array([used, *(group for group in changed if group.any())]).T
