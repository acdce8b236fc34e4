"""Interval arithmetic for kernels, rounded outwards (Moore, Kearfott and Cloud 2009, chapters 2 and 5).

An interval is a pair (low, high), and an array of them has a last axis of two. A result holds the exact result for all
numbers in the arguments at which it is defined. Exact zeros stay exact, so a stock's edge can be shown to hold.
"""

import math
import sys
from typing import TypeAlias

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import inlined

Interval: TypeAlias = tuple[float, float]

ZERO = (0.0, 0.0)
ONE = (1.0, 1.0)
EVERYTHING = (-math.inf, math.inf)
_ROUNDING = 2.0**-51  # two units in the last place or more: arithmetic errs by half of one, and exp and log by one
_TINY = 1e-150  # smaller ends move to this or to zero, so that products avoid the slow subnormal numbers
_HUGE = sys.float_info.max


@inlined
def _below(number: float) -> float:
    size = abs(number)
    if _TINY < size <= _HUGE:  # nearly always, and with no test of the sign, which a processor cannot predict
        return number - size * _ROUNDING
    if size <= _TINY:
        return 0.0 if number >= 0 else -_TINY * (1 + _ROUNDING)
    return _HUGE * (1 - _ROUNDING) if number > 0 else -math.inf  # NaN too


@inlined
def _outwards(low: float, high: float) -> Interval:
    return _below(low), -_below(-high)


@inlined
def _product(left: float, right: float) -> float:
    """Zero only if a factor is, and then even if the other is infinite."""
    product = left * right
    if abs(product) > 0:
        return product
    if left == 0 or right == 0:
        return 0.0
    return math.copysign(_TINY, product) if product == 0 else product


@inlined
def at(intervals: Array, index: int) -> Interval:
    """One of `intervals` (n, 2)."""
    return intervals[index, 0], intervals[index, 1]


@inlined
def put(intervals: Array, index: int, interval: Interval) -> None:
    """Set one of `intervals` (n, 2)."""
    intervals[index, 0] = interval[0]
    intervals[index, 1] = interval[1]


@inlined
def exactly(number: float) -> Interval:
    return number, number


@inlined
def middle(interval: Interval) -> float:
    """The midpoint or, if an end is infinite, the point nearest to zero."""
    low, high = interval
    midpoint = low / 2 + high / 2
    return min(max(midpoint if math.isfinite(midpoint) else 0.0, low), high)


@inlined
def intersect(left: Interval, right: Interval) -> Interval:
    """Low is above high if they do not meet."""
    return max(left[0], right[0]), min(left[1], right[1])


@inlined
def add(left: Interval, right: Interval) -> Interval:
    return _outwards(left[0] + right[0], left[1] + right[1])


@inlined
def subtract(left: Interval, right: Interval) -> Interval:
    return _outwards(left[0] - right[1], left[1] - right[0])


@inlined
def negate(interval: Interval) -> Interval:
    return -interval[1], -interval[0]


@inlined
def scale(number: float, interval: Interval) -> Interval:
    one = _product(number, interval[0])
    other = _product(number, interval[1])
    return _outwards(min(one, other), max(one, other))


@inlined
def dot(numbers: Array, intervals: Array) -> Interval:
    """The sum of `numbers` (n,) times `intervals` (n, 2), all finite, with one allowance for all its rounding.

    That is at most n half units in the last place of the terms' total size (Higham 2002, section 3.1).
    """
    low = high = size = 0.0
    for term in range(len(numbers)):
        one = numbers[term] * intervals[term, 0]
        other = numbers[term] * intervals[term, 1]
        low += min(one, other)
        high += max(one, other)
        size += max(abs(one), abs(other))
    allowance = len(numbers) * _ROUNDING * size + _TINY  # the second part covers underflow
    return _outwards(low - allowance, high + allowance)


@inlined
def multiply(left: Interval, right: Interval) -> Interval:
    low_low = _product(left[0], right[0])
    low_high = _product(left[0], right[1])
    high_low = _product(left[1], right[0])
    high_high = _product(left[1], right[1])
    least = min(min(low_low, low_high), min(high_low, high_high))
    most = max(max(low_low, low_high), max(high_low, high_high))
    return _outwards(least, most)


@inlined
def reciprocal(interval: Interval) -> Interval:
    low, high = interval
    if low > 0 or high < 0:
        return _outwards(1 / high, 1 / low)
    if low == 0 and high > 0:
        return _below(1 / high), math.inf
    return EVERYTHING


@inlined
def exp(interval: Interval) -> Interval:
    return _outwards(math.exp(interval[0]), max(math.exp(interval[1]), _TINY))


@inlined
def log(interval: Interval) -> Interval:
    low, high = interval
    if high <= 0:
        return EVERYTHING
    return _outwards(math.log(low) if low > 0 else -math.inf, math.log(high))
