"""The steps of `pulses` that every generation takes, compiled, as NumPy's calls would outlast a small game's runs."""

import math

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import in_place, inner

SLIVER = 0.04  # of a period or a pace; less would be a token step
_SMALL_ISLAND = 3  # pulses; an island with no more is there to try them together
_LEAST_PARTNER = 0.05  # of the longest pulse, on such an island


@inner
def _wait(start: Array, length: Array, period: float) -> float:
    """The time before one schedule's first pulse, in whole periods where there are any."""
    latest = -math.inf
    for pulse in range(len(start)):
        latest = max(latest, start[pulse])
    first = latest
    for pulse in range(len(start)):
        if length[pulse] > 0:
            first = min(first, start[pulse])
    wait = max(first, 0.0)
    return math.floor(wait / period) * period if period else wait


@in_place
def fit_to_islands(level: Array, length: Array, supports: Array, exploring: bool) -> None:
    """Keep genes (pulses, islands, n) within bounds, and within their islands' `supports` (pulses, islands)."""
    pulses, islands, members = level.shape
    for island in range(islands):
        allowed = 0
        for pulse in range(pulses):
            allowed += supports[pulse, island]
        for member in range(members):
            longest = 0.0
            for pulse in range(pulses):
                at = pulse, island, member
                level[at] = min(max(level[at], 0.0), 1.0)
                length[at] = max(length[at], 0.0) if supports[pulse, island] and level[at] > 0 else 0.0
                longest = max(longest, length[at])
            if exploring and allowed <= _SMALL_ISLAND:  # no pulse may fade out, or it would soon copy a smaller island
                for pulse in range(pulses):
                    at = pulse, island, member
                    if supports[pulse, island] and level[at] > 0:
                        length[at] = max(length[at], _LEAST_PARTNER * longest)


@in_place
def fit_to_time(
    start: Array,
    length: Array,
    lead: Array,
    supports: Array,
    has_lead: Array,
    latest: float,
    at_once: bool,
    period: float,
) -> None:
    """Keep pulses (pulses, islands, n) between 0 and `latest`. With `at_once`, the first starts in the first period."""
    pulses, islands, members = start.shape
    for island in range(islands):
        for member in range(members):
            wait = _wait(start[:, island, member], length[:, island, member], period) if at_once else 0.0
            for pulse in range(pulses):
                at = pulse, island, member
                start[at] = min(max(start[at] - wait, 0.0), latest) if supports[pulse, island] else 0.0
                length[at] = min(length[at], latest - start[at])
                lead[at] = min(max(lead[at], 0.0), length[at]) if has_lead[pulse] else 0.0


@in_place
def merge_slivers(knots: Array, shortest: Array) -> None:
    """Move each of the sorted `knots` (knots, n) that follows the one before too closely onto it. The last stays."""
    for member in range(knots.shape[1]):
        before = knots[0, member]
        for knot in range(1, len(knots) - 1):
            own = knots[knot, member]
            if own - before < shortest[member]:
                knots[knot, member] = knots[knot - 1, member]
            before = own


@inner
def _covered(time: float, start: float, end: float, period: float) -> float:
    """Whether [start, end) covers a time or, with a period, what part of that time's period it covers."""
    if not period:
        return 1.0 if start <= time < end else 0.0
    opening = math.floor(time / period)  # in periods
    part = min(end / period, opening + 1) - max(start / period, opening)
    if part > 1 - SLIVER:
        return 1.0
    return 0.0 if part < SLIVER else part


@in_place
def add_pulse(
    level: Array, start: Array, length: Array, lead: Array, room: float, period: float, knots: Array, push: Array
) -> None:
    """Add one pulse of each of n schedules to its control's `push` (segments, n), between `knots` (segments + 1, n)."""
    for segment in range(len(push)):
        for member in range(len(level)):
            middle = (knots[segment + 1, member] + knots[segment, member]) / 2
            begin = start[member]
            strength = level[member] * _covered(middle, begin, begin + length[member], period)
            strength += (1 - level[member]) * _covered(middle, begin, begin + lead[member], period)
            push[segment, member] += room * strength
