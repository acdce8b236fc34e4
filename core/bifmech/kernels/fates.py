"""What can become of a run, other than settling at one of the stable states, which are numbered from 0."""

from typing import NamedTuple

from bifmech.kernels.arrays import Array

PURE = -1  # a share is exactly 0, so the state stays on the edge, where no equilibrium lies
CYCLING = -2
UNDECIDED = -3  # it lingers, as on a tipping boundary, or wanders without repeating itself

PURE_START = "A share that starts at exactly 0 or 1 stays there, whatever is done; start just inside, such as 0.001."


class LongAfter(NamedTuple):
    """`states` (d, n) after a long time. `period` (n,) is 0 at rest, a cycle's length, or NaN if it is neither."""

    states: Array
    period: Array
