"""Narrows many brackets at once on a yes-or-no question, by bisection or its form with more parts.

SciPy's root finders ask about one point of a bracket at a time. Here a question costs nearly the same for one point as
for dozens, so fewer rounds with more points are faster.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from bifmech.kernels.arrays import Array


@cache
def _weights(parts: int) -> Array:
    """Of a bracket's two ends in each of its points, (2, parts + 1)."""
    fractions = np.arange(parts + 1) / parts
    return np.array([1 - fractions, fractions])


def subdivide(brackets: Array, parts: int) -> Array:
    """Points (n, parts + 1) that cut each of `brackets` (n, 2) into equal parts. Both ends are kept exactly."""
    return np.asarray(brackets.dot(_weights(parts)))


def narrow(
    holds: Callable[[Array], Array], inside: Array, outside: Array, *, parts: int, rounds: int
) -> tuple[Array, Array]:
    """Close in on the last point at which something holds, going from `inside` (n,) towards `outside` (n,).

    `holds` answers for points (n, parts - 1), and is never asked about the ends. Returns the new inside and outside,
    which are `parts ** rounds` times closer together.
    """
    brackets = np.arange(len(inside))
    inner_numbers = np.arange(1, parts)
    for _ in range(rounds):
        points = subdivide(np.column_stack([inside, outside]), parts)
        last_held = (holds(points[:, 1:-1]) * inner_numbers).max(axis=1)  # 0, the inside end, if none holds
        inside = points[brackets, last_held]
        outside = points[brackets, last_held + 1]
    return inside, outside
