"""Definition 8: the states that are, or are the limit of, a QRE at some temperatures."""

from itertools import pairwise, product

import numpy as np

from bifmech.kernels.arrays import Array, Point
from bifmech.theory.nash import Box, indifference
from bifmech.theory.payoffs import Diagonal

_NEAR = 1e-6  # of a rectangle's width: how far from a corner a state is tested, along one edge
_NEARER = 1e-12  # and how far from that edge


def achievable_boxes(gains: Diagonal[float]) -> list[Box]:
    """The achievable set as closed rectangles. Each temperature of Eq. 5 keeps one sign inside a rectangle."""

    def ranges(own: Point, other: Point) -> list[Point]:
        """One population's share, cut where its logit or the other's gain changes sign."""
        if not any(own):  # a population that never cares plays one half at every temperature
            return [(0.5, 0.5)]
        return list(pairwise(sorted({0.0, 0.5, 1.0, *indifference(*other)})))

    row = gains.a_x, gains.b_x
    column = gains.a_y, gains.b_y
    boxes = []
    for x, y in product(ranges(row, column), ranges(column, row)):
        middle_x = sum(x) / 2
        middle_y = sum(y) / 2
        # A temperature is a gain over a logit, so it is positive where the two have one sign.
        row_fits = np.sign(middle_x - 0.5) == np.sign(gains.row_gain(middle_y))
        column_fits = np.sign(middle_y - 0.5) == np.sign(gains.column_gain(middle_x))
        if row_fits and column_fits:
            boxes.append(Box(x, y))
    return boxes or [Box((0.5, 0.5), (0.5, 0.5))]


def _inside(box: Box, x: Array, y: Array) -> Array:
    left, right = box.x
    bottom, top = box.y
    return (left <= x) & (x <= right) & (bottom <= y) & (y <= top)


def is_achievable(gains: Diagonal[float], x: Array, y: Array) -> Array | np.bool_:
    """Whether each state is a QRE, or the limit of QREs."""
    in_any: Array | np.bool_ = np.any([_inside(box, x, y) for box in achievable_boxes(gains)], axis=0)
    return in_any


def is_stably_achievable(gains: Diagonal[float], x: Array, y: Array) -> Array | np.bool_:
    """Whether each state is a stable QRE, or the limit of stable ones."""
    stable: Array | np.bool_ = np.False_
    for box in achievable_boxes(gains):
        left, right = box.x
        bottom, top = box.y
        inside = _inside(box, x, y)
        # An edge is approached from within, and a corner along each of its edges.
        for across, up in ((_NEAR, _NEARER), (_NEARER, _NEAR)):
            inset_x = across * (right - left)
            inset_y = up * (top - bottom)
            near_x = np.clip(x, left + inset_x, right - inset_x)
            near_y = np.clip(y, bottom + inset_y, top - inset_y)
            with np.errstate(divide="ignore", invalid="ignore"):
                loop_gain = gains.loop_gain(near_x, near_y, *gains.temperatures_at(near_x, near_y))
            unstable = np.greater_equal(loop_gain, 1)  # not so for NaN, where a population never cares
            stable = stable | (inside & ~unstable)
    return stable
