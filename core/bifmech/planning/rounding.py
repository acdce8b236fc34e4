"""Rounds levels and times to what a person could enact or write down."""

import math

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.simulation.problem import Control

LEVEL_DIGITS = 3
TIME_DIGITS = 4
EXACT = 12  # digits: whatever a reader is to enact is shown unrounded
_SMALLEST_EXPONENT = -40
_POWERS_OF_TEN = 10.0 ** np.arange(_SMALLEST_EXPONENT, 309)  # looking one up is faster than computing it
_FORGIVEN = 1e-9  # of the last digit, so that a round number stays as it is


def significant(values: Array, digits: int, size: Array | None = None) -> Array:
    """Rounded to this many digits of `size`, which by default is each value's own."""
    size = np.abs(values) if size is None else size
    first_digit = np.floor(np.log10(size + 1e-30)).astype(int)
    unit = _POWERS_OF_TEN[first_digit + 1 - digits - _SMALLEST_EXPONENT]
    return np.asarray(np.rint(values / unit) * unit)


def enactable(control: Control, push: Array) -> Array:
    """Pushes in whole increments, or to three digits, or at a bound itself."""
    increment = control.lever.increment
    rounded = np.rint(push / increment) * increment if increment else significant(push, LEVEL_DIGITS)
    at_bound = (push <= control.down) | (push >= control.up)
    return np.where(at_bound, push, rounded).clip(control.down, control.up)


def rounded_up(value: float, digits: int = LEVEL_DIGITS) -> float:
    """The very float that the rounded number gives when it is typed in."""
    if not value:
        return 0.0
    unit = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
    return float(f"{math.ceil(value / unit - _FORGIVEN) * unit:.12g}")


def rounded_down(value: float, digits: int = LEVEL_DIGITS) -> float:
    return 0.0 - rounded_up(-value, digits)
