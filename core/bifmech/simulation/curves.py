"""Quantities along a run as piecewise polynomials, so that integrals and crossing times are solved for.

Each panel holds values at equally spaced nodes, both ends included. Integrals are closed Newton-Cotes rules: the
trapezoid rule with one part a panel, Simpson's with two, and Boole's with four.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from bifmech.kernels.arrays import Array

_FINE_POINTS = 513  # of a panel; straight lines between them are within 1e-6 of the polynomial's own bend
_PEAK_PANELS = 4  # the highest panels by their nodes, one of which holds the peak between nodes


@cache
def node_places(parts: int) -> Array:
    """Where a panel's nodes lie, from 0 to 1."""
    return np.linspace(0, 1, parts + 1)


@cache
def _to_powers(parts: int) -> Array:
    """Turns values at the nodes into the coefficients of their polynomial."""
    return np.linalg.inv(np.vander(node_places(parts), increasing=True))


def _interpolation(parts: int, places: Array) -> Array:
    """Weights (places, nodes) that give a panel's polynomial at these places."""
    return np.asarray(np.vander(places, parts + 1, increasing=True) @ _to_powers(parts))


@cache
def _fine_interpolation(parts: int) -> Array:
    return _interpolation(parts, np.linspace(0, 1, _FINE_POINTS))


@cache
def running_weights(parts: int) -> Array:
    """Weights (nodes, nodes) that give the integral up to each node of a panel of width 1."""
    exponents = np.arange(1, parts + 2)
    integrated_powers = node_places(parts)[:, None] ** exponents / exponents
    return np.asarray(integrated_powers @ _to_powers(parts))


@dataclass(frozen=True)
class Curve:
    """`values` (panels, nodes, n) on the panels between `edges` (panels + 1,), which all n members share."""

    edges: Array
    values: Array

    @property
    def parts(self) -> int:
        return int(self.values.shape[1]) - 1

    def cumulative(self) -> "Curve":
        """The integral from the first edge on."""
        widths = np.diff(self.edges)[:, None, None]
        within_panel = widths * (running_weights(self.parts) @ self.values)
        whole_panel = within_panel[:, -1:]
        before_panel = np.cumsum(whole_panel, axis=0) - whole_panel
        return Curve(self.edges, before_panel + within_panel)

    def at(self, time: ArrayLike) -> Array:
        """Values (times, n). Outside the edges they are those of the nearest end."""
        times = np.clip(np.atleast_1d(time), self.edges[0], self.edges[-1])
        panel = np.searchsorted(self.edges[1:], times)
        places = (times - self.edges[panel]) / (self.edges[panel + 1] - self.edges[panel])
        return np.asarray(np.einsum("tk,tkn->tn", _interpolation(self.parts, places), self.values[panel]))

    def peak(self) -> float:
        """The highest value of the first member, between the nodes too."""
        values = self.values[:, :, 0]
        highest = np.argsort(values.max(axis=1))[-_PEAK_PANELS:]
        return float((values[highest] @ _fine_interpolation(self.parts).T).max())

    def first_above_zero(self) -> Array:
        """For each member, when it first rises above zero, between the nodes too; infinite if it never does."""
        times = np.full(self.values.shape[2], np.inf)
        for member, values in enumerate(self.values.transpose(2, 0, 1)):
            near = np.flatnonzero(values.max(axis=1) + np.ptp(values, axis=1) > 0)  # no polynomial overshoots by more
            fine = values[near] @ _fine_interpolation(self.parts).T
            if (fine > 0).any():
                row, point = np.unravel_index((fine > 0).argmax(), fine.shape)
                before = fine[row, max(point - 1, 0)]
                place = point - 1 + before / (before - fine[row, point]) if point else 0.0
                start, end = self.edges[near[row] : near[row] + 2]
                times[member] = start + place / (_FINE_POINTS - 1) * (end - start)
        return times

    def last_above_zero(self) -> Array:
        """For each member, the time from which it stays at or below zero: 0 if always, and infinite if never."""
        above = self.values.max(axis=1) > 0
        members = np.arange(above.shape[1])
        panel = len(above) - 1 - above[::-1].argmax(axis=0)
        fine = _fine_interpolation(self.parts) @ self.values[panel, :, members].T
        last_point = _FINE_POINTS - 1 - (fine[::-1] > 0).argmax(axis=0)
        next_point = np.minimum(last_point + 1, _FINE_POINTS - 1)
        height = fine[last_point, members]
        drop = height - fine[next_point, members]
        beyond = np.divide(height, drop, out=np.zeros_like(drop), where=drop > 0)
        place = (last_point + beyond.clip(0, 1)) / (_FINE_POINTS - 1)
        crossing = self.edges[panel] + place * (self.edges[panel + 1] - self.edges[panel])
        return np.select([self.values[-1, -1] > 0, above.any(axis=0)], [np.inf, crossing], 0.0)
