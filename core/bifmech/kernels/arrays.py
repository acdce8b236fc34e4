"""Array types, the logit transform, and checks on the numbers that callers pass."""

import math
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bifmech.errors import InputError

Array: TypeAlias = NDArray[Any]
Numbers: TypeAlias = float | Array  # an array broadcasts with its neighbours
PayoffTable: TypeAlias = Sequence[Sequence[Numbers]] | Array  # [row action][column action]
Alike = TypeVar("Alike", float, Array, Numbers)  # floats give a float, and arrays an array
Point: TypeAlias = tuple[float, float]
Coordinates: TypeAlias = tuple[float, ...]  # one state: each population's shares except its last, and then the stocks

MAX_POINTS = 50_000_000
LEAST_POSITIVE = math.ulp(0.0)  # as a lower bound, it means above zero
LARGEST = sys.float_info.max  # as an upper bound, it means finite
_TIGHTEST = 1e-15  # tolerance: rounding
_LOOSEST = 1e-3  # tolerance: the third decimal of a logit
_REAL = (int, float, np.integer, np.floating)


def point(coordinates: Array) -> Coordinates:
    """One state as plain numbers."""
    return tuple(map(float, coordinates.ravel()))


def logit(share: Alike) -> Alike:
    """Log-odds; a pure share gives an infinity."""
    with np.errstate(divide="ignore"):
        log_odds: Alike = np.log(np.divide(share, 1.0 - share))
    return log_odds


def sigmoid(log_odds: Alike) -> Alike:
    with np.errstate(over="ignore"):
        share: Alike = 1.0 / (1.0 + np.exp(-log_odds))
    return share


def rows(*values: Numbers) -> Array:
    """Broadcast the values together and stack them along a new first axis."""
    if set(map(type, values)) == {float}:  # broadcasting would take several times longer than stacking
        return np.array(values)
    shape = np.broadcast(*values).shape if len(values) <= 32 else np.broadcast_shapes(*set(map(np.shape, values)))
    stacked = np.empty((len(values), *shape))
    for index, value in enumerate(values):
        stacked[index] = value
    return stacked


def each_members(values: Array, places: Array) -> Array:
    """`values[..., places[k, m], m]` for values (..., rows, n). Indexing would leave the last axis strided."""
    *leading, length, members = values.shape
    flat = values.reshape(*leading, length * members)
    return np.asarray(flat.take(places * members + np.arange(members), axis=-1))


def plain(array: Array) -> Array:
    """Contiguous, writable floats. numba would compile a kernel again for any other kind of array."""
    array = np.asarray(array, float)
    return array if array.flags.carray else array.copy()


def all_within(array: Array, low: float, high: float) -> bool:
    """Whether every entry lies from `low` to `high`. NaN does not."""
    if not array.size:
        return True
    # On a few entries, these are several times quicker than min and max. Both stop at a NaN.
    least: float = array.item(array.argmin())
    greatest: float = array.item(array.argmax())
    return low <= least and greatest <= high


def numbers(value: ArrayLike, field: str) -> Array:
    try:
        return np.asarray(value, dtype=float)
    except OverflowError:
        raise InputError(f"has a number above {LARGEST:.2g}, which is too large", field) from None
    except (TypeError, ValueError):
        raise InputError(f"must hold only numbers, in rows of equal length; got {value!r:.80}", field) from None


def temperatures(value: ArrayLike, field: str, *, zero: bool = False) -> Array:
    """Finite temperatures above zero, or from zero."""
    array = numbers(value, field)
    lowest = 0.0 if zero else LEAST_POSITIVE
    if not all_within(array, lowest, LARGEST):
        wrong = next(one for one in array.flat if not lowest <= one <= LARGEST)
        bound = "zero or more" if zero else "above zero (for zero, see the Nash equilibria)"
        raise InputError(f"a temperature must be finite and {bound}; got {wrong:g}", field)
    return array


def shares(value: ArrayLike, field: str) -> Array:
    """One state (x, y), or n of them."""
    array = numbers(value, field)
    if array.ndim not in (1, 2) or array.shape[-1] != 2:
        raise InputError(f"must be (x, y) or have shape (n, 2); got shape {array.shape}", field)
    if not all_within(array, 0.0, 1.0):
        raise InputError("shares must lie between 0 and 1", field)
    return array


def sampling(samples: Any, tolerance: Any) -> tuple[int, float]:
    """A run's number of samples in each step, and its integrator's tolerance."""
    if not (isinstance(samples, _REAL) and 1 <= samples < math.inf and samples % 1 == 0):
        raise InputError(f"must be a whole number, at least 1; got {samples!r:.40}", "samples")
    if not (isinstance(tolerance, _REAL) and _TIGHTEST <= tolerance <= _LOOSEST):
        raise InputError(f"must be a number between {_TIGHTEST:g} and {_LOOSEST:g}; got {tolerance!r:.40}", "tolerance")
    return int(samples), float(tolerance)


def check_size(count: float, what: str, limit: int = MAX_POINTS) -> None:
    if count > limit:
        raise InputError(f"{count:,.0f} {what} is over the limit of {limit:,}; ask for fewer")
