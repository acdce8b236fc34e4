"""One precision, estimated from its profile likelihood.

The interval holds the precisions that a likelihood-ratio test does not reject (Wilks 1938, Annals of Mathematical
Statistics 9). A "place" is a log precision, and a "height" a log-likelihood.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.studies.maximum import maximise
from bifmech.studies.precision_grid import WELL_INTO_USUAL, PrecisionGrid
from bifmech.theory.brackets import narrow

Status: TypeAlias = Literal["estimated", "unbounded", "zero", "not identified"]
Interval: TypeAlias = tuple[float, float | None]  # None where it has no upper end
Profile: TypeAlias = Callable[[Array], Array]  # places to the best heights there, over any other precision

DROP = 1.920729410347062  # half the 95% point of chi-squared with one degree of freedom
_EDGE_PARTS = 16  # reading this many places costs little more than reading one
_EDGE_ROUNDS = 5  # which find an interval's end to a millionth of a grid cell
_OPEN_REACH = 3  # an open end of an interval is shown out to e**3, or 20, times the estimate


@dataclass(frozen=True)
class Estimate:
    """One fitted precision, lambda = 1 / T.

    Attributes:
        name: The population's; "both" or "all" if they share the precision.
        status: "estimated"; "zero" or "unbounded" if the likelihood is highest at that end; "not identified" if it
            is flat.
        precision: Lambda; None where it is unbounded or not identified.

    Example:
        >>> from bifmech import Choices, Game, fit
        >>> game = Game([[4, 0], [0, 1]], [[0, 4], [4, 0]])
        >>> (estimate,) = fit(Choices.of(game, 128, 67, 47)).estimates
        >>> estimate.status, round(estimate.temperature, 2), [round(end, 2) for end in estimate.interval]
        ('estimated', 2.0, [0.08, 1.11])
    """

    name: str
    status: Status
    precision: float | None
    place: float = field(repr=False)  # of the maximum, whatever the status
    height: float = field(repr=False)
    on_grid: Array = field(repr=False, compare=False)  # the heights at the grid's places
    grid: PrecisionGrid = field(repr=False)
    profile: Profile = field(repr=False)

    @classmethod
    def of(cls, name: str, profile: Profile, grid: PrecisionGrid, noise: float) -> Self:
        """Maximise a profile. Heights that differ by less than `noise` count as equal."""
        found = maximise(profile, grid.places)
        place = float(found.place[0])
        height = float(found.height[0])
        is_best = found.on_grid[0] >= height - noise
        status: Status = "estimated"
        if is_best[0] and is_best[WELL_INTO_USUAL]:
            status = "not identified"
        elif is_best[-1]:
            status = "unbounded"
        elif is_best[0]:
            status = "zero"
        precision = {"estimated": float(np.exp(place)), "zero": 0.0}.get(status)
        return cls(name, status, precision, place, height, found.on_grid[0], grid, profile)

    @property
    def temperature(self) -> float | None:
        """T = 1 / lambda; None unless the status is "estimated"."""
        return 1 / self.precision if self.precision else None

    @cached_property
    def interval(self) -> Interval:
        """The 95% profile-likelihood interval: the span of all precisions that are not rejected."""
        return self.within(DROP)

    def within(self, drop: float) -> Interval:
        """The span of all precisions whose log-likelihood is within `drop` of the best."""
        least = self.height - drop
        at = self.grid.places.searchsorted(self.place)
        places = np.insert(self.grid.places, at, self.place)
        accepted = np.flatnonzero(np.insert(self.on_grid, at, self.height) >= least)
        first, last = accepted[0], accepted[-1]
        low = 0.0 if first == 0 else self._edge(places[first], places[first - 1], least)
        high = None if last == len(places) - 1 else self._edge(places[last], places[last + 1], least)
        return low, high

    def _edge(self, accepted: float, rejected: float, least: float) -> float:
        """The outermost precision between two places whose height is at least `least`."""

        def accepts(places: Array) -> Array:
            return self.profile(places) >= least

        edge, _ = narrow(accepts, np.array([accepted]), np.array([rejected]), parts=_EDGE_PARTS, rounds=_EDGE_ROUNDS)
        return float(np.exp(edge[0]))

    def near(self, points: int, widen: float) -> Array:
        """`points` evenly spaced places across the interval, made `widen` times as wide about its middle."""
        low, high = self.interval
        centre = np.clip(self.place, self.grid.usual_low, self.grid.usual_high)
        first = np.log(low) if low else centre - _OPEN_REACH
        last = np.log(high) if high else max(centre, first) + _OPEN_REACH
        middle = (first + last) / 2
        width = widen * abs(last - first)
        places: Array = middle + width * np.linspace(-0.5, 0.5, points)
        return places.clip(self.grid.places[0], self.grid.places[-1])
