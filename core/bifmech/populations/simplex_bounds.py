"""Kernels that bound means weighted by shares, using what plain intervals forget: that the shares sum to one."""

import math

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import inner
from bifmech.populations.intervals import ZERO, Interval, add, at, exactly, multiply, put, scale, subtract


@inner
def _pivots(terms: Array, first: int, shares: Array, start: int, count: int) -> Interval:
    """The marginal term when the shares are dealt out to make the mean least, and when to make it most.

    Each is the multiplier of "shares sum to one" in that linear programme. Arguments are those of `mean`.
    """
    for_least = math.inf
    for_most = -math.inf
    for action in range(count):
        low, high = at(terms, first + action)
        dealt_to_low = 0.0
        dealt_to_high = 0.0
        for other in range(count):
            least_share, most_share = at(shares, start + other)
            dealt_to_low += most_share if terms[first + other, 0] <= low else least_share
            dealt_to_high += most_share if terms[first + other, 1] >= high else least_share
        if dealt_to_low >= 1:
            for_least = min(for_least, low)
        if dealt_to_high >= 1:
            for_most = max(for_most, high)
    return for_least if math.isfinite(for_least) else 0.0, for_most if math.isfinite(for_most) else 0.0


@inner
def mean(terms: Array, first: int, shares: Array, start: int, count: int) -> Interval:
    """Bound the mean of `count` of `terms` (n, 2) from `first`, weighted by as many `shares` (m, 2) from `start`."""
    low_pivot, high_pivot = _pivots(terms, first, shares, start, count)
    for_low = exactly(low_pivot)
    for_high = exactly(high_pivot)
    for action in range(count):
        term = at(terms, first + action)
        share = at(shares, start + action)  # never negative, so only one end of each term matters
        for_low = add(for_low, scale(subtract(term, exactly(low_pivot))[0], share))
        for_high = add(for_high, scale(subtract(term, exactly(high_pivot))[1], share))
    return for_low[0], for_high[1]


@inner
def change(gradient: Array, shares: Array, centre_shares: Array, start: int, count: int) -> Interval:
    """How far `count` shares from `start` can move an output from its value at the centre. All are (inputs, 2).

    The shares' changes sum to zero, so any one number may be taken from all of the gradient's entries.
    """
    low_pivot, high_pivot = _pivots(gradient, start, shares, start, count)
    for_low = ZERO
    for_high = ZERO
    for action in range(start, start + count):
        moved = subtract(at(shares, action), at(centre_shares, action))
        for_low = add(for_low, multiply(subtract(at(gradient, action), exactly(low_pivot)), moved))
        for_high = add(for_high, multiply(subtract(at(gradient, action), exactly(high_pivot)), moved))
    return for_low[0], for_high[1]


@inner
def _mean_of_table(
    action_starts: Array, axes: Array, shares: Array, skipped: int, table: Array, entries: int
) -> Interval:
    """Average `entries` of `table` (profiles, 2) over each of its `axes` but `skipped`, in place."""
    for population in range(len(axes)):
        if axes[population] and population != skipped:
            start = action_starts[population]
            count = action_starts[population + 1] - start
            entries //= count
            for entry in range(entries):
                put(table, entry, mean(table, entry * count, shares, start, count))
    return table[0, 0], table[0, 1]


@inner
def bound_by_table(
    action_starts: Array, axes: Array, table: Array, shares: Array, scratch: Array, gradient: Array
) -> Interval:
    """Bound an output that is the mean of the entries with which `table` (profiles, 2) begins.

    They have an axis for each population that `axes` (populations,) marks, and the first one's action runs fastest.
    `gradient` (inputs, 2) gets each action's lead on the last, and `scratch` is as large as the table.
    """
    populations = len(axes)
    size = 1
    for population in range(populations):
        if axes[population]:
            size *= action_starts[population + 1] - action_starts[population]
    for entry in range(len(gradient)):
        put(gradient, entry, ZERO)
    stride = 1
    for population in range(populations):
        if not axes[population]:
            continue
        start = action_starts[population]
        count = action_starts[population + 1] - start
        entries = size // count
        for action in range(count - 1):
            for entry in range(entries):
                first = entry // stride * stride * count + entry % stride  # this profile, with the first action
                lead = subtract(at(table, first + action * stride), at(table, first + (count - 1) * stride))
                put(scratch, entry, lead)
            put(gradient, start + action, _mean_of_table(action_starts, axes, shares, population, scratch, entries))
        stride *= count
    for entry in range(size):
        put(scratch, entry, at(table, entry))
    return _mean_of_table(action_starts, axes, shares, populations, scratch, size)
