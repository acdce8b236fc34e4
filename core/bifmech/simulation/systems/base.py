"""The questions that the planner, the studies and the reports ask of a system, each about a whole batch.

States are as in `kernels.layout`, with the dimensions along the first axis and the batch along the last.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from bifmech.domain.declaration import BaseDomain, Levels
from bifmech.domain.recording import shape_of
from bifmech.kernels.arrays import Array, Numbers, Point
from bifmech.kernels.fates import UNDECIDED, LongAfter
from bifmech.kernels.pieces import Coefficients
from bifmech.kernels.record import Record

if TYPE_CHECKING:
    from bifmech.simulation.systems.paper import Paper


class Branch(Protocol):
    """A stretch of equilibria with one stability."""

    @property
    def parameter(self) -> Array: ...
    @property
    def coordinates(self) -> Array: ...
    @property
    def stable(self) -> bool: ...


class SpecialPoint(Protocol):
    """Where branches end, cross, or lose their stability to a cycle."""

    @property
    def parameter(self) -> float: ...
    @property
    def coordinates(self) -> Sequence[float]: ...
    @property
    def kind(self) -> str: ...


class Diagram(Protocol):
    @property
    def branches(self) -> Sequence[Branch]: ...
    @property
    def folds(self) -> Sequence[SpecialPoint]: ...
    def to_frame(self) -> Any: ...


class Landscape(ABC):
    """The stable states of n members under constant conditions, each in a numbered *slot*.

    Attributes:
        stable: States (slots, d, n), of which each member has the first `count` (n,).
        complete: For each member, whether it is proved to have no other equilibrium.
        pace: For each member, the time in which its slowest part forgets its past.
        fastest: A bound on the rates in the equations.
    """

    stable: Array
    count: Array
    complete: Array
    pace: Array
    fastest: float

    @abstractmethod
    def unstable(self) -> Array:
        """The first member's other equilibria, (d, k)."""

    @abstractmethod
    def destination(self, states: Array) -> Array:
        """The slot that each state (d, m) settles at, or one of `kernels.fates`."""

    @abstractmethod
    def is_pure(self, states: Array) -> Array:
        """Whether each stable state (d, n) lacks an action altogether, as it can where there is no noise."""

    @abstractmethod
    def shortfall(self, coordinates: Array, slot: Array) -> Array:
        """How far runs (d, points, n) stayed from tipping into a slot's basin: above 1, and the less the nearer."""

    @abstractmethod
    def take(self, members: Array) -> "Landscape":
        """These members, in this order."""


class Unexplored(Landscape):
    """For work that needs no equilibria, so that none is looked for. `pace` only spaces the samples of a run."""

    def __init__(self, dimensions: int, size: int, pace: float) -> None:
        self.stable = np.zeros((1, dimensions, size))
        self.count = np.zeros(size, dtype=int)
        self.complete = np.zeros(size, dtype=bool)
        self.pace = np.full(size, pace)
        self.fastest = 1 / pace

    def unstable(self) -> Array:
        return self.stable[0, :, :0]

    def destination(self, states: Array) -> Array:
        return np.full(states.shape[1], UNDECIDED)

    def is_pure(self, states: Array) -> Array:
        return np.zeros(states.shape[1], dtype=bool)

    def shortfall(self, coordinates: Array, slot: Array) -> Array:
        raise ValueError("without equilibria there is no basin to fall short of")

    def take(self, members: Array) -> "Unexplored":
        return Unexplored(self.stable.shape[1], len(members), float(self.pace[0]))


class System(ABC):
    """A domain's mathematics: of one member or, where its parameters are arrays of length `size`, of that many."""

    paper: "Paper | None" = None  # what the paper adds, where it applies
    drifts = False  # whether the equations change with time

    def __init__(self, domain: BaseDomain, size: int) -> None:
        self.domain: Any = domain
        self.size = size
        self.shape = shape_of(domain)

    def for_members(self, domain: BaseDomain, size: int) -> Self:
        """The same equations under other values, with nothing about their form worked out again."""
        other = copy(self)
        other.domain, other.size = domain, size
        return other

    @abstractmethod
    def equations(self, level: Levels, time: Numbers, like: Array) -> tuple[Record, Array]:
        """The record, and its coefficients along a new first axis, in the shape of `like` and the members."""

    def coefficients(self, level: Levels, time: Numbers, like: Array) -> Coefficients:
        """The same coefficients, for `fit_pieces`: those that the levels and the time leave alone may stay small."""
        return self.equations(level, time, like)[1]

    @abstractmethod
    def weigh(self, pieces: Array, spans: Array) -> Array:
        """What an error in each coefficient does to the state, as `fit_pieces` asks."""

    @abstractmethod
    def landscape(self, level: Levels, time: float) -> Landscape:
        """With this much of each lever on for ever, and the conditions frozen at this time."""

    @abstractmethod
    def settle(self, level: Levels, time: float, states: Array) -> LongAfter:
        """What becomes of states (d, n) under the same."""

    @abstractmethod
    def is_trapped(self, corners: Levels, start: Array, target: Array) -> bool:
        """Whether a region is found that holds `start` (d,) but not `target`, and that none of these levels leaves."""

    @abstractmethod
    def diagram(self, levels_at: Callable[[Array], Levels], time: float, span: Point) -> Diagram:
        """The branches of equilibria along a parameter that sets the levels."""
