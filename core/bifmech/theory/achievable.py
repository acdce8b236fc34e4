"""Definition 8: the states that are, or are the limit of, a QRE at some temperatures."""

from itertools import pairwise, product

import numpy as np

from bifmech.kernels.arrays import Numbers, Point
from bifmech.theory.nash import Box, indifference
from bifmech.theory.payoffs import Diagonal


def achievable_boxes(gains: Diagonal) -> list[Box]:
    """The achievable set as closed rectangles. Each temperature of Eq. 5 keeps one sign inside a rectangle."""

    def ranges(own: tuple[float, ...], other: tuple[float, ...]) -> list[Point]:
        # A population that never cares plays one half at every temperature.
        return list(pairwise(sorted({0.0, 0.5, 1.0, *indifference(*other)}))) if any(own) else [(0.5, 0.5)]

    def fits(own: Point, gain: float) -> bool:
        return bool(np.sign(sum(own) - 1) == np.sign(gain))

    boxes = [
        Box(x, y)
        for x, y in product(ranges(gains[:2], gains[2:]), ranges(gains[2:], gains[:2]))
        if fits(x, gains.row_gain(sum(y) / 2)) and fits(y, gains.column_gain(sum(x) / 2))
    ]
    return boxes or [Box((0.5, 0.5), (0.5, 0.5))]


def is_achievable(gains: Diagonal, x: Numbers, y: Numbers) -> Numbers:
    inside = [(b.x[0] <= x) & (x <= b.x[1]) & (b.y[0] <= y) & (y <= b.y[1]) for b in achievable_boxes(gains)]
    return np.any(inside, axis=0)


def is_stably_achievable(gains: Diagonal, x: Numbers, y: Numbers) -> Numbers:
    """Whether the state is a stable QRE, or the limit of stable ones."""
    stable = False
    for box in achievable_boxes(gains):
        (left, right), (bottom, top) = box.x, box.y
        inside = (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
        # An edge is approached from within, and a corner along each of its edges.
        for dx, dy in (
            (1e-6 * (right - left), 1e-12 * (top - bottom)),
            (1e-12 * (right - left), 1e-6 * (top - bottom)),
        ):
            near = np.clip(x, left + dx, right - dx), np.clip(y, bottom + dy, top - dy)
            with np.errstate(divide="ignore", invalid="ignore"):
                stable = stable | (inside & ~(gains.loop_gain(*near, *gains.temperatures_at(*near)) >= 1))
    return stable
