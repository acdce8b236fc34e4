"""The log precisions at which a fit first reads the likelihood.

The constants are for payoffs of size 1. Multiplying the payoffs divides the precision, and so shifts the grid.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bifmech.kernels.arrays import Array

_SPACING = 1 / 6  # where fits usually fall: precisions 18% apart
_USUAL = np.linspace(-5, 7, 73)  # at that spacing, from shares within 0.2% of one half to nearly best replies
_LOW_TAIL = np.array([-20, -14, -10, -8, -6.5])  # out to where play is uniform to nine digits
_HIGH_TAIL = np.array([7.5, 8, 9, 10, 12, 14, 17, 20, 23])  # out to where it is Nash to ten
_AS_GOOD_AS_ZERO = -10  # shares are within about 1e-5 of one half, which no sample tells from it
_AS_GOOD_AS_INFINITE = 14  # shares are within about 1e-6 of a Nash equilibrium

WELL_INTO_USUAL = len(_LOW_TAIL) + 5  # the index of a point at which a likelihood that can change has begun to


@dataclass(frozen=True)
class PrecisionGrid:
    """Ascending log precisions, and landmarks among them."""

    places: Array
    usual_low: float  # the grid is close from here ...
    usual_high: float  # ... to here
    as_good_as_zero: float
    as_good_as_infinite: float

    @classmethod
    def of(cls, sizes: Array) -> Self:
        """The grid for games whose largest payoff gaps are `sizes` (games,)."""
        largest = sizes.max() or 1.0
        smallest = sizes.min(where=sizes > 0, initial=largest)
        shift = np.log(largest)
        # Games with smaller payoffs need the close part of the grid to reach further.
        further = np.log(largest / smallest)
        extension = _USUAL[-1] + np.arange(_SPACING, further, _SPACING)
        high_tail = _HIGH_TAIL + further
        return cls(
            places=np.concatenate([_LOW_TAIL, _USUAL, extension, high_tail]) - shift,
            usual_low=_USUAL[0] - shift,
            usual_high=high_tail[0] - shift,
            as_good_as_zero=_AS_GOOD_AS_ZERO - shift,
            as_good_as_infinite=_AS_GOOD_AS_INFINITE + further - shift,
        )
