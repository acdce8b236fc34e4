"""Bifurcation diagrams of any population game: its branches of rest points along a parameter, and their special points.

All rest points at a number of parameter values serve as seeds. Each seed that no branch so far passes through is
followed both ways, and each branch point on the way gives more seeds. This is a search and no proof: a closed loop that
lies wholly between two of those values, and meets no other branch, is missed.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array
from bifmech.kernels.layout import Layout
from bifmech.populations.continuation import (
    Kind,
    Point,
    arms,
    between,
    coincide,
    corrected,
    crossing,
    follow,
    passes_through,
)
from bifmech.populations.rest_curve import POSITION, Path, RestCurve
from bifmech.populations.rest_points import ALWAYS_PROVED, rest_points

# Where seeds are sought. Inner positions are not round, since special points often are. The ends come last, so that
# they matter only for branches that just reach into the range.
_SEEDED = np.array([*(np.arange(10) + np.sqrt(0.2)) / 10, 0.0, 1.0])
_SEED_REACH = 0.1  # how far Newton's method may move a seed; only a stand-in for zero noise moves one at all
_STOCK_EDGE = 1e-7  # how far outside its range a stock may be put by the error of a special point
_POSITION_EDGE = 1e-13  # rounding alone, since beside a temperature of zero the least change in position tells
_MOST_CURVES = 500  # more are a thicket that no picture shows
_SEED_BUDGET = 300  # boxes for each search in more dimensions than are always proved; proofs would take seconds
_DRAWN_PARTS = (0.25, 0.5, 0.75)  # points added within each step, so that a branch looks smooth
_POLISHES = 3  # Newton steps for them; their guesses are good to three digits
_POLISHED = 1e-6  # the last of those steps must be shorter, or the point is left out


@dataclass(frozen=True)
class Branch:
    """A stretch of rest points with one stability: `parameter` (points,) and `coordinates` (d, points).

    It ends at a special point, or where the parameter or a stock reaches the end of its range.
    """

    parameter: Array
    coordinates: Array
    stable: bool


@dataclass(frozen=True)
class SpecialPoint:
    """A "fold", a "branch point" or an "onset of cycles" (a Hopf point). `precision` is its parameter's error."""

    parameter: float
    coordinates: tuple[float, ...]
    kind: Kind
    precision: float


@dataclass(frozen=True)
class Diagram:
    """The `branches`, and in `folds` the special points of every kind, in the order of their parameter."""

    branches: list[Branch]
    folds: list[SpecialPoint]

    def to_frame(self) -> Any:
        """A pandas table with a row for each point: `branch`, `parameter`, `x0`, `x1` and so on, and `stable`."""
        import pandas as pd

        rows = [
            {
                "branch": index,
                "parameter": parameter,
                **{f"x{dimension}": value for dimension, value in enumerate(coordinates)},
                "stable": branch.stable,
            }
            for index, branch in enumerate(self.branches)
            for parameter, coordinates in zip(branch.parameter, branch.coordinates.T, strict=True)
        ]
        return pd.DataFrame(rows)


def diagram(path: Path, layout: Layout, low: float, high: float, geometric: bool = False) -> Diagram:
    """Find the branches of rest points along a parameter, with their stability and special points.

    For a population without noise, the branches are those of vanishing noise. They follow its Nash equilibria, which
    include all its stable states, and leave out the rest points that a missing action would invade. A neutral
    state, which the least noise would make attract, counts as stable.

    Parameters
    ----------
    path
        Takes parameter values (m,), all within the range, and gives a record with its coefficients (C, m).
    layout
        The shape of the record's state.
    low, high
        The parameter's range.
    geometric
        Whether to step through the range by ratios rather than differences.

    Returns
    -------
    The branches and special points that were found.

    Examples
    --------
    >>> from bifmech.kernels.record import Recorder
    >>> def conformists(temperatures):
    ...     recorder = Recorder([2])
    ...     [(left, right)] = recorder.shares
    ...     return recorder.finish([left - right], [temperatures])
    >>> [point] = diagram(conformists, Layout((2,)), 0.1, 1).folds
    >>> point.kind, round(point.parameter, 6)
    ('branch point', 0.5)
    """
    if not -np.inf < low < high < np.inf:
        raise InputError(f"a range must run from a lower number to a higher one; got {low:g} to {high:g}")
    if geometric and low <= 0:
        raise InputError(f"a geometric range must start above zero; got {low:g}")
    with np.errstate(all="ignore"):  # a trial step may overflow or leave the equations' domain, and is then refused
        rests = RestCurve(path, layout, low, high, geometric, _SEEDED)
        curves, special_points = _explore(rests)
        branches = [_branch(rests, stretch) for points in curves for stretch in _stretches(points)]
    folds = [_described(rests, point) for point in special_points]
    return Diagram(branches, sorted(folds, key=lambda fold: fold.parameter))


