"""Rounds levels and times to what a person could enact or write down."""

import math

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.simulation.problem import Control

LEVEL_DIGITS = 3  # as many as a person would set a rate or a dose to
TIME_DIGITS = 4  # of a schedule's whole length, so that its brief steps keep some digits too
_SHARE_DIGITS = 2  # of a threshold's distance from 0 or 1
EXACT = 12  # digits: whatever a reader is to enact is shown unrounded
_TINY = 1e-30  # gives zero a logarithm
_SMALLEST_EXPONENT = -40  # leaves room for the digits of that
_LARGEST_EXPONENT = 308  # of any float
_POWERS_OF_TEN = 10.0 ** np.arange(_SMALLEST_EXPONENT, _LARGEST_EXPONENT + 1)  # faster to look up than to compute
_FORGIVEN = 1e-9  # of the last digit, so that a round number stays as it is


def significant(values: Array, digits: int, size: Array | None = None) -> Array:
    """Rounded to this many digits of `size`, which by default is each value's own."""
    size = np.abs(values) if size is None else size
    first_exponent = np.floor(np.log10(size + _TINY)).astype(int)
    last_exponent = first_exponent + 1 - digits
    unit = _POWERS_OF_TEN[last_exponent - _SMALLEST_EXPONENT]
    return np.asarray(np.rint(values / unit) * unit)


def enactable(control: Control, push: Array) -> Array:
    """Pushes at the nearest allowed level, in whole increments, or to three digits, or at a bound itself."""
    increment = control.lever.increment
    if control.lever.levels:
        allowed = np.unique(np.clip([0, *np.subtract(control.lever.levels, control.lever.baseline)], 0, control.up))
        return np.asarray(allowed[np.searchsorted((allowed[1:] + allowed[:-1]) / 2, push)])
    rounded = np.rint(push / increment) * increment if increment else significant(push, LEVEL_DIGITS)
    at_bound = (push <= control.down) | (push >= control.up)
    return np.where(at_bound, push, rounded).clip(control.down, control.up)


def round_reading(values: Array, is_share: Array, further_digits: int) -> Array:
    """Thresholds to three digits, and shares to whole percentages unless close to 0 or 1; or to further digits."""
    edge = np.minimum(values, 1 - values)
    share = significant(values, _SHARE_DIGITS + further_digits, np.abs(edge))
    rounded = np.where(is_share, share, significant(values, LEVEL_DIGITS + further_digits))
    return np.asarray(rounded)


def rounded_up(value: float, digits: int = LEVEL_DIGITS) -> float:
    """A number rounded towards plus infinity, as the very float that it gives when it is typed in.

    Args:
        value: A finite number, such as the least level that works.
        digits: How many significant digits to keep.

    >>> rounded_up(0.12301), rounded_up(0.123), rounded_up(1234, digits=2)
    (0.124, 0.123, 1300.0)
    """
    if not value:
        return 0.0
    first_exponent = math.floor(math.log10(abs(value)))
    unit = 10.0 ** (first_exponent + 1 - digits)
    units = math.ceil(value / unit - _FORGIVEN)
    return float(f"{units * unit:.{EXACT}g}")


def rounded_down(value: float, digits: int = LEVEL_DIGITS) -> float:
    return 0.0 - rounded_up(-value, digits)  # a bare minus would turn 0 into -0
