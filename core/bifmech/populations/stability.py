"""Whether small departures from a rest point die out."""

import math
from collections.abc import Sequence

from scipy.linalg.lapack import dgeev

from bifmech.kernels.arrays import LARGEST, Array, all_within

_NEUTRAL = 1e-12  # of the largest rate: a growth rate this near to zero may be rounding, and is not called stable


def all_decay(rates: Sequence[complex]) -> bool:
    """Whether all these growth rates are clearly negative."""
    margin = _NEUTRAL * max(map(abs, rates), default=0.0)
    return all(rate.real < -margin for rate in rates)


def growth_rates(jacobian: Array) -> list[complex]:
    """The eigenvalues of `jacobian` (d, d), or NaN if it has none. NumPy's own checks outlast a small problem."""
    if not len(jacobian):
        return []
    if not all_within(jacobian, -LARGEST, LARGEST):
        return [math.nan]
    real, imaginary, _, _, failed = dgeev(jacobian, compute_vl=False, compute_vr=False)
    return [math.nan] if failed else list(map(complex, real.tolist(), imaginary.tolist()))
