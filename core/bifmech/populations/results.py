"""The equilibria that a `PopulationGame` gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

from bifmech.kernels.arrays import Array


@dataclass(frozen=True, eq=False)
class PopulationEquilibrium:
    """One quantal response equilibrium.

    `shares` has one array a population, and `coordinates` (d,) each population's shares except its last. `stable` is
    at equal speeds. `welfare` is the sum of the populations' mean payoffs.

    >>> PopulationGame.from_tables([[1, 0], [0, 1]]).qre(1)[0].shares
    (array([0.5, 0.5]),)
    """

    shares: tuple[Array, ...]
    coordinates: Array
    stable: bool
    welfare: float


@dataclass(frozen=True, eq=False)
class Equilibria(Sequence[PopulationEquilibrium]):
    """A sequence of equilibria in the order of their coordinates. `complete` means proved to be all that there are.

    >>> found = PopulationGame.from_tables([[1, 0], [0, 1]]).qre(0.25)
    >>> len(found), found.complete
    (3, True)
    """

    points: tuple[PopulationEquilibrium, ...]
    complete: bool

    def __len__(self) -> int:
        return len(self.points)

    @overload
    def __getitem__(self, place: int) -> PopulationEquilibrium: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[PopulationEquilibrium]: ...
    def __getitem__(self, place: int | slice) -> PopulationEquilibrium | Sequence[PopulationEquilibrium]:
        return self.points[place]