def _explore(rests: RestCurve) -> tuple[list[list[Point]], list[Point]]:
    """The points of each curve, and the special points among them, each once."""
    curves: list[list[Point]] = []
    special_points: list[Point] = []
    along_parameter = np.zeros(rests.bounded.stop)
    along_parameter[POSITION] = 1.0
    waiting = deque((place, along_parameter) for place in _seeds(rests))
    while waiting and len(curves) < _MOST_CURVES:
        place, heading = waiting.popleft()
        if any(passes_through(rests.curve, points, place) for points in curves):
            continue
        start = corrected(rests.curve, place, heading, _SEED_REACH)
        if start is None or _outside(rests, start):
            continue
        if any(passes_through(rests.curve, points, start.place) for points in curves):
            continue
        curves.append(_whole_curve(rests, start))
        for point in curves[-1]:
            if point.kind and not any(coincide(point, known) for known in special_points):
                special_points.append(point)
                if point.kind == "branch point":
                    waiting += [(arm.place, arm.tangent) for arm in arms(rests.curve, point)]
    return curves, special_points


def _seeds(rests: RestCurve) -> Iterator[Array]:
    record, coefficients = rests.path(rests.values(_SEEDED))
    budget = None if record.dimensions <= ALWAYS_PROVED else _SEED_BUDGET
    for position, column in zip(_SEEDED, coefficients.T, strict=True):
        for state in rest_points(record, column, budget=budget).states.T:
            yield rests.place(state, position)


def _whole_curve(rests: RestCurve, start: Point) -> list[Point]:
    """The curve through a point, from end to end or once round."""
    onward = _half_curve(rests, start)
    if len(onward) > 1 and onward[-1] is start:
        return onward
    about_turn = corrected(rests.curve, start.place, -start.tangent, _SEED_REACH)
    back = _half_curve(rests, about_turn)[1:] if about_turn else []
    return [point._replace(tangent=-point.tangent) for point in reversed(back)] + onward


def _half_curve(rests: RestCurve, start: Point) -> list[Point]:
    """The points from `start` until the curve leaves a range, comes back to `start`, or cannot be followed."""
    points = [start]
    for point in follow(rests.curve, start):
        last = points[-1]
        if len(points) > 2 and passes_through(rests.curve, [last, point], start.place):
            return [*points, start]
        if not _outside(rests, point):
            points.append(point)
            continue
        while unknowns := _outside(rests, point):
            edge = float(point.place[unknowns[0]] > 1)
            if abs(last.place[unknowns[0]] - edge) <= _slack(rests, unknowns[0]):
                return points
            plain = last if point.kind else point
            point = plain._replace(place=crossing(rests.curve, last, point, unknowns[0], edge))
        return [*points, point]
    return points


def _outside(rests: RestCurve, point: Point) -> list[int]:
    """The unknowns that have left their range."""
    return [unknown for unknown in rests.bounded if abs(point.place[unknown] - 0.5) > 0.5 + _slack(rests, unknown)]


def _slack(rests: RestCurve, unknown: int) -> float:
    return _POSITION_EDGE if unknown == rests.bounded[POSITION] else _STOCK_EDGE


def _stretches(points: list[Point]) -> list[list[Point]]:
    """Cut a curve at its special points, each of which ends one stretch and starts the next."""
    cuts = [0, *(index for index, point in enumerate(points) if point.kind), len(points) - 1]
    stretches = [points[first : last + 1] for first, last in pairwise(cuts) if last > first]
    if len(stretches) > 1 and points[0] is points[-1]:  # a loop's seed is no place for a cut
        return [stretches[-1] + stretches[0][1:], *stretches[1:-1]]
    return stretches


def _branch(rests: RestCurve, points: list[Point]) -> Branch:
    """A stretch as users see it, filled in with more points, which are all put on the curve in one batch."""
    steps = list(pairwise(points))
    added = np.array([between(before, after, part) for before, after in steps for part in _DRAWN_PARTS])
    scales = np.array([rests.curve.scales(place) for place in added])
    for _ in range(_POLISHES):
        residuals, jacobians = rests.equations(added.T)
        inverses = np.linalg.pinv(np.nan_to_num(jacobians * scales[:, None]))
        moves = (inverses @ residuals[:, :, None])[:, :, 0]
        added -= moves * scales
    is_in_range = np.abs(added[:, rests.bounded] - 0.5).max(axis=1) <= 0.5 + _STOCK_EDGE
    is_sound = is_in_range & (np.linalg.norm(moves, axis=1) < _POLISHED)

    places = [points[0].place]
    for step, (_, after) in enumerate(steps):
        within = slice(step * len(_DRAWN_PARTS), (step + 1) * len(_DRAWN_PARTS))
        places += [*added[within][is_sound[within]], after.place]
    columns = np.array(places).T
    unstable = [point.signature.unstable for point in points if not point.kind]
    return Branch(rests.values(columns[POSITION]), rests.coordinates(columns), stable=bool(np.median(unstable) == 0))


def _described(rests: RestCurve, point: Point) -> SpecialPoint:
    error = point.precision + rests.stand_in_error
    below, parameter, above = rests.values(point.place[POSITION] + np.array([-error, 0.0, error]))
    coordinates = rests.coordinates(point.place[:, None])[:, 0]
    assert point.kind
    return SpecialPoint(float(parameter), tuple(coordinates.tolist()), point.kind, float(above - below) / 2)
