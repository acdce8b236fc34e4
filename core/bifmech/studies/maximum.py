"""The maximum of functions that may jump, for many such problems at once. For one variable, it is the global one:

1. Read each function on a grid, and pick the peaks that could be the highest.
2. Zoom in on each: read it across a bracket, and keep the two cells beside the best point.
3. Once every peak is smooth or hopeless, finish with one step of Newton's method on central differences
   (Abramowitz and Stegun, Handbook of Mathematical Functions, section 25.3). A peak at a jump is never smooth, so it
   gets every round of zooming instead.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from bifmech.kernels.arrays import Array

_MOST_PEAKS = 4  # zoomed in on for each problem; each costs as much as the first
_HIDDEN_RISE = 3  # between grid points, a peak rises at most about this many times its lead over a neighbour
_CELLS = 16  # to a bracket; two are kept, so a round narrows it 8 times
_ROUNDS = 8  # which leave a bracket 8**8, or 17 million, times narrower
_FINE_STEP = 4e-3  # from which a Newton step is as good as the remaining rounds; reached in the second round
_SMOOTHNESS = 1e-3  # the largest ratio of the fourth difference to the second; a jump or a kink gives about 1
_HOPELESS_GAP = 1.0  # a peak is given up once it trails the leader by this ...
_HOPELESS_DROPS = 10  # ... and by this many times the drop to its nearer neighbour, more than zooming could gain
_FIRST_STRIDE = 0.5  # of a climb; about half the spacing of its starts
_SHRINK = 3  # a stride that gains nothing
_SETTLED = 1e-4  # the stride at which a climb ends; the height is then short by about its square times the curvature
_MOST_STRIDES = 60  # a climb that takes more is creeping along a ridge
_WORTH_A_MOVE = 1e-7  # a smaller rise is rounding, or a plateau

_ACROSS = np.linspace(0, 1, _CELLS + 1)
_STENCIL = np.arange(-2, 3)


class Maxima(NamedTuple):
    """Each problem's maximum, (problems,), and its heights on the grid, (problems, grid)."""

    place: Array
    height: Array
    on_grid: Array


def maximise(function: Callable[[Array], Array], grid: Array, problems: int = 1) -> Maxima:
    """Search between the ends of an ascending grid. `function` maps places (problems, m) to heights (problems, m)."""
    on_grid = function(np.broadcast_to(grid, (problems, len(grid))))
    peaks = _hopeful_peaks(on_grid).ravel()
    low = grid[np.maximum(peaks - 1, 0)]
    high = grid[np.minimum(peaks + 1, len(grid) - 1)]
    each_peak = np.arange(len(peaks))
    for round_number in range(_ROUNDS):
        places = low[:, None] + (high - low)[:, None] * _ACROSS
        heights = function(places.reshape(problems, -1)).reshape(places.shape)
        top = heights.argmax(axis=1)
        place = places[each_peak, top]
        height = heights[each_peak, top]
        step = (high - low) / _CELLS
        # The first round's steps are too coarse to finish from.
        if round_number > 0 and (finish := _newton_step(heights, top, step, problems)):
            shift, gain = finish
            place = place + shift
            height = height + gain
            break
        low = np.maximum(place - step, grid[0])
        high = np.minimum(place + step, grid[-1])
    place = place.reshape(problems, -1)
    height = height.reshape(problems, -1)
    winners = np.arange(problems), height.argmax(axis=1)
    return Maxima(place[winners], height[winners], on_grid)


def climb(function: Callable[[Array, Array], Array], grid: Array, variables: int, problems: int) -> tuple[Array, Array]:
    """The place (variables, problems) and height (problems,) of a local maximum, from the best point of a grid.

    This is a pattern search (Torczon 1997, SIAM Journal on Optimization 7). `function` maps places (variables, k, m),
    and the numbers of their problems (k,), to heights (k, m).
    """
    going = np.arange(problems)
    starts = np.array(list(product(grid, repeat=variables))).T
    heights = function(starts[:, None].repeat(problems, axis=1), going)
    place = starts[:, heights.argmax(axis=1)]
    height = heights.max(axis=1)
    moves = np.array([move for move in product((-1, 0, 1), repeat=variables) if any(move)]).T
    stride = np.full(problems, _FIRST_STRIDE)
    for _ in range(_MOST_STRIDES):
        tried = (place[:, going, None] + stride[going, None] * moves[:, None]).clip(grid[0], grid[-1])
        heights = function(tried, going)
        rises = heights.max(axis=1) > height[going] + _WORTH_A_MOVE
        is_flat = heights.min(axis=1) > height[going] - _WORTH_A_MOVE
        place[:, going[rises]] = tried[:, rises, heights[rises].argmax(axis=1)]
        height[going[rises]] = heights[rises].max(axis=1)
        stride[going[~rises]] /= _SHRINK
        going = going[(stride[going] > _SETTLED) & (rises | ~is_flat)]
        if not len(going):
            break
    return place, height


def _hopeful_peaks(on_grid: Array) -> Array:
    """Grid indices (problems, peaks), highest first. A problem with fewer peaks is padded with other points."""
    mirrored = np.concatenate([on_grid[:, 1:2], on_grid, on_grid[:, -2:-1]], axis=1)  # so that an end can be a peak
    over_left = on_grid - mirrored[:, :-2]
    over_right = on_grid - mirrored[:, 2:]
    is_peak = (over_left >= 0) & (over_right >= 0)
    could_reach = on_grid + _HIDDEN_RISE * np.maximum(over_left, over_right)
    hopeful = is_peak & (could_reach >= on_grid.max(axis=1, keepdims=True))
    count = min(_MOST_PEAKS, hopeful.sum(axis=1).max())
    highest_first = np.argsort(np.where(hopeful, -on_grid, np.inf), axis=1)
    return highest_first[:, :count]


def _newton_step(heights: Array, top: Array, step: Array, problems: int) -> tuple[Array, Array] | None:
    """How far each peak's summit lies from its best point, and how much higher; None if zooming must go on.

    `heights` (peaks, _CELLS + 1) were read `step` (peaks,) apart, and are highest at the indices `top` (peaks,).
    """
    neighbours = (top[:, None] + _STENCIL).clip(0, _CELLS)
    around = heights[np.arange(len(top))[:, None], neighbours]
    height = around[:, 2]
    far_left, left, _, right, far_right = around.T - height  # the middle one is now 0
    second_difference = left + right
    fourth_difference = far_left + far_right - 4 * second_difference

    is_parabola = np.abs(fourth_difference) < -_SMOOTHNESS * second_difference
    has_neighbours = (top >= 2) & (top <= _CELLS - 2)
    smooth = is_parabola & has_neighbours & (step < _FINE_STEP)

    leader = height.reshape(problems, -1).max(axis=1).repeat(len(top) // problems)
    nearer_drop = -np.maximum(left, right)
    hopeless = height + _HOPELESS_GAP + _HOPELESS_DROPS * nearer_drop < leader
    if not (smooth | hopeless).all():
        return None

    five_point_slope = (8 * (right - left) - (far_right - far_left)) / 12
    slope = smooth * five_point_slope  # a peak that is not smooth stays where it is
    curvature = np.where(smooth, second_difference, 1)
    return -step * slope / curvature, -(slope**2) / (2 * curvature)
